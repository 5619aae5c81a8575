"""Losses of one row, as functions of its target y and its linear predictor z. None sees X.

A smooth loss is a `value`, a `slope`, a `curvature` and a `link`, the constant z that is best
for targets of a given mean. That is all that any solver needs.
"""

from typing import NamedTuple, Protocol

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.elementary import decay, log1p
from lineal.engine.jit import inlined_methods
from lineal.engine.simd import LANES, if_equal, larger, load, store, total, zeros

# The share given to a class with no rows, whose best intercept would be minus infinity.
_RAREST = 1e-15


class ScalarLoss(Protocol):
    """A twice differentiable, convex loss of a single output."""

    @property
    def outputs(self) -> int: ...
    def value(self, y: float, z: float) -> float: ...
    def slope(self, y: float, z: float) -> float: ...
    def curvature(self, y: float, z: float) -> float: ...
    def link(self, mean: Floats) -> Floats: ...


@inlined_methods
class Squared(NamedTuple):
    """(y - z)² / 2."""

    outputs: int = 1

    def value(self, y: float, z: float) -> float:
        return 0.5 * (z - y) ** 2

    def slope(self, y: float, z: float) -> float:
        return z - y

    def curvature(self, y: float, z: float) -> float:
        return 1.0

    def link(self, mean: Floats) -> Floats:
        return mean


@inlined_methods
class Logistic(NamedTuple):
    """Cross-entropy of sigmoid(z) for y of 0 or 1, accurate however large z is."""

    outputs: int = 1

    def value(self, y: float, z: float) -> float:
        return log1p(decay(abs(z))) + (z * (1.0 - y) if z > 0 else -z * y)

    def slope(self, y: float, z: float) -> float:
        odds = decay(abs(z))
        unlikely = odds / (1.0 + odds)
        return (1.0 - y) - unlikely if z > 0 else unlikely - y

    def curvature(self, y: float, z: float) -> float:
        odds = decay(abs(z))
        return odds / (1.0 + odds) ** 2

    def link(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, _RAREST) / np.maximum(1.0 - mean, _RAREST))


@inlined_methods
class Softmax(NamedTuple):
    """Cross-entropy of softmax(z), where y numbers the class.

    The slope is the probabilities less 1 at y, and the curvature is diag(p) - pp'.
    """

    outputs: int

    def value_and_slopes(
        self, y: Floats, weight: Floats, z: Floats, probabilities: Floats
    ) -> float:
        """The weighted loss of several rows, for kernels only.

        z[k, i] is output k of row i, and becomes its weighted slope. `probabilities` is as large.
        """
        n, step, zero, behind_top = len(y), z.shape[1], zeros(z), zeros(z)
        for i in range(0, n, LANES):
            labels, top = load(y, i, n - i), load(z, i, n - i)
            for k in range(1, len(z)):
                top = larger(load(z, k * step + i, n - i), top)
            for k in range(len(z)):
                behind = top - load(z, k * step + i, n - i)
                store(probabilities, k * step + i, n - i, behind)
                behind_top += load(weight, i, n - i) * if_equal(labels, k, behind, zero)
        flat = probabilities.reshape(probabilities.size)
        for at in range(len(flat)):
            flat[at] = decay(flat[at])

        for i in range(0, n, LANES):
            # The likeliest class has odds of 1. Summing without it keeps a tiny loss's digits.
            ties, others = zero - 1.0, zero
            for k in range(len(z)):
                odds = load(flat, k * step + i, n - i)
                ties, others = (
                    ties + if_equal(odds, 1, odds, zero),
                    others + if_equal(odds, 1, zero, odds),
                )
            store(z, i, n - i, others + ties)
        value: float = total(behind_top)
        for i in range(n):
            value += weight[i] * log1p(z[0, i])

        for i in range(0, n, LANES):
            labels, share, wrong = load(y, i, n - i), 1.0 / (1.0 + load(z, i, n - i)), zero
            for k in range(len(z)):
                wrong += if_equal(labels, k, zero, share * load(flat, k * step + i, n - i))
            for k in range(len(z)):  # The label's slope is p - 1, which would cancel as p nears 1.
                probability = share * load(flat, k * step + i, n - i)
                store(flat, k * step + i, n - i, probability)
                slope = if_equal(labels, k, zero - wrong, probability)
                store(z, k * step + i, n - i, load(weight, i, n - i) * slope)
        return value

    def link(self, mean: Floats) -> Floats:
        logs: Floats = np.log(np.maximum(mean, _RAREST))
        return logs - float(logs.mean())


# The losses below serve gradient descent only, which needs no curvature.


@inlined_methods
class SignedSquared(NamedTuple):
    """Adaline's loss: squared, with the classes 0 and 1 standing at -1 and 1."""

    outputs: int = 1

    def value(self, y: float, z: float) -> float:
        return 0.5 * self.slope(y, z) ** 2

    def slope(self, y: float, z: float) -> float:
        return z - (2.0 * y - 1.0)


@inlined_methods
class Huber(NamedTuple):
    """Squared loss for errors up to `threshold`, and linear beyond it."""

    threshold: float
    outputs: int = 1

    def value(self, y: float, z: float) -> float:
        error = abs(z - y)
        inside = min(error, self.threshold)
        return inside * (error - 0.5 * inside)

    def slope(self, y: float, z: float) -> float:
        return min(max(z - y, -self.threshold), self.threshold)


@inlined_methods
class Hinge(NamedTuple):
    """How far z falls short of a margin of 1 on the side of y, which is 0 or 1."""

    outputs: int = 1

    def value(self, y: float, z: float) -> float:
        return max(1.0 - (2.0 * y - 1.0) * z, 0.0)

    def slope(self, y: float, z: float) -> float:
        sign = 2.0 * y - 1.0
        return -sign if sign * z <= 1.0 else 0.0


@inlined_methods
class Mistake(NamedTuple):
    """The perceptron's loss: 1 unless z is strictly on the side of y, which is 0 or 1.

    The slope is that of max(0, -margin). Its value would not do, being 0 for all-zero weights.
    """

    outputs: int = 1

    def value(self, y: float, z: float) -> float:
        return 1.0 if (2.0 * y - 1.0) * z <= 0.0 else 0.0

    def slope(self, y: float, z: float) -> float:
        return (1.0 - 2.0 * y) * self.value(y, z)


Loss = ScalarLoss | Softmax
