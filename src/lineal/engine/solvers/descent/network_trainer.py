"""A network's weights during training, and the passes over rows that move or judge them."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices, read_only
from lineal.engine.crew import Rota, new_tally
from lineal.engine.matrices.batches import entries_per_row
from lineal.engine.matrices.feeds import TILE, FeedRoom, feed_of
from lineal.engine.matrices.multiplication import aligned, new_panel
from lineal.engine.matrices.scaling import Scaling, Stored
from lineal.engine.matrices.sparse import Sparse
from lineal.engine.solvers.descent.batch_loss import over_batch
from lineal.engine.solvers.descent.network import Layer
from lineal.engine.solvers.descent.network_steps import Objective, Room, Stack, Tasks, run_steps
from lineal.engine.solvers.descent.records import NetworkSettings

# Work is counted in multiply-adds. Moving a weight takes as long as this many.
_WORK_PER_WEIGHT = 32
# A thread must get this much of a step to repay sharing its data, and of an epoch to repay waking.
_LEAST_OF_STEP, _LEAST_OF_EPOCH = 500_000, 3_000_000
# The compiled loop returns after about this much work, so that Ctrl-C stays prompt.
_WORK_PER_CALL = 5_000_000_000
# A task needs this many rows or inputs to repay the copies that a product makes.
_LEAST_LINES = 16


class Trainer:
    """`weights` holds every coefficient and then every intercept. `y` has a row per target."""

    def __init__(
        self,
        X: Stored,
        y: Floats,
        weight: Floats,
        layers: list[Layer],
        scaling: Scaling,
        settings: NetworkSettings,
    ) -> None:
        self.settings, self.steps, self.loss = settings, 0, over_batch(settings.loss)
        widths, batch = settings.widths, min(settings.batch_size, len(weight))
        feed, dtype = feed_of(X, scaling, batch)
        self.objective = Objective(feed, read_only(y), read_only(weight), settings.alpha)
        self.stack = _stack(layers, widths, settings.activation, batch, dtype)
        self.weights, self.memory = self.stack.weights, self.stack.memory

        step_work = _step_work(X, widths, batch)
        epoch_work = step_work * len(weight) // batch
        worthwhile = min(step_work // _LEAST_OF_STEP, epoch_work // _LEAST_OF_EPOCH)
        n_threads = max(min(threads.count(), worthwhile), 1)
        self.rows_per_call = batch * math.ceil(_WORK_PER_CALL / step_work)
        self.tasks = _tasks(widths, batch, len(y), n_threads)
        self.rota = _rota(self.tasks, isinstance(X, Sparse), n_threads, step_work)
        self.rooms = [_room(thread, widths, self.tasks, dtype) for thread in range(n_threads)]

    def epoch(self, order: Indices, size: float) -> tuple[Floats, float]:
        """Step through the rows. Return each target's summed loss, and the summed penalty."""
        sums = self._run(order, size, self.rota)
        self.steps += math.ceil(len(order) / self.tasks.batch_size)
        return sums[:-1], self.objective.alpha * float(sums[-1]) / 2

    def validate(self, order: Indices) -> Floats:
        """Each target's summed loss."""
        return self._run(order, 0.0, self.rota._replace(second_stage=0))[:-1]

    def _run(self, order: Indices, size: float, rota: Rota) -> Floats:
        self.tasks.sums.fill(0)
        shared = self.loss, self.settings.optimiser, self.objective, self.stack, self.tasks, rota
        for start in range(0, len(order), self.rows_per_call):
            rows, steps = order[start : start + self.rows_per_call], start // self.tasks.batch_size
            call = partial(run_steps, *shared, rows, size, self.steps + steps, new_tally(rota))
            threads.each(call, self.rooms)
        sums: Floats = np.add.reduce(self.tasks.sums)
        return sums


def layers_in(flat: Floats, widths: Sequence[int]) -> list[Layer]:
    """Views of weights laid out as a trainer's are."""
    return [
        Layer(flat[coef : coef + inputs * outputs].reshape(inputs, -1), flat[bias : bias + outputs])
        for inputs, outputs, coef, bias in _places(widths)
    ]


def _places(widths: Sequence[int]) -> list[tuple[int, int, int, int]]:
    """Each layer's inputs and outputs, and where its coefficients and intercepts start."""
    *coefs, end = accumulate(map(math.prod, pairwise(widths)), initial=0)
    intercepts = accumulate(widths[1:-1], initial=end)
    return list(zip(widths[:-1], widths[1:], coefs, intercepts, strict=True))


def _stack(
    layers: list[Layer], widths: list[int], activation: int, batch: int, dtype: Any
) -> Stack:
    parts = [*(layer.coef.ravel() for layer in layers), *(layer.intercept for layer in layers)]
    weights = np.concatenate(parts, out=aligned(sum(map(len, parts)), dtype))
    *starts, end = accumulate((batch * width for width in widths[1:]), initial=0)
    places = np.array([(*place, at) for place, at in zip(_places(widths), starts, strict=True)])
    memory = aligned(2 * len(weights), dtype).reshape(2, -1)
    return Stack(places, activation, weights, memory, aligned(end, dtype), aligned(end, dtype))


def _step_work(X: Stored, widths: list[int], batch: int) -> int:
    sizes = list(map(math.prod, pairwise(widths)))
    first = round(entries_per_row(X) * widths[1]) if isinstance(X, Sparse) else sizes[0]
    return 2 * batch * (first + sum(sizes[1:])) + _WORK_PER_WEIGHT * sum(sizes)


def _rota(tasks: Tasks, transposing: bool, n_threads: int, step_work: int) -> Rota:
    """Transposing a sparse batch is one more task, after the shares of rows."""
    first_stage, second_stage = len(tasks.sums) - len(tasks.blocks) + transposing, len(tasks.blocks)
    # A thread that waits for longer than a whole step should take is in someone's way.
    patience = 10_000 + step_work // 64
    return Rota(n_threads, -(-first_stage // n_threads), -(-second_stage // n_threads), patience)


def _tasks(widths: list[int], batch: int, n_targets: int, n_threads: int) -> Tasks:
    blocks = []
    for depth, inputs in enumerate(widths[:-1]):
        size = _share_size(inputs, n_threads)
        blocks += [(depth, first, min(size, inputs - first)) for first in range(0, inputs, size)]
    blocks += [(depth, 0, 0) for depth in range(len(widths) - 1)]
    size = _share_size(batch, n_threads)
    sums = np.empty((math.ceil(batch / size) + len(blocks), n_targets + 1))
    return Tasks(batch, size, np.array(blocks), sums)


def _share_size(lines: int, n_threads: int) -> int:
    """Give each thread as many shares as any other, in the fours that products work in."""
    shares = n_threads * math.ceil(lines / (n_threads * TILE))
    return max(4 * math.ceil(lines / shares / 4), _LEAST_LINES)


def _room(thread: int, widths: list[int], tasks: Tasks, dtype: Any) -> Room:
    inputs = FeedRoom(aligned(TILE * min(TILE, widths[0]), dtype), new_panel(dtype))
    gradient = aligned(TILE * max(widths[1:]), dtype)
    y, weight = np.empty((2, tasks.share_size))
    z, slopes = np.empty((2, widths[-1], tasks.share_size))
    return Room(thread, inputs, gradient, y, weight, z, slopes)
