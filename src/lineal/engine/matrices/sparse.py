"""A SciPy sparse matrix, read as compressed rows and never made dense."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse

from lineal.engine.arrays import Floats, Indices, read_only
from lineal.engine.caching import cached
from lineal.engine.jit import kernel
from lineal.engine.matrices.base import Size
from lineal.engine.matrices.compressed import Compressed
from lineal.engine.matrices.sweep import NOTHING, Response, gather, predict, sweep

_CHUNK_ENTRIES = 1 << 18
# An entry read through its index takes as long as this many multiply-adds inside BLAS.
_READ_COST = 50


class Sparse:
    is_loaded = True
    tile_rows = 32

    def __init__(self, arrays: Compressed, n_columns: int) -> None:
        self.arrays = arrays
        self.n_columns = n_columns

    @classmethod
    def from_scipy(cls, matrix: Any) -> "Sparse":
        """Share the arrays of a float64 CSR matrix; convert anything else."""
        csr = matrix.tocsr()
        # Unsigned indices spare each access a test for wrapping round.
        arrays = Compressed(
            read_only(csr.indptr.astype(np.uint64)),
            read_only(np.ascontiguousarray(csr.indices, dtype=np.int32).view(np.uint32)),
            read_only(np.ascontiguousarray(csr.data, dtype=np.float64)),
        )
        return cls(arrays, csr.shape[1])

    def without_repeats(self) -> "Sparse":
        """Sum any entries stored twice. Products are right with them, but squares are not."""
        if not _has_repeats(*self.arrays[:2], np.full(self.n_columns, -1, dtype=np.int32)):
            return self
        summed = self.to_scipy().copy()
        summed.sum_duplicates()
        return Sparse.from_scipy(summed)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.arrays.starts) - 1, self.n_columns

    @cached
    def size(self) -> Size:
        lengths = np.diff(self.arrays.starts).astype(np.float64)
        entries = int(lengths.sum())
        pass_cost = (entries + len(lengths) + self.n_columns) * _READ_COST
        gram_cost = float(lengths @ lengths) * _READ_COST / 2 + pass_cost
        return Size(len(lengths), entries, pass_cost, gram_cost)

    def ranges(self, least_rows: int) -> Iterator[slice]:
        starts = self.arrays.starts
        rows = len(starts) - 1
        step = max(least_rows, rows * _CHUNK_ENTRIES // (int(starts[-1] - starts[0]) + rows + 1))
        return (slice(*ends) for ends in pairwise([*range(0, rows, step), rows]))

    def take_rows(self, rows: slice | Indices) -> "Sparse":
        if not isinstance(rows, slice) or rows.step:
            return Sparse.from_scipy(self.to_scipy()[rows])
        starts = self.arrays.starts[rows.start : rows.stop + 1]
        return Sparse(self.arrays._replace(starts=starts), self.n_columns)

    def take_columns(self, columns: Indices) -> "Sparse":
        position = np.full(self.n_columns, -1, dtype=np.int32)
        position[columns] = np.arange(len(columns))
        starts = self.arrays.starts
        room = int(starts[-1] - starts[0]) + 1  # Pages that are never written cost nothing.
        taken = np.zeros_like(starts), np.empty(room, np.uint32), np.empty(room)
        _take_columns(*self.arrays, position, *taken)
        return Sparse(Compressed(*map(read_only, taken)), len(columns))

    def shifted(self, shift: Floats) -> "Sparse":
        # Only columns far from zero are shifted, and those are nearly full already.
        ones = scipy.sparse.csr_array(np.ones((self.shape[0], 1)))
        return Sparse.from_scipy(self.to_scipy() - ones @ scipy.sparse.csr_array(shift[None]))

    def loaded(self) -> "Sparse":
        return self

    def times(self, coef: Floats) -> Floats:
        product: Floats = self.to_scipy() @ coef
        return product

    def write_predictors(self, coef: Floats, out: Floats, first: int) -> None:
        tile = np.empty((len(out), self.tile_rows))
        predict(self.arrays, self.shape[0], coef.flatten(), tile, out, first)

    def sweep(self, response: Response, coef: Floats, total: Floats | None) -> float:
        tile, sums = (
            np.empty((coef.shape[1], self.tile_rows)),
            NOTHING if total is None else total.ravel(),
        )
        return sweep(self.arrays, response, coef.ravel(), tile, sums)

    def add_transposed_times(self, values: Floats, out: Floats) -> None:
        gather(self.arrays, np.array(values.T, order="C"), out.reshape(-1))

    def products(self, weight: Floats, extra: Floats | None = None) -> Floats:
        factors = np.empty((1 + (0 if extra is None else extra.shape[1]), len(weight)))
        factors[:] = weight
        if extra is not None:
            factors[1:] *= extra.T
        size = 1 + self.n_columns
        border, out = np.zeros((size, len(factors))), np.zeros((size, size - 1 + len(factors)))
        border[0] = factors.sum(axis=1)
        gather(self.arrays, factors, border[1:].reshape(-1))
        _add_gram(*self.arrays, read_only(weight), out)
        out[0, :size], out[:, 0], out[:, size:] = border[:, 0], border[:, 0], border[:, 1:]
        return out

    def add_column_sums(self, weight: Floats, out: Floats) -> None:
        # Side by side, a column's sums share a cache line.
        pairs = np.zeros((self.n_columns, 2))
        largest = _add_column_sums(*self.arrays, read_only(weight), pairs)
        out[:2] += pairs.T
        np.maximum(out[2], largest, out=out[2])

    @staticmethod
    def row_gram(parts: list["Sparse"], weight: Floats) -> Floats:
        stacked = scipy.sparse.vstack([part.to_scipy() for part in parts])
        return np.array(Sparse.from_scipy(stacked.T).products(weight)[1:, 1:])

    def to_array(self) -> Floats:
        array: Floats = self.to_scipy().toarray()
        return array

    def compressed(self) -> Compressed:
        return self.arrays

    def to_scipy(self) -> Any:
        starts, columns, values = self.arrays
        own = slice(int(starts[0]), int(starts[-1]))
        # The constructor would copy a small part of a large array.
        matrix = scipy.sparse.csr_array(self.shape)
        matrix.data, matrix.indices = values[own], columns[own].view(np.int32)
        matrix.indptr = (starts - starts[0]).astype(np.int32 if own.stop < 2**31 else np.int64)
        return matrix


@kernel
def _has_repeats(starts: Indices, columns: Indices, last_row: Indices) -> bool:
    repeats = 0
    for i in range(len(starts) - 1):
        for e in range(starts[i], starts[i + 1]):
            repeats += last_row[columns[e]] == i
            last_row[columns[e]] = i
    return repeats > 0


@kernel
def _add_gram(
    starts: Indices, columns: Indices, values: Floats, weight: Floats, out: Floats
) -> None:
    """X' diag(weight) X, after the first row and column of `out`, whose zeros it replaces."""
    for i in range(len(weight)):
        if weight[i] == 0:
            continue
        for e in range(starts[i], starts[i + 1]):  # Each pair once, in any order of the columns.
            row, scaled = out[columns[e] + 1, 1:], weight[i] * values[e]
            row[columns[e]] += 0.5 * scaled * values[e]
            for f in range(starts[i], e):
                row[columns[f]] += scaled * values[f]
    for left in range(0, len(out), 16):  # A narrow band of columns stays in cache.
        for j in range(left, len(out)):
            for k in range(left, min(left + 16, j + 1)):
                out[j, k] = out[k, j] = out[j, k] + out[k, j]


@kernel
def _add_column_sums(
    starts: Indices, columns: Indices, values: Floats, weight: Floats, pairs: Floats
) -> float:
    flat, largest = pairs.reshape(-1), 0.0
    for i in range(len(weight)):
        w, row_largest = weight[i], 0.0
        for e in range(starts[i], starts[i + 1]):
            j, x = np.uint64(2) * columns[e], values[e]
            flat[j] += w * x
            flat[j + np.uint64(1)] += w * x * x
            row_largest = x * x if x * x > row_largest else row_largest
        largest = max(largest, row_largest)
    return largest


@kernel
def _take_columns(
    starts: Indices,
    columns: Indices,
    values: Floats,
    position: Indices,
    new_starts: Indices,
    new_columns: Indices,
    new_values: Floats,
) -> None:
    kept = 0
    for i in range(len(starts) - 1):
        for e in range(starts[i], starts[i + 1]):
            # Writing always and advancing sometimes avoids a branch that cannot be predicted.
            new_columns[kept], new_values[kept] = position[columns[e]], values[e]
            kept += position[columns[e]] >= 0
        new_starts[i + 1] = kept
