"""A fitted model's frozen decisions, applied to a table in pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from lineal.engine.matrices.dask_rows import Chain
from lineal.study.design import Assessment, Rows
from lineal.study.records import Outputs
from lineal.study.streamed.jobs import Jobs, start_jobs
from lineal.study.streamed.scores import Encoded, score_pieces
from lineal.study.streamed.stream import Stream, open_stream
from lineal.tables.columns.dataset import apply_schema
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
from lineal.tables.files.pieces import Reading
from lineal.tables.files.sources import Source
from lineal.tables.notes import Notes, count
from lineal.tables.options import ReadOptions
from lineal.tables.surprises import Surprises
from lineal.tables.table import Indices, Table

if TYPE_CHECKING:
    from lineal.study.model import TableModel


class Labelled(NamedTuple):
    """Rows to score: `pieces` give them all as `Encoded`, and `sample` is a random part."""

    schema: Schema
    pieces: list[Chain]
    sample: Rows
    rows_read: int


def answer_streamed(
    model: "TableModel",
    source: Source,
    ids: Sequence[str],
    options: ReadOptions,
    notes: Notes,
    verbose: bool,
) -> Iterator[tuple[pl.DataFrame, Outputs]]:
    """Every part has been read once, and so is known to be sound, before the first answer."""
    with start_jobs(options.scheduler, verbose) as jobs:
        stream, schema = _open_new(model.schema, source, options, jobs, notes)
        names, surprises = model.id_columns(ids, stream.columns), Surprises()
        light = replace(model, held_out=None, summary=None, diagnosis=None)
        chains = [chain.then(_answer, light, schema, names) for chain in stream.chains()]
        with jobs.phase("Predicting"):
            for cells, outputs, own in jobs.in_turn(chains):
                surprises += own
                yield cells, outputs
    notes.warnings += surprises.warnings()


def assess_streamed(
    model: "TableModel", source: Source, options: ReadOptions, notes: Notes, verbose: bool
) -> tuple[Schema, Assessment, Surprises]:
    with start_jobs(options.scheduler, verbose) as jobs:
        schema, pieces, sample, rows_read = open_labelled(
            model.schema, model.recipe, source, options, jobs, notes
        )
        with jobs.phase("Scoring"):
            found, surprises = score_pieces(pieces, sample, model.estimator, model.constant, jobs)
    warn_of_unlabelled(rows_read - found.test_rows, notes)
    return schema, found, surprises


def _open_new(
    schema: Schema, source: Source, options: ReadOptions, jobs: Jobs, notes: Notes
) -> tuple[Stream, Schema]:
    """What `Schema.read` does. Conventions are settled once, so that all pieces share them."""
    stream = open_stream(source, Reading(options, *schema.expected()), jobs, notes)
    evidence, schema = schema.adopt(stream.evidence, options, notes)
    return stream.renamed(evidence), schema


def open_labelled(
    schema: Schema, recipe: Recipe, source: Source, options: ReadOptions, jobs: Jobs, notes: Notes
) -> Labelled:
    stream, schema = _open_new(schema, source, options, jobs, notes)
    sample = sampled_rows(schema, recipe, stream.sample, stream.places)
    pieces = [chain.then(_encode, schema, recipe) for chain in stream.chains()]
    return Labelled(schema, pieces, sample, stream.rows)


def sampled_rows(schema: Schema, recipe: Recipe, table: Table, places: Indices) -> Rows:
    """Rows that know their numbers in the whole table."""
    data = apply_schema(schema, table, Surprises(), Notes())
    if not len(data):
        raise ValueError("There are next to no rows with a target to score.")
    X = recipe.matrix(data.inputs, Surprises())
    return Rows(X, replace(data, inputs=Table(), row_numbers=places[data.row_numbers - 1] + 1))


def warn_of_unlabelled(n_rows: int, notes: Notes) -> None:
    if n_rows:
        notes.warn(f"Left out {count(n_rows, 'row')} whose target is missing.")


def _answer(
    table: Table, model: "TableModel", schema: Schema, ids: list[str]
) -> tuple[pl.DataFrame, Outputs, Surprises]:
    return pl.DataFrame([table.cells[name] for name in ids]), *model.answer_chunk(schema, table)


def _encode(table: Table, schema: Schema, recipe: Recipe) -> Encoded | None:
    surprises = Surprises()
    if not len(data := apply_schema(schema, table, surprises, Notes())):
        return None
    return Encoded(Rows(recipe.matrix(data.inputs, surprises), data), surprises)
