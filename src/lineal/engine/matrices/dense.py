"""A NumPy array of any layout and real type, read in place."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from lineal.engine.arrays import Floats, Indices, read_only
from lineal.engine.caching import cached
from lineal.engine.jit import flat_kernel
from lineal.engine.matrices import panels
from lineal.engine.matrices.base import Size
from lineal.engine.matrices.compressed import Compressed
from lineal.engine.matrices.layouts import ByColumns, ByRows, Layout
from lineal.engine.matrices.sweep import NOTHING, Response, gather, predict, sweep

_CHUNK_ENTRIES = 1 << 17
# Up to this size a converted copy is made once. Past it, chunks are converted as they are read.
_COPY_ENTRIES = 1 << 21
# Reading an entry from memory takes as long as this many multiply-adds inside BLAS.
_READ_COST = 10
_TILE_ENTRIES = 2048
# Past this many columns, it pays to look for coefficients of 0, and tiles hold fewer rows.
_WIDE = 1000
# With more outputs than this, BLAS repays the copy that it makes of X.
FEW_OUTPUTS = 12
# The columns that are copied at a time, where the rows' inner products need a copy.
_BAND = 2048


class Dense:
    def __init__(self, values: NDArray[Any], shift: Floats | None = None) -> None:
        self.values = values
        self.shift = shift
        self.shape = values.shape[0], values.shape[1]

    @cached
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
        if isinstance(rows, slice) and rows.step:
            # Spaced rows would be slow in every pass, and very slow from column-major memory.
            in_lines = values.itemsize in values.strides
            values = values if in_lines and values.size > _COPY_ENTRIES else values.copy("K")
        return Dense(values, self.shift)

    def take_columns(self, columns: Indices) -> "Dense":
        values = self.values
        taken = values.take(columns, axis=1) if values.flags.c_contiguous else values[:, columns]
        return Dense(taken, None if self.shift is None else self.shift[columns]).loaded()

    def shifted(self, shift: Floats) -> "Dense":
        shifted = Dense(self.values, shift if self.shift is None else self.shift + shift)
        return shifted.loaded() if self.values.size <= _COPY_ENTRIES else shifted

    @cached
    def is_loaded(self) -> bool:
        values = self.values
        in_lines = values.itemsize in values.strides and min(values.strides) > 0
        is_float = values.dtype == np.float64 or values.dtype == np.float32
        return self.shift is None and is_float and in_lines and values.flags.aligned

    def loaded(self) -> "Dense":
        if self.shift is not None:
            return Dense(np.subtract(self.values, self.shift, dtype=np.float64))
        return self if self.is_loaded else Dense(self.values.astype(np.float64))

    def times(self, coef: Floats) -> Floats:
        values = self.values
        if len(coef) > _WIDE:
            used = np.flatnonzero(np.abs(coef) @ np.ones(coef.shape[1]))
            if len(used) < len(coef) / 8:
                values, coef = self.take_columns(used).values, coef[used]
        product: Floats = values @ coef
        return product

    def write_predictors(self, coef: Floats, out: Floats, first: int) -> None:
        tile = np.empty((len(out), self.tile_rows))
        predict(self._layout, self.shape[0], coef.T.flatten(), tile, out, first)

    def sweep(self, response: Response, coef: Floats, total: Floats | None) -> float:
        X, width = self._layout, coef.shape[1]
        tile = np.empty((width, self.tile_rows))
        if width == 1:  # One output needs no reordering.
            return sweep(
                X, response, coef.ravel(), tile, NOTHING if total is None else total.ravel()
            )
        sums = NOTHING if total is None else np.zeros(coef.size)
        result = sweep(X, response, np.concatenate([coef[0], *coef[1:].T]), tile, sums)
        if total is not None:
            total[0] += sums[:width]
            total[1:] += sums[width:].reshape(width, -1).T
        return result

    def add_transposed_times(self, values: Floats, out: Floats) -> None:
        width = values.shape[1]
        if width <= FEW_OUTPUTS:  # BLAS would copy X first.
            total = np.zeros(out.size)
            gather(self._layout, np.array(values.T, order="C"), total)
            out += total.reshape(width, -1).T
        else:
            out += (values.T @ self.values).T

    @cached
    def tile_rows(self) -> int:
        """Few enough to stay in cache, and a multiple of what the losses take at once."""
        if isinstance(self._layout, ByColumns):
            return 512
        columns = self.shape[1]
        return 16 if columns > _WIDE else 32 * max(1, min(4, _TILE_ENTRIES // 32 // (columns + 1)))

    @cached
    def _layout(self) -> Layout:
        values = self.values
        by_rows = values.strides[1] == values.itemsize or values.shape[1] <= 1
        kind, lines = (ByRows, values) if by_rows else (ByColumns, values.T)
        if lines.flags.c_contiguous:
            return kind(read_only(lines.ravel()), lines.shape[1], values.shape[1])
        stride = lines.strides[0] // lines.itemsize
        span = (len(lines) - 1) * stride + lines.shape[1]
        flat = as_strided(lines, (span,), (lines.itemsize,), writeable=False)
        return kind(flat, stride, values.shape[1])

    def products(self, weight: Floats, extra: Floats | None = None) -> Floats:
        return panels.products(self._layout, weight, extra)

    def add_column_sums(self, weight: Floats, out: Floats) -> None:
        _add_column_sums(self._layout, read_only(weight), out)

    @staticmethod
    def row_gram(parts: list["Dense"], weight: Floats) -> Floats:
        def of_band(start: int) -> Floats:
            band = slice(start, start + _BAND)
            values = np.vstack([part.values[:, band] for part in parts], dtype=np.float64)
            if parts[0].shift is not None:
                values -= parts[0].shift[band]
            return Dense(values.T).products(weight[band])

        if len(parts) == 1 and parts[0].is_loaded:
            return np.array(Dense(parts[0].values.T).products(weight)[1:, 1:])
        bands = map(of_band, range(0, len(weight), _BAND))
        return np.array(functools.reduce(operator.iadd, bands)[1:, 1:])

    def to_array(self) -> Floats:
        return self.values.astype(np.float64, copy=False)

    def compressed(self) -> Compressed:
        rows, columns = self.shape
        starts = np.arange(rows + 1, dtype=np.uint64) * np.uint64(columns)
        places = np.empty(self.shape, dtype=np.uint32)
        places[:] = np.arange(columns, dtype=np.uint32)
        return Compressed(
            read_only(starts), read_only(places.ravel()), read_only(self.to_array().ravel())
        )


@flat_kernel
def _add_column_sums(X: Layout, weight: Floats, out: Floats) -> None:
    X.sum_columns(weight, out)
