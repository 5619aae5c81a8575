"""Matrix operations against NumPy, at the sizes where a vector, a tile or a panel ends.

Kernels check no index, so dense matrices lie amid NaN. Small whole numbers make every sum exact.
"""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from lineal.engine.losses import Squared
from lineal.engine.matrices.rows import as_matrix, predictors
from lineal.engine.responses import Slopes

COLUMNS = [*range(1, 19), 31, 32, 33, 63, 64, 65]
ROWS = [*range(1, 10), 31, 32, 33, 95, 96, 97, 129, 511, 512, 513]
SHAPES = [(37, p) for p in COLUMNS] + [(n, 11) for n in ROWS] + [(300, 449), (300, 450), (17, 1001)]
OUTPUTS = [1, 2, 3, 4, 5, 8, 9, 13]


def amid_nan(X, dtype, order):
    frame = np.full(np.add(X.shape, 2), np.nan, dtype, order)
    frame[1:-1, 1:-1] = X
    return frame[1:-1, 1:-1]


def unsorted_csr(X):
    mirror = scipy.sparse.csr_array(X[:, ::-1])
    arrays = mirror.data, X.shape[1] - 1 - mirror.indices, mirror.indptr
    return scipy.sparse.csr_array(arrays, X.shape)


STORAGES = {
    "rows": lambda X: amid_nan(X, np.float64, "C"),
    "float32 columns": lambda X: amid_nan(X, np.float32, "F"),
    "sparse": unsorted_csr,
}


def numbers(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(float)


@pytest.fixture(scope="module", params=STORAGES)
def cases(request):
    """For each shape: the matrix, its numbers, and weights whose roots are whole, some 0."""
    arrays = [numbers(*shape) for shape in SHAPES]
    for X in arrays:
        X[2::7] = 0
    return [(as_matrix(STORAGES[request.param](X)), X, numbers(len(X)) ** 2) for X in arrays]


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def test_products(cases):
    for matrix, X, weight in cases:
        for k in 0, 1, 9:
            design, extra = with_ones(X), numbers(len(X), k)
            expected = (design.T * weight) @ np.hstack([design, extra])
            assert_array_equal(matrix.products(weight, extra if k else None), expected)


def test_column_sums(cases):
    for matrix, X, weight in cases:
        out = np.zeros((3, X.shape[1]))
        matrix.add_column_sums(weight, out)
        assert_array_equal(out[:2], [weight @ X, weight @ X**2])
        assert (out[2] >= X**2).all()
        assert out[2].max() == (X**2).max()


def test_predictors(cases):
    for matrix, X, _ in cases:
        for k in OUTPUTS:
            coef = numbers(X.shape[1], k)
            assert_array_equal(predictors(matrix, coef), X @ coef)


def test_transposed_products(cases):
    for matrix, X, _ in cases:
        for k in OUTPUTS:
            values, out = numbers(len(X), k), np.ones((X.shape[1], k))
            matrix.add_transposed_times(values, out)
            assert_array_equal(out, 1 + X.T @ values)


def test_sweep(cases):
    for matrix, X, weight in cases:
        design, y = with_ones(X), X[:, 0] - 1
        coef, total = numbers(design.shape[1], 1), np.ones((design.shape[1], 1))
        response = Slopes(Squared(), y, weight, np.empty((1, 0)))
        residual = design @ coef[:, 0] - y
        assert matrix.sweep(response, coef, total) == weight @ residual**2 / 2
        assert_array_equal(total[:, 0], 1 + (weight * residual) @ design)
