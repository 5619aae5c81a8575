"""Folds of rows on Dask. Each block works out its own rows' folds from a few counts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection
from sklearn.utils import check_random_state

from lineal.engine.arrays import Floats, Indices
from lineal.engine.folds import Partition, Splits
from lineal.engine.matrices.dask_rows import DaskRows
from lineal.engine.matrices.rows import Block, Rows
from lineal.estimators.lazy.training import TrainingRows


class Spans(NamedTuple):
    """Each fold trains on one range of keys and is tested on another."""

    pairs: list[tuple[range, range]]

    @property
    def n_folds(self) -> int:
        return len(self.pairs)

    def train(self, block: Block, fold: int) -> Floats:
        return _within(block.key, self.pairs[fold][0])

    def test(self, block: Block, fold: int) -> Floats:
        return _within(block.key, self.pairs[fold][1])


def split_rows(cv: Any, rows: Rows, groups: Any) -> tuple[Rows, Splits]:
    """The rows with their keys, and the splits that read those."""
    if not isinstance(rows, TrainingRows):
        return rows, cv  # Prepared rows have their keys.
    classes = rows.strata.classes
    labels = None if classes is None else np.arange(2)
    cv = model_selection.check_cv(cv, labels, classifier=classes is not None)
    kind, lengths = type(cv), rows.strata.counts.sum(axis=1)
    if kind is model_selection.GroupKFold:
        if groups is None:
            raise ValueError("GroupKFold needs groups.")
        hashed = rows.with_groups(groups).derive(_hash_groups, cv.n_splits, _seed(cv) or 0)
        return hashed, Partition(cv.n_splits)
    if groups is not None:
        raise ValueError("groups needs a cv that uses them, which on Dask is GroupKFold().")
    if kind is model_selection.TimeSeriesSplit:
        starts = (lengths.cumsum() - lengths).tolist()
        return _keyed(rows, starts, _number_rows), _forward_spans(cv, rows.size.rows)
    if kind is model_selection.KFold:
        return _deal(rows, cv, lengths[:, None], None)
    if kind is model_selection.StratifiedKFold and classes is not None:
        return _deal(rows, cv, rows.strata.counts, np.argsort(rows.strata.order))
    raise ValueError(
        "On Dask, cv is a number of folds, KFold, GroupKFold, TimeSeriesSplit or, for classes, "
        "StratifiedKFold. Other splitters list every row."
    )


def _keyed(
    rows: DaskRows, places: list[Any], add_keys: Callable[..., Block], *args: Any
) -> DaskRows:
    """`places` tell each block where it stands among all rows."""
    blocks = [block.then(add_keys, places[index], *args) for index, block in enumerate(rows.blocks)]
    return DaskRows(blocks, rows.n_columns, rows.size)


def _deal(
    rows: DaskRows, cv: Any, counts: Indices, stratum_of_class: Indices | None
) -> tuple[DaskRows, Splits]:
    """scikit-learn lines the rows up by stratum and deals the line out to the folds in turn.

    That fixes how many rows of a stratum each fold gets. Unshuffled, it takes them as one run.
    """
    n_folds, totals = cv.n_splits, counts.sum(axis=0)
    if n_folds > totals.max():
        raise ValueError(f"{n_folds} folds need as many rows, but there are {totals.max()}.")
    ends = totals.cumsum()
    before = counts.cumsum(axis=0) - counts
    if (seed := _seed(cv)) is not None:
        places = list(enumerate(before + ends - totals))
        keyed = _keyed(rows, places, _shuffled_folds, stratum_of_class, n_folds, seed)
    else:
        dealt = (np.append(0, ends)[:, None] - np.arange(n_folds) + n_folds - 1) // n_folds
        fold_ends = np.diff(dealt, axis=0).cumsum(axis=1)
        keyed = _keyed(rows, list(before), _runs_of_folds, stratum_of_class, fold_ends)
    return keyed, Partition(n_folds)


def _seed(cv: Any) -> int | None:
    return int(check_random_state(cv.random_state).randint(2**31)) if cv.shuffle else None


def _by_stratum(block: Block, stratum_of_class: Indices | None) -> list[Indices]:
    if stratum_of_class is None:
        return [np.arange(len(block.y))]
    strata = stratum_of_class[block.y[:, 0].astype(np.intp)]
    return np.split(np.argsort(strata, kind="stable"), np.bincount(strata).cumsum()[:-1])


def _runs_of_folds(
    block: Block, before: Indices, stratum_of_class: Indices | None, fold_ends: Indices
) -> Block:
    folds = np.empty(len(block.y), np.int32)
    for stratum, rows in enumerate(_by_stratum(block, stratum_of_class)):
        ranks = before[stratum] + np.arange(len(rows))
        folds[rows] = np.searchsorted(fold_ends[stratum], ranks, side="right")
    return block._replace(key=folds)


def _shuffled_folds(
    block: Block,
    place: tuple[int, Indices],
    stratum_of_class: Indices | None,
    n_folds: int,
    seed: int,
) -> Block:
    index, before = place
    folds, rng = np.empty(len(block.y), np.int32), np.random.default_rng([seed, index])
    for stratum, rows in enumerate(_by_stratum(block, stratum_of_class)):
        folds[rows] = (before[stratum] + rng.permutation(len(rows))) % n_folds
    return block._replace(key=folds)


def _hash_groups(block: Block, n_folds: int, seed: int) -> Block:
    from pandas.util import hash_array

    groups = np.asarray(block.key)
    # A block with a gap holds its integers as floats, and they must hash alike.
    groups = groups.astype(np.float64 if groups.dtype.kind in "fiub" else object)
    hashes = hash_array(hash_array(groups) + np.uint64(seed))
    return block._replace(key=(hashes % np.uint64(n_folds)).astype(np.int32))


def _number_rows(block: Block, start: int) -> Block:
    return block._replace(key=start + np.arange(len(block.y)))


def _forward_spans(cv: Any, n_rows: int) -> Spans:
    length = cv.test_size or n_rows // (cv.n_splits + 1)
    first = n_rows - cv.n_splits * length
    if length == 0 or first <= cv.gap:
        raise ValueError(f"{n_rows} rows are too few for {cv}.")
    pairs = []
    for start in range(first, n_rows, length):
        end = start - cv.gap
        train = range(max(0, end - (cv.max_train_size or end)), end)
        pairs.append((train, range(start, start + length)))
    return Spans(pairs)


def _within(keys: Any, span: range) -> Floats:
    return np.asarray((keys >= span.start) & (keys < span.stop), dtype=np.float64)
