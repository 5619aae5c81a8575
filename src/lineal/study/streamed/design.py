"""From a table in pieces to rows that estimators can fit, and samples that a report can draw."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineal.engine.matrices.dask_rows import Chain, DaskRows, scaled
from lineal.engine.matrices.rows import Block, add, as_matrix
from lineal.estimators.training import Prepared
from lineal.study.design import Design, recipe_for, settle_columns, training_reading
from lineal.study.examples import Examples
from lineal.study.families import FAMILIES
from lineal.study.labelled import Labelled
from lineal.study.options import Options
from lineal.study.splits import check_sizes
from lineal.study.streamed.census import take_census
from lineal.study.streamed.jobs import Jobs
from lineal.study.streamed.placement import TEST, Placement
from lineal.study.streamed.scores import LabelledStream, sampled_examples
from lineal.study.streamed.stream import Stream, open_stream
from lineal.tables.columns.dataset import apply_schema
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
from lineal.tables.files.sources import Source
from lineal.tables.notes import Notes
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Indices, Table

# Past this many features, even squared loss is minimised over many passes.
_FEW_FEATURES = 3_000
_TRAINING_KEYS, _ALL_KEYS = slice(TEST), slice(None)


@dataclass(frozen=True, kw_only=True)
class _Keyed(Labelled):
    keys: Indices


def stream_design(
    source: Source, options: Options, holds_out: bool, jobs: Jobs, notes: Notes
) -> Design:
    if options.model in FAMILIES and not FAMILIES[options.model].is_exact:
        raise ValueError(
            f"--model {options.model} needs its rows in memory, so it cannot be streamed. "
            "Choose an exact model, or pass --no-stream."
        )
    reading, target = training_reading(options), str(options.target or "")
    stream = open_stream(source, reading, jobs, notes, options.seed, target)
    # The sample's surprises are dropped, since the census counts those of all rows.
    settled = settle_columns(stream.evidence, stream.rows, options, notes, Surprises())
    schema = settled.schema
    placement = Placement.plan(settled, Table(stream.sample.cells), options, holds_out)
    census = take_census(stream, settled, placement, jobs)
    notes.warnings += census.surprises.warnings()
    counts = census.counts[_TRAINING_KEYS]
    check_sizes(census.counts.sum(axis=0))
    if not counts.any() or (holds_out and not census.counts[TEST].any()):
        raise ValueError("No rows are left to train or test on. See --test-size, --time, --group.")

    training = apply_schema(schema, Table(census.train.cells), Surprises())
    widen = functools.partial(census.widen, missing=schema.missing)
    recipe = recipe_for(settled, training, counts.sum(axis=0), options, notes, widen)
    sample = sampled_examples(census.train, schema, recipe)
    pieces, held_out = _encoded_pieces(stream, schema, recipe, placement, sample, jobs), None
    if holds_out:
        test = sampled_examples(census.test, schema, recipe)
        test = Examples(test.X, placement.with_order(Table(census.test.cells), test.data))
        held_out = LabelledStream(pieces, test, jobs)
    splits = placement.splits(counts)
    return Design(
        schema=schema,
        recipe=recipe,
        ids=settled.named["id"],
        train=_prepared(pieces, counts, sample, jobs, with_test=False),
        whole=_prepared(pieces, census.counts, sample, jobs, with_test=True),
        held_out=held_out,
        sample=sample,
        folds=splits,
        n_folds=splits.n_folds,
        variance=census.variance(_TRAINING_KEYS),
        train_constant=census.constant(_TRAINING_KEYS),
        whole_constant=census.constant(_ALL_KEYS),
        fingerprint=lambda: jobs.total([piece.then(_fingerprint) for piece in pieces], add),
    )


def _encoded_pieces(
    stream: Stream,
    schema: Schema,
    recipe: Recipe,
    placement: Placement,
    sample: Examples,
    jobs: Jobs,
) -> Sequence[Chain]:
    """Features are kept, unless the few passes of squared loss can read them from Parquet."""
    pieces = [
        chain.then(_encode, schema, recipe, placement, index)
        for index, chain in enumerate(stream.chains())
    ]
    few_passes = not schema.target.classes and sample.X.shape[1] <= _FEW_FEATURES
    if few_passes and all(piece.is_parquet for piece in stream.pieces):
        return pieces
    with jobs.phase("Making the features"):
        return jobs.kept(pieces, 12 * stream.rows * (sample.X.size // len(sample) + 3))


def _prepared(
    pieces: Sequence[Chain], counts: Indices, sample: Examples, jobs: Jobs, with_test: bool
) -> Examples:
    classes = np.flatnonzero(counts.sum(axis=0)) if sample.data.n_classes else None
    size = scaled(as_matrix(sample.X).size, counts.sum() / len(sample))
    blocks = [piece.then(_block, classes, with_test) for piece in pieces]
    X = Prepared(DaskRows(blocks, sample.X.shape[1], size, jobs.total), classes)
    return Examples(X, sample.data)  # Estimators ignore the targets beside such an X.


def _encode(
    table: Table, schema: Schema, recipe: Recipe, placement: Placement, piece: int
) -> _Keyed | None:
    if not len(data := apply_schema(schema, table, Surprises())):
        return None
    keys = placement.keys(table, data, piece)
    # With the training rows first, both parts are views of one matrix.
    order = np.argsort(keys == TEST, kind="stable")
    rows = Examples.of(recipe, data[order], Surprises())
    return _Keyed(rows, first_test=int(np.count_nonzero(keys != TEST)), keys=keys[order])


def _block(piece: _Keyed, classes: NDArray[Any] | None, with_test: bool) -> Block | None:
    X, data = piece.rows.X, piece.rows.data
    y = data.y if classes is None else np.searchsorted(classes, data.y)
    # Any of these may be a memory map.
    matrix = as_matrix(np.asarray(X) if isinstance(X, np.ndarray) else X)
    block = Block(matrix, np.array(y, float)[:, None], np.array(data.weights_or_ones), piece.keys)
    if with_test:
        return block
    return block.take_rows(slice(0, piece.first_test)) if piece.first_test else None


def _fingerprint(piece: Labelled) -> Floats:
    return piece.rows.fingerprint()
