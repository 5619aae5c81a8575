"""Properties that hold for every data set, tried on seeded random ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles.models import ALL, PENALISED, PLAIN, each, make, outputs
from oracles.optimality import objective, violation
from oracles.samples import counts, sample, weights


@pytest.fixture(params=range(4))
def seed(request):
    return request.param


def random_problem(name, seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(100, 200), rng.integers(1, 12)
    options = {"fit_intercept": seed != 1, "positive": seed == 2 and name != "ridge-cv"}
    if name in PENALISED:
        options |= {"standardize": rng.random(p) < 0.5, "penalty_factor": rng.uniform(0, 2, p)}
    model, classes = make(name, **options)
    return model, *sample(n, p, classes, seed)


@each(ALL)
def test_optimality_conditions_hold(name, seed):
    model, X, y = random_problem(name, seed)
    weight = weights(len(y), seed)
    assert violation(model.fit(X, y, weight), X, y, weight) < 1e-12
    assert 0 <= model.gap_ <= model.tol


@each(PLAIN)
def test_weights_equal_repeated_rows(name, seed):
    model, X, y = random_problem(name, seed)
    count = counts(len(y), seed)
    expected = outputs(model.fit(X.repeat(count, axis=0), y.repeat(count)), X)
    assert_allclose(outputs(model.fit(X, y, count), X), expected, atol=1e-7)


@each(PLAIN)
def test_row_order_does_not_matter(name, seed):
    model, X, y = random_problem(name, seed)
    order = np.random.default_rng(seed).permutation(len(y))
    expected = outputs(model.fit(X, y), X)
    assert_allclose(outputs(model.fit(X[order], y[order]), X), expected, atol=1e-7)


@each(ALL)
def test_units_and_origins_do_not_matter(name, seed):
    model, X, y = random_problem(name, seed)
    model.set_params(**{"standardize": True} if name in PENALISED else {})
    rng = np.random.default_rng(seed)
    shift = 10 ** rng.uniform(0, 6, X.shape[1]) * model.fit_intercept
    moved = (X + shift) * 10 ** rng.uniform(-8, 8, X.shape[1])
    expected = outputs(model.fit(X, y), X)
    assert_allclose(outputs(model.fit(moved, y), moved), expected, atol=1e-6)


@each(ALL)
def test_thread_count_does_not_matter(name):
    model, classes = make(name)
    X, y = sample(16_000, 30, classes)
    alone = objective(model.set_params(n_jobs=1).fit(X, y), X, y)
    shared = model.set_params(n_jobs=3).fit(X, y).coef_
    assert objective(model, X, y) == pytest.approx(alone, rel=model.tol)
    assert_array_equal(model.fit(X, y).coef_, shared)


@each(["lasso", "logistic", "logistic-l1", "softmax", "softmax-elastic-net"])
@pytest.mark.parametrize("shape", [(8000, 40), (300, 500)])
def test_the_true_excess_is_within_tol(name, shape):
    model, classes = make(name, tol=1e-12)
    X, y = sample(*shape, classes)
    assert violation(model.fit(X, y), X, y) < 1e-12
    optimum = objective(model, X, y)
    for tol in 1e-2, 1e-4, 1e-6:
        assert objective(model.set_params(tol=tol).fit(X, y), X, y) <= optimum * (1 + tol)
        assert model.gap_ <= tol
