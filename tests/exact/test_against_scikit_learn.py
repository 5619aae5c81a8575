"""The same objectives, attributes and shapes as scikit-learn's estimators and path functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles.samples import sample, weights
from sklearn import linear_model

import lineal

TIGHT = {"tol": 1e-12, "max_iter": 100_000}
REGRESSORS = {
    "LinearRegression": {},
    "Ridge": {"alpha": 7.0, **TIGHT},
    "Lasso": {"alpha": 0.1, **TIGHT},
    "ElasticNet": {"alpha": 0.1, "l1_ratio": 0.3, **TIGHT},
}


def both(name, **options):
    return getattr(lineal, name)(**options), getattr(linear_model, name)(**options)


def assert_attributes_agree(ours, theirs, names, atol=1e-6):
    for name in names:
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)), name
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=atol, err_msg=name)


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}], ids=str)
@pytest.mark.parametrize("targets", [None, 1, 2])
def test_regressors(name, options, targets):
    X, y = sample()
    y = y if targets is None else np.column_stack([y, X[:, 0] - y])[:, :targets]
    ours, theirs = (m.fit(X, y, weights(80)) for m in both(name, **REGRESSORS[name], **options))
    assert_attributes_agree(ours, theirs, ["coef_", "n_features_in_"])
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5, strict=True)
    assert not ours.fit_intercept or np.shape(ours.intercept_) == np.shape(theirs.intercept_)


@pytest.mark.parametrize("shape", [(80, 6), (10, 30), (20, 90)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_rank_and_singular_values(shape, fit_intercept):
    X, y = sample(*shape)
    pair = both("LinearRegression", fit_intercept=fit_intercept)
    ours, theirs = (model.fit(X, y, weights(len(y))) for model in pair)
    assert_attributes_agree(ours, theirs, ["coef_", "rank_", "singular_"])


def test_ridge_with_an_alpha_for_each_target():
    X, y = sample()
    pair = (model.fit(X, np.column_stack([y, y])) for model in both("Ridge", alpha=[0.1, 300]))
    assert_attributes_agree(*pair, ["coef_", "intercept_"])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 1.5}], ids=str)
def test_logistic(classes, l1_ratio, class_weight):
    X, y = sample(classes=classes)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), np.array(["c", "a", "b"])[y]
    options = {"C": 0.3, "l1_ratio": l1_ratio, "class_weight": class_weight}
    ours = lineal.LogisticRegression(**options).fit(X, y, weights(80))
    theirs = linear_model.LogisticRegression(solver="saga", random_state=0, tol=1e-9, **options)
    theirs.set_params(max_iter=10_000)
    theirs.fit(X, y, weights(80))
    assert_attributes_agree(ours, theirs, ["coef_", "intercept_"])
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    for method in "decision_function", "predict_proba", "predict_log_proba":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-5)


def test_threshold_moves_predictions_only():
    X, y = sample(classes=2)
    wary, plain = (lineal.LogisticRegression(threshold=t).fit(X, y) for t in (0.8, 0.5))
    assert_array_equal(wary.predict(X), plain.predict_proba(X)[:, 1] > 0.8)
    assert_array_equal(wary.coef_, plain.coef_)


@pytest.mark.parametrize(
    "options",
    [
        {"alphas": [10, 0.1, 100, 1], "store_cv_results": True},
        {"alphas": [10, 0.1, 100, 1], "store_cv_results": True, "alpha_per_target": True},
        {"alphas": [10, 0.1, 100, 1], "store_cv_results": True, "scoring": "r2"},
        {"alphas": 10, "store_cv_results": True},
    ],
    ids=str,
)
def test_ridge_cv(options):
    X, y = sample()
    if "alpha_per_target" in options:
        y = np.column_stack([y, y[::-1]])
    pair = (model.fit(X, y) for model in both("RidgeCV", **options))
    assert_attributes_agree(*pair, ["alpha_", "best_score_", "cv_results_", "coef_", "intercept_"])


@pytest.mark.parametrize(
    ("name", "options"),
    [("LassoCV", {}), ("ElasticNetCV", {}), ("ElasticNetCV", {"l1_ratio": [0.3, 1]})],
)
def test_lasso_and_elastic_net_cv(name, options):
    X, y = sample(p=15)
    X /= X.std(axis=0)
    pair = (model.fit(X, y) for model in both(name, alphas=20, **options, **TIGHT))
    assert_attributes_agree(*pair, ["alphas_", "mse_path_", "alpha_", "coef_", "intercept_"])


def test_logistic_cv():
    X, y = sample(classes=3)
    options = {"Cs": [0.01, 0.1, 1], "l1_ratios": [0.0], "scoring": "neg_log_loss", "tol": 1e-10}
    theirs = linear_model.LogisticRegressionCV(
        solver="newton-cholesky", use_legacy_attributes=False, **options
    )
    names = ["Cs_", "C_", "l1_ratios_", "scores_", "coef_", "intercept_"]
    assert_attributes_agree(
        lineal.LogisticRegressionCV(**options).fit(X, y), theirs.fit(X, y), names
    )
