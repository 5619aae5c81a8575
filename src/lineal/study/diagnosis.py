"""What a report shows beyond the scores. Its cost and size do not grow with the table."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lineal.study.effects import Effects, find_effects
from lineal.study.errors import ClassErrors, QuantityErrors, class_errors, quantity_errors
from lineal.study.examples import Examples
from lineal.study.families import FAMILIES
from lineal.study.fit import Run
from lineal.study.importance import Importance, find_importance
from lineal.study.records import Study, Tuning
from lineal.study.scores import leading_metric
from lineal.study.shapes import Line
from lineal.study.training import fit
from lineal.tables.table import Indices

_MOST_ROWS = 20_000
_MOST_ENTRIES = 2_000_000
_MOST_SHUFFLED_ROWS = 4_000
_FEWEST_ROWS = 20
_CURVE_POINTS = 5
_SMALL_ENTRIES = 100_000


class LearningCurve(NamedTuple):
    metric: str
    training: Line
    held_out: Line


@dataclass(frozen=True)
class Diagnosis:
    """`errors` rests on `examined` held-out rows, which may be a sample of them."""

    importance: Importance
    effects: Effects | None
    errors: QuantityErrors | ClassErrors
    examined: int
    is_weighted: bool
    tuning: Line | None
    learning: LearningCurve | None


def diagnose(run: Run) -> Diagnosis:
    study, held_out = run.model.study, run.model.held_out
    assert held_out is not None
    train, test = _sample(run.train, _MOST_ROWS), _sample(run.test, _MOST_ROWS)
    columns = [feature.column for feature in run.model.recipe.features()]
    threshold = study.parameters.get("threshold", 0.5)
    return Diagnosis(
        importance=find_importance(run.scored, columns, _sample(test, _MOST_SHUFFLED_ROWS)),
        effects=find_effects(run.model, train),
        errors=class_errors(held_out, threshold) if study.classes else quantity_errors(held_out),
        examined=len(held_out.y),
        is_weighted=held_out.weights is not None,
        tuning=_tuning_curve(study.tuning) if study.tuning else None,
        learning=_learning_curve(study, run.model.estimator, run.scored, train, test),
    )


def _sample(rows: Examples, most: int) -> Examples:
    entries_a_row = rows.X.size / len(rows) + 10 * rows.data.n_classes + 1
    return rows.sample(min(most, max(int(_MOST_ENTRIES / entries_a_row), 10 * _FEWEST_ROWS)))


def _tuning_curve(tuning: Tuning) -> Line:
    """The folds' mean loss and its standard error. Squared error is given as its root."""
    losses = np.array(tuning.losses)
    mean, error = losses.mean(axis=0), losses.std(axis=0) / max(len(losses) - 1, 1) ** 0.5
    if tuning.metric == "mse":
        mean, error = np.sqrt(mean), np.sqrt(mean + error) - np.sqrt(mean)
    return Line("", np.array(tuning.values), mean, error)


def _learning_curve(
    study: Study, estimator: Any, scored: Any, train: Examples, test: Examples
) -> LearningCurve | None:
    """Refit on ever fewer rows, with the same penalty. The last point is the scored model."""
    n_classes, metric = len(study.classes), leading_metric(len(study.classes))
    top = min(len(train), study.train_rows // 2)
    sizes = [top >> halvings for halvings in reversed(range(_CURVE_POINTS))]
    sizes = [size for size in sizes if size >= max(_FEWEST_ROWS, 2 * n_classes)]
    if not sizes or study.test.get(metric) is None:
        return None

    def scores(model: Any, seen: Examples) -> list[float]:
        found = (rows.scores(model)[metric] for rows in (seen, test))
        return [np.nan if value is None else value for value in found]

    def scores_from(rows: Indices) -> list[float]:
        part = train[rows]
        if np.ptp(part.data.y) == 0:
            return [np.nan, np.nan]
        return scores(fit(estimator, part), part)

    is_cheap = FAMILIES[study.model].is_exact and train.X.size < _SMALL_ENTRIES
    orders = [_balanced_order(train, seed) for seed in range(3 if is_cheap else 1)]
    with warnings.catch_warnings(action="ignore"):  # a few rows separate, or stop short
        points = [np.mean([scores_from(order[:size]) for order in orders], 0) for size in sizes]
    x, y = np.array([*sizes, study.train_rows], float), np.array([*points, scores(scored, train)])
    return LearningCurve(metric, Line("training", x, y[:, 0]), Line("held out", x, y[:, 1]))


def _balanced_order(rows: Examples, seed: int) -> Indices:
    """A shuffle whose every beginning holds each class, in about its share."""
    order = np.random.default_rng(seed).permutation(len(rows))
    progress = np.zeros(len(order))
    for k in range(rows.data.n_classes):
        own = rows.data.y[order] == k
        progress[own] = np.linspace(0, 1, own.sum(), endpoint=False)
    return order[np.argsort(progress, kind="stable")]
