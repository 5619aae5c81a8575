"""One neuron, trained by gradient descent.

Objective: mean(weight * loss(y, Xw + b)) + l1 * |w|₁ + l2 * |w|² / 2.

Method: each batch of rows takes the step `w -= size * (mean gradient + l2 * w)`, in the user's
units under a named schedule and in scaled units under the automatic one, which first rotates
strongly correlated columns to their principal axes. A step costs only its rows' entries (see
`weights`). The result is the last weights, their average over the steps, or the best on validation
rows.

Chosen by the SGD estimators, the perceptron and Adaline, and never in place of an exact solver.
"""

import math
from collections.abc import Callable

import numpy as np

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices, read_only
from lineal.engine.losses import Mistake
from lineal.engine.matrices.axes import needs_rotating, principal_axes
from lineal.engine.matrices.batches import Batches, batches, entries_per_row, weight_order
from lineal.engine.matrices.running_moments import RunningMoments
from lineal.engine.matrices.scaling import Scaling, Stored, tidy
from lineal.engine.solvers.descent import automatic
from lineal.engine.solvers.descent.baseline import yardstick
from lineal.engine.solvers.descent.batch_loss import over_batch
from lineal.engine.solvers.descent.epochs import (
    Clock,
    Recipe,
    Record,
    Sample,
    Several,
    Single,
    run_epochs,
)
from lineal.engine.solvers.descent.packing import Packing, working_weights
from lineal.engine.solvers.descent.records import (
    Diverged,
    History,
    Neuron,
    Settings,
    training_weight,
)
from lineal.engine.solvers.descent.shuffling import new_draws
from lineal.engine.solvers.descent.stopping import Plateau
from lineal.engine.solvers.descent.weights import Weights

# The compiled loop returns after about this much work, so that Ctrl-C and the bar stay prompt.
_ENTRIES_PER_CALL = 50_000_000
_ENTRIES_PER_ROW = 30  # What a row costs besides its entries.
_LEAST_ROWS_PER_SETTLING = 8


def train(
    X: Stored,
    y: Floats,
    weight: Floats,
    parts: list[Indices],
    neuron: Neuron,
    settings: Settings,
    advance: Callable[[int, int], None],
) -> tuple[Neuron, History]:
    """Train on the rows `parts[0]`, shuffled in place, validating on `parts[1]` if there is one."""
    if settings.schedule is not None:
        return _descend(X, y, weight, parts, neuron, settings, advance)
    X, seen, centred = tidy(X), training_weight(weight, parts), settings.fit_intercept
    with threads.using(1):  # Each step needs the one before, and idle BLAS threads would only spin.
        # Rotating would change an L1 penalty, and a stream's later rows may have other axes.
        if settings.l1 or settings.streaming or not needs_rotating(X, seen, centred):
            return _descend(X, y, weight, parts, neuron, settings, advance)
        moments = RunningMoments.of(X, seen)
        axes = principal_axes(X, seen, moments, centred)
        start = Neuron(*axes.apply(neuron.coef, neuron.intercept))
        trained, history = _descend(axes.rows(X), y, weight, parts, start, settings, advance)
    coef, intercept = axes.undo(trained.coef, trained.intercept)
    latest = None if trained.latest is None else list(axes.undo(*trained.latest))
    return trained._replace(coef=coef, intercept=intercept, latest=latest, moments=moments), history


def _descend(
    X: Stored,
    y: Floats,
    weight: Floats,
    parts: list[Indices],
    neuron: Neuron,
    settings: Settings,
    advance: Callable[[int, int], None],
) -> tuple[Neuron, History]:
    loss, n_rows = settings.loss, len(parts[0])
    batch = min(settings.batch_size or n_rows, n_rows)
    seen = training_weight(weight, parts)
    if neuron.clock.averaged and not settings.average_from:  # Averaging was turned off midway.
        neuron = neuron.without_average()
    neuron = neuron._replace(
        rows_seen=neuron.rows_seen + n_rows, weight_seen=neuron.weight_seen + float(seen.sum())
    )
    if settings.schedule is None or settings.batch_size is None:
        weight = weight * (neuron.rows_seen / neuron.weight_seen)

    unit = 0.0 if settings.epochs.tol is None else yardstick(loss, y, seen)
    if settings.schedule is None:
        neuron, shape = automatic.adapt(neuron, X, y, seen, settings)
        scaling, schedule = shape.scaling, automatic.schedule(shape, X, batch, n_rows, settings)
        stopping = automatic.with_step_control(settings.epochs.stopping(unit), settings)
    else:
        scaling, schedule = Scaling.identity(X.shape[1]), settings.schedule
        stopping = settings.epochs.stopping(unit, schedule.first)

    packing = Packing(scaling, weight_order(X), loss.outputs)
    weights = working_weights(neuron, packing, settings)
    recipe = Recipe(
        schedule,
        stopping,
        settings.fit_intercept,
        settings.shuffle and batch < n_rows,
        settings.seed,
        settings.average_from,
        _settling_period(X) if len(weights.l1) or len(weights.l2) else 0,
        0.5 if settings.schedule is None and not settings.streaming else 1.0,
        # A plain perceptron that makes no mistake in an epoch will never move again.
        isinstance(loss, Mistake) and not (settings.l1 or settings.l2 or settings.average_from),
    )
    readers = batches(X, scaling, parts, settings.batch_size, loss.outputs)
    samples = [_sample(*pair, y, weight, settings) for pair in zip(readers, parts, strict=True)]
    cost = (X.size.entries + _ENTRIES_PER_ROW * len(y)) * loss.outputs
    model, clock, history = _run(samples, weights, recipe, neuron.clock, cost, settings, advance)

    coef, intercept = packing.unflatten(model)
    latest = list(packing.unflatten(weights.values)) if clock.averaged else None
    paid = packing.by_output(weights.l1_paid) if settings.l1 > 0 else None
    trained = neuron._replace(
        coef=coef, intercept=intercept, latest=latest, l1_paid=paid, clock=clock
    )
    return trained, history


def _settling_period(X: Stored) -> int:
    """Settling reads every weight, so it waits for rows that hold twice as many entries."""
    return max(round(2 * X.shape[1] / max(entries_per_row(X), 1.0)), _LEAST_ROWS_PER_SETTLING)


def _sample(X: Batches, rows: Indices, y: Floats, weight: Floats, settings: Settings) -> Sample:
    n_outputs, size = settings.loss.outputs, min(settings.batch_size or len(rows), len(rows))
    outputs = Single() if n_outputs == 1 else Several(n_outputs)
    batch = Single() if settings.batch_size == 1 else Several(size)
    total = float((weight if len(rows) == len(weight) else weight[rows]).sum())
    first = rows[:size]
    room = y[first], weight[first], np.empty((n_outputs, size)), np.empty((n_outputs, size))
    uneven = weight if weight.min() < weight.max() else weight[:0]
    return Sample(X, rows, read_only(y), read_only(uneven), total, outputs, batch, *room)


def _run(
    samples: list[Sample],
    weights: Weights,
    recipe: Recipe,
    clock: Clock,
    epoch_cost: int,
    settings: Settings,
    advance: Callable[[int, int], None],
) -> tuple[Floats, Clock, History]:
    loss, limit, validating = over_batch(settings.loss), settings.epochs.limit, len(samples) > 1
    size = len(weights.values) if validating else 0
    latest, best = np.empty(size), np.empty(size)
    plateau, done, losses = Plateau(), 0, []
    while done < limit and not plateau.stopped:
        room = np.zeros((2, min(math.ceil(_ENTRIES_PER_CALL / epoch_cost), limit - done)))
        record = Record(room[0], room[1], latest, best, new_draws())
        ran, clock, plateau = run_epochs(
            loss, samples[0], samples[-1], weights, recipe, clock, plateau, record
        )
        losses.append(room[:, :ran])
        done += ran
        if not (
            math.isfinite(room[0, ran - 1] + room[1, ran - 1]) and np.isfinite(weights.values).all()
        ):
            raise Diverged(done)
        advance(done, limit)
    both = np.concatenate(losses, axis=1)
    history = History(both[0], both[1, : done if validating else 0], plateau.stopped)
    model = weights.sums / clock.averaged if clock.averaged else weights.values
    return best if validating else model, clock, history
