"""Rules that turn a gradient into a step. Each keeps running means in the two rows of `memory`."""

import math
from typing import NamedTuple

import numpy as np

from lineal.engine.jit import kernel
from lineal.engine.matrices.scaling import Reals

# Running means of an idle weight decay into subnormal numbers, on which arithmetic crawls.
_NEGLIGIBLE = 1e-30


class Adam(NamedTuple):
    """Kingma and Ba (2015): the mean gradient over the root of its mean square."""

    beta_1: float
    beta_2: float
    epsilon: float

    def step(self, weights: Reals, gradient: Reals, memory: Reals, size: float, t: int) -> None:
        size *= math.sqrt(1 - self.beta_2**t) / (1 - self.beta_1**t)
        constants = [size, 1 - self.beta_1, 1 - self.beta_2, self.epsilon, _NEGLIGIBLE]
        _adam(weights, gradient, memory[0], memory[1], np.array(constants, dtype=weights.dtype))


class Momentum(NamedTuple):
    """The gradient plus a share of the last step, looking one step ahead if `nesterov`."""

    momentum: float
    nesterov: bool

    def step(self, weights: Reals, gradient: Reals, memory: Reals, size: float, t: int) -> None:
        constants = np.array([size, self.momentum, _NEGLIGIBLE], dtype=weights.dtype)
        _momentum(weights, gradient, memory[0], constants, self.nesterov)


Optimiser = Adam | Momentum


@kernel
def add_decay(weights: Reals, strength: np.floating, gradient: Reals) -> float:
    """Add the gradient of `strength * |weights|² / 2`, and return that penalty."""
    squares = strength - strength  # A zero of the weights' own type.
    for i in range(len(weights)):
        gradient[i] += strength * weights[i]
        squares += weights[i] * weights[i]
    return float(0.5 * strength * squares)


@kernel
def _adam(weights: Reals, gradient: Reals, mean: Reals, square: Reals, constants: Reals) -> None:
    size, mean_share, square_share, epsilon, negligible = constants
    for i in range(len(weights)):
        g = gradient[i]
        m = mean[i] + mean_share * (g - mean[i])
        s = square[i] + square_share * (g * g - square[i])
        w = weights[i] - size * m / (np.sqrt(s) + epsilon)
        mean[i] = 0 if abs(m) < negligible else m
        square[i] = 0 if s < negligible else s
        weights[i] = 0 if w * w < negligible else w


@kernel
def _momentum(
    weights: Reals, gradient: Reals, velocity: Reals, constants: Reals, nesterov: bool
) -> None:
    size, momentum, negligible = constants
    for i in range(len(weights)):
        v = momentum * velocity[i] - size * gradient[i]
        velocity[i] = 0 if abs(v) < negligible else v
        weights[i] += momentum * v - size * gradient[i] if nesterov else v
