"""The minimum of a penalised quadratic whose Hessian is stored, for kernels.

Objective: g'd + d'Hd / 2 + penalty(x + d), over the step d.

Method: with the signs of the non-zero coefficients fixed, the objective is a plain quadratic, which
one Cholesky solve minimises. A coefficient that reaches 0 on the way leaves the active set, and
those that the gradient pulls harder than their penalty join it. The factor is updated as they do
and kept between calls, so the next point of a path costs a few triangular solves. Where there is no
factor yet, coordinate descent first guesses the set. Along a combination of dependent columns the
damped step is long, and ends where one of them reaches 0. The result is exact, however correlated
the columns, up to a limit that `doubt` reports.

Chosen for every Gram matrix and every stored Newton Hessian.
"""

import math
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, Mask
from lineal.engine.jit import flat_kernel, inlined
from lineal.engine.solvers import cholesky
from lineal.engine.solvers.cholesky import add_multiple, dot

# This share of the diagonal is added to it, so that dependent columns need no special case.
DAMPING = 1e-13
# It grows while rounding in the Hessian outweighs it, as each such pivot would square the error.
_MOST_DAMPING = 1e-9
# Damping hides flatter directions. `doubt` allows for any down to this curvature.
FLATTEST = 1e-22
# A pull within this share of its penalty can gain no more than that share of the objective.
_TIE = 1e-10


class Model(NamedTuple):
    """A Hessian, and its factor on `active[:n_active[0]]` with the ridge `factored_l2`.

    `sign` is 0 outside the active set, and is ignored where there is no kink.
    """

    hessian: Floats
    root: Floats
    active: Indices
    n_active: Indices
    factored_l2: Floats
    sign: Floats
    residual: Floats
    work: Floats
    damping: Floats

    @classmethod
    def of(cls, hessian: Floats) -> "Model":
        """`hessian` is not copied. An unused diagonal will become 1."""
        size = len(hessian)
        places, room = np.zeros(size + 1, dtype=np.intp), np.empty((4, size))
        room[0, :1] = np.nan
        factor = np.empty((size, size)), places[1:], places[:1], room[0]
        return cls(hessian, *factor, room[1], room[2], room[3], np.array([DAMPING]))


@flat_kernel
def minimise(
    model: Model,
    l1: Floats,
    l2: Floats,
    positive: Mask,
    start: Floats,
    start_slope: Floats,
    x: Floats,
    slope: Floats,
) -> tuple[float, float]:
    """Write the minimum and the loss's gradient there. Returns the decrease and the doubt."""
    hessian, root, active, n_active, factored_l2, sign, residual, work, damping = model
    size, count, stale, kinked = len(x), n_active[0], False, False
    for j in range(size):
        stale |= factored_l2[j] != l2[j]
        kinked |= l1[j] > 0 or positive[j]
        x[j], slope[j], factored_l2[j] = start[j], start_slope[j], l2[j]
        if hessian[j, j] <= 0:
            hessian[j, j] = 1.0
    if stale:
        count = 0
        if kinked:
            _descend_coordinates(hessian, l1, l2, positive, x, slope)
    for j in range(size):
        rests = x[j] == 0 and (l1[j] > 0 or positive[j])
        sign[j] = 0.0 if rests else math.copysign(1.0, x[j])

    unresolved, rounds_left = 0.0, 100 + 2 * size
    while True:
        for j in range(size):
            drag = damping[0] * (hessian[j, j] + l2[j]) * (x[j] - start[j])
            residual[j] = slope[j] + l2[j] * x[j] + l1[j] * sign[j] + drag
        blocked = True
        while blocked:  # Take Newton steps, dropping what reaches 0, until one is taken whole.
            for a in range(count - 1, -1, -1):
                if sign[active[a]] == 0:
                    cholesky.remove(root, active, count, a)
                    count -= 1
            known, count = count, _enlist(sign, active, count, work)
            while True:
                definite = cholesky.extend(hessian, l2, root, active, known, count, damping[0])
                if definite or damping[0] >= _MOST_DAMPING:
                    break
                known, damping[0] = 0, 10 * damping[0]
            for a in range(count):
                work[a] = -residual[active[a]]
            cholesky.forward_substitute(root, count, work)
            cholesky.back_substitute(root, count, work)
            blocked = _step(active, count, work, l1, positive, sign, x, residual)

        blur = damping[0] * _update_slope(hessian, start, start_slope, x, slope)
        unresolved = _rate_outsiders(hessian, l1, l2, positive, sign, slope, blur, residual)
        rounds_left -= 1
        if unresolved == 0 or rounds_left == 0:
            break
        places = 16 + count // 8
        for j in range(size):
            if residual[j] == unresolved or (places > 0 and residual[j] > 0.01 * unresolved):
                sign[j] = -math.copysign(1.0, slope[j])
                places -= 1

    n_active[0], decrease = count, 0.0
    for j in range(size):
        smooth = 0.5 * (start_slope[j] + slope[j] + l2[j] * (x[j] + start[j]))
        decrease -= smooth * (x[j] - start[j]) + l1[j] * (abs(x[j]) - abs(start[j]))
    for a in range(count):
        j = active[a]
        work[a] = slope[j] + l2[j] * x[j] + l1[j] * sign[j]
    cholesky.forward_substitute(root, count, work)
    return decrease, (unresolved + dot(work, 0, work, 0, count)) * 0.5 * damping[0] / FLATTEST


@inlined
def _descend_coordinates(
    hessian: Floats, l1: Floats, l2: Floats, positive: Mask, x: Floats, slope: Floats
) -> None:
    """Sweep until the signs settle, keeping `slope` the gradient at x."""
    for _ in range(50):
        settled = True
        for j in range(len(x)):
            pull = hessian[j, j] * x[j] - slope[j]
            size = (pull if positive[j] else abs(pull)) - l1[j]
            new = (
                math.copysign(size, pull) / (hessian[j, j] + l2[j]) if size > _TIE * l1[j] else 0.0
            )
            if new != x[j]:
                settled &= new * x[j] > 0
                add_multiple(slope, 0, hessian, j * len(x), len(x), new - x[j])
                x[j] = new
        if settled:
            return


@inlined
def _enlist(sign: Floats, active: Indices, count: int, unlisted: Floats) -> int:
    """Put every coefficient that has a sign in `active`, and return their count."""
    for j in range(len(sign)):
        unlisted[j] = sign[j]
    for a in range(count):
        unlisted[active[a]] = 0.0
    for j in range(len(sign)):
        if unlisted[j] != 0:
            active[count] = j
            count += 1
    return count


@inlined
def _step(
    active: Indices,
    count: int,
    step: Floats,
    l1: Floats,
    positive: Mask,
    sign: Floats,
    x: Floats,
    residual: Floats,
) -> bool:
    """Follow the step as far as no sign changes. True if that brought some coefficient to rest."""
    length, blocker, blocked = 1.0, -1, False
    for a in range(count):
        j = active[a]
        if (l1[j] > 0 or positive[j]) and sign[j] * (x[j] + length * step[a]) < 0:
            length, blocker = -x[j] / step[a], a
    for a in range(count):
        j = active[a]
        x[j] += length * step[a]
        residual[j] *= 1.0 - length
        closing = sign[j] * step[a] < 0 and sign[j] * x[j] <= 0
        if a == blocker or (closing and (l1[j] > 0 or positive[j])):
            x[j] = sign[j] = 0.0
            blocked = True
    return blocked


@inlined
def _update_slope(
    hessian: Floats, start: Floats, start_slope: Floats, x: Floats, slope: Floats
) -> float:
    """Returns the longest move of a coefficient, in units of its own curvature."""
    longest = 0.0
    for j in range(len(x)):
        slope[j] = start_slope[j]
    for j in range(len(x)):
        if x[j] != start[j]:
            add_multiple(slope, 0, hessian, j * len(x), len(x), x[j] - start[j])
            longest = max(longest, abs(x[j] - start[j]) * math.sqrt(hessian[j, j]))
    return longest


@inlined
def _rate_outsiders(
    hessian: Floats,
    l1: Floats,
    l2: Floats,
    positive: Mask,
    sign: Floats,
    slope: Floats,
    blur: float,
    gains: Floats,
) -> float:
    """Write what each resting coefficient would gain if it alone moved, and return the most."""
    most = 0.0
    for j in range(len(sign)):
        excess, gains[j] = (-slope[j] if positive[j] else abs(slope[j])) - l1[j], 0.0
        if sign[j] == 0 and excess > 0:
            tie = _TIE * l1[j] + 10 * blur * math.sqrt(hessian[j, j])
            gains[j] = excess * excess / (hessian[j, j] + l2[j]) if excess > tie else 0.0
            most = max(most, gains[j])
    return most
