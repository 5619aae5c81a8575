"""exp and log1p as plain arithmetic, which the compiler vectorises. The C library's are calls.

Both are good to a few units in the last place, on the ranges that losses need.
"""

import math

import numpy as np

from lineal.engine.jit import ordered_inlined

_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_EXP = tuple(1 / math.factorial(power) for power in range(14))
_ATANH = tuple(1 / (2 * power + 1) for power in range(10))


@ordered_inlined
def decay(x: float) -> float:
    """exp(-x), for x of 0 or more."""
    halvings = np.int32(min(x, 700.0) * 1.4426950408889634 + 0.5)
    r = (float(halvings) * _LOG2_HIGH - x) + float(halvings) * _LOG2_LOW
    c, r2 = _EXP, r * r
    r4 = r2 * r2
    tail = c[10] + c[11] * r + (c[12] + c[13] * r) * r2
    tail = c[6] + c[7] * r + (c[8] + c[9] * r) * r2 + tail * r4
    tail = c[2] + c[3] * r + (c[4] + c[5] * r) * r2 + tail * r4
    power_of_two = np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)
    return 0.0 if x > 700.0 else float((1.0 + (r + tail * r2)) * power_of_two)


@ordered_inlined
def log1p(x: float) -> float:
    """log(1 + x), for x of 0 or more."""
    # Over the nearest power of two, 1 + x is within a root of 2 of 1, which keeps s within 0.172.
    exponent = np.float64((1.0 + x) * 1.4142135623730951).view(np.int64) >> 52
    power = np.int64(exponent << 52).view(np.float64)
    s = (x - (power - 1.0)) / (x + (power + 1.0))
    c, t = _ATANH, s * s
    t2 = t * t
    series = c[6] + c[7] * t + (c[8] + c[9] * t) * t2
    series = c[0] + c[1] * t + (c[2] + c[3] * t + (c[4] + c[5] * t + series * t2) * t2) * t2
    return float(2.0 * s * series + float(np.int32(exponent - 1023)) * 0.6931471805599453)
