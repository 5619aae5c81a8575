"""The pass that iterative solvers spend their time in: [1 X]' f([1 X] coef), reading X once.

X is taken a tile of rows at a time. The tile's predictors are formed, a `Response` replaces them
with each row's factor, and the rows are added up while they are still in cache.
"""

from typing import NamedTuple, Protocol

import numpy as np

from lineal.engine.arrays import Floats, Indices, Reals
from lineal.engine.intrinsics import prefetch
from lineal.engine.jit import flat_kernel, inlined, inlined_methods
from lineal.engine.matrices.lines import Factors, Lines, add_dots, add_lines
from lineal.engine.simd import LANES, add_to, lane, load, with_lane, zeros

# Memory serves this many columns at a time without a stall.
_COLUMNS_AT_ONCE = 8
# In place of a total that is not wanted.
NOTHING = np.empty(0)


class Response(Protocol):
    @property
    def weight(self) -> Floats: ...

    def respond(self, start: int, stop: int, z: Floats) -> float:
        """Replace z[k, i], the k-th predictor of row start + i. The results are summed."""


class Tiles(Protocol):
    """X as kernels read it. `coef` and `total` are flat, in the order that suits the storage."""

    def predict_tile(self, start: int, stop: int, coef: Floats, z: Floats) -> None:
        """Add the rows' products with coef to z."""

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        """Add the rows, times their factors in z, to the total."""


@inlined_methods
class Strided(NamedTuple):
    """Dense rows, or dense columns, `stride` apart. Coefficients are stored output by output."""

    values: Reals
    stride: int
    n_columns: int
    by_rows: bool

    def prefetch_rows(self, first: int, count: int) -> None:
        """Of a long row only the start, since the processor notices the rest by itself."""
        for i in range(first, first + count):
            prefetch(self.values, i * self.stride, min(self.n_columns, 256))

    def predict_tile(self, start: int, stop: int, coef: Floats, z: Floats) -> None:
        p, rows, stride = self.n_columns, stop - start, self.stride
        tile = Lines(z, 0, z.shape[1], len(z), rows)
        if self.by_rows:
            for i in range(0, rows, 4):
                self.prefetch_rows(stop + i, 4)
                lines = Lines(self.values, (start + i) * stride, stride, min(4, rows - i), p)
                add_dots(lines, Lines(coef, 0, p, len(z), p), Lines(z, i, z.shape[1], len(z), rows))
            return
        for j in range(0, p, _COLUMNS_AT_ONCE):
            lines = Lines(
                self.values, j * stride + start, stride, min(_COLUMNS_AT_ONCE, p - j), rows
            )
            add_lines(lines, Factors(coef, j, 1, p), tile)

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        p, rows, stride = self.n_columns, stop - start, self.stride
        sums = Lines(total, 0, p, len(z), p)
        if self.by_rows:
            for i in range(0, rows, 32):
                lines = Lines(self.values, (start + i) * stride, stride, min(32, rows - i), p)
                add_lines(lines, Factors(z, i, 1, z.shape[1]), sums)
        else:
            lines = Lines(self.values, start, stride, p, rows)
            add_dots(lines, Lines(z, 0, z.shape[1], len(z), rows), sums)


@inlined_methods
class Compressed(NamedTuple):
    """Compressed sparse rows. Coefficients are stored column by column."""

    starts: Indices
    columns: Indices
    values: Floats

    def predict_tile(self, start: int, stop: int, coef: Floats, z: Floats) -> None:
        starts, columns, values, width = self.starts, self.columns, self.values, len(z)
        for i in range(start, stop):
            if width == 1:
                dot = 0.0
                for e in range(starts[i], starts[i + 1]):
                    dot += values[e] * coef[columns[e]]
                z[0, i - start] += dot
                continue
            for k in range(0, width, LANES):
                dots = zeros(z)
                for e in range(starts[i], starts[i + 1]):
                    dots += values[e] * load(coef, columns[e] * width + k, width - k)
                for place in range(min(LANES, width - k)):
                    z[k + place, i - start] += lane(dots, place)

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        starts, columns, values, width = self.starts, self.columns, self.values, len(z)
        for i in range(start, stop):
            if width == 1:
                factor = z[0, i - start]
                for e in range(starts[i], starts[i + 1]):
                    total[columns[e]] += values[e] * factor
                continue
            for k in range(0, width, LANES):
                factors = zeros(z)
                for place in range(min(LANES, width - k)):
                    factors = with_lane(factors, place, z[k + place, i - start])
                for e in range(starts[i], starts[i + 1]):
                    add_to(total, columns[e] * width + k, width - k, values[e] * factors)


@flat_kernel
def sweep(X: Tiles, response: Response, coef: Floats, z: Floats, total: Floats) -> float:
    """`coef` and `total` begin with the intercepts' entries. `z` is room for a tile."""
    weight, result, width = response.weight, 0.0, len(z)
    for start in range(0, len(weight), z.shape[1]):
        stop = min(start + z.shape[1], len(weight))
        if _sum(weight[start:stop]) == 0:
            continue
        for k in range(len(z)):
            for i in range(z.shape[1]):
                z[k, i] = coef[k]
        X.predict_tile(start, stop, coef[width:], z)
        result += response.respond(start, stop, z)
        if len(total):
            for k in range(len(z)):
                total[k] += _sum(z[k, : stop - start])
            X.gather_tile(start, stop, z, total[width:])
    return result


@flat_kernel
def gather(X: Tiles, factors: Floats, total: Floats) -> None:
    """total += X' factors, where `factors` has a row for each output."""
    X.gather_tile(0, factors.shape[1], factors, total)


@inlined
def _sum(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total
