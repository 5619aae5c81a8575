"""What the plots take in common: an axes, one or several models, rows and names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_classifier

from lineal.tables.notes import listing
from lineal.tables.table import Floats, Indices


def axes(ax: Axes | None, projection: str | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # it picks a backend, which a caller's own figure needs not

        return pyplot.figure(layout="constrained").add_subplot(projection=projection)
    if projection and ax.name != projection:
        raise ValueError(f"This plot needs an axes made with projection={projection!r}.")
    return ax


def labelled(models: Any) -> dict[str, Any]:
    """One model needs no label. Several come as a dict by label, or as a list."""
    if isinstance(models, list | tuple):
        models = {f"{n}. {type(model).__name__}": model for n, model in enumerate(models, 1)}
    if not isinstance(models, Mapping):
        return {"": models}
    if not models:
        raise ValueError("There is no model to plot.")
    return {str(label): model for label, model in models.items()}


def column_names(X: Any, count: int) -> list[str]:
    if hasattr(X, "columns"):
        return list(map(str, X.columns))
    return ["x"] if count == 1 else [f"x{index}" for index in range(count)]


def name_of(values: Any, otherwise: str) -> str:
    return str(getattr(values, "name", None) or otherwise)


def score_name(model: Any, scoring: Any) -> str:
    if scoring is None:
        return "accuracy" if is_classifier(model) else "R²"
    return scoring if isinstance(scoring, str) else "score"


def classes_of(model: Any) -> Any:
    if not hasattr(model, "classes_"):
        raise ValueError(f"This plot needs a fitted classifier, not this {type(model).__name__}.")
    return model.classes_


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
