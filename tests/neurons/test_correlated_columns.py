"""The default schedule reaches the optimum on correlated columns, or says that it has not."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import lineal

pytestmark = pytest.mark.filterwarnings("error")


def cubic(offset=0.0):
    """Raw powers, a noisy cubic, and its least-squares fit from well-conditioned columns."""
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 400)
    y = (x - 1) * (x - 5) * (x - 9) + 5 * random.normal(size=400)
    return (x[:, None] + offset) ** [1, 2, 3], y, np.polynomial.Polynomial.fit(x, y, 3)(x)


def one_strong_factor(columns):
    random = np.random.default_rng(0)
    own = random.normal(size=(600, columns))
    return 0.05 * own + random.normal(size=(600, 1)), own[:, 0] - own[:, 1]


@pytest.mark.parametrize("offset", [0, 2000])
@pytest.mark.parametrize("batch_size", [1, 32, "full"])
def test_raw_powers_reach_least_squares(batch_size, offset):
    X, y, exact = cubic(offset)
    model = lineal.SGDRegressor(penalty=None, batch_size=batch_size).fit(X, y)
    assert np.std(model.predict(X) - exact) < 0.02 * y.std()


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_penalty_stays_in_the_users_units(fit_intercept):
    X, y, _ = cubic()
    X, weight = np.c_[X, 2 * X[:, 0], np.full(len(y), 0.1)], np.arange(len(y)) % 3
    exact = linear_model.Ridge(0.1 * len(y), fit_intercept=fit_intercept, solver="svd")
    ours = lineal.SGDRegressor(alpha=0.1, fit_intercept=fit_intercept, batch_size="full", tol=1e-14)
    ours.fit(X, y, sample_weight=weight)
    assert_allclose(ours.coef_, exact.fit(X, y, weight / weight.mean()).coef_, atol=1e-4)


def test_sparse_rows_give_the_same_model():
    X, y, _ = cubic()
    dense, sparse = (lineal.SGDRegressor().fit(rows, y) for rows in (X, scipy.sparse.csr_array(X)))
    assert_allclose(sparse.coef_, dense.coef_)


@pytest.mark.parametrize("average", [False, True])
def test_a_stream_carries_on_from_a_rotated_fit(average):
    X, y, exact = cubic()
    model = lineal.SGDRegressor(average=average).fit(X, y).partial_fit(X, y)
    assert np.std(model.predict(X) - exact) < 0.1 * y.std()


@pytest.mark.parametrize("loss", ["log_loss", "hinge"])
def test_a_classifier_finds_a_small_difference_between_columns(loss):
    X, difference = one_strong_factor(20)
    model = lineal.SGDClassifier(loss, batch_size=32).fit(X, difference > 0)
    assert model.score(X, difference > 0) > 0.95


@pytest.mark.parametrize(("columns", "penalty"), [(20, "l1"), (600, "l2")])
def test_a_stall_that_rotation_cannot_prevent_is_reported(columns, penalty):
    with pytest.warns(ConvergenceWarning, match="stalled above the optimum"):
        lineal.SGDRegressor(penalty=penalty, batch_size=32).fit(*one_strong_factor(columns))


def test_columns_that_vary_only_by_rounding_leave_the_intercept():
    random = np.random.default_rng(0)
    x = 2.0 * random.integers(0, 30, 200)
    X, y = 1e16 + np.c_[x, x + 2 * (random.random(200) < 0.3)], random.normal(5, 1, 200)
    model = lineal.SGDRegressor().fit(X, y)
    assert not model.coef_.any()
    assert model.intercept_[0] == pytest.approx(y.mean(), abs=0.05)
