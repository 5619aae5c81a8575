"""CV estimators score and choose as a plain loop over the folds does."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracles.models import TUNED, each, make, outputs
from oracles.samples import counts, sample, weights
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import lineal

N = 90
GROUPS = np.arange(N) % 7
DRAWS = np.random.default_rng(0).integers(N, size=(3, N))
BOOTSTRAP = [(rows, np.setdiff1d(range(N), rows)) for rows in DRAWS]
SHARED = "fit_intercept", "standardize", "penalty_factor", "positive", "class_weight", "threshold"


def plain_model(search, value):
    options = {name: vars(search)[name] for name in SHARED if name in vars(search)}
    if isinstance(search, lineal.LogisticRegressionCV):
        return lineal.LogisticRegression(C=value, l1_ratio=search.l1_ratio_, **options)
    if isinstance(search, lineal.RidgeCV):
        return lineal.Ridge(value, **options)
    return lineal.ElasticNet(value, l1_ratio=search.l1_ratio_, **options)


def grid_and_choice(search):
    return (search.Cs_, search.C_) if hasattr(search, "C_") else (search.alphas_, search.alpha_)


def assert_matches_a_loop(search, X, y, weight=None, groups=None, rtol=1e-6):
    search.fit(X, y, weight, groups=groups)
    weight = np.ones(len(y)) if weight is None else weight
    default = "neg_log_loss" if hasattr(search, "C_") else "neg_mean_squared_error"
    scorer, (grid, chosen) = get_scorer(search.scoring or default), grid_and_choice(search)
    folds = search.cv if isinstance(search.cv, list) else search.cv.split(X, y, groups)
    scores = np.array(
        [
            [
                scorer(model, X[test], y[test], sample_weight=weight[test])
                for value in grid
                for model in [plain_model(search, value).fit(X[train], y[train], weight[train])]
            ]
            for train, test in folds
        ]
    )
    assert_allclose(search.cv_scores_, scores, rtol=rtol)
    mean = scores.mean(axis=0)
    margin = scores[:, mean.argmax()].std(ddof=1) / np.sqrt(len(scores)) * (search.rule == "1se")
    assert chosen in grid[[np.argmax(mean >= mean.max() - margin - tie) for tie in (0, 1e-12)]]
    assert search.best_score_ == pytest.approx(mean[grid == chosen][0], rel=rtol)
    refit = plain_model(search, chosen).fit(X, y, weight)
    assert_allclose(outputs(search, X), outputs(refit, X), rtol=rtol, atol=rtol)
    assert_allclose(search.coef_path_[grid == chosen][0], search.coef_, atol=1e-8)


def small_search(name, **options):
    grid = {"ridge-cv": {"alphas": [0.1, 300, 10]}, "logistic-cv": {"Cs": 4}}.get(name)
    return make(name, **(grid or {"alphas": 4}) | {"cv": KFold(3)} | options)


@each(TUNED)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"standardize": True},
        {"standardize": [True, False] * 3, "fit_intercept": False},
        {"penalty_factor": [0, 1, 2, np.inf, 1, 1]},
        {"positive": True},
        {"rule": "1se"},
        {"cv": ShuffleSplit(3, test_size=0.3, train_size=0.5, random_state=0)},
        {"cv": TimeSeriesSplit(2)},
        {"cv": RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)},
        {"cv": BOOTSTRAP},
    ],
    ids=lambda options: "-".join(options),
)
def test_options_and_splitters(name, options):
    search, classes = small_search(name, **options)
    assert_matches_a_loop(search, *sample(N, classes=classes), weights(N))


@each(TUNED)
def test_groups(name):
    search, classes = small_search(name, cv=GroupKFold(3))
    assert_matches_a_loop(search, *sample(N, classes=classes), groups=GROUPS)


@pytest.mark.parametrize(
    ("name", "scoring"),
    [
        ("ridge-cv", "r2"),
        ("lasso-cv", "neg_mean_absolute_error"),
        ("logistic-cv", "roc_auc"),
        ("logistic-cv", "accuracy"),
    ],
)
def test_scorers(name, scoring):
    search, classes = small_search(name, scoring=scoring)
    X, y = sample(N, classes=classes)
    assert_matches_a_loop(search, X, np.array(["no", "yes"])[y] if classes else y, weights(N))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 4.0}], ids=str)
def test_class_weights_come_from_each_folds_training_rows(classes, class_weight):
    search, _ = small_search("logistic-cv", class_weight=class_weight, l1_ratios=[0.5])
    assert_matches_a_loop(search, *sample(N, classes=classes), weights(N))


@each(TUNED)
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_wide_data(name, storage):
    search, classes = small_search(name, standardize=True, tol=1e-12)
    X, y = sample(45, 240, classes)
    assert_matches_a_loop(search, storage(X * (X > 0)), y, weights(45), rtol=1e-4)


@each(TUNED)
def test_columns_that_are_far_off_centre_or_constant_in_one_fold(name):
    search, classes = small_search(name, standardize=True)
    X, y = sample(N, classes=classes)
    X[:, 0] += 1e7
    X[30:, 1], X[:30, 2] = 0.3, X[:30, 2] + (5 if classes else 1e5)
    assert_matches_a_loop(search, X, y, rtol=1e-5)


def test_several_targets_share_one_alpha():
    X, y = sample(N)
    assert_matches_a_loop(small_search("lasso-cv")[0], X, np.column_stack([y, X[:, 0] - y]))


def test_the_best_l1_ratio_wins():
    X, y = sample(N, 30)
    alone = {r: lineal.ElasticNetCV(l1_ratio=r, alphas=10).fit(X, y) for r in (0.0, 0.2, 1.0)}
    search = lineal.ElasticNetCV(l1_ratio=list(alone), alphas=10).fit(X, y)
    best = max(alone.values(), key=lambda model: model.best_score_)
    assert (search.l1_ratio_, search.alpha_) == pytest.approx((best.l1_ratio_, best.alpha_))


@each(TUNED)
@pytest.mark.parametrize("standardize", [False, True])
def test_integer_weights_equal_repeated_rows_in_matching_folds(name, standardize):
    count, fold = counts(N), np.arange(N) % 3
    searches = []
    for rows, weight in (np.arange(N), count), (np.arange(N).repeat(count), None):
        cv = [(np.flatnonzero(fold[rows] != k), np.flatnonzero(fold[rows] == k)) for k in range(3)]
        search, classes = make(name, cv=cv, standardize=standardize)
        X, y = sample(N, classes=classes)
        searches.append(search.fit(X[rows], y[rows], weight))
    for found, expected in zip(*map(grid_and_choice, searches), strict=True):
        assert_allclose(found, expected)
    assert_allclose(*(search.cv_scores_ for search in searches), rtol=1e-6)
    assert_allclose(*(search.coef_ for search in searches), atol=1e-7)


@each(TUNED)
@pytest.mark.parametrize("seed", range(3))
def test_one_standard_error_is_never_the_weaker_penalty(name, seed):
    (least, classes), (wary, _) = make(name), make(name, rule="1se")
    X, y = sample(N, 12, classes, seed)
    least, wary = (grid_and_choice(search.fit(X, y))[1] for search in (least, wary))
    assert wary <= least if classes else wary >= least


@each(["ridge-cv", "lasso-cv"])
def test_the_grid_grows_when_its_edge_is_best(name):
    X, _ = sample(N)
    y = X @ np.arange(6.0) + 1e-5 * np.random.default_rng(0).normal(size=N)
    assert make(name)[0].fit(X, y).best_score_ > -3e-10


def test_the_grid_reaches_a_useful_column_in_small_units():
    X, y = sample(300, 5)
    X = np.column_stack([X * 1e-4, np.random.default_rng(1).normal(size=300) * 1e3])
    assert (
        lineal.LassoCV().fit(X, y).score(X, y)
        > lineal.LinearRegression().fit(X, y).score(X, y) - 0.02
    )


@each(TUNED)
def test_default_grids_follow_the_scale_of_the_data(name):
    search, classes = make(name)
    X, y = sample(N, classes=classes)
    if (
        name == "elastic-net-cv"
    ):  # Its two terms scale differently, unless the columns are standard.
        search.set_params(standardize=True)
    expected = outputs(search.fit(X, y), X)
    assert_allclose(outputs(search.fit(X * 1e6, y), X * 1e6), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_with_one_row_keeps_its_column(classes):
    X, y = sample(N, classes=2)
    y = np.array(["a", "b" if classes == 3 else "a"], dtype=object)[y]
    y[7] = "lone"
    with pytest.warns(UserWarning, match="'lone' has only one row"):
        search = lineal.LogisticRegressionCV().fit(X, y)
    assert search.predict_proba(X).shape == (N, classes)
    assert np.isfinite(search.cv_scores_).all()


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_a_fold_without_weight_has_no_say(scoring):
    search = lineal.LassoCV(alphas=4, cv=3, scoring=scoring).fit(*sample(N), np.arange(N) >= 30)
    assert np.isnan(search.cv_scores_[0]).all()
    assert search.best_score_ == search.cv_scores_[1:].mean(axis=0).max()


def test_spent_folds_are_refused():
    X, y = sample(N)
    search = lineal.LassoCV(alphas=3, cv=KFold(3).split(X)).fit(X, y)
    with pytest.raises(ValueError, match="no folds"):
        search.fit(X, y)
