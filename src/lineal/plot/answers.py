"""A fitted model's answers, beside the truth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lineal.plot import surfaces
from lineal.plot.arguments import (
    as_columns,
    axes,
    check_lengths,
    class_positions,
    classes_of,
    column_names,
    labelled,
    name_of,
)
from lineal.study import errors
from lineal.study.shapes import Line, Points, sample_points
from lineal.tables.table import Indices
from lineal.views.figures import categories, curves, scatters


def fitted(
    models: Any, X: Any, y: Any, *, span: tuple[float, float] | None = None, ax: Axes | None = None
) -> Axes:
    """The rows with each model's line or curve over one column, or a model's plane over two.

    `span` is the range to draw a curve over. A classifier shows its second class's probability.
    """
    models, columns = labelled(models), as_columns(X, y, (1, 2))
    names = [*column_names(X, columns.shape[1]), name_of(y, "y")]
    first = next(iter(models.values()))
    if hasattr(first, "classes_"):
        if len(first.classes_) != 2:
            raise ValueError("A curve shows two classes. For more, see decision_regions.")
        y, names[-1] = class_positions(first.classes_, y), f"probability of {first.classes_[1]}"
    points = sample_points(np.column_stack([columns, y]))
    if columns.shape[1] == 1:
        x = surfaces.span_of(columns, 400, 0.02) if span is None else np.linspace(*span, 400)
        lines = [surfaces.fitted_line(label, model, X, x) for label, model in models.items()]
        return scatters.fitted_lines(axes(ax), points, lines, names)
    if len(models) > 1:
        raise ValueError("Over two columns, one model is drawn at a time.")
    surface = surfaces.fitted_surface(first, X, columns)
    return scatters.fitted_plane(axes(ax, "3d"), points, surface, names)


def decision_regions(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The rows of two columns, on the colour of the class that is predicted there."""
    classes, columns = classes_of(model), as_columns(X, y, (2,))
    points = sample_points(columns, class_positions(classes, y))
    surface = surfaces.class_regions(model, X, columns)
    return scatters.regions(axes(ax), points, surface, classes, column_names(X, 2))


def boxes(values: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """A box plot of one column for each class of `y`."""
    records = surfaces.boxes(values, y)
    return categories.boxes(axes(ax), records, name_of(values, "value"))


def residuals(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Each row's error against its prediction."""
    points = _prediction_points(model, X, y)
    return scatters.residuals(axes(ax), points)


def predictions(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Each row's actual value against its prediction."""
    points = _prediction_points(model, X, y)
    return scatters.predictions(axes(ax), points)


def roc(models: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Each model's ROC curve, or with more than two classes each class's against the rest."""
    lines = [line for pair in labelled(models).items() for line in _roc_lines(*pair, X, y)]
    if not lines:
        raise ValueError("A ROC curve needs rows of at least two classes.")
    return curves.roc(axes(ax), lines)


def calibration(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """How often a stated probability comes true. A dot's area follows its number of rows."""
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"This {type(model).__name__} gives no probabilities to calibrate.")
    probabilities = model.predict_proba(X)
    bins = errors.calibration(_truth(model, len(probabilities), y), probabilities, None)
    return curves.calibration(axes(ax), bins)


def confusion(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The number of rows by actual and predicted class."""
    classes = classes_of(model)
    predicted = class_positions(classes, model.predict(X))
    counts = errors.confusion(_truth(model, len(predicted), y), predicted, len(classes), None)
    return categories.confusion(axes(ax), counts, classes)


def _truth(model: Any, n_rows: int, y: Any) -> Indices:
    check_lengths(n_rows, y)
    return class_positions(classes_of(model), y)


def _prediction_points(model: Any, X: Any, y: Any) -> Points:
    predicted = model.predict(X)
    if np.ndim(predicted) != 1 or len(getattr(model, "classes_", ())):
        raise ValueError("This plot needs a model of one quantity. For classes, see confusion.")
    check_lengths(len(predicted), y)
    actual = np.asarray(y, dtype=np.float64)
    if not np.isfinite(actual).all():
        raise ValueError("y holds missing or infinite values.")
    return errors.prediction_points(actual, predicted)


def _roc_lines(label: str, model: Any, X: Any, y: Any) -> list[Line]:
    classes = classes_of(model)
    rank = model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    margins = rank(X)
    margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    truth = _truth(model, len(margins), y)
    names = {k: f"{label} {name}".strip() for k, name in enumerate(classes)}
    return [
        errors.roc(name, truth == k, margins[:, k], None)
        for k, name in ({1: label} if len(classes) == 2 else names).items()
        if 0 < np.mean(truth == k) < 1
    ]
