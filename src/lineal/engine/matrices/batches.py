"""Scaled rows, a batch at a time, for use inside kernels.

A batch is the rows `order[start:stop]`. Every kind offers the same three methods:

- `predict` writes z[k, r], output k of a linear model on the batch's row r;
- `add_to` adds factor * Σ slopes[k, r] * (row r) to the weights of each output k. It returns the
  next row's product with the new weights, or `UNFORESEEN` if that would take a pass of its own;
- `squared_norm` is that of the batch's row r.

The last two follow `predict` on the same batch, unless it was foreseen. Weights are one flat array,
in the order that `weight_order` names, and padded with zeros to a whole number of vectors.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, Reals
from lineal.engine.intrinsics import prefetch, prefetch_line
from lineal.engine.jit import flat_kernel, inlined, inlined_methods
from lineal.engine.matrices.compressed import Compressed, add_row, entry_ranges, first_entry
from lineal.engine.matrices.scaling import Scaling, Stored, row_major, scaled_sparse, tidy
from lineal.engine.matrices.sparse import Sparse
from lineal.engine.simd import (
    LANES,
    item,
    load,
    load64,
    rounded_for,
    store,
    total,
    with_lane,
    zeros,
)

UNFORESEEN = math.nan
# Shuffled rows wait on memory, so each is requested this many rows before its turn.
_ROWS_AHEAD, _SLOW_ROWS_AHEAD = 24, 4
# In a longer row, requests run this far ahead of the work instead.
_ENTRIES_AHEAD = 256

# Coefficients, a factor on all of them, and an intercept for each output.
Linear = tuple[Floats, float, Floats]


@inlined_methods
class DenseRows(NamedTuple):
    """Batches of one row, for one output. Rows are scaled as they are read, so X is never copied.

    A step would wait for the last one's weights to be written and read back. But
    x' · (w + move * x) is x' · w + move * (x' · x), and neither product needs `move`.
    """

    values: Reals
    shift: Floats
    scale: Floats
    is_identity: bool

    def scaled(self, i: int, j: int, count: int) -> Any:
        """A vector of row i, from column j on."""
        x = load64(self.values, i * len(self.scale) + j, count)
        if self.is_identity:
            return x
        return (x - load(self.shift, j, count)) * load(self.scale, j, count)

    def write_scaled(self, order: Indices, start: int, stop: int, part: slice, out: Reals) -> None:
        """Write that part of each row, one after another."""
        first, width = part.start, part.stop - part.start
        for r in range(stop - start):
            i = row_at(order, start + r)
            wanted = row_at(order, start + r + _SLOW_ROWS_AHEAD) * len(self.scale) + first
            for j in range(0, width, LANES):
                prefetch_line(self.values, wanted + j)
                x = self.scaled(i, first + j, width - j)
                store(out, r * width + j, width - j, rounded_for(out, x))
            prefetch_line(self.values, wanted + width - 1)

    def predict(self, order: Indices, start: int, stop: int, model: Linear, z: Floats) -> None:
        (coef, factor, intercept), i = model, row_at(order, start)
        products = zeros(coef)
        for j in range(0, len(coef), LANES):
            products += self.scaled(i, j, len(self.scale) - j) * load(coef, j, LANES)
        z[0, 0] = factor * total(products) + intercept[0]

    def add_to(
        self, order: Indices, start: int, stop: int, slopes: Floats, factor: float, coef: Floats
    ) -> float:
        rows, move = (row_at(order, start), row_at(order, stop)), factor * slopes[0, 0]
        if move == 0 and len(self.scale) > _ENTRIES_AHEAD:  # Only a long row repays the test.
            return UNFORESEEN
        wanted, last = upcoming(order, stop) * len(self.scale), (len(self.scale) - 1) & -LANES
        if len(self.scale) > _ENTRIES_AHEAD:
            wanted = rows[1] * len(self.scale) + _ENTRIES_AHEAD
        sums = zeros(coef), zeros(coef)
        for j in range(0, last, LANES):
            prefetch_line(self.values, wanted + j)
            sums = self.move_vector(rows, j, LANES, move, coef, sums)
        prefetch_line(self.values, wanted + last)
        prefetch_line(self.values, wanted + len(self.scale) - 1)
        products, overlap = self.move_vector(rows, last, len(self.scale) - last, move, coef, sums)
        return float(total(products) + move * total(overlap))

    def move_vector(
        self, rows: tuple[int, int], j: int, count: int, move: float, coef: Floats, sums: Any
    ) -> Any:
        x, next_x = self.scaled(rows[0], j, count), self.scaled(rows[1], j, count)
        w = load(coef, j, LANES)
        store(coef, j, LANES, w + move * x)
        return sums[0] + next_x * w, sums[1] + next_x * x

    def squared_norm(self, order: Indices, start: int, r: int) -> float:
        i, squares = row_at(order, start), zeros(self.scale)
        for j in range(0, len(self.scale), LANES):
            x = self.scaled(i, j, len(self.scale) - j)
            squares += x * x
        return float(total(squares))


@inlined_methods
class DenseBatches(NamedTuple):
    """Several rows or outputs at a time. The rows are scaled once, into `batch`."""

    rows: DenseRows
    batch: Floats

    def predict(self, order: Indices, start: int, stop: int, model: Linear, z: Floats) -> None:
        (coef, factor, intercept), width = model, len(self.rows.scale)
        self.rows.write_scaled(order, start, stop, slice(0, width), self.batch)
        for k in range(len(z)):
            for r in range(stop - start):
                row = self.batch[r * width : (r + 1) * width]
                z[k, r] = factor * _dot(row, coef[k * width :]) + intercept[k]

    def add_to(
        self, order: Indices, start: int, stop: int, slopes: Floats, factor: float, coef: Floats
    ) -> float:
        width = len(self.rows.scale)
        for k in range(len(slopes)):
            for r in range(stop - start):
                row = self.batch[r * width : (r + 1) * width]
                _add_multiple(factor * slopes[k, r], row, coef[k * width :])
        return UNFORESEEN

    def squared_norm(self, order: Indices, start: int, r: int) -> float:
        row = self.batch[r * len(self.rows.scale) : (r + 1) * len(self.rows.scale)]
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
    ) -> float:
        width = len(self.columns)
        for j in range(width):
            for k in range(len(slopes)):
                coef[k * width + j] += factor * _dot(self.columns[j], slopes[k])
        return UNFORESEEN

    def squared_norm(self, order: Indices, start: int, r: int) -> float:
        return float(self.squared_norms[r])


@inlined_methods
class SparseBatches(NamedTuple):
    """Compressed rows, already scaled. `outputs` is scratch space for one number per output."""

    X: Compressed
    outputs: Floats

    def row_times(self, i: int, coef: Floats, wanted: int) -> float:
        """Row i's product with `coef`, while asking for the entries from `wanted` on."""
        (_, columns, values), (first, middle, end) = self.X, entry_ranges(self.X, i)
        products, rest = zeros(values), 0.0
        for e in range(first, middle, LANES):
            prefetch_line(values, wanted + e - first)
            prefetch_line(columns, wanted + e - first)
            weights = zeros(values)
            for place in range(LANES):
                weights = with_lane(weights, place, coef[item(columns, e + place)])
            products += weights * load(values, e, end - e)
        for e in range(middle, end):
            rest += item(values, e) * coef[item(columns, e)]
        for more in range(wanted + middle - first, wanted + middle - first + 16, 8):
            prefetch_line(values, more)
            prefetch_line(columns, more)
        return float(total(products) + rest)

    def predict(self, order: Indices, start: int, stop: int, model: Linear, z: Floats) -> None:
        ((starts, columns, values), sums), (coef, factor, intercept) = self, model
        for r in range(stop - start):
            i = row_at(order, start + r)
            prefetch_line(starts, upcoming(order, start + r))
            wanted = first_entry(self.X, row_at(order, start + r + _SLOW_ROWS_AHEAD))
            if len(z) == 1:
                z[0, r] = factor * self.row_times(i, coef, wanted) + intercept[0]
            else:
                for k in range(len(sums)):
                    sums[k] = 0.0
                for e in range(starts[i], starts[i + 1]):
                    first = columns[e] * len(sums)
                    _add_multiple(values[e], coef[first : first + len(sums)], sums)
                for k in range(len(sums)):
                    z[k, r] = factor * sums[k] + intercept[k]
                count = first_entry(self.X, i + 1) - first_entry(self.X, i)
                prefetch(values, wanted, count)
                prefetch(columns, wanted, count)

    def add_to(
        self, order: Indices, start: int, stop: int, slopes: Floats, factor: float, coef: Floats
    ) -> float:
        (starts, columns, values), moves = self
        for r in range(stop - start):
            i, move = order[start + r], factor * slopes[0, r]
            if len(slopes) > 1:
                for k in range(len(slopes)):
                    moves[k] = factor * slopes[k, r]
                for e in range(starts[i], starts[i + 1]):
                    _add_multiple(values[e], moves, coef[columns[e] * len(moves) :])
            elif move != 0:
                add_row(self.X, i, move, coef)
        return UNFORESEEN

    def squared_norm(self, order: Indices, start: int, r: int) -> float:
        i = order[start + r]
        row = self.X.values[self.X.starts[i] : self.X.starts[i + 1]]
        return _dot(row, row)


Batches = DenseRows | DenseBatches | DenseWhole | SparseBatches


def batches(
    X: Stored, scaling: Scaling, parts: list[Indices], size: int | None, outputs: int
) -> list[Batches]:
    """A reader for each set of rows. A `size` of None makes each set one batch, in its order."""
    if isinstance(X, Sparse):
        return [SparseBatches(scaled_sparse(X, scaling).arrays, np.empty(outputs))] * len(parts)
    if size is not None:
        rows = DenseRows(row_major(X), *scaling)
        if size == outputs == 1 and X.shape[1] > 0:  # Rotating can leave no column.
            return [rows] * len(parts)
        return [DenseBatches(rows, np.empty(min(size, X.shape[0]) * X.shape[1]))] * len(parts)
    return [_whole(X.values if len(parts) == 1 else X.values[rows], scaling) for rows in parts]


def spaced_outputs(X: Stored, step: int, coef: Floats, intercept: Floats) -> Floats:
    """z[k, r] for the rows 0, step, 2 * step and so on. `coef` has a row per output."""
    if isinstance(X, Sparse):
        rows = np.arange(0, X.shape[0], step)
        z, reader = np.empty((len(coef), len(rows))), SparseBatches(X.arrays, np.empty(len(coef)))
        _predict(reader, rows, (coef.ravel("F"), 1.0, intercept), z)
        return z
    with np.errstate(over="ignore", invalid="ignore"):
        outputs: Floats = coef @ X.values[::step].T + intercept[:, None]
    return outputs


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


def _whole(values: Reals, scaling: Scaling) -> DenseWhole:
    columns = np.subtract(values.T, scaling.shift[:, None], dtype=np.float64, order="C")
    columns *= scaling.scale[:, None]
    return DenseWhole(columns, np.einsum("jr,jr->r", columns, columns))


@flat_kernel
def _predict(X: SparseBatches, rows: Indices, model: Linear, z: Floats) -> None:
    X.predict(rows, 0, len(rows), model, z)


@inlined
def upcoming(order: Indices, position: int) -> int:
    """The row to request from memory while working at `position`."""
    return row_at(order, position + _ROWS_AHEAD)


@inlined
def row_at(order: Indices, position: int) -> int:
    """The last row stands for any past the end."""
    return int(item(order, min(position, len(order) - 1)))


@inlined
def _dot(short: Floats, long: Floats) -> float:
    products = 0.0
    for j in range(len(short)):
        products += short[j] * long[j]
    return products


@inlined
def _add_multiple(factor: float, short: Floats, long: Floats) -> None:
    if factor != 0:
        for j in range(len(short)):
            long[j] += factor * short[j]
