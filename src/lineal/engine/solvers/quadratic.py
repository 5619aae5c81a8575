"""A penalised quadratic whose Hessian is stored.

Objective: g'd + d'Hd / 2 + penalty(x + d), over the step d.

Method: an active set. With the signs of the non-zero coefficients fixed, the objective is a plain
quadratic, which one Cholesky solve minimises. A coefficient that reaches 0 on the way leaves the
set, and those that the gradient pulls harder than their penalty join it. The factor is updated as
they do and kept between calls, so the next point of a path costs a few triangular solves. Where
there is no factor yet, coordinate descent first guesses the set. The result is exact, however
correlated the columns, up to a limit that `doubt` reports.

Chosen for every Gram matrix and every stored Newton Hessian.
"""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices, Mask
from lineal.engine.jit import inlined, kernel
from lineal.engine.penalty import Terms

# This share of the diagonal is added to it, so that dependent columns need no special case: the
# step along their combination is long, and ends where one of them reaches 0.
_DAMPING = 1e-13
# Damping hides flatter directions. `doubt` allows for any down to this curvature.
_FLATTEST = 1e-22
# A pull within this share of its penalty can gain no more than that share of the objective.
_TIE = 1e-10
# Up to this order, growing the factor a column at a time beats a call to LAPACK.
_SMALL_FACTOR = 64


class Proposal(NamedTuple):
    """A model's minimum, how far below the start it is, and how much more might be hidden."""

    theta: Floats
    gradient: Floats
    decrease: float
    doubt: float

    @property
    def is_damped(self) -> bool:
        """Whether it was the damping, more than the curvature, that cut the step short."""
        return self.doubt > 0.01 * _DAMPING / _FLATTEST * self.decrease


class Quadratic:
    def __init__(self, hessian: Floats) -> None:
        """`hessian` is in the flattened theta, and is not copied. An unused diagonal becomes 1."""
        size = len(hessian)
        self.hessian = hessian
        diagonal = hessian.reshape(-1)[:: size + 1]
        diagonal[diagonal <= 0] = 1.0
        self._root = np.empty((size, size))
        self._active = np.empty(size, dtype=np.intp)
        self._n_active = 0
        self._factored_l2: Floats | None = None

    def add_outer(self, vector: Floats, sign: float) -> None:
        """Add vector vector' to the Hessian and its factor, or with a sign of -1 subtract it."""
        active_part = vector[self._active[: self._n_active]]
        if not _add_outer(self.hessian, self._root, vector, active_part, sign):
            self._factored_l2 = None

    @property
    def is_singular(self) -> bool:
        """Whether some active coefficient has little more curvature of its own than the damping."""
        diagonal = self.hessian.diagonal()[self._active[: self._n_active]]
        return bool((self._root.diagonal()[: self._n_active] ** 2 < 30 * _DAMPING * diagonal).any())

    def minimise(self, theta: Floats, gradient: Floats, terms: Terms) -> Proposal:
        """`gradient` is that of the loss at `theta`."""
        l1, l2, positive = terms.l1, terms.l2, terms.positive
        if (width := theta.shape[1]) > 1:
            l1, l2, positive = l1.repeat(width), l2.repeat(width), positive.repeat(width)
        l1, l2, positive = l1.ravel(), l2.ravel(), positive.ravel()
        start, start_slope = theta.flatten(), gradient.flatten()
        x, slope = start.copy(), start_slope.copy()
        if self._factored_l2 is None or self._factored_l2.tobytes() != l2.tobytes():
            if not terms.is_smooth:
                _descend_coordinates(self.hessian, l1, l2, positive, x, slope)
            self._factored_l2, self._n_active = l2, 0
            if len(x) > _SMALL_FACTOR:
                self._factorise(np.flatnonzero((x != 0) | ((l1 == 0) & ~positive)), l2)
        factor = self._root, self._active, self._n_active, np.zeros((3, len(x)))
        self._n_active, decrease, doubt = _solve_active_set(
            self.hessian, l1, l2, positive, x, slope, start, start_slope, *factor
        )
        return Proposal(x.reshape(theta.shape), slope.reshape(theta.shape), decrease, doubt)

    def _factorise(self, active: Indices, l2: Floats) -> None:
        order = len(active)
        block = self.hessian.take(active, axis=0)
        if order < len(l2):
            block = block.take(active, axis=1)
        block.flat[:: order + 1] = (block.diagonal() + l2[active]) * (1 + _DAMPING)
        # If rounding defeats LAPACK, the kernel grows the factor with its pivots held positive.
        with contextlib.suppress(np.linalg.LinAlgError), threads.lent_to_blas(order):
            self._root[:order, :order] = np.linalg.cholesky(block.T, upper=True)
            self._active[:order], self._n_active = active, order


@kernel
def _add_outer(hessian: Floats, root: Floats, vector: Floats, work: Floats, sign: float) -> bool:
    """False if the factor would lose its digits, and must be formed again."""
    for j in range(len(vector)):
        _add_multiple(hessian[j], vector, sign * vector[j], 0, len(vector))
    count = len(work)
    for a in range(count):
        row, rest = root[a, a:count], work[a:]
        sin = rest[0] / row[0]
        if 1 + sign * sin**2 < 1e-6:
            return False
        cos = math.sqrt(1 + sign * sin**2)
        for b in range(len(row)):
            row[b] = (row[b] + sign * sin * rest[b]) * (1 / cos)
            rest[b] = cos * rest[b] - sin * row[b]
    return True


@kernel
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
                _add_multiple(slope, hessian[j], new - x[j], 0, len(x))
                x[j] = new
        if settled:
            return


@kernel
def _solve_active_set(
    hessian: Floats,
    l1: Floats,
    l2: Floats,
    positive: Mask,
    x: Floats,
    slope: Floats,
    start: Floats,
    start_slope: Floats,
    root: Floats,
    active: Indices,
    count: int,
    room: Floats,
) -> tuple[int, float, float]:
    """Move x to the minimum. `root` is the upper Cholesky factor for `active[:count]`."""
    size = len(x)
    # A coefficient's sign is 0 outside the active set, and is ignored where there is no kink.
    sign, residual, work = room[0], room[1], room[2]
    for a in range(count - 1, -1, -1):
        j = active[a]
        if x[j] == 0 and (l1[j] > 0 or positive[j]):
            count = _remove(root, active, count, a)
        else:
            sign[j] = math.copysign(1.0, x[j])
    for j in range(size):
        if sign[j] == 0 and (x[j] != 0 or not (l1[j] > 0 or positive[j])):
            count = _append(hessian, l2, root, active, count, j, work)
            sign[j] = math.copysign(1.0, x[j])

    unresolved = 0.0
    for _ in range(100 + 2 * size):
        for a in range(count):
            j = active[a]
            damping = _DAMPING * (hessian[j, j] + l2[j]) * (x[j] - start[j])
            residual[j] = slope[j] + l2[j] * x[j] + l1[j] * sign[j] + damping
        count = _minimise_on_face(l1, positive, x, sign, residual, root, active, count, work)

        for j in range(size):
            slope[j] = start_slope[j]
        longest = 0.0
        for j in range(size):
            if x[j] != start[j]:
                _add_multiple(slope, hessian[j], x[j] - start[j], 0, size)
                longest = max(longest, abs(x[j] - start[j]) * math.sqrt(hessian[j, j]))

        # From here `residual` holds each outsider's gain if it alone were to move.
        unresolved = 0.0
        for j in range(size):
            excess = (-slope[j] if positive[j] else abs(slope[j])) - l1[j]
            tie = _TIE * l1[j] + 10 * _DAMPING * longest * math.sqrt(hessian[j, j])
            joins = sign[j] == 0 and excess > tie
            residual[j] = excess**2 / (hessian[j, j] + l2[j]) if joins else 0.0
            unresolved = max(unresolved, residual[j])
        if unresolved == 0:
            break
        places = 16 + count // 8
        for j in range(size):
            if residual[j] == unresolved or (places > 0 and residual[j] > 0.01 * unresolved):
                count = _append(hessian, l2, root, active, count, j, work)
                sign[j] = -math.copysign(1.0, slope[j])
                places -= 1

    decrease = 0.0
    for j in range(size):
        smooth = 0.5 * (start_slope[j] + slope[j] + l2[j] * (x[j] + start[j]))
        decrease -= smooth * (x[j] - start[j]) + l1[j] * (abs(x[j]) - abs(start[j]))
    for a in range(count):
        j = active[a]
        work[a] = slope[j] + l2[j] * x[j] + l1[j] * sign[j]
    _forward_substitute(root, count, work)
    return count, decrease, (unresolved + _dot(work, work, 0, count)) * 0.5 * _DAMPING / _FLATTEST


@inlined
def _minimise_on_face(
    l1: Floats,
    positive: Mask,
    x: Floats,
    sign: Floats,
    residual: Floats,
    root: Floats,
    active: Indices,
    count: int,
    step: Floats,
) -> int:
    """Take Newton steps, dropping what reaches 0, until one of them is taken whole."""
    while True:
        for a in range(count):
            step[a] = -residual[active[a]]
        _forward_substitute(root, count, step)
        for a in range(count - 1, -1, -1):
            step[a] = (step[a] - _dot(root[a], step, a + 1, count)) / root[a, a]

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
                count = _remove(root, active, count, a)
        if blocker < 0:
            return count


@inlined
def _append(
    hessian: Floats, l2: Floats, root: Floats, active: Indices, count: int, j: int, work: Floats
) -> int:
    for a in range(count):
        work[a] = hessian[j, active[a]]
    _forward_substitute(root, count, work)
    for a in range(count):
        root[a, count] = work[a]
    diagonal = hessian[j, j] + l2[j]
    pivot = max(diagonal - _dot(work, work, 0, count), 0.0) + _DAMPING * diagonal
    root[count, count], active[count] = math.sqrt(pivot), j
    return count + 1


@inlined
def _remove(root: Floats, active: Indices, count: int, position: int) -> int:
    """Close the gap in every row, then rotate away what that leaves below the diagonal."""
    count -= 1
    for a in range(count + 1):
        row = root[a, max(position, a - 1) : count + 1]
        for b in range(len(row) - 1):
            row[b] = row[b + 1]
    for a in range(position, count):
        active[a] = active[a + 1]
        upper, lower = root[a, a:count], root[a + 1, a:count]
        radius = math.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / radius, lower[0] / radius
        for b in range(len(upper)):
            upper[b], lower[b] = cos * upper[b] + sin * lower[b], cos * lower[b] - sin * upper[b]
    return count


@inlined
def _forward_substitute(root: Floats, count: int, values: Floats) -> None:
    for a in range(count):
        values[a] /= root[a, a]
        _add_multiple(values, root[a], -values[a], a + 1, count)


@inlined
def _add_multiple(target: Floats, source: Floats, factor: float, start: int, stop: int) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):  # Unsigned indices let this vectorise.
        target[i] += factor * source[i]


@inlined
def _dot(left: Floats, right: Floats, start: int, stop: int) -> float:
    total = 0.0
    for i in range(np.uint64(start), np.uint64(stop)):
        total += left[i] * right[i]
    return total
