"""Which columns a model leans on: how much its held-out score suffers when one is shuffled."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lineal.study.examples import Examples
from lineal.study.shapes import largest
from lineal.tables.table import Floats, Matrix

_SHORTLIST = 30
# Few rows are each shuffled several times, so that the answer does not hang on one shuffle.
_FEWEST_SWAPS = 2_000
_MOST_ENTRIES = 1_000_000


class Importance(NamedTuple):
    """The columns that matter most, each with how much worse `metric` gets without it."""

    metric: str
    losses: dict[str, float]


def find_importance(model: Any, columns: list[str], test: Examples) -> Importance:
    """`columns` names the column that each feature came from."""
    names, owners = np.unique(np.array(columns, dtype=object), return_inverse=True)
    n_rows = len(test)
    copies = max(min(_FEWEST_SWAPS // n_rows, _MOST_ENTRIES // max(test.X.size, 1)), 1)
    rows = test[np.tile(np.arange(n_rows), copies)]
    donors = rows.X[np.random.default_rng(0).permutation(len(rows))]
    intact = rows.scores(model)
    metric = next(m for m in ("r2", "rmse", "log_loss", "accuracy") if intact.get(m) is not None)
    sign = -1 if metric in ("r2", "accuracy") else 1

    def loss(owner: int) -> float:
        shuffled = Examples(_swapped(rows.X, donors, owners == owner), rows.data)
        return sign * ((shuffled.scores(model)[metric] or 0) - (intact[metric] or 0))

    shortlist = largest(np.bincount(owners, _reach(model, rows) ** 2).astype(float), _SHORTLIST)
    losses = {str(names[owner]): loss(int(owner)) for owner in shortlist}
    ranked = sorted(losses.items(), key=lambda pair: -pair[1])
    return Importance(metric, {name: lost for name, lost in ranked if lost > 0})


def _reach(model: Any, rows: Examples) -> Floats:
    """How far each feature moves the neurons that it feeds."""
    weights = np.atleast_2d(model.coef_).T if hasattr(model, "coef_") else model.coefs_[0]
    return np.asarray(np.linalg.norm(weights, axis=1) * rows.moments()[1])


def _swapped(X: Any, donors: Any, features: Any) -> Matrix:
    if not sparse.issparse(X):
        return np.where(features, donors, X)
    return sparse.csr_array(X.multiply(~features) + donors.multiply(features))
