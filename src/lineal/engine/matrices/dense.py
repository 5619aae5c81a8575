"""A NumPy array of any layout and real type, read in place."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices, read_only
from lineal.engine.caching import cached
from lineal.engine.intrinsics import prefetch
from lineal.engine.jit import flat_kernel, inlined
from lineal.engine.matrices.base import Size
from lineal.engine.matrices.sweep import NOTHING, Compressed, Response, Strided, gather, sweep

_CHUNK_ENTRIES = 1 << 17
# Up to this size a converted copy is made once. Past it, chunks are converted as they are read.
_COPY_ENTRIES = 1 << 21
# Reading an entry from memory takes as long as this many multiply-adds inside BLAS.
_READ_COST = 10
_TILE_ENTRIES = 2048
# Past this many columns, it pays to look for coefficients of 0 and to avoid BLAS's copies.
_WIDE = 1000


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

    @cached
    def is_loaded(self) -> bool:
        strides = self.values.strides
        in_lines = 8 in strides and min(strides) > 0 and self.values.flags.aligned
        return self.shift is None and self.values.dtype == np.float64 and in_lines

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

    def sweep(self, response: Response, coef: Floats, total: Floats | None) -> float:
        X, width = self._strided, coef.shape[1]
        rows = max(16, min(128, _TILE_ENTRIES // len(coef) // 4 * 4)) if X.by_rows else 1024
        tile = np.empty((width, rows))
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
        if width <= 2:  # For more than one, BLAS would copy X first.
            for k in range(width):
                out[:, k] += np.ascontiguousarray(values[:, k]) @ self.values
        elif width <= 12 and self.shape[1] > _WIDE:
            total = np.zeros(out.size)
            gather(self._strided, np.array(values.T, order="C"), total)
            out += total.reshape(width, -1).T
        else:
            out += (values.T @ self.values).T

    @cached
    def _strided(self) -> Strided:
        values = self.values
        by_rows = values.strides[1] == 8 or values.shape[1] <= 1
        lines = values if by_rows else values.T
        if lines.flags.c_contiguous:
            return Strided(read_only(lines.ravel()), lines.shape[1], values.shape[1], by_rows)
        stride = lines.strides[0] // 8
        span = (len(lines) - 1) * stride + lines.shape[1]
        return Strided(
            as_strided(lines, (span,), (8,), writeable=False), stride, values.shape[1], by_rows
        )

    def add_gram(self, weight: Floats, out: Floats) -> None:
        unweighted = weight[0] == 1 and (weight == 1).all()
        scaled = self.values if unweighted else self._scaled(weight)[:, 1:]
        out += scaled.T @ scaled

    def add_bordered_gram(self, weight: Floats, out: Floats) -> None:
        scaled = self._scaled(weight)
        out += scaled.T @ scaled

    def _scaled(self, weight: Floats) -> Floats:
        """The rows of [1 X] that have weight, times its square root."""
        scaled = np.empty((len(weight), 1 + self.shape[1]))
        return scaled[: _write_scaled(self._strided, read_only(weight), scaled)]

    def add_column_sums(self, weight: Floats, out: Floats) -> None:
        X = self._strided
        if X.by_rows:
            _add_column_sums(X.values, X.stride, read_only(weight), out)
        else:
            for rows in self.ranges(32):
                out[0] += weight[rows] @ self.values[rows]
                squares = np.square(self.values[rows])
                out[1] += weight[rows] @ squares
                np.maximum(out[2], np.sqrt(squares.max(axis=0)), out=out[2])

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


@flat_kernel
def _write_scaled(X: Strided, weight: Floats, out: Floats) -> int:
    count = 0
    for i in range(len(weight)):
        if weight[i] != 0:
            root, row = math.sqrt(weight[i]), out[count, 1:]
            out[count, 0] = root
            if X.by_rows:
                values = X.values[i * X.stride :]
                for j in range(len(row)):
                    row[j] = root * values[j]
            else:
                for j in range(len(row)):
                    row[j] = root * X.values[j * X.stride + i]
            count += 1
    return count


@flat_kernel
def _add_column_sums(values: Floats, stride: int, weight: Floats, out: Floats) -> None:
    sums, squares, extent, last = out[0], out[1], out[2], len(weight) - 1
    for i in range(0, len(weight), 3):  # Several rows share each load and store of the sums.
        a, b = values[i * stride :], values[min(i + 1, last) * stride :]
        c, u = values[min(i + 2, last) * stride :], weight[i]
        v, w = weight[i + 1] if i + 1 <= last else 0.0, weight[i + 2] if i + 2 <= last else 0.0
        for line in range(i + 12, i + 15):
            prefetch(values, line * stride, min(len(sums), 256))
        for j in range(len(sums)):
            x, y, z = a[j], b[j], c[j]
            sums[j] += u * x + v * y + w * z
            squares[j] += u * x * x + v * y * y + w * z * z
            extent[j] = _larger(_larger(extent[j], abs(x)), _larger(abs(y), abs(z)))


@inlined
def _larger(a: float, b: float) -> float:
    return a if a > b else b  # One instruction, where `max` must take care of NaN.
