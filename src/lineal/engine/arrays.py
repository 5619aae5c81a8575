"""Names for the array types that the engine passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Reals = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)
CACHE_LINE = 64


class UnusableValuesError(ValueError):
    """X holds NaN, infinity or values whose squares overflow."""


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written. Kernels take these, so writable input compiles no twin."""
    view = array.view()
    view.setflags(write=False)
    return view


def writable(array: NDArray[Any]) -> NDArray[Any]:
    """The other way to one form: contiguous and writable, by a copy if need be."""
    return array if array.flags.carray else array.copy()


def reciprocal(values: Floats) -> Floats:
    """1 / values, with 0 where a value is 0."""
    divisors = values.astype(np.float64)
    divisors[divisors == 0] = np.inf
    return np.reciprocal(divisors, out=divisors)
