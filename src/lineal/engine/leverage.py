"""The pass that turns each row's ridge residual r and leverage h into r / (1 - h).

Here the last two axes of an array are the target and the strength.
"""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.jit import flat_kernel
from lineal.engine.matrices.lines import Factors, Lines, add_to_group
from lineal.engine.matrices.rows import Block
from lineal.engine.simd import LANES, add_to, item, larger, load, store, zeros

# So many rows' products with every strength stay in cache.
_TILE = 32


class Formula(NamedTuple):
    """For a row of weight w, with the coordinates z = [1 x] `directions`:

    r = own (y - intercepts) - z slopes, and 1 - h = own - w (z² leverage + intercept_leverage).
    `own` is 1, or 0 for a form without the differences, which holds only for rows with weight.
    """

    directions: Floats
    intercepts: Floats
    slopes: Floats
    leverage: Floats
    intercept_leverage: float
    own: float


class ErrorSums(NamedTuple):
    """How many rows have weight, and their weighted squares and fourth powers of r / (1 - h).

    The powers are taken in a `unit` of the target's own size, as they could overflow in the user's.
    """

    n_rows: int
    powers: Floats
    residuals: list[Floats]


def sum_errors(block: Block, formula: Formula, unit: float, keep_residuals: bool) -> ErrorSums:
    directions, intercepts, slopes, leverage, intercept_leverage, own = formula
    table = np.ascontiguousarray(np.concatenate([leverage[:, None], slopes], axis=1))
    scratch = np.empty((2, _TILE, len(table))), np.empty((_TILE, *table.shape[1:]))
    powers, kept = np.zeros((2, *slopes.shape[1:])), []
    for chunk in block.chunks(256, keep_weightless=keep_residuals):
        rotated = np.ascontiguousarray(chunk.X.times(directions[1:]))
        y = np.multiply(chunk.y - intercepts, own, order="C")
        kept.append(np.empty((len(y) * keep_residuals, *slopes.shape[1:])))
        rows = rotated, directions[0], y, chunk.weight.copy()
        _add_errors(*rows, table, intercept_leverage, own, unit, *scratch, powers, kept[-1])
    return ErrorSums(int(np.count_nonzero(block.weight)), powers, kept)


@flat_kernel
def _add_errors(
    rotated: Floats,
    offset: Floats,
    y: Floats,
    weight: Floats,
    table: Floats,
    intercept_leverage: float,
    own: float,
    unit: float,
    z: Floats,
    products: Floats,
    powers: Floats,
    kept: Floats,
) -> None:
    """`z` is room for a tile's squares and coordinates, and `products` for those times `table`."""
    size, n_targets, n_points = len(offset), y.shape[1], table.shape[2]
    width, plane, nothing = (1 + n_targets) * n_points, _TILE * size, zeros(y)
    least_slack = nothing + (1e-15 if own else 1e-300)
    for start in range(0, len(y), _TILE):
        rows = min(_TILE, len(y) - start)
        for i in range(rows):
            for j in range(0, size, LANES):
                value = load(rotated, (start + i) * size + j, size - j) + load(offset, j, size - j)
                store(z, i * size + j, size - j, value * value)
                store(z, plane + i * size + j, size - j, value)
        for at in range(0, rows * width, LANES):
            store(products, at, rows * width - at, nothing)
        for part in range(2):
            factors, end = Factors(z, part * plane, 1, size), width if part else n_points
            # With many targets, only a band of the table stays in cache for all the rows.
            for first in range(part * n_points, end, 2 * LANES):
                count = min(2 * LANES, end - first)
                band = Lines(table, first, width, size, count)
                for i in range(0, rows, 4):
                    add_to_group(band, factors, Lines(products, first, width, rows, count), i, 4, 2)

        for point in range(0, n_points, LANES):
            left = n_points - point
            for i in range(rows):
                w, at = item(weight, start + i), i * width + point
                slack = (own if w else 1.0) - w * (load(products, at, left) + intercept_leverage)
                store(products, at, left, 1 / larger(slack, least_slack))
            for k in range(n_targets):
                second = fourth = nothing
                for i in range(rows):
                    row, at = start + i, i * width + point
                    fitted = load(products, at + (1 + k) * n_points, left)
                    residual = (item(y, row * n_targets + k) - fitted) * load(products, at, left)
                    if len(kept):
                        store(kept, (row * n_targets + k) * n_points + point, left, residual)
                    square = (residual * (1 / unit)) * (residual * (1 / unit))
                    weighted = item(weight, row) * square
                    second, fourth = second + weighted, fourth + weighted * square
                add_to(powers, k * n_points + point, left, second)
                add_to(powers, (n_targets + k) * n_points + point, left, fourth)
