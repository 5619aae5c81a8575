"""Rules that turn a gradient into a step. Each may keep two running means for every weight."""

import math
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Reals
from lineal.engine.jit import inlined_methods

# Running means of an idle weight decay into subnormal numbers, on which arithmetic crawls.
_NEGLIGIBLE = 1e-30

Memory = tuple[Reals, Reals]


@inlined_methods
class Adam(NamedTuple):
    """Kingma and Ba (2015): the mean gradient over the root of its mean square."""

    beta_1: float
    beta_2: float
    epsilon: float

    def update(self, weights: Reals, gradient: Reals, memory: Memory, size: float, t: int) -> None:
        (mean, square), real = memory, weights.dtype.type
        step = real(size * math.sqrt(1 - self.beta_2**t) / (1 - self.beta_1**t))
        mean_share, square_share = real(1 - self.beta_1), real(1 - self.beta_2)
        epsilon, negligible = real(self.epsilon), real(_NEGLIGIBLE)
        for i in range(len(weights)):
            g = gradient[i]
            m = mean[i] + mean_share * (g - mean[i])
            s = square[i] + square_share * (g * g - square[i])
            w = weights[i] - step * m / (np.sqrt(s) + epsilon)
            mean[i] = 0 if abs(m) < negligible else m
            square[i] = 0 if s < negligible else s
            weights[i] = 0 if w * w < negligible else w


@inlined_methods
class Momentum(NamedTuple):
    """The gradient plus a share of the last step, looking one step ahead if `nesterov`."""

    momentum: float
    nesterov: bool

    def update(self, weights: Reals, gradient: Reals, memory: Memory, size: float, t: int) -> None:
        velocity, real = memory[0], weights.dtype.type
        step, momentum, negligible = real(size), real(self.momentum), real(_NEGLIGIBLE)
        for i in range(len(weights)):
            v = momentum * velocity[i] - step * gradient[i]
            velocity[i] = 0 if abs(v) < negligible else v
            weights[i] += momentum * v - step * gradient[i] if self.nesterov else v


Optimiser = Adam | Momentum
