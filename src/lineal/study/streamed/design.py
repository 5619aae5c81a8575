"""From a table in pieces to rows that estimators can fit, and samples that a report can draw."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineal.engine.folds import Splits
from lineal.engine.matrices.dask_rows import Chain, DaskRows, scaled
from lineal.engine.matrices.rows import Block, add, as_matrix
from lineal.estimators.training import Prepared
from lineal.study.design import (
    Assessment,
    Design,
    Rows,
    check_training_rows,
    recipe_for,
    table_hints,
)
from lineal.study.families import FAMILIES, Candidate, choose_candidate, implied_task
from lineal.study.fingerprint import are_same_rows, fingerprint_of
from lineal.study.options import Options
from lineal.study.records import Outputs
from lineal.study.splits import check_rows, check_sizes, describe_split
from lineal.study.streamed.answers import Labelled, open_labelled, sampled_rows, warn_of_unlabelled
from lineal.study.streamed.census import Census, take_census
from lineal.study.streamed.jobs import Jobs
from lineal.study.streamed.placement import TEST, Placement
from lineal.study.streamed.scores import Encoded, score_pieces
from lineal.study.streamed.stream import Stream, open_stream
from lineal.tables.columns.dataset import Dataset, apply_schema, prepare
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
from lineal.tables.files.pieces import Reading
from lineal.tables.files.sources import Source
from lineal.tables.notes import Notes
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Table

# Past this many features, even squared loss is minimised over many passes.
_FEW_FEATURES = 3_000
# Warnings that count a sample's cells. The census counts them all.
_RECOUNTED = ("whose target is missing", "with no readable")


@dataclass(frozen=True)
class StreamedDesign(Design):
    """`whole`, `train` and `test` are samples here. Fits and scores use all of the rows."""

    prepared_whole: Prepared
    prepared_train: Prepared
    splits: Splits
    pieces: Sequence[Chain]
    test_file: Labelled | None
    sums: Floats  # the census's, of the training rows and of all rows
    centre: float
    jobs: Jobs

    @property
    def whole_X(self) -> Prepared:
        return self.prepared_whole

    @property
    def train_X(self) -> Prepared:
        return self.prepared_train

    @property
    def cv(self) -> Splits:
        return self.splits

    @property
    def n_folds(self) -> int:
        return self.splits.n_folds

    def training_variance(self) -> float:
        weight, values, squares = self.sums[0]
        return float(squares / weight - (values / weight) ** 2)

    def assess(self, model: Any, outputs: Outputs, n_classes: int, notes: Notes) -> Assessment:
        guess, constant = (
            (sums / sums.sum()).tolist() if n_classes else [float(self.centre + sums[1] / sums[0])]
            for sums in self.sums
        )
        pieces = self.pieces if self.test_file is None else self.test_file.pieces
        found, surprises = score_pieces(pieces, self.test, model, guess, self.jobs)
        if self.test_file is None:
            return found._replace(constant=constant)
        own = Notes(warnings=surprises.warnings())
        warn_of_unlabelled(self.test_file.rows_read - found.test_rows, own)
        notes.warnings += [f"In the test file: {warning}" for warning in own.warnings]
        fingerprint = self.jobs.total([piece.then(_fingerprint) for piece in self.pieces], add)
        if are_same_rows(list(fingerprint), found.fingerprint):
            notes.warn("The test file holds the training rows, so the scores flatter the model.")
        return found._replace(constant=constant, fingerprint=list(fingerprint))


def prepare_streamed(
    source: Source, test_source: Source | None, options: Options, jobs: Jobs, notes: Notes
) -> tuple[Schema, Candidate, Design]:
    stream, schema, centre = _read(source, options, jobs, notes)
    candidate = choose_candidate(options, schema.target)
    placement = Placement.plan(schema, stream.evidence, options, hold_out=test_source is None)
    census = take_census(stream, schema, placement, centre, jobs)
    _check_census(census, stream, schema, test_source is None, notes)

    sample = Table(census.train.cells)
    training = apply_schema(schema, sample, Surprises(), Notes())
    check_training_rows(schema, training, census.counts[:TEST].sum(axis=0), options, notes)
    widen = functools.partial(census.widen, missing=schema.missing)
    recipe = recipe_for(schema, training, options, notes, candidate.is_unpenalised, widen)
    train = sampled_rows(schema, recipe, sample, census.train.places)
    if test_source is None:
        test_file, table = None, Table(census.test.cells)
        test = sampled_rows(schema, recipe, table, census.test.places)
        test = Rows(test.X, placement.with_order(table, test.data))
        split = describe_split(test.data, placement.classify)
    else:
        test_file = _test_file(schema, recipe, test_source, options, jobs, notes)
        test, split = test_file.sample, "a separate file"

    pieces = _encoded_pieces(stream, schema, recipe, placement, train, jobs)
    design = StreamedDesign(
        *(recipe, train, train, test, [], split),
        prepared_whole=_prepared(pieces, census.counts, train, jobs, with_test=True),
        prepared_train=_prepared(pieces, census.counts[:TEST], train, jobs, with_test=False),
        splits=placement.splits(census.counts[:TEST]),
        pieces=pieces,
        test_file=test_file,
        sums=np.array([census.sums[:TEST].sum(axis=0), census.sums.sum(axis=0)]),
        centre=centre,
        jobs=jobs,
    )
    return schema, candidate, design


def _read(
    source: Source, options: Options, jobs: Jobs, notes: Notes
) -> tuple[Stream, Schema, float]:
    """The stream, what its columns are, and a number near the target's mean."""
    options = replace(options, task=implied_task(options))
    if options.model and not FAMILIES[options.model].is_exact:
        raise ValueError(
            f"--model {options.model} needs its rows in memory, so it cannot be streamed. "
            "Choose an exact model, or pass --no-stream."
        )
    reading, target = Reading(options, table_hints(options)), str(options.target or "")
    stream, own = open_stream(source, reading, jobs, notes, options.seed, target), Notes()
    check_rows(stream.rows)
    schema, data = prepare(stream.evidence, options, own, len(stream.evidence) / stream.rows)
    notes.decisions += own.decisions
    notes.warnings += [text for text in own.warnings if not any(w in text for w in _RECOUNTED)]
    return stream, schema, float(data.y.sum() / max(len(data), 1))


def _check_census(
    census: Census, stream: Stream, schema: Schema, holds_out: bool, notes: Notes
) -> None:
    check_sizes(census.counts.sum(axis=0), bool(schema.target.classes))
    if not census.counts[:TEST].any() or (holds_out and not census.counts[TEST].any()):
        raise ValueError("No rows are left to train or test on. See --test-size, --time, --group.")
    warn_of_unlabelled(stream.rows - int(census.counts.sum()), notes)
    notes.warnings += census.surprises.warnings()


def _test_file(
    schema: Schema, recipe: Recipe, source: Source, options: Options, jobs: Jobs, notes: Notes
) -> Labelled:
    own, options = Notes(), replace(options, sheet=None, header_row=None)
    labelled = open_labelled(schema, recipe, source, options, jobs, own)
    notes.warnings += [f"In the test file: {warning}" for warning in own.warnings]
    return labelled


def _encoded_pieces(
    stream: Stream, schema: Schema, recipe: Recipe, placement: Placement, sample: Rows, jobs: Jobs
) -> Sequence[Chain]:
    """Features are kept, unless the few passes of squared loss can read them from Parquet."""
    pieces = [
        chain.then(_encode, schema, recipe, placement, index)
        for index, chain in enumerate(stream.chains())
    ]
    few_passes = not placement.classify and sample.X.shape[1] <= _FEW_FEATURES
    if few_passes and all(piece.is_parquet for piece in stream.pieces):
        return pieces
    with jobs.phase("Making the features"):
        return jobs.kept(pieces, 12 * stream.rows * (sample.X.size // len(sample.data) + 3))


def _prepared(
    pieces: Sequence[Chain], counts: NDArray[Any], sample: Rows, jobs: Jobs, with_test: bool
) -> Prepared:
    classes = np.flatnonzero(counts.sum(axis=0)) if counts.shape[1] > 1 else None
    size = scaled(as_matrix(sample.X).size, counts.sum() / len(sample.data))
    blocks = [piece.then(_block, classes, with_test) for piece in pieces]
    return Prepared(DaskRows(blocks, sample.X.shape[1], size, jobs.total), classes)


def _encode(
    table: Table, schema: Schema, recipe: Recipe, placement: Placement, piece: int
) -> Encoded | None:
    data: Dataset = apply_schema(schema, table, Surprises(), Notes())
    if not len(data):
        return None
    keys = placement.keys(table, data, piece)
    # With the training rows first, both parts are views of one matrix.
    order = np.argsort(keys == TEST, kind="stable")
    data = data[order]
    rows = Rows(recipe.matrix(data.inputs, Surprises()), replace(data, inputs=Table()))
    return Encoded(rows, Surprises(), keys[order], int(np.count_nonzero(keys != TEST)))


def _block(piece: Encoded, classes: NDArray[Any] | None, with_test: bool) -> Block | None:
    X, data = piece.rows.X, piece.rows.data
    y = data.y if classes is None else np.searchsorted(classes, data.y)
    weights = np.ones(len(y)) if data.weights is None else np.array(data.weights)
    matrix = as_matrix(np.asarray(X) if isinstance(X, np.ndarray) else X)  # It may be a memory map.
    block = Block(matrix, np.array(y, np.float64)[:, None], weights, piece.keys)
    if with_test:
        return block
    return block.take_rows(slice(0, piece.first_test)) if piece.first_test else None


def _fingerprint(piece: Encoded) -> tuple[float, ...]:
    return tuple(fingerprint_of(piece.rows.X, piece.rows.data))
