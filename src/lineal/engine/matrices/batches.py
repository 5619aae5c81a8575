"""Scaled rows, a batch at a time, for use inside kernels.

A batch is the rows `order[start:stop]`. Every kind offers the same three methods:

- `times` writes z[k, r], the product of the batch's row r with the weights of output k;
- `add_to` adds factor * Σ slopes[k, r] * (row r) to the weights of each output k;
- `squared_norm` is that of the batch's row r.

The last two follow `times` on the same batch. Weights are one flat array, in the order that
`weight_order` names.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from lineal.engine.arrays import Floats, Indices
from lineal.engine.jit import flat_kernel, inlined, inlined_methods
from lineal.engine.matrices.scaling import Scaling, Stored, row_major, scaled_sparse
from lineal.engine.matrices.sparse import Sparse

# Shuffled rows wait on memory, so each is requested this many rows before its turn.
_ROWS_AHEAD = 4
_CACHE_LINE = 64
# Further into a row, the processor has seen the pattern and fetches ahead by itself.
_PREFETCH_BYTES = 2048


@inlined_methods
class DenseBatches(NamedTuple):
    """Rows are scaled into `batch` as they are read, so X is never copied."""

    values: NDArray[Any]
    shift: Floats
    scale: Floats
    batch: NDArray[Any]

    def load(self, order: Indices, start: int, stop: int) -> None:
        for position in range(start, stop):
            _prefetch(self.values[order[min(position + _ROWS_AHEAD, len(order) - 1)]])
            row, scaled = self.values[order[position]], self.batch[position - start]
            for j in range(len(row)):
                scaled[j] = (row[j] - self.shift[j]) * self.scale[j]

    def times(self, order: Indices, start: int, stop: int, coef: Floats, z: Floats) -> None:
        self.load(order, start, stop)
        for k in range(len(z)):
            own = coef[k * len(self.scale) :]
            for r in range(stop - start):
                z[k, r] = _dot(self.batch[r], own)

    def add_to(
        self, order: Indices, start: int, stop: int, slopes: Floats, factor: float, coef: Floats
    ) -> None:
        for k in range(len(slopes)):
            own = coef[k * len(self.scale) :]
            for r in range(stop - start):
                _add_multiple(factor * slopes[k, r], self.batch[r], own)

    def squared_norm(self, order: Indices, start: int, r: int) -> float:
        return _dot(self.batch[r], self.batch[r])


@inlined_methods
class DenseWhole(NamedTuple):
    """All rows as one batch. They are kept by columns, so even a single column vectorises."""

    columns: Floats
    squared_norms: Floats

    def times(self, order: Indices, start: int, stop: int, coef: Floats, z: Floats) -> None:
        width = len(self.columns)
        for k in range(len(z)):
            own = z[k]
            for r in range(len(own)):
                own[r] = 0.0
        for j in range(width):
            for k in range(len(z)):
                _add_multiple(coef[k * width + j], self.columns[j], z[k])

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

    def entries(self, i: int) -> tuple[Indices, Floats]:
        first, last = self.starts[i], self.starts[i + 1]
        return self.columns[first:last], self.values[first:last]

    def times(self, order: Indices, start: int, stop: int, coef: Floats, z: Floats) -> None:
        sums, last = self.outputs, len(order) - 1
        for r in range(stop - start):
            _prefetch_entry(self.starts, order[min(start + r + 2 * _ROWS_AHEAD, last)])
            columns, values = self.entries(order[min(start + r + _ROWS_AHEAD, last)])
            _prefetch(columns)
            _prefetch(values)
            columns, values = self.entries(order[start + r])
            if len(sums) == 1:
                total = 0.0
                for e in range(len(values)):
                    total += values[e] * coef[columns[e]]
                z[0, r] = total
                continue
            for k in range(len(sums)):
                sums[k] = 0.0
            for e in range(len(values)):
                first = columns[e] * len(sums)
                _add_multiple(values[e], coef[first : first + len(sums)], sums)
            for k in range(len(sums)):
                z[k, r] = sums[k]

    def add_to(
        self, order: Indices, start: int, stop: int, slopes: Floats, factor: float, coef: Floats
    ) -> None:
        moves = self.outputs
        for r in range(stop - start):
            columns, values = self.entries(order[start + r])
            for k in range(len(moves)):
                moves[k] = factor * slopes[k, r]
            move = moves[0]
            if len(moves) > 1:
                for e in range(len(values)):
                    _add_multiple(values[e], moves, coef[columns[e] * len(moves) :])
            elif move != 0:
                for e in range(len(values)):
                    coef[columns[e]] += move * values[e]

    def squared_norm(self, order: Indices, start: int, r: int) -> float:
        _, values = self.entries(order[start + r])
        return _dot(values, values)


Batches = DenseBatches | DenseWhole | SparseBatches


def batches(
    X: Stored, scaling: Scaling, parts: list[Indices], size: int | None, outputs: int
) -> list[Batches]:
    """A reader for each set of rows. A `size` of None makes each set one batch, in its order."""
    if isinstance(X, Sparse):
        return [SparseBatches(*scaled_sparse(X, scaling).arrays, np.empty(outputs))] * len(parts)
    if size is not None:
        room = np.empty((min(size, X.shape[0]), X.shape[1]))
        return [DenseBatches(row_major(X), *scaling, room)] * len(parts)
    return [_whole(X.values if len(parts) == 1 else X.values[rows], scaling) for rows in parts]


def row_reader(X: Stored, scaling: Scaling, size: int) -> tuple[Callable[[Indices], Any], Any]:
    """For callers outside kernels: a function from rows to their scaled matrix, and its dtype."""
    if isinstance(X, Sparse):
        return scaled_sparse(X, scaling).to_scipy().__getitem__, np.float64
    values = row_major(X)
    room = np.empty((min(size, len(values)), values.shape[1]), values.dtype)

    def read(rows: Indices) -> NDArray[Any]:
        _load(DenseBatches(values, *scaling, room), rows)
        return room[: len(rows)]

    return read, values.dtype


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


@inlined
def _prefetch(row: NDArray[Any]) -> None:
    line = _CACHE_LINE // row.itemsize
    for j in range(0, min(len(row) + line - 1, _PREFETCH_BYTES // row.itemsize), line):
        _prefetch_entry(row, j)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_entry(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. An index out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        for_reading, keep_close, as_data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        flags = [for_reading, keep_close, as_data]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(prefetch, [address, *flags])

    return types.void(array, types.intp), generate
