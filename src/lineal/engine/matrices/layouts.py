"""A dense matrix as kernels read it: by rows or by columns, `stride` apart.

Each layout is a type of its own, so that only the one in use is compiled. Their coefficients are
stored output by output.
"""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, Reals
from lineal.engine.intrinsics import prefetch, prefetch_line
from lineal.engine.jit import inlined, inlined_methods
from lineal.engine.matrices.lines import Factors, Lines, add_dots, add_lines
from lineal.engine.simd import (
    LANES,
    add_to,
    item,
    larger,
    largest,
    load,
    load64,
    store,
    total,
    zeros,
)

# Memory is asked for this many entries before they are needed.
_AHEAD = 1024
# It serves this many lines at a time without a stall.
_LINES_AT_ONCE = 8
_CACHED_ENTRIES = 1 << 17


@inlined_methods
class ByRows(NamedTuple):
    values: Reals
    stride: int
    n_columns: int

    def predict_tile(self, start: int, stop: int, coef: Floats, z: Floats) -> None:
        p, rows, stride, flat = self.n_columns, stop - start, self.stride, z.reshape(z.size)
        for i in range(0, rows, 4):
            _prefetch_rows(self, stop + i, 4)
            lines = Lines(self.values, (start + i) * stride, stride, min(4, rows - i), p)
            add_dots(lines, Lines(coef, 0, p, len(z), p), Lines(flat, i, z.shape[1], len(z), rows))

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        p, rows, stride, flat = self.n_columns, stop - start, self.stride, z.reshape(z.size)
        # Too much for the cache is read a narrow band at a time, and asked for in advance.
        cold = rows * p > _CACHED_ENTRIES
        step, band = (16, 32) if cold else (32, max(p, 1))
        for i in range(0, rows, step):
            first, count = (start + i) * stride, min(step, rows - i)
            for j in range(0, p, band):
                for line in range(count if cold else 0):
                    prefetch(self.values, first + line * stride + j + 2 * band, band)
                width = min(band, p - j)
                lines = Lines(self.values, first + j, stride, count, width)
                add_lines(lines, Factors(flat, i, 1, z.shape[1]), Lines(total, j, p, len(z), width))

    def copy_rows(self, rows: Indices, count: int, panel: Floats, stride: int) -> None:
        """Write `rows[:count]` into the panel's lines, each after and times its first entry."""
        p = self.n_columns
        for t in range(count):
            i, factor = item(rows, t), item(panel, t * stride)
            _prefetch_rows(self, i + 1 + _AHEAD // (p + 1), 1)
            for j in range(0, p, LANES):
                row = load64(self.values, i * self.stride + j, p - j)
                store(panel, t * stride + 1 + j, p - j, factor * row)

    def sum_columns(self, weight: Floats, out: Floats) -> None:
        n, p = len(weight), self.n_columns
        for start in range(0, n, _LINES_AT_ONCE):
            _prefetch_rows(self, start + _LINES_AT_ONCE + _AHEAD // (p + 1), _LINES_AT_ONCE)
            for j in range(0, p, LANES):
                sums = squares = zeros(out)
                extent = load(out, 2 * p + j, p - j)
                for i in range(start, min(start + _LINES_AT_ONCE, n)):
                    x, w = load64(self.values, i * self.stride + j, p - j), item(weight, i)
                    sums, squares, extent = (
                        sums + w * x,
                        squares + w * (x * x),
                        larger(x * x, extent),
                    )
                add_to(out, j, p - j, sums)
                add_to(out, p + j, p - j, squares)
                store(out, 2 * p + j, p - j, extent)


@inlined_methods
class ByColumns(NamedTuple):
    values: Reals
    stride: int
    n_columns: int

    def predict_tile(self, start: int, stop: int, coef: Floats, z: Floats) -> None:
        p, rows, stride = self.n_columns, stop - start, self.stride
        tile = Lines(z.reshape(z.size), 0, z.shape[1], len(z), rows)
        for j in range(0, p, _LINES_AT_ONCE):
            lines = Lines(self.values, j * stride + start, stride, min(_LINES_AT_ONCE, p - j), rows)
            add_lines(lines, Factors(coef, j, 1, p), tile)

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        p, rows = self.n_columns, stop - start
        tile = Lines(z.reshape(z.size), 0, z.shape[1], len(z), rows)
        add_dots(
            Lines(self.values, start, self.stride, p, rows), tile, Lines(total, 0, p, len(z), p)
        )

    def copy_rows(self, rows: Indices, count: int, panel: Floats, stride: int) -> None:
        p = self.n_columns
        for left in range(0, p if count else 0, 4):  # Four columns share a line of the panel.
            for j in range(left, left + 4):
                prefetch(self.values, j * self.stride + item(rows, count - 1), min(count, 128))
            for t in range(count):
                i, factor = item(rows, t), item(panel, t * stride)
                for place in range(4):
                    j = min(left + place, p - 1)
                    value = item(self.values, j * self.stride + i)
                    panel[np.uint64(t * stride + 1 + j)] = factor * value

    def sum_columns(self, weight: Floats, out: Floats) -> None:
        n = len(weight)
        for j in range(self.n_columns):
            sums = squares = extent = zeros(out)
            for i in range(0, n, LANES):
                prefetch_line(self.values, j * self.stride + i + _AHEAD)
                x, w = load64(self.values, j * self.stride + i, n - i), load(weight, i, n - i)
                sums, squares, extent = sums + w * x, squares + w * (x * x), larger(x * x, extent)
            out[0, j] += total(sums)
            out[1, j] += total(squares)
            out[2, j] = max(out[2, j], largest(extent))


Layout = ByRows | ByColumns


@inlined
def _prefetch_rows(X: ByRows, first: int, count: int) -> None:
    """Of a long row only the start, since the processor notices the rest by itself."""
    length = min(X.n_columns, 256)
    if X.stride == length:  # As one run, no cache line is asked for twice.
        length, count = count * length, 1
    for i in range(first, first + count):
        prefetch(X.values, i * X.stride, length)
