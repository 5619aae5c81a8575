"""The elastic net. Ridge and lasso are its two ends."""

from typing import Any, NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, Mask
from lineal.engine.jit import exact_inlined, exact_kernel
from lineal.engine.problem import Problem

# Any more would overflow, and this already holds a coefficient at 0.
_STRONGEST = 1e280


class Terms(NamedTuple):
    """sum(l1 |theta| + l2 theta² / 2), with theta >= 0 where `positive`. Each is a column.

    A `kinked` coefficient can rest at exactly 0. A smooth penalty has none.
    """

    l1: Floats
    l2: Floats
    positive: Mask
    kinked: Mask
    is_smooth: bool

    @classmethod
    def of(cls, l1: Floats, l2: Floats, positive: Mask) -> "Terms":
        kinked = (l1 > 0) | positive
        return cls(l1, l2, positive, kinked, not np.count_nonzero(kinked))

    def at(self, strength: float) -> "Terms":
        l1 = self.l1 if self.is_smooth else self.l1 * strength
        l2 = scaled_l2(self.l2, strength)
        return Terms(l1, l2, *self[2:]) if strength > 0 else Terms.of(l1, l2, self.positive)

    def take_rows(self, rows: Indices | slice) -> "Terms":
        return Terms.of(self.l1[rows], self.l2[rows], self.positive[rows])

    def take_columns(self, columns: Indices) -> "Terms":
        return self.take_rows(np.concatenate([[0], columns + 1]))

    @property
    def unpenalised(self) -> Mask:
        return np.asarray((self.l1 == 0) & (self.l2 == 0))

    def value(self, theta: Floats) -> float:
        return _value(self.l1, self.l2, np.ascontiguousarray(theta))

    def pull(self, gradient: Floats) -> Floats:
        """How hard the loss pulls a coefficient away from 0, in a direction that is allowed."""
        return np.where(self.positive, -gradient, np.abs(gradient))

    def residual(self, theta: Floats, gradient: Floats) -> Floats:
        """The smallest subgradient of loss plus penalty. It is 0 at the optimum alone."""
        smooth = gradient + self.l2 * theta
        if self.is_smooth:
            return smooth
        at_rest = np.copysign(np.maximum(self.pull(gradient) - self.l1, 0.0), gradient)
        return np.where(theta == 0, at_rest, smooth + np.copysign(self.l1, theta))


class Penalty(NamedTuple):
    """The penalty as the user states it, all but its strength.

    `factor` and `standardize` have an entry per column. With `on_total`, the strength is set
    against the total loss, as in ridge and logistic regression, rather than the mean.
    """

    l1_ratio: float
    factor: Floats
    standardize: Mask
    positive: bool
    on_total: bool

    @property
    def included(self) -> Mask:
        return np.isfinite(self.factor)

    def terms(self, problem: Problem) -> Terms:
        """The penalty of strength 1 on the mean loss, in the problem's standard units."""
        shape, share = problem.units.shape, 1 / problem.weight if self.on_total else 1.0
        l1, l2, positive = np.zeros(shape), np.zeros(shape), np.zeros(shape, dtype=bool)
        columns = self.factor, self.standardize, problem.deviation, problem.units
        _write_terms(*columns, share * self.l1_ratio, share * (1 - self.l1_ratio), l1, l2)
        if self.positive:
            positive[1:] = True
        return Terms.of(l1, l2, positive)


@exact_inlined
def scaled_l2(l2: Any, strength: float) -> Any:
    return np.minimum(l2, _STRONGEST / max(strength, 1.0)) * strength


@exact_kernel
def _write_terms(
    factor: Floats,
    standardize: Mask,
    deviation: Floats,
    units: Floats,
    l1_share: float,
    l2_share: float,
    l1: Floats,
    l2: Floats,
) -> None:
    for j in range(len(factor)):
        size = units[j + 1, 0] * (deviation[j] if standardize[j] and deviation[j] > 0 else 1.0)
        if factor[j] < np.inf:
            l1[j + 1, 0], l2[j + 1, 0] = l1_share * factor[j] * size, l2_share * factor[j] * size**2


@exact_kernel
def _value(l1: Floats, l2: Floats, theta: Floats) -> float:
    total = 0.0
    for j in range(len(theta)):
        for k in range(theta.shape[1]):
            total += (l1[j, 0] + 0.5 * l2[j, 0] * abs(theta[j, k])) * abs(theta[j, k])
    return total
