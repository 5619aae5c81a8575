"""Deciding what every column of a training table is. Nothing here relates one to the target."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl
from msgspec import structs

from lineal.tables.columns.dataset import Dataset, labelled
from lineal.tables.columns.fields import Field, Kind
from lineal.tables.columns.roles import assign_role, is_row_counter
from lineal.tables.columns.schema import Schema
from lineal.tables.columns.syntax import Column, settle_syntax
from lineal.tables.columns.target import settle_target
from lineal.tables.names import find_column
from lineal.tables.notes import Notes, listing, quote
from lineal.tables.options import TableOptions
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Table
from lineal.tables.values.missing import Missing
from lineal.tables.values.words import parse_levels

_KIND_FLAGS: dict[str, Kind] = {
    "numeric": "number",
    "categorical": "category",
    "text": "text",
    "date": "date",
    **dict.fromkeys(("drop", "id", "group", "weight"), "dropped"),
}


class Settled(NamedTuple):
    """`named` holds the columns that each flag names, and `time` says how to read `--time`."""

    schema: Schema
    data: Dataset
    named: dict[str, list[str]]
    time: Field | None


def settle(
    table: Table, options: TableOptions, notes: Notes, surprises: Surprises, share: float = 1.0
) -> Settled:
    """The table may be a random `share` of a larger one."""
    named, missing = _named_columns(table, options), Missing().with_options(options)
    (target_name,) = named["target"]
    roles = {name: kind for flag, kind in _KIND_FLAGS.items() for name in named[flag]}
    columns = settle_syntax(table, _syntax_of(roles, named, options), options, notes, surprises)
    target_cells = table.cells[target_name]
    target = settle_target(columns.pop(target_name), target_cells, options, missing, notes)
    weight = next((structs.replace(columns[n].field, codes=()) for n in named["weight"]), None)
    time = next((columns[name] for name in named["time"]), None)

    for flag in ("drop", "id", "group", "weight"):
        for name in named[flag]:
            notes.decide(f"not an input, because of --{flag}", "", name)
    columns = _with_roles(table, columns, roles, set(named["keep"]), missing, notes, share)
    fields = tuple(column.field for column in columns.values())
    schema = Schema(fields, target, missing, weight, table.separator)
    if not schema.inputs and table.matrix is None:
        raise ValueError(
            f"No column is left to predict {quote(target_name)} from. "
            + (f"Dropped: {listing(list(columns))}; see --keep." if columns else "See --separator.")
        )
    values = pl.DataFrame([columns[field.name].values for field in schema.inputs])
    y = target.parse(target_cells, Surprises())  # its unreadable cells are counted already
    data = labelled(schema, table, Table(values, matrix=table.matrix), y, surprises)
    rows = data.row_numbers - 1
    if time is not None:
        data = replace(data, times=as_times(time.values.gather(rows)))
    for name in named["group"]:  # rows without a group form one of their own
        groups = parse_levels(table.cells[name], missing).to_physical().cast(pl.Int64)
        data = replace(data, groups=groups.fill_null(-1).to_numpy()[rows])
    return Settled(schema, data, named, time and time.field)


def as_times(values: pl.Series) -> Floats:
    """The parsed values of `--time`, as numbers in the same order."""
    if values.dtype not in (pl.Float64, pl.Datetime):
        raise ValueError(f"--time: column {quote(values.name)} holds no dates or numbers.")
    if values.has_nulls():
        raise ValueError(f"--time: column {quote(values.name)} has missing values.")
    return values.to_physical().cast(pl.Float64).to_numpy()


def _named_columns(table: Table, options: TableOptions) -> dict[str, list[str]]:
    present = table.cells.columns
    if options.target is None and (table.matrix is None or not present):
        found = f"The columns are {listing(present, 15)}." if present else "The file has no labels."
        raise ValueError(f"Name the column to predict with --target. {found}")
    named = {}
    for flag in ("target", "time", "keep", *_KIND_FLAGS):
        given = getattr(options, flag)
        names = [given] if isinstance(given, str | int) else given or []
        named[flag] = [find_column(str(name), present, f"--{flag}") for name in names]
    named["target"] = named["target"] or present[:1]
    for flag in ("drop", "id", "group", "weight", "time"):
        if named["target"][0] in named[flag]:
            raise ValueError(f"--{flag} names the target, {quote(named['target'][0])}.")
    return named


def _syntax_of(
    roles: dict[str, Kind], named: dict[str, list[str]], options: TableOptions
) -> dict[str, Kind]:
    """The kinds that columns must be read as. A time or a weight may be no input, yet is read."""
    kinds = {name: kind for name, kind in roles.items() if name not in named["time"]}
    for flag in ("numeric", "date"):
        kinds |= {name: _KIND_FLAGS[flag] for name in named[flag] if name in named["time"]}
    numbers = named["weight"] + (named["target"] if options.task == "regression" else [])
    return kinds | dict.fromkeys(numbers, "number")


def _with_roles(
    table: Table,
    columns: dict[str, Column],
    roles: dict[str, Kind],
    keep: set[str],
    missing: Missing,
    notes: Notes,
    share: float,
) -> dict[str, Column]:
    # In a table of x = 1, 2, 3, ... and y, x is all there is to go on.
    candidates = [column for name, column in columns.items() if roles.get(name) != "dropped"]
    if len(candidates) == 1 and is_row_counter(candidates[0], share):
        keep = keep | {candidates[0].field.name}

    def with_role(name: str, column: Column) -> Column:
        if name not in roles:
            return assign_role(column, name in keep, missing, notes, share)
        if roles[name] in ("number", "date"):
            return column
        field = Field(name, roles[name])
        return Column(field, field.read(table.cells[name], missing)[0])

    return {name: with_role(name, column) for name, column in columns.items()}
