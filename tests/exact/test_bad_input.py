"""Bad input gets one error that names the cause."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from oracles.models import ALL, each, make
from oracles.samples import sample

import lineal


def spoiled(array, value):
    array = array.astype(float)
    array[(7, 2)[: array.ndim]] = value
    return array


@each(ALL)
@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e300, "too large")]
)
def test_unusable_values(name, value, word):
    model, classes = make(name)
    X, y = sample(classes=classes)
    unweighted_row = spoiled(np.ones(80), 0)
    for storage in np.asarray, scipy.sparse.csr_array:
        for weight in None, unweighted_row:
            with pytest.raises(ValueError, match=word) as error:
                model.fit(storage(spoiled(X, value)), y, weight)
            assert "row 7, column 2" in str(error.value)
    with pytest.raises(ValueError, match=f"y contains.*{word}"):
        model.fit(X, spoiled(y, value))
    with pytest.raises(ValueError, match=f"sample_weight contains.*{word}"):
        model.fit(X, y, spoiled(np.ones(80), value))


@each(ALL)
def test_shapes_and_weights(name):
    model, classes = make(name)
    X, y = sample(classes=classes)
    for arguments, cause in [
        ((X[:0], y[:0]), "0 sample"),
        ((X[:, :0], y), "0 feature"),
        ((X[:, 0], y), "2D array"),
        ((X, y[1:]), "80 rows, but y has 79"),
        ((X, y, np.ones(79)), "sample_weight has 79"),
        ((X, y, spoiled(np.ones(80), -1)), "negative at row 7"),
        ((X, y, np.zeros(80)), "Every sample_weight is zero"),
        ((X * 1e-200, y), "too small"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(*arguments)


@pytest.mark.parametrize("rows", [10, 50_000])
@pytest.mark.parametrize("storage", [np.asarray, np.asfortranarray, scipy.sparse.csr_array])
def test_predict_refuses_nan_even_in_an_unused_column(rows, storage):
    model = lineal.Lasso(1e6).fit(*sample())
    with pytest.raises(ValueError, match="NaN at row 7, column 2"):
        model.predict(storage(spoiled(np.ones((rows, 6)), np.nan)))


def test_a_frames_bad_column_is_named():
    X, y = sample()
    with pytest.raises(ValueError, match="column 'c'"):
        lineal.Ridge().fit(pd.DataFrame(spoiled(X, np.nan), columns=list("abcdef")), y)


@each(["logistic", "logistic-cv"])
def test_unusable_labels(name):
    model, (X, y) = make(name)[0], sample(classes=2)
    for arguments, cause in [
        ((np.ones(80),), "one class"),
        ((y, 1.0 * y), "one class"),
        ((X[:, 0],), "continuous"),
        (([None, *"ab" * 39, "a"],), "missing label"),
        ((pd.Series([None, *"ab" * 39, "a"], dtype="string"),), "missing label"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(X, *arguments)


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("ridge", "alpha", -1),
        ("ridge", "alpha", np.nan),
        ("ridge", "alpha", [1, 2]),
        ("ridge", "penalty_factor", [1, 2]),
        ("ridge", "penalty_factor", [-1] * 6),
        ("ridge", "penalty_factor", "heavy"),
        ("ridge", "standardize", "yes"),
        ("ridge", "n_jobs", 0),
        ("lasso", "max_iter", 0),
        ("lasso", "tol", -1),
        ("elastic-net", "l1_ratio", [0.1, 0.5]),
        ("logistic", "C", 0),
        ("logistic", "class_weight", {7: 1.0}),
        ("logistic", "class_weight", {0: -1.0}),
        ("softmax", "threshold", 0.3),
        ("ridge-cv", "alphas", [0.0, 1.0]),
        ("ridge-cv", "alphas", []),
        ("lasso-cv", "alphas", 0),
        ("lasso-cv", "rule", "best"),
        ("lasso-cv", "scoring", "nonsense"),
        ("logistic-cv", "l1_ratios", [2]),
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(name, parameter, value):
    model, classes = make(name, **{parameter: value})
    with pytest.raises(ValueError, match=parameter):
        model.fit(*sample(classes=classes))


def test_coefficients_set_by_hand_must_match_the_columns():
    X = np.random.default_rng(0).normal(size=(100_000, 5))
    model = lineal.LinearRegression().fit(X[:50], X[:50, 0])
    model.coef_, model.intercept_ = np.arange(5), 0.0
    np.testing.assert_allclose(model.predict(X), X @ np.arange(5), atol=1e-12)
    model.coef_ = np.ones(3)
    for use in model.predict, lambda X: lineal.summarize(model, X, X[:, 0]):
        with pytest.raises(ValueError, match="X has 5 columns, but coef_ has 3"):
            use(X)
