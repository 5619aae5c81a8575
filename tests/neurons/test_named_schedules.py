"""A named schedule is followed literally: checked against scikit-learn and a plain loop."""

import re

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn import linear_model
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.utils import shuffle

import lineal

IN_ORDER = {"shuffle": False, "tol": None, "max_iter": 4}
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(103, 6)) * (RANDOM.random((103, 6)) < 0.6)
Y = X @ [3, -2, 0, 0, 1, 0] + 1 + RANDOM.normal(size=103)
WEIGHT = RANDOM.integers(0, 4, 103).astype(float)
FLOWERS, SPECIES = shuffle(*load_iris(return_X_y=True), random_state=0)
FLOWERS = scale(FLOWERS)


def assert_same_model(ours, theirs):
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-9, atol=1e-11)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    "settings",
    [
        {"learning_rate": "constant", "eta0": 0.02, "alpha": 0.1},
        {"learning_rate": "invscaling", "eta0": 0.05},
        {"learning_rate": "invscaling", "eta0": 0.05, "power_t": 0.4, "fit_intercept": False},
        {"learning_rate": "constant", "eta0": 0.02, "average": True, "alpha": 0.1},
        {"learning_rate": "constant", "eta0": 0.02, "average": 150, "penalty": None},
    ],
)
def test_regression_matches_scikit_learn(settings, store):
    ours = lineal.SGDRegressor(**settings, **IN_ORDER).fit(store(X), Y, sample_weight=WEIGHT)
    theirs = linear_model.SGDRegressor(**settings, **IN_ORDER).fit(X, Y, sample_weight=WEIGHT)
    assert_same_model(ours, theirs)
    assert ours.t_ == theirs.t_


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("width", [1, 16, 21, 300])
def test_rows_of_any_length_match_scikit_learn(width, store):
    rows = np.random.default_rng(0).normal(size=(40, width))
    settings = {
        "learning_rate": "constant",
        "eta0": 0.1 / width,
        "fit_intercept": False,
        **IN_ORDER,
    }
    ours = lineal.SGDRegressor(**settings).fit(store(rows), rows.sum(axis=1))
    assert_same_model(ours, linear_model.SGDRegressor(**settings).fit(rows, rows.sum(axis=1)))


def test_huber_matches_scikit_learn():
    settings = {"loss": "huber", "epsilon": 0.7, "learning_rate": "constant", **IN_ORDER}
    assert_same_model(
        lineal.SGDRegressor(**settings).fit(X, Y), linear_model.SGDRegressor(**settings).fit(X, Y)
    )


@pytest.mark.parametrize(
    ("loss", "labels", "more"),
    [
        ("log_loss", SPECIES == 2, {"learning_rate": "constant", "class_weight": "balanced"}),
        ("hinge", SPECIES, {"learning_rate": "optimal", "alpha": 0.01}),
    ],
)
def test_classification_matches_scikit_learn(loss, labels, more):
    ours = lineal.SGDClassifier(loss, **more, **IN_ORDER).fit(FLOWERS, labels)
    theirs = linear_model.SGDClassifier(loss, **more, **IN_ORDER).fit(FLOWERS, labels)
    assert_same_model(ours, theirs)


def test_perceptron_matches_scikit_learn():
    with pytest.warns(ConvergenceWarning, match="could not separate"):
        ours = lineal.Perceptron(learning_rate="constant", **IN_ORDER).fit(X, Y > 0)
    assert_same_model(ours, linear_model.Perceptron(**IN_ORDER).fit(X, Y > 0))


def test_adaline_is_the_delta_rule_on_signed_labels():
    settings = {"learning_rate": "constant", "penalty": None, **IN_ORDER}
    ours = lineal.Adaline(**settings).fit(X, Y > 0)
    theirs = linear_model.SGDRegressor(**settings).fit(X, np.sign(Y))
    assert_allclose(ours.decision_function(X), theirs.predict(X))


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
def test_averaged_softmax_mini_batches_match_a_plain_loop(store):
    step, alpha, size = 0.5, 0.3, 16  # Enough decay to make the trainer rescale its weights.
    w, b, visited, losses = np.zeros((3, 4)), np.zeros(3), [], np.zeros(8)
    for epoch in range(8):
        for start in range(0, 150, size):
            rows, truth = FLOWERS[start : start + size], np.eye(3)[SPECIES[start : start + size]]
            chances = softmax(rows @ w.T + b, axis=1)
            losses[epoch] -= np.sum(truth * np.log(chances)) / 150
            w = w - step * ((chances - truth).T @ rows / len(rows) + alpha * w)
            b = b - step * (chances - truth).mean(axis=0)
            visited.append(np.c_[w, b])

    model = lineal.SGDClassifier(learning_rate="constant", eta0=step, alpha=alpha, **IN_ORDER)
    model.set_params(batch_size=size, average=True, max_iter=8).fit(store(FLOWERS), SPECIES)
    assert_allclose(np.c_[model.coef_, model.intercept_], np.mean(visited, axis=0), rtol=1e-10)
    assert_allclose(model.history_["train"], losses)


@pytest.mark.filterwarnings("ignore:The fit ended worse")
@pytest.mark.parametrize("step_times_alpha", [0.5, 1.0, 1.5])
def test_a_penalty_that_overshoots_is_still_literal(step_times_alpha):
    step, w, visited = 0.1, np.zeros(6), []
    for row, target in zip(X, Y, strict=True):
        w = w - step * (row @ w - target) * row - step_times_alpha * w
        visited.append(w)
    model = lineal.SGDRegressor(learning_rate="constant", eta0=step, average=True, **IN_ORDER)
    model.set_params(alpha=step_times_alpha / step, fit_intercept=False, max_iter=1).fit(X, Y)
    assert_allclose(model.coef_, np.mean(visited, axis=0), rtol=1e-9)


def test_a_full_batch_treats_weights_as_repeated_rows():
    model = lineal.SGDRegressor(learning_rate="constant", eta0=0.3, batch_size="full", **IN_ORDER)
    weighted = model.fit(X, Y, sample_weight=WEIGHT).coef_
    repeats = WEIGHT.astype(int)
    assert_allclose(weighted, model.fit(X.repeat(repeats, axis=0), Y.repeat(repeats)).coef_)


def test_shuffling_visits_every_row_once_in_an_order_set_by_the_seed():
    def visits(seed):  # With a step of 1/t, each row's own column records when its turn came.
        model = lineal.SGDRegressor(learning_rate="invscaling", eta0=1, power_t=1, penalty=None)
        model.set_params(fit_intercept=False, max_iter=1, tol=None, random_state=seed)
        return np.rint(1 / model.fit(np.eye(5), np.ones(5)).coef_)

    turns = np.array([visits(seed) for seed in range(400)])
    assert (np.sort(turns, axis=1) == [1, 2, 3, 4, 5]).all()
    assert_allclose(turns.mean(axis=0), 3, atol=0.25)
    assert (visits(7) == turns[7]).all()


def test_adaptive_cuts_its_step_until_it_reaches_the_optimum():
    model = lineal.SGDRegressor(learning_rate="adaptive", eta0=0.1, penalty=None).fit(X, Y)
    assert_allclose(model.coef_, linear_model.LinearRegression().fit(X, Y).coef_, atol=0.01)


def test_an_overflow_suggests_a_step_that_works():
    raw, y = load_diabetes(return_X_y=True, scaled=False)
    with pytest.raises(ValueError, match="overflowed in epoch 1") as failure:
        lineal.SGDRegressor(learning_rate="constant").fit(raw, y)
    suggested = float(re.search(r"eta0=(\S+)\. ", str(failure.value))[1])
    model = lineal.SGDRegressor(learning_rate="constant", eta0=suggested, tol=None, max_iter=200)
    assert model.fit(raw, y).score(raw, y) > 0.2


def test_auto_says_that_it_ignores_eta0():
    with pytest.warns(UserWarning, match="ignores eta0"):
        lineal.SGDRegressor(eta0=0.1).fit(X, Y)
