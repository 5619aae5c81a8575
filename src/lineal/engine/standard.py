"""Changes of units between the columns X and the standard columns (X - centre) units.

They surround every pass, so each is one loop rather than several array operations. The order of
the arithmetic is fixed: on short arrays, whether a loop vectorises depends on their addresses.
"""

import numpy as np

from lineal.engine.arrays import Floats, writable
from lineal.engine.jit import exact_kernel, inlined


def units(scale: Floats, fit_intercept: bool) -> Floats:
    """A column of 1 / scale, or 0 where that is 0, after a 1 or 0 for the intercept."""
    result = np.zeros((1 + len(scale), 1))
    result[0, 0] = fit_intercept
    np.divide(1.0, scale, out=result[1:, 0], where=scale > 0)
    return result


def coefficients(theta: Floats, centre: Floats, units: Floats) -> Floats:
    """The coefficients of [1 X] that predict as theta does on the standard columns."""
    coef = np.empty(theta.shape)
    _write_coefficients(writable(theta), centre, units, coef)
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
def standardise_products(
    products: Floats, centre: Floats, units: Floats, weight: float, gram: Floats, cross: Floats
) -> None:
    """From [1 X]' D [1 X y], the same products of the standard columns, over `weight`.

    `gram` gets the intercept's row and column too, if it has room for them.
    """
    p, sums = len(centre), products[0]
    first = len(gram) - p
    for i in range(p):
        row, result = products[i + 1, 1:], gram[first + i, first:]
        own_centre, own_unit = centre[i], units[i + 1, 0] / weight
        excess = sums[i + 1] - sums[0] * own_centre
        for j in range(p):
            centred = row[j] - own_centre * sums[j + 1] - excess * centre[j]
            result[j] = centred * own_unit * units[j + 1, 0]
        for k in range(cross.shape[1]):
            cross[i, k] = (row[p + k] - own_centre * sums[1 + p + k]) * own_unit
        if first:
            gram[0, i + 1] = gram[i + 1, 0] = excess * own_unit * units[0, 0]
    if first:
        gram[0, 0] = sums[0] * units[0, 0] / weight
