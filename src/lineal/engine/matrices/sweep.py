"""The pass that iterative solvers spend their time in: [1 X]' f([1 X] coef), reading X once.

X is taken a tile of rows at a time. The tile's predictors are formed, a `Response` replaces them
with each row's factor, and the rows are added up while they are still in cache.
"""

from typing import Protocol

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.jit import flat_kernel, inlined
from lineal.engine.simd import LANES, load, store, zeros

# In place of a total that is not wanted.
NOTHING = np.empty(0)


class Response(Protocol):
    @property
    def weight(self) -> Floats: ...

    def respond(self, start: int, stop: int, z: Floats) -> float:
        """Replace z[k, i], the k-th predictor of row start + i. The results are summed."""


class Tiles(Protocol):
    """X as kernels read it. `coef` and `total` are flat, in the order that suits the storage."""

    def predict_tile(self, start: int, stop: int, coef: Floats, z: Floats) -> None:
        """Add the rows' products with coef to z."""

    def gather_tile(self, start: int, stop: int, z: Floats, total: Floats) -> None:
        """Add the rows, times their factors in z, to the total."""


@flat_kernel
def sweep(X: Tiles, response: Response, coef: Floats, z: Floats, total: Floats) -> float:
    """`coef` and `total` begin with the intercepts' entries. `z` is room for a tile."""
    weight, result, width = response.weight, 0.0, len(z)
    for start in range(0, len(weight), z.shape[1]):
        stop = min(start + z.shape[1], len(weight))
        if _sum(weight[start:stop]) == 0:
            continue
        for k in range(len(z)):
            for i in range(z.shape[1]):
                z[k, i] = coef[k]
        X.predict_tile(start, stop, coef[width:], z)
        result += response.respond(start, stop, z)
        if len(total):
            for k in range(len(z)):
                total[k] += _sum(z[k, : stop - start])
            X.gather_tile(start, stop, z, total[width:])
    return result


@flat_kernel
def predict(X: Tiles, n_rows: int, coef: Floats, z: Floats, out: Floats, first: int) -> None:
    """out[k, first + i] = output k of row i, with no intercept. `z` is room for a tile."""
    for start in range(0, n_rows, z.shape[1]):
        count = min(z.shape[1], n_rows - start)
        for at in range(0, z.size, LANES):
            store(z, at, z.size - at, zeros(z))
        X.predict_tile(start, start + count, coef, z)
        for k in range(len(z)):
            for i in range(0, count, LANES):
                outputs = load(z, k * z.shape[1] + i, count - i)
                store(out, k * out.shape[1] + first + start + i, count - i, outputs)


@flat_kernel
def gather(X: Tiles, factors: Floats, total: Floats) -> None:
    """total += X' factors, where `factors` has a row for each output."""
    X.gather_tile(0, factors.shape[1], factors, total)


@inlined
def _sum(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total
