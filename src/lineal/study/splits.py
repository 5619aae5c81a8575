"""Which rows are held out and which share a fold: at random, by class, by group or by time."""

import numpy as np
from numpy.typing import NDArray

from lineal.study.options import Options
from lineal.tables.columns.dataset import Dataset
from lineal.tables.notes import count
from lineal.tables.table import Floats, Indices

Split = tuple[Indices, Indices]
_FEWEST_ROWS = 10


def check_rows(n_rows: int) -> None:
    if n_rows < _FEWEST_ROWS:
        raise ValueError(
            f"Too few rows to fit and score a model: {count(n_rows, 'usable row')}, "
            f"and at least {_FEWEST_ROWS} are needed."
        )


def check_sizes(sizes: Indices) -> None:
    """`sizes` are the rows of each class. Those of a quantity count as one."""
    check_rows(int(sizes.sum()))
    if len(sizes) > 1 and np.sort(sizes)[-2] < 3:
        raise ValueError("Too few rows to fit and score a model: two classes need 3 rows each.")


def describe_split(data: Dataset) -> str:
    if data.times is not None:
        return "the latest rows"
    if data.groups is not None:
        return "whole groups"
    return "at random, by class" if data.n_classes else "at random"


def hold_out(data: Dataset, options: Options) -> Split:
    """The training rows and the test rows, each in the table's order."""
    rng = np.random.default_rng(options.seed)
    if data.times is not None:
        is_test = data.times >= first_test_time(data.times, options.test_size)
    elif data.groups is not None:
        _, groups = np.unique(data.groups, return_inverse=True)
        is_test = _draw(np.zeros(groups.max() + 1, np.intp), options.test_size, rng)[groups]
    else:
        is_test = _draw(data.strata, options.test_size, rng)
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    if not len(test) or len(train) < 2:
        raise ValueError(
            f"Holding out {describe_split(data)} leaves {count(len(train), 'row')} to "
            f"train on and {len(test):,} to test on. See --test-size, --time and --group."
        )
    return train, test


def make_folds(data: Dataset, options: Options) -> list[Split]:
    """With times, each fold is tested on the stretch after the rows that it is trained on."""
    rng = np.random.default_rng([options.seed, 1])
    fold: Indices
    if data.times is not None:
        starts = stretch_starts(data.times, options.folds + 1)
        fold = np.searchsorted(starts, data.times, side="right")
        folds = [(fold < k, fold == k) for k in range(1, fold.max() + 1)]
    else:
        if data.groups is None:
            fold = _deal(data.strata, options.folds, rng)
        else:
            _, groups = np.unique(data.groups, return_inverse=True)
            n_groups = groups.max() + 1
            fold = _deal(np.zeros(n_groups, np.intp), min(options.folds, n_groups), rng)[groups]
        folds = [(fold != k, fold == k) for k in range(fold.max() + 1)]
    if data.n_classes:
        folds = [(train, test) for train, test in folds if train.any() and np.ptp(data.y[train])]
    if len(folds) < 2:
        raise ValueError("Too few training rows, groups or times to cross-validate.")
    return [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in folds]


def first_test_time(times: Floats, test_size: float) -> float:
    return float(np.quantile(times, 1 - test_size, method="higher"))


def stretch_starts(times: Floats, stretches: int) -> Floats:
    """Where each stretch but the first begins. They are equally full, as far as ties allow."""
    cuts = np.unique(np.quantile(times, np.arange(1, stretches) / stretches, method="higher"))
    return np.asarray(cuts[cuts > times.min()])


def shuffled_strata(strata: Indices, rng: np.random.Generator) -> list[Indices]:
    return [
        rng.permutation(np.flatnonzero(strata == each)) for each in range(strata.max(initial=0) + 1)
    ]


def _draw(strata: Indices, share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """A share of each stratum. One of three rows or more gives a row, and keeps two."""
    drawn = np.zeros(len(strata), dtype=bool)
    for rows in shuffled_strata(strata, rng):
        drawn[rows[: max(0, min(max(round(share * len(rows)), 1), len(rows) - 2))]] = True
    return drawn


def _deal(strata: Indices, folds: int, rng: np.random.Generator) -> Indices:
    if folds > len(strata):
        raise ValueError(f"--folds is {folds}, with only {len(strata)} training rows.")
    fold = np.empty(len(strata), np.intp)
    fold[np.concatenate(shuffled_strata(strata, rng))] = np.arange(len(strata)) % folds
    return fold
