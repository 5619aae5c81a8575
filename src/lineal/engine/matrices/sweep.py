"""The pass that iterative solvers spend their time in: [1 X]' f([1 X] coef), reading X once.

X is taken a tile of rows at a time. The tile's predictors are formed, a `Response` replaces them
with each row's factor, and the rows are added up while they are still in cache.
"""

from typing import NamedTuple, Protocol

import numpy as np

from lineal.engine.arrays import Floats, Indices
from lineal.engine.jit import flat_kernel, inlined, inlined_methods

# This many sums for each output stay in the fastest cache while rows are added to them.
_BAND = 1024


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
        p, rows = self.n_columns, stop - start
        for k in range(len(z)):
            if self.by_rows:
                _add_dots(self.values[start * self.stride :], self.stride, coef[k * p : k * p + p], z[k, :rows])
            else:
                _add_lines(self.values[start:], self.stride, coef[k * p : k * p + p], z[k, :rows])

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        p, rows = self.n_columns, stop - start
        for left in range(0, p, _BAND):
            for k in range(len(z)):
                band = total[k * p + left : k * p + min(p, left + _BAND)]
                if self.by_rows:
                    _add_lines(self.values[start * self.stride + left :], self.stride, z[k, :rows], band)
                else:
                    _add_dots(self.values[left * self.stride + start :], self.stride, z[k, :rows], band)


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
def sweep(
    X: Tiles,
    response: Response,
    intercepts: Floats,
    coef: Floats,
    z: Floats,
    sums: Floats,
    total: Floats,
) -> float:
    """`z` is room for a tile, and `sums` takes the intercepts' part of the total."""
    weight, result = response.weight, 0.0
    for start in range(0, len(weight), z.shape[1]):
        stop = min(start + z.shape[1], len(weight))
        if _sum(weight[start:stop]) == 0:
            continue
        for k in range(len(z)):
            for i in range(z.shape[1]):
                z[k, i] = intercepts[k]
        X.predict_tile(start, stop, coef, z)
        result += response.respond(start, stop, z)
        if len(sums):
            for k in range(len(z)):
                sums[k] += _sum(z[k, : stop - start])
            X.gather_tile(start, stop, z, total)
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


# Four lines at a time share each load of the vector. The last line fills up an incomplete four.


@inlined
def _add_dots(lines: Floats, stride: int, vector: Floats, out: Floats) -> None:
    """out[i] += line i · vector."""
    last = len(out) - 1
    for i in range(0, len(out), 4):
        a, b = lines[i * stride :], lines[min(i + 1, last) * stride :]
        c, d = lines[min(i + 2, last) * stride :], lines[min(i + 3, last) * stride :]
        first = second = third = fourth = 0.0
        for j in range(len(vector)):
            first += a[j] * vector[j]
            second += b[j] * vector[j]
            third += c[j] * vector[j]
            fourth += d[j] * vector[j]
        out[i] += first
        out[min(i + 1, last)] += second if i + 1 <= last else 0.0
        out[min(i + 2, last)] += third if i + 2 <= last else 0.0
        out[min(i + 3, last)] += fourth if i + 3 <= last else 0.0


@inlined
def _add_lines(lines: Floats, stride: int, factors: Floats, out: Floats) -> None:
    """out += the sum of factors[i] times line i."""
    last = len(factors) - 1
    for i in range(0, len(factors), 4):
        a, b = lines[i * stride :], lines[min(i + 1, last) * stride :]
        c, d = lines[min(i + 2, last) * stride :], lines[min(i + 3, last) * stride :]
        first = factors[i]
        second = factors[i + 1] if i + 1 <= last else 0.0
        third = factors[i + 2] if i + 2 <= last else 0.0
        fourth = factors[i + 3] if i + 3 <= last else 0.0
        for j in range(len(out)):
            out[j] += first * a[j] + second * b[j] + third * c[j] + fourth * d[j]
