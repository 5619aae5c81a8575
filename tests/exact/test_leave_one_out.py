"""RidgeCV's leave-one-out, against really leaving each row out."""

import mpmath
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracles.samples import counts, sample, weights

import lineal

ALPHAS = np.array([300, 3, 0.01])


def left_out_errors(X, y, weight, penalty, fit_intercept):
    A = np.column_stack([X, np.ones(len(X))]) if fit_intercept else X
    ridge = np.diag(np.append(penalty, 0)[: A.shape[1]])
    errors = []
    for row in range(len(X)):
        others = weight * (np.arange(len(X)) != row)
        errors.append(y[row] - A[row] @ np.linalg.solve(A.T * others @ A + ridge, A.T * others @ y))
    return np.array(errors)


@pytest.mark.parametrize("shape", [(40, 6), (20, 25), (20, 70)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weigh", [np.ones, weights, counts])
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("least_factor", [0, 1])
def test_errors_equal_brute_force(shape, fit_intercept, weigh, storage, least_factor):
    (X, y), weight = sample(*shape), weigh(shape[0])
    factor = least_factor + np.arange(shape[1]) ** 0.5
    options = {"fit_intercept": fit_intercept, "penalty_factor": factor}
    search = lineal.RidgeCV(ALPHAS, store_cv_results=True, **options).fit(storage(X), y, weight)
    squares = (
        np.array([left_out_errors(X, y, weight, a * factor, fit_intercept) for a in ALPHAS]) ** 2
    )
    assert_allclose(search.cv_results_, squares.T, rtol=1e-5, atol=1e-8)
    means = squares @ weight / weight.sum()
    assert_allclose(search.cv_scores_, [-means], rtol=1e-6)
    assert search.alpha_ == ALPHAS[means.argmin()]
    assert_allclose(search.coef_, lineal.Ridge(search.alpha_, **options).fit(X, y, weight).coef_)


@pytest.mark.parametrize("shape", [(150, 6), (20, 70)])
@pytest.mark.parametrize("least_factor", [0, 1])
def test_several_targets_each_get_their_own_errors_and_path(shape, least_factor):
    (X, y), weight = sample(*shape), weights(shape[0])
    X, Y = X + 100, np.column_stack([y, 1000 + sample(*shape, seed=1)[1]])
    options = {"penalty_factor": least_factor + np.arange(shape[1]) ** 0.5}
    search = lineal.RidgeCV(ALPHAS, store_cv_results=True, **options).fit(X, Y, weight)
    for point, alpha in enumerate(ALPHAS):
        penalty, ridge = alpha * options["penalty_factor"], lineal.Ridge(alpha, **options)
        errors = left_out_errors(X - 100, Y, weight, penalty, True)
        assert_allclose(search.cv_results_[..., point], errors**2, rtol=1e-5, atol=1e-8)
        assert_allclose(search.coef_path_[point], ridge.fit(X, Y, weight).coef_, atol=1e-8)
        assert_allclose(search.intercept_path_[point], ridge.intercept_, atol=1e-6)


@pytest.mark.parametrize("alpha", [1.0, 1e-6])
def test_wide_errors_with_repeated_rows(alpha):
    X, y = sample(20, 70)
    X[10:15] = X[:5]
    expected = left_out_errors(X, y, np.ones(20), np.full(70, alpha), True) ** 2
    search = lineal.RidgeCV([alpha], store_cv_results=True).fit(X, y)
    assert_allclose(search.cv_results_[:, 0], expected, rtol=1e-4)


@pytest.mark.parametrize("shape", [(20, 25), (20, 70)])
def test_wide_errors_survive_a_negligible_alpha(shape):
    X, y = sample(*shape)
    expected = [
        y[row] - y[rest].mean() - (X[row] - mean) @ np.linalg.pinv(X[rest] - mean, 1e-10) @ y[rest]
        for row in range(20)
        for rest in [np.arange(20) != row]
        for mean in [X[rest].mean(axis=0)]
    ]
    search = lineal.RidgeCV([1e-6, 1e-10, 1e-14]).fit(X, y)
    assert_allclose(-search.cv_scores_, np.mean(np.square(expected)), rtol=1e-3)


def test_one_standard_error_of_the_rows_errors():
    (X, y), alphas = sample(40), np.geomspace(1000, 0.1, 30)
    squares = (
        np.array([left_out_errors(X, y, np.ones(40), np.full(6, a), True) for a in alphas]) ** 2
    )
    best = squares[squares.mean(axis=1).argmin()]
    within = squares.mean(axis=1) <= best.mean() + best.std(ddof=1) / np.sqrt(40)
    assert lineal.RidgeCV(alphas, rule="1se").fit(X, y).alpha_ == alphas[within].max()


def test_bounds_fall_back_on_folds_and_say_so():
    with pytest.warns(UserWarning, match="5 folds"):
        search = lineal.RidgeCV(ALPHAS, positive=True).fit(*sample())
    assert search.cv_scores_.shape == (5, 3)
    assert search.coef_.min() == 0


@pytest.mark.parametrize("weigh", [np.ones, counts])
def test_wide_errors_in_very_uneven_units(weigh):
    (X, y), weight, alphas = sample(10, 30), weigh(10), [1.0, 1e-9]
    X *= np.geomspace(1e8, 1e-8, 30)
    with mpmath.workdps(90):
        A, expected = mpmath.matrix(np.column_stack([X, np.ones(10)])), np.empty((10, 2))
        for point, alpha in enumerate(alphas):
            # The intercept is a column whose penalty is next to nothing.
            inner = A * mpmath.diag([1 / alpha] * 30 + [mpmath.mpf(10) ** 40]) * A.T
            inverse = (inner + mpmath.diag(1 / np.maximum(weight, 1e-45))) ** -1
            mix = inverse * mpmath.matrix(y)
            expected[:, point] = [mix[row] / inverse[row, row] for row in range(10)]
    search = lineal.RidgeCV(alphas, store_cv_results=True).fit(X, y, weight)
    assert_allclose(search.cv_results_, expected**2, rtol=1e-6)
