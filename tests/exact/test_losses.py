"""The smooth losses, against their definitions and numerical derivatives in high precision."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from lineal.engine.elementary import log1p
from lineal.engine.losses import Logistic, Softmax, Squared
from lineal.engine.matrices.rows import Block
from lineal.engine.passes import derivatives

DEFINITIONS = [
    (Squared(), lambda y, z: (y - z) ** 2 / 2),
    (Logistic(), lambda y, z: mpmath.log(1 + mpmath.exp(z)) - y * z),
]


@pytest.mark.parametrize(("loss", "definition"), DEFINITIONS)
@pytest.mark.parametrize("y", [0.0, 1.0])
def test_value_slope_and_curvature(loss, definition, y):
    for z in -300.0, -40.0, -1.5, 0.0, 1e-9, 0.7, 40.0, 300.0:
        with mpmath.workdps(200):
            expected = [
                float(d) for d in mpmath.diffs(lambda z: definition(y, z), mpmath.mpf(z), 2)
            ]
        found = loss.value(y, z), loss.slope(y, z), loss.curvature(y, z)
        assert_allclose(found, expected, rtol=1e-14, atol=1e-180)


@pytest.mark.parametrize("z", [[0.3, -1.0, 2.0], [700.0, 650.0, -700.0], [5.0, 5.0, 5.0]])
@pytest.mark.parametrize("y", [0, 1, 2])
def test_softmax_value_and_slope(z, y):
    def definition(*z):
        return mpmath.log(sum(map(mpmath.exp, z))) - z[y]

    with mpmath.workdps(100):
        value = float(definition(*z))
        slope = [
            float(mpmath.diff(definition, z, order)) for order in np.eye(3, dtype=int).tolist()
        ]
    row = Block(None, np.array([[float(y)]]), np.array([2.0]))
    found = derivatives(Softmax(3), row, np.array([z]))
    assert_allclose(found.value, 2 * value, 1e-13)
    assert_allclose(found.slope[0], 2 * np.array(slope), rtol=1e-13, atol=1e-90)
    assert_allclose(found.curvature[0], softmax(z), rtol=1e-13, atol=1e-300)


def test_log1p_keeps_its_digits():
    x = np.concatenate([[0.0], np.geomspace(1e-300, 1e6, 500), np.linspace(0.01, 9, 900)])
    assert_allclose(list(map(log1p, x)), np.log1p(x), rtol=1e-15)


def test_each_link_gives_the_best_constant():
    for loss, _ in DEFINITIONS:
        z = loss.link(np.array([0.2]))[0]
        assert 0.8 * loss.slope(0.0, z) + 0.2 * loss.slope(1.0, z) == pytest.approx(0, abs=1e-15)
    assert_allclose(softmax(Softmax(3).link(np.array([0.2, 0.3, 0.5]))), [0.2, 0.3, 0.5])
