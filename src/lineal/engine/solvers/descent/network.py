"""Stacked neurons: the forward pass, and the chain rule back through it."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lineal.engine import threads
from lineal.engine.jit import kernel
from lineal.engine.matrices.scaling import Reals, UnusableValues

# Up to the first number of rows, BLAS's threads do better than ours on pieces of the second.
_ROWS_AT_ONCE, _ROWS_PER_PIECE = 8192, 1024


class Layer(NamedTuple):
    """z = inputs @ coef + intercept."""

    coef: Reals
    intercept: Reals


class Activation(NamedTuple):
    """Both work in place: `apply` adds the intercept and activates, and `chain` takes a gradient
    back through that, given its output.
    """

    apply: Callable[[Reals, Reals], None]
    chain: Callable[[Reals, Reals], None]


def _identity(z: Reals, intercept: Reals) -> None:
    z += intercept


def _tanh(z: Reals, intercept: Reals) -> None:
    z += intercept
    np.tanh(z, out=z)


def _logistic(z: Reals, intercept: Reals) -> None:
    np.exp(np.subtract(-intercept, z, out=z), out=z)  # An overflow rightly ends as 0.
    z += 1
    np.reciprocal(z, out=z)


@kernel
def _relu(z: Reals, intercept: Reals) -> None:
    for r in range(len(z)):
        for j in range(len(intercept)):
            total = z[r, j] + intercept[j]
            z[r, j] = 0 if total < 0 else total


@kernel
def _chain_relu(output: Reals, gradient: Reals) -> None:
    for i in range(len(gradient)):
        gradient[i] = gradient[i] if output[i] > 0 else 0


@kernel
def _chain_logistic(output: Reals, gradient: Reals) -> None:
    for i in range(len(gradient)):
        gradient[i] *= output[i] - output[i] * output[i]


@kernel
def _chain_tanh(output: Reals, gradient: Reals) -> None:
    for i in range(len(gradient)):
        gradient[i] -= gradient[i] * output[i] * output[i]


ACTIVATIONS = {
    "identity": Activation(_identity, lambda output, gradient: None),
    "logistic": Activation(_logistic, _chain_logistic),
    "tanh": Activation(_tanh, _chain_tanh),
    "relu": Activation(_relu, _chain_relu),
}


def layers_in(flat: Reals, widths: Sequence[int]) -> list[Layer]:
    """Views of one array that holds every coefficient and then every intercept."""
    layers, start, first_intercept = [], 0, len(flat) - sum(widths[1:])
    for inputs, outputs in pairwise(widths):
        coef = flat[start : start + inputs * outputs].reshape(inputs, outputs)
        layers.append(Layer(coef, flat[first_intercept : first_intercept + outputs]))
        start, first_intercept = start + coef.size, first_intercept + outputs
    return layers


def flatten(layers: Sequence[Layer], dtype: Any) -> Reals:
    """The inverse of `layers_in`."""
    coefs, intercepts = zip(*layers, strict=True)
    return np.concatenate([*(coef.ravel() for coef in coefs), *intercepts], dtype=dtype)


def random_layers(widths: Sequence[int], activation: str, seed: int) -> list[Layer]:
    """Glorot and Bengio's uniform start, with the constants that scikit-learn uses."""
    random, layers = np.random.default_rng(seed), []
    for inputs, outputs in pairwise(widths):
        bound = np.sqrt((2 if activation == "logistic" else 6) / (inputs + outputs))
        drawn = random.uniform(-bound, bound, (inputs + 1, outputs))
        layers.append(Layer(drawn[:-1], drawn[-1]))
    return layers


def forward(X: Any, layers: Sequence[Layer], activation: Activation) -> list[Any]:
    """The input, an array or a sparse matrix, then each hidden layer's output, then the last z."""
    signals = [X]
    for layer in layers:
        z = np.ascontiguousarray(signals[-1] @ layer.coef)
        (_identity if layer is layers[-1] else activation.apply)(z, layer.intercept)
        signals.append(z)
    return signals


def predict(X: Any, layers: Sequence[Layer], activation: Activation) -> Reals:
    """The last z, in pieces whose hidden outputs stay in cache. float32 rows stay float32."""
    if X.dtype == np.float32:
        layers = [Layer(*(part.astype(np.float32) for part in layer)) for layer in layers]

    def outputs(rows: Any) -> Reals:
        with np.errstate(over="ignore", invalid="ignore"):
            z: Reals = forward(rows, layers, activation)[-1]
            # A saturating activation would hide an infinite input.
            if not math.isfinite(rows.sum() if isinstance(rows, np.ndarray) else rows.data.sum()):
                raise UnusableValues
        if not np.isfinite(z).all():
            raise UnusableValues
        return z

    if X.shape[0] <= _ROWS_AT_ONCE:
        return outputs(X)
    X = X if isinstance(X, np.ndarray) else X.tocsr()
    starts = range(0, X.shape[0], _ROWS_PER_PIECE)
    with threads.using(None):
        return np.vstack(threads.each(lambda i: outputs(X[i : i + _ROWS_PER_PIECE]), starts))


def backward(
    signals: list[Any],
    slopes: Reals,
    layers: Sequence[Layer],
    activation: Activation,
    gradients: Sequence[Layer],
) -> None:
    """Write the gradient of a loss whose `slopes` in the last z are given."""
    ones = np.ones(len(slopes), dtype=slopes.dtype)
    for depth in reversed(range(len(layers))):
        inputs, gradient = signals[depth], gradients[depth]
        if isinstance(inputs, np.ndarray):
            np.dot(inputs.T, slopes, out=gradient.coef)
        else:
            gradient.coef[:] = inputs.T @ slopes
        np.dot(ones, slopes, out=gradient.intercept)
        if depth > 0:
            slopes = np.dot(slopes, layers[depth].coef.T)
            activation.chain(inputs.reshape(-1), slopes.reshape(-1))
