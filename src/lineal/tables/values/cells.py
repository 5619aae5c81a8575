"""Small tools for a column of text cells."""

from collections.abc import Callable

import polars as pl

from lineal.tables.names import INVISIBLE

SAMPLE_SIZE = 2_000


def sample_of(cells: pl.Series, size: int = SAMPLE_SIZE) -> pl.Series:
    """Non-null cells from the whole length of the column, the same on every run."""
    cells = cells.drop_nulls()
    return cells if len(cells) <= size else cells.sample(size, seed=0)


def is_filled(cells: pl.Series) -> pl.Series:
    return cells.str.contains(r"\S").fill_null(False)


def per_distinct(cells: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`read(cells)`, at the cost of reading each spelling once."""
    distinct = cells.drop_nulls().unique()
    values = read(distinct)
    if distinct.is_empty():
        return values.clear(len(cells))
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)


def folded(cells: pl.Series) -> pl.Series:
    """The same key for cells that differ only in case, spacing, Unicode form or a final `.0`."""
    visible = pl.first().str.replace_all(INVISIBLE, "")
    text = visible.str.normalize("NFKC").str.to_lowercase().str.strip_chars()
    key = text.str.replace_all(r"\s+", " ").str.replace(r"^\+?(-?\d+)(?:\.0+)?$", "${1}")
    return cells.to_frame().select(key).to_series()
