"""Vector operations against NumPy, for every length of the last vector."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lineal.engine.simd import LANES, item, lanes, larger, load, load64, store, total, zeros


@numba.njit
def combine(x, y, length, out):
    squares, wide = zeros(x), zeros(np.empty(0))
    for at in range(0, length, lanes(x)):
        left, right = load(x, at, length - at), load(y, at, length - at)
        store(out, at, length - at, larger(left, right) * 2 - item(y, 0) * right)
        squares += left * left
    for at in range(0, length, LANES):
        wide += load64(x, at, length - at)
    return total(squares), total(wide)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_vectors_compute_on_their_own_numbers_only(dtype):
    for length in range(1, 4 * LANES + 2):
        x, y, out = np.full((3, 6 * LANES), np.nan, dtype=dtype)
        x[:length], y[:length] = np.random.default_rng(length).integers(-99, 99, (2, length))
        squares, plain = combine(x, y, length, out)
        assert_array_equal(out, np.maximum(x, y) * 2 - y[0] * y)
        assert_allclose([squares, plain], [np.nansum(x**2), np.nansum(x)], rtol=1e-15)
