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
from lineal.engine.jit import inlined
from lineal.engine.solvers import cholesky
from lineal.engine.solvers.cholesky import DAMPING, add_multiple, dot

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

    @classmethod
    def of(cls, hessian: Floats) -> "Model":
        """`hessian` is not copied. An unused diagonal will become 1."""
        size = len(hessian)
        places, room = np.zeros(size + 1, dtype=np.intp), np.empty((4, size))
        room[0, :1] = np.nan
        factor = np.empty((size, size)), places[1:], places[:1], room[0]
        return cls(hessian, *factor, room[1], room[2], room[3])


@inlined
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
    hessian, root, active, _, _, sign, residual, work = model
    size = len(x)
    for j in range(size):
        x[j], slope[j] = start[j], start_slope[j]
    count, unresolved = _begin(model, l1, l2, positive, x, slope), 0.0
    for _ in range(100 + 2 * size):
        for a in range(count):
            j = active[a]
            damping = DAMPING * (hessian[j, j] + l2[j]) * (x[j] - start[j])
            residual[j] = slope[j] + l2[j] * x[j] + l1[j] * sign[j] + damping
        count = _minimise_on_face(model, count, l1, positive, x)

        for j in range(size):
            slope[j] = start_slope[j]
        longest = 0.0
        for j in range(size):
            if x[j] != start[j]:
                add_multiple(slope, 0, hessian, j * size, size, x[j] - start[j])
                longest = max(longest, abs(x[j] - start[j]) * math.sqrt(hessian[j, j]))

        # From here `residual` holds each outsider's gain if it alone were to move.
        unresolved = 0.0
        for j in range(size):
            excess = (-slope[j] if positive[j] else abs(slope[j])) - l1[j] * (1 + _TIE)
            joins = sign[j] == 0 and excess > 0
            joins = joins and excess > 10 * DAMPING * longest * math.sqrt(hessian[j, j])
            residual[j] = excess**2 / (hessian[j, j] + l2[j]) if joins else 0.0
            unresolved = max(unresolved, residual[j])
        if unresolved == 0:
            break
        places = 16 + count // 8
        for j in range(size):
            if residual[j] == unresolved or (places > 0 and residual[j] > 0.01 * unresolved):
                count = cholesky.append(hessian, l2, root, active, count, j, work)
                sign[j] = -math.copysign(1.0, slope[j])
                places -= 1

    model.n_active[0], decrease = count, 0.0
    for j in range(size):
        smooth = 0.5 * (start_slope[j] + slope[j] + l2[j] * (x[j] + start[j]))
        decrease -= smooth * (x[j] - start[j]) + l1[j] * (abs(x[j]) - abs(start[j]))
    for a in range(count):
        j = active[a]
        work[a] = slope[j] + l2[j] * x[j] + l1[j] * sign[j]
    cholesky.forward_substitute(root, count, work)
    return decrease, (unresolved + dot(work, 0, work, 0, count)) * 0.5 * DAMPING / FLATTEST


@inlined
def _begin(model: Model, l1: Floats, l2: Floats, positive: Mask, x: Floats, slope: Floats) -> int:
    """Make the active set the coefficients that are not at rest, and return their count."""
    hessian, root, active, n_active, factored_l2, sign, _, work = model
    count, stale, kinked = n_active[0], False, False
    for j in range(len(x)):
        stale |= factored_l2[j] != l2[j]
        kinked |= l1[j] > 0 or positive[j]
        factored_l2[j], sign[j] = l2[j], 0.0
    if stale:
        for j in range(len(x)):
            if hessian[j, j] <= 0:
                hessian[j, j] = 1.0
        if kinked:
            _descend_coordinates(hessian, l1, l2, positive, x, slope)
        count = 0
        for j in range(len(x)):
            active[count] = j
            count += not _rests(x[j], l1[j], positive[j])
        cholesky.factorise(hessian, l2, root, active, count)
    for a in range(count - 1, -1, -1):
        j = active[a]
        if _rests(x[j], l1[j], positive[j]):
            count = cholesky.remove(root, active, count, a)
        else:
            sign[j] = math.copysign(1.0, x[j])
    for j in range(len(x)):
        if sign[j] == 0 and not _rests(x[j], l1[j], positive[j]):
            count = cholesky.append(hessian, l2, root, active, count, j, work)
            sign[j] = math.copysign(1.0, x[j])
    return int(count)


@inlined
def _rests(x: float, l1: float, positive: bool) -> bool:
    return x == 0 and (l1 > 0 or positive)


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
def _minimise_on_face(model: Model, count: int, l1: Floats, positive: Mask, x: Floats) -> int:
    """Take Newton steps, dropping what reaches 0, until one of them is taken whole."""
    _, root, active, _, _, sign, residual, step = model
    while True:
        for a in range(count):
            step[a] = -residual[active[a]]
        cholesky.forward_substitute(root, count, step)
        cholesky.back_substitute(root, count, step)

        length, blocker = 1.0, -1
        for a in range(count):
            j = active[a]
            if (l1[j] > 0 or positive[j]) and sign[j] * (x[j] + length * step[a]) < 0:
                length, blocker = -x[j] / step[a], a
        for a in range(count - 1, -1, -1):
            j = active[a]
            x[j] += length * step[a]
            residual[j] *= 1.0 - length
            closing = sign[j] * step[a] < 0 and sign[j] * x[j] <= 0
            if a == blocker or (closing and (l1[j] > 0 or positive[j])):
                x[j] = sign[j] = 0.0
                count = cholesky.remove(root, active, count, a)
        if blocker < 0:
            return count
