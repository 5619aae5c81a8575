"""Any of lineal's estimators as data: its class's name, its parameters and its fitted state."""

import re
import warnings
from typing import Any

from msgspec import Struct
from sklearn.base import BaseEstimator

import lineal
from lineal.store.values import NotData, from_json, to_json

_FITTED_NAME = re.compile(r"[A-Za-z]\w*_")


class SavedEstimator(Struct, forbid_unknown_fields=True):
    name: str
    parameters: dict[str, Any]
    fitted: dict[str, Any]


def describe(estimator: Any) -> SavedEstimator:
    name = type(estimator).__name__
    if _public_class(name) is not type(estimator):
        raise TypeError(f"Only lineal's own estimators and `fit_table` results save, not {name}.")
    fitted = {key: value for key, value in vars(estimator).items() if _FITTED_NAME.fullmatch(key)}
    if not fitted:
        raise ValueError(f"This {name} is not fitted, so there is nothing to save.")
    parameters = {}
    for key, value in estimator.get_params(deep=False).items():
        try:
            parameters[key] = to_json(value)
        except NotData as kind:
            message = (
                f"The parameter {key!r} is a {kind}, which is not data, and will load as its "
                "default. Predictions are not affected."
            )
            warnings.warn(message, stacklevel=4)
    return SavedEstimator(name, parameters, to_json(fitted))


def rebuild(saved: SavedEstimator) -> Any:
    """Only a public estimator class is ever called, and only fitted attributes are set."""
    if (cls := _public_class(saved.name)) is None:
        raise ValueError(f"{saved.name!r} is not one of lineal's estimators")
    if not saved.fitted or not all(map(_FITTED_NAME.fullmatch, saved.fitted)):
        raise ValueError("its fitted attributes are missing or misnamed")
    estimator = cls(**from_json(saved.parameters))
    vars(estimator).update(from_json(saved.fitted))
    return estimator


def _public_class(name: str) -> Any:
    found = getattr(lineal, name) if name in lineal.__all__ else None
    return found if isinstance(found, type) and issubclass(found, BaseEstimator) else None
