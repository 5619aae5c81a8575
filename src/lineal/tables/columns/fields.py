"""What one column holds and how its cells are spelt."""

from typing import Literal, TypeAlias

import polars as pl
from msgspec import Struct

from lineal.tables.options import Mark
from lineal.tables.surprises import Surprises
from lineal.tables.values.cells import per_distinct
from lineal.tables.values.dates import DATETIME, ISO, parse_dates
from lineal.tables.values.missing import Missing
from lineal.tables.values.numbers import finite, parse_numbers
from lineal.tables.values.words import parse_levels

Kind: TypeAlias = Literal["number", "category", "date", "text", "dropped"]


class Field(Struct, frozen=True, omit_defaults=True):
    name: str
    kind: Kind
    decimal: Mark = "."
    unit: str = ""
    date_format: str = ISO
    codes: tuple[float, ...] = ()  # numbers that stand for a missing value

    def parse(self, cells: pl.Series, missing: Missing, surprises: Surprises) -> pl.Series:
        values, unreadable = self.read(cells, missing)
        surprises.add(self.kind, unreadable)
        return values

    def read(self, cells: pl.Series, missing: Missing) -> tuple[pl.Series, pl.Series]:
        """The values (Float64, Datetime, Enum or String, or null) and the unreadable cells."""
        cells = cells.rename(self.name)
        lost = cells.clear()
        if self.kind == "category":
            return parse_levels(cells, missing), lost
        if self.kind not in ("number", "date"):
            return cells.cast(pl.String), lost
        values = self._numbers(cells) if self.kind == "number" else self._dates(cells)
        if values.null_count() > cells.null_count():
            lost = cells.filter(values.is_null()).drop_nulls().cast(pl.String)
            lost = lost.filter(~per_distinct(lost, missing.among_numbers))
        return self.without_codes(values.rename(self.name)), lost

    def without_codes(self, values: pl.Series) -> pl.Series:
        return values.set(values.is_in(self.codes), None) if self.codes else values

    def _numbers(self, cells: pl.Series) -> pl.Series:
        if cells.dtype.is_numeric():
            return finite(cells.cast(pl.Float64))
        return parse_numbers(cells.cast(pl.String), self.decimal, self.unit)

    def _dates(self, cells: pl.Series) -> pl.Series:
        if cells.dtype.is_temporal():
            return cells.cast(DATETIME)
        return parse_dates(cells, self.date_format)
