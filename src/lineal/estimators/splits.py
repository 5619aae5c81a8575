"""From a scikit-learn `cv` argument to the engine's splits."""

from typing import Any

import numpy as np

from lineal.engine.arrays import Indices
from lineal.engine.folds import ListedSplits, Partition, Splits
from lineal.engine.matrices.rows import LocalRows, Rows
from lineal.estimators.training import Training


def split_rows(cv: Any, training: Training, groups: Any) -> tuple[Rows, Splits, list[Indices]]:
    """The rows with their keys, the splits that read those, and each fold's test rows.

    Rows on Dask are never listed.
    """
    if not isinstance(training.rows, LocalRows):
        from lineal.estimators.lazy import splits

        return *splits.split_rows(cv, training.rows, groups), []
    from sklearn.model_selection import KFold, check_cv  # Plain fits need not wait for this import.

    n_rows = len(training.y)
    splitter = check_cv(cv, training.y, classifier=training.classes is not None)
    tests: list[Indices]
    in_order = type(splitter) is KFold and not splitter.shuffle and groups is None
    if in_order and splitter.n_splits <= n_rows:
        # The default. Listing and checking its training rows would take longer than fitting them.
        tests = list(np.array_split(np.arange(n_rows), splitter.n_splits))
        keys = np.arange(len(tests), dtype=np.int32).repeat([len(test) for test in tests])
        return training.rows.with_keys(keys), Partition(len(tests)), tests
    extra = {} if groups is None else {"groups": groups}
    pairs = [
        (_positions(train, n_rows), _positions(test, n_rows))
        for train, test in splitter.split(training.X, training.y, **extra)
    ]
    if not pairs:
        raise ValueError("cv gave no folds. A generator is spent after one fit: pass a list.")
    tests = [test for _, test in pairs]
    folds = _partition(pairs, n_rows)
    if folds is None:
        return training.rows.with_keys(np.arange(n_rows)), ListedSplits(pairs, n_rows), tests
    return training.rows.with_keys(folds), Partition(len(pairs)), tests


def _positions(rows: Any, n_rows: int) -> Indices:
    positions = np.asarray(rows)
    if not positions.size:
        raise ValueError("cv gave a fold with no training rows or no test rows.")
    if positions.dtype.kind in "iu" and positions.min() >= 0 and positions.max() < n_rows:
        return positions.astype(np.intp, copy=False)
    return np.asarray(np.arange(n_rows)[positions])


def _partition(pairs: list[tuple[Indices, Indices]], n_rows: int) -> Indices | None:
    """Each row's fold, if every row is held out once and is trained on by all the other folds."""
    if len(pairs) < 2 or sum(len(test) for _, test in pairs) != n_rows:
        return None
    folds = np.full(n_rows, -1, dtype=np.int32)
    for fold, (train, test) in enumerate(pairs):
        covered = np.zeros(n_rows, dtype=bool)
        covered[train] = covered[test] = True
        if len(train) + len(test) != n_rows or not covered.all():
            return None
        folds[test] = fold
    return folds if folds.min() >= 0 else None
