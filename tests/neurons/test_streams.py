"""`partial_fit` and warm starts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

import lineal

TRUTH = np.array([2.0, -1.0, 0.5])


def batch(random, rows=200, size=1.0):
    X = random.normal(1, 1, (rows, 3)) * size
    return X, X @ TRUTH + random.normal(size=rows) * 0.1


@pytest.mark.parametrize(
    "model",
    [
        lineal.SGDRegressor(learning_rate="invscaling", average=5, penalty="elasticnet", alpha=0.1),
        lineal.MLPRegressor(8, batch_size=32),
    ],
)
def test_calls_add_up_to_epochs(model):
    X, y = batch(np.random.default_rng(0))
    whole = clone(model).set_params(shuffle=False, tol=None, max_iter=3)
    pieces = clone(whole)
    for _ in range(3):
        pieces.partial_fit(X, y)
    assert_allclose(pieces.predict(X), whole.fit(X, y).predict(X), rtol=1e-8)
    assert_allclose(pieces.history_["train"], whole.history_["train"], rtol=1e-8)


def test_one_row_at_a_time():
    X, y = batch(np.random.default_rng(0), rows=500, size=np.array([1, 100, 1e4]))
    model = lineal.SGDRegressor()
    for i in range(len(y)):
        model.partial_fit(X[i : i + 1], y[i : i + 1])
    assert model.score(X, y) > 0.999


@pytest.mark.parametrize("model", [lineal.SGDRegressor(), lineal.MLPRegressor(20, batch_size=20)])
@pytest.mark.parametrize("size", [1e3, 1e6])
def test_regression_survives_a_change_of_scale(model, size):
    random, model = np.random.default_rng(0), clone(model)
    for scale in [1.0] * 10 + [size] * 10:
        model.partial_fit(*batch(random, size=scale))
    assert model.score(*batch(random, size=size)) > 0.98


def test_smaller_rows_do_not_undo_what_was_learnt():
    random, model = np.random.default_rng(0), lineal.SGDRegressor()
    for scale in [1000.0] * 10 + [1.0] * 10:
        model.partial_fit(*batch(random, size=scale))
    assert_allclose(model.coef_, TRUTH, atol=0.01)


@pytest.mark.parametrize("model", [lineal.SGDClassifier(), lineal.MLPClassifier(20, batch_size=20)])
def test_classification_survives_a_column_in_new_units(model):
    random, model = np.random.default_rng(0), clone(model)
    for units in [1.0] * 10 + [np.array([1, 1e4, 1])] * 10:
        X, y = batch(random)
        model.partial_fit(X * units, y > 1.5, classes=[False, True])
    X, y = batch(random)
    assert model.score(X * units, y > 1.5) > 0.93


def test_averaging_may_end_midway():
    X, y = batch(np.random.default_rng(0))
    model = lineal.SGDRegressor(average=True).partial_fit(X, y)
    assert model.set_params(average=False).partial_fit(X, y).score(X, y) > 0.99


def test_classes_may_arrive_late():
    X, model = np.eye(3), lineal.SGDClassifier()
    for i in [0, 0, 1, 2] * 10:
        model.partial_fit(X[[i]], ["cab"[i]], classes=list("abc"))
    assert model.predict(X).tolist() == list("cab")
    with pytest.raises(ValueError, match=r"y holds \['d'\]"):
        model.partial_fit(X[:1], ["d"])
    with pytest.raises(ValueError, match="needs `classes`"):
        clone(model).partial_fit(X, list("abc"))


def test_a_warm_start_carries_on_and_a_cold_one_does_not():
    X, y = batch(np.random.default_rng(0))
    model = lineal.SGDRegressor(learning_rate="constant", shuffle=False, tol=None, max_iter=4)
    four_epochs = model.fit(X, y).coef_
    model.set_params(max_iter=2).fit(X, y)
    assert_allclose(model.set_params(warm_start=True).fit(X, y).coef_, four_epochs)


@pytest.mark.parametrize(
    "model",
    [
        lineal.SGDRegressor("huber", average=True, penalty="elasticnet"),
        lineal.SGDClassifier(),
        lineal.Perceptron(),
        lineal.Adaline(),
        lineal.MLPRegressor((5, 4)),
        lineal.MLPClassifier(5, solver="sgd"),
    ],
)
def test_a_stream_resumes_exactly_from_a_saved_file(model, tmp_path):
    X, y = batch(np.random.default_rng(0))
    more = {}
    if is_classifier(model):
        y, more = np.where(y > 1, "high", "low"), {"classes": ["high", "low"]}
    model = clone(model).partial_fit(X[:100], y[:100], **more)
    lineal.save(model, tmp_path / "model.json")
    loaded = lineal.load(tmp_path / "model.json")
    for each in (model, loaded):
        each.partial_fit(X[100:], y[100:])
    assert (loaded.predict(X) == model.predict(X)).all()
    assert loaded.history_ == model.history_
