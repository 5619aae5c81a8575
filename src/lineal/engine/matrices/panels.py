"""[1 X]' diag(weight) [1 X extra], for a dense X.

Rows that have weight are copied to a panel, times the root of that weight, and the panel is
multiplied by itself while it is in cache. The one copy also settles X's layout and precision.
Up to some hundreds of columns this is about twice as fast as BLAS, which copies everything again.
"""

import math

import numpy as np

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices, writable
from lineal.engine.jit import flat_kernel, inlined
from lineal.engine.matrices.layouts import Layout
from lineal.engine.matrices.lines import Factors, Lines, add_to_group, first_aligned
from lineal.engine.simd import LANES, item, load64, store, zeros

# Past this many columns the sums outgrow the cache, and BLAS's blocking repays its copies.
_MOST_COLUMNS = 450
_DEPTH, _DEPTH_FOR_BLAS = 96, 2048
# Sums over this many panels are kept apart from the total, so that rounding errors pile up less.
_PANELS_PER_SUM = 64
_NO_COLUMNS = np.empty((0, 0))


def products(X: Layout, weight: Floats, extra: Floats | None) -> Floats:
    extra = _NO_COLUMNS if extra is None else extra
    size = 1 + X.n_columns
    width = size + extra.shape[1]
    weight, extra = writable(weight), writable(extra)
    multiply = _by_blas if size > _MOST_COLUMNS else _by_kernel
    shares = threads.shares(len(weight), len(weight) * size * (width / 2 + 20))
    if len(shares) == 1:
        return multiply((X, weight, extra), 0, size, width)

    def of_share(rows: slice) -> Floats:
        return multiply((X, weight[: rows.stop], extra), rows.start, size, width)

    first, *others = threads.each(of_share, shares)
    for other in others:
        with np.errstate(invalid="ignore", over="ignore"):
            first += other
    return first


def _by_kernel(given: tuple[Layout, Floats, Floats], start: int, size: int, width: int) -> Floats:
    # Rows an odd number of cache lines apart do not compete for the same places in the cache.
    stride, out = 8 * (-(-width // 8) | 1), np.zeros((size, width))
    room = np.empty((_DEPTH + size) * stride + 8)
    _add_products(*given, start, np.empty(_DEPTH, np.intp), room, stride, out)
    return out


def _by_blas(given: tuple[Layout, Floats, Floats], start: int, size: int, width: int) -> Floats:
    n_rows = len(given[1])
    rows = np.empty(min(n_rows - start, _DEPTH_FOR_BLAS), np.intp)
    panel, out = np.empty((len(rows), width)), None
    with np.errstate(invalid="ignore", over="ignore"):
        while out is None or start < n_rows:
            start, count = _fill_whole(*given, start, rows, panel.ravel(), width)
            part = panel[:count]
            product = (part if width < 2 * size else part[:, :size]).T @ part
            out = product[:size] if out is None else np.add(out, product[:size], out=out)
    return out


@flat_kernel
def _add_products(
    X: Layout,
    weight: Floats,
    extra: Floats,
    start: int,
    rows: Indices,
    room: Floats,
    stride: int,
    out: Floats,
) -> None:
    size, width = out.shape
    panel = room[first_aligned(room) :]
    upper = panel[_DEPTH * stride :]
    while start < len(weight):
        for at in range(0, size * stride, LANES):
            store(upper, at, LANES, zeros(upper))
        for _ in range(_PANELS_PER_SUM):
            start, count = _fill(X, weight, extra, start, rows, panel, stride)
            for i in range(0, size if count else 0, 8):
                lines = Lines(panel, i, stride, count, width - i)
                sums = Lines(upper, i * stride + i, stride, size - i, width - i)
                add_to_group(lines, Factors(panel, i, stride, 1), sums, 0, 8, 1)
        for i in range(size):
            for j in range(width):
                out[i, j] += item(upper, min(i, j) * stride + max(i, j))


@inlined
def _fill(
    X: Layout, weight: Floats, extra: Floats, start: int, rows: Indices, panel: Floats, stride: int
) -> tuple[int, int]:
    """Fill the panel from row `start` on. Returns the next row to read, and the rows filled."""
    count, after, k = 0, 1 + X.n_columns, extra.shape[1]
    while start < len(weight) and count < len(rows):
        rows[count] = start
        count += item(weight, start) != 0
        start += 1
    for t in range(count):
        i = item(rows, t)
        root = item(weight, i)
        root = panel[t * stride] = root if root == 1 else math.sqrt(root)
        for j in range(0, k, LANES):
            store(panel, t * stride + after + j, k - j, root * load64(extra, i * k + j, k - j))
    X.copy_rows(rows, count, panel, stride)
    return start, count


@flat_kernel
def _fill_whole(
    X: Layout, weight: Floats, extra: Floats, start: int, rows: Indices, panel: Floats, stride: int
) -> tuple[int, int]:
    return _fill(X, weight, extra, start, rows, panel, stride)
