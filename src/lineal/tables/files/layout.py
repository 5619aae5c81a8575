"""A grid of cells to a table: named columns, and only the rows that are data."""

import math
import re
from collections.abc import Collection

import numpy as np
import polars as pl

from lineal.tables.files.header import find_start
from lineal.tables.names import distinct_names, tidy
from lineal.tables.notes import Notes, count, quote
from lineal.tables.options import ReadOptions
from lineal.tables.values.numbers import OTHER_MARK, common_unit, looks_numeric, parse_numbers

_TOTAL = re.compile(
    r"(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt|average|mean|[합총소]? ?계|총합|평균)"
    r"\b:?(.*)",
    re.IGNORECASE,
)
_SUBTOTAL = r"(?i)^\s*(sub[ -]?total|소 ?계)\s*:?\s*$"
_FOOTNOTE = re.compile(r"(source|notes?|출처|자료|주)\s*[:)]|[※*#©]|```|\(\d+ rows", re.IGNORECASE)
_MOST_FOOTER_ROWS, _ROWS_TO_KNOW_LEVELS = 20, 8


def lay_out(
    grid: pl.DataFrame, options: ReadOptions, known: Collection[str], notes: Notes
) -> pl.DataFrame:
    if (options.header_row or 0) > grid.height:
        raise ValueError(f"--header-row is past the last row, which is {grid.height}.")
    header, start = find_start(grid, options.header_row, known)
    if options.all_rows:
        start = 0 if header is None else header + 1
    if header is None:
        notes.decide("no header: columns are named by position", "--header-row")
    if above := start if header is None else header:
        notes.decide(f"skipped {count(above, 'row')} above the table", "--header-row")
    if header is not None and start > header + 1:
        notes.decide(f"skipped the units in row {start}", "--all-rows")

    titles = [None] * grid.width if header is None else grid.row(header)
    body = grid[start:]
    used = [i for i, cells in enumerate(body) if tidy(titles[i] or "") or _filled(cells).any()]
    if header is not None:
        _refuse_overflow(body[:, used], [titles[i] for i in used], start)
    if 0 < len(used) < grid.width:
        notes.decide(f"skipped {count(grid.width - len(used), 'empty column')}")
    body = body[:, used]
    body.columns = distinct_names(titles[i] for i in used)
    if body.is_empty():
        return body
    kept = _without_empty_rows(body, keep_gaps=body.width == 1, notes=notes)
    return kept if options.all_rows else _without_summaries(kept, notes)


def _filled(cells: pl.Series) -> pl.Series:
    return cells.str.contains(r"\S").fill_null(False)


def _refuse_overflow(body: pl.DataFrame, titles: list[str | None], start: int) -> None:
    """A few values past the last name are the ends of rows that a bare separator has shifted."""
    if body.width > 1 and not tidy(titles[-1] or ""):
        rows = _filled(body.to_series(-1)).arg_true()
        if len(rows) < body.height / 2:
            raise ValueError(
                f"Row {start + rows[0] + 1:,} has more fields than the header has names. Put "
                "quotes around a value that holds the separator, or name the last column."
            )


def _without_empty_rows(body: pl.DataFrame, keep_gaps: bool, notes: Notes) -> pl.DataFrame:
    """In a table of one column, an empty line among the others is a missing value."""
    empty = (~_filled(body.to_series())).arg_true()
    for cells in body:
        if empty.is_empty():
            return body
        empty = empty.filter(~_filled(cells.gather(empty)))
    if keep_gaps:
        empty = empty.filter(empty.to_numpy() == np.arange(body.height - len(empty), body.height))
    return _skip(body, empty.to_list(), "empty row", "", notes)


def _without_summaries(body: pl.DataFrame, notes: Notes) -> pl.DataFrame:
    if body.width == 1:
        return body
    first = body.to_series()
    repeats = (first == first.name).arg_true().to_list()
    repeats = [row for row in repeats if distinct_names(body.row(row)) == body.columns]
    subtotals = first.str.contains(_SUBTOTAL).arg_true().to_list()
    body = _skip(body, repeats + subtotals, "repeated header or subtotal row", "--all-rows", notes)
    for _ in range(_MOST_FOOTER_ROWS):
        if body.height < 3:
            break
        if _is_footnote(body.row(-1), body[:-1]) or _is_total(body.row(-1), body[:-1]):
            row, body = body.row(-1), body[:-1]
        elif _is_total(body.row(0), body[1:]):
            row, body = body.row(0), body[1:]
        else:
            break
        text = " ".join(filter(None, row))
        notes.decide(f"skipped the total or note {quote(text)}", "--all-rows")
    return body


def _skip(body: pl.DataFrame, rows: list[int], what: str, flag: str, notes: Notes) -> pl.DataFrame:
    if not rows:
        return body
    notes.decide(f"skipped {count(len(rows), what)}", flag)
    return body.filter(pl.repeat(True, body.height, eager=True).scatter(rows, False))


def _is_footnote(row: tuple[str | None, ...], above: pl.DataFrame) -> bool:
    first, *rest = (tidy(cell or "") for cell in row)
    if any(rest) or not any(above.row(0)[1:]):
        return False
    is_sentence = len(first.split()) > 3 and " " not in tidy(above.item(0, 0) or "")
    return is_sentence or bool(_FOOTNOTE.match(first))


def _is_total(row: tuple[str | None, ...], others: pl.DataFrame) -> bool:
    """A word alone is not enough: Total is also a company, and Average a grade."""
    cells = [tidy(cell or "") for cell in row]
    numeric = looks_numeric(pl.Series(cells)).to_list()
    words = [i for i, cell in enumerate(cells) if cell and not numeric[i]]
    sums = (_sums_up(cells[i], others.to_series(i)) for i in range(len(cells)) if numeric[i])
    if not words:
        return "" in cells and others.height > 3 and sum(numeric) > 1 and all(sums)
    labels = {i: label for i in words[:3] if (label := _TOTAL.fullmatch(cells[i]))}
    labels = {i: label for i, label in labels.items() if row[i] not in others.to_series(i)}
    if not labels or not any(numeric):
        return False
    if len(words) > 1:
        return any(sums)
    is_bare_word = not labels[words[0]][1]
    blanks = (others.to_series(i) for i, cell in enumerate(cells) if not cell)
    return (
        (is_bare_word and others.height >= _ROWS_TO_KNOW_LEVELS)
        or looks_numeric(others.to_series(words[0]).head(20)).any()
        or any(sums)
        or (is_bare_word and any(_filled(column).all() for column in blanks))
    )


def _sums_up(cell: str, others: pl.Series) -> bool:
    total = pl.Series([cell])
    unit = common_unit(total)
    for mark in OTHER_MARK:
        value = parse_numbers(total, mark, unit)[0]
        if value and math.isclose(parse_numbers(others, mark, unit).sum(), value, rel_tol=1e-3):
            return True
    return False
