"""A new order of the rows, set by a seed and a count of steps, so that saved models resume it."""

import numpy as np

from lineal.engine.arrays import Indices
from lineal.engine.jit import flat_kernel, inlined


def new_draws() -> Indices:
    """The room that `shuffle` needs."""
    return np.empty(256, np.int64)


@flat_kernel
def shuffle(order: Indices, seed: int, steps: int, draws: Indices) -> None:
    """Fisher and Yates's shuffle, drawing from SplitMix64 started at the seed and the step."""
    state = _mix(_mix(np.uint64(seed)) + np.uint64(steps))
    for top in range(len(order) - 1, 0, -len(draws)):
        count = min(len(draws), top)
        for d in range(count):  # Apart from the swaps, this vectorises.
            state += np.uint64(0x9E3779B97F4A7C15)
            uniform = np.int64(_mix(state) >> np.uint64(11)) * 2.0**-53
            draws[d] = int(uniform * (top - d + 1))
        for d in range(count):
            i, j = np.uint64(top - d), np.uint64(draws[d])
            order[i], order[j] = order[j], order[i]


@inlined
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
