"""The default schedule, on raw columns, against exact solutions."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn import datasets, linear_model
from sklearn.metrics import log_loss
from sklearn.model_selection import ShuffleSplit, cross_val_score

import lineal

raw_diabetes = partial(datasets.load_diabetes, scaled=False)
A = np.arange(1.0, 7.0)[:, None]


def mixed_units(rows=600, seed=0):
    """Columns of very different sizes: one far from zero, one mostly empty, two irrelevant."""
    random = np.random.default_rng(seed)
    Z = random.normal(size=(rows, 6))
    Z[:, 3] *= random.random(rows) < 0.1
    y = Z @ [2, -1, 1, 3, 0, 0] + 50 + random.normal(size=rows)
    return Z * [1, 1000, 0.1, 5, 1, 0.5] + [0, 0, 1e4, 0, 0, 0], y


@pytest.mark.parametrize(
    "load", [raw_diabetes, datasets.load_breast_cancer, datasets.load_wine, datasets.load_digits]
)
def test_held_out_scores_are_near_the_exact_estimators(load):
    ours, exact = lineal.SGDClassifier(), lineal.LogisticRegression()
    if load is raw_diabetes:
        ours, exact = lineal.SGDRegressor(), lineal.LinearRegression()
    score = partial(cross_val_score, cv=ShuffleSplit(5, test_size=0.25, random_state=0))
    X, y = load(return_X_y=True)
    assert score(ours, X, y).mean() > score(exact, X, y).mean() - 0.02


def test_large_columns_do_not_explode():
    x = np.arange(100.0, 1001.0, 100.0)
    assert lineal.SGDRegressor().fit(x[:, None], 2 * x).coef_ == pytest.approx(2, abs=1e-3)
    X, y = raw_diabetes(return_X_y=True)
    assert lineal.SGDRegressor().fit(X, y).score(X, y) > 0.49


def test_a_sparse_intercept_learns_as_fast_as_a_dense_one():
    for rows in (A, scipy.sparse.csr_array(A)):
        model = lineal.SGDRegressor().fit(rows, A[:, 0] + 100)
        assert_allclose([model.coef_[0], model.intercept_[0]], [1, 100], atol=0.01)


@pytest.mark.parametrize("learning_rate", ["auto", "constant"])
def test_a_perceptron_runs_until_no_row_is_wrong(learning_rate):
    last = A[:, 0] == 6
    model = lineal.Perceptron(learning_rate=learning_rate).fit(A, last)
    assert (model.predict(A) == last).all()


@pytest.mark.parametrize("batch_size", [1, "full"])
@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
def test_the_penalty_is_in_the_users_units(l1_ratio, batch_size):
    X, y = mixed_units()
    ours = lineal.SGDRegressor(penalty="elasticnet", alpha=0.2, l1_ratio=l1_ratio, tol=None)
    ours.set_params(max_iter=300, batch_size=batch_size).fit(X, y)
    exact = linear_model.Ridge(0.2 * len(y))
    if l1_ratio:
        exact = linear_model.ElasticNet(0.2, l1_ratio=l1_ratio, tol=1e-12)
    exact.fit(X, y)
    assert_allclose(ours.coef_ * X.std(axis=0), exact.coef_ * X.std(axis=0), atol=0.02)
    assert ((ours.coef_ == 0) == (exact.coef_ == 0)).all()


@pytest.mark.parametrize("batch_size", [1, 32])
def test_softmax_reaches_the_exact_objective(batch_size):
    X, y = datasets.load_wine(return_X_y=True)
    exact = linear_model.LogisticRegression(C=10 / len(y), solver="newton-cholesky").fit(X, y)
    ours = lineal.SGDClassifier(alpha=0.1, batch_size=batch_size).fit(X, y)
    found, best = (
        log_loss(y, model.predict_proba(X)) + 0.05 * np.sum(model.coef_**2)
        for model in (ours, exact)
    )
    assert found < 1.02 * best


def test_without_a_penalty_units_do_not_matter():
    X, y = mixed_units()
    plain = lineal.SGDRegressor(penalty=None).fit(X, y)
    rescaled = lineal.SGDRegressor(penalty=None).fit(X * 1e-8, y * 1e6)
    assert_allclose(rescaled.coef_, plain.coef_ * 1e14, rtol=1e-6)


def test_huber_ignores_wild_targets():
    X, y = mixed_units()
    spoilt = np.where(np.arange(len(y)) % 20 == 0, 1e9, 1000 * y)
    model = lineal.SGDRegressor("huber", penalty=None).fit(X, spoilt)
    assert model.score(X, 1000 * y) > linear_model.LinearRegression().fit(X, y).score(X, y) - 0.01


def test_weights_tilt_the_fit_whatever_their_unit():
    X, y = mixed_units()
    weight = np.where(y > 50, 5.0, 0.2) * (np.arange(len(y)) % 7 > 0)
    exact = linear_model.LinearRegression().fit(X, y, weight)
    for unit in (1e-6, 1e6):
        ours = lineal.SGDRegressor(alpha=1e-8).fit(X, y, sample_weight=weight * unit)
        assert np.std(ours.predict(X) - exact.predict(X)) < 0.06


def test_constant_columns_and_targets_get_no_slope():
    X, y = mixed_units()
    weight = np.random.default_rng(1).random(len(y))
    padded = np.c_[X, np.full(len(y), 0.1)]
    assert lineal.SGDRegressor().fit(padded, y, sample_weight=weight).coef_[-1] == 0
    flat = lineal.SGDRegressor().fit(X, np.full(len(y), 0.1), sample_weight=weight)
    assert not flat.coef_.any()
    assert flat.intercept_ == 0.1


def test_early_stopping_keeps_the_best_epoch():
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 80))
    y = X[:, 0] + random.logistic(size=100) > 0
    model = lineal.SGDClassifier(early_stopping=True, validation_fraction=0.3).fit(X, y)
    losses = model.history_["validation"]
    assert len(losses) == len(model.history_["train"]) == model.n_iter_
    best = int(np.argmin(losses)) + 1
    assert best < model.n_iter_
    kept = model.coef_
    assert_allclose(model.set_params(max_iter=best, tol=None).fit(X, y).coef_, kept)


def test_l1_on_rare_columns_outlasts_its_noisy_first_epochs():
    X = scipy.sparse.random(4000, 6000, density=5e-3, random_state=0, format="csr")
    y = X @ np.random.default_rng(0).normal(size=6000) > 0
    ours = lineal.SGDClassifier(penalty="l1", alpha=5e-4).fit(X, y)
    exact = linear_model.LogisticRegression(C=0.5, l1_ratio=1, solver="liblinear").fit(X, y)
    found, best = (
        log_loss(y, model.predict_proba(X)) + 5e-4 * np.abs(model.coef_).sum()
        for model in (ours, exact)
    )
    assert found < 1.005 * best
