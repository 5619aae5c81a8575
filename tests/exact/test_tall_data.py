"""Tall data of which a sample of rows gives a false picture."""

import tracemalloc

import numpy as np
import pytest
from oracles.models import each, make
from oracles.optimality import coefficients, losses_and_slopes, objective, penalties, violation
from oracles.samples import columns, sample, target
from scipy.special import softmax

N, P = 100_000, 12


def awkward(kind, classes):
    rng = np.random.default_rng(0)
    X, weight = columns(rng, N, P), np.ones(N)
    if kind == "heavy tails":
        X *= np.abs(rng.standard_cauchy((N, P)))
    y = target(rng, np.arcsinh(X), classes)
    rare = rng.choice(N, 10, replace=False)
    if kind == "sorted":
        order = np.lexsort([X[:, 0], y])
        X, y = X[order], y[order]
    elif kind == "periodic":
        X[:, 6:] = np.eye(8)[np.arange(N) % 8, :6]
        y = np.where(np.arange(N) % 8 == 1, np.roll(y, 1), y)
    elif kind == "rare dummy":
        X[:, -1] = np.isin(np.arange(N), rare)
        y[rare] = np.arange(10) % classes if classes else 300
    elif kind == "rare class":
        y = y % (classes - 1) if classes else y
        y[rare] = classes - 1 if classes else 1e4
    elif kind == "uneven weights":
        weight = np.exp(5 * rng.normal(size=N))
    return X, y, weight


def newton_gain(model, X, y, weight):
    """What an exact Newton step on all rows would gain, for a smooth penalty."""
    A, b = np.column_stack([np.ones(N), X]), coefficients(model)
    l2, width = np.append(0, penalties(model, X, weight)[1]), b.shape[1]
    gradient = A.T * weight @ losses_and_slopes(model, X, y)[1] + l2[:, None] * b
    bends = np.ones((1, 1, N))
    if hasattr(model, "classes_"):
        p = softmax(A @ (b if width > 1 else np.hstack([0 * b, b])), axis=1).T[-width:]
        bends = p * (np.eye(width)[:, :, None] - p[:, None])
    hessian = np.block([[A.T * (weight * bend) @ A for bend in row] for row in bends])
    hessian += np.diag(np.tile(l2, width))
    scale = np.sqrt(hessian.diagonal())
    gradient = gradient.T.ravel() / scale
    return gradient @ np.linalg.pinv(hessian / scale / scale[:, None], 1e-12) @ gradient / 2


@each(["ols", "logistic-none", "logistic-l1", "softmax"])
@pytest.mark.parametrize(
    "kind", ["sorted", "periodic", "rare dummy", "rare class", "heavy tails", "uneven weights"]
)
def test_the_optimum_is_that_of_all_rows(name, kind):
    model, classes = make(name)
    X, y, weight = awkward(kind, classes)
    model.fit(X, y, weight)
    assert violation(model, X, y, weight) <= model.tol
    if not name.endswith("l1"):
        assert newton_gain(model, X, y, weight) <= model.tol * objective(model, X, y, weight)


@each(["ols", "lasso-cv", "ridge-cv", "logistic", "softmax"])
def test_extra_memory_is_under_a_quarter_of_x(name):
    model, classes = make(name)
    X, y = sample(N, 100, classes)
    model.fit(X[::10], y[::10])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
