"""The products of a layer of neurons, in float32 or float64, for use inside kernels.

They are too small and too many for BLAS: a call would cost as much as its arithmetic. Unlike
`lines`, which reads X in place and adds up in float64, these copy a panel and keep its precision.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineal.engine.arrays import CACHE_LINE, Indices, Reals
from lineal.engine.jit import inlined, never_inlined, ordered_inlined
from lineal.engine.matrices.compressed import Compressed
from lineal.engine.matrices.lines import first_aligned
from lineal.engine.simd import LANES, item, lanes, load, store

# Four rows of this many vectors of sums fill half of the registers.
_ACROSS = LANES // 2
# A panel of this many rows stays in the nearest cache.
_DEPTH = 128


class View(NamedTuple):
    """A matrix whose entry i, j is `values.flat[start + i * per_row + j * per_column]`."""

    values: Reals
    start: int
    n_rows: int
    n_columns: int
    per_row: int
    per_column: int


@inlined
def rows_of(values: Reals, start: int, n_rows: int, n_columns: int) -> View:
    return View(values, start, n_rows, n_columns, n_columns, 1)


@inlined
def transposed(a: View) -> View:
    return View(a.values, a.start, a.n_columns, a.n_rows, a.per_column, a.per_row)


@inlined
def some_rows(a: View, first: int, count: int) -> View:
    return View(a.values, a.start + first * a.per_row, count, a.n_columns, a.per_row, a.per_column)


def aligned(size: int, dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line."""
    room = np.zeros(size + CACHE_LINE // dtype.itemsize, dtype)
    return room[first_aligned(room) :][:size]


def new_panel(dtype: Any) -> Reals:
    """The room that `multiply` needs."""
    return np.empty(((_DEPTH * _ACROSS * LANES * 8) + CACHE_LINE) // dtype.itemsize, dtype)


@never_inlined
def multiply(a: View, b: View, out: View, adding: bool, panel: Reals) -> None:
    """out = a @ b, or out += a @ b. `out` is stored by rows."""
    if a.n_rows == 1 and b.per_column == 1:
        _multiply_row(a, b, out, adding)
        return
    panel = panel[first_aligned(panel) :]
    vector = lanes(panel)
    depth = -(-b.n_rows // -(-b.n_rows // _DEPTH))
    for k in range(0, b.n_rows, depth):
        j, count = 0, min(depth, b.n_rows - k)
        part = transposed(some_rows(transposed(a), k, count))
        while j < b.n_columns:
            if b.n_columns - j > _ACROSS // 2 * vector:
                _fill_panel(some_rows(b, k, count), j, _ACROSS * vector, panel)
                _multiply_wide(part, panel, out, j, adding)
                j += _ACROSS * vector
            else:
                _fill_panel(some_rows(b, k, count), j, vector, panel)
                _multiply_narrow(part, panel, out, j, adding)
                j += vector
        adding = True


@inlined
def multiply_sparse(a: Compressed, rows: Indices, b: View, out: View, adding: bool) -> None:
    """`multiply` for these rows of a sparse matrix. `b` too is stored by rows."""
    starts, columns, values = a
    for r in range(len(rows)):
        i = item(rows, r)
        for j in range(0, b.n_columns, 4 * lanes(values)):
            place, left = out.start + r * out.per_row + j, b.n_columns - j
            sums = _load_four(out.values, place, left if adding else 0)
            for e in range(np.int64(item(starts, i)), np.int64(item(starts, i + 1))):
                at = b.start + item(columns, e) * b.per_row + j
                sums = _add_four(sums, item(values, e), _load_four(b.values, at, left))
            _store_four(out.values, place, left, sums)


@inlined
def fill_rows(out: View, row: Reals) -> None:
    for i in range(out.n_rows):
        for j in range(0, len(row), lanes(row)):
            left = len(row) - j
            store(out.values, out.start + i * out.per_row + j, left, load(row, j, left))


@ordered_inlined
def _multiply_row(a: View, b: View, out: View, adding: bool) -> None:
    """One row would not repay a panel, so `b` is read once, in order."""
    for k in range(b.n_rows):
        factor = item(a.values, a.start + k * a.per_column)
        for j in range(0, b.n_columns, lanes(b.values)):
            left = b.n_columns - j
            sums = load(out.values, out.start + j, left if adding or k else 0)
            sums += factor * load(b.values, b.start + k * b.per_row + j, left)
            store(out.values, out.start + j, left, sums)


@ordered_inlined
def _fill_panel(b: View, first: int, width: int, panel: Reals) -> None:
    """Copy so many columns, with zeros for any past the last."""
    left = b.n_columns - first
    for k in range(b.n_rows):
        at = b.start + k * b.per_row + first * b.per_column
        for j in range(0, width, lanes(panel)):
            adjacent = left - j if b.per_column == 1 else 0
            store(panel, k * width + j, lanes(panel), load(b.values, at + j, adjacent))
        for j in range(0 if b.per_column == 1 else min(left, width)):
            panel[np.uint64(k * width + j)] = item(b.values, at + j * b.per_column)


@ordered_inlined
def _multiply_wide(a: View, panel: Reals, out: View, j: int, adding: bool) -> None:
    """Four rows at a time. The last row stands in for any that are missing."""
    width, last = _ACROSS * lanes(panel), a.n_rows - 1
    left = min(out.n_columns - j, width)
    known = left if adding else 0
    for i in range(0, a.n_rows, 4):
        rows, places = _four_rows(a, i, last, 0), _four_rows(out, i, last, j)
        p, q = _load_four(out.values, places[0], known), _load_four(out.values, places[1], known)
        r, s = _load_four(out.values, places[2], known), _load_four(out.values, places[3], known)
        for k in range(a.n_columns):
            line = _load_four(panel, k * width, width)
            factors = _four_items(a.values, rows, k * a.per_column)
            p, q = _add_four(p, factors[0], line), _add_four(q, factors[1], line)
            r, s = _add_four(r, factors[2], line), _add_four(s, factors[3], line)
        for place, sums in zip(places, (p, q, r, s)):  # noqa: B905
            _store_four(out.values, place, left, sums, _ACROSS)


@ordered_inlined
def _multiply_narrow(a: View, panel: Reals, out: View, j: int, adding: bool) -> None:
    """One vector of eight rows at a time."""
    width, last, left = lanes(panel), a.n_rows - 1, out.n_columns - j
    known = left if adding else 0
    for i in range(0, a.n_rows, 8):
        upper, lower = _four_rows(a, i, last, 0), _four_rows(a, i + 4, last, 0)
        above, below = _four_rows(out, i, last, j), _four_rows(out, i + 4, last, j)
        p, q = _load_down(out.values, above, known), _load_down(out.values, below, known)
        for k in range(a.n_columns):
            line = load(panel, k * width, width)
            p = _add_four(p, line, _four_items(a.values, upper, k * a.per_column))
            q = _add_four(q, line, _four_items(a.values, lower, k * a.per_column))
        for place, sums in zip(above + below, p + q):  # noqa: B905
            store(out.values, place, left, sums)


@ordered_inlined
def _four_rows(a: View, i: int, last: int, j: int) -> Any:
    at, step = a.start + j, a.per_row
    second, third, fourth = min(i + 1, last), min(i + 2, last), min(i + 3, last)
    return at + min(i, last) * step, at + second * step, at + third * step, at + fourth * step


@ordered_inlined
def _four_items(values: Reals, places: Any, offset: int) -> Any:
    a, b = item(values, places[0] + offset), item(values, places[1] + offset)
    return a, b, item(values, places[2] + offset), item(values, places[3] + offset)


@ordered_inlined
def _load_down(values: Reals, places: Any, count: int) -> Any:
    first, second = load(values, places[0], count), load(values, places[1], count)
    return first, second, load(values, places[2], count), load(values, places[3], count)


@ordered_inlined
def _load_four(values: Reals, at: int, count: int) -> Any:
    n = lanes(values)
    a, b = load(values, at, count), load(values, at + n, count - n)
    return a, b, load(values, at + 2 * n, count - 2 * n), load(values, at + 3 * n, count - 3 * n)


@ordered_inlined
def _store_four(values: Reals, at: int, count: int, sums: Any, used: int = 4) -> None:
    for number in range(used):
        offset = number * lanes(values)
        store(values, at + offset, count - offset, sums[number])


@ordered_inlined
def _add_four(sums: Any, factor: Any, terms: Any) -> Any:
    a, b = sums[0] + factor * terms[0], sums[1] + factor * terms[1]
    return a, b, sums[2] + factor * terms[2], sums[3] + factor * terms[3]
