"""The elastic net. Ridge and lasso are its two ends."""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, Mask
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
        return cls(l1, l2, positive, kinked, not kinked.any())

    def at(self, strength: float) -> "Terms":
        l1 = self.l1 if self.is_smooth else self.l1 * strength
        l2 = np.minimum(self.l2, _STRONGEST / max(strength, 1.0)) * strength
        return Terms(l1, l2, *self[2:]) if strength > 0 else Terms.of(l1, l2, self.positive)

    def take_rows(self, rows: Indices | slice) -> "Terms":
        return Terms.of(self.l1[rows], self.l2[rows], self.positive[rows])

    def take_columns(self, columns: Indices) -> "Terms":
        return self.take_rows(np.concatenate([[0], columns + 1]))

    @property
    def unpenalised(self) -> Mask:
        return np.asarray((self.l1 == 0) & (self.l2 == 0))

    def value(self, theta: Floats) -> float:
        if self.is_smooth:
            return 0.5 * float(np.vdot(self.l2 * theta, theta))
        size = np.abs(theta)
        return float(np.vdot(self.l1 + 0.5 * self.l2 * size, size))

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
        measured = self.standardize & (problem.deviation > 0)
        size = np.where(measured, problem.deviation, 1.0) * problem.units[1:, 0]
        factor = np.where(self.included, self.factor, 0.0)
        factor *= size / (problem.weight if self.on_total else 1.0)
        l1, l2 = np.zeros((2, 1 + len(size), 1))
        l1[1:, 0], l2[1:, 0] = self.l1_ratio * factor, (1 - self.l1_ratio) * factor * size
        positive = np.full(l1.shape, self.positive)
        positive[0] = False
        return Terms.of(l1, l2, positive)
