"""Which rows are held out and which share a fold, decided by each piece on its own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from lineal.engine.folds import Partition, Splits
from lineal.estimators.lazy.splits import Spans
from lineal.study.options import Options
from lineal.study.splits import first_test_time, shuffled_strata, stretch_starts
from lineal.tables.columns.dataset import Dataset, apply_schema
from lineal.tables.columns.fields import Field
from lineal.tables.columns.settle import Settled, as_times
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Indices, Table
from lineal.tables.values.cells import folded
from lineal.tables.values.missing import Missing

TEST = -1


@dataclass(frozen=True)
class Placement:
    """Gives each row a key: `TEST`, or its fold, or with times its stretch.

    Times, and the hashes of groups, put the rows in an order that `cuts` divide: the last cut
    begins the test rows. Without either, each piece deals its rows out at random, by class.
    """

    options: Options
    test_size: float
    missing: Missing
    ordered_by: Field | None = None
    cuts: tuple[float, ...] = ()

    @classmethod
    def plan(cls, settled: Settled, sample: Table, options: Options, holds_out: bool) -> Self:
        """The cuts are quantiles of the `sample`, which must be a random one."""
        test_size = options.test_size * holds_out
        group = next((Field(name, "category") for name in settled.named["group"]), None)
        plan = cls(options, test_size, settled.schema.missing, settled.time or group)
        if plan.ordered_by is None:
            return plan
        order = plan._order(sample, apply_schema(settled.schema, sample, Surprises()))
        order = order if options.time else np.unique(order)
        last = first_test_time(order, test_size) if holds_out and len(order) else np.inf
        if not (order < last).any():
            raise ValueError("Holding out rows leaves none to train on. See --time and --group.")
        stretches = options.folds + bool(options.time)
        return replace(plan, cuts=(*stretch_starts(order[order < last], stretches), last))

    @property
    def n_keys(self) -> int:
        return len(self.cuts) or self.options.folds

    def keys(self, table: Table, data: Dataset, piece: int) -> Indices:
        if self.ordered_by is None:
            return self._dealt(data, np.random.default_rng([self.options.seed, piece, 1]))
        order = self._order(table, data)
        keys = np.searchsorted(self.cuts, order, side="right")
        return np.where(keys == len(self.cuts), TEST, keys)

    def with_order(self, table: Table, data: Dataset) -> Dataset:
        """All of the table's rows, with their times or groups."""
        if self.ordered_by is None:
            return data
        order = self._order(table)
        if self.options.time:
            return replace(data, times=order)
        return replace(data, groups=order.astype(np.int64))

    def splits(self, counts: Indices) -> Splits:
        """`counts` are the training rows by key and class."""
        splits: Splits = Partition(self.n_keys)
        usable = int(np.count_nonzero(counts.sum(axis=1)))
        if self.options.time:
            classes = np.count_nonzero(counts.cumsum(axis=0), axis=1)
            stretches = [k for k in range(1, self.n_keys) if classes[k - 1] > (counts.shape[1] > 1)]
            splits, usable = Spans([(range(k), range(k, k + 1)) for k in stretches]), len(stretches)
        if usable < 2:
            raise ValueError("Too few training rows, groups or times to cross-validate.")
        return splits

    def _order(self, table: Table, data: Dataset | None = None) -> Floats:
        """Of the rows in `data`, or else of all."""
        assert self.ordered_by is not None
        values, _ = self.ordered_by.read(table.cells[self.ordered_by.name], self.missing)
        values = values if data is None else values.gather(data.row_numbers - 1)
        if self.options.time:
            return as_times(values)
        hashes = folded(values.cast(pl.String)).hash(self.options.seed)
        return (hashes // 2**11).cast(pl.Float64).to_numpy()  # A float holds 53 bits exactly.

    def _dealt(self, data: Dataset, rng: np.random.Generator) -> Indices:
        """Random starts keep the shares right even if a piece has only one row of a class."""
        keys = np.empty(len(data), np.intp)
        for rows in shuffled_strata(data.strata, rng):
            held_out = int(self.test_size * len(rows) + rng.random())
            keys[rows] = (np.arange(len(rows)) + rng.integers(self.n_keys)) % self.n_keys
            keys[rows[:held_out]] = TEST
        return keys
