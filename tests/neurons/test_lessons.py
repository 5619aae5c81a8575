"""The figures of the classic tutorials, from the general estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import KFold, train_test_split
from sklearn.preprocessing import scale

import lineal

LITERAL = {"learning_rate": "constant", "shuffle": False, "tol": None, "penalty": None}
DIABETES, PROGRESSION = load_diabetes(return_X_y=True)
BMI = DIABETES[:, 2:3]
CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
OR, XOR = [0, 1, 1, 1], [0, 1, 1, 0]


def split_a(X, y):
    return train_test_split(X, y, test_size=0.1, random_state=10)


def assert_figures(found, printed):
    assert_allclose(np.hstack(found), printed, rtol=0, atol=5.01e-7)


def full_batch(X, y, step, epochs, **changes):
    model = lineal.SGDRegressor(batch_size="full", eta0=step, max_iter=epochs, **LITERAL | changes)
    return model.fit(X, y, coef_init=5, intercept_init=1)


def test_one_epoch_row_by_row():
    with pytest.warns(ConvergenceWarning, match="worse than a constant"):
        model = lineal.SGDRegressor(eta0=1, max_iter=1, **LITERAL).fit(BMI, PROGRESSION, [1], [1])
    assert_figures([model.coef_, model.intercept_], [587.865454, 99.409356])


def test_a_hundred_epochs_row_by_row():
    model = lineal.SGDRegressor(eta0=1, max_iter=100, **LITERAL).fit(BMI, PROGRESSION, [1], [1])
    assert_figures([model.coef_, model.intercept_], [913.597336, 123.394144])


@pytest.mark.parametrize(
    ("step", "epochs", "penalty", "figures"),
    [
        (0.1, 30_000, {}, [946.291309, 151.784076, 3330.445788]),
        (1.0, 2000, {"penalty": "l2", "alpha": 0.1 / 397}, [842.993427, 151.736425, 3371.757966]),
    ],
)
def test_full_batch(step, epochs, penalty, figures):
    X, X_test, y, y_test = split_a(BMI, PROGRESSION)
    model = full_batch(X, y, step, epochs, **penalty)
    error = mean_squared_error(y_test, model.predict(X_test))
    assert_figures([model.coef_, model.intercept_, error], figures)
    assert len(model.history_["train"]) == epochs


@pytest.mark.parametrize(
    ("step", "on_test_rows", "across_folds"),
    [
        (1.2, 3330.815474, 4006.744916),
        (1.0, 3331.747408, 4006.566235),
        (0.8, 3335.169643, 4007.040357),
    ],
)
def test_choosing_a_step(step, on_test_rows, across_folds):
    X, X_test, y, y_test = split_a(BMI, PROGRESSION)
    held_out = mean_squared_error(y_test, full_batch(X, y, step, 2000).predict(X_test))
    folds = [
        mean_squared_error(y[rest], full_batch(X[fit], y[fit], step, 2000).predict(X[rest]))
        for fit, rest in KFold(5, shuffle=True, random_state=10).split(X)
    ]
    assert_figures([held_out, np.mean(folds)], [on_test_rows, across_folds])


def test_descent_ends_at_the_least_squares_line():
    for model in (
        lineal.LinearRegression().fit(BMI, PROGRESSION),
        full_batch(BMI, PROGRESSION, 1.0, 20_000),
    ):
        assert_figures([model.coef_, model.intercept_], [949.435260, 152.133484])


def test_logistic_neuron_on_one_column():
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = split_a(X[:, 7:8], y)
    model = lineal.SGDClassifier(batch_size="full", eta0=0.1, max_iter=100, **LITERAL)
    model.fit(scale(X), y, coef_init=1, intercept_init=1)
    assert_figures([model.coef_[0], model.intercept_], [-1.513733, 0.623230])
    assert (model.predict(scale(X_test)) == y_test).sum() == 54


def test_logistic_neuron_on_raw_columns():
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=42)
    with pytest.warns(ConvergenceWarning, match="worse than a constant"):
        model = lineal.SGDClassifier(eta0=1, max_iter=100, **LITERAL).fit(X, y, np.ones(30), 0)
    assert (model.predict(X_test) == y_test).sum() == 94


def test_a_perceptron_learns_or():
    model = lineal.Perceptron().fit(CORNERS, OR)
    assert model.separated_
    assert model.predict(CORNERS).tolist() == OR


def test_a_perceptron_reports_that_it_cannot_separate_xor():
    with pytest.warns(ConvergenceWarning, match="could not separate"):
        model = lineal.Perceptron().fit(CORNERS, XOR)
    assert not model.separated_


@pytest.mark.parametrize("seed", range(20))
def test_stacked_neurons_learn_xor(seed):
    model = lineal.MLPClassifier(random_state=seed).fit(CORNERS, XOR)
    assert model.predict(CORNERS).tolist() == XOR


def test_stacked_linear_neurons_are_still_a_line():
    model = lineal.MLPRegressor((2,), "identity").fit(CORNERS, XOR)
    at_corners = model.predict(CORNERS)
    assert at_corners[0] + at_corners[3] == pytest.approx(at_corners[1] + at_corners[2])
    assert_allclose(at_corners, 0.5, atol=0.05)
