"""Stacked neurons, trained by backpropagation.

Objective, on each batch: (Σ weight * loss(y, z) + alpha * Σ |W|² / 2) / rows, where z is the last
layer's output, W runs over the layers' coefficients, and weights are brought to a mean of 1.

Method: mini-batch steps by Adam or momentum, on columns and targets brought to unit size. Products
go to BLAS and activations to NumPy, which vectorises `exp` and `tanh` where Numba does not.

Chosen by the MLP estimators.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices
from lineal.engine.losses import Squared
from lineal.engine.matrices.batches import row_reader
from lineal.engine.matrices.dense import Dense
from lineal.engine.matrices.scaling import (
    Reals,
    RunningMoments,
    Scaling,
    Stored,
    inverse_root,
    tidy,
)
from lineal.engine.solvers.descent import network
from lineal.engine.solvers.descent.baseline import yardstick
from lineal.engine.solvers.descent.batch_loss import RowLoss, loss_and_slopes
from lineal.engine.solvers.descent.network import Layer
from lineal.engine.solvers.descent.optimisers import Optimiser, add_decay
from lineal.engine.solvers.descent.records import Diverged, History, training_weight
from lineal.engine.solvers.descent.schedules import Schedule
from lineal.engine.solvers.descent.stopping import Epochs, Plateau, Stopping


class NetworkSettings(NamedTuple):
    """`widths` runs from the input to the output. The schedule counts rows, not steps."""

    loss: RowLoss
    widths: list[int]
    activation: str
    alpha: float
    standardize: bool
    optimiser: Optimiser
    schedule: Schedule
    batch_size: int
    shuffle: bool
    seed: int
    epochs: Epochs


class Network(NamedTuple):
    """Layers in the user's units, and what further training needs."""

    layers: list[Layer]
    memory: Reals
    steps: int
    visits: int  # Rows stepped on, counting each epoch's anew.
    rows: int
    moments: RunningMoments
    target_moments: RunningMoments | None


def train(
    X: Stored,
    y: Floats,
    weight: Floats,
    parts: list[Indices],
    earlier: Network | None,
    settings: NetworkSettings,
    advance: Callable[[int, int], None],
) -> tuple[Network, History]:
    """Train on the rows `parts[0]`, validating on `parts[1]` if there is one.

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
        layers = network.random_layers(settings.widths, settings.activation, settings.seed)
        if targets is not None:  # A constant target has no scale to judge random outputs by.
            layers[-1] = Layer(*(part * (targets.variance > 0) for part in layers[-1]))
    else:  # The scaled weights carry over, so a change of units cannot saturate the neurons.
        layers = _Units.of(earlier.moments, earlier.target_moments, settings).apply(earlier.layers)
    trainer, visits = _Trainer(X, y, weight, layers, units.inputs, settings), 0
    if earlier is not None:
        trainer.memory[:], trainer.steps, visits = earlier.memory, earlier.steps, earlier.visits

    unit = sum(yardstick(settings.loss, target, seen) for target in y)
    stopping = settings.epochs.stopping(unit, settings.schedule.first)
    with np.errstate(over="ignore", invalid="ignore"):
        best, history = _run(trainer, parts, stopping, visits, advance)
    layers = units.undo(network.layers_in(best.astype(np.float64), settings.widths))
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
        shift, scale = self.outputs
        return [*others, Layer(last.coef * scale, (last.intercept - shift) * scale)]

    def undo(self, layers: list[Layer]) -> list[Layer]:
        coef, intercept = self.inputs.undo(layers[0].coef.T, layers[0].intercept)
        *others, last = Layer(coef.T, intercept), *layers[1:]
        shift, scale = self.outputs
        return [*others, Layer(last.coef / scale, last.intercept / scale + shift)]


class _Trainer:
    """The weights as one flat array, and the passes over rows that move or judge them."""

    def __init__(
        self,
        X: Stored,
        y: Floats,
        weight: Floats,
        layers: list[Layer],
        scaling: Scaling,
        settings: NetworkSettings,
    ) -> None:
        self.y, self.weight, self.settings = y, weight, settings
        self.read, dtype = row_reader(X, scaling, settings.batch_size)
        self.activation = network.ACTIVATIONS[settings.activation]
        self.weights = network.flatten(layers, dtype)
        self.gradient = np.empty_like(self.weights)
        self.layers = network.layers_in(self.weights, settings.widths)
        self.gradients = network.layers_in(self.gradient, settings.widths)
        self.coef = self.weights[: -sum(settings.widths[1:])]
        self.memory = np.zeros((2, len(self.weights)), dtype)
        self.steps = 0

    def epoch(self, order: Indices, size: float) -> tuple[Floats, float]:
        """Step through the rows. Return each target's mean loss, and the mean penalty."""
        settings, real = self.settings, self.weights.dtype.type
        losses, penalty = np.zeros(len(self.y)), 0.0
        for rows in self._batches(order):
            signals, slopes = self._forward(rows, losses)
            network.backward(signals, slopes, self.layers, self.activation, self.gradients)
            strength = real(settings.alpha / len(rows))
            penalty += len(rows) * add_decay(self.coef, strength, self.gradient)
            self.steps += 1
            settings.optimiser.step(self.weights, self.gradient, self.memory, size, self.steps)
        return losses / self.weight[order].sum(), penalty / len(order)

    def validate(self, order: Indices) -> Floats:
        losses = np.zeros(len(self.y))
        for rows in self._batches(order):
            self._forward(rows, losses)
        return losses / float(self.weight[order].sum())

    def _batches(self, order: Indices) -> list[Indices]:
        size = self.settings.batch_size
        return [order[start : start + size] for start in range(0, len(order), size)]

    def _forward(self, rows: Indices, losses: Floats) -> tuple[list[Any], Reals]:
        """Add to each target's summed loss. Return the signals and the mean loss's slopes."""
        signals = network.forward(self.read(rows), self.layers, self.activation)
        z, weight, loss = signals[-1], self.weight[rows], self.settings.loss
        slopes = np.empty_like(z)
        for target, y in enumerate(self.y):
            own = slice(target * loss.outputs, (target + 1) * loss.outputs)
            total, own_slopes = loss_and_slopes(loss, y[rows], weight, z[:, own].T)
            np.divide(own_slopes.T, len(rows), out=slopes[:, own])
            losses[target] += total
        return signals, slopes


def _run(
    trainer: _Trainer,
    parts: list[Indices],
    stopping: Stopping,
    rows_before: int,
    advance: Callable[[int, int], None],
) -> tuple[Reals, History]:
    """The last weights, or the best on validation rows, and each target's loss in each epoch."""
    settings, order = trainer.settings, parts[0]
    random = np.random.default_rng([settings.seed, trainer.steps])
    plateau, best = Plateau(), trainer.weights
    training: list[Floats] = []
    validation: list[Floats] = []
    while len(training) < settings.epochs.limit and not plateau.stopped:
        if settings.shuffle and settings.batch_size < len(order):
            order = random.permutation(order)
        size = settings.schedule.step_size(rows_before + len(training) * len(order))
        losses, penalty = trainer.epoch(order, plateau.factor * size)
        training.append(losses)
        measure = float(losses.sum()) + penalty
        if len(parts) > 1:
            validation.append(trainer.validate(parts[1]))
            measure = float(validation[-1].sum())
            best = trainer.weights.copy() if measure < plateau.lowest else best
        if not (math.isfinite(measure) and np.isfinite(trainer.weights).all()):
            raise Diverged(len(training))
        plateau = stopping.observe(plateau, measure)
        advance(len(training), settings.epochs.limit)
    by_target = (np.reshape(losses, (-1, len(trainer.y))) for losses in (training, validation))
    return best, History(next(by_target), next(by_target), plateau.stopped)
