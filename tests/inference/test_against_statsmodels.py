"""`summarize` against statsmodels."""

import numpy as np
import pytest
import scipy.sparse
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles.samples import counts, sample, weights

import lineal


def summary_of(X, y, weight=None, fit_intercept=True, class_weight=None, **options):
    model = lineal.LinearRegression()
    if y.dtype.kind == "i":
        model = lineal.LogisticRegression(C=np.inf, class_weight=class_weight)
    model.set_params(fit_intercept=fit_intercept).fit(X, y, weight)
    return lineal.summarize(model, X, y, weight, **options)


def assert_same_table(ours, theirs):
    pairs = {"coef": "params", "std_error": "bse", "statistic": "tvalues", "p_value": "pvalues"}
    for own, other in pairs.items():
        assert_allclose(getattr(ours, own), getattr(theirs, other).T.ravel(), 1e-6, err_msg=own)
    assert_allclose(ours.conf_int, theirs.conf_int(1 - ours.level).reshape(-1, 2), 1e-6)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weigh", [np.ones, weights])
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_least_squares(robust, fit_intercept, weigh, storage):
    (X, y), weight = sample(), weigh(80)
    ours = summary_of(storage(X), y, weight, fit_intercept, robust=robust, level=0.9)
    A = sm.add_constant(X) if fit_intercept else X
    theirs = sm.WLS(y, A, weight).fit(cov_type="HC3" if robust else "nonrobust", use_t=True)
    assert_same_table(ours, theirs)
    assert_allclose(
        [ours.r_squared, ours.adjusted_r_squared, ours.residual_std_error, ours.aic, ours.df_resid],
        [theirs.rsquared, theirs.rsquared_adj, theirs.scale**0.5, theirs.aic, theirs.df_resid],
    )


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3, 4])
def test_logistic_and_softmax(robust, fit_intercept, classes):
    X, y = sample(300, classes=classes)
    ours = summary_of(X, y, None, fit_intercept, robust=robust)
    model = (sm.Logit if classes == 2 else sm.MNLogit)(
        y, sm.add_constant(X) if fit_intercept else X
    )
    theirs = model.fit(disp=False, cov_type="HC0" if robust else "nonrobust")
    assert_same_table(ours, theirs)
    assert_allclose([ours.deviance, ours.aic], [-2 * theirs.llf, theirs.aic])
    assert_allclose(ours.odds_ratio, np.exp(theirs.params.T.ravel()), 1e-6)
    shares = np.bincount(y) / 300 if fit_intercept else np.full(classes, 1 / classes)
    assert_allclose(ours.null_deviance, -2 * np.log(shares[y]).sum())


@pytest.mark.parametrize("robust", [False, True])
def test_logistic_with_precision_weights(robust):
    (X, y), weight = sample(300, classes=2), weights(300)
    model = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), var_weights=weight)
    theirs = model.fit(tol=1e-13, cov_type="HC0" if robust else "nonrobust")
    assert_same_table(summary_of(X, y, weight, robust=robust), theirs)


def test_class_weights_bring_sandwich_errors():
    X, y = sample(300, classes=2)
    ours = summary_of(X, y, class_weight={1: 5.0})
    model = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), var_weights=1 + 4.0 * y)
    assert_same_table(ours, model.fit(tol=1e-13, cov_type="HC0"))
    assert "sandwich" in ours.notes[0]


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize(("classes", "class_weight"), [(0, None), (2, None), (3, "balanced")])
def test_frequency_weights_are_repeated_rows(robust, classes, class_weight):
    (X, y), count = sample(150, classes=classes), counts(150)
    options = {"robust": robust, "class_weight": class_weight}
    counted = summary_of(X, y, count, frequency=True, **options)
    repeated = summary_of(X.repeat(count, axis=0), y.repeat(count), **options)
    assert_allclose(counted.to_frame(), repeated.to_frame(), rtol=1e-6)
    assert_allclose([counted.aic, counted.n_rows], [repeated.aic, repeated.n_rows])


def test_rows_of_no_precision_do_not_count():
    (X, y), weight = sample(), counts(80)
    kept = weight > 0
    theirs = sm.WLS(y[kept], sm.add_constant(X[kept]), weight[kept]).fit()
    assert_same_table(summary_of(X, y, weight), theirs)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_tall_data_in_raw_units(classes):
    X, y = sample(40_000, 8, classes)
    kind = {0: sm.OLS, 2: sm.Logit, 3: sm.MNLogit}[classes]
    expected = kind(y, sm.add_constant(X)).fit(disp=False).bse.T.reshape(-1, 9)[:, 1:]
    units = np.geomspace(1e-8, 1e8, 8)
    found = summary_of((X + 1e6) * units, y).std_error.reshape(-1, 9)[:, 1:]
    assert_allclose(found * units, expected, rtol=2e-3 if classes else 1e-8)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_prediction_intervals(storage, fit_intercept):
    (X, y), weight, new = sample(), weights(80), sample(5, seed=1)[0]
    design = sm.add_constant if fit_intercept else np.asarray
    theirs = sm.WLS(y, design(X), weight).fit().get_prediction(design(new), weights=weight[:5])
    found = summary_of(X, y, weight, fit_intercept).prediction_interval(
        storage(new), 0.8, weight[:5]
    )
    assert_allclose(found, theirs.conf_int(obs=True, alpha=0.2))


def test_a_summary_outlives_a_refit_of_its_model():
    X, y = sample()
    model = lineal.LinearRegression().fit(X, y)
    summary = lineal.summarize(model, X, y)
    before = summary.prediction_interval(X)
    model.fit(X, -y)
    assert_allclose(summary.prediction_interval(X), before)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("difference", [1e-2, 1e-7])
def test_nearly_equal_columns_have_the_errors_of_their_difference(classes, difference):
    X, y = sample(300, classes=classes)
    theirs = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False).bse.T
    X[:, 5] = X[:, 0] + difference * X[:, 5]
    ours = summary_of(X, y).std_error.reshape(theirs.shape)
    assert_allclose(ours[:, 2:], theirs[:, 2:] / [1, 1, 1, 1, difference], 1e-6)
