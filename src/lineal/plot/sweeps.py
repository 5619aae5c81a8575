"""Curves that come from fitting copies of an estimator: by penalty, by rows and by epoch."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

import lineal
from lineal.plot.arguments import class_positions
from lineal.plot.surfaces import span_of
from lineal.study.families import cv_form
from lineal.study.shapes import Line, Surface, sample_rows
from lineal.tables.table import Floats

_STRENGTHS = 30
_EPOCHS_ONE_BY_ONE = 40
_MOST_LOSS_ROWS = 5_000


class Path(NamedTuple):
    """`coefs` has a row for each of the parameter's `values`, then outputs, then columns."""

    parameter: str
    values: Floats
    coefs: Floats


def last_step(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def coefficients_of(model: Any) -> Floats:
    """A row for each output."""
    if not hasattr(neuron := last_step(model), "coef_"):
        raise ValueError(f"This {type(neuron).__name__} has no coef_. Fit a linear model first.")
    return np.atleast_2d(neuron.coef_)


def penalty_path(model: Any, X: Any, y: Any, values: Any) -> Path:
    name, values = _penalty_grid(model, X, y, values)
    fits = (clone(model).set_params(**{name: value}).fit(X, y) for value in values)
    return Path(name.rpartition("__")[2], values, np.array(list(map(coefficients_of, fits))))


def scores_by_penalty(
    model: Any, X: Any, y: Any, values: Any, cv: Any, scoring: Any
) -> tuple[str, list[Line]]:
    name, values = _penalty_grid(model, X, y, values)
    scores = model_selection.validation_curve(
        model, X, y, param_name=name, param_range=values, **_scoring(model, cv, scoring)
    )
    return name.rpartition("__")[2], _fold_lines(values, *scores)


def scores_by_rows(model: Any, X: Any, y: Any, cv: Any, scoring: Any) -> list[Line]:
    settings = _scoring(model, cv, scoring) | {"shuffle": True, "random_state": 0}
    shares = np.linspace(0.1, 1, 10)
    return _fold_lines(*model_selection.learning_curve(model, X, y, train_sizes=shares, **settings))


def loss_history(label: str, model: Any, part: str = "train") -> Line:
    if not hasattr(neuron := last_step(model), "history_"):
        raise ValueError(f"This {type(neuron).__name__} has no history_. Fit it by descent first.")
    losses = np.array(neuron.history_[part])
    return Line(label, np.arange(1.0, len(losses) + 1), losses)


def losses_by_rate(
    model: Any, X: Any, y: Any, rates: Sequence[float], start: dict[str, Any]
) -> list[Line]:
    known = model.get_params()
    names = [name for name in ("eta0", "learning_rate_init") if name in known]
    if not names:
        raise ValueError(f"A {type(model).__name__} has no learning rate.")
    schedule = "constant" if known["learning_rate"] == "auto" else known["learning_rate"]
    lines = []
    for rate in rates:
        copy = clone(model).set_params(learning_rate=schedule, **{names[0]: rate})
        try:
            lines.append(loss_history(f"step {rate:g}", _fit_briefly(copy, X, y, start)))
        except ValueError as error:
            if "overflowed" not in str(error):
                raise
            lines.append(Line(f"step {rate:g}: overflowed", np.empty(0), np.empty(0)))
    return lines


def descent_path(model: Any, X: Any, y: Any, start: dict[str, Any]) -> tuple[Floats, Any]:
    """The weight and intercept at the start and after some epochs, and the fully trained model."""
    if not hasattr(model, "eta0"):
        raise ValueError(f"A {type(model).__name__} is not a single neuron trained by descent.")
    trained = _fit_briefly(clone(model), X, y, start)
    last = trained.n_iter_
    epochs = np.union1d(np.arange(1, _EPOCHS_ONE_BY_ONE), np.geomspace(1, last, 30).astype(int))
    stopped = (clone(model).set_params(max_iter=int(n), tol=None) for n in epochs[epochs < last])
    fits = [*(_fit_briefly(copy, X, y, start) for copy in stopped), trained]
    first = [np.ravel(start.get(name, 0.0))[0] for name in ("coef_init", "intercept_init")]
    return np.array([first, *map(weight_and_intercept, fits)]), trained


def weight_and_intercept(model: Any) -> tuple[float, float]:
    if (coef := coefficients_of(model)).size != 1:
        raise ValueError("This plot needs a model with one weight: one column, and one output.")
    return coef.item(), np.ravel(model.intercept_)[0]


def loss_around(model: Any, x: Floats, y: Any, path: Floats) -> Surface:
    weights, intercepts = (span_of(values, 60, 0.3) for values in path.T)
    return mean_losses(model, x, y, weights, intercepts)


def mean_losses(model: Any, x: Floats, y: Any, weights: Floats, intercepts: Floats) -> Surface:
    """The model's loss, without its penalty, for each weight and intercept."""
    loss = getattr(model, "loss", "log_loss" if is_classifier(model) else "squared_error")
    if loss not in ("squared_error", "log_loss"):
        raise ValueError(f"This plot draws squared error or log loss, not the {loss} loss.")
    y = 2 * class_positions(model.classes_, y) - 1 if is_classifier(model) else np.asarray(y)
    rows = sample_rows(len(x), _MOST_LOSS_ROWS)
    slopes, y = np.outer(weights, x[rows]), y[rows]

    def losses(z: Floats) -> Any:
        return np.logaddexp(0, -y * z) if loss == "log_loss" else (y - z) ** 2 / 2

    return Surface(weights, intercepts, np.array([losses(slopes + b).mean(1) for b in intercepts]))


def _fit_briefly(model: Any, X: Any, y: Any, start: dict[str, Any]) -> Any:
    """A fit that is cut short, or has too large a step, is the very thing to be drawn."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X, y, **start)


def _penalty_grid(model: Any, X: Any, y: Any, values: Any) -> tuple[str, Floats]:
    """The penalty's parameter, and these values or else the range that its CV form would try."""
    neuron = last_step(model)
    settings, kind = neuron.get_params(), type(neuron).__name__
    name = next((name for name in ("alpha", "C") if name in settings), None)
    if name is None:
        raise ValueError(f"A {kind} has no alpha or C to vary. Pass a model such as Ridge().")
    if values is None:
        if not hasattr(lineal, f"{kind}CV"):
            raise ValueError(f"Pass the values of {name} to try for a {kind}.")
        search = cv_form(neuron, cv=_splitter(model, 3))
        search.fit(X if neuron is model else clone(model[:-1]).fit_transform(X, y), y)
        tried = getattr(search, f"{name}s_")
        tried = tried[np.isfinite(tried) & (tried > 0)]
        values = np.geomspace(tried.min(), tried.max(), _STRENGTHS)
    values = np.sort(np.array(values, dtype=np.float64, ndmin=1))
    if not (values > 0).all():
        raise ValueError(f"The axis is logarithmic, so each value of {name} must be above 0.")
    return (name if neuron is model else f"{model.steps[-1][0]}__{name}"), values


def _splitter(model: Any, cv: Any) -> Any:
    """A count means shuffled folds, since a table's rows are often sorted."""
    if not isinstance(cv, int):
        return cv
    kind = model_selection.StratifiedKFold if is_classifier(model) else model_selection.KFold
    return kind(cv, shuffle=True, random_state=0)


def _scoring(model: Any, cv: Any, scoring: Any) -> dict[str, Any]:
    return {"cv": _splitter(model, cv), "scoring": scoring, "error_score": "raise"}


def _fold_lines(x: Floats, training: Floats, validation: Floats) -> list[Line]:
    parts = {"training": training, "validation": validation}
    return [Line(name, x, part.mean(axis=1), part.std(axis=1)) for name, part in parts.items()]
