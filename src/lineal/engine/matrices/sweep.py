"""The pass that iterative solvers spend their time in: [1 X]' f([1 X] coef), reading X once.

X is taken a tile of rows at a time. The tile's predictors are formed, a `Response` replaces them
with each row's factor, and the rows are added up while they are still in cache.
"""

from typing import NamedTuple, Protocol

import numpy as np

from lineal.engine.arrays import Floats, Indices
from lineal.engine.jit import flat_kernel, inlined, inlined_methods
from lineal.engine.matrices.lines import Lines, add_dots, add_lines

# This many sums for each output stay in cache while rows are added to them.
_BAND = 2048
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

    values: Floats
    stride: int
    n_columns: int
    by_rows: bool

    def predict_tile(self, start: int, stop: int, coef: Floats, z: Floats) -> None:
        p, rows, tile = self.n_columns, stop - start, z.reshape(z.size)
        if self.by_rows:
            lines = Lines(self.values[start * self.stride :], self.stride, rows, p)
            add_dots(lines, Lines(coef, p, len(z), p), tile, z.shape[1])
        else:
            lines = Lines(self.values[start:], self.stride, p, rows)
            add_lines(lines, coef, p, Lines(tile, z.shape[1], len(z), rows))

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        p, rows, tile = self.n_columns, stop - start, z.reshape(z.size)
        if not self.by_rows:
            lines = Lines(self.values[start:], self.stride, p, rows)
            add_dots(lines, Lines(tile, z.shape[1], len(z), rows), total, p)
            return
        for left in range(0, p, _BAND):
            band = min(_BAND, p - left)
            lines = Lines(self.values[start * self.stride + left :], self.stride, rows, band)
            add_lines(lines, tile, z.shape[1], Lines(total[left:], p, len(z), band))


@inlined_methods
class Compressed(NamedTuple):
    """Compressed sparse rows. Coefficients are stored column by column."""

    starts: Indices
    columns: Indices
    values: Floats

    def predict_tile(self, start: int, stop: int, coef: Floats, z: Floats) -> None:
        starts, columns, values = self.starts, self.columns, self.values
        width = np.uint64(len(z))
        for i in range(start, stop):
            for k in range(width):
                dot = 0.0
                for e in range(starts[i], starts[i + 1]):
                    dot += values[e] * coef[columns[e] * width + k]
                z[k, i - start] += dot

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        starts, columns, values = self.starts, self.columns, self.values
        width = np.uint64(len(z))
        for i in range(start, stop):
            for k in range(width):
                factor = z[k, i - start]
                for e in range(starts[i], starts[i + 1]):
                    total[columns[e] * width + k] += values[e] * factor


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
