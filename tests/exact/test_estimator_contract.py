"""The exact estimators behave as scikit-learn expects an estimator to."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles.models import ALL, PLAIN, each, make, outputs
from oracles.samples import sample
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import lineal


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model",
    [
        lineal.LinearRegression(),
        lineal.Ridge(),
        lineal.Lasso(),
        lineal.ElasticNet(),
        lineal.LogisticRegression(),
        lineal.RidgeCV(),
        lineal.LassoCV(alphas=10, cv=3),
        lineal.ElasticNetCV(alphas=10, cv=3),
        lineal.LogisticRegressionCV(Cs=[0.1, 10], cv=3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_check_estimator(model):
    results = check_estimator(model, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.mark.parametrize(
    ("name", "parameter", "classes"),
    [("Ridge", "alpha", 0), ("Lasso", "alpha", 0), ("LogisticRegression", "C", 3)],
)
def test_grid_search_over_a_pipeline_agrees_with_scikit_learn(name, parameter, classes):
    X, y = sample(classes=classes)
    ours, theirs = (
        GridSearchCV(
            make_pipeline(StandardScaler(), getattr(library, name)(tol=1e-10)),
            {f"{name.lower()}__{parameter}": [0.01, 0.3, 10]},
            cv=3,
        ).fit(X, y)
        for library in (lineal, linear_model)
    )
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in (ours, theirs)), 1e-6)


@each(ALL)
def test_pickled_and_saved_models_predict_the_same(name, tmp_path):
    model, classes = make(name)
    X, y = sample(classes=classes)
    lineal.save(model.fit(X, y), tmp_path / "model.json")
    for twin in pickle.loads(pickle.dumps(model)), lineal.load(tmp_path / "model.json"):
        assert_array_equal(outputs(twin, X), outputs(model, X))


def test_a_least_squares_pickle_is_small_and_keeps_the_singular_values():
    model = lineal.LinearRegression().fit(*sample(300, 100))
    pickled = pickle.dumps(model)
    assert len(pickled) < 5 * model.coef_.nbytes
    assert_array_equal(pickle.loads(pickled).singular_, model.singular_)


@each(PLAIN)
def test_warm_start_reaches_the_same_model(name):
    (warm, classes), (cold, _) = make(name, warm_start=True), make(name)
    X, y = sample(classes=classes)
    for earlier in sample(classes=classes, seed=1), sample(p=3, classes=classes):
        warm.fit(*earlier).fit(X, y)
        assert_allclose(outputs(warm, X), outputs(cold.fit(X, y), X), atol=1e-7)


def test_warm_start_saves_iterations():
    X, y = sample(classes=2)
    model = lineal.LogisticRegression(warm_start=True)
    assert model.fit(X, y).n_iter_[0] > 2 * model.fit(X, y).n_iter_[0]


def test_a_failed_fit_keeps_the_earlier_model():
    X, y = sample()
    model = lineal.Ridge().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((80, 2), np.nan), y)
    assert_array_equal(model.predict(X), before)


def test_a_new_fit_leaves_nothing_of_the_old():
    X, y = sample()
    model = lineal.LassoCV(alphas=5).fit(pd.DataFrame(X, columns=list("abcdef")), y)
    model.set_params(scoring="r2").fit(X, y)
    assert not {"mse_path_", "feature_names_in_"} & vars(model).keys()


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: lineal.LogisticRegression(max_iter=1).fit(X, y),
        lambda X, y: lineal.LogisticRegressionCV(Cs=[10], max_iter=1).fit(X, y),
        lambda X, y: lineal.logistic_path(X, y, Cs=[10], max_iter=1),
    ],
)
def test_warnings_point_at_the_caller(call):
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        call(*sample(classes=2))
    assert {warning.filename for warning in caught} == {__file__}


@each(["lasso", "lasso-cv", "logistic-cv"])
def test_verbose_shows_progress_on_standard_error(name, capsys):
    model, classes = make(name, verbose=True)
    model.fit(*sample(classes=classes))
    out, err = capsys.readouterr()
    assert not out
    assert type(model).__name__ in err
