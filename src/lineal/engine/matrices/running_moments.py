"""The statistics of columns that a stream keeps from one batch to the next, and a model file holds.

Exact fits use `moments`, whose raw sums need a second pass if a column lies far from zero. A stream
cannot go back, so this keeps means and variances, and merges them.
"""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, Mask, Reals, UnusableValuesError, read_only
from lineal.engine.jit import kernel
from lineal.engine.matrices.scaling import Stored, row_major
from lineal.engine.matrices.sparse import Sparse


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
            raise UnusableValuesError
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


@kernel
def _add_dense_sums(values: Reals, weight: Floats, origin: Floats, out: Floats) -> None:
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
