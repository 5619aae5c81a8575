"""A Cholesky factor of some rows and columns of a Hessian, kept current as those change.

`root[:count, :count]` is upper triangular, and root' root is the Hessian plus diag(l2) on the
coefficients `active[:count]`. These functions are for kernels.
"""

import math

import numpy as np

from lineal.engine.arrays import Floats, Indices
from lineal.engine.jit import inlined
from lineal.engine.matrices.lines import Factors, Lines, add_to_group
from lineal.engine.simd import LANES, add_to, item, lane, load, store, total, zeros

# So many earlier rows at a time stay in cache while new rows are reduced by them.
_ROWS_AT_ONCE = 48


@inlined
def extend(
    hessian: Floats,
    l2: Floats,
    root: Floats,
    active: Indices,
    known: int,
    count: int,
    damping: float,
) -> bool:
    """Grow the factor from `known` coefficients to `count`, eight rows at a time.

    The share `damping` of the diagonal is added to it. False if a pivot is negative even so.
    New entries are built negated, so that the earlier rows' share is added to them.
    """
    size, flat, definite = len(root), root.reshape(root.size), True
    for top in range(0, count if count > known else 0, 8):
        bottom, left = min(top + 8, count), max(top, known)
        for a in range(top, bottom):
            for b in range(left, count):
                flat[np.uint64(a * size + b)] = -item(
                    hessian, item(active, b) + size * item(active, a)
                )
        rows = Lines(flat, top * size + left, size, bottom - top, count - left)
        for first in range(0, top, _ROWS_AT_ONCE):
            earlier = Lines(
                flat, first * size + left, size, min(_ROWS_AT_ONCE, top - first), count - left
            )
            add_to_group(earlier, Factors(flat, first * size + top, size, 1), rows, 0, 8, 1)
        for a in range(top, bottom):
            pivot, start = item(flat, a * size + a), max(a, known)
            for i in range(start, count, LANES):
                row = load(flat, a * size + i, count - i)
                for b in range(top, a):
                    row += item(flat, b * size + a) * load(flat, b * size + i, count - i)
                if i == a:
                    j = item(active, a)
                    added = damping * (item(hessian, j * size + j) + item(l2, j))
                    own = item(l2, j) - lane(row, 0)
                    definite &= own + added > 0
                    pivot = math.sqrt(max(own, 0.0) + added)
                store(flat, a * size + i, count - i, row * (-1 / pivot))
            flat[a * size + a] = pivot
    return definite


@inlined
def remove(root: Floats, active: Indices, count: int, position: int) -> None:
    """Close the gap in every row, then rotate away what that leaves below the diagonal."""
    size, count = len(root), count - 1
    for a in range(count + 1):
        for b in range(max(position, a - 1), count, LANES):
            store(root, a * size + b, count - b, load(root, a * size + b + 1, count - b))
    for a in range(position, count):
        active[a] = item(active, a + 1)
        diagonal, below = item(root, a * size + a), item(root, (a + 1) * size + a)
        radius = math.sqrt(diagonal * diagonal + below * below)
        cos, sin = diagonal / radius, below / radius
        for b in range(a, count, LANES):
            at, left = a * size + b, count - b
            upper, lower = load(root, at, left), load(root, at + size, left)
            store(root, at, left, cos * upper + sin * lower)
            store(root, at + size, left, cos * lower - sin * upper)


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
