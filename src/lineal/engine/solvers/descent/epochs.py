"""The compiled loop of gradient descent: epochs of steps, for any loss and any kind of rows."""

import math
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices
from lineal.engine.jit import flat_kernel, inlined
from lineal.engine.matrices.batches import Batches
from lineal.engine.solvers.descent.batch_loss import BatchLoss
from lineal.engine.solvers.descent.schedules import Schedule
from lineal.engine.solvers.descent.stopping import Plateau, Stopping
from lineal.engine.solvers.descent.weights import Weights

# Coefficients are stored divided by `shrink`. Below this, their running sum would lose digits.
_LEAST_SHRINK = 1e-3


class Sample(NamedTuple):
    """Rows in the order of their visits, with room for one batch's outputs and slopes."""

    X: Batches
    order: Indices
    y: Floats
    weight: Floats
    total_weight: float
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
    stop_at_zero: bool


class Clock(NamedTuple):
    """The count of steps, of those in the average, and the sum of all their sizes."""

    steps: int = 0
    averaged: int = 0
    distance: float = 0.0


class Record(NamedTuple):
    """Each epoch's losses, the weights just validated, and the best of those so far."""

    training: Floats
    validation: Floats
    latest: Floats
    best: Floats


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
            _shuffle(training, recipe.seed, clock.steps)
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
    X, order, slopes = rows.X, rows.order, rows.slopes
    coef, intercept = weights.values[: weights.n_coef], weights.values[weights.n_coef :]
    steps, averaged, distance = clock
    n_rows, batch = len(order), slopes.shape[1]
    total, shrink, shrink_sum = 0.0, 1.0, 0.0
    settled_at, until_settling = distance, recipe.settle_every
    for start in range(0, n_rows, batch):
        stop = min(start + batch, n_rows)
        total += _forward(loss, rows, start, stop, coef, shrink, intercept)
        step = factor * recipe.schedule.step_size(steps)
        per_row = step / (stop - start)
        if recipe.schedule.curvature_bound > 0:
            per_row = step / batch  # A short last batch is noisier, so it moves less.
            step = per_row * (stop - start)
            _temper(rows, start, stop, per_row * recipe.schedule.curvature_bound)
        steps += 1
        distance += step

        shrink *= 1.0 - step * weights.uniform_l2
        if not _LEAST_SHRINK < abs(shrink) <= 1:
            weights.fold(shrink, shrink_sum)
            shrink, shrink_sum = 1.0, 0.0
        X.add_to(order, start, stop, slopes, -per_row / shrink, coef)
        if shrink_sum != 0:
            X.add_to(order, start, stop, slopes, shrink_sum * per_row / shrink, weights.sums)
        if recipe.fit_intercept:
            for k in range(len(intercept)):
                intercept[k] -= per_row * _sum(slopes[k, : stop - start])

        until_settling -= stop - start
        if recipe.settle_every > 0 and (until_settling <= 0 or stop == n_rows):
            weights.fold(shrink, shrink_sum)
            shrink, shrink_sum = 1.0, 0.0
            weights.settle(distance - settled_at, distance)
            settled_at, until_settling = distance, recipe.settle_every
        if 0 < recipe.average_from <= steps:
            averaged += 1
            shrink_sum += shrink
            for k in range(len(intercept)):
                weights.sums[weights.n_coef + k] += intercept[k]
    weights.fold(shrink, shrink_sum)
    return total / rows.total_weight, Clock(steps, averaged, distance)


@inlined
def _validate(loss: BatchLoss, rows: Sample, model: Floats, n_coef: int) -> float:
    total, n_rows, batch = 0.0, len(rows.order), rows.z.shape[1]
    for start in range(0, n_rows, batch):
        stop = min(start + batch, n_rows)
        total += _forward(loss, rows, start, stop, model[:n_coef], 1.0, model[n_coef:])
    return total / rows.total_weight


@inlined
def _forward(
    loss: BatchLoss,
    rows: Sample,
    start: int,
    stop: int,
    coef: Floats,
    shrink: float,
    intercept: Floats,
) -> float:
    """The batch's summed loss. Its slopes are left in `rows.slopes`."""
    z = rows.z
    rows.X.times(rows.order, start, stop, coef, z)
    for k in range(len(intercept)):
        bias = intercept[k]
        for r in range(stop - start):
            z[k, r] = shrink * z[k, r] + bias
    return loss.differentiate(rows.y[start:stop], rows.weight[start:stop], z, rows.slopes)


@inlined
def _temper(rows: Sample, start: int, stop: int, reach: float) -> None:
    """Scale down the slopes of any row whose step would carry z past that row's own optimum."""
    for r in range(stop - start):
        norm = rows.X.squared_norm(rows.order, start, r) + 1.0
        overshoot = reach * rows.weight[start + r] * norm
        if overshoot > 1:
            for k in range(len(rows.slopes)):
                rows.slopes[k, r] /= overshoot


@inlined
def _sum(values: Floats) -> float:
    total = 0.0
    for r in range(len(values)):
        total += values[r]
    return total


@inlined
def _shuffle(rows: Sample, seed: int, steps: int) -> None:
    """Fisher and Yates's shuffle, drawing from SplitMix64 started at the seed and the step."""
    order, y, weight = rows.order, rows.y, rows.weight
    state = _mix(_mix(np.uint64(seed)) + np.uint64(steps))
    for i in range(len(order) - 1, 0, -1):
        state += np.uint64(0x9E3779B97F4A7C15)
        uniform = np.int64(_mix(state) >> np.uint64(11)) * 2.0**-53
        j = int(uniform * (i + 1))
        order[i], order[j] = order[j], order[i]
        y[i], y[j] = y[j], y[i]
        weight[i], weight[j] = weight[j], weight[i]


@inlined
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
