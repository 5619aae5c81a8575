"""From X, y and weights on Dask to the engine's rows. Each block gets the usual checks."""

from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from lineal.engine.arrays import Floats, Indices
from lineal.engine.matrices.base import Size
from lineal.engine.matrices.dask_rows import DaskRows
from lineal.engine.matrices.dense import Dense
from lineal.engine.matrices.rows import Block, as_matrix
from lineal.engine.matrices.sparse import Sparse
from lineal.estimators import inputs
from lineal.estimators.lazy.blocks import (
    Aligned,
    as_features,
    check_columns,
    each_block,
    naming_block,
    require_same_rows,
)


class Strata(NamedTuple):
    """Rows by block and class, with the classes in the order that they first appear.

    `classes` are sorted, and `order` holds their positions. Regression has one stratum.
    """

    counts: Indices
    classes: NDArray[Any] | None = None
    order: Indices = np.zeros(1, np.intp)


class TrainingRows(DaskRows):
    """The user's rows, with what splitters need to know of them."""

    def __init__(self, data: Aligned, strata: Strata, size: Size | None = None) -> None:
        self.data, self.strata = data, strata
        lengths = strata.counts.sum(axis=1).tolist()
        blocks = [
            block.then(_block, index, lengths[index], strata.classes)
            for index, block in enumerate(data.blocks())
        ]
        n_columns = data.X.shape[1]
        if size is None and not hasattr(data.X._meta, "tocsr"):
            size = Dense(np.broadcast_to(0.0, (sum(lengths), n_columns))).size
        super().__init__(blocks, n_columns, size)

    def with_groups(self, groups: Any) -> "TrainingRows":
        """The same rows, with their groups as keys."""
        data = Aligned(self.data.X, **self.data.companions, groups=groups)
        return TrainingRows(data, self.strata, self.size)


def training_rows(
    model: Any, X: Any, y: Any, sample_weight: Any, *, classify: bool, reset: bool
) -> TrainingRows:
    """X is not read here. Nor is y, unless its classes or the blocks' lengths are unknown."""
    check_columns(model, X, reset=reset)
    inputs.require_target(model, y)
    data = Aligned(X, y=y, sample_weight=sample_weight)
    if data.lengths is None or classify:
        strata = _strata(each_block(data.companion_blocks(), _survey, classify))
    else:
        strata = Strata(data.lengths[:, None])
    if not strata.counts.any():
        raise ValueError("X has no rows.")
    return TrainingRows(data, strata)


def refuse_values(model: Any, X: Any) -> NoReturn:
    """Name the first value of X that arithmetic cannot use, and its block."""
    for complaint in filter(None, each_block(Aligned(X).blocks(), _complaint, model)):
        raise ValueError(complaint)
    inputs.refuse_values(model, np.zeros((1, X.shape[1])))


class _Labels(NamedTuple):
    """One block's classes as they first appear, and the rows of each."""

    classes: NDArray[Any] | None
    counts: Indices


def _survey(block: dict[str, Any], index: int, classify: bool) -> _Labels:
    y = np.asarray(block["y"])
    if not classify or not len(y):
        return _Labels(None, np.array([len(y)]))
    with naming_block(index):
        classes, codes = inputs.check_labels(None, _without_na(block["y"]), len(y))
    first = np.full(len(classes), len(y))
    np.minimum.at(first, codes, np.arange(len(y)))
    order = np.argsort(first)
    return _Labels(classes[order], np.bincount(codes)[order])


def _without_na(labels: Any) -> NDArray[Any]:
    """pandas' own missing value cannot be compared, so it becomes one that the checks know."""
    if hasattr(labels, "isna") and labels.isna().to_numpy().any():
        labels = labels.to_numpy(dtype=object, na_value=None)
    return np.asarray(labels)


def _strata(blocks: list[_Labels]) -> Strata:
    seen = [block.classes for block in blocks if block.classes is not None]
    if not seen:
        return Strata(np.array([block.counts for block in blocks]))
    classes, first = np.unique(np.concatenate(seen), return_index=True)
    counts = np.zeros((len(blocks), len(classes)), np.intp)
    for row, block in zip(counts, blocks, strict=True):
        if block.classes is not None:
            row[np.searchsorted(classes, block.classes)] = block.counts
    order = np.argsort(first)
    return Strata(counts[:, order], classes, order)


def _block(
    block: dict[str, Any], index: int, n_rows: int, classes: NDArray[Any] | None
) -> Block | None:
    with naming_block(index):
        require_same_rows(block)
        if block["X"].shape[0] != n_rows:
            raise ValueError(f"There are {block['X'].shape[0]} rows, but {n_rows} were expected.")
        if not n_rows:
            return None
        X = as_matrix(as_features(block["X"]))
        y = _target(block["y"], classes).reshape(n_rows, -1)
        weight = inputs.check_weights(block.get("sample_weight"), n_rows, may_vanish=True)
    return Block(
        X.without_repeats() if isinstance(X, Sparse) else X, y, weight, block.get("groups")
    )


def _target(y: Any, classes: NDArray[Any] | None) -> Floats:
    if classes is None:
        return inputs.check_numeric_target(None, as_features(y), len(y))
    if len(classes) == 2:  # This runs in every pass, and comparing is quicker than searching.
        return np.asarray(np.asarray(y) == classes[1], dtype=np.float64)
    return np.searchsorted(classes, np.asarray(y)).astype(np.float64)


def _complaint(block: dict[str, Any], index: int, model: Any) -> str | None:
    X = as_features(block["X"])
    if (np.abs(X.data if hasattr(X, "tocsr") else X) <= np.float64(inputs.LARGEST_VALUE)).all():
        return None
    try:
        with naming_block(index):
            inputs.refuse_values(model, X)
    except ValueError as error:
        return str(error)
