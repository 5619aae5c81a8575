"""Random hard problems: each fit is within `tol` of a 100-digit optimum, or warns truthfully.

Set LINEAL_HARD_PROBLEMS=1000 for the full count.
"""

import os
import warnings
from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse
from oracles.optimality import coefficients, penalties
from oracles.precise import Objective

import lineal

COUNT = int(os.environ.get("LINEAL_HARD_PROBLEMS", "40"))
# Beyond the quick part: softmax with one separable class, and with a flat direction under bounds.
AWKWARD_SEEDS = {205, 274, 462, 2873, 3463, 3840, 3919}
# The share of the intercept-only objective that counts as its rounding error.
ROUNDING = 1e-15


class Case(NamedTuple):
    """The model sees each row `copies` times, which makes tall data that the oracle can afford."""

    model: object
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    classes: int
    copies: int
    sparse: bool


def hard_columns(rng, n, p):
    """Columns of condition up to 1e10, and a signal along strong and weak directions alike."""
    rank = min(n, p)
    left = np.linalg.qr(rng.normal(size=(n, rank)))[0] * np.sqrt(n)
    right = np.linalg.qr(rng.normal(size=(p, rank)))[0]
    X = left * np.geomspace(1, 10 ** -rng.uniform(0, 10), rank) @ right.T
    X /= X.std(axis=0)
    sources = left if rng.random() < 0.5 else X * (rng.random(p) < 0.7)
    signal = sources @ rng.normal(size=(sources.shape[1], 3)) / np.sqrt(sources.shape[1])
    if rng.random() < 0.3:
        X += 10 ** rng.uniform(0, 3, p) * (rng.random(p) < 0.5)
    return X * 10 ** (rng.uniform(-8, 8, p if rng.random() < 0.7 else 1)), signal


def hard_target(rng, signal, classes):
    if not classes:
        noise = 10 ** rng.uniform(-4, 0.5) * rng.normal(size=len(signal))
        return (signal[:, 0] + noise + 5 * rng.normal()) * 10 ** rng.uniform(-3, 3)
    sharpness = 10 ** rng.uniform(0, 1.5)
    y = (sharpness * signal + rng.gumbel(size=signal.shape))[:, :classes].argmax(axis=1)
    y[:classes] = range(classes)
    return y


def hard_model(rng, X, y, classes):
    options = {"fit_intercept": rng.random() < 0.85, "positive": rng.random() < 0.1}
    l1_ratio = rng.choice([None, 0.0, 1.0, rng.uniform(0.05, 0.95)])
    if l1_ratio is None and X.shape[0] > X.shape[1]:
        if classes:
            return lineal.LogisticRegression(C=np.inf, **options)
        return lineal.LinearRegression(**options)
    options["standardize"] = rng.random() < 0.4
    if rng.random() < 0.2:
        options["penalty_factor"] = rng.choice([0, 0.5, 1, 3], X.shape[1], p=[0.1, 0.3, 0.3, 0.3])
    strength = 10 ** rng.uniform(-8, 0)
    if not options["standardize"] and rng.random() < 0.5:
        strength *= rng.choice(X.std(axis=0)) ** (1 if l1_ratio else 2)
    if classes:
        return lineal.LogisticRegression(C=0.1 / strength, l1_ratio=l1_ratio or 0.0, **options)
    if not l1_ratio:
        return lineal.Ridge(10 * strength, **options)
    return lineal.ElasticNet(strength * y.std(), l1_ratio=l1_ratio, **options)


def hard_case(seed):
    rng = np.random.default_rng(seed)
    classes, shape = rng.choice([0, 2, 3], p=[0.5, 0.35, 0.15]), rng.random()
    n, p = rng.integers(25, 70), rng.integers(2, 6 if classes == 3 else 11)
    if shape < 0.08 and classes < 3:
        n, p = rng.integers(8, 20), rng.choice([22, 52])
    X, signal = hard_columns(rng, n, p)
    y = hard_target(rng, signal, classes)
    weight = 10 ** rng.uniform(-2, 2, n) if rng.random() < 0.3 else np.ones(n)
    copies = 1024 if shape > 0.8 else 1
    return Case(hard_model(rng, X, y, classes), X, y, weight, int(classes), copies, seed % 7 == 0)


def objective(case):
    model, weight = case.model, case.weight * case.copies
    return Objective(
        case.X,
        case.y,
        weight,
        *penalties(model, case.X, weight),
        classes=case.classes,
        fit_intercept=model.fit_intercept,
        positive=model.positive,
    )


def intercept_only_objective(case):
    weight = case.weight * case.copies
    if case.classes:
        totals = np.bincount(case.y, weight)
        return -totals @ np.log(totals / totals.sum())
    centre = np.average(case.y, weights=weight) * case.model.fit_intercept
    return weight @ (case.y - centre) ** 2 / 2


def outcome(case):
    """The name of what happened, the oracle's verdict and the warnings."""
    X, y, weight = (np.repeat(part, case.copies, axis=0) for part in (case.X, case.y, case.weight))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = case.model.fit(scipy.sparse.csr_array(X) if case.sparse else X, y, weight)
    said = " ".join(str(warning.message) for warning in caught)
    verdict = objective(case).judge(coefficients(model))
    floor = ROUNDING * intercept_only_objective(case)
    close = verdict.excess <= model.tol * verdict.optimum + floor
    if "no finite estimate" in said:
        name = "separated" if verdict.separated else "falsely called separated"
    elif verdict.separated:
        name = "separation missed"
    elif said:
        name = "warned though right" if close else "warned and off"
    else:
        name = "right" if close else "silently wrong"
    return name, verdict, said


@pytest.mark.parametrize("seed", sorted({*range(COUNT), *AWKWARD_SEEDS}))
def test_fit_is_within_tol_or_warns_truthfully(seed):
    case = hard_case(seed)
    name, verdict, said = outcome(case)
    honest = {"right", "separated", "warned and off", "warned though right"}
    assert name in honest, (case.model, verdict, said)
    assert verdict.excess <= intercept_only_objective(case), "worse than no model at all"


def test_few_fits_need_a_warning():
    names = [outcome(hard_case(seed))[0] for seed in range(1000, 1030)]
    assert sum(name.startswith("warned") for name in names) <= 3
