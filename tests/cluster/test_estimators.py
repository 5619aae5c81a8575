"""On two worker processes, Dask input gives the model that the same rows give in memory."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import lineal

CHUNKS = (700, 0, 1, 1299, 0, 1000)
rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 12)) * np.geomspace(0.1, 10, 12)
X[:, 3] += 2000
SIGNAL = (X - X.mean(axis=0)) / X.std(axis=0) @ (rng.normal(size=12) * (np.arange(12) % 3 > 0))
Y = SIGNAL + rng.normal(size=3000)
X, SIGNAL, Y = (each[np.argsort(Y)] for each in (X, SIGNAL, Y))
WEIGHT = rng.uniform(0, 2, 3000) * (np.arange(3000) != 700)
TWO = np.where(Y > 0.5, "no", "yes")
THREE = np.array([7, 2, 4])[np.digitize(Y, [-1, 2])]


def lazy(values):
    return da.from_array(values, chunks=(CHUNKS, *[5] * (values.ndim - 1)))


def assert_same_model(found, expected, tolerance):
    assert_allclose(found.coef_, expected.coef_, rtol=tolerance, atol=tolerance)
    assert_allclose(found.intercept_, expected.intercept_, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "model",
    [
        lineal.LinearRegression(),
        lineal.LinearRegression(positive=True, fit_intercept=False),
        lineal.Ridge(30, standardize=True),
        lineal.ElasticNet(0.1),
        lineal.RidgeCV(),
        lineal.RidgeCV(cv=3),
        lineal.LassoCV(),
    ],
    ids=repr,
)
def test_regression_with_uneven_and_empty_blocks(client, model):
    found = clone(model).fit(lazy(X), lazy(Y), sample_weight=lazy(WEIGHT))
    expected = clone(model).fit(X, Y, sample_weight=WEIGHT)
    assert_same_model(found, expected, 1e-8)
    assert_allclose(getattr(found, "cv_scores_", 0), getattr(expected, "cv_scores_", 0), rtol=1e-8)


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (lineal.LogisticRegression(class_weight="balanced"), TWO),
        (lineal.LogisticRegression(C=0.1, l1_ratio=0.5), THREE),
        (lineal.LogisticRegressionCV(Cs=[0.01, 0.1], cv=2), TWO),
    ],
    ids=["balanced", "softmax", "cv"],
)
def test_classes_in_sorted_rows(client, model, labels):
    found, expected = clone(model).fit(lazy(X), lazy(labels)), clone(model).fit(X, labels)
    assert_array_equal(found.classes_, expected.classes_)
    assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-6)
    assert_allclose(getattr(found, "cv_scores_", 0), getattr(expected, "cv_scores_", 0), rtol=1e-5)


def test_sparse_blocks_of_unknown_length(client):
    thinned, kept = X * (rng.random(X.shape) < 0.3), WEIGHT > 0.5
    blocks = lazy(thinned).rechunk({1: -1})[lazy(kept)].map_blocks(scipy.sparse.csr_array)
    targets = np.column_stack([Y, SIGNAL])
    found = lineal.LinearRegression().fit(blocks, lazy(targets)[lazy(kept)])
    assert_same_model(found, lineal.LinearRegression().fit(thinned[kept], targets[kept]), 1e-8)
    assert_allclose(found.predict(blocks).compute(), found.predict(thinned[kept]))


def test_ill_conditioned_columns_keep_their_digits(client):
    powers = np.vander(np.arange(3000) % 21, 8, increasing=True)[:, 1:].astype(float)
    found = lineal.LinearRegression().fit(lazy(powers), lazy(1 + powers.sum(axis=1)))
    assert found.solver_ == "qr"
    assert_allclose([found.intercept_, *found.coef_], 1, rtol=1e-8)


def test_frames_from_parquet_after_a_shuffle(client, tmp_path):
    table = pd.DataFrame(X).add_prefix("x").assign(label=TWO, spare=1.0, key=np.arange(3000) % 7)
    dd.from_pandas(table, npartitions=4).to_parquet(tmp_path)
    frame, names = dd.read_parquet(tmp_path).shuffle("key"), ["x1", "x2", "x3"]
    found = lineal.LogisticRegression().fit(frame[names], frame["label"])
    expected = lineal.LogisticRegression().fit(table[names], table["label"])
    assert list(found.feature_names_in_) == names
    assert_same_model(found, expected, 1e-6)
    assert found.score(frame[names], frame["label"]) == pytest.approx(
        expected.score(table[names], TWO)
    )


@pytest.mark.parametrize(
    ("model", "y"),
    [(lineal.LinearRegression(), Y), (lineal.LogisticRegression(C=np.inf), THREE)],
    ids=["least squares", "softmax"],
)
def test_answers_scores_and_summaries(client, model, y):
    model.fit(X, y, sample_weight=WEIGHT)
    for method in {"predict", "predict_proba", "decision_function"} & set(dir(model)):
        answers, expected = getattr(model, method)(lazy(X)), getattr(model, method)(X)
        assert (answers.shape, answers.dtype) == (expected.shape, expected.dtype)
        assert_allclose(answers.compute(), expected, atol=1e-10)
    arguments = lazy(X), lazy(y), lazy(WEIGHT)
    assert model.score(*arguments) == pytest.approx(model.score(X, y, WEIGHT), abs=1e-12)
    found = lineal.summarize(model, *arguments, robust=True)
    expected = lineal.summarize(model, X, y, WEIGHT, robust=True)
    assert_allclose(found.std_error, expected.std_error, rtol=1e-8, equal_nan=False)


def test_a_worker_killed_in_mid_fit_changes_nothing(client, tmp_path):
    def read(block, block_id, fatal):
        if block_id[0] == 3:
            reads = len(list(tmp_path.glob("read-*")))
            (tmp_path / f"read-{reads}").write_text(str(os.getpid()))
            if reads == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    def fit(fatal):
        blocks = lazy(X).rechunk({1: -1}).map_blocks(read, fatal=fatal, meta=X[:0])
        return lineal.LogisticRegression().fit(blocks, lazy(TWO))

    disturbed = fit(fatal=3)
    client.wait_for_workers(2)
    assert int((tmp_path / "read-3").read_text()) not in client.run(os.getpid).values()
    assert_array_equal(disturbed.coef_, fit(fatal=None).coef_)


def test_many_rows_start_from_a_sample_that_stays_on_the_workers(client):
    rng = np.random.default_rng(2)
    features = rng.normal(size=(90_000, 20))
    labels = rng.logistic(size=len(features)) < features.sum(axis=1)
    parts = np.split(features, [50_000, 50_000])
    blocks = da.concatenate([da.from_delayed(client.scatter(p), p.shape, p.dtype) for p in parts])
    found = lineal.LogisticRegression().fit(blocks, labels)
    exact = lineal.LogisticRegression(tol=1e-12).fit(features, labels)
    assert found.n_iter_ <= 5
    assert_same_model(found, exact, 2e-3)
