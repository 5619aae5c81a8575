"""A NumPy array of any layout and real type, read in place."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices, read_only
from lineal.engine.jit import kernel
from lineal.engine.matrices.base import Compressed, Size

_CHUNK_ENTRIES = 1 << 17
# Up to this size a converted copy is made once. Past it, chunks are converted as they are read.
_COPY_ENTRIES = 1 << 21
# Reading an entry from memory takes as long as this many multiply-adds inside BLAS.
_READ_COST = 12


class Dense:
    def __init__(self, values: NDArray[Any], shift: Floats | None = None) -> None:
        self.values = values
        self.shift = shift

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.values.shape
        return rows, columns

    @property
    def size(self) -> Size:
        rows, columns = self.shape
        entries = rows * columns
        return Size(rows, entries, entries * _READ_COST, entries * (columns / 2 + 2 * _READ_COST))

    def ranges(self, least_rows: int) -> Iterator[slice]:
        rows, columns = self.shape
        if self.values.strides[0] < self.values.strides[1]:
            least_rows = max(least_rows, 1024)  # Column-major memory is fast in long runs only.
        step = max(least_rows, _CHUNK_ENTRIES // max(columns, 1))
        return (slice(start, start + step) for start in range(0, rows, step))

    def take_rows(self, rows: slice | Indices) -> "Dense":
        values = self.values[rows]
        if isinstance(rows, slice) and rows.step and values.itemsize not in values.strides:
            values = values.copy()  # Spaced rows of column-major memory would be slow each pass.
        return Dense(values, self.shift)

    def take_columns(self, columns: Indices) -> "Dense":
        values = self.values
        taken = values.take(columns, axis=1) if values.flags.c_contiguous else values[:, columns]
        return Dense(taken, None if self.shift is None else self.shift[columns]).loaded()

    def shifted(self, shift: Floats) -> "Dense":
        shifted = Dense(self.values, shift if self.shift is None else self.shift + shift)
        return shifted.loaded() if self.values.size <= _COPY_ENTRIES else shifted

    def loaded(self) -> "Dense":
        values = self.values
        if self.shift is not None:
            return Dense(np.subtract(values, self.shift, dtype=np.float64))
        if values.dtype == np.float64 and 8 in values.strides and min(values.strides) > 0:
            return self
        return Dense(values.astype(np.float64))

    def times(self, coef: Floats) -> Floats:
        product: Floats = self.values @ coef
        return product

    def add_transposed_times(self, values: Floats, out: Floats) -> None:
        if values.shape[1] == 2:  # BLAS would copy X first, which two plain products avoid.
            for k in range(2):
                out[:, k] += np.ascontiguousarray(values[:, k]) @ self.values
        else:
            out += (values.T @ self.values).T

    def add_gram(self, weight: Floats, out: Floats) -> None:
        scaled = self.values
        if weight[0] != 1 or (weight != 1).any():
            scaled = scaled * np.sqrt(weight)[:, None]
        out += scaled.T @ scaled

    def add_column_sums(self, weight: Floats, out: Floats) -> None:
        _add_column_sums(read_only(np.ascontiguousarray(self.values)), read_only(weight), out)

    @staticmethod
    def row_gram(parts: list["Dense"], weight: Floats) -> Floats:
        n_rows, width, shares = sum(part.shape[0] for part in parts), 1024, threads.count()

        def add_share(share: int) -> Floats:
            gram = np.zeros((n_rows, n_rows))
            for start in range(share * width, len(weight), shares * width):
                band = slice(start, start + width)
                scaled = np.vstack([part.values[:, band] for part in parts], dtype=np.float64)
                if parts[0].shift is not None:
                    scaled -= parts[0].shift[band]
                scaled *= np.sqrt(weight[band])
                gram += scaled @ scaled.T
            return gram

        return functools.reduce(np.add, threads.each(add_share, range(shares)))

    def to_array(self) -> Floats:
        return self.values

    def compressed(self) -> Compressed:
        rows, columns = self.shape
        return Compressed(
            read_only(np.arange(rows + 1, dtype=np.uint64) * np.uint64(columns)),
            read_only(np.tile(np.arange(columns, dtype=np.uint32), rows)),
            read_only(self.values.ravel()),
        )


@kernel
def _add_column_sums(values: Floats, weight: Floats, out: Floats) -> None:
    sums, squares, extent = out[0], out[1], out[2]
    for i in range(values.shape[0]):
        row, w = values[i], weight[i]
        for j in range(len(row)):
            x = row[j]
            sums[j] += w * x
            squares[j] += w * x * x
            extent[j] = max(extent[j], abs(x))
