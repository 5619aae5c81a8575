"""What all estimators trained by descent owe: the usual checks, any storage, clear errors."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import lineal

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(1, 9, (60, 5)) * (RANDOM.random((60, 5)) < [1, 0.6, 0.2, 0.1, 1])
X = X + np.array([0, 0, 0, 0, 1e6])
Y = X[:, 0] - X[:, 1] + RANDOM.normal(size=60)
BRIEF = {"max_iter": 10, "tol": None}
REGRESSORS = [lineal.SGDRegressor(penalty="elasticnet", **BRIEF), lineal.MLPRegressor(6, **BRIEF)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "name",
    ["SGDRegressor", "SGDClassifier", "Perceptron", "Adaline", "MLPRegressor", "MLPClassifier"],
)
def test_scikit_learns_checks(name):
    stochastic = {
        f"check_sample_weight_equivalence_on_{kind}_data": "Repeated rows take more steps."
        for kind in ("dense", "sparse")
    }
    results = check_estimator(getattr(lineal, name)(), expected_failed_checks=stochastic)
    assert sum(result["status"] == "passed" for result in results) > 40


def with_repeated_entries(dense):
    half = scipy.sparse.csr_array(dense / 2)
    arrays = half.data.repeat(2), half.indices.repeat(2).astype(np.int64), half.indptr * 2
    return scipy.sparse.csr_array(arrays, shape=dense.shape)


@pytest.mark.parametrize("model", REGRESSORS)
@pytest.mark.parametrize(
    "store",
    [
        scipy.sparse.csr_array,
        scipy.sparse.csc_matrix,
        with_repeated_entries,
        np.asfortranarray,
        pd.DataFrame,
        lambda dense: dense.astype(np.int64),
        lambda dense: dense.repeat(2, axis=1)[:, ::2],
    ],
)
def test_storage_does_not_change_the_model(model, store):
    stored, y, weight = store(X), Y.copy(), np.linspace(1, 2, 60)
    before = stored.copy()
    expected = clone(model).fit(X, Y, sample_weight=weight).predict(X)
    found = clone(model).fit(stored, y, sample_weight=weight).predict(stored)
    assert_allclose(found, expected, atol=1e-7)
    assert np.array_equal(*(m.data if scipy.sparse.issparse(m) else m for m in (stored, before)))
    assert (y == Y).all()
    assert (weight == np.linspace(1, 2, 60)).all()


@pytest.mark.parametrize("model", REGRESSORS)
def test_float32_rows_give_the_float64_model(model):
    small = X - [0, 0, 0, 0, 1e6]
    single = clone(model).fit(small.astype(np.float32), Y)
    assert_allclose(single.predict(small), clone(model).fit(small, Y).predict(small), atol=1e-3)


def test_a_sparse_step_does_not_visit_every_column():
    n = 300_000  # Visiting every column for every row would take 10¹¹ operations.
    rows, y = scipy.sparse.eye_array(n, format="csr"), np.resize([1.0, -1.0], n)
    model = lineal.SGDRegressor(penalty="elasticnet", alpha=1e-7, average=True, tol=None)
    assert (np.sign(model.set_params(max_iter=2).fit(rows, y).coef_) == y).all()


@pytest.mark.parametrize(
    "model", [*REGRESSORS, lineal.Perceptron(learning_rate="constant", shuffle=False)]
)
@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(("value", "named"), [(np.nan, "NaN"), (np.inf, "inf"), (1e300, "1e.300")])
def test_unusable_values_are_named(model, store, value, named):
    spoilt = X.copy()
    spoilt[0, 2] = value
    with pytest.raises(ValueError, match=f"{named}.* at row 0, column 2"):
        clone(model).fit(store(spoilt), Y > 0)


def test_infinity_in_float32_is_not_blamed_on_the_step():
    spoilt = X.astype(np.float32)
    spoilt[0, 2] = np.inf
    with pytest.raises(ValueError, match="infinity at row 0, column 2"):
        lineal.SGDRegressor(learning_rate="constant").fit(spoilt, Y)


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (lineal.SGDRegressor(batch_size=0), "'batch_size' parameter"),
        (lineal.SGDRegressor("hinge"), "'loss' parameter"),
        (lineal.SGDClassifier(learning_rate="optimal", alpha=0), "divides by alpha"),
        (lineal.Adaline(class_weight={0: 0, 1: 0}), "zero"),
        (lineal.Perceptron(class_weight={0: 0, 1: 1}), "one class"),
        (lineal.MLPRegressor((4, 0)), "'hidden_layer_sizes' parameter"),
        (lineal.MLPClassifier(solver="lbfgs"), "'adam' or 'sgd'"),
    ],
)
def test_bad_parameters_are_named(model, complaint):
    with pytest.raises(ValueError, match=complaint):
        model.fit(X, Y > 0)


def test_starting_weights_must_fit():
    with pytest.raises(ValueError, match=r"coef_init must have shape \(1, 5\)"):
        lineal.SGDRegressor().fit(X, Y, coef_init=[1, 2])


@pytest.mark.parametrize("kind", [lineal.SGDRegressor, lineal.MLPRegressor])
def test_running_out_of_epochs_warns(kind):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        kind(max_iter=2).fit(X, Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["SGDRegressor", "Perceptron", "MLPClassifier"])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_failed_fit_leaves_the_earlier_model(name, method):
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = (X[:, 0] > 0).astype(int)
    model = getattr(lineal, name)(max_iter=20).fit(X, y)
    before, epochs = model.predict(X), model.n_iter_
    with pytest.raises(ValueError, match="NaN"):
        getattr(model, method)(np.where(X > 2, np.nan, X), 1 - y)
    assert_allclose(model.predict(X), before, rtol=0)
    assert model.n_iter_ == epochs
