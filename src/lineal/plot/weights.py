"""Coefficients, and what a penalty does to them.

The plots against the penalty fit copies of an estimator at each of `values` of its `alpha` or `C`.
By default these span the range that its CV form would try.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lineal.plot import sweeps
from lineal.plot.arguments import axes, column_names, labelled, score_name
from lineal.study.model import TableModel
from lineal.study.shapes import Line, largest
from lineal.tables.table import Floats
from lineal.views.figures import categories, curves

_NAMED_PATHS = 7
_DRAWN_PATHS = 200


def coefficients(
    models: Any, *, names: Sequence[str] | None = None, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Bars for the `top` largest coefficients of one or several fitted models."""
    if top < 1:
        raise ValueError(f"top is at least 1, not {top}.")
    models = labelled(models)
    series = {name: row for pair in models.items() for name, row in _series(*pair).items()}
    known = [found for model in models.values() if (found := _feature_names(model))]
    widths = {len(row) for row in series.values()}
    if len(widths) > 1 or (names is None and any(each != known[0] for each in known)):
        raise ValueError("These models have different columns, so their bars cannot be paired.")
    names = _checked_names(next(iter(known), None) if names is None else names, widths.pop())
    shown = largest(np.abs(list(series.values())).max(axis=0), top)
    bars = {label: row[shown] for label, row in series.items()}
    return categories.bars(axes(ax), [names[place] for place in shown], bars, len(names))


def coefficient_path(
    model: Any,
    X: Any,
    y: Any,
    values: Any = None,
    *,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each coefficient against the penalty. Those that are largest along the way are named."""
    path = sweeps.penalty_path(model, X, y, values)
    _, outputs, width = path.coefs.shape
    if names is None and np.shape(X)[1] == width:
        names = column_names(X, width)
    names = _checked_names(names, width)
    if outputs > 1:
        labels = np.unique(y) if np.ndim(y) == 1 else range(outputs)
        names = [f"{name} ({label})" for label in labels for name in names]
    rows = path.coefs.reshape(len(path.values), -1).T
    order = largest(np.abs(rows).mean(axis=1), _DRAWN_PATHS)
    lines = [Line(names[place], path.values, rows[place]) for place in order[:_NAMED_PATHS]]
    return curves.path(axes(ax), lines, rows[order[_NAMED_PATHS:]], path.parameter)


def scores_by_penalty(
    model: Any,
    X: Any,
    y: Any,
    values: Any = None,
    *,
    cv: Any = 5,
    scoring: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Training and validation score against the penalty, with the folds' spread."""
    parameter, lines = sweeps.scores_by_penalty(model, X, y, values, cv, scoring)
    return curves.scores(axes(ax), lines, parameter, score_name(model, scoring), log=True)


def norm_by_penalty(
    models: Any, X: Any, y: Any, values: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The Euclidean length of the coefficients against the penalty."""
    return _by_penalty(np.linalg.norm, "weight norm", models, X, y, values, ax)


def nonzero_by_penalty(
    models: Any, X: Any, y: Any, values: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The number of coefficients that are not zero, against the penalty."""
    return _by_penalty(np.count_nonzero, "non-zero weights", models, X, y, values, ax)


def _by_penalty(
    measure: Any, name: str, models: Any, X: Any, y: Any, values: Any, ax: Axes | None
) -> Axes:
    paths = {
        key: sweeps.penalty_path(model, X, y, values) for key, model in labelled(models).items()
    }
    lines = [Line(key, p.values, measure(p.coefs, axis=(1, 2))) for key, p in paths.items()]
    parameter = " or ".join(sorted({path.parameter for path in paths.values()}))
    return curves.chart(axes(ax), lines, parameter, name, log=True)


def _series(label: str, model: Any) -> dict[str, Floats]:
    coef = sweeps.coefficients_of(model.estimator if isinstance(model, TableModel) else model)
    if len(coef) == 1:
        return {label: coef[0]}
    outputs = getattr(model, "classes_", range(len(coef)))
    return {f"{label} {output}".strip(): row for output, row in zip(outputs, coef, strict=True)}


def _feature_names(model: Any) -> list[str]:
    if isinstance(model, TableModel):
        return model.feature_names
    if sweeps.last_step(model) is not model and hasattr(model[:-1], "get_feature_names_out"):
        return list(model[:-1].get_feature_names_out())
    return list(getattr(model, "feature_names_in_", ()))


def _checked_names(names: Sequence[str] | None, width: int) -> list[str]:
    if names is not None and len(names) != width:
        raise ValueError(f"There are {len(names)} names for {width} coefficients.")
    return column_names(None, width) if names is None else list(map(str, names))
