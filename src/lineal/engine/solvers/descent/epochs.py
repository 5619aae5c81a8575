"""The compiled loop of gradient descent: epochs of steps, for any loss and any kind of rows."""

import math
from typing import NamedTuple

from lineal.engine.arrays import Floats, Indices
from lineal.engine.intrinsics import prefetch_line, scratch
from lineal.engine.jit import exact_inlined, flat_kernel, inlined, inlined_methods
from lineal.engine.matrices.batches import UNFORESEEN, Batches, row_at, upcoming
from lineal.engine.simd import item
from lineal.engine.solvers.descent.batch_loss import BatchLoss
from lineal.engine.solvers.descent.schedules import Schedule
from lineal.engine.solvers.descent.shuffling import shuffle
from lineal.engine.solvers.descent.stopping import Plateau, Stopping
from lineal.engine.solvers.descent.weights import Weights

# Coefficients are stored divided by `shrink`. Below this, their running sum would lose digits.
_LEAST_SHRINK = 1e-3


@inlined_methods
class Single(NamedTuple):
    """A count that the compiler knows to be 1, so that it drops the loops that run so often."""

    number: int = 1

    def known(self) -> int:
        return 1


@inlined_methods
class Several(NamedTuple):
    number: int

    def known(self) -> int:
        return self.number


class Sample(NamedTuple):
    """The rows listed in `order`, and room for one batch, whose targets start as the first's.

    `weight` is empty if all rows weigh the same.
    """

    X: Batches
    order: Indices
    y: Floats
    weight: Floats
    total_weight: float
    outputs: Single | Several
    batch: Single | Several
    batch_y: Floats
    batch_weight: Floats
    z: Floats
    slopes: Floats


class Recipe(NamedTuple):
    """How to step. Steps count from 1, and `settle_every` is 0 if no penalty needs settling."""

    schedule: Schedule
    stopping: Stopping
    fit_intercept: bool
    shuffle: bool
    seed: int
    average_from: int
    settle_every: int
    l1_memory: float  # The share of unpaid L1 that an epoch hands on to the next.
    stop_at_zero: bool


class Clock(NamedTuple):
    """The count of steps, of those in the average, and the sum of all their sizes."""

    steps: int = 0
    averaged: int = 0
    distance: float = 0.0


class Record(NamedTuple):
    """Each epoch's losses, the weights just validated, the best of those, and room to shuffle."""

    training: Floats
    validation: Floats
    latest: Floats
    best: Floats
    draws: Indices


@flat_kernel
def run_epochs(
    loss: BatchLoss,
    training: Sample,
    validation: Sample,
    weights: Weights,
    recipe: Recipe,
    clock: Clock,
    plateau: Plateau,
    record: Record,
) -> tuple[int, Clock, Plateau]:
    """Train until `record` is full, the loss stops falling or is not finite. Count the epochs."""
    for epoch in range(len(record.training)):
        if recipe.shuffle:
            shuffle(training.order, recipe.seed, clock.steps, record.draws)
        mean, clock = _train(loss, training, weights, recipe, clock, plateau.factor)
        record.training[epoch] = mean
        if len(record.best) == 0:
            measure = mean + weights.penalty()
        else:
            weights.write_model(clock.averaged, record.latest)
            measure = _validate(loss, validation, record.latest, weights.n_coef)
            record.validation[epoch] = measure
            if measure <= plateau.lowest:
                weights.write_model(clock.averaged, record.best)
        plateau = recipe.stopping.observe(plateau, measure)
        if not math.isfinite(mean + measure) or (recipe.stop_at_zero and mean == 0):
            plateau = Plateau(plateau.lowest, plateau.stale, plateau.factor, True)
        if plateau.stopped:
            return epoch + 1, clock, plateau
    return len(record.training), clock, plateau


@inlined
def _train(
    loss: BatchLoss, rows: Sample, weights: Weights, recipe: Recipe, clock: Clock, factor: float
) -> tuple[float, Clock]:
    """One epoch. Its loss is the mean over rows, each taken just before its own step."""
    X, order = rows.X, rows.order
    shape = rows.outputs.known(), rows.batch.known()
    z, slopes = scratch(rows.z, shape), scratch(rows.slopes, shape)
    coef, intercept = weights.values[: weights.n_coef], weights.values[weights.n_coef :]
    steps, averaged, distance = clock
    n_rows, batch = len(order), slopes.shape[1]
    total, shrink, shrink_sum, foreseen = 0.0, 1.0, 0.0, UNFORESEEN
    settled_at, until_settling = distance, recipe.settle_every
    for start in range(0, n_rows, batch):
        size = 1 if batch == 1 else min(batch, n_rows - start)
        stop = start + size
        if math.isnan(foreseen):
            X.predict(order, start, stop, (coef, shrink, intercept), z)
        else:
            z[0, 0] = shrink * foreseen + intercept[0]
        total += _judge(loss, rows, start, stop, z, slopes)
        step = factor * recipe.schedule.step_size(steps)
        per_row = step / size
        if recipe.schedule.curvature_bound > 0:
            per_row = step / batch  # A short last batch is noisier, so it moves less.
            step = per_row * size
            _temper(rows, start, stop, per_row * recipe.schedule.curvature_bound, slopes)
        steps += 1
        distance += step

        shrink *= 1.0 - step * weights.uniform_l2
        if not _LEAST_SHRINK < abs(shrink) <= 1:
            weights.fold(shrink, shrink_sum)
            shrink, shrink_sum = 1.0, 0.0
        foreseen = X.add_to(order, start, stop, slopes, _ratio(-per_row, shrink), coef)
        if shrink_sum != 0:
            X.add_to(order, start, stop, slopes, shrink_sum * per_row / shrink, weights.sums)
        if recipe.fit_intercept:
            for k in range(len(z)):
                intercept[k] -= per_row * _sum(slopes[k], size)

        until_settling -= size
        if recipe.settle_every > 0 and (until_settling <= 0 or stop == n_rows):
            weights.fold(shrink, shrink_sum)
            shrink, shrink_sum, foreseen = 1.0, 0.0, UNFORESEEN
            weights.settle(distance - settled_at, distance)
            settled_at, until_settling = distance, recipe.settle_every
        if 0 < recipe.average_from <= steps:
            averaged += 1
            shrink_sum += shrink
            for k in range(len(z)):
                weights.sums[weights.n_coef + k] += intercept[k]
    weights.fold(shrink, shrink_sum)
    weights.forget(recipe.l1_memory)
    return total / rows.total_weight, Clock(steps, averaged, distance * recipe.l1_memory)


@inlined
def _validate(loss: BatchLoss, rows: Sample, model: Floats, n_coef: int) -> float:
    total, n_rows, batch = 0.0, len(rows.order), rows.batch.known()
    shape = rows.outputs.known(), batch
    z, slopes = scratch(rows.z, shape), scratch(rows.slopes, shape)
    for start in range(0, n_rows, batch):
        stop = start + (1 if batch == 1 else min(batch, n_rows - start))
        rows.X.predict(rows.order, start, stop, (model[:n_coef], 1.0, model[n_coef:]), z)
        total += _judge(loss, rows, start, stop, z, slopes)
    return total / rows.total_weight


@inlined
def _judge(
    loss: BatchLoss, rows: Sample, start: int, stop: int, z: Floats, slopes: Floats
) -> float:
    """Write the batch's slopes, and return its summed loss."""
    if stop - start < len(rows.order):
        _gather(rows.y, rows.order, start, stop, rows.batch_y)
        if len(rows.weight) > 0:
            _gather(rows.weight, rows.order, start, stop, rows.batch_weight)
    return loss.differentiate(stop - start, rows.batch_y, rows.batch_weight, z, slopes)


@inlined
def _gather(values: Floats, order: Indices, start: int, stop: int, out: Floats) -> None:
    for r in range(stop - start):
        prefetch_line(values, upcoming(order, start + r))
        out[r] = item(values, row_at(order, start + r))


@exact_inlined
def _ratio(top: float, bottom: float) -> float:
    """Left to itself, the compiler divides last, when the next step is waiting."""
    return top / bottom


@inlined
def _temper(rows: Sample, start: int, stop: int, reach: float, slopes: Floats) -> None:
    """Scale down the slopes of any row whose step would carry z past that row's own optimum."""
    for r in range(stop - start):
        norm = rows.X.squared_norm(rows.order, start, r) + 1.0
        overshoot = reach * rows.batch_weight[r] * norm
        if overshoot > 1:
            for k in range(len(slopes)):
                slopes[k, r] /= overshoot


@inlined
def _sum(values: Floats, size: int) -> float:
    total = 0.0
    for r in range(size):
        total += values[r]
    return total
