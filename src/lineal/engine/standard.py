"""Changes of units between the columns X and the standard columns (X - centre) units.

They surround every pass, so each is one loop rather than several array operations.
"""

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.jit import flat_kernel


def coefficients(theta: Floats, centre: Floats, units: Floats) -> Floats:
    """The coefficients of [1 X] that predict as theta does on the standard columns."""
    coef = np.empty(theta.shape)
    _write_coefficients(theta if theta.flags.carray else theta.copy(), centre, units, coef)
    return coef


@flat_kernel
def _write_coefficients(theta: Floats, centre: Floats, units: Floats, coef: Floats) -> None:
    for k in range(theta.shape[1]):
        intercept = theta[0, k] * units[0, 0]
        for j in range(len(centre)):
            slope = coef[j + 1, k] = theta[j + 1, k] * units[j + 1, 0]
            intercept -= centre[j] * slope
        coef[0, k] = intercept


@flat_kernel
def standardise_sums(total: Floats, centre: Floats, units: Floats, weight: float) -> None:
    """Turn [1 X]' r into the mean of the standard columns times r, in place."""
    share = 1 / weight
    for k in range(total.shape[1]):
        first = total[0, k]
        for j in range(len(centre)):
            total[j + 1, k] = (total[j + 1, k] - centre[j] * first) * units[j + 1, 0] * share
        total[0, k] = first * units[0, 0] * share


@flat_kernel
def standardise_gram(
    gram: Floats,
    sums: Floats,
    total: float,
    centre: Floats,
    units: Floats,
    weight: float,
    out: Floats,
) -> None:
    """From X'DX, X'D1 and 1'D1, the same product of the standard columns, over `weight`."""
    for i in range(len(gram)):
        row, result, excess = gram[i], out[i], sums[i] - total * centre[i]
        own_centre, own_unit = centre[i], units[i] / weight
        for j in range(len(row)):
            result[j] = (row[j] - own_centre * sums[j] - excess * centre[j]) * own_unit * units[j]
