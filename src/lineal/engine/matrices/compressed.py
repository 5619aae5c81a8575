"""A sparse matrix as kernels read it."""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices
from lineal.engine.jit import flat_kernel, inlined, inlined_methods, ordered_inlined
from lineal.engine.simd import LANES, add_to, item, lane, load, load_pair, with_lane, zeros


@inlined_methods
class Compressed(NamedTuple):
    """Compressed sparse rows. Coefficients are stored column by column."""

    starts: Indices
    columns: Indices
    values: Floats

    def predict_tile(self, start: int, stop: int, coef: Floats, z: Floats) -> None:
        starts, columns, values, width = self.starts, self.columns, self.values, len(z)
        for i in range(start, stop):
            if width == 1:
                z[0, i - start] += _row_times(self, i, coef)
                continue
            for k in range(0, width, LANES):
                dots = zeros(z)
                for e in range(starts[i], starts[i + 1]):
                    dots += values[e] * load(coef, columns[e] * width + k, width - k)
                for place in range(min(LANES, width - k)):
                    z[k + place, i - start] += lane(dots, place)

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        starts, columns, values, width = self.starts, self.columns, self.values, len(z)
        for i in range(start, stop):
            if width == 1:
                add_row(self, i, z[0, i - start], total)
                continue
            for k in range(0, width, LANES):
                factors = zeros(z)
                for place in range(min(LANES, width - k)):
                    factors = with_lane(factors, place, z[k + place, i - start])
                for e in range(starts[i], starts[i + 1]):
                    add_to(total, columns[e] * width + k, width - k, values[e] * factors)


@flat_kernel
def add_pair_product(X: Compressed, weight: Floats, coef: Floats, total: Floats) -> None:
    """total += [1 X]' W [1 X] coef, for two columns that share each instruction."""
    (starts, columns, values), intercepts = X, load_pair(coef, 0, 2)
    for i in range(len(weight)):
        a, b = intercepts, 0 * intercepts
        c = d = b
        for e in range(starts[i], starts[i + 1]):
            # Entries take four sums in turn, so that no addition waits for the one before.
            a, b, c, d = b, c, d, a + values[e] * load_pair(coef, 2 + 2 * columns[e], 2)
        factors = weight[i] * (a + b + c + d)
        add_to(total, 0, 2, factors)
        for e in range(starts[i], starts[i + 1]):
            add_to(total, 2 + 2 * columns[e], 2, values[e] * factors)


@ordered_inlined
def _row_times(X: Compressed, i: int, coef: Floats) -> float:
    a = b = c = d = 0.0
    for e in range(first_entry(X, i), first_entry(X, i + 1)):
        # Entries take four sums in turn, so that no addition waits for the one before.
        a, b, c, d = b, c, d, a + item(X.values, e) * item(coef, item(X.columns, e))
    return a + b + c + d


@inlined
def add_row(X: Compressed, i: int, factor: float, out: Floats) -> None:
    (_, columns, values), (first, middle, end) = X, entry_ranges(X, i)
    for e in range(first, middle, LANES):
        terms = factor * load(values, e, end - e)
        for place in range(LANES):
            out[item(columns, e + place)] += lane(terms, place)
    for e in range(middle, end):
        out[item(columns, e)] += factor * item(values, e)


@inlined
def entry_ranges(X: Compressed, i: int) -> tuple[int, int, int]:
    """Row i is taken in vectors from the first entry to the second, then singly to the third.

    A loop for the odd entries would be mispredicted. So a long row's last vector runs on into
    the next row's columns, with values of 0.
    """
    first, end = first_entry(X, i), first_entry(X, i + 1)
    may_run_on = first + LANES <= end <= first_entry(X, len(X.starts) - 1) - LANES
    return first, end if may_run_on else first, end


@inlined
def first_entry(X: Compressed, i: int) -> int:
    return int(np.int64(item(X.starts, i)))  # Unsigned and signed would add up to a float.
