"""A table that a model was not trained on, under the names and decisions of its schema."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from lineal.study.labelled import Labelled, Scorable
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
from lineal.tables.files.sources import Source, read_table
from lineal.tables.notes import Notes, quote
from lineal.tables.options import ReadOptions

if TYPE_CHECKING:
    from lineal.study.streamed.jobs import Jobs
    from lineal.study.streamed.new_table import NewStream

_Result = TypeVar("_Result")
_CHUNK_ROWS = 100_000


class NewTable:
    """In memory. `schema` is the model's, in this table's conventions."""

    def __init__(self, schema: Schema, source: Source, options: ReadOptions, notes: Notes) -> None:
        table = read_table(source, schema.reading(options), notes)
        self._table, self.schema = schema.adopt(table, options, notes)
        self.columns, self.skipped = self._table.cells.columns, table.skipped

    def map(self, function: Callable[..., _Result], *args: Any) -> Iterator[_Result]:
        """`function(chunk, *args)` for one run of rows after another."""
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            yield from pool.map(lambda rows: function(rows, *args), self._table.chunks(_CHUNK_ROWS))

    def labelled(self, recipe: Recipe) -> Scorable:
        return Labelled.of(self._table, self.schema, recipe)


def open_table(
    schema: Schema, source: Source, options: ReadOptions, jobs: "Jobs | None", notes: Notes
) -> "NewTable | NewStream":
    if jobs is None:
        return NewTable(schema, source, options, notes)
    from lineal.study.streamed.new_table import NewStream

    return NewStream(schema, source, options, jobs, notes)


def open_labelled(
    schema: Schema,
    recipe: Recipe,
    source: Source,
    options: ReadOptions,
    jobs: "Jobs | None",
    notes: Notes,
) -> Scorable:
    table = open_table(schema, source, options, jobs, notes)
    if schema.weight and not table.schema.weight:
        notes.warn(f"There is no column {quote(schema.weight.name)}, so rows weigh alike.")
    return table.labelled(recipe)
