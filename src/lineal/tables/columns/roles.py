"""What each column is good for: an identifier, prose, a category or a quantity."""

import re

import numpy as np
import polars as pl

from lineal.tables.columns.fields import Field, Kind
from lineal.tables.columns.syntax import Column
from lineal.tables.names import words_of
from lineal.tables.notes import Notes
from lineal.tables.values.cells import sample_of
from lineal.tables.values.missing import Missing
from lineal.tables.values.words import levels_of, parse_levels

_NEAR_UNIQUE = 0.9
_ID_NAME = re.compile(
    r"\b(id|uid|uuid|key|idx|rownames?|rowid)\b|^(no|nr|row|index|unnamed \d+)$"
    r"|\b(row|serial|record|case|account|customer|order|sr|sl) (no|nr|number)$|번호$|^(순번|연번)$"
)
_CODE_NAME = re.compile(r"\b(id|zip|(zip|post|postal) ?code)$|(코드|우편 ?번호)$")
_YEAR_NAME = re.compile(r"\b(year|yr)\b|[연년]도")


def assign_role(column: Column, keep: bool, missing: Missing, notes: Notes, share: float) -> Column:
    """The column as it will be used, of kind `dropped` if it cannot help on new rows."""
    field, values = column
    kind, reason, flag = (
        _word_role(values) if field.kind == "category" else _value_role(column, share)
    )
    if kind == "dropped" and keep and values.count():
        kind, reason = field.kind, ""
    if kind == "category":
        levels = parse_levels(values, missing)
        if _is_constant(levels) and not keep:
            kind, reason, flag = "dropped", "dropped as constant", "--keep"
        elif len(levels_of(levels)) < _spellings(values, levels):
            notes.decide("levels that differ only in case or spacing are merged", "", field.name)
        values = levels
    if reason:
        notes.decide(reason, flag, field.name)
    return Column(field if kind == field.kind else Field(field.name, kind), values)


def _is_constant(values: pl.Series) -> bool:
    return not values.count() or (not values.has_nulls() and bool((values == values[0]).all()))


def _spellings(cells: pl.Series, levels: pl.Series) -> int:
    return sample_of(cells.filter(levels.is_not_null())).n_unique()


def _word_role(cells: pl.Series) -> tuple[Kind, str, str]:
    sample = sample_of(cells)
    sample = sample.filter(~Missing().among_numbers(sample))
    distinct = sample.n_unique()
    words = int(sample.str.count_matches(r"\w{2,}(\s|$)|\w[,.!?](\s|$)").sum())
    if words >= 3 * len(sample) and distinct > max(len(sample) / 2, 10):
        return "text", "prose: tf-idf of words and word pairs", "--categorical, --drop"
    # A sample of a long column looks near-unique even where every level has many rows.
    near_unique = distinct >= max(_NEAR_UNIQUE * len(sample), 5) and len(sample) > cells.count() / 2
    if near_unique or (distinct >= 1_000 and cells.n_unique() >= _NEAR_UNIQUE * cells.count()):
        return "dropped", "dropped as an identifier", "--keep"
    return "category", "", ""


def _value_role(column: Column, share: float) -> tuple[Kind, str, str]:
    field, values = column
    if _is_constant(values):
        return "dropped", "dropped as constant", "--keep"
    if field.kind == "date" or not is_whole(values):
        return field.kind, "", ""
    name = " ".join(words_of(field.name))
    if _ID_NAME.search(name) and values.n_unique() >= _NEAR_UNIQUE * values.count():
        return "dropped", "dropped as an identifier", "--keep"
    if is_row_counter(column, share):
        return "dropped", "dropped as a row counter", "--keep"
    if _CODE_NAME.search(name) and values.n_unique() < _NEAR_UNIQUE * values.count():
        return "category", "named like an id or a code but repeated: a category", "--numeric"
    return "number", "", ""


def is_row_counter(column: Column, share: float) -> bool:
    """Whether the column holds consecutive integers, in any order, that are not years.

    Its values are a random `share` of the table's.
    """
    field, values = column
    if field.kind != "number" or (rows := values.count()) < 20:
        return False
    span = np.ptp(values.drop_nulls().to_numpy()) + 1
    fills_span = max(rows, 0.95 * rows / share) <= span <= 1.05 * rows / share
    consecutive = fills_span and is_whole(values) and values.n_unique() >= rows
    return bool(consecutive) and not _YEAR_NAME.search(" ".join(words_of(field.name)))


def is_whole(values: pl.Series) -> bool:
    return all((part == part.floor()).all() for part in (values.head(100), values))
