"""Where predictions go wrong. Classes are positions, and `weights` may be None."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import auc, roc_curve

from lineal.study.records import HeldOut
from lineal.study.shapes import Calibration, Line, Points, largest, sample_rows
from lineal.tables.table import Floats, Indices

_BINS = 10
_WORST_ROWS = 10
_ROC_POINTS = 300


class Miss(NamedTuple):
    """One row's answer. `confidence` is the probability that was given to the predicted class."""

    row: int
    actual: Any
    predicted: Any
    confidence: float | None = None


class Threshold(NamedTuple):
    """What follows from calling a row positive above a probability."""

    probability: float
    flagged: float
    precision: float | None
    recall: float | None
    accuracy: float


class QuantityErrors(NamedTuple):
    points: Points  # predicted, actual
    half_within: float
    most_within: float  # nine rows in ten
    worst: list[Miss]


class ClassErrors(NamedTuple):
    confusion: Floats
    roc: Line | None
    calibration: Calibration | None
    thresholds: list[Threshold]
    worst: list[Miss]


def quantity_errors(held_out: HeldOut) -> QuantityErrors:
    y, predicted, weights = held_out.y, held_out.outputs.predicted, held_out.weights
    sizes = np.abs(y - predicted)
    half, most = np.quantile(sizes, [0.5, 0.9], weights=weights, method="inverted_cdf")
    worst = [
        Miss(int(held_out.row_numbers[row]), float(y[row]), float(predicted[row]))
        for row in largest(sizes if weights is None else sizes * (weights > 0), _WORST_ROWS)
    ]
    return QuantityErrors(prediction_points(y, predicted), float(half), float(most), worst)


def class_errors(held_out: HeldOut, threshold: float) -> ClassErrors:
    y, weights, outputs = held_out.y, held_out.weights, held_out.outputs
    assert outputs.margins is not None
    n_classes, probabilities = outputs.margins.shape[1], outputs.probabilities
    counts = confusion(y, outputs.predicted, n_classes, weights)
    curve, table = None, []
    if n_classes == 2 and counts.sum(axis=1).all():
        curve = roc("", y == 1, outputs.margins[:, 1], weights)
    if probabilities is None:
        return ClassErrors(counts, curve, None, [], [])
    if n_classes == 2:
        cuts = sorted({threshold, *(tenth / 10 for tenth in range(1, 10))})
        table = [_at_threshold(cut, y, probabilities[:, 1], weights) for cut in cuts]
    reliability = calibration(y, probabilities, weights)
    return ClassErrors(counts, curve, reliability, table, _surest_mistakes(held_out, probabilities))


def prediction_points(y: Floats, predicted: Floats) -> Points:
    """Predicted and actual values. A sample must not hide the largest errors, so they stay."""
    rows = np.union1d(sample_rows(len(y), 1_000), largest(np.abs(y - predicted), _WORST_ROWS))
    return Points(np.column_stack([predicted[rows], y[rows]]), len(y))


def confusion(y: Indices, predicted: Indices, n_classes: int, weights: Floats | None) -> Floats:
    """A row for each actual class, and a column for each predicted one."""
    cells = np.bincount(y.astype(np.intp) * n_classes + predicted, weights, n_classes**2)
    return cells.reshape(n_classes, n_classes).astype(np.float64)


def roc(name: str, positive: NDArray[np.bool_], margins: Floats, weights: Floats | None) -> Line:
    false, true, _ = roc_curve(positive, margins, sample_weight=weights)
    label = f"AUC {auc(false, true):.3f}"
    after = np.searchsorted(false + true, np.linspace(0, 2, _ROC_POINTS)).clip(max=len(true) - 1)
    kept = np.union1d(after, (after - 1).clip(0))
    return Line(f"{name}: {label}" if name else label, false[kept], true[kept])


def calibration(y: Indices, probabilities: Floats, weights: Floats | None) -> Calibration:
    """Of the second of two classes, or else of each row's likeliest class."""
    if probabilities.shape[1] == 2:
        stated, came_true = probabilities[:, 1], y == 1
    else:
        stated, came_true = probabilities.max(axis=1), y == probabilities.argmax(axis=1)
    bins = (stated * _BINS).astype(np.intp).clip(max=_BINS - 1)
    weights = np.ones(len(y)) if weights is None else weights
    total, predicted, observed = (np.bincount(bins, weights * x) for x in (1, stated, came_true))
    used = total > 0
    return Calibration(
        predicted[used] / total[used], observed[used] / total[used], total[used] / total.sum()
    )


def _at_threshold(cut: float, y: Indices, chances: Floats, weights: Floats | None) -> Threshold:
    counts = confusion(y, (chances > cut).astype(np.intp), 2, weights)
    hits, flagged, positive, total = counts[1, 1], counts[:, 1].sum(), counts[1].sum(), counts.sum()
    precision, recall = (hits / part if part else None for part in (flagged, positive))
    return Threshold(cut, flagged / total, precision, recall, counts.trace() / total)


def _surest_mistakes(held_out: HeldOut, probabilities: Floats) -> list[Miss]:
    y, predicted = held_out.y, held_out.outputs.predicted
    counted = True if held_out.weights is None else held_out.weights > 0
    wrong = np.flatnonzero((y != predicted) & counted)
    confidence = probabilities[wrong, predicted[wrong]]
    top = largest(confidence, _WORST_ROWS)
    return [
        Miss(int(held_out.row_numbers[row]), int(y[row]), int(predicted[row]), float(sure))
        for row, sure in zip(wrong[top], confidence[top], strict=True)
    ]
