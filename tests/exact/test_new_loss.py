"""A loss defined outside the package works with every penalty, matrix and fold."""

import math
from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import PoissonRegressor

from lineal.engine import paths
from lineal.engine.folds import CrossValidation, Partition
from lineal.engine.jit import inlined_methods
from lineal.engine.matrices.rows import Block, LocalRows, as_matrix
from lineal.engine.penalty import Penalty
from lineal.engine.solution import Effort

EFFORT = Effort(1e-8, 100)


@inlined_methods
class Poisson(NamedTuple):
    outputs: int = 1

    def value(self, y, z):
        return math.exp(z) - y + (y * (math.log(y) - z) if y > 0 else 0.0)

    def slope(self, y, z):
        return math.exp(z) - y

    def curvature(self, y, z):
        return math.exp(z)

    def link(self, mean):
        return np.log(mean)


def counts(n_rows, n_columns, storage=np.asarray):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = rng.poisson(np.exp(1 + 0.5 * X[:, 0] - 0.3 * X[:, 1])).astype(float)
    return X, y, LocalRows.split(Block(as_matrix(storage(X)), y[:, None], np.ones(n_rows)))


def penalty(l1_ratio, n_columns):
    return Penalty(l1_ratio, np.ones(n_columns), np.zeros(n_columns, bool), False, False)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
@pytest.mark.parametrize("shape", [(300, 6), (60, 400)])
def test_paths_meet_the_optimality_conditions(shape, l1_ratio, storage):
    X, y, rows = counts(*shape, storage)
    net, strengths = penalty(l1_ratio, shape[1]), np.array([1.0, 0.3, 0.1])
    problem = paths.prepare(rows, Poisson(), True, net, strengths)
    path = paths.solve_path(problem, net.terms(problem), strengths, None, EFFORT)
    for strength, solution in zip(strengths, path, strict=True):
        intercept, w = solution.coef[0, 0], solution.coef[1:, 0]
        slope = np.exp(X @ w + intercept) - y
        pull = -X.T @ slope / len(y) - strength * (1 - l1_ratio) * w
        assert slope.mean() == pytest.approx(0, abs=1e-4)
        assert pull[w != 0] == pytest.approx(strength * l1_ratio * np.sign(w[w != 0]), abs=1e-4)
        assert np.abs(pull).max() <= strength * l1_ratio + 1e-4


def test_folds_score_as_scikit_learn_does():
    X, y, rows = counts(300, 6)
    folds, net, strengths = np.arange(300) % 3, penalty(0.0, 6), np.array([0.1])
    search = CrossValidation(
        rows.with_keys(folds),
        Poisson(),
        True,
        Partition(3),
        EFFORT,
        lambda rows: rows,
        None,
        net,
        strengths,
    )
    scores = search.run(net, strengths, None, lambda: None).scores[:, 0]
    for fold, score in enumerate(scores):
        train, test = folds != fold, folds == fold
        peer = PoissonRegressor(alpha=0.1, tol=1e-10).fit(X[train], y[train])
        losses = map(Poisson().value, y[test], np.log(peer.predict(X[test])))
        assert -score == pytest.approx(np.mean(list(losses)), rel=1e-6)
