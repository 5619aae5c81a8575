"""How training goes: by epoch, by learning rate and by the number of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lineal.plot import sweeps
from lineal.plot.arguments import as_columns, axes, labelled, score_name
from lineal.study.shapes import Line
from lineal.views.figures import curves, scatters


def loss_by_epoch(models: Any, *, ax: Axes | None = None) -> Axes:
    """The `history_` of fitted models, with the validation loss of any that stopped early."""
    lines = []
    for label, model in labelled(models).items():
        held_out = sweeps.loss_history(f"{label} validation".strip(), model, "validation")
        lines.append(sweeps.loss_history(label or "training" * bool(len(held_out.x)), model))
        lines += [held_out] if len(held_out.x) else []
    return curves.epochs(axes(ax), lines)


def learning_rates(
    model: Any, X: Any, y: Any, rates: Sequence[float], *, ax: Axes | None = None, **start: Any
) -> Axes:
    """Loss by epoch for a copy of the model at each rate. `start` goes to `fit`."""
    lines = sweeps.losses_by_rate(model, X, y, rates, start)
    return curves.epochs(axes(ax), lines)


def loss_surface(model: Any, X: Any, y: Any, *, ax: Axes | None = None, **start: Any) -> Axes:
    """The loss by weight and intercept for one column, with the path that descent takes.

    A copy of the model is trained, from `coef_init` and `intercept_init` if they are given.
    """
    x = as_columns(X, y, (1,))[:, 0]
    path, trained = sweeps.descent_path(model, X, y, start)
    surface = sweeps.loss_around(trained, x, y, path)
    return scatters.loss_surface(axes(ax), surface, path)


def loss_by_weight(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The loss as a fitted model's one weight moves and its intercept stays."""
    x = as_columns(X, y, (1,))[:, 0]
    weight, intercept = sweeps.weight_and_intercept(model)
    weights = weight + np.linspace(-1.5, 1.5, 201) * (abs(weight) or 1)
    (losses,) = sweeps.mean_losses(model, x, y, weights, np.array([intercept])).z
    lines = [Line("", weights, losses), Line("fitted", weights[100:101], losses[100:101])]
    return curves.chart(axes(ax), lines, "weight", "loss")


def learning_curve(
    model: Any, X: Any, y: Any, *, cv: Any = 5, scoring: Any = None, ax: Axes | None = None
) -> Axes:
    """Training and validation score against the number of rows, with the folds' spread."""
    lines = sweeps.scores_by_rows(model, X, y, cv, scoring)
    return curves.scores(axes(ax), lines, "training rows", score_name(model, scoring), log=False)
