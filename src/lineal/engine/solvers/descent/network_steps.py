"""The compiled loop of backpropagation. A step has two stages, each cut into tasks for a crew.

First a share of the batch's rows goes forward to its loss, and its slopes come back by the chain
rule. Then a block of weights gets its gradient from all the rows, and moves while still in cache.
The weights do not depend on how the work is cut, nor on who does it.
"""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, Reals
from lineal.engine.crew import Rota, claim, finish
from lineal.engine.jit import flat_kernel, inlined
from lineal.engine.matrices.feeds import Feed, FeedRoom
from lineal.engine.matrices.multiplication import (
    View,
    fill_rows,
    multiply,
    rows_of,
    some_rows,
    transposed,
)
from lineal.engine.simd import item, lanes, load, store, zeros
from lineal.engine.solvers.descent.activations import activate, chain
from lineal.engine.solvers.descent.batch_loss import BatchLoss
from lineal.engine.solvers.descent.optimisers import Optimiser

# A layer's widths, where its two kinds of weights start, and where its signals and slopes start.
_INPUTS, _OUTPUTS, _COEF, _INTERCEPT, _SIGNALS = range(5)


class Stack(NamedTuple):
    """The layers, with a row of `places` each. `signals` and `slopes` are for one batch."""

    places: Indices
    activation: int
    weights: Reals
    memory: Reals
    signals: Reals
    slopes: Reals


class Tasks(NamedTuple):
    """A row of `blocks` has a layer, the first of some inputs and their count: 0 for intercepts.

    `sums` has a row for each share of rows, which adds each target's loss to it, and then one for
    each block, which adds its squared coefficients to the last column.
    """

    batch_size: int
    share_size: int
    blocks: Indices
    sums: Floats


class Room(NamedTuple):
    """One thread's number and its scratch space."""

    thread: int
    inputs: FeedRoom
    gradient: Reals
    y: Floats
    weight: Floats
    z: Floats
    slopes: Floats


class Objective(NamedTuple):
    """`y` has a row per target."""

    X: Feed
    y: Floats
    weight: Floats
    alpha: float


@flat_kernel
def run_steps(
    loss: BatchLoss,
    optimiser: Optimiser,
    objective: Objective,
    stack: Stack,
    tasks: Tasks,
    rota: Rota,
    order: Indices,
    step_size: float,
    steps_before: int,
    tally: Indices,
    room: Room,
) -> None:
    """Step through the rows in `order`, or only add up their losses if there is no second stage."""
    X, n_shares = objective.X, len(tasks.sums) - len(tasks.blocks)
    while True:
        step, stage, task = claim(tally, rota, room.thread, -(-len(order) // tasks.batch_size))
        batch = order[step * tasks.batch_size : (step + 1) * tasks.batch_size]
        if stage == 0:
            return
        if stage == 1 and task * tasks.share_size < len(batch):
            first = task * tasks.share_size
            count = min(tasks.share_size, len(batch) - first)
            _forward(X, stack, batch, first, count, room.inputs)
            _judge(loss, objective, stack, batch, first, count, room, tasks.sums[task])
            if rota.second_stage > 0:
                _backward(stack, first, count, room.inputs.panel)
        elif stage == 1 and task == n_shares and rota.second_stage > 0:
            X.transpose(batch)
        elif stage == 2 and task < len(tasks.blocks):
            depth, first, count = tasks.blocks[task]
            start, stop = _write_gradient(X, stack, batch, depth, first, count, room)
            weights, strength = stack.weights[start:stop], objective.alpha / len(batch)
            if count > 0:
                tasks.sums[n_shares + task, -1] += _add_decay(weights, strength, room.gradient)
            memory = stack.memory[0, start:stop], stack.memory[1, start:stop]
            optimiser.update(weights, room.gradient, memory, step_size, steps_before + step + 1)
        finish(tally)


@inlined
def _forward(X: Feed, stack: Stack, batch: Indices, first: int, count: int, room: FeedRoom) -> None:
    for depth in range(len(stack.places)):
        z, coef = _outputs(stack, stack.signals, depth, first, count), _coef(stack, depth)
        start = stack.places[depth, _INTERCEPT]
        fill_rows(z, stack.weights[start : start + z.n_columns])
        if depth == 0:
            X.feed(batch, first, coef, z, room)
        else:
            multiply(_outputs(stack, z.values, depth - 1, first, count), coef, z, True, room.panel)
        if depth < len(stack.places) - 1:
            activate(stack.activation, z.values[z.start : z.start + count * z.n_columns])


@inlined
def _judge(
    loss: BatchLoss,
    objective: Objective,
    stack: Stack,
    batch: Indices,
    first: int,
    count: int,
    room: Room,
    losses: Floats,
) -> None:
    """Add to each target's summed loss, and write the slopes of the batch's mean loss."""
    z = _outputs(stack, stack.signals, len(stack.places) - 1, first, count)
    outputs, share = z.n_columns // len(objective.y), 1 / len(batch)
    for r in range(count):
        room.weight[r] = item(objective.weight, item(batch, first + r))
    for k in range(z.n_columns):
        for r in range(count):
            room.z[k, r] = item(z.values, z.start + r * z.per_row + k)
    for target in range(len(objective.y)):
        for r in range(count):
            room.y[r] = item(objective.y[target], item(batch, first + r))
        own = slice(target * outputs, (target + 1) * outputs)
        losses[target] += loss.differentiate(
            count, room.y, room.weight, room.z[own], room.slopes[own]
        )
    for r in range(count):
        for k in range(z.n_columns):
            stack.slopes[np.uint64(z.start + r * z.per_row + k)] = share * room.slopes[k, r]


@inlined
def _backward(stack: Stack, first: int, count: int, panel: Reals) -> None:
    for depth in range(len(stack.places) - 1, 0, -1):
        above = _outputs(stack, stack.slopes, depth, first, count)
        below = _outputs(stack, stack.slopes, depth - 1, first, count)
        multiply(above, transposed(_coef(stack, depth)), below, False, panel)
        own = slice(below.start, below.start + count * below.n_columns)
        chain(stack.activation, stack.signals[own], stack.slopes[own])


@inlined
def _write_gradient(
    X: Feed, stack: Stack, batch: Indices, depth: int, first: int, count: int, room: Room
) -> tuple[int, int]:
    """A block's gradient, without the penalty. Returns where the block lies in `weights`."""
    slopes = _outputs(stack, stack.slopes, depth, 0, len(batch))
    out, width = rows_of(room.gradient, 0, count, slopes.n_columns), slopes.n_columns
    if count == 0:
        _add_up_rows(slopes, room.gradient)
        return stack.places[depth, _INTERCEPT], stack.places[depth, _INTERCEPT] + width
    if depth == 0:
        X.feed_back(batch, first, slopes, out, room.inputs)
    else:
        inputs = transposed(_outputs(stack, stack.signals, depth - 1, 0, len(batch)))
        multiply(some_rows(inputs, first, count), slopes, out, False, room.inputs.panel)
    start = stack.places[depth, _COEF] + first * width
    return start, start + count * width


@inlined
def _add_up_rows(a: View, out: Reals) -> None:
    for j in range(0, a.n_columns, lanes(out)):
        sums = zeros(out)
        for r in range(a.n_rows):
            sums += load(a.values, a.start + r * a.per_row + j, a.n_columns - j)
        store(out, j, a.n_columns - j, sums)


@inlined
def _add_decay(weights: Reals, strength: float, gradient: Reals) -> float:
    """Add the gradient of `strength * |weights|² / 2`, and return |weights|²."""
    factor, squares = weights.dtype.type(strength), weights.dtype.type(0)
    for i in range(len(weights)):
        gradient[i] += factor * weights[i]
        squares += weights[i] * weights[i]
    return float(squares)


@inlined
def _coef(stack: Stack, depth: int) -> View:
    place = stack.places[depth]
    return rows_of(stack.weights, place[_COEF], place[_INPUTS], place[_OUTPUTS])


@inlined
def _outputs(stack: Stack, values: Reals, depth: int, first: int, count: int) -> View:
    """Some rows of a layer's signals or slopes."""
    width = stack.places[depth, _OUTPUTS]
    return rows_of(values, stack.places[depth, _SIGNALS] + first * width, count, width)
