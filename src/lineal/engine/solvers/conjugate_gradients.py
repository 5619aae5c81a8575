"""A penalised quadratic whose Hessian is known only through products.

Objective: g'd + d'Hd / 2 + penalty(x + d), over the step d.

Method: preconditioned conjugate gradients. With an L1 term they run on the coefficients that are
non-zero or want to be, signs fixed. A step that carries some past 0 is projected back, and the
caller chooses the set anew. No array larger than x is kept.

Chosen when there are too many coefficients for a stored Hessian to be cheap.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Mask
from lineal.engine.jit import flat_kernel
from lineal.engine.penalty import Terms

Operator = Callable[[Floats], Floats]

# Once a step has left its set of signs, that set is not worth solving past this share.
_FORCING_PER_FACE = 0.1
# Or past this many products, since a set with more columns than rows has no minimum.
_PRODUCTS_PER_FACE = 25
# A projected step that keeps less than this share of the gain is corrected, so many times at most.
_KEPT_GAIN = 0.3
_MOST_CORRECTIONS = 8


class Descent(NamedTuple):
    """`change` is the Hessian times `step`."""

    step: Floats
    change: Floats
    gain: float


class Face:
    """The quadratic that the objective is while no coefficient changes sign.

    It is solved until `share` of the residual's preconditioned square is left.
    """

    def __init__(
        self,
        product: Operator,
        precondition: Operator,
        x: Floats,
        residual: Floats,
        terms: Terms,
        share: float,
        most_products: int,
    ) -> None:
        self.product, self.precondition, self.x, self.residual = product, precondition, x, residual
        self.l2, self.most_products = terms.l2, most_products
        self.sign: Floats | None = None
        self.free: Mask | None = None
        if not terms.is_smooth:
            self.sign = np.sign(np.where(x == 0, -residual, x)) * terms.kinked
            self.free = (self.sign != 0) | ~terms.kinked
        self.first_energy = float(np.vdot(residual, self._scaled(residual)))
        self.goal = share * self.first_energy

    def descend(self) -> Descent:
        first = self._improve(np.zeros(self.x.shape), np.zeros(self.x.shape))
        moved = self._project(first)
        # Near twins trade large opposite moves. Once one is held at 0, the other is solved anew.
        for _ in range(_MOST_CORRECTIONS):
            if moved.gain > _KEPT_GAIN * first.gain or not self._hold_at_zero(moved.step):
                break
            moved = self._project(self._improve(moved.step.copy(), moved.change.copy()))
        for _ in range(40):
            if moved.gain > 0:
                break
            first = self._measured(first.step / 3, first.change / 3)
            moved = self._project(first)
        return moved

    def _improve(self, step: Floats, change: Floats) -> Descent:
        """Run conjugate gradients from this step, in place."""
        remaining = np.negative(self.residual + change + self.l2 * step, order="C")
        direction = np.ascontiguousarray(self._scaled(remaining))
        energy = float(np.vdot(remaining, direction))
        l2 = self.l2.repeat(step.shape[1]) if step.shape[1] > 1 else self.l2.ravel()
        for count in range(1, self.most_products + 1):
            vectors = step.ravel(), change.ravel(), remaining.ravel(), direction.ravel()
            if not _advance(*vectors, self.product(direction).ravel(), l2, energy):
                break
            turn = self._scaled(remaining)
            energy, previous = float(np.vdot(remaining, turn)), energy
            stale = energy < _FORCING_PER_FACE * self.first_energy or count >= _PRODUCTS_PER_FACE
            if energy <= self.goal or (stale and self._crossed(step) is not None):
                break
            direction *= energy / previous
            direction += turn
            del turn  # It is as long as a row, which may be millions.
        return self._measured(step, change)

    def _project(self, descent: Descent) -> Descent:
        if (crossing := self._crossed(descent.step)) is None:
            return descent
        step = np.where(crossing, -self.x, descent.step)
        return self._measured(step, self.product(step))

    def _hold_at_zero(self, step: Floats) -> bool:
        """Keep at 0 what this step has put there. False if that is nothing new."""
        if self.free is None:
            return False
        newly = self.free & (self.sign != 0) & (step == -self.x)
        self.free &= ~newly
        return bool(newly.any())

    def _measured(self, step: Floats, change: Floats) -> Descent:
        curvature = np.vdot(change, step) + np.vdot(self.l2 * step, step)
        return Descent(step, change, -float(np.vdot(self.residual, step) + 0.5 * curvature))

    def _scaled(self, vector: Floats) -> Floats:
        scaled = self.precondition(vector)
        return scaled if self.free is None else scaled * self.free

    def _crossed(self, step: Floats) -> Mask | None:
        crossing = None if self.sign is None else self.sign * (self.x + step) < 0
        return crossing if crossing is not None and crossing.any() else None


@flat_kernel
def _advance(
    step: Floats,
    change: Floats,
    remaining: Floats,
    direction: Floats,
    product: Floats,
    l2: Floats,
    energy: float,
) -> bool:
    """Move to the minimum along `direction`, unless it has none."""
    curvature = 0.0
    for j in range(len(step)):
        curvature += direction[j] * (product[j] + l2[j] * direction[j])
    if not curvature > 0:
        return False
    length = energy / curvature
    for j in range(len(step)):
        step[j] += length * direction[j]
        change[j] += length * product[j]
        remaining[j] -= length * (product[j] + l2[j] * direction[j])
    return True
