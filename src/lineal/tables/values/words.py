"""Cells that are labels: one level for all the spellings of each."""

import polars as pl

from lineal.tables.values.cells import folded
from lineal.tables.values.missing import Missing


def parse_levels(cells: pl.Series, missing: Missing) -> pl.Series:
    """An Enum of the sorted levels, each in its commonest spelling, with null for missing."""
    text = cells.cast(pl.String)
    seen = text.drop_nulls().rename("cell").value_counts(name="rows")
    seen = seen.filter(~missing.among_words(seen["cell"]))
    spelling = pl.col("cell").str.strip_chars().str.normalize("NFC")
    commonest = spelling.sort_by("rows", spelling, descending=[True, False]).first()
    seen = seen.with_columns(key=folded(seen["cell"])).with_columns(level=commonest.over("key"))
    order = seen.unique("key").sort(pl.col("key").cast(pl.Float64, strict=False), "key")
    levels = seen["level"].cast(pl.Enum(order["level"]))
    positions = text.cast(pl.Enum(seen["cell"]), strict=False).to_physical()
    return levels.gather(positions).rename(cells.name)


def levels_of(values: pl.Series) -> pl.Series:
    assert isinstance(values.dtype, pl.Enum)
    return values.dtype.categories


def positions_in(values: pl.Series, known: list[str]) -> pl.Series:
    """Where each value stands among the known levels: -1 if nowhere, and null if it is missing."""
    keys = folded(pl.Series(known, dtype=pl.String))
    levels = folded(levels_of(values))
    place = levels.cast(pl.Enum(keys), strict=False).to_physical()
    # A spreadsheet or pandas drops the zeros that pad a code.
    if place.has_nulls() and (bare := _unpadded(keys)).is_unique().all():
        place = _unpadded(levels).cast(pl.Enum(bare), strict=False).to_physical()
    return place.cast(pl.Int32).fill_null(-1).gather(values.to_physical())


def _unpadded(keys: pl.Series) -> pl.Series:
    return keys.str.replace(r"^0+(\d+)$", "${1}")
