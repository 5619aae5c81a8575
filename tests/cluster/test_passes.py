"""What a fit on Dask reads, how it folds and what it refuses, on the local scheduler."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from threadpoolctl import threadpool_info

import lineal
from lineal.estimators.splits import split_rows
from lineal.estimators.training import classification_rows

rng = np.random.default_rng(1)
X = rng.normal(size=(4003, 10))
Y = X[:, :4].sum(axis=1) + rng.normal(size=len(X))
LABELS = rng.choice(["c", "a", "b"], len(X), p=[0.1, 0.3, 0.6])
CHUNKS = (1000, 0, 3, 3000)


def lazy(values):
    return da.from_array(values, chunks=(CHUNKS, *values.shape[1:]))


def watched(values, look):
    def read(block):
        if len(block) == CHUNKS[0]:
            look()
        return block

    return lazy(values).map_blocks(read, meta=values[:0], name=f"watched-{id(look)}")


@pytest.mark.parametrize(("offset", "passes"), [(0, 1), (1e6, 2)])
@pytest.mark.parametrize(
    "model",
    [
        lineal.LinearRegression(),
        lineal.Ridge(),
        lineal.Lasso(0.1),
        lineal.RidgeCV(cv=5),
        lineal.LassoCV(cv=10),
        lineal.ElasticNetCV(l1_ratio=[0.5, 1], standardize=True),
    ],
    ids=repr,
)
def test_squared_loss_reads_once_or_twice_if_far_from_zero(model, offset, passes):
    reads = []
    model.fit(watched(X + offset, lambda: reads.append(1)), lazy(Y))
    assert len(reads) == passes


@pytest.mark.parametrize(
    "model", [lineal.RidgeCV(cv=5), lineal.Ridge(), lineal.LassoCV()], ids=repr
)
def test_mixed_units_and_dummies_for_every_level_cost_no_further_pass(model):
    features = np.hstack([X * np.geomspace(0.1, 10, 10), LABELS[:, None] == ["a", "b", "c"]])
    y, reads, weight = Y + (LABELS == "a"), [], 25_000  # as if there were 100 million rows
    found = model.fit(watched(features, lambda: reads.append(1)), lazy(y), weight).coef_
    assert len(reads) == 1
    assert_allclose(found, model.fit(features, y, weight).coef_, atol=1e-6)


def test_tasks_hold_blas_to_one_thread():
    rows = classification_rows(lineal.LogisticRegression(), lazy(X), lazy(LABELS), None).rows

    def blas_threads(block):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    assert rows.reduce(blas_threads, combine=max) == 1


def test_predictions_are_lazy_and_outlive_a_refit():
    reads, model = [], lineal.Ridge().fit(X, Y)
    expected, answers = model.predict(X), model.predict(watched(X, lambda: reads.append(1)))
    model.fit(X, -Y)
    assert not reads
    assert_allclose(answers.compute(), expected)


def test_a_neuron_gives_lazy_probabilities():
    model = lineal.SGDClassifier(random_state=0).fit(X, Y > 0)
    assert_allclose(model.predict_proba(lazy(X)).compute(), model.predict_proba(X))


def folds_of(cv, groups=None):
    training = classification_rows(lineal.LogisticRegression(), lazy(X), lazy(LABELS), None)
    rows, splits, _ = split_rows(cv, training, groups)
    return [
        [
            np.flatnonzero(np.concatenate(rows.reduce(lambda b, f, k: [f(b, k)], side, fold)))
            for side in (splits.train, splits.test)
        ]
        for fold in range(splits.n_folds)
    ]


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.KFold(4),
        model_selection.StratifiedKFold(7),
        model_selection.TimeSeriesSplit(3),
        model_selection.TimeSeriesSplit(2, gap=5, max_train_size=2000, test_size=100),
    ],
    ids=repr,
)
def test_unshuffled_folds_are_those_of_scikit_learn(cv):
    for found, expected in zip(folds_of(cv), cv.split(X, LABELS), strict=True):
        assert_array_equal(found[0], expected[0])
        assert_array_equal(found[1], expected[1])


def test_shuffled_folds_are_balanced_and_follow_the_seed():
    def tests(seed):
        cv = model_selection.StratifiedKFold(shuffle=True, random_state=seed)
        return [test.tolist() for _, test in folds_of(cv)]

    counts = [np.unique(LABELS[test], return_counts=True)[1] for test in tests(0)]
    assert np.ptp(counts, axis=0).max() <= 1
    assert tests(0) == tests(0) != tests(1)


def test_groups_stay_whole():
    groups = np.arange(len(X)) % 200
    for train, test in folds_of(model_selection.GroupKFold(3), lazy(groups)):
        assert len(test) > len(X) / 5
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lineal.LassoCV(alphas=[0.5, 0.01], cv=2, scoring="r2"), Y),
        (lineal.RidgeCV([1, 999], cv=2, scoring="neg_mean_absolute_error"), Y),
        (lineal.LogisticRegressionCV(Cs=[1], cv=2, scoring="accuracy", threshold=0.3), Y > 0),
    ],
    ids=["r2", "mae", "accuracy"],
)
def test_other_scorers(model, y):
    assert_allclose(model.fit(lazy(X), lazy(y)).cv_scores_, model.fit(X, y).cv_scores_)


def test_a_frame_takes_a_target_from_memory():
    frame = dd.from_pandas(pd.DataFrame(X).convert_dtypes(), npartitions=3)
    model = lineal.Ridge().fit(frame, Y, sample_weight=2)
    assert_allclose(model.predict(frame).compute(), lineal.Ridge(0.5).fit(X, Y).predict(X))


def with_gap(values):
    spoilt = values.copy()
    spoilt[1001] = np.nan
    return lazy(spoilt)


@pytest.mark.parametrize(
    ("model", "features", "y", "message"),
    [
        (lineal.Ridge(), with_gap(X), lazy(Y), "block 2: X contains NaN at row 1, column 0"),
        (lineal.Ridge(), lazy(X), with_gap(Y), "block 2: y contains NaN at row 1"),
        (lineal.Ridge(), lazy(X), lazy(Y)[1:], "X has 4003 rows, but y has 4002"),
        (lineal.Ridge(), lazy(X)[lazy(Y) > 0], lazy(Y)[lazy(Y) > 1], "rows, but y has"),
        (lineal.Ridge(), lazy(X)[lazy(Y) > 99], lazy(Y)[lazy(Y) > 99], "no rows"),
        (lineal.Ridge(), dd.from_pandas(pd.DataFrame({"a": LABELS})), Y, "Column 'a'"),
        (lineal.LogisticRegression(), lazy(X), lazy(Y > 99), "one class"),
        (lineal.LassoCV(cv=model_selection.ShuffleSplit()), lazy(X), lazy(Y), "list every row"),
        (lineal.LassoCV(scoring="neg_max_error"), lazy(X), lazy(Y), "scoring is one of"),
        (lineal.RidgeCV(store_cv_results=True), lazy(X), lazy(Y), "each row's result"),
    ],
)
def test_bad_input_is_named(model, features, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(features, y)
