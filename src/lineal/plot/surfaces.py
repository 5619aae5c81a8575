"""Any fitted model's answers over one or two columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lineal.plot.arguments import check_lengths, class_positions
from lineal.study.shapes import Box, Line, Surface, sample_rows
from lineal.tables.table import Floats, Indices

Function = Callable[[Floats], Any]
_MOST_OUTLIERS = 100


def span_of(values: Floats, count: int, margin: float = 0.05) -> Floats:
    room = margin * np.ptp(values) or 0.5
    return np.linspace(values.min() - room, values.max() + room, count)


def fitted_line(label: str, model: Any, X: Any, x: Floats) -> Line:
    return Line(label, x, _response(model, _like(X, x[:, None])))


def fitted_surface(model: Any, X: Any, columns: Floats) -> Surface:
    return _over_grid(lambda grid: _response(model, _like(X, grid)), columns, 25, 0.02)


def class_regions(model: Any, X: Any, columns: Floats) -> Surface:
    def positions(grid: Floats) -> Indices:
        return class_positions(model.classes_, model.predict(_like(X, grid)))

    return _over_grid(positions, columns, 400, 0.1)


def boxes(values: Any, y: Any) -> list[Box]:
    """One for each class. Missing values are left out."""
    values = np.asarray(values, dtype=np.float64)
    if values.ndim != 1:
        raise ValueError(f"A box plot needs one column of values, not the shape {values.shape}.")
    check_lengths(len(values), y)
    present = np.isfinite(values)
    values, (labels, positions) = values[present], np.unique(np.asarray(y)[present], False, True)
    return [_box(str(label), values[positions == k]) for k, label in enumerate(labels)]


def _box(label: str, values: Floats) -> Box:
    low, _, high = quartiles = np.quantile(values, [0.25, 0.5, 0.75])
    is_near = (values >= low - 1.5 * (high - low)) & (values <= high + 1.5 * (high - low))
    near, far = values[is_near], np.sort(values[~is_near])
    shown = np.concatenate([far[:1], far[sample_rows(len(far), _MOST_OUTLIERS)], far[-1:]])
    return Box(label, quartiles, (near.min(), near.max()), np.unique(shown))


def _over_grid(answer: Function, columns: Floats, count: int, margin: float) -> Surface:
    x, y = (span_of(column, count, margin) for column in columns.T)
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    return Surface(x, y, answer(grid).reshape(count, count))


def _response(model: Any, X: Any) -> Floats:
    """The predicted quantity, or the second class's probability or else its 0 or 1."""
    if not hasattr(model, "classes_"):
        return np.ravel(model.predict(X))
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X)[:, 1])
    return class_positions(model.classes_, model.predict(X)).astype(np.float64)


def _like(X: Any, grid: Floats) -> Any:
    """A model that was fitted to a frame expects one."""
    return type(X)(dict(zip(X.columns, grid.T, strict=True))) if hasattr(X, "columns") else grid
