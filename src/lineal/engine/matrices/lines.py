"""Products of a dense tile with a few vectors, for kernels. BLAS would copy the tile first.

Four lines and two vectors at a time share each load. The last line fills up an incomplete four.
"""

from typing import NamedTuple

from lineal.engine.arrays import Floats
from lineal.engine.intrinsics import prefetch
from lineal.engine.jit import inlined

# Lines this far ahead are asked for while the present ones are added up.
_AHEAD = 16


class Lines(NamedTuple):
    """`number` runs of `length` values, each starting `stride` after the one before."""

    values: Floats
    stride: int
    number: int
    length: int


@inlined
def add_dots(lines: Lines, vectors: Lines, out: Floats, out_stride: int) -> None:
    """out[k out_stride + i] += line i · vector k."""
    for i in range(0, lines.number, 4):
        a, b, c, d = _four(lines, i)
        left = lines.number - i
        for k in range(0, vectors.number - 1, 2):
            u, v = vectors.values[k * vectors.stride :], vectors.values[(k + 1) * vectors.stride :]
            au = bu = cu = du = av = bv = cv = dv = 0.0
            for j in range(lines.length):
                w, x, y, z = a[j], b[j], c[j], d[j]
                au, bu, cu, du = au + w * u[j], bu + x * u[j], cu + y * u[j], du + z * u[j]
                av, bv, cv, dv = av + w * v[j], bv + x * v[j], cv + y * v[j], dv + z * v[j]
            _add_four(out, k * out_stride + i, left, (au, bu, cu, du))
            _add_four(out, (k + 1) * out_stride + i, left, (av, bv, cv, dv))
        if vectors.number % 2:
            k = vectors.number - 1
            u = vectors.values[k * vectors.stride :]
            au = bu = cu = du = 0.0
            for j in range(lines.length):
                f = u[j]
                au, bu, cu, du = au + a[j] * f, bu + b[j] * f, cu + c[j] * f, du + d[j] * f
            _add_four(out, k * out_stride + i, left, (au, bu, cu, du))


@inlined
def add_lines(lines: Lines, factors: Floats, factor_stride: int, out: Lines) -> None:
    """Line k of out += the sum over i of factors[k factor_stride + i] times line i."""
    for i in range(0, lines.number, 4):
        a, b, c, d = _four(lines, i)
        left = lines.number - i
        for line in range(i + _AHEAD, i + _AHEAD + 4):
            prefetch(lines.values, line * lines.stride, min(lines.length, 256))
        for k in range(0, out.number - 1, 2):
            u, v = out.values[k * out.stride :], out.values[(k + 1) * out.stride :]
            au, bu, cu, du = _read_four(factors, k * factor_stride + i, left)
            av, bv, cv, dv = _read_four(factors, (k + 1) * factor_stride + i, left)
            for j in range(lines.length):
                w, x, y, z = a[j], b[j], c[j], d[j]
                u[j] += au * w + bu * x + cu * y + du * z
                v[j] += av * w + bv * x + cv * y + dv * z
        if out.number % 2:
            k = out.number - 1
            u = out.values[k * out.stride :]
            au, bu, cu, du = _read_four(factors, k * factor_stride + i, left)
            for j in range(lines.length):
                u[j] += au * a[j] + bu * b[j] + cu * c[j] + du * d[j]


@inlined
def _four(lines: Lines, i: int) -> tuple[Floats, Floats, Floats, Floats]:
    values, stride, last = lines.values, lines.stride, lines.number - 1
    b, c, d = min(i + 1, last), min(i + 2, last), min(i + 3, last)
    return values[i * stride :], values[b * stride :], values[c * stride :], values[d * stride :]


@inlined
def _read_four(values: Floats, at: int, left: int) -> tuple[float, float, float, float]:
    second, third = values[at + 1] if left > 1 else 0.0, values[at + 2] if left > 2 else 0.0
    return values[at], second, third, values[at + 3] if left > 3 else 0.0


@inlined
def _add_four(out: Floats, at: int, left: int, sums: tuple[float, float, float, float]) -> None:
    out[at] += sums[0]
    if left > 1:
        out[at + 1] += sums[1]
    if left > 2:
        out[at + 2] += sums[2]
    if left > 3:
        out[at + 3] += sums[3]
