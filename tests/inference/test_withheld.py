"""Where the usual tests do not hold, `summarize` withholds them and says why."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles.models import PENALISED, each, make
from oracles.samples import sample, sparse_sample
from sklearn import linear_model
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import lineal


def assert_withheld(summary, reason):
    for values in summary.std_error, summary.statistic, summary.p_value, summary.conf_int:
        assert np.isnan(values).all()
    assert np.isfinite(summary.coef).all()
    assert reason in str(summary)
    with pytest.raises(ValueError, match=reason):
        summary.prediction_interval([[0.0]])


@each(PENALISED)
def test_after_a_penalty(name):
    model, classes = make(name)
    X, y = sample(classes=classes)
    assert_withheld(lineal.summarize(model.fit(X, y), X, y), "penalty biases")


@pytest.mark.parametrize("model", [lineal.Lasso(0), lineal.Ridge(penalty_factor=np.zeros(6))])
def test_a_penalty_of_nothing_withholds_nothing(model):
    X, y = sample()
    expected = sm.OLS(y, sm.add_constant(X)).fit().pvalues
    assert_allclose(lineal.summarize(model.fit(X, y), X, y).p_value, expected)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("stretch", [1, 30])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[-2], [-1], [1], [2]], [0, 0, 1, 1]),
        ([[-1], [0], [0], [1]], [0, 0, 1, 1]),
        load_iris(return_X_y=True),
    ],
)
def test_under_separation(X, y, stretch, robust):
    with pytest.warns(ConvergenceWarning):
        model = lineal.LogisticRegression(C=np.inf).fit(X, y)
    model.coef_ *= stretch
    assert_withheld(lineal.summarize(model, X, y, robust=robust), "separated by x")


def test_for_a_class_without_weight():
    X, y = sample(200, classes=3)
    model = lineal.LogisticRegression(C=np.inf).fit(X, y, y < 2)
    assert_withheld(lineal.summarize(model, X, y, y < 2), "a class has no weight")


@each(["ols", "logistic-none", "softmax-none"])
def test_on_rows_that_the_model_was_not_fitted_to(name):
    model, classes = make(name)
    X, y = sample(400, classes=classes)
    assert_withheld(lineal.summarize(model.fit(X[:200], y[:200]), X, y), "not the best fit")


def test_at_a_bound():
    X, y = sample()
    model = lineal.LinearRegression(positive=True).fit(X, y)
    assert_withheld(lineal.summarize(model, X, y), "positive=True")


@pytest.mark.parametrize("columns", [9, 30, 200])
@pytest.mark.parametrize("robust", [False, True])
def test_without_spare_rows(columns, robust):
    X, y = sample(10, columns)
    model = lineal.LinearRegression().fit(X, y)
    assert_withheld(lineal.summarize(model, X, y, robust=robust), "no more rows")


@each(["ols", "logistic-none"])
@pytest.mark.parametrize("kind", ["dummies", "duplicate", "zeros"])
def test_only_entangled_terms_lose_their_errors(name, kind):
    model, classes = make(name)
    X, y = sample(200, 3, classes)
    extra, lost = {
        "dummies": (np.eye(3)[np.arange(200) % 3], [0, 4, 5, 6]),
        "duplicate": (1e6 * X[:, :1], [1, 4]),
        "zeros": (np.zeros((200, 1)), [4]),
    }[kind]
    X = np.hstack([X, extra])
    summary = lineal.summarize(model.fit(X, y), X, y)
    assert np.flatnonzero(np.isnan(summary.p_value)).tolist() == lost
    assert "cannot be estimated" in summary.notes[0]
    reduced = (sm.Logit if classes else sm.OLS)(y, sm.add_constant(X[:, :-1])).fit(disp=False)
    assert_allclose(summary.p_value[2:4], reduced.pvalues[2:4], rtol=1e-6)
    assert summary.aic == pytest.approx(reduced.aic)


@each(["ols", "logistic-none"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("robust", [False, True])
def test_when_no_column_varies(name, fit_intercept, robust):
    model, classes = make(name, fit_intercept=fit_intercept)
    X, y = np.zeros((80, 1)), sample(classes=classes)[1]
    summary = lineal.summarize(model.fit(X, y), X, y, robust=robust)
    assert np.isnan(summary.p_value).tolist() == [False] * fit_intercept + [True]


def test_a_term_that_rests_on_one_row_has_no_robust_error():
    X, y = sample()
    X[:, 5] = np.arange(80) == 0
    summary = lineal.summarize(lineal.LinearRegression().fit(X, y), X, y, robust=True)
    expected = sm.OLS(y[1:], sm.add_constant(X[1:, :5])).fit().HC3_se
    assert_allclose(summary.std_error, [*expected, np.nan])
    assert "single row" in summary.notes[0]


def test_mistaken_calls_are_refused():
    X, y = sample()
    model = lineal.LinearRegression().fit(X, y)
    with pytest.raises(TypeError, match="exact estimators"):
        lineal.summarize(linear_model.LinearRegression().fit(X, y), X, y)
    with pytest.raises(NotFittedError):
        lineal.summarize(lineal.LinearRegression(), X, y)
    for options, cause in ({"level": 95}, "level"), ({"names": ["a"]}, "names has 1"):
        with pytest.raises(ValueError, match=cause):
            lineal.summarize(model, X, y, **options)
    with pytest.raises(ValueError, match="5 features"):
        lineal.summarize(model, X[:, :5], y)
    with pytest.raises(ValueError, match="one target at a time"):
        lineal.summarize(model.fit(X, X), X, X)
    with pytest.raises(ValueError, match="y has the classes"):
        lineal.summarize(lineal.LogisticRegression().fit(X, y > 3), X, 2 * (y > 3))
    X, y = sparse_sample(20_000, 3500, 6)
    with pytest.raises(ValueError, match="too many"):
        lineal.summarize(model.fit(X, y), X, y)


@pytest.mark.parametrize("seed", range(10))
def test_a_column_that_is_only_close_to_a_dependence_keeps_its_error(seed):
    rng = np.random.default_rng(seed)
    wall, roof = rng.integers(240, 420, 700) * 1.0, rng.integers(110, 220, 700) * 1.0
    surface = wall + 2 * roof
    compactness = 1.6 - surface / 800 + rng.normal(0, 0.002, 700)
    X = np.column_stack(
        [compactness, surface, wall, roof, 10 - roof / 30 + rng.normal(0, 0.1, 700)]
    )
    y = X @ rng.normal(size=5) + rng.normal(size=700)
    summary = lineal.summarize(lineal.LinearRegression().fit(X, y), X, y)
    assert np.isnan(summary.std_error).tolist() == [False, False, True, True, True, False]
