"""Least-squares residuals and their gradient, to twice the working precision.

A number is carried as a rounded value and the error of that rounding. This is what lets
refinement recover the digits that cancel in y - Xw, and again in X'r.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from lineal.engine.arrays import Floats, Indices
from lineal.engine.jit import exact_inlined, exact_kernel
from lineal.engine.matrices.rows import Block


def residual_sums(block: Block, coef: Floats) -> Floats:
    """[1 X r]' W r for each target's residuals r, as two arrays to be added."""
    sums, coef = np.zeros((2, len(coef) + 1, coef.shape[1])), np.ascontiguousarray(coef)
    for chunk in block.chunks(256):
        _add_residuals(*chunk.X.compressed(), chunk.y.copy(), chunk.weight.copy(), coef, sums)
    return sums


def combined(left: Floats, right: Floats) -> Floats:
    high, error = _two_sum(left[0], right[0])
    return np.array([high, error + left[1] + right[1]])


@exact_kernel
def _add_residuals(
    starts: Indices,
    columns: Indices,
    values: Floats,
    y: Floats,
    weight: Floats,
    coef: Floats,
    sums: Floats,
) -> None:
    for k in range(y.shape[1]):
        slopes, high, low = coef[1:, k], sums[0, 1:, k], sums[1, 1:, k]
        for i in range(len(y)):
            residual, residual_low = _two_sum(y[i, k], -coef[0, k])
            for e in range(starts[i], starts[i + 1]):
                term, term_low = _two_product(values[e], slopes[columns[e]])
                residual, error = _two_sum(residual, -term)
                residual_low += error - term_low
            residual, residual_low = _two_sum(residual, residual_low)
            pull, pull_low = _two_product(weight[i], residual)
            pull_low += weight[i] * residual_low

            sums[0, 0, k], error = _two_sum(sums[0, 0, k], pull)
            sums[1, 0, k] += error + pull_low
            for e in range(starts[i], starts[i + 1]):
                j = columns[e]
                term, term_low = _two_product(values[e], pull)
                high[j], error = _two_sum(high[j], term)
                low[j] += error + term_low + values[e] * pull_low
            high[-1] += pull * residual


@exact_inlined
def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Knuth's: the rounded sum and its exact error."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@exact_inlined
def _two_product(a: float, b: float) -> tuple[float, float]:
    """The rounded product and its exact error."""
    product = a * b
    return product, _multiply_add(a, b, -product)


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, rounded once on any processor."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, signature, arguments: builder.fma(*arguments)
