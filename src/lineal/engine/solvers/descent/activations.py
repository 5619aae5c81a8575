"""What a hidden neuron does to its z. Kernels know an activation by its place in `ACTIVATIONS`."""

import math

from lineal.engine.arrays import Reals
from lineal.engine.elementary import decay
from lineal.engine.jit import inlined

ACTIVATIONS = "identity", "logistic", "tanh", "relu"
IDENTITY, _LOGISTIC, _TANH, _RELU = range(4)


@inlined
def activate(activation: int, z: Reals) -> None:
    if activation == _RELU:
        for i in range(len(z)):
            z[i] = 0 if z[i] < 0 else z[i]
    elif activation == _LOGISTIC:
        for i in range(len(z)):
            odds = decay(abs(float(z[i])))
            z[i] = (1.0 if z[i] > 0 else odds) / (1.0 + odds)
    elif activation == _TANH:
        for i in range(len(z)):
            z[i] = _tanh(float(z[i]))


@inlined
def chain(activation: int, output: Reals, slopes: Reals) -> None:
    """Turn slopes in the output into slopes in z."""
    if activation == _RELU:
        for i in range(len(slopes)):
            slopes[i] = slopes[i] if output[i] > 0 else 0
    elif activation == _LOGISTIC:
        for i in range(len(slopes)):
            slopes[i] *= output[i] - output[i] * output[i]
    elif activation == _TANH:
        for i in range(len(slopes)):
            slopes[i] -= slopes[i] * output[i] * output[i]


@inlined
def _tanh(z: float) -> float:
    odds, square = decay(2 * abs(z)), z * z
    # Near 0, 1 - odds loses its digits.
    series = z + z * square * (-1 / 3 + square * (2 / 15 - square * (17 / 315)))
    return series if square < 1e-4 else math.copysign((1 - odds) / (1 + odds), z)
