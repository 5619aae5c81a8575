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
_FORCING_PER_FACE = 0.05


class Descent(NamedTuple):
    """`change` is the Hessian times `step`."""

    step: Floats
    change: Floats
    gain: float


def descend(
    product: Operator,
    precondition: Operator,
    x: Floats,
    residual: Floats,
    terms: Terms,
    share: float,
    most_products: int,
) -> Descent:
    """Move on one set of signs, until `share` of the residual's preconditioned square is left."""
    sign, free = None, None
    if not terms.is_smooth:
        sign = np.sign(np.where(x == 0, -residual, x)) * terms.kinked
        free = (sign != 0) | ~terms.kinked

    def scaled(vector: Floats) -> Floats:
        return precondition(vector) if free is None else precondition(vector) * free

    def crossed(step: Floats) -> Mask | None:
        crossing = None if sign is None else sign * (x + step) < 0
        return crossing if crossing is not None and crossing.any() else None

    step, change = np.zeros(x.shape), np.zeros(x.shape)
    remaining = np.negative(residual, order="C")
    direction = np.ascontiguousarray(scaled(remaining))
    energy = first_energy = float(np.vdot(remaining, direction))
    l2 = np.repeat(terms.l2, x.shape[1]) if x.shape[1] > 1 else terms.l2.ravel()
    for _ in range(most_products):
        vectors = step.ravel(), change.ravel(), remaining.ravel(), direction.ravel()
        if not _advance(*vectors, product(direction).ravel(), l2, energy):
            break
        turn = scaled(remaining)
        energy, previous = float(np.vdot(remaining, turn)), energy
        stale = energy < _FORCING_PER_FACE * first_energy or energy > 0.7 * previous
        if energy <= share * first_energy or (stale and crossed(step) is not None):
            break
        direction *= energy / previous
        direction += turn
        del turn  # Each of these is as long as a row, which may be millions.
    del remaining, direction, vectors

    for _ in range(40):
        taken, taken_change = step, change
        if (crossing := crossed(step)) is not None:
            taken = np.where(crossing, -x, step)
            taken_change = product(taken)
        curvature = np.vdot(taken_change, taken) + np.vdot(terms.l2 * taken, taken)
        gain = -float(np.vdot(residual, taken) + 0.5 * curvature)
        if gain > 0:
            return Descent(taken, taken_change, gain)
        step, change = step / 3, change / 3
    return Descent(step, change, 0.0)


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
