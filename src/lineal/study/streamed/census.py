"""One pass that counts the rows, finds every level and samples the training and test rows."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from lineal.study.streamed.jobs import Jobs
from lineal.study.streamed.placement import TEST, Placement
from lineal.study.streamed.stream import Sample, Stream, sample_share
from lineal.tables import limits
from lineal.tables.columns.dataset import Dataset, apply_schema
from lineal.tables.columns.schema import Schema
from lineal.tables.columns.settle import Settled
from lineal.tables.features.encoders import telling_values
from lineal.tables.notes import quote
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Indices, Table
from lineal.tables.values.missing import Missing
from lineal.tables.values.words import parse_levels


class Census(NamedTuple):
    """`counts` and `sums` have a row for each key, with that of `TEST` last.

    `counts` are by class. `sums` are weights by class, or for a quantity the weighted sums of 1,
    y and y², about `centre`. `values` are the training rows' `telling_values`.
    """

    counts: Indices
    sums: Floats
    centre: float
    values: dict[str, pl.Series]
    train: Sample
    test: Sample
    surprises: Surprises

    def then(self, other: Self) -> Self:
        values = {
            name: telling_values(pl.concat([own, other.values[name]]))
            for name, own in self.values.items()
        }
        for name, levels in values.items():
            limits.FEATURES.check(len(levels), f"See column {quote(name)}.")
        return type(self)(
            self.counts + other.counts,
            self.sums + other.sums,
            self.centre,
            values,
            self.train.then(other.train),
            self.test.then(other.test),
            self.surprises + other.surprises,
        )

    def constant(self, keys: slice) -> list[float]:
        """The class shares or the mean, of the rows with these keys."""
        sums = self.sums[keys].sum(axis=0)
        if self.counts.shape[1] > 1:
            return list((sums / sums.sum()).tolist())
        return [float(self.centre + sums[1] / sums[0])]

    def variance(self, keys: slice) -> float:
        if self.counts.shape[1] > 1:
            return np.nan
        weight, values, squares = self.sums[keys].sum(axis=0)
        return float(squares / weight - (values / weight) ** 2)

    def widen(self, sampled: pl.Series, missing: Missing) -> pl.Series:
        """A column of the training sample, with the telling values that it lacks."""
        if (values := self.values.get(sampled.name)) is None:
            return sampled
        is_category = isinstance(sampled.dtype, pl.Enum)
        sampled = sampled.cast(values.dtype)
        values = values.unique(maintain_order=True)
        lacking = values.filter(~values.is_in(sampled.implode(), nulls_equal=True))
        widened = pl.concat([sampled, lacking])
        return parse_levels(widened, missing) if is_category else widened


def take_census(stream: Stream, settled: Settled, placement: Placement, jobs: Jobs) -> Census:
    schema, y = settled.schema, settled.data.y
    width, held_out = stream.evidence.cells.width, placement.test_size
    centre = float(y.sum() / max(len(y), 1))
    shares = [sample_share(stream.rows * share, width) for share in (1 - held_out, held_out)]
    chains = [
        chain.then(_count, schema, placement, centre, shares, index, stream.starts[index])
        for index, chain in enumerate(stream.chains())
    ]
    with jobs.phase("Finding every level"):
        census: Census = jobs.total(chains, Census.then)
    return census


def _count(
    table: Table,
    schema: Schema,
    placement: Placement,
    centre: float,
    shares: list[float],
    piece: int,
    start: int,
) -> Census:
    surprises = Surprises()
    data = apply_schema(schema, table, surprises)
    keys = placement.keys(table, data, piece)
    is_test = keys == TEST
    draws = np.random.default_rng([placement.options.seed, piece, 2]).random(len(data))
    train, test = (
        Sample.of(table.cells, data.row_numbers[side & (draws < share)] - 1, start)
        for side, share in zip((~is_test, is_test), shares, strict=True)
    )
    values = {
        field.name: telling_values(data.inputs.cells[field.name].filter(~is_test))
        for field in schema.inputs
        if field.kind != "text"
    }
    counts, sums = _by_key(data, keys, placement.n_keys + 1, centre)
    return Census(counts, sums, centre, values, train, test, surprises)


def _by_key(data: Dataset, keys: Indices, n_keys: int, centre: float) -> tuple[Indices, Floats]:
    keys, weights, n_classes = keys % n_keys, data.weights_or_ones, data.n_classes
    if n_classes:
        cells, size = keys * n_classes + data.y, n_keys * n_classes
        counts, sums = (np.bincount(cells, each, size) for each in (None, weights))
        return counts.reshape(n_keys, -1), sums.reshape(n_keys, -1).astype(np.float64)
    powers = [np.bincount(keys, weights * (data.y - centre) ** k, n_keys) for k in range(3)]
    return np.bincount(keys, minlength=n_keys)[:, None], np.array(powers, np.float64).T
