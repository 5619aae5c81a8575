"""The documented objectives and their optimality conditions, in plain NumPy."""

import numpy as np
import scipy.sparse
from scipy.special import log_softmax


def coefficients(model):
    """The intercepts in row 0, and a column per output."""
    return np.vstack([model.intercept_, np.atleast_2d(model.coef_).T])


def deviations(X, weight):
    mean = weight @ X / weight.sum()
    if scipy.sparse.issparse(X):
        return np.sqrt(np.maximum(weight @ X**2 / weight.sum() - mean**2, 0))
    return np.sqrt(weight @ (X - mean) ** 2 / weight.sum())


def penalties(model, X, weight):
    """Each column's l1 and l2, set against the weighted total of the loss."""
    settings = vars(model)
    if "C" in settings or "C_" in settings:
        strength = 1 / settings.get("C_", settings.get("C"))
    else:
        strength = settings.get("alpha_", settings.get("alpha", 0.0))
        strength *= 1 if type(model).__name__.startswith("Ridge") else weight.sum()
    if settings.get("penalty_factor") is not None:
        strength = strength * np.asarray(settings["penalty_factor"])
    is_lasso = type(model).__name__.startswith("Lasso")
    l1_ratio = settings.get("l1_ratio_", settings.get("l1_ratio", float(is_lasso)))
    unit = np.where(settings.get("standardize", False), deviations(X, weight), 1.0)
    return strength * l1_ratio * unit, strength * (1 - l1_ratio) * unit**2


def losses_and_slopes(model, X, y):
    z = X @ np.atleast_2d(model.coef_).T + model.intercept_
    if not hasattr(model, "classes_"):
        errors = z - y.reshape(z.shape)
        return (errors**2).sum(axis=1) / 2, errors
    logs = log_softmax(z if z.shape[1] > 1 else np.hstack([0 * z, z]), axis=1)
    truth = y[:, None] == model.classes_
    return -logs[truth], (np.exp(logs) - truth)[:, -z.shape[1] :]


def objective(model, X, y, weight=None):
    weight = np.ones(len(y)) if weight is None else weight
    (l1, l2), b = penalties(model, X, weight), coefficients(model)[1:]
    return weight @ losses_and_slopes(model, X, y)[0] + (l1 @ abs(b) + l2 @ b**2 / 2).sum()


def violation(model, X, y, weight=None):
    """The most that moving one coefficient could gain, to second order, over the objective.

    The bound on curvature is that of squared loss, so classifiers may gain a few times more.
    """
    weight = np.ones(len(y)) if weight is None else weight
    (l1, l2), b = (part[:, None] for part in penalties(model, X, weight)), coefficients(model)[1:]
    slopes = weight[:, None] * losses_and_slopes(model, X, y)[1]
    gradient = X.T @ slopes + l2 * b
    pull = -gradient if model.positive else abs(gradient)
    left = np.where(b == 0, np.maximum(pull - l1, 0), gradient + l1 * np.sign(b))
    gains = left**2 / np.maximum((weight @ X**2)[:, None] + l2, 1e-300)
    intercept_gains = slopes.sum(axis=0) ** 2 / weight.sum() * model.fit_intercept
    assert not model.positive or b.min() >= 0
    return max(gains.max(), intercept_gains.max()) / 2 / objective(model, X, y, weight)
