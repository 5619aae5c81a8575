"""Products of a dense tile with a few vectors, for kernels. BLAS would copy the tile first.

Each keeps up to eight sums in registers, which is what it takes to keep a processor's multipliers
busy. Where a group of lines is incomplete, the last one stands in for the missing ones.
"""

from typing import Any, NamedTuple

import numpy as np

from lineal.engine.arrays import CACHE_LINE, Floats, Reals
from lineal.engine.jit import inlined
from lineal.engine.simd import LANES, add_to, item, load64, totals, zeros


class Lines(NamedTuple):
    """`number` runs of `length` values, the first at `start` and the others `stride` apart."""

    values: Reals
    start: int
    stride: int
    number: int
    length: int


class Factors(NamedTuple):
    """The factor of line i for output k is at start + i per_line + k per_output."""

    values: Floats
    start: int
    per_line: int
    per_output: int


@inlined
def first_aligned(room: Reals) -> int:
    """The first place that starts a cache line. From there, vectors need not straddle two."""
    return int(-np.int64(room.ctypes.data) % CACHE_LINE // room.itemsize)


@inlined
def add_dots(lines: Lines, vectors: Lines, out: Lines) -> None:
    """Entry i of out's line k += line i · vector k."""
    for i in range(0, lines.number, 4):
        for k in range(0, vectors.number - 1, 2):
            _add_dots_of_four(lines, i, vectors, k, k + 1, out)
        if vectors.number % 2:
            _add_dots_of_four(lines, i, vectors, vectors.number - 1, vectors.number - 1, out)


@inlined
def add_lines(lines: Lines, factors: Factors, out: Lines) -> None:
    """Line k of out += the sum of the lines, each times its factor for k."""
    for k in range(0, out.number - 1, 4):
        add_to_group(lines, factors, out, k, 4, 2)
    if out.number % 4 == 1:
        add_to_group(lines, factors, out, out.number - 1, 1, 4)


@inlined
def add_to_group(
    lines: Lines, factors: Factors, out: Lines, first: int, outputs: int, across: int
) -> None:
    """`add_lines` for so many outputs from the `first`, `across` vectors of each at a time.

    The two counts must be constants whose product is 8 at most. Unused sums are compiled away.
    """
    values, weights, last = lines.values, factors.values, out.number - 1
    for j in range(0, lines.length, across * LANES):
        left = lines.length - j
        a = b = c = d = e = f = g = h = zeros(weights)
        for i in range(lines.number):
            line, factor = lines.start + i * lines.stride + j, factors.start + i * factors.per_line
            place = line, left, across, factor, first, last, factors.per_output
            a, b = a + _term(values, weights, place, 0), b + _term(values, weights, place, 1)
            c, d = c + _term(values, weights, place, 2), d + _term(values, weights, place, 3)
            e, f = e + _term(values, weights, place, 4), f + _term(values, weights, place, 5)
            g, h = g + _term(values, weights, place, 6), h + _term(values, weights, place, 7)
        sums = a, b, c, d, e, f, g, h
        for number in range(outputs * across):
            k, offset = first + number // across, number % across * LANES
            if k <= last:
                at = out.start + k * out.stride + j + offset
                add_to(out.values, at, left - offset, sums[number])


@inlined
def _term(values: Reals, weights: Floats, place: tuple[int, ...], number: int) -> Any:
    line, left, across, factor, first, last, per_output = place
    k, offset = min(first + number // across, last), number % across * LANES
    return item(weights, factor + k * per_output) * load64(values, line + offset, left - offset)


@inlined
def _add_dots_of_four(lines: Lines, i: int, vectors: Lines, k: int, other: int, out: Lines) -> None:
    values, stride, left = lines.values, lines.stride, lines.number - i
    a = lines.start + i * stride
    b, c, d = (
        a + min(1, left - 1) * stride,
        a + min(2, left - 1) * stride,
        a + min(3, left - 1) * stride,
    )
    first, second = vectors.start + k * vectors.stride, vectors.start + other * vectors.stride
    au = bu = cu = du = av = bv = cv = dv = zeros(out.values)
    for j in range(0, lines.length, LANES):
        count = lines.length - j
        w, x = load64(values, a + j, count), load64(values, b + j, count)
        y, z = load64(values, c + j, count), load64(values, d + j, count)
        u, v = load64(vectors.values, first + j, count), load64(vectors.values, second + j, count)
        au, bu, cu, du = au + w * u, bu + x * u, cu + y * u, du + z * u
        av, bv, cv, dv = av + w * v, bv + x * v, cv + y * v, dv + z * v
    add_to(out.values, out.start + k * out.stride + i, left, totals(au, bu, cu, du))
    if other != k:
        add_to(out.values, out.start + other * out.stride + i, left, totals(av, bv, cv, dv))
