"""A fitted model's answers for rows on Dask, and its scores from sums over them."""

import copy
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from lineal.engine import threads
from lineal.engine.arrays import Floats
from lineal.engine.folds import Splits
from lineal.engine.matrices.rows import Block, Rows, product
from lineal.estimators import inputs
from lineal.estimators.lazy.blocks import (
    Aligned,
    as_array,
    as_features,
    check_columns,
    each_block,
    naming_block,
    require_same_rows,
)


class _Errors(NamedTuple):
    """Weighted sums for each target. `spread` is that of y's squares about its `mean`."""

    weight: float
    absolute: Floats
    squared: Floats
    mean: Floats
    spread: Floats

    @classmethod
    def of(cls, y: Floats, errors: Floats, weight: Floats) -> "_Errors | None":
        if not (total := weight.sum()):
            return None
        mean = weight @ y / total
        return cls(
            total, weight @ np.abs(errors), weight @ errors**2, mean, weight @ (y - mean) ** 2
        )

    def r2(self) -> Floats:
        unexplained = 1.0 * (self.squared > 0)  # scikit-learn's rule for a constant target
        np.divide(self.squared, self.spread, out=unexplained, where=self.spread > 0)
        return np.asarray(1 - unexplained)


_SCORES: dict[str, Callable[[_Errors], Floats]] = {
    "accuracy": lambda sums: 1 - sums.absolute / sums.weight,
    "r2": _Errors.r2,
    "neg_mean_absolute_error": lambda sums: -sums.absolute / sums.weight,
    "neg_root_mean_squared_error": lambda sums: -np.sqrt(sums.squared / sums.weight),
}


def map_rows(model: Any, method: str, X: Any) -> Any:
    """The method's answers as a Dask array. Fitting the model again does not change them."""
    model = _frozen(model, X)
    example = getattr(model, method)(np.zeros((1, X.shape[1])))
    blocks = as_array(X)
    return blocks.map_blocks(
        functools.partial(_answer, model, method, example[:0]),
        chunks=(blocks.chunks[0], *example.shape[1:]),
        drop_axis=[1] * (example.ndim == 1),
        meta=example[:0],
    )


def score(model: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """Accuracy or R², as scikit-learn's `score` gives them."""
    frozen, blocks = _frozen(model, X), Aligned(X, y=y, sample_weight=sample_weight).blocks()
    with threads.using(getattr(model, "n_jobs", None)):
        parts = list(filter(None, each_block(blocks, _errors_of_model, frozen)))
    if not parts:
        raise ValueError("No row has a positive weight.")
    sums = functools.reduce(_merged, parts)
    return float(_SCORES["accuracy" if is_classifier(model) else "r2"](sums).mean())


def fold_scorer(model: Any, rows: Rows, splits: Splits) -> Callable[[int, Floats], float]:
    """The model's `scoring` of a coef on a fold's test rows, at a pass each."""
    classify = is_classifier(model)
    offered = [name for name in _SCORES if (name == "accuracy") == classify]
    if model.scoring not in offered:
        names = ", ".join([model._native_scoring, *offered])
        raise ValueError(f"On Dask, scoring is one of {names}. Got {model.scoring!r} instead.")
    boundary = model._boundary() if classify else None

    def score_fold(fold: int, coef: Floats) -> float:
        sums = rows.reduce(_errors_of_coef, splits, fold, coef, boundary, combine=_merged)
        return np.nan if sums is None else float(_SCORES[model.scoring](sums).mean())

    return score_fold


def _frozen(model: Any, X: Any) -> Any:
    """A copy for the workers, which takes bare arrays and holds nothing that predicting ignores."""
    model._require_fitted()
    check_columns(model, X, reset=False)
    frozen = copy.copy(model)
    for name in "feature_names_in_", "cv", "coef_path_", "cv_results_":
        vars(frozen).pop(name, None)
    frozen.coef_, frozen.intercept_ = model.coef_.copy(), copy.copy(model.intercept_)
    frozen.n_jobs = 1
    return frozen


def _answer(
    model: Any, method: str, nothing: NDArray[Any], block: Any, block_id: tuple[int, ...] = (0,)
) -> Any:
    if not block.shape[0]:
        return nothing
    with naming_block(block_id[0]), threads.using(1):
        return getattr(model, method)(as_features(block))


def _errors_of_model(block: dict[str, Any], index: int, model: Any) -> _Errors | None:
    with naming_block(index):
        require_same_rows(block)
        if not (n_rows := block["X"].shape[0]):
            return None
        predicted = model.predict(as_features(block["X"])).reshape(n_rows, -1)
        weight = inputs.check_weights(block.get("sample_weight"), n_rows, may_vanish=True)
        if is_classifier(model):
            classes, codes = inputs.check_labels(model, np.asarray(block["y"]), n_rows)
            if (classes.dtype.kind in "fiub") != (model.classes_.dtype.kind in "fiub"):
                raise ValueError(f"y has the classes {classes}, the model {model.classes_}.")
            mistakes = 1.0 * (classes[codes, None] != predicted)
            return _Errors.of(mistakes, mistakes, weight)
        y = inputs.check_numeric_target(model, as_features(block["y"]), n_rows).reshape(n_rows, -1)
        if y.shape != predicted.shape:
            raise ValueError(f"y has {y.shape[1]} targets, the model {predicted.shape[1]}.")
    return _Errors.of(y, y - predicted, weight)


def _errors_of_coef(
    block: Block, splits: Splits, fold: int, coef: Floats, boundary: float | None
) -> _Errors | None:
    z, weight = product(block.X, coef[1:]) + coef[0], block.weight * splits.test(block, fold)
    if boundary is None:
        return _Errors.of(block.y, block.y - z, weight)
    predicted = z > boundary if z.shape[1] == 1 else z.argmax(axis=1, keepdims=True)
    return _Errors.of(block.y, 1.0 * (predicted != block.y), weight)


def _merged(left: Any, right: Any) -> Any:
    weight, move = left.weight + right.weight, right.mean - left.mean
    return _Errors(
        weight,
        left.absolute + right.absolute,
        left.squared + right.squared,
        left.mean + move * right.weight / weight,
        left.spread + right.spread + move**2 * left.weight * right.weight / weight,
    )
