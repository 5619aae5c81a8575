"""A table made ready for fitting or scoring: typed inputs, with the target and weights apart."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from msgspec import structs
from numpy.typing import NDArray

from lineal.tables import limits
from lineal.tables.columns.fields import Field, Kind
from lineal.tables.columns.roles import assign_role, is_row_counter
from lineal.tables.columns.schema import Schema
from lineal.tables.columns.syntax import Column, settle_syntax
from lineal.tables.columns.target import settle_target
from lineal.tables.names import find_column, suggestion
from lineal.tables.notes import Notes, count, listing, quote
from lineal.tables.options import TableOptions
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Indices, Table
from lineal.tables.values.missing import Missing
from lineal.tables.values.words import parse_levels

_KIND_FLAGS: dict[str, Kind] = {
    "numeric": "number",
    "categorical": "category",
    "text": "text",
    "date": "date",
    **dict.fromkeys(("drop", "id", "group"), "dropped"),
}


@dataclass(frozen=True)
class Dataset:
    """The rows that have a target. `row_numbers` gives their places in the table, from 1."""

    inputs: Table
    y: NDArray[Any]
    row_numbers: Indices
    weights: Floats | None = None
    groups: Indices | None = None
    times: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Indices | slice) -> Self:
        parts = {name: part[rows] for name, part in vars(self).items() if part is not None}
        return replace(self, **parts)


def prepare(
    table: Table, options: TableOptions, notes: Notes, share: float = 1.0
) -> tuple[Schema, Dataset]:
    """Decide what every column is. Nothing here relates a column to the target.

    The table may be a random `share` of a larger one.
    """
    named = _named_columns(table, options)
    (target_name,) = named["target"]
    wanted = {name: kind for flag, kind in _KIND_FLAGS.items() for name in named[flag]}
    wanted |= dict.fromkeys(named["weight"], "number")
    if options.task == "regression":
        wanted[target_name] = "number"
    missing = Missing().with_options(options)
    columns = settle_syntax(table, wanted, options, missing, notes)
    target = settle_target(
        columns.pop(target_name), table.cells[target_name], options, missing, notes
    )
    weight = next(
        (structs.replace(columns[name].field, codes=()) for name in named["weight"]), None
    )
    times = next((_moments(columns[name]) for name in named["time"]), None)
    groups = next((_group_numbers(table.cells[name], missing) for name in named["group"]), None)

    for flag in ("drop", "id", "group", "weight"):
        for name in named[flag]:
            notes.decide(f"not an input, because of --{flag}", "", name)
            wanted[name] = "dropped"
    columns = _with_roles(columns, wanted, set(named["keep"]), missing, notes, share)
    fields = tuple(column.field for column in columns.values())
    schema = Schema(fields, target, missing, weight, table.separator)
    if not schema.inputs and table.matrix is None:
        raise ValueError(
            f"No column is left to predict {quote(target_name)} from. "
            + (f"Dropped: {listing(list(columns))}; see --keep." if columns else "See --separator.")
        )
    values = pl.DataFrame([columns[field.name].values for field in schema.inputs])
    dataset = _labelled(schema, table, Table(values, matrix=table.matrix), Surprises(), notes)
    rows = dataset.row_numbers - 1
    if times is not None and np.isnan(times[rows]).any():
        raise ValueError(f"--time: column {quote(named['time'][0])} has missing values.")
    return schema, replace(
        dataset,
        groups=None if groups is None else groups[rows],
        times=None if times is None else times[rows],
    )


def apply_schema(schema: Schema, table: Table, surprises: Surprises, notes: Notes) -> Dataset:
    """New labelled rows, treated by frozen decisions."""
    if (name := schema.target.field.name) not in table.cells.columns:
        hint = suggestion(name, table.cells.columns) if table.cells.width else ""
        raise ValueError(f"Scoring needs the target column {quote(name)}. {hint}".strip())
    return _labelled(schema, table, schema.parse(table, surprises), surprises, notes)


def _labelled(
    schema: Schema, table: Table, inputs: Table, surprises: Surprises, notes: Notes
) -> Dataset:
    y = schema.target.parse(table.cells[schema.target.field.name], surprises)
    for values in (y, *inputs.cells):
        if values.dtype == pl.Float64 and values.count():
            largest = np.nanmax(np.abs(values.to_numpy()))
            limits.DIGITS.check(len(str(int(largest))), f"See column {quote(values.name)}.")
    rows = y.is_not_null().arg_true().to_numpy().astype(np.intp)
    if y.has_nulls():
        notes.warn(f"Left out {count(y.null_count(), 'row')} whose target is missing.")
        inputs, table = inputs[rows], table[rows] if schema.weight else table
    weights = schema.parse_weights(table)
    return Dataset(
        inputs, y.drop_nulls().to_numpy(), rows + 1, None if weights is None else weights.to_numpy()
    )


def _named_columns(table: Table, options: TableOptions) -> dict[str, list[str]]:
    """The columns that each flag names."""
    present = table.cells.columns
    if options.target is None and (table.matrix is None or not present):
        found = f"The columns are {listing(present, 15)}." if present else "The file has no labels."
        raise ValueError(f"Name the column to predict with --target. {found}")
    named = {}
    for flag in ("target", "weight", "time", "keep", *_KIND_FLAGS):
        given = getattr(options, flag)
        names = [given] if isinstance(given, str | int) else given or []
        named[flag] = [find_column(str(name), present, f"--{flag}") for name in names]
    named["target"] = named["target"] or present[:1]
    for flag in ("drop", "id", "group", "weight", "time"):
        if named["target"][0] in named[flag]:
            raise ValueError(f"--{flag} names the target, {quote(named['target'][0])}.")
    return named


def _with_roles(
    columns: dict[str, Column],
    wanted: dict[str, Kind],
    keep: set[str],
    missing: Missing,
    notes: Notes,
    share: float,
) -> dict[str, Column]:
    # In a table of x = 1, 2, 3, ... and y, x is all there is to go on.
    candidates = [column for name, column in columns.items() if wanted.get(name) != "dropped"]
    if len(candidates) == 1 and is_row_counter(candidates[0], share):
        keep = keep | {candidates[0].field.name}

    def with_role(name: str, column: Column) -> Column:
        if name not in wanted:
            return assign_role(column, name in keep, missing, notes, share)
        if wanted[name] in ("number", "date"):
            return column
        field = Field(name, wanted[name])
        return Column(field, field.parse(column.values, missing, Surprises()))

    return {name: with_role(name, column) for name, column in columns.items()}


def _moments(column: Column) -> Floats:
    if column.field.kind not in ("number", "date"):
        raise ValueError(f"--time: column {quote(column.field.name)} holds no dates or numbers.")
    return column.values.to_physical().cast(pl.Float64).to_numpy()


def _group_numbers(cells: pl.Series, missing: Missing) -> Indices:
    """Rows without a group form one of their own."""
    return (parse_levels(cells, missing).to_physical().cast(pl.Int64) + 1).fill_null(0).to_numpy()
