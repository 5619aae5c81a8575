"""Each method that the data's shape can choose, and the memory that sparse data takes."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse.linalg
from numpy.testing import assert_allclose
from oracles.models import PENALISED, each, make, outputs
from oracles.optimality import objective, violation
from oracles.samples import sample, sparse_sample, weights

import lineal


def collinear(classes):
    X, y = sample(300, classes=classes)
    X[:, 5] = X[:, 0] + 1e-7 * X[:, 5]
    return X, y


SHAPES = {
    "tall": lambda classes: sample(300, 8, classes),
    "collinear": collinear,
    "wide": lambda classes: sample(60, 600, classes),
    "large sparse": lambda classes: sparse_sample(4000, 5000, 10, classes),
}


@pytest.mark.parametrize(
    ("name", "shape", "solver"),
    [
        ("ridge", "tall", "cholesky"),
        ("ols", "collinear", "qr"),
        ("ridge", "wide", "smaller-side cholesky"),
        ("ridge", "large sparse", "newton-cg"),
        ("lasso", "tall", "active-set"),
        ("lasso", "wide", "working-set active-set"),
        ("logistic", "tall", "newton"),
        ("logistic-none", "collinear", "whitened newton"),
        ("logistic", "wide", "smaller-side newton"),
        ("logistic", "large sparse", "newton-cg"),
        ("softmax", "large sparse", "newton-cg"),
        ("logistic-l1", "wide", "working-set newton"),
        ("softmax-l1", "wide", "working-set newton"),
        ("softmax-elastic-net", "wide", "working-set newton"),
    ],
)
def test_each_method_finds_the_optimum(name, shape, solver):
    model, classes = make(name)
    X, y = SHAPES[shape](classes)
    weight = weights(len(y))
    assert model.fit(X, y, weight).solver_ in (solver, f"{solver}-cg")
    assert violation(model, X, y, weight) < 1e-7


@each(["softmax-l1", "softmax-elastic-net"])
@pytest.mark.parametrize("C", [0.1, 1])
def test_sparse_softmax_meets_the_optimality_conditions(name, C):
    model, classes = make(name, C=C)
    X, y = SHAPES["large sparse"](classes)
    assert violation(model.fit(X, y), X, y) < 1e-7
    assert 0 < np.count_nonzero(model.coef_) < model.coef_.size / 2


def test_a_ridge_path_is_read_off_one_spectrum():
    model, _ = make("elastic-net-cv", l1_ratio=0.0)
    X, y = sample()
    assert model.fit(X, y).solver_ == "eigen"
    assert violation(model, X, y) < 1e-15


def test_a_constant_target_needs_no_solver():
    assert make("lasso")[0].fit(sample()[0], np.ones(80)).solver_ == "constant"


@each(PENALISED)
@pytest.mark.parametrize("shape", [(400, 30, 5), (80, 400, 20)])
@pytest.mark.parametrize("options", [{"standardize": True}, {"fit_intercept": False}], ids=str)
def test_sparse_equals_dense(name, shape, options):
    model, classes = make(name, tol=1e-10, **options)
    (X, y), weight = sparse_sample(*shape, classes), weights(shape[0])
    expected = outputs(model.fit(X.toarray(), y, weight), X)
    assert_allclose(outputs(model.fit(X, y, weight), X), expected, atol=1e-4)
    assert violation(model, X, y, weight) < 1e-10


@each(["ridge", "lasso", "logistic", "softmax-elastic-net"])
@pytest.mark.parametrize("shape", ["wide", "large sparse"])
@pytest.mark.parametrize("positive", [False, True])
def test_bounds_and_unpenalised_columns(name, shape, positive):
    model, classes = make(name, positive=positive)
    X, y = SHAPES[shape](classes)
    model.set_params(penalty_factor=np.arange(X.shape[1]) > 1)
    assert violation(model.fit(X, y), X, y) < 1e-7


@pytest.mark.parametrize("name", ["ols", "ridge"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_columns", [60, 200])
def test_wide_fits_equal_those_of_the_singular_values(name, fit_intercept, n_columns):
    (X, y), weight = sample(60, n_columns), weights(60)
    Y, root = np.column_stack([y, y**2]), np.sqrt(weight)[:, None]
    model = make(name, fit_intercept=fit_intercept)[0].fit(X, Y, weight)
    A, B = (root * (Z - fit_intercept * np.average(Z, 0, weight)) for Z in (X, Y))
    left, values, right = np.linalg.svd(A, full_matrices=False)
    inverse = values / (values**2 + getattr(model, "alpha", 0)) * (values > 1e-10)
    assert model.solver_ == "smaller-side cholesky"
    assert_allclose(model.coef_, B.T @ left * inverse @ right, atol=1e-11 * abs(model.coef_).max())
    if name == "ols":
        assert model.rank_ == 60 - fit_intercept
        assert_allclose(model.singular_, values, rtol=1e-7, atol=1e-10)


@pytest.fixture(scope="module")
def many_sparse_columns():
    return sparse_sample(6000, 900, 8)


@pytest.mark.parametrize(("n_targets", "fit_intercept"), [(1, True), (2, False), (3, True)])
def test_independent_sparse_columns_reach_rounding_error(
    many_sparse_columns, n_targets, fit_intercept
):
    (X, y), weight = many_sparse_columns, weights(6000)
    Y = np.column_stack([y, 1e-9 * y**2, np.full(6000, 0.7)])[:, :n_targets]
    model = make("ols", fit_intercept=fit_intercept)[0].fit(X, Y, weight)
    A = scipy.sparse.hstack([X, np.ones((6000, int(fit_intercept)))])
    expected = np.linalg.solve((A.T * weight @ A).toarray(), A.T * weight @ Y)
    assert (model.solver_, model.rank_) == ("cg", 900)
    assert (abs(model.coef_ - expected[:900].T).max(axis=1) < 1e-11 * abs(Y).max(axis=0)).all()


def test_singular_values_are_those_of_the_rows_as_they_were_fitted(many_sparse_columns):
    X, y = many_sparse_columns
    given = X.copy()
    model = make("ols", fit_intercept=False)[0].fit(given, y)
    given.data[:] = 0
    assert model.solver_ == "cg"
    expected = np.sqrt(np.linalg.eigvalsh((X.T @ X).toarray()))[::-1]
    assert_allclose(pickle.loads(pickle.dumps(model)).singular_, expected)


@pytest.mark.parametrize(("difference", "rank"), [(0, 900), (1e-3, 901)])
def test_one_twin_among_many_sparse_columns_is_noticed(many_sparse_columns, difference, rank):
    X, y = many_sparse_columns
    twin = 4 * X[:, [7]]
    twin.data[0] += difference
    model = make("ols")[0].fit(scipy.sparse.hstack([X, twin]), y)
    assert model.rank_ == rank
    assert model.solver_ != "cg"
    assert difference or model.coef_[-1] == pytest.approx(4 * model.coef_[7])


def test_large_sparse_least_squares_reaches_the_optimum():
    X, y = sparse_sample(30_000, 3500, 6)
    model = make("ols")[0].fit(X, y)
    residual = scipy.sparse.linalg.lsqr(
        scipy.sparse.hstack([X, np.ones((len(y), 1))]), y, atol=1e-12, btol=1e-12
    )[3]
    assert objective(model, X, y) == pytest.approx(residual**2 / 2, rel=model.tol)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ridge", {}),
        ("lasso", {"alpha": 2e-4}),
        ("logistic", {"standardize": True, "C": 1e-5}),
        ("logistic-l1", {}),
    ],
)
def test_a_million_columns_take_memory_in_proportion(name, options):
    model, classes = make(name, n_jobs=2, **options)
    model.fit(*sparse_sample(4000, 5000, 10, classes))
    X, y = sparse_sample(40_000, 1_000_000, 50, classes)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    stored, vector = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes, 8 * sum(X.shape)
    assert peak <= 3 * stored + 17 * vector
    assert violation(model, X, y) < 1e-7


@pytest.mark.parametrize("mean", [5, 14])
def test_a_weak_lasso_on_wide_columns_away_from_zero(mean):
    """Centring leaves more rounding in this singular Gram matrix than the usual damping covers."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(74, 127)), random.normal(size=74)
    moved = lineal.Lasso(0.003).fit(X + mean, y)
    assert violation(moved, X + mean, y) < 1e-12
    assert_allclose(moved.coef_, lineal.Lasso(0.003).fit(X, y).coef_, atol=1e-8)
