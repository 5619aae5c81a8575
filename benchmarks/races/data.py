"""Seeded synthetic data, and readers of the real data sets."""

import os
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

NEIGHBOUR_CORRELATION = 0.6
SHARED_FACTORS = 5
FACTOR_LOADING = 0.3
WORDS_PER_ROW = 105  # about 80 of them distinct
SIGNAL_TO_NOISE = 2.0  # as a ratio of standard deviations


class MissingData(Exception):
    """A real data set is not on this machine."""


def dense(rng, n, p):
    """Standardised columns, correlated with their neighbours and through shared factors."""
    columns = rng.standard_normal((p, n))
    fresh = np.sqrt(1 - NEIGHBOUR_CORRELATION**2)
    for j in range(1, p):
        columns[j] = NEIGHBOUR_CORRELATION * columns[j - 1] + fresh * columns[j]
    loadings = FACTOR_LOADING * rng.standard_normal((p, SHARED_FACTORS))
    columns += loadings @ rng.standard_normal((SHARED_FACTORS, n))
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= columns.std(axis=1, keepdims=True)
    return np.ascontiguousarray(columns.T)


def text(rng, n, p):
    """Tf-idf rows of Zipf-distributed words, the vocabulary in no particular order."""
    frequencies = 1 / np.arange(1, p + 1)
    words = rng.choice(rng.permutation(p), n * WORDS_PER_ROW, p=frequencies / frequencies.sum())
    rows = np.repeat(np.arange(n), WORDS_PER_ROW)
    counts = sparse.csr_matrix((np.ones(len(words)), (rows, words)), shape=(n, p))
    return _canonical(TfidfTransformer().fit_transform(counts))


def targets(rng, X, loss, n_classes=10):
    """Noisy targets that depend on some of the columns."""
    n, p = X.shape
    if sparse.issparse(X):
        common = np.argsort(-X.getnnz(axis=0), kind="stable")[: max(p // 20, 1)]
        used = rng.choice(common, max(len(common) // 10, 1), replace=False)
    else:
        used = rng.choice(p, int(np.clip(p // 4, 2, 50)), replace=False)
    weights = np.zeros((p, n_classes if loss == "softmax" else 1))
    weights[used] = rng.standard_normal((len(used), weights.shape[1]))
    z = X @ weights
    z = SIGNAL_TO_NOISE * (z - z.mean(axis=0)) / z.std(axis=0)
    if loss == "softmax":
        return np.argmax(z + rng.gumbel(size=z.shape), axis=1)
    if loss == "logistic":
        return (z[:, 0] + rng.logistic(size=n) > 0).astype(np.int64)
    # glmnet rescales a ridge penalty by the target's spread; at unit variance that changes nothing.
    y = z[:, 0] + rng.standard_normal(n)
    return (y - y.mean()) / y.std()


def a9a():
    X, y = load_svmlight_file(_reference_file("a9a_all"))
    return _canonical(X), (y > 0).astype(np.int64)


def reviews():
    negative, positive = (
        _reference_file(f"rt-polarity.{side}").read_bytes().splitlines() for side in ("neg", "pos")
    )
    X = TfidfVectorizer(encoding="latin-1").fit_transform(negative + positive)
    return _canonical(X), np.repeat([0, 1], [len(negative), len(positive)])


def _reference_file(name):
    folder = os.environ.get("LINEAL_REFERENCE_DATA")
    if not folder or not (path := Path(folder, "sparse", name)).is_file():
        raise MissingData(f"needs sparse/{name} under LINEAL_REFERENCE_DATA")
    return path


def _canonical(X):
    """Sorted 32-bit indices, which every peer takes without a copy."""
    indices, starts = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return sparse.csr_matrix((X.data, indices, starts), shape=X.shape).sorted_indices()
