"""The best constant prediction: the yardstick for `tol`, and what any fit ought to beat."""

import numpy as np

from lineal.engine.arrays import EPSILON, Floats
from lineal.engine.losses import Huber, Logistic, SignedSquared, Softmax, Squared
from lineal.engine.matrices.batches import spaced_outputs
from lineal.engine.matrices.rows import product
from lineal.engine.matrices.scaling import Stored
from lineal.engine.solvers.descent.batch_loss import RowLoss, mean_loss
from lineal.engine.solvers.descent.records import Neuron, Settings

_SAMPLE_ROWS = 300
_CLEARLY = 1.02


def best_constant(loss: RowLoss, y: Floats, weight: Floats) -> Floats:
    """One number for each output."""
    if isinstance(loss, Squared):
        mean = np.einsum("i,i", y, weight) / weight.sum()
        return np.array([min(max(mean, y.min()), y.max())])  # Exact if y is constant.
    if isinstance(loss, Huber):
        return np.array([np.median(y[weight > 0])])
    totals = _class_totals(loss, y, weight)
    share: Floats = np.clip(totals / totals.sum(), EPSILON, 1 - EPSILON)[-loss.outputs :]
    match loss:
        case Softmax():
            return np.log(share)
        case Logistic():
            return np.log(share / (1 - share))
        case SignedSquared():
            return 2 * share - 1
    return np.where(share > 0.5, 1.0, -1.0)


def yardstick(loss: RowLoss, y: Floats, weight: Floats) -> float:
    """The best constant's mean loss, or for Huber's loss a typical one if outliers swell that."""
    if not isinstance(loss, Squared | Huber):  # One row can stand for each class.
        weight = _class_totals(loss, y, weight)
        y = np.arange(len(weight), dtype=np.float64)
    z = best_constant(loss, y, weight)
    mean = _loss_of_constant(z, y, weight, loss)
    if isinstance(loss, Huber):
        return min(mean, loss.value(0.0, 2 * typical_distance(y[weight > 0], z[0])))
    return mean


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
    # A sample clears nearly every fit, and spares it a pass over all the rows.
    step = max(len(y) // _SAMPLE_ROWS, 1)
    some_y, some_weight = y[::step], weight[::step]
    if some_weight.any():
        z = spaced_outputs(X, step, neuron.coef, neuron.intercept)
        if mean_loss(settings.loss, some_y, some_weight, z) <= _bar(some_y, some_weight, settings):
            return False
    return loss_of(neuron, X, y, weight, settings.loss) > _bar(y, weight, settings)


def typical_distance(y: Floats, centre: float) -> float:
    """The median distance from `centre`, among the values that differ from it."""
    distances = np.abs(y[y != centre] - centre)
    return float(np.median(distances)) if len(distances) else 0.0


def _bar(y: Floats, weight: Floats, settings: Settings) -> float:
    """The loss above which a constant does clearly better."""
    loss = settings.loss
    z = best_constant(loss, y, weight) if settings.fit_intercept else np.zeros(loss.outputs)
    return _CLEARLY * _loss_of_constant(z, y, weight, loss)


def _class_totals(loss: RowLoss, y: Floats, weight: Floats) -> Floats:
    return np.bincount(y.astype(np.intp), weight, max(loss.outputs, 2)).astype(np.float64)


def _loss_of_constant(z: Floats, y: Floats, weight: Floats, loss: RowLoss) -> float:
    return mean_loss(loss, y, weight, z[:, None].repeat(len(y), axis=1))
