"""Stacked neurons: their first weights, and their predictions."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices, Reals, UnusableValuesError, writable
from lineal.engine.jit import flat_kernel, inlined
from lineal.engine.matrices.compressed import Compressed
from lineal.engine.matrices.multiplication import (
    View,
    fill_rows,
    multiply,
    multiply_sparse,
    new_panel,
    rows_of,
    transposed,
)
from lineal.engine.matrices.sparse import Sparse
from lineal.engine.solvers.descent.activations import ACTIVATIONS, IDENTITY, activate

# The hidden outputs of a piece of this many rows stay in cache.
_ROWS_PER_PIECE = 1024


class Layer(NamedTuple):
    """z = inputs @ coef + intercept."""

    coef: Floats
    intercept: Floats


def random_layers(widths: Sequence[int], activation: int, seed: int) -> list[Layer]:
    """Glorot and Bengio's uniform start, with the constants that scikit-learn uses."""
    random, layers = np.random.default_rng(seed), []
    for inputs, outputs in pairwise(widths):
        bound = np.sqrt((2 if ACTIVATIONS[activation] == "logistic" else 6) / (inputs + outputs))
        drawn = random.uniform(-bound, bound, (inputs + 1, outputs))
        layers.append(Layer(drawn[:-1], drawn[-1]))
    return layers


def predict(X: Any, layers: Sequence[Layer], activation: int) -> Reals:
    """The last z, for an array or a sparse matrix. Dense float32 rows stay float32."""
    n_rows, is_dense = X.shape[0], isinstance(X, np.ndarray)
    dtype = X.dtype if is_dense and X.dtype == np.float32 else np.dtype(np.float64)
    weights = [(_flat(coef, dtype), _flat(intercept, dtype)) for coef, intercept in layers]
    cost = X.size * len(weights[0][1]) + n_rows * sum(len(coef) for coef, _ in weights[1:])
    inputs = X if is_dense else Sparse.from_scipy(X).arrays
    out = np.empty((n_rows, len(layers[-1].intercept)), dtype)

    def fill(share: slice) -> None:
        for start in range(share.start, share.stop, _ROWS_PER_PIECE):
            rows = slice(start, min(start + _ROWS_PER_PIECE, share.stop))
            _forward(inputs, rows, weights, activation, out[rows])

    if cost < 2 * threads.LEAST_SHARE:
        fill(slice(0, n_rows))
    else:
        with threads.using(None):
            threads.each(fill, threads.shares(n_rows, cost))
    return out


def _forward(
    X: Reals | Compressed,
    rows: slice,
    weights: list[tuple[Reals, Reals]],
    activation: int,
    out: Reals,
) -> None:
    signal, panel = X if isinstance(X, Compressed) else X[rows], new_panel(out.dtype)
    for depth, (coef, intercept) in enumerate(weights, 1):
        last = depth == len(weights)
        z = out if last else np.empty((len(out), len(intercept)), out.dtype)
        layer = coef, intercept, IDENTITY if last else activation, z.ravel()
        if isinstance(signal, Compressed):
            usable = _sparse_layer(signal, np.arange(rows.start, rows.stop), *layer)
        else:
            by_columns = signal.strides[0] < signal.strides[1]
            values = _flat(signal.T if by_columns else signal, out.dtype)
            usable = _dense_layer(values, by_columns, *layer, panel)
        if not usable:
            raise UnusableValuesError
        signal = z


def _flat(values: Reals, dtype: Any) -> Reals:
    """Writable, as in training, so that the product is compiled once."""
    return writable(np.ascontiguousarray(values, dtype).ravel())


@flat_kernel
def _dense_layer(
    X: Reals,
    by_columns: bool,
    coef: Reals,
    intercept: Reals,
    activation: int,
    z: Reals,
    panel: Reals,
) -> bool:
    b, out = _views(coef, len(intercept), z)
    a = rows_of(X, 0, out.n_rows, b.n_rows)
    if by_columns:
        a = transposed(rows_of(X, 0, b.n_rows, out.n_rows))
    fill_rows(out, intercept)
    multiply(a, b, out, True, panel)
    return _finish(activation, z)


@flat_kernel
def _sparse_layer(
    X: Compressed, rows: Indices, coef: Reals, intercept: Reals, activation: int, z: Reals
) -> bool:
    b, out = _views(coef, len(intercept), z)
    fill_rows(out, intercept)
    multiply_sparse(X, rows, b, out, True)
    return _finish(activation, z)


@inlined
def _views(coef: Reals, width: int, z: Reals) -> tuple[View, View]:
    return rows_of(coef, 0, len(coef) // width, width), rows_of(z, 0, len(z) // width, width)


@inlined
def _finish(activation: int, z: Reals) -> bool:
    """Say whether z is finite, before an activation that saturates can hide it."""
    zero = nothing = z.dtype.type(0)
    for i in range(len(z)):
        nothing += zero * z[i]
    activate(activation, z)
    return bool(nothing == 0)
