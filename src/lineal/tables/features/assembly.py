"""Blocks of features, side by side, as one dense or sparse matrix."""

from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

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


def stack_sparse(blocks: list[Block], n_rows: int) -> sparse.csr_array:
    parts = []
    for is_sparse, run in groupby(blocks, key=sparse.issparse):
        alike = list(run)
        parts += alike if is_sparse else [_one_entry_each(alike, n_rows)]
    return sparse.csr_array(sparse.hstack(parts, format="csr"))


def _one_entry_each(blocks: list[Block], n_rows: int) -> sparse.csr_array:
    values = np.empty((len(blocks), n_rows))
    columns = np.empty((len(blocks), n_rows), dtype=np.int32)
    offset = 0
    for slot, block in enumerate(blocks):
        if isinstance(block, Dummies):
            values[slot], columns[slot] = block.positions >= 0, offset + block.positions
        else:
            values[slot], columns[slot] = block, offset
        offset += width_of(block)
    stored = values.T != 0
    starts = np.append(0, stored.sum(axis=1).cumsum()).astype(np.int32)
    return sparse.csr_array((values.T[stored], columns.T[stored], starts), shape=(n_rows, offset))
