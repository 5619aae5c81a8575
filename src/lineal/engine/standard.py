"""Changes of units between the columns X and the standard columns (X - centre) units.

They surround every pass, so each is one loop rather than several array operations. The order of
the arithmetic is fixed: on short arrays, whether a loop vectorises depends on their addresses.
"""

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.jit import exact_kernel, inlined


def coefficients(theta: Floats, centre: Floats, units: Floats) -> Floats:
    """The coefficients of [1 X] that predict as theta does on the standard columns."""
    coef = np.empty(theta.shape)
    _write_coefficients(theta if theta.flags.carray else theta.copy(), centre, units, coef)
    return coef


@exact_kernel
def _write_coefficients(theta: Floats, centre: Floats, units: Floats, coef: Floats) -> None:
    for k in range(theta.shape[1]):
        for j in range(len(theta)):
            coef[j, k] = theta[j, k] * units[j, 0]
        coef[0, k] -= _along_centre(centre, coef, k)


@inlined
def _along_centre(centre: Floats, coef: Floats, k: int) -> float:
    total = 0.0  # A loop that only reads vectorises the same way at any address.
    for j in range(len(centre)):
        total += centre[j] * coef[j + 1, k]
    return total


@exact_kernel
def standardise_sums(total: Floats, centre: Floats, units: Floats, weight: float) -> None:
    """Turn [1 X]' r into the mean of the standard columns times r, in place."""
    share = 1 / weight
    for k in range(total.shape[1]):
        first = total[0, k]
        for j in range(len(centre)):
            total[j + 1, k] = (total[j + 1, k] - centre[j] * first) * units[j + 1, 0] * share
        total[0, k] = first * units[0, 0] * share


@exact_kernel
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
