"""Principal axes: a rotation that takes the correlation out of columns.

A rotation keeps |w|², so an L2 penalty means the same along the axes as along the columns.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lineal.engine.arrays import Floats, Reals
from lineal.engine.matrices.batches import entries_per_row
from lineal.engine.matrices.dense import Dense
from lineal.engine.matrices.running_moments import RunningMoments
from lineal.engine.matrices.scaling import Stored, inverse_root

# Rotating costs columns² for each row, and fills in the zeros of sparse rows.
_MOST_COLUMNS, _MOST_COLUMNS_PER_ENTRY = 512, 16
# Descent crawls along a mix of unit columns that has less variance than this.
_SLOW = 0.05
_ROUNDING = 1e-14
_SAMPLE_ROWS, _ROWS_PER_PIECE = 500, 4096


class Axes(NamedTuple):
    """Rows become (x - centre) @ directions. Directions in which no row varies are left out."""

    centre: Floats
    directions: Floats

    def rows(self, X: Stored) -> Dense:
        turned = np.empty((X.shape[0], self.directions.shape[1]))
        for piece in _pieces(X):
            np.dot(X.take_rows(piece).to_array() - self.centre, self.directions, out=turned[piece])
        return Dense(turned)

    def apply(self, coef: Reals, intercept: Reals) -> tuple[Floats, Floats]:
        """The weights that give the same outputs on the axes. `coef` has a row per output."""
        return coef @ self.directions, intercept + coef @ self.centre

    def undo(self, coef: Reals, intercept: Reals) -> tuple[Floats, Floats]:
        """The inverse of `apply`."""
        raw = coef @ self.directions.T
        return raw, intercept - raw @ self.centre


def needs_rotating(X: Stored, weight: Floats, centred: bool) -> bool:
    """Whether a sample of the rows shows strong correlation, and rotating is affordable."""
    rows, width = np.flatnonzero(weight), X.shape[1]
    # With few rows to a column, correlation arises by chance.
    if not 1 < width <= min(_MOST_COLUMNS, len(rows) // 2):
        return False
    if width > _MOST_COLUMNS_PER_ENTRY and width > _MOST_COLUMNS_PER_ENTRY * entries_per_row(X):
        return False
    rows = rows[:: max(len(rows) // max(_SAMPLE_ROWS, 4 * width), 1)]
    sample, weight = X.take_rows(rows).to_array().astype(np.float64), weight[rows]
    with np.errstate(over="ignore", invalid="ignore"):
        if centred:
            sample -= sample[0].copy()  # Leaves a constant column exactly 0.
            sample -= weight @ sample / weight.sum()
        sample *= np.sqrt(weight)[:, None]
        products = sample.T @ sample
    if not np.isfinite(products).all():
        return False  # Training goes on to refuse these values.
    scale = inverse_root(products.diagonal())
    variances = np.linalg.eigvalsh(products * scale * scale[:, None])
    # Exact dependence, as among all the dummies of a factor, slows nothing.
    return bool(((variances > _ROUNDING * variances[-1]) & (variances < _SLOW)).any())


def principal_axes(X: Stored, weight: Floats, moments: RunningMoments, centred: bool) -> Axes:
    """From a QR factor of the rows, as their products would lose the flattest directions."""
    origin, share = np.zeros(X.shape[1]), weight / moments.weight
    centre = moments.mean if centred else origin
    varying = np.flatnonzero(moments.mean_square(centre))
    factor = np.zeros((len(varying), len(varying)))
    for piece in _pieces(X):
        rows = (X.take_rows(piece).to_array() - centre)[:, varying] * np.sqrt(share[piece, None])
        factor = np.asarray(np.linalg.qr(np.vstack([factor, rows]), mode="r"))
    # Jacobi's SVD stays accurate when the columns' units are far apart. The usual one does not.
    right = lapack.dgejsv(factor, joba=0, jobu=3, jobv=0)[2]
    spreads = np.linalg.norm(factor @ right, axis=0)
    real = spreads > _ROUNDING * np.sqrt(moments.mean_square(origin)[varying] @ right**2)
    directions = np.zeros((X.shape[1], real.sum()))
    directions[varying] = right[:, real]
    return Axes(centre, directions)


def _pieces(X: Stored) -> list[slice]:
    starts = range(0, X.shape[0], _ROWS_PER_PIECE)
    return [slice(start, min(start + _ROWS_PER_PIECE, X.shape[0])) for start in starts]
