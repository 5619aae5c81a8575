"""Running moments of columns, and the change of units that gradient descent trains in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineal.engine.arrays import Floats, Indices, Mask, read_only
from lineal.engine.jit import kernel
from lineal.engine.matrices.dense import Dense
from lineal.engine.matrices.sparse import Sparse
from lineal.engine.matrices.sweep import Compressed

Stored = Dense | Sparse
Reals = NDArray[Any]  # float32 or float64


class UnusableValues(ArithmeticError):
    """X holds NaN, infinity or values whose squares overflow."""


class Scaling(NamedTuple):
    """Columns become (x - shift) * scale."""

    shift: Floats
    scale: Floats

    @classmethod
    def identity(cls, n_columns: int) -> "Scaling":
        return cls(np.zeros(n_columns), np.ones(n_columns))

    @property
    def is_identity(self) -> bool:
        return not self.shift.any() and bool((self.scale == 1).all())

    def columns(self, values: NDArray[Any]) -> Floats:
        scaled: Floats = (values - self.shift) * self.scale
        return scaled

    def apply(self, coef: Reals, intercept: Reals) -> tuple[Floats, Floats]:
        """The weights that give the same outputs on scaled columns. `coef` has a row per output."""
        return coef / self.scale, intercept + coef @ self.shift

    def undo(self, coef: Reals, intercept: Reals) -> tuple[Floats, Floats]:
        """The inverse of `apply`."""
        raw = coef * self.scale
        return raw, intercept - raw @ self.shift


class RunningMoments(NamedTuple):
    """Weighted statistics of each column. `filled` is the share of entries that are not zero."""

    weight: float
    mean: Floats
    variance: Floats
    filled: Floats
    # Only columns far from zero need centring. These are at least a quarter full, so sparse rows
    # stay sparse, and the choice does not depend on how X is stored.
    far_from_zero: Mask

    @classmethod
    def of(cls, X: Stored, weight: Floats) -> "RunningMoments":
        # Sums are taken about one of the rows, so a large offset cancels no digits.
        heaviest = int(weight.argmax())
        origin = X.take_rows(slice(heaviest, heaviest + 1)).to_array()[0].astype(np.float64)
        sums = np.zeros((4, X.shape[1]))
        if isinstance(X, Sparse):
            _add_sparse_sums(*X.arrays, read_only(weight), origin, sums)
        else:
            _add_dense_sums(row_major(X), read_only(weight), origin, sums)
        if not np.isfinite(sums).all():
            raise UnusableValues
        total = float(weight.sum())
        offset, square, filled, _ = sums / total
        mean, variance = origin + offset, np.maximum(square - offset**2, 0.0)
        return cls(total, mean, variance, filled, np.abs(mean) > np.sqrt(variance / 3))

    def after(self, earlier: "RunningMoments | None") -> "RunningMoments":
        """The moments of the earlier rows and these together."""
        if earlier is None:
            return self
        total = earlier.weight + self.weight
        share, move = self.weight / total, self.mean - earlier.mean
        mean = earlier.mean + share * move
        variance = (1 - share) * (earlier.variance + share * move**2) + share * self.variance
        filled = (1 - share) * earlier.filled + share * self.filled
        # Once far, always far: a borderline column must not change its units back and forth.
        far = earlier.far_from_zero | (np.abs(mean) > np.sqrt(variance / 3))
        return RunningMoments(total, mean, variance, filled, far)

    def shift(self, centre: bool) -> Floats:
        return np.where(self.far_from_zero & centre, self.mean, 0.0)

    def mean_square(self, shift: Floats) -> Floats:
        return self.variance + (self.mean - shift) ** 2


def inverse_root(squares: Floats) -> Floats:
    """The scale that brings each square to 1. A column of zeros is left as it is."""
    return 1 / np.sqrt(np.where(squares > 0, squares, 1.0))


def row_major(X: Dense) -> NDArray[Any]:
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
def _add_dense_sums(values: NDArray[Any], weight: Floats, origin: Floats, out: Floats) -> None:
    sums, squares, filled = out[0], out[1], out[2]
    for i in range(len(weight)):
        row, w = values[i], weight[i]
        for j in range(len(row)):
            offset = row[j] - origin[j]
            sums[j] += w * offset
            squares[j] += w * offset * offset
            filled[j] += w if row[j] != 0 else 0.0


@kernel
def _add_sparse_sums(
    starts: Indices, columns: Indices, values: Floats, weight: Floats, origin: Floats, out: Floats
) -> None:
    sums, squares, filled, stored = out[0], out[1], out[2], out[3]
    total = 0.0
    for i in range(len(weight)):
        w = weight[i]
        total += w
        for e in range(starts[i], starts[i + 1]):
            j = columns[e]
            offset = values[e] - origin[j]
            sums[j] += w * offset
            squares[j] += w * offset * offset
            filled[j] += w if values[e] != 0 else 0.0
            stored[j] += w
    for j in range(len(origin)):
        absent = total - stored[j]  # Exactly 0 for a full column: both were summed alike.
        sums[j] -= absent * origin[j]
        squares[j] += absent * origin[j] ** 2


@kernel
def _scale_sparse(
    X: Compressed, scaling: Scaling, shifted: Indices, slot: Indices, out: Compressed
) -> None:
    """A row starts with its shifted columns. `slot` is each column's place among those, or -1."""
    (starts, columns, values), (shift, scale) = X, scaling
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
