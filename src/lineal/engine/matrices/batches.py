"""Scaled rows, a batch at a time, for use inside kernels.

A batch is the rows `order[start:stop]`. Every kind offers the same three methods:

- `predict` writes z[k, r], output k of a linear model on the batch's row r;
- `add_to` adds factor * Σ slopes[k, r] * (row r) to the weights of each output k;
- `squared_norm` is that of the batch's row r.

The last two follow `predict` on the same batch. Weights are one flat array, in the order that
`weight_order` names.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineal.engine.arrays import Floats, Indices
from lineal.engine.intrinsics import prefetch
from lineal.engine.jit import flat_kernel, inlined, inlined_methods
from lineal.engine.matrices.scaling import Scaling, Stored, row_major, scaled_sparse, tidy
from lineal.engine.matrices.sparse import Sparse

# Shuffled rows wait on memory, so each is requested this many rows before its turn.
_ROWS_AHEAD = 4
# Further into a row, the processor has seen the pattern and fetches ahead by itself.
_ENTRIES_AHEAD = 256

# Coefficients, a factor on all of them, and an intercept for each output.
Linear = tuple[Floats, float, Floats]


@inlined_methods
class DenseBatches(NamedTuple):
    """Rows are scaled into `batch` as they are read, so X is never copied.

    If the scaling changes nothing, `in_place` skips even that.
    """

    values: NDArray[Any]
    shift: Floats
    scale: Floats
    batch: NDArray[Any]
    in_place: bool

    def load(self, order: Indices, start: int, stop: int) -> None:
        for r in range(stop - start):
            width = len(self.scale)
            prefetch(self.values, upcoming(order, start + r) * width, min(width, _ENTRIES_AHEAD))
            if not self.in_place:
                row, scaled = self.values[order[start + r]], self.batch[r]
                for j in range(len(row)):
                    scaled[j] = (row[j] - self.shift[j]) * self.scale[j]

    def predict(self, order: Indices, start: int, stop: int, model: Linear, z: Floats) -> None:
        coef, factor, intercept = model
        self.load(order, start, stop)
        for k in range(len(z)):
            own = coef[k * len(self.scale) :]
            for r in range(stop - start):
                row = self.values[order[start + r]] if self.in_place else self.batch[r]
                z[k, r] = factor * _dot(row, own) + intercept[k]

    def add_to(
        self, order: Indices, start: int, stop: int, slopes: Floats, factor: float, coef: Floats
    ) -> None:
        for k in range(len(slopes)):
            own = coef[k * len(self.scale) :]
            for r in range(stop - start):
                row = self.values[order[start + r]] if self.in_place else self.batch[r]
                _add_multiple(factor * slopes[k, r], row, own)

    def squared_norm(self, order: Indices, start: int, r: int) -> float:
        row = self.values[order[start + r]] if self.in_place else self.batch[r]
        return _dot(row, row)


@inlined_methods
class DenseWhole(NamedTuple):
    """All rows as one batch. They are kept by columns, so even a single column vectorises."""

    columns: Floats
    squared_norms: Floats

    def predict(self, order: Indices, start: int, stop: int, model: Linear, z: Floats) -> None:
        (coef, factor, intercept), width = model, len(self.columns)
        for k in range(len(z)):
            own, first, slope, bias = z[k], self.columns[0], factor * coef[k * width], intercept[k]
            for r in range(len(own)):
                own[r] = slope * first[r] + bias
        for j in range(1, width):
            for k in range(len(z)):
                _add_multiple(factor * coef[k * width + j], self.columns[j], z[k])

    def add_to(
        self, order: Indices, start: int, stop: int, slopes: Floats, factor: float, coef: Floats
    ) -> None:
        width = len(self.columns)
        for j in range(width):
            for k in range(len(slopes)):
                coef[k * width + j] += factor * _dot(self.columns[j], slopes[k])

    def squared_norm(self, order: Indices, start: int, r: int) -> float:
        return float(self.squared_norms[r])


@inlined_methods
class SparseBatches(NamedTuple):
    """Compressed rows, already scaled. `outputs` is scratch space for one number per output."""

    starts: Indices
    columns: Indices
    values: Floats
    outputs: Floats

    def request(self, i: int) -> None:
        first = np.int64(self.starts[i])
        count = min(np.int64(self.starts[i + 1]) - first, _ENTRIES_AHEAD)
        prefetch(self.values, first, count)
        prefetch(self.columns, first, count)

    def predict(self, order: Indices, start: int, stop: int, model: Linear, z: Floats) -> None:
        (starts, columns, values, sums), (coef, factor, intercept) = self, model
        for r in range(stop - start):
            i = order[start + r]
            if len(z) == 1:
                total = 0.0
                for e in range(starts[i], starts[i + 1]):
                    total += values[e] * coef[columns[e]]
                z[0, r] = factor * total + intercept[0]
            else:
                for k in range(len(sums)):
                    sums[k] = 0.0
                for e in range(starts[i], starts[i + 1]):
                    first = columns[e] * len(sums)
                    _add_multiple(values[e], coef[first : first + len(sums)], sums)
                for k in range(len(sums)):
                    z[k, r] = factor * sums[k] + intercept[k]
            # Only now, or this row's weights would queue behind these requests.
            prefetch(starts, upcoming(order, start + r + _ROWS_AHEAD), 2)
            self.request(upcoming(order, start + r))

    def add_to(
        self, order: Indices, start: int, stop: int, slopes: Floats, factor: float, coef: Floats
    ) -> None:
        starts, columns, values, moves = self
        for r in range(stop - start):
            i, move = order[start + r], factor * slopes[0, r]
            if len(slopes) > 1:
                for k in range(len(slopes)):
                    moves[k] = factor * slopes[k, r]
                for e in range(starts[i], starts[i + 1]):
                    _add_multiple(values[e], moves, coef[columns[e] * len(moves) :])
            elif move != 0:
                for e in range(starts[i], starts[i + 1]):
                    coef[columns[e]] += move * values[e]

    def squared_norm(self, order: Indices, start: int, r: int) -> float:
        i = order[start + r]
        row = self.values[self.starts[i] : self.starts[i + 1]]
        return _dot(row, row)


Batches = DenseBatches | DenseWhole | SparseBatches


def batches(
    X: Stored, scaling: Scaling, parts: list[Indices], size: int | None, outputs: int
) -> list[Batches]:
    """A reader for each set of rows. A `size` of None makes each set one batch, in its order."""
    if isinstance(X, Sparse):
        return [SparseBatches(*scaled_sparse(X, scaling).arrays, np.empty(outputs))] * len(parts)
    if size is not None:
        values = row_major(X)
        room = np.empty((min(size, len(values)), values.shape[1]), values.dtype)
        return [DenseBatches(values, *scaling, room, scaling.is_identity)] * len(parts)
    return [_whole(X.values if len(parts) == 1 else X.values[rows], scaling) for rows in parts]


def row_reader(X: Stored, scaling: Scaling, size: int) -> tuple[Callable[[Indices], Any], Any]:
    """For callers outside kernels: a function from rows to their scaled matrix, and its dtype."""
    if isinstance(X, Sparse):
        return scaled_sparse(X, scaling).to_scipy().__getitem__, np.float64
    values = row_major(X)
    room = np.empty((min(size, len(values)), values.shape[1]), values.dtype)

    reader = DenseBatches(values, *scaling, room, in_place=False)

    def read(rows: Indices) -> NDArray[Any]:
        _load(reader, rows)
        return room[: len(rows)]

    return read, values.dtype


def entries_per_row(X: Stored) -> float:
    """How many values are not zero, on average over the first rows and however X is stored."""
    first = tidy(X.take_rows(slice(0, min(X.shape[0], 1000))))
    if isinstance(first, Sparse):
        starts, _, values = first.arrays
        return float(np.count_nonzero(values[: starts[-1]]) / first.shape[0])
    return float(np.count_nonzero(first.values) / first.shape[0])


def weight_order(X: Stored) -> Literal["C", "F"]:
    """How to flatten (outputs, columns) weights: a sparse entry wants all its outputs together."""
    return "F" if isinstance(X, Sparse) else "C"


def _whole(values: NDArray[Any], scaling: Scaling) -> DenseWhole:
    columns = np.subtract(values.T, scaling.shift[:, None], dtype=np.float64, order="C")
    columns *= scaling.scale[:, None]
    return DenseWhole(columns, np.einsum("jr,jr->r", columns, columns))


@flat_kernel
def _load(X: DenseBatches, rows: Indices) -> None:
    X.load(rows, 0, len(rows))


@inlined
def upcoming(order: Indices, position: int) -> int:
    """The row to request from memory while working at `position`."""
    return int(order[min(position + _ROWS_AHEAD, len(order) - 1)])


@inlined
def _dot(short: Floats, long: Floats) -> float:
    total = 0.0
    for j in range(len(short)):
        total += short[j] * long[j]
    return total


@inlined
def _add_multiple(factor: float, short: Floats, long: Floats) -> None:
    if factor != 0:
        for j in range(len(short)):
            long[j] += factor * short[j]
