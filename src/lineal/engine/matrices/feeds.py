"""Scaled rows as the input of a layer of neurons, a batch at a time, for use inside kernels.

`batch` lists the batch's rows. Both kinds offer the same three methods:

- `feed` adds to z the products with `coef` of the batch's rows from the `first` on;
- `transpose` prepares the batch for `feed_back`, and may run while `feed` does;
- `feed_back` writes to `out` the products with `slopes` of the batch's columns from the `first` on.

Neither z nor `out` may have more than `TILE` rows.
"""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Indices, Reals
from lineal.engine.jit import inlined_methods
from lineal.engine.matrices.batches import DenseRows
from lineal.engine.matrices.compressed import Compressed
from lineal.engine.matrices.multiplication import (
    View,
    multiply,
    multiply_sparse,
    rows_of,
    some_rows,
    transposed,
)
from lineal.engine.matrices.scaling import Scaling, Stored, row_major, scaled_sparse
from lineal.engine.matrices.sparse import Sparse

# A square of this side stays in cache.
TILE = 128


class FeedRoom(NamedTuple):
    """One thread's scratch space."""

    tile: Reals
    panel: Reals


@inlined_methods
class DenseFeed(NamedTuple):
    """Each tile is scaled anew on its way back, which costs less than fetching it from memory."""

    rows: DenseRows

    def feed(self, batch: Indices, first: int, coef: View, z: View, room: FeedRoom) -> None:
        for j in range(0, coef.n_rows, TILE):
            width = min(TILE, coef.n_rows - j)
            self.rows.write_scaled(batch, first, first + z.n_rows, slice(j, j + width), room.tile)
            tile = rows_of(room.tile, 0, z.n_rows, width)
            multiply(tile, some_rows(coef, j, width), z, True, room.panel)

    def transpose(self, batch: Indices) -> None:
        pass

    def feed_back(
        self, batch: Indices, first: int, slopes: View, out: View, room: FeedRoom
    ) -> None:
        for i in range(0, len(batch), TILE):
            count = min(TILE, len(batch) - i)
            self.rows.write_scaled(batch, i, i + count, slice(first, first + out.n_rows), room.tile)
            tile = transposed(rows_of(room.tile, 0, count, out.n_rows))
            multiply(tile, some_rows(slopes, i, count), out, i > 0, room.panel)


@inlined_methods
class SparseFeed(NamedTuple):
    """`by_column` is room for the transposed batch, and `counting` runs from 0 over the columns."""

    rows: Compressed
    by_column: Compressed
    counting: Indices

    def feed(self, batch: Indices, first: int, coef: View, z: View, room: FeedRoom) -> None:
        multiply_sparse(self.rows, batch[first : first + z.n_rows], coef, z, True)

    def transpose(self, batch: Indices) -> None:
        """A counting sort, which fills each column from its end back to its start."""
        (starts, columns, values), (places, new_rows, new_values) = self.rows, self.by_column
        one = np.uint64(1)
        for j in range(len(places)):
            places[j] = 0
        for i in batch:
            for e in range(starts[i], starts[i + 1]):
                places[columns[e]] += one
        for j in range(1, len(places)):
            places[j] += places[j - 1]
        for r, i in enumerate(batch):
            for e in range(starts[i], starts[i + 1]):
                place = places[columns[e]] = places[columns[e]] - one
                new_rows[place], new_values[place] = r, values[e]

    def feed_back(
        self, batch: Indices, first: int, slopes: View, out: View, room: FeedRoom
    ) -> None:
        columns = self.counting[first : first + out.n_rows]
        multiply_sparse(self.by_column, columns, slopes, out, False)


Feed = DenseFeed | SparseFeed


def feed_of(X: Stored, scaling: Scaling, batch_size: int) -> tuple[Feed, np.dtype]:
    """The feed, and the precision that it works in."""
    if not isinstance(X, Sparse):
        rows = DenseRows(row_major(X), *scaling)
        return DenseFeed(rows), rows.values.dtype
    arrays = scaled_sparse(X, scaling).arrays
    most = int(np.sort(np.diff(arrays.starts))[-batch_size:].sum())
    places = np.empty(X.shape[1] + 1, np.uint64)
    by_column = Compressed(places, np.empty(most, np.uint32), np.empty(most))
    return SparseFeed(arrays, by_column, np.arange(X.shape[1])), arrays.values.dtype
