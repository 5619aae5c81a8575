"""The path functions."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracles.samples import counts, sample
from sklearn import linear_model

import lineal


@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
@pytest.mark.parametrize("shape", [(80, 6), (30, 250)])
@pytest.mark.parametrize(
    "options", [{"alphas": 8, "eps": 0.03}, {"alphas": [0.3, 2, 1], "positive": True}], ids=str
)
def test_paths_agree_with_scikit_learn(name, shape, options):
    X, y = sample(*shape)
    alphas, coefs, gaps = getattr(lineal, name)(X, y, **options)
    expected = getattr(linear_model, name)(X, y, tol=1e-12, max_iter=100_000, **options)
    assert_allclose(alphas, expected[0])
    assert_allclose(coefs, expected[1], atol=1e-6, strict=True)
    assert gaps.shape == alphas.shape
    assert 0 <= gaps.min() <= gaps.max() < 1e-6


def test_the_first_alpha_is_the_least_that_keeps_every_column_out():
    _, coefs, _ = lineal.lasso_path(*sample(), alphas=2, eps=0.999)
    assert np.count_nonzero(coefs, axis=0).tolist() == [0, 1]


def test_each_target_has_its_own_path():
    X, y = sample()
    Y = np.column_stack([y, X[:, 0] - y])
    coefs = lineal.lasso_path(X, Y, alphas=[1, 0.1])[1]
    assert_allclose(
        coefs, [lineal.lasso_path(X, own, alphas=[1, 0.1])[1] for own in Y.T], atol=1e-9
    )


def test_weights_sparse_input_and_a_start_change_nothing():
    (X, y), count = sample(), counts(80)
    expected = lineal.enet_path(X.repeat(count, axis=0), y.repeat(count))
    *found, iterations = lineal.enet_path(
        scipy.sparse.csc_array(X), y, sample_weight=count, coef_init=np.ones(6), return_n_iter=True
    )
    assert_allclose(found[0], expected[0])
    assert_allclose(found[1], expected[1], atol=1e-8)
    assert len(iterations) == 100


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_logistic_path_is_a_fit_for_each_c(classes, l1_ratio):
    X, y = sample(classes=classes)
    options = {"l1_ratio": l1_ratio, "class_weight": "balanced", "standardize": True}
    for C, coef, intercept in zip(*lineal.logistic_path(X, y, Cs=5, **options), strict=True):
        model = lineal.LogisticRegression(C=C, **options).fit(X, y)
        assert_allclose(coef, model.coef_, atol=1e-6)
        assert_allclose(intercept, model.intercept_, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [{"alphas": [-1.0]}, {"alphas": 0}, {"eps": 2}, {"coef_init": [1, 2]}, {"l1_ratio": 2}],
    ids=str,
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        lineal.enet_path(*sample(), **options)


def test_the_grid_starts_where_the_last_of_several_targets_is_left_with_nothing():
    X = np.random.default_rng(0).normal(size=(60, 300))
    Y = np.column_stack([X[:, 0], 100 * X[:, 1]])
    alphas = lineal.lasso_path(X, Y, alphas=3)[0]
    assert alphas[0] == pytest.approx(np.abs(X.T @ Y).max() / 60)
