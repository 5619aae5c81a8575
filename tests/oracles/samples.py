"""Seeded data sets."""

import numpy as np
import scipy.sparse


def columns(rng, n, p):
    """Correlated columns with uneven units and means."""
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    return (X + rng.normal(size=p)) * 10 ** rng.uniform(-0.5, 0.5, p)


def target(rng, X, classes=0):
    """Numbers, or labels of this many classes, that depend on the first five columns."""
    used = X[:, :5].toarray() if scipy.sparse.issparse(X) else X[:, :5]
    z = (used - used.mean(axis=0)) / used.std(axis=0) @ rng.normal(size=(used.shape[1], 4))
    if not classes:
        return 3 + z[:, 0] + rng.normal(size=len(z))
    return (0.5 * z + rng.gumbel(size=z.shape))[:, :classes].argmax(axis=1)


def sample(n=80, p=6, classes=0, seed=0):
    rng = np.random.default_rng(seed)
    X = columns(rng, n, p)
    return X, target(rng, X, classes)


def sparse_sample(n, p, per_row, classes=0, seed=0):
    """CSR rows of `per_row` entries. The five columns that matter are a third full."""
    rng = np.random.default_rng(seed)
    rows, places = np.repeat(np.arange(n), per_row), rng.integers(p, size=(n, per_row))
    places[:, :2] = rng.integers(5, size=(n, 2))
    entries = rng.uniform(0.5, 2, n * per_row), (np.int32(rows), np.int32(places.ravel()))
    X = scipy.sparse.csr_array(entries, shape=(n, p))
    return X, target(rng, X, classes)


def weights(n, seed=0):
    return np.random.default_rng(seed).uniform(0.2, 3, n)


def counts(n, seed=0):
    return np.random.default_rng(seed).integers(0, 5, n)
