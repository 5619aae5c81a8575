"""Any fitted model's answers over one or two columns, and the textbook functions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from lineal.engine.losses import Hinge, Logistic, Mistake, SignedSquared
from lineal.study.shapes import Box, Line, Surface, sample_rows
from lineal.tables.notes import listing, quote
from lineal.tables.table import Floats, Indices

Function = Callable[[Floats], Any]
_MOST_OUTLIERS = 100

ACTIVATIONS: dict[str, Function] = {
    "step": lambda z: np.heaviside(z, 0),
    "identity": lambda z: z,
    "sigmoid": special.expit,
    "tanh": np.tanh,
    "relu": lambda z: z.clip(0),
}
# Each is the loss of a row of the positive class.
LOSSES: dict[str, Function] = {
    name: np.vectorize(lambda z, loss=loss: loss.value(1.0, z))
    for name, loss in {
        "perceptron": Mistake(),
        "squared": SignedSquared(),
        "log": Logistic(),
        "hinge": Hinge(),
    }.items()
}


def function_lines(known: Mapping[str, Function], names: Sequence[str], x: Floats) -> list[Line]:
    for name in set(names) - known.keys():
        raise ValueError(f"There is no curve {quote(name)}. Choose from {listing(list(known))}.")
    return [Line(name, x, known[name](x)) for name in names or known]


def as_columns(X: Any, y: Any, widths: tuple[int, ...]) -> Floats:
    """X as an array, if it has one of these numbers of columns and a row for each y."""
    shape = np.shape(X)
    if len(shape) != 2 or shape[1] not in widths:
        wanted = " or ".join(map(str, widths))
        raise ValueError(f"This plot needs an X of shape (rows, {wanted}), but it is {shape}.")
    check_lengths(shape[0], y)
    columns = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)
    if not np.isfinite(columns).all():
        raise ValueError("X holds missing or infinite values.")
    return columns


def check_lengths(n_rows: int, y: Any) -> None:
    if np.shape(y) != (n_rows,) or not n_rows:
        raise ValueError(f"y needs one value for each of {n_rows} rows, but is {np.shape(y)}.")


def class_positions(classes: NDArray[Any], y: Any) -> Indices:
    labels, positions = np.unique(np.asarray(y), return_inverse=True)
    places = {label: place for place, label in enumerate(classes.tolist())}
    if strangers := [label for label in labels.tolist() if label not in places]:
        raise ValueError(f"y holds {listing(strangers)}; the classes are {listing(list(places))}.")
    return np.array([places[label] for label in labels.tolist()])[positions]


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
