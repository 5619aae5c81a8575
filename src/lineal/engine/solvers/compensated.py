"""Least-squares residuals and their gradient, to twice the working precision.

A number is carried as a rounded value and the error of that rounding. This is what lets
refinement recover the digits that cancel in y - Xw, and again in X'r.
"""

from typing import Any, NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, read_only
from lineal.engine.jit import exact_inlined, exact_kernel
from lineal.engine.matrices.rows import Block


class Residuals(NamedTuple):
    """[1 X]' W r as `high + low`, and r' W r, with a row for each target."""

    high: Floats
    low: Floats
    squares: Floats


def residuals(block: Block, coef: Floats) -> Residuals:
    by_target = np.array(coef.T, order="C")
    high, low = np.zeros(by_target.shape), np.zeros(by_target.shape)
    squares = np.zeros(len(by_target))
    for chunk in block.chunks(32):
        arrays, weight = chunk.X.compressed(), read_only(chunk.weight)
        for k, y in enumerate(np.array(chunk.y.T, order="C")):
            squares[k] += _add_residuals(*arrays, y, weight, by_target[k], high[k], low[k])
    return Residuals(high, low, squares)


def combined(left: Residuals, right: Residuals) -> Residuals:
    high, error = _two_sum(left.high, right.high)
    return Residuals(high, error + left.low + right.low, left.squares + right.squares)


@exact_kernel
def _add_residuals(
    starts: Indices,
    columns: Indices,
    values: Floats,
    y: Floats,
    weight: Floats,
    coef: Floats,
    high: Floats,
    low: Floats,
) -> float:
    slopes, slopes_high, slopes_low = coef[1:], high[1:], low[1:]
    squares = 0.0
    for i in range(len(y)):
        residual, residual_low = _two_sum(y[i], -coef[0])
        for e in range(starts[i], starts[i + 1]):
            term, term_low = _two_product(values[e], slopes[columns[e]])
            residual, error = _two_sum(residual, -term)
            residual_low += error - term_low
        residual, residual_low = _two_sum(residual, residual_low)
        pull, pull_low = _two_product(weight[i], residual)
        pull_low += weight[i] * residual_low
        squares += pull * residual

        high[0], error = _two_sum(high[0], pull)
        low[0] += error + pull_low
        for e in range(starts[i], starts[i + 1]):
            j = columns[e]
            term, term_low = _two_product(values[e], pull)
            slopes_high[j], error = _two_sum(slopes_high[j], term)
            slopes_low[j] += error + term_low + values[e] * pull_low
    return squares


@exact_inlined
def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Knuth's: the rounded sum and its exact error."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@exact_inlined
def _two_product(a: float, b: float) -> tuple[float, float]:
    """Dekker's: the rounded product and its exact error, from halves of 26 bits."""
    a_big, b_big = 134217729.0 * a, 134217729.0 * b
    a_high, b_high = a_big - (a_big - a), b_big - (b_big - b)
    a_low, b_low = a - a_high, b - b_high
    product = a * b
    return product, (a_high * b_high - product + a_high * b_low + a_low * b_high) + a_low * b_low
