"""Blocks of features, side by side, as one dense or sparse matrix."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from lineal.tables import limits
from lineal.tables.table import Floats, Indices


class Dummies(NamedTuple):
    """`width` features of which a row has the one at its position, or none if that is below 0."""

    positions: Indices
    width: int


# A vector is one feature.
Block: TypeAlias = Floats | Dummies | sparse.csr_matrix


def width_of(block: Block) -> int:
    if isinstance(block, Dummies):
        return block.width
    return 1 if block.ndim == 1 else int(block.shape[1])


def fill_dense(blocks: list[Block], zeros: Floats) -> None:
    offset = 0
    for block in blocks:
        if isinstance(block, Dummies):
            rows = np.flatnonzero(block.positions >= 0)
            zeros[rows, offset + block.positions[rows]] = 1
        elif isinstance(block, np.ndarray):
            zeros[:, offset] = block
        else:
            zeros[:, offset : offset + width_of(block)] = block.toarray()
        offset += width_of(block)


def side_by_side(blocks: list[Block], n_rows: int) -> sparse.csr_array:
    parts = []
    for is_sparse, run in groupby(blocks, key=sparse.issparse):
        alike = list(run)
        parts += alike if is_sparse else [_one_entry_each(alike, n_rows)]
    return sparse.csr_array(parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr"))


def one_under_another(chunks: Iterable[sparse.csr_array], width: int) -> sparse.csr_array:
    """Unlike `sparse.vstack`, this never holds the entries twice."""
    values, columns, lengths = bytearray(), bytearray(), [np.zeros(1, np.int32)]
    for chunk in chunks:
        values += chunk.data.data
        columns += chunk.indices.astype(np.int32, copy=False).data
        lengths.append(np.diff(chunk.indptr))
        limits.MATRIX_ENTRIES.check(len(values) // 8)
    starts = np.concatenate(lengths).cumsum(dtype=np.int32)
    parts = np.frombuffer(values), np.frombuffer(columns, np.int32), starts
    return sparse.csr_array(parts, shape=(len(starts) - 1, width))


def _one_entry_each(blocks: list[Block], n_rows: int) -> sparse.csr_array:
    values = np.empty((len(blocks), n_rows))
    columns = np.empty((len(blocks), n_rows), dtype=np.int32)
    offset = 0
    for slot, block in enumerate(blocks):
        if isinstance(block, Dummies):
            values[slot], columns[slot] = block.positions >= 0, offset + block.positions.clip(0)
        else:
            values[slot], columns[slot] = block, offset
        offset += width_of(block)
    starts = np.arange(n_rows + 1, dtype=np.int32) * len(blocks)
    matrix = sparse.csr_array((values.T.ravel(), columns.T.ravel(), starts), (n_rows, offset))
    matrix.eliminate_zeros()
    return matrix
