"""Find the counterpart's fastest settings that reach the optimum, and judge lineal by the same."""

from dataclasses import dataclass
from math import inf

import numpy as np
from races.heat import CACHE
from races.measure import ACCURACY
from races.store import read_json, write_json
from scipy import sparse
from scipy.special import logsumexp

from .timing import timed

TOLERANCES = [10.0**-digits for digits in range(1, 13)]
PATIENCE_SECONDS = 1.5  # no tighter tolerance is tried after a fit this long
CLOSE = 2.5  # calibration times one run, so solvers within this factor are tried again
LARGEST_HESSIAN = 1_500  # more unknowns than this make one Cholesky step outlast other solvers
# Fits that interpolate have an optimum of 0. Targets have unit variance, so this is rounding.
SMALLEST_OBJECTIVE = 1e-8


@dataclass
class Trial:
    parameters: dict  # the counterpart's solver and tolerance
    seconds: float
    excess: float


def match_accuracy(cell, model, sample, ours):
    """lineal's excess objective, and the counterpart's trials that may be its best."""
    record = calibration(cell, model, sample)
    our_objective = objective(ours, sample, *record["strengths"])
    optimum = min(our_objective, *(trial["objective"] for trial in record["trials"]))

    def excess(value):
        return (value - optimum) / max(optimum, SMALLEST_OBJECTIVE)

    trials = [
        Trial(t["parameters"], t["seconds"], excess(t["objective"])) for t in record["trials"]
    ]
    return excess(our_objective), _contenders(trials)


def _contenders(trials):
    """Each quick solver at its loosest accurate tolerance or, failing that, the nearest miss."""
    loosest = {}
    for trial in trials:
        if trial.excess <= ACCURACY:
            loosest.setdefault(str(trial.parameters | {"tol": None}), trial)
    if not loosest:
        return [min(trials, key=lambda trial: trial.excess)]
    fastest = min(trial.seconds for trial in loosest.values())
    return [trial for trial in loosest.values() if trial.seconds <= CLOSE * fastest]


def calibration(cell, model, sample):
    path = CACHE / "sweep" / f"{cell}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_json(path, _try_every_solver(model, sample))
    return read_json(path)


def objective(fitted, sample, l1, l2):
    coef = np.atleast_2d(fitted.coef_).astype(float)
    z, y = sample.X @ coef.T + fitted.intercept_, sample.y
    if sample.loss == "squared":
        losses = np.sum((z - y.reshape(z.shape)) ** 2, axis=1) / 2
    else:
        z = np.column_stack([np.zeros(len(z)), z]) if sample.loss == "logistic" else z
        losses = logsumexp(z, axis=1) - z[np.arange(len(z)), y]
    penalty = l1 * np.abs(coef).sum() + l2 * np.sum(coef**2) / 2
    return float(np.average(losses, weights=sample.weights) + penalty)


def _strengths(fitted, sample):
    """The L1 and L2 multipliers of a scikit-learn model, against the mean loss."""
    total_weight = len(sample.y) if sample.weights is None else sample.weights.sum()

    def setting(name, default=None):
        return getattr(fitted, f"{name}_", getattr(fitted, name, default))

    l1_ratio = setting("l1_ratio", 1.0 if "Lasso" in type(fitted).__name__ else 0.0)
    if sample.loss != "squared":
        alpha = 1 / (setting("C") * total_weight)
    else:
        alpha = setting("alpha", 0.0) / (1 if l1_ratio else total_weight)
    return float(alpha * l1_ratio), float(alpha * (1 - l1_ratio))


def _try_every_solver(model, sample):
    fits = [
        fit
        for solver in model.solvers
        if _suits(solver, sample)
        for fit in _tighten(model, sample, solver)
    ]
    # CV chooses the penalty. Judging all by the tightest fit's choice exposes a different one.
    tightest = min(fits, key=lambda fit: fit[0].get("tol", 0))
    strengths = _strengths(tightest[2], sample)
    trials = [
        {
            "parameters": given,
            "seconds": seconds,
            "objective": objective(fitted, sample, *strengths),
        }
        for given, seconds, fitted in fits
    ]
    return {"strengths": strengths, "trials": trials}


def _suits(solver, sample):
    n, p = sample.X.shape
    if solver.get("precompute"):
        return n > p and not sparse.issparse(sample.X)
    outputs = sample.y.max() + 1 if sample.loss == "softmax" else 1
    return solver.get("solver") != "newton-cholesky" or p * outputs <= LARGEST_HESSIAN


def _tighten(model, sample, solver):
    """Yield (parameters, seconds, fitted model) at ever tighter tolerances, until it settles."""
    settings = model.settings(sample)
    ladder = [{"tol": tol} for tol in TOLERANCES] if "tol" in model.theirs().get_params() else [{}]
    previous = inf
    for step in ladder:
        estimator = model.theirs(**settings, **solver, **step)
        seconds, fitted = timed(
            lambda e=estimator: e.fit(sample.given, sample.y, **sample.fit_options)
        )
        yield solver | step, seconds, fitted
        value = objective(fitted, sample, *_strengths(fitted, sample))
        # Loose tolerances can agree merely because neither took a step.
        settled = abs(value - previous) < value * ACCURACY / 100 and step.get("tol", 0) <= 1e-6
        if settled or seconds > PATIENCE_SECONDS:
            return
        previous = value
