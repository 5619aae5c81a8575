"""Stacked neurons, trained by backpropagation.

Objective, on each batch: (Σ weight * loss(y, z) + alpha * Σ |W|² / 2) / rows, where z is the last
layer's output, W runs over the layers' coefficients, and weights are brought to a mean of 1.

Method: mini-batch steps by Adam or momentum, on columns and targets brought to unit size.

Chosen by the MLP estimators.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices, Reals
from lineal.engine.losses import Squared
from lineal.engine.matrices.dense import Dense
from lineal.engine.matrices.running_moments import RunningMoments
from lineal.engine.matrices.scaling import Scaling, Stored, inverse_root, tidy
from lineal.engine.solvers.descent.baseline import yardstick
from lineal.engine.solvers.descent.network import Layer, random_layers
from lineal.engine.solvers.descent.network_trainer import Trainer, layers_in
from lineal.engine.solvers.descent.records import (
    Diverged,
    History,
    NetworkSettings,
    training_weight,
)
from lineal.engine.solvers.descent.shuffling import new_draws, shuffle
from lineal.engine.solvers.descent.stopping import Plateau, Stopping


class Network(NamedTuple):
    """Layers in the user's units, and what further training needs."""

    layers: list[Layer]
    memory: Reals
    steps: int
    visits: int  # Rows stepped on, counting each epoch's anew.
    rows: int
    moments: RunningMoments
    target_moments: RunningMoments | None


@threads.using(None)
def train(
    X: Stored,
    y: Floats,
    weight: Floats,
    parts: list[Indices],
    earlier: Network | None,
    settings: NetworkSettings,
    advance: Callable[[int, int], None],
) -> tuple[Network, History]:
    """Train on the rows `parts[0]`, shuffled in place, validating on `parts[1]` if there is one.

    `y` has a column per target, or a single column of class numbers.
    """
    X, seen = tidy(X), training_weight(weight, parts)
    moments = RunningMoments.of(X, seen).after(earlier.moments if earlier else None)
    targets = None
    if isinstance(settings.loss, Squared):
        targets = RunningMoments.of(Dense(y), seen).after(
            earlier.target_moments if earlier else None
        )
    units = _Units.of(moments, targets, settings)
    y = np.ascontiguousarray(y.T if targets is None else units.outputs.columns(y).T)
    rows = len(parts[0]) + (earlier.rows if earlier else 0)
    weight = weight * (rows / moments.weight)

    if earlier is None:
        layers = random_layers(settings.widths, settings.activation, settings.seed)
        if targets is not None:  # A constant target has no scale to judge random outputs by.
            layers[-1] = Layer(*(part * (targets.variance > 0) for part in layers[-1]))
    else:  # The scaled weights carry over, so a change of units cannot saturate the neurons.
        layers = _Units.of(earlier.moments, earlier.target_moments, settings).apply(earlier.layers)
    trainer, visits = Trainer(X, y, weight, layers, units.inputs, settings), 0
    if earlier is not None:
        trainer.memory[:], trainer.steps, visits = earlier.memory, earlier.steps, earlier.visits

    unit = sum(yardstick(settings.loss, target, seen) for target in y)
    stopping = settings.epochs.stopping(unit, settings.schedule.first)
    with np.errstate(over="ignore", invalid="ignore"):
        best, history = _run(trainer, parts, stopping, visits, advance)
    layers = units.undo(layers_in(best.astype(np.float64), settings.widths))
    visits += len(history.training) * len(parts[0])
    unscale = units.outputs.scale[: len(y)] ** -2.0
    return (
        Network(layers, trainer.memory, trainer.steps, visits, rows, moments, targets),
        History(history.training @ unscale, history.validation @ unscale, history.stopped),
    )


class _Units(NamedTuple):
    """How the columns and the targets are scaled. The first and last layers can absorb both."""

    inputs: Scaling
    outputs: Scaling

    @classmethod
    def of(
        cls, columns: RunningMoments, targets: RunningMoments | None, settings: NetworkSettings
    ) -> "_Units":
        inputs, outputs = (Scaling.identity(settings.widths[end]) for end in (0, -1))
        if settings.standardize:
            # A mostly empty column is scaled by its filled entries, lest they become outliers.
            shift = columns.shift(centre=True)
            share = np.where(columns.far_from_zero | (columns.filled == 0), 1.0, columns.filled)
            inputs = Scaling(shift, inverse_root(columns.mean_square(shift) / share))
            if targets is not None:
                outputs = Scaling(targets.mean, inverse_root(targets.variance))
        return cls(inputs, outputs)

    def apply(self, layers: list[Layer]) -> list[Layer]:
        coef, intercept = self.inputs.apply(layers[0].coef.T, layers[0].intercept)
        *others, last = Layer(coef.T, intercept), *layers[1:]
        shift, scale, _ = self.outputs
        return [*others, Layer(last.coef * scale, (last.intercept - shift) * scale)]

    def undo(self, layers: list[Layer]) -> list[Layer]:
        coef, intercept = self.inputs.undo(layers[0].coef.T, layers[0].intercept)
        *others, last = Layer(coef.T, intercept), *layers[1:]
        shift, scale, _ = self.outputs
        return [*others, Layer(last.coef / scale, last.intercept / scale + shift)]


def _run(
    trainer: Trainer,
    parts: list[Indices],
    stopping: Stopping,
    rows_before: int,
    advance: Callable[[int, int], None],
) -> tuple[Reals, History]:
    """The last weights, or the best on validation rows, and each target's loss in each epoch."""
    settings, order = trainer.settings, parts[0]
    plateau, best = Plateau(), trainer.weights
    totals = [float(trainer.objective.weight[rows].sum()) for rows in parts]
    training: list[Floats] = []
    validation: list[Floats] = []
    while len(training) < settings.epochs.limit and not plateau.stopped:
        if settings.shuffle and settings.batch_size < len(order):
            shuffle(order, settings.seed, trainer.steps, new_draws())
        size = settings.schedule.step_size(rows_before + len(training) * len(order))
        losses, penalty = trainer.epoch(order, plateau.factor * size)
        training.append(losses / totals[0])
        measure = sum(training[-1].tolist()) + penalty / len(order)
        if len(parts) > 1:
            validation.append(trainer.validate(parts[1]) / totals[1])
            measure = float(validation[-1].sum())
            best = trainer.weights.copy() if measure < plateau.lowest else best
        if not math.isfinite(measure + penalty):
            raise Diverged(len(training))
        plateau = stopping.observe(plateau, measure)
        advance(len(training), settings.epochs.limit)
    if not np.isfinite(trainer.weights).all():  # The very last step has no loss to show it.
        raise Diverged(len(training))
    shape = -1, len(trainer.objective.y)
    history = History(np.reshape(training, shape), np.reshape(validation, shape), plateau.stopped)
    return best, history
