"""A grid of cells to a table: named columns, and only the rows that are data."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
import polars as pl

from lineal.tables.files.header import find_start, joined_names
from lineal.tables.files.other_rows import data_rows
from lineal.tables.names import distinct_names, tidy
from lineal.tables.notes import Notes, count
from lineal.tables.options import ReadOptions
from lineal.tables.table import Table
from lineal.tables.values.cells import is_filled


def lay_out(
    grid: pl.DataFrame, options: ReadOptions, known: Collection[str], notes: Notes
) -> Table:
    if grid.is_empty():
        raise ValueError("The sheet is empty.")
    if (options.header_row or 0) > grid.height:
        raise ValueError(f"--header-row is past the last row, which is {grid.height}.")
    header, start = find_start(grid, options.header_row, known)
    below_header = 0 if header is None else header + 1
    if options.all_rows:
        start = below_header
    if header is None:
        notes.decide("no header: columns are named by position", "--header-row")
    titles = (None,) * grid.width if header is None else grid.row(header)
    joined = joined_names(grid.row(header - 1), titles) if header else None
    if joined:
        titles = joined
        notes.decide("names are joined from two header rows", "--header-row")
    if above := start if header is None else header - bool(joined):
        notes.decide(f"skipped {count(above, 'row')} above the table", "--header-row")
    if header is not None and start > below_header:
        notes.decide(f"skipped the units in row {start}", "--all-rows")

    body = grid[start:]
    used = [i for i, cells in enumerate(body) if tidy(titles[i] or "") or is_filled(cells).any()]
    if header is not None:
        _refuse_overflow(body[:, used], [titles[i] for i in used], start)
    if 0 < len(used) < grid.width:
        notes.decide(f"skipped {count(grid.width - len(used), 'empty column')}")
    body = body[:, used]
    body.columns = distinct_names(titles[i] for i in used)
    if body.is_empty():
        return Table(body)
    cells, places = data_rows(body, options.all_rows, notes)
    skipped = np.delete(np.arange(below_header, grid.height), start - below_header + places)
    return Table(cells, skipped=np.searchsorted(start + places, skipped))


def _refuse_overflow(body: pl.DataFrame, titles: list[str | None], start: int) -> None:
    """Values past the last name are the ends of rows that a bare separator has shifted."""
    if body.width > 1 and not tidy(titles[-1] or ""):
        rows = is_filled(body.to_series(-1)).arg_true()
        if len(rows) < body.height / 2 or _has_split_thousands(body[rows[:100]]):
            raise ValueError(
                f"Row {start + rows[0] + 1:,} has more fields than the header has names. Put "
                "quotes around a value that holds the separator, or name the last column."
            )


def _has_split_thousands(rows: pl.DataFrame) -> bool:
    """Whether two neighbouring columns are the halves of an unquoted `1,250`."""
    return any(
        (left + "," + right).str.contains(r"^\D?\d{1,3},\d{3}(\.\d+)?$").fill_null(False).all()
        for left, right in pairwise(rows)
    )
