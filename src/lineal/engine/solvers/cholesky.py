"""A Cholesky factor of some rows and columns of a Hessian, kept current as those change.

`root[:count, :count]` is upper triangular, and root' root is the Hessian plus diag(l2) on the
coefficients `active[:count]`. Functions that change the count return it. All are for kernels.
"""

import math

from lineal.engine.arrays import Floats, Indices
from lineal.engine.jit import inlined
from lineal.engine.matrices.lines import Factors, Lines, add_to_group
from lineal.engine.simd import LANES, add_to, item, load, store, total, zeros

# This share of the diagonal is added to it, so that dependent columns need no special case.
DAMPING = 1e-13
# So many earlier rows at a time stay in cache while new rows are reduced by them.
_ROWS_AT_ONCE = 48


@inlined
def factorise(hessian: Floats, l2: Floats, root: Floats, active: Indices, count: int) -> None:
    """Eight rows at a time. They are built negated, so that the earlier rows' share is added."""
    size, flat = len(root), root.reshape(root.size)
    for top in range(0, count, 8):
        bottom = min(top + 8, count)
        for a in range(top, bottom):
            for b in range(top, count):
                flat[a * size + b] = -item(hessian, active[a] * size + item(active, b))
        rows = Lines(flat, top * size + top, size, bottom - top, count - top)
        for first in range(0, top, _ROWS_AT_ONCE):
            at = first * size + top
            earlier = Lines(flat, at, size, min(_ROWS_AT_ONCE, top - first), count - top)
            add_to_group(earlier, Factors(flat, at, size, 1), rows, 0, 8, 1)
        for a in range(top, bottom):
            j, at = active[a], a * size + a
            for b in range(top, a):
                add_multiple(flat, at, flat, b * size + a, count - a, flat[b * size + a])
            pivot = _pivot(l2[j] - flat[at], hessian[j, j] + l2[j])
            for b in range(0, count - a, LANES):
                store(flat, at + b, count - a - b, load(flat, at + b, count - a - b) * (-1 / pivot))
            flat[at] = pivot


@inlined
def append(
    hessian: Floats, l2: Floats, root: Floats, active: Indices, count: int, j: int, work: Floats
) -> int:
    for a in range(count):
        work[a] = item(hessian, j * len(root) + active[a])
    forward_substitute(root, count, work)
    for a in range(count):
        root[a, count] = work[a]
    diagonal = hessian[j, j] + l2[j]
    root[count, count] = _pivot(diagonal - dot(work, 0, work, 0, count), diagonal)
    active[count] = j
    return count + 1


@inlined
def remove(root: Floats, active: Indices, count: int, position: int) -> int:
    """Close the gap in every row, then rotate away what that leaves below the diagonal."""
    size, count = len(root), count - 1
    for a in range(count + 1):
        for b in range(max(position, a - 1), count, LANES):
            store(root, a * size + b, count - b, load(root, a * size + b + 1, count - b))
    for a in range(position, count):
        active[a] = active[a + 1]
        radius = math.sqrt(root[a, a] ** 2 + root[a + 1, a] ** 2)
        cos, sin = root[a, a] / radius, root[a + 1, a] / radius
        for b in range(a, count, LANES):
            at, left = a * size + b, count - b
            upper, lower = load(root, at, left), load(root, at + size, left)
            store(root, at, left, cos * upper + sin * lower)
            store(root, at + size, left, cos * lower - sin * upper)
    return count


@inlined
def add_outer(root: Floats, count: int, vector: Floats, sign: float) -> bool:
    """Add or subtract vector vector', using up `vector`. False if the factor lost its digits."""
    for a in range(count):
        sin = vector[a] / root[a, a]
        if 1 + sign * sin**2 < 1e-6:
            return False
        cos = math.sqrt(1 + sign * sin**2)
        for b in range(a, count, LANES):
            at, left = a * len(root) + b, count - b
            rest = load(vector, b, left)
            row = (load(root, at, left) + sign * sin * rest) * (1 / cos)
            store(root, at, left, row)
            store(vector, b, left, cos * rest - sin * row)
    return True


@inlined
def forward_substitute(root: Floats, count: int, values: Floats) -> None:
    """By blocks, as a vector cannot be read back soon after a part of it is written."""
    size = len(root)
    for top in range(0, count, 8):
        bottom = min(top + 8, count)
        for a in range(top, bottom):
            value = item(values, a)
            for b in range(top, a):
                value -= item(root, b * size + a) * item(values, b)
            values[a] = value * (1 / item(root, a * size + a))
        for i in range(bottom, count, LANES):
            rest = load(values, i, count - i)
            for a in range(top, top + 8):
                rest -= item(values, a) * load(root, a * size + i, count - i)
            store(values, i, count - i, rest)


@inlined
def back_substitute(root: Floats, count: int, values: Floats) -> None:
    size = len(root)
    for bottom in range(count, 0, -8):
        top = max(bottom - 8, 0)
        for a in range(top, bottom):
            values[a] -= dot(root, a * size + bottom, values, bottom, count - bottom)
        for a in range(bottom - 1, top - 1, -1):
            value = item(values, a)
            for b in range(bottom - 1, a, -1):
                value -= item(root, a * size + b) * item(values, b)
            values[a] = value * (1 / item(root, a * size + a))


@inlined
def add_multiple(
    target: Floats, at: int, source: Floats, start: int, length: int, factor: float
) -> None:
    for i in range(0, length, LANES):
        add_to(target, at + i, length - i, factor * load(source, start + i, length - i))


@inlined
def dot(left: Floats, left_at: int, right: Floats, right_at: int, length: int) -> float:
    sums = zeros(left)
    for i in range(0, length, LANES):
        sums += load(left, left_at + i, length - i) * load(right, right_at + i, length - i)
    result: float = total(sums)
    return result


@inlined
def _pivot(unexplained: float, diagonal: float) -> float:
    return math.sqrt(max(unexplained, 0.0) + DAMPING * diagonal)
