"""The best constant prediction: the yardstick for `tol`, and what any fit ought to beat."""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import EPSILON, Floats
from lineal.engine.losses import Huber, Logistic, SignedSquared, Softmax, Squared
from lineal.engine.matrices.rows import product
from lineal.engine.matrices.scaling import Stored
from lineal.engine.solvers.descent.batch_loss import RowLoss, mean_loss
from lineal.engine.solvers.descent.records import Neuron, Settings

_SAMPLE_ROWS = 1000
_CLEARLY = 1.02


class Baseline(NamedTuple):
    """The constant for each output, its mean loss, and that loss without Huber's outliers."""

    z: Floats
    loss: float
    yardstick: float


def baseline(loss: RowLoss, y: Floats, weight: Floats) -> Baseline:
    ceiling = np.inf
    if isinstance(loss, Squared):
        z = y[:1] + np.sum((y - y[0]) * weight) / weight.sum()  # Exact if y is constant.
    elif isinstance(loss, Huber):
        z = np.array([np.median(y[weight > 0])])
        ceiling = loss.value(0.0, 2 * typical_distance(y[weight > 0], z[0]))
    else:  # One row can stand for each class.
        weight = np.bincount(y.astype(np.intp), weight, max(loss.outputs, 2)).astype(np.float64)
        y = np.arange(len(weight), dtype=np.float64)
        share = np.clip(weight / weight.sum(), EPSILON, 1 - EPSILON)[-loss.outputs :]
        z = _class_constants(loss, share)
    mean = mean_loss(loss, y, weight, np.repeat(z[:, None], len(y), axis=1))
    return Baseline(z, mean, min(mean, ceiling))


def _class_constants(loss: RowLoss, share: Floats) -> Floats:
    match loss:
        case Softmax():
            return np.log(share)
        case Logistic():
            return np.log(share / (1 - share))
        case SignedSquared():
            return 2 * share - 1
    return np.where(share > 0.5, 1.0, -1.0)


def loss_of(neuron: Neuron, X: Stored, y: Floats, weight: Floats, loss: RowLoss) -> float:
    """The neuron's mean loss, or infinity if that overflows."""
    with np.errstate(over="ignore", invalid="ignore"):
        z = product(X, neuron.coef.T) + neuron.intercept
    mean = mean_loss(loss, y, weight, z.T)
    return mean if mean < np.inf else np.inf


def loses_to_constant(
    neuron: Neuron, X: Stored, y: Floats, weight: Floats, settings: Settings
) -> bool:
    """Whether a constant does clearly better. Without an intercept, the constant is 0."""
    loss = settings.loss
    z = baseline(loss, y, weight).z if settings.fit_intercept else np.zeros(loss.outputs)
    # A sample clears nearly every fit, and spares it a pass over all the rows.
    for rows in (np.arange(0, len(y), len(y) // _SAMPLE_ROWS + 1), slice(0, len(y))):
        some_y, some_weight = y[rows], weight[rows]
        if some_weight.any():
            constant = mean_loss(loss, some_y, some_weight, np.repeat(z[:, None], len(some_y), 1))
            own = loss_of(neuron, X.take_rows(rows), some_y, some_weight, loss)
            if own <= _CLEARLY * constant:
                return False
    return True


def typical_distance(y: Floats, centre: float) -> float:
    """The median distance from `centre`, among the values that differ from it."""
    distances = np.abs(y[y != centre] - centre)
    return float(np.median(distances)) if len(distances) else 0.0
