"""The "auto" schedule: units and step sizes read off the data, so that raw columns need no care.

Columns are scaled so that the objective, penalty included, curves alike along each of them. A
batch of B scaled rows then curves by about `top + trace / B`, where `top` and `trace` are the
largest eigenvalue and the trace of their mean outer product. The step is the inverse of that. The
second term stands for sampling noise, so it is made to grow with the root of the rows seen.
"""

import math
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.losses import Hinge, Huber, Logistic, Mistake, Softmax, Squared
from lineal.engine.matrices.running_moments import RunningMoments
from lineal.engine.matrices.scaling import Scaling, Stored, inverse_root
from lineal.engine.solvers.descent.baseline import best_constant, loss_of, typical_distance
from lineal.engine.solvers.descent.batch_loss import RowLoss
from lineal.engine.solvers.descent.records import Neuron, Settings
from lineal.engine.solvers.descent.schedules import Schedule
from lineal.engine.solvers.descent.stopping import Stopping

# Noise starts to matter after about this many rows for each scaled column.
_ROWS_PER_COLUMN = 20
# Short epochs can leave noise to the step control, and keep long steps for correlated columns.
_LEAST_ROWS = 5000
# A classifier's loss flattens as it grows confident, and then bears longer steps.
_LARGEST_FACTOR = 16.0
# The cut is deep enough to undo the largest factor before the usual patience runs out.
_IF_BETTER, _IF_WORSE = 2.0, 1 / 3
# A column whose spread grows by this much in one batch may have changed its units.
_JUMP = 2.0
_SAMPLE_ROWS, _POWER_ITERATIONS = 1000, 8


class Geometry(NamedTuple):
    """The units to train in, and how the objective curves in them."""

    scaling: Scaling
    curvature: float
    trace: float


def adapt(
    neuron: Neuron, X: Stored, y: Floats, weight: Floats, settings: Settings
) -> tuple[Neuron, Geometry]:
    """Take in the statistics of new rows, and make the neuron ready for the units they imply."""
    earlier, loss = neuron, settings.loss
    moments = RunningMoments.of(X, weight).after(neuron.moments)
    neuron = neuron._replace(moments=moments)
    if isinstance(loss, Huber):
        share = float(weight.sum()) / moments.weight
        neuron = neuron._replace(target=_follow_target(neuron.target, y[weight > 0], share))
    shape = geometry(moments, neuron.target, settings)
    if earlier.moments is not None:
        before = geometry(earlier.moments, earlier.target, settings).scaling
        if (before.scale > _JUMP * shape.scaling.scale).any():
            neuron = _after_jump(neuron, before, shape.scaling, X, y, weight, loss)
    elif isinstance(loss, Squared | Huber) and settings.fit_intercept and _is_blank(neuron):
        neuron = neuron._replace(intercept=best_constant(loss, y, weight))
    return neuron, shape


def geometry(moments: RunningMoments, target: Floats | None, settings: Settings) -> Geometry:
    loss, curvature = settings.loss, 1.0
    if isinstance(loss, Logistic | Softmax | Hinge):
        curvature = 0.25 if isinstance(loss, Logistic) else 0.5
    elif isinstance(loss, Huber) and target is not None:
        curvature = loss.threshold / max(float(target[1]), loss.threshold)
    shift = moments.shift(settings.fit_intercept)
    squares = moments.mean_square(shift)
    scale = inverse_root(squares + settings.l2 / curvature)
    return Geometry(Scaling(shift, scale), curvature, 1.0 + float(np.sum(squares * scale**2)))


def schedule(shape: Geometry, X: Stored, batch: int, n_rows: int, settings: Settings) -> Schedule:
    if isinstance(settings.loss, Mistake):  # The perceptron theorem is for a constant step.
        return Schedule(1 / shape.trace)
    top = _top_eigenvalue(X, shape) if batch > 1 else 0.0
    if batch == n_rows and not settings.streaming:  # The same batch every time has no noise.
        return Schedule(1 / (shape.curvature * max(top, 1.0)), curvature_bound=shape.curvature)
    noise = shape.trace / batch
    delay = max(_ROWS_PER_COLUMN * shape.trace, 0 if settings.streaming else _LEAST_ROWS) / batch
    return Schedule(1 / (shape.curvature * noise), 0.5, delay, top / noise, shape.curvature)


def with_step_control(stopping: Stopping, settings: Settings) -> Stopping:
    """Lengthen the step after an epoch that sets a new low, and cut it after any other."""
    if isinstance(settings.loss, Mistake):
        return stopping
    # Long steps run up L1 dues that wipe out the weights of rare columns.
    flattens = isinstance(settings.loss, Logistic | Softmax) and not settings.l1
    largest = _LARGEST_FACTOR if flattens else 1.0
    return stopping._replace(if_better=_IF_BETTER, if_worse=_IF_WORSE, largest_factor=largest)


def _is_blank(neuron: Neuron) -> bool:
    return not (neuron.coef.any() or neuron.intercept.any())


def _follow_target(target: Floats | None, y: Floats, share: float) -> Floats:
    """Running means of each batch's median and of its typical distance from the centre."""
    centre, spread = (0.0, 0.0) if target is None else target
    centre += share * (float(np.median(y)) - centre)
    return np.array([centre, spread + share * (typical_distance(y, centre) - spread)])


def _after_jump(
    neuron: Neuron, old: Scaling, new: Scaling, X: Stored, y: Floats, weight: Floats, loss: RowLoss
) -> Neuron:
    """Keep the weights in the user's units or in scaled units, whichever fits the new rows better.

    The first is right if the stream has only reached further. The second is right if its units
    have changed, when the old coefficients would be too large for any step to undo.
    """
    coef, intercept = new.undo(*old.apply(neuron.coef, neuron.intercept))
    carried = neuron._replace(coef=coef, intercept=intercept).without_average()
    return min(neuron, carried, key=lambda one: loss_of(one, X, y, weight, loss))


def _top_eigenvalue(X: Stored, shape: Geometry) -> float:
    """By power iteration on a sample of rows, which errs on the high and safe side."""
    rows = X.take_rows(np.arange(0, X.shape[0], math.ceil(X.shape[0] / _SAMPLE_ROWS)))
    shift, scale, _ = shape.scaling
    rows = (rows.shifted(shift) if shift.any() else rows).loaded()
    # Any start will do that no pattern of signs among the columns is likely to cancel.
    direction: Floats = np.cos(np.arange(len(scale)) ** 2.0)[:, None] + 0.5
    length = float(np.linalg.norm(direction))
    for _ in range(_POWER_ITERATIONS):
        image = np.zeros(direction.shape)
        rows.add_transposed_times(rows.times(direction * scale[:, None] / length), image)
        direction = image * scale[:, None] / rows.shape[0]
        length = float(np.linalg.norm(direction))
        if not 0 < length < math.inf:
            break
    return min(length + 1.0, shape.trace)  # The 1 allows for the intercept.
