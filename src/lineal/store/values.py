"""Plain data to JSON values and back, exactly. What JSON lacks is an object with a `$` key."""

import math
from typing import Any

import numpy as np


class NotData(TypeError):
    """The value is code, or an object that only code could rebuild."""


def to_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _array_to_json(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, tuple | range):
        return {"$tuple": to_json(list(value))}
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: to_json(item) for key, item in value.items()}
        return {"$dict": [to_json([key, item]) for key, item in value.items()]}
    raise NotData(type(value).__name__)


def from_json(value: Any) -> Any:
    match value:
        case list():
            return [from_json(item) for item in value]
        case {"$float": text}:
            return float(text)
        case {"$tuple": items}:
            return tuple(from_json(items))
        case {"$dict": pairs}:
            return dict(from_json(pairs))
        case {"$array": items, "dtype": dtype, "shape": shape, "order": order}:
            flat = np.array(from_json(items), dtype=_DTYPES[dtype])
            return flat.reshape(shape, order=order)
        case dict():
            return {key: from_json(item) for key, item in value.items()}
    return value


_DTYPES = {
    name: np.dtype(name)
    for name in (
        *("bool", "str", "object", "float16", "float32", "float64"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}


def _array_to_json(array: np.ndarray[Any, Any]) -> dict[str, Any]:
    dtype = "str" if array.dtype.kind in "UT" else array.dtype.name
    if dtype not in _DTYPES:
        raise NotData(f"array of {dtype}")
    # The order in memory decides how a product rounds, so identical predictions need it kept.
    order: Any = "F" if np.isfortran(array) else "C"
    items = to_json(array.ravel(order).tolist())
    return {"$array": items, "dtype": dtype, "shape": list(array.shape), "order": order}
