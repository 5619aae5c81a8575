"""Backpropagation, against numerical gradients, scikit-learn's steps and held-out rows."""

import copy

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn import datasets, neural_network
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss
from sklearn.model_selection import ShuffleSplit, cross_val_score
from threadpoolctl import threadpool_limits

import lineal

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 3))
WEIGHT = RANDOM.random(30)
TARGETS = {
    "two targets": RANDOM.normal(size=(30, 2)),
    "two classes": RANDOM.integers(0, 2, 30),
    "four classes": RANDOM.integers(0, 4, 30),
}
LITERAL = {"standardize": False, "shuffle": False, "tol": None, "max_iter": 1}


def weights_of(model):
    return np.concatenate([part.ravel() for part in [*model.coefs_, *model.intercepts_]])


def set_weights(model, flat):
    for part in [*model.coefs_, *model.intercepts_]:
        part[...], flat = flat[: part.size].reshape(part.shape), flat[part.size :]


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize("task", TARGETS)
def test_a_step_follows_the_numerical_gradient(activation, task):
    y, step, alpha = TARGETS[task], 0.01, 0.7
    kind = lineal.MLPRegressor if y.ndim == 2 else lineal.MLPClassifier
    model = kind((5, 4), activation, solver="sgd", momentum=0, alpha=alpha, **LITERAL)
    start = weights_of(model.set_params(learning_rate_init=step).fit(X, y))
    stepped = weights_of(model.partial_fit(X, y, sample_weight=WEIGHT / WEIGHT.mean()))

    def objective(flat):
        set_weights(model, flat)
        if is_classifier(model):
            loss = log_loss(y, model.predict_proba(X), sample_weight=WEIGHT)
        else:
            loss = np.average(np.sum((model.predict(X) - y) ** 2, axis=1), weights=WEIGHT) / 2
        return loss + alpha / len(y) * sum(np.sum(coef**2) for coef in model.coefs_) / 2

    assert_allclose((start - stepped) / step, approx_fprime(start, objective), atol=1e-6)


@pytest.mark.parametrize(
    "optimiser",
    [{"solver": "adam"}, {"solver": "sgd"}, {"solver": "sgd", "nesterovs_momentum": False}],
)
def test_optimisers_take_scikit_learns_steps(optimiser):
    y = TARGETS["four classes"]
    same = {"batch_size": 8, "shuffle": False, "learning_rate_init": 0.02, **optimiser}
    ours = lineal.MLPClassifier((6,), standardize=False, **same).partial_fit(X, y, classes=range(4))
    theirs = neural_network.MLPClassifier((6,), **same).partial_fit(X, y, classes=range(4))
    # Each drew its own start, so both restart from ours, with optimisers that remember nothing.
    set_weights(theirs, weights_of(ours))
    del theirs._optimizer
    ours.state_["memory"][:], ours.state_["steps"] = 0, 0
    for _ in range(5):
        ours.partial_fit(X, y)
        theirs.partial_fit(X, y)
    assert_allclose(weights_of(ours), weights_of(theirs), rtol=1e-8)


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
def test_large_ragged_layers_take_scikit_learns_steps_on_any_number_of_threads(store):
    random = np.random.default_rng(0)
    rows = store(random.normal(size=(700, 261)) * (random.random((700, 261)) < 0.2))
    y = random.integers(0, 11, 700)
    same = {"solver": "sgd", "momentum": 0, "batch_size": 301, "learning_rate_init": 0.1}
    theirs = neural_network.MLPClassifier((139, 41), shuffle=False, **same)
    ours = lineal.MLPClassifier((139, 41), **LITERAL, **same).fit(rows, y)
    set_weights(theirs.partial_fit(rows, y, classes=range(11)), weights_of(ours))
    with threadpool_limits(1):
        alone = copy.deepcopy(ours).partial_fit(rows, y)
    assert (weights_of(ours.partial_fit(rows, y)) == weights_of(alone)).all()
    assert_allclose(weights_of(ours), weights_of(theirs.partial_fit(rows, y)), atol=1e-13)
    assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), rtol=1e-10)


@pytest.mark.parametrize(("name", "truth"), [("tanh", np.tanh), ("logistic", expit)])
def test_activations_keep_their_digits_at_any_size(name, truth):
    model = lineal.MLPRegressor(1, name, **LITERAL).fit(X[:, :1], X[:, 0])
    set_weights(model, np.array([1.0, 1.0, 0.0, 0.0]))
    z = np.geomspace(1e-20, 600, 500) * [[1], [-1]]
    assert_allclose(model.predict(z.reshape(-1, 1)), truth(z.ravel()), rtol=1e-13)


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, scipy.sparse.csr_array])
def test_a_saturating_activation_does_not_hide_infinity(store):
    model, spoilt = lineal.MLPRegressor(4, "tanh", **LITERAL).fit(X, X[:, 0]), X.copy()
    spoilt[7, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 7, column 1"):
        model.predict(store(spoilt))


@pytest.mark.parametrize(
    ("model", "data", "least"),
    [
        (lineal.MLPClassifier(), datasets.load_digits(), 0.96),
        (lineal.MLPClassifier(), datasets.load_breast_cancer(), 0.95),
        (lineal.MLPRegressor(), datasets.load_diabetes(scaled=False), 0.35),
    ],
)
def test_defaults_on_raw_columns(model, data, least):
    splits = ShuffleSplit(3, test_size=0.25, random_state=0)
    assert cross_val_score(model, data.data, data.target, cv=splits).mean() > least


def test_early_stopping_waits_for_the_curve():
    rows, y = datasets.make_moons(400, noise=0.15, random_state=0)
    splits = ShuffleSplit(3, test_size=0.4, random_state=0)
    assert cross_val_score(lineal.MLPClassifier(), rows, y, cv=splits).mean() > 0.95


def test_weights_and_losses_are_in_the_users_units():
    x = np.linspace(-3, 3, 150)[:, None]
    rows, y = 1e3 * x + 1e6, np.c_[1e4 * np.sin(x) + 1e7, 1e-3 * x**2]
    model = lineal.MLPRegressor(30, "tanh", tol=None).fit(rows, y)
    hidden = np.tanh(rows @ model.coefs_[0] + model.intercepts_[0])
    by_hand = hidden @ model.coefs_[1] + model.intercepts_[1]
    assert_allclose(model.predict(rows), by_hand, rtol=1e-9)
    assert model.score(rows, y) > 0.99
    next_loss = model.partial_fit(rows, y).history_["train"][-1]
    assert next_loss == pytest.approx(np.sum((by_hand - y) ** 2) / len(y) / 2)


def test_early_stopping_keeps_the_best_epoch():
    rows, y = datasets.load_diabetes(return_X_y=True)
    model = lineal.MLPRegressor().fit(rows, y)
    best = int(np.argmin(model.history_["validation"])) + 1
    assert best < model.n_iter_
    shorter = clone(model).set_params(early_stopping=True, tol=None, max_iter=best).fit(rows, y)
    assert_allclose(shorter.predict(rows), model.predict(rows))


def test_a_constant_target_is_predicted_exactly():
    assert (lineal.MLPRegressor().fit(X, np.full(30, 1e-6)).predict(X) == 1e-6).all()


def test_many_rows_predict_as_one_row_does():
    model = lineal.MLPClassifier(**LITERAL).fit(X, TARGETS["four classes"])
    assert_allclose(model.predict_proba(np.tile(X, (300, 1)))[-1:], model.predict_proba(X[-1:]))


def test_an_overflow_suggests_a_smaller_step():
    model = lineal.MLPRegressor(solver="sgd", learning_rate_init=100)
    with pytest.raises(ValueError, match=r"overflowed.*learning_rate_init=10,"):
        model.fit(X, TARGETS["two targets"])


def test_float32_rows_can_predict_a_target_far_from_zero():
    X = np.random.default_rng(0).normal(size=(300, 1)).astype(np.float32)
    y = X[:, 0].astype(np.float64) + 1e8
    assert lineal.MLPRegressor().fit(X, y).score(X, y) > 0.99


def test_weights_of_the_wrong_shape_are_refused():
    model = lineal.MLPRegressor(4, **LITERAL).fit(X, X[:, 0])
    model.coefs_[1] = np.ones((3, 1))
    for use in (lambda: model.predict(X), lambda: model.partial_fit(X, X[:, 0])):
        with pytest.raises(ValueError, match=r"coefs_ must have the shapes \[\(3, 4\), \(4, 1\)\]"):
            use()
