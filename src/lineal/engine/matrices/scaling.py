"""The change of units that gradient descent trains in."""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, Reals, read_only
from lineal.engine.jit import kernel
from lineal.engine.matrices.compressed import Compressed
from lineal.engine.matrices.dense import Dense
from lineal.engine.matrices.sparse import Sparse

Stored = Dense | Sparse


class Scaling(NamedTuple):
    """Columns become (x - shift) * scale."""

    shift: Floats
    scale: Floats
    is_identity: bool = False

    @classmethod
    def identity(cls, n_columns: int) -> "Scaling":
        return cls(np.zeros(n_columns), np.ones(n_columns), is_identity=True)

    def columns(self, values: Reals) -> Floats:
        scaled: Floats = (values - self.shift) * self.scale
        return scaled

    def apply(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """The weights that give the same outputs on scaled columns. `coef` has a row per output."""
        if self.is_identity:
            return coef, intercept
        return coef / self.scale, intercept + coef @ self.shift

    def undo(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """The inverse of `apply`."""
        if self.is_identity:
            return coef.copy("K"), intercept.copy()
        raw = coef * self.scale
        return raw, intercept - raw @ self.shift


def inverse_root(squares: Floats) -> Floats:
    """The scale that brings each square to 1. A column of zeros is left as it is."""
    return 1 / np.sqrt(np.where(squares > 0, squares, 1.0))


def row_major(X: Dense) -> Reals:
    """The values in one of the two forms that kernels are compiled for, copied only if need be."""
    single = X.values.dtype == np.float32
    return read_only(np.ascontiguousarray(X.values, dtype=np.float32 if single else np.float64))


def tidy(X: Stored) -> Stored:
    """X in the form that moments and row readers need, so that neither converts it again."""
    return X.without_repeats() if isinstance(X, Sparse) else Dense(row_major(X))


def scaled_sparse(X: Sparse, scaling: Scaling) -> Sparse:
    """(X - shift) * scale, with an entry in every row for each shifted column."""
    if scaling.is_identity:
        return X
    shifted, starts = np.flatnonzero(scaling.shift), X.arrays.starts
    slot = np.full(X.n_columns, -1, dtype=np.int32)
    slot[shifted] = np.arange(len(shifted))
    room = int(starts[-1] - starts[0]) + X.shape[0] * len(shifted)
    scaled = Compressed(np.zeros_like(starts), np.empty(room, np.uint32), np.empty(room))
    _scale_sparse(X.arrays, scaling, shifted, slot, scaled)
    return Sparse(Compressed(*map(read_only, scaled)), X.n_columns)


@kernel
def _scale_sparse(
    X: Compressed, scaling: Scaling, shifted: Indices, slot: Indices, out: Compressed
) -> None:
    """A row starts with its shifted columns. `slot` is each column's place among those, or -1."""
    (starts, columns, values), (shift, scale, _) = X, scaling
    new_starts, new_columns, new_values = out
    end = 0
    for i in range(len(starts) - 1):
        first = end
        for j in shifted:
            new_columns[end], new_values[end] = j, -shift[j] * scale[j]
            end += 1
        for e in range(starts[i], starts[i + 1]):
            j = columns[e]
            place = end if slot[j] < 0 else first + slot[j]
            new_columns[place], new_values[place] = j, (values[e] - shift[j]) * scale[j]
            end += slot[j] < 0
        new_starts[i + 1] = end
