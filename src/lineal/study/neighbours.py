"""k nearest neighbours, as a yardstick that assumes no shape for the answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from lineal.study.examples import Examples
from lineal.study.records import Outputs
from lineal.tables.table import Indices, Matrix

MOST_REMEMBERED = 20_000
_WIDEST_DENSE = 400  # up to here, distances are quicker between dense rows


class Neighbours:
    """Remembers some rows, with the `scaled` columns at unit variance.

    Columns are centred first. Distances come from |a|² - 2ab + |b|², in which a large common
    offset would round the differences away.
    """

    def __init__(self, rows: Examples, scaled: Sequence[bool]) -> None:
        self.rows = rows.sample(MOST_REMEMBERED)
        X, (self.centre, deviation) = self.rows.X, self.rows.moments()
        self.scale = np.where(np.asarray(scaled) & (deviation > 0), deviation, 1)
        if not isinstance(X, np.ndarray):
            # A column that is mostly zeros has no offset to speak of, and centring would fill it.
            self.centre *= np.bincount(X.indices, minlength=X.shape[1]) > len(self.rows) / 2
        self.index = NearestNeighbors(algorithm="brute").fit(self._placed(X))

    def outputs(self, X: Matrix, counts: Sequence[int]) -> list[Outputs]:
        """The answers for these rows, by each number of neighbours."""
        most = min(max(counts), len(self.rows))
        nearest = self.index.kneighbors(self._placed(X), most, return_distance=False)
        return [self._vote(nearest[:, :count]) for count in counts]

    def _placed(self, X: Any) -> Matrix:
        if sparse.issparse(X) and X.shape[1] > _WIDEST_DENSE:
            offsets = sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array([self.centre])
            return sparse.csr_array((X - offsets).multiply(1 / self.scale))
        return ((X.toarray() if sparse.issparse(X) else X) - self.centre) / self.scale

    def _vote(self, nearest: Indices) -> Outputs:
        data = self.rows.data
        y, votes = data.y[nearest], data.weights_or_ones[nearest]
        votes /= votes.sum(axis=1, keepdims=True)
        if not data.n_classes:
            return Outputs((votes * y).sum(axis=1))
        shares = np.zeros((len(y), data.n_classes))
        np.add.at(shares, (np.arange(len(y))[:, None], y), votes)
        return Outputs(shares.argmax(axis=1), shares, shares)
