"""However X is stored, the model and its predictions are the same, and X is left as it was."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracles.models import ALL, each, make, outputs
from oracles.samples import sample, weights

import lineal

NAMES = list("abcdef")


def long_indices(X):
    csr = scipy.sparse.csr_array(X)
    csr.indices, csr.indptr = csr.indices.astype(np.int64), csr.indptr.astype(np.int64)
    return csr


def unsorted_and_repeated(X):
    n, p = X.shape
    places = np.tile(np.r_[np.arange(p)[::-1], np.arange(p)], n)
    values = np.hstack([X[:, ::-1] - 1, np.ones((n, p))]).ravel()
    return scipy.sparse.csr_array((values, places, np.arange(n + 1) * 2 * p), shape=(n, p))


def read_only(X):
    return np.frombuffer(X.tobytes()).reshape(X.shape)


STORAGES = {
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "big-endian": lambda X: X.astype(">f8"),
    "float16": lambda X: X.astype(np.float16),
    "float32": lambda X: X.astype(np.float32),
    "long double": lambda X: X.astype(np.longdouble),
    "int8": lambda X: X.astype(np.int8),
    "object": lambda X: X.astype(object),
    "lists": np.ndarray.tolist,
    "csr": scipy.sparse.csr_matrix,
    "csc": scipy.sparse.csc_array,
    "coo": scipy.sparse.coo_array,
    "csr of integers": lambda X: scipy.sparse.csr_array(X.astype(np.int8)),
    "csr of float32": lambda X: scipy.sparse.csr_array(X.astype(np.float32)),
    "64-bit indices": long_indices,
    "unsorted and repeated": unsorted_and_repeated,
    "repeated in csc": lambda X: unsorted_and_repeated(X.T).T,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES).astype({"a": int}),
    "pandas without names": pd.DataFrame,
    "nullable pandas": lambda X: pd.DataFrame(X, columns=NAMES).astype("Int64"),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES).cast({"a": pl.Int32}),
}


def contents(X):
    if scipy.sparse.issparse(X):
        return pickle.dumps([part for part in vars(X).values() if isinstance(part, np.ndarray)])
    return np.asarray(X, dtype=float).tobytes()


@each(ALL)
def test_every_storage_gives_the_same_model(name, tmp_path):
    model, classes = make(name)
    (X, y), weight = sample(classes=classes), read_only(weights(80))
    X, y.flags.writeable = np.round(3 * X), False
    expected = outputs(model.fit(X, y, weight), X)
    np.save(tmp_path / "X.npy", X)
    mapped = {"memory-mapped": lambda _: np.load(tmp_path / "X.npy", mmap_mode="r")}
    for kind, store in (STORAGES | mapped).items():
        stored = store(X)
        before = contents(stored)
        found = outputs(model.fit(stored, y, weight), stored)
        assert_allclose(found, expected, atol=1e-7, err_msg=kind, strict=True)
        assert contents(stored) == before, kind


@pytest.mark.parametrize("kind", ["fortran", "float32", "int8", "csr", "csc", "pandas", "polars"])
@each(["ridge", "softmax"])
def test_one_row_predicts_as_in_a_large_batch(name, kind):
    model, classes = make(name)
    X, y = sample(60_000, classes=classes)
    X = np.round(3 * X)
    batch = outputs(model.fit(STORAGES[kind](X[:100]), y[:100]), STORAGES[kind](X))
    assert_allclose(outputs(model, STORAGES[kind](X[-1:])), batch[-1:], rtol=1e-12)


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_columns_are_checked_by_name(kind):
    X, y = sample()
    frame = STORAGES[kind](X)
    model = lineal.Ridge().fit(frame, y)
    assert model.feature_names_in_.tolist() == NAMES
    for other in NAMES[::-1], NAMES[:-1]:
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(frame[other])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        model.fit(X, y).predict(frame)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-1, 1]),
        np.array([3.0, 5000.0]),
        np.array(["no", "yes"]),
        np.array(["no", "yes"], dtype=object),
    ],
    ids=str,
)
@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pd.Categorical, list])
def test_labels_come_back_as_given(labels, wrap):
    X, y = sample(classes=2)
    expected = labels[lineal.LogisticRegression().fit(X, y).predict(X)]
    model = lineal.LogisticRegression().fit(X, wrap(labels[y].tolist()))
    assert model.predict(X).tolist() == expected.tolist()
