"""Dask arrays and frames as an estimator's input. Dask is imported only once one has been met.

blocks       X, y and weights  ->  the same rows of each, block by block
training     those blocks      ->  the engine's rows
splits       a splitter        ->  a fold for each row, with no list of rows
predictions  a fitted model    ->  lazy answers, and scores from sums
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])


def is_lazy(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def blockwise(method: _Method) -> _Method:
    """Let a method that answers for each row of X give a Dask array when X is on Dask."""

    @functools.wraps(method)
    def answer(self: Any, X: Any) -> Any:
        if not is_lazy(X):
            return method(self, X)
        from lineal.estimators.lazy.predictions import map_rows

        return map_rows(self, method.__name__, X)

    return cast(_Method, answer)
