"""Raw units, low precision, dependent columns and the ends of each penalty."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracles.models import ALL, PENALISED, PLAIN, each, make, outputs
from oracles.optimality import coefficients, objective
from oracles.published import NIST_SETS, digits, nist
from oracles.samples import sample, weights
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer

import lineal

A = np.arange(1.0, 7)


@pytest.mark.parametrize("name", NIST_SETS)
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_nist_coefficients(reference_data, name, storage):
    data = nist(reference_data, name)
    model = lineal.LinearRegression(fit_intercept=data.fit_intercept).fit(storage(data.X), data.y)
    found = coefficients(model)[-len(data.coef) :, 0]
    assert digits(found, data.coef) >= (7 if name == "Filip" else 13)


def test_rank_is_decided_after_scaling():
    d = np.array([0, 1, 0, 1, 1, 0])
    model = lineal.LinearRegression().fit(np.column_stack([A * 1e6, d]), A + 5 * d)
    assert_allclose(model.coef_, [1e-6, 5], rtol=1e-13)
    assert model.rank_ == 2


@pytest.mark.parametrize(("x", "slope"), [(A + 1.7e9, 1.2140276), (A * 1e-6, 1.2140276e6)])
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_logistic_on_timestamps_and_tiny_units(x, slope, storage):
    model = lineal.LogisticRegression(C=np.inf).fit(storage(x[:, None]), [0, 0, 1, 0, 1, 1])
    assert_allclose(model.coef_, slope, rtol=1e-7)


def test_default_logistic_on_raw_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    best = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    found = lineal.LogisticRegression().fit(X, y)
    assert objective(found, X, y) == pytest.approx(objective(best, X, y), rel=1e-9)


@each(["ols", "lasso", "logistic"])
def test_float32_rows_give_the_float64_fit(name):
    (single, classes), (double, _) = make(name), make(name)
    X, y = sample(500_000, 3, classes)
    X = (X * [1, 100, 10_000]).astype(np.float32)
    assert_allclose(single.fit(X, y).coef_, double.fit(X.astype(float), y).coef_, rtol=1e-9)


def dependent_columns(kind):
    X, _ = sample(60, 4)
    return {
        "dummies": np.column_stack([X, np.eye(3)[np.arange(60) % 3] * [1, 10, 100]]),
        "plain dummies": np.column_stack([X, *(np.eye(k)[np.arange(60) % k] for k in (3, 7))]),
        "duplicates": np.column_stack([X, X[:, 0], 1024 * X[:, 1]]),
        "wide": sample(60, 70)[0],
        "very wide": sample(60, 200)[0],
    }[kind]


@pytest.mark.parametrize("kind", ["dummies", "plain dummies", "duplicates", "wide", "very wide"])
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_dependent_columns_get_the_least_norm(kind, storage):
    X, y = dependent_columns(kind), sample(60, 4)[1]
    model = lineal.LinearRegression().fit(storage(X), y)
    expected, _, rank, _ = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-11)
    assert model.rank_ == rank
    assert_allclose(model.coef_, expected, atol=1e-9)
    assert model.intercept_ == pytest.approx(y.mean() - X.mean(axis=0) @ expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_shares_a_duplicated_column_evenly(classes):
    X, y = sample(classes=classes)
    once, twice = (lineal.LogisticRegression(C=np.inf).fit(Z, y) for Z in (X, np.hstack([X, X])))
    assert_allclose(twice.coef_, np.hstack([once.coef_, once.coef_]) / 2, atol=1e-8)


@each(ALL)
@pytest.mark.parametrize("value", [0.1, 1.7e9])
def test_a_constant_column_gets_zero(name, value):
    model, classes = make(name)
    X, y = sample(classes=classes)
    X[:, 2] = value
    assert not coefficients(model.fit(X, y, weights(80)))[3].any()


@each(name for name in ALL if not ALL[name][1])
def test_a_constant_target_gets_zero_slopes(name):
    model = make(name)[0].fit(sample()[0], np.full(80, 0.7), weights(80))
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(0.7, rel=1e-15)


@pytest.mark.parametrize("C", [1e-6, 1, np.inf])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_intercept_is_never_penalised(C, l1_ratio):
    model = lineal.LogisticRegression(C=C, l1_ratio=l1_ratio).fit(np.zeros((10, 1)), [0] + [1] * 9)
    assert_allclose(model.intercept_, np.log(9))


@pytest.mark.parametrize("estimator", [lineal.Ridge, lineal.Lasso, lineal.ElasticNet])
@pytest.mark.parametrize("options", [{"alpha": 0}, {"penalty_factor": np.zeros(6)}], ids=len)
def test_no_penalty_is_least_squares(estimator, options):
    X, y = sample()
    expected = np.linalg.lstsq(np.column_stack([np.ones(80), X]), y)[0]
    assert_allclose(coefficients(estimator(**options).fit(X, y))[:, 0], expected, rtol=1e-10)


def test_no_l1_term_is_ridge():
    X, y = sample()
    expected = linear_model.Ridge(0.5 * 80).fit(X, y).coef_
    assert_allclose(lineal.ElasticNet(0.5, l1_ratio=0).fit(X, y).coef_, expected)


@each(PENALISED)
def test_an_infinite_factor_leaves_the_column_out(name):
    kept = np.array([True, False, True, True, False, True])
    (full, classes), (narrow, _) = make(name, penalty_factor=np.where(kept, 1, np.inf)), make(name)
    X, y = sample(classes=classes)
    assert not full.fit(X, y).coef_[..., ~kept].any()
    assert_allclose(outputs(full, X), outputs(narrow.fit(X[:, kept], y), X[:, kept]), atol=1e-7)


@each(PLAIN)
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_extreme_units(name, unit):
    model, classes = make(name, **{"standardize": True} if name in PENALISED else {})
    X, y = sample(classes=classes)
    expected = outputs(model.fit(X, y), X)
    assert_allclose(outputs(model.fit(X * unit, y), X * unit), expected, atol=1e-7)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_columns_of_zeros_have_no_rank(storage):
    model = lineal.LinearRegression().fit(storage(np.zeros((6, 2))), A)
    assert (model.rank_, model.intercept_, *model.coef_) == (0, 3.5, 0, 0)


def test_a_constant_target_needs_no_warning_however_collinear_the_columns():
    X = sample()[0]
    X[:, 5] = X[:, 0] + 1e-7 * X[:, 5]
    model = lineal.LinearRegression().fit(X, np.full(80, 0.7))
    assert (model.solver_, model.rank_, model.coef_.any()) == ("qr", 6, False)
