"""The model families on the same folds of the training rows. The test rows have no say."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import stdtrit

from lineal.progress import progress_bar
from lineal.study.design import Design, make_design
from lineal.study.examples import Examples
from lineal.study.families import choose_candidate
from lineal.study.neighbours import MOST_REMEMBERED, Neighbours
from lineal.study.options import Options
from lineal.study.records import Outputs
from lineal.study.scores import constant_of, constant_outputs, leading_metric, score
from lineal.study.shapes import sample_rows
from lineal.study.training import caught_warnings, fit, tune
from lineal.tables.columns.dataset import Dataset
from lineal.tables.files.sources import Source
from lineal.tables.notes import Decision, Notes

_LINEAR = {
    "regression": ("ols", "ridge", "lasso", "elastic-net"),
    "classification": ("perceptron", "adaline", "logistic"),
}
_NON_LINEAR = ("knn", "mlp")
# Unless the classes can be separated, a perceptron would otherwise run all of its epochs.
_SETTINGS: dict[str, dict[str, Any]] = {
    "perceptron": {"tol": 1e-3},
    "mlp": {"hidden_layer_sizes": (32,)},
}
_NEIGHBOUR_COUNTS = (1, 3, 5, 10, 20, 50, 100)
_MOST_QUERIES = 4_000
_LEAST_LEAD = 0.01


class Entry(Struct, frozen=True):
    """One model. `validation` and `spread` are the mean and standard deviation of `folds`."""

    model: str
    parameters: dict[str, float]
    training: float
    validation: float
    spread: float
    folds: list[float]
    nonzero: int | None
    seconds: float


class Comparison(Struct, frozen=True, kw_only=True):
    """`lead` is how far the best non-linear model's validation score is above the best linear's."""

    task: str
    target: str
    rows: int
    train_rows: int
    test_rows: int
    features: int
    metric: str
    models: list[Entry]
    best_linear: str
    best_nonlinear: str
    lead: float
    nonlinear_wins: bool
    decisions: list[Decision]
    warnings: list[str]


def compare(source: Source, options: Options) -> Comparison:
    notes = Notes()
    design = make_design(source, options, True, notes)
    target = design.schema.target
    names, entries = ["baseline", *_LINEAR[target.task], *_NON_LINEAR], []
    with progress_bar("Comparing models", options.verbose) as advance:
        for done, name in enumerate(names):
            advance(done, len(names))
            with caught_warnings() as seen:
                entries.append(_entry(name, design, options, notes))
            for warning in seen[:1]:
                notes.warn(f"{name}: {warning.message}")
    linear, other = (
        max((entry for entry in entries if entry.model in kind), key=lambda e: e.validation)
        for kind in (_LINEAR[target.task], _NON_LINEAR)
    )
    return Comparison(
        task=target.task,
        target=target.field.name,
        rows=len(design.whole),
        train_rows=len(design.train),
        test_rows=len(design.whole) - len(design.train),
        features=design.train.X.shape[1],
        metric=leading_metric(len(target.classes)),
        models=entries,
        best_linear=linear.model,
        best_nonlinear=other.model,
        lead=other.validation - linear.validation,
        nonlinear_wins=clearly_leads(other.folds, linear.folds),
        decisions=notes.merged_decisions(),
        warnings=notes.warnings,
    )


def clearly_leads(scores: list[float], rival: list[float]) -> bool:
    """Whether the lead is large enough to matter, and passes a one-sided paired t-test at 5%.

    Folds share their training rows, so the variance has Nadeau and Bengio's correction.
    """
    leads, n = np.subtract(scores, rival), len(scores)
    error = leads.std(ddof=1) * np.sqrt(1 / n + 1 / (n - 1))
    return bool(leads.mean() > max(_LEAST_LEAD, stdtrit(n - 1, 0.95) * error))


class _Trial(NamedTuple):
    """`scores` has a row for each fold: that on its training rows, and on its validation rows."""

    scores: Any
    parameters: dict[str, float]
    nonzero: int | None


def _baseline(design: Design) -> _Trial:
    data, scores = design.train.data, []
    for fold in design.folds:
        guess = constant_of(data[fold[0]])
        scores.append([_score(data[rows], constant_outputs(guess, len(rows))) for rows in fold])
    return _Trial(scores, {}, 0)


def _family(design: Design, options: Options) -> _Trial:
    candidate = choose_candidate(options, design.schema.target, design.recipe)
    estimator, tuning = candidate.estimator.set_params(**_SETTINGS.get(candidate.name, {})), None
    if candidate.tuned:
        _, estimator, tuning = tune(candidate, design, options)
    scores, counts = [], []
    for fold in design.folds:
        parts = [design.train[rows] for rows in fold]
        model = fit(estimator, parts[0])
        scores.append([_score(part.data, part.outputs(model)) for part in parts])
        layers = model.coefs_ if hasattr(model, "coefs_") else [model.coef_]
        counts.append(sum(map(np.count_nonzero, layers)))
    parameters = {tuning.parameter: tuning.chosen} if tuning else {}
    return _Trial(scores, parameters, round(np.mean(counts)))


def _knn(design: Design, notes: Notes) -> _Trial:
    def scores_of(model: Neighbours, rows: Examples, most: int) -> list[float]:
        rows = rows[sample_rows(len(rows), most)]
        return [_score(rows.data, outputs) for outputs in model.outputs(rows.X, _NEIGHBOUR_COUNTS)]

    scores, scaled = [], [feature.standardize for feature in design.recipe.features()]
    for train, test in design.folds:
        model = Neighbours(design.train[train], scaled)
        training = scores_of(model, model.rows, _MOST_QUERIES // 2)
        scores.append([training, scores_of(model, design.train[test], _MOST_QUERIES)])
    if any(len(a) > MOST_REMEMBERED or len(b) > _MOST_QUERIES for a, b in design.folds):
        notes.warn(
            f"In each fold, knn searched at most {MOST_REMEMBERED:,} rows and was scored on "
            f"at most {_MOST_QUERIES:,}."
        )
    by_count = np.array(scores)
    best = int(np.nansum(by_count[:, 1], axis=0).argmax())
    return _Trial(by_count[..., best], {"k": _NEIGHBOUR_COUNTS[best]}, None)


def _score(data: Dataset, outputs: Outputs) -> float:
    """NaN where the rows allow no score, as when all are of one class."""
    if not data.weights_or_ones.any():
        return np.nan
    value = score(data, outputs)[leading_metric(data.n_classes)]
    return np.nan if value is None else value


def _entry(name: str, design: Design, options: Options, notes: Notes) -> Entry:
    started = time.perf_counter()
    if name == "baseline":
        scores, parameters, nonzero = _baseline(design)
    elif name == "knn":
        scores, parameters, nonzero = _knn(design, notes)
    else:
        scores, parameters, nonzero = _family(design, replace(options, model=name, verbose=False))
    training, validation = (part[~np.isnan(part)] for part in np.transpose(scores))
    if len(validation) < 2 or not len(training):
        raise ValueError("Too few folds have a varied target to compare on. Lower --folds.")
    return Entry(
        name,
        parameters,
        training=float(training.mean()),
        validation=float(validation.mean()),
        spread=float(validation.std(ddof=1)),
        folds=validation.tolist(),
        nonzero=nonzero,
        seconds=time.perf_counter() - started,
    )
