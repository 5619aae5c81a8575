"""Frames as CSV that a spreadsheet opens without running any of it."""

from typing import BinaryIO

import polars as pl

from lineal.views.text import printable

_ROWS_AT_ONCE = 200_000
_FORMULA = r"(?s)^(?:[=+\-@].|[\t\r])"


def write_csv(frame: pl.DataFrame, file: BinaryIO, header: bool = True) -> None:
    inert = pl.DataFrame([_inert(column) for column in frame])
    inert.columns = _inert(pl.Series(frame.columns)).to_list()
    null = '""' if frame.width == 1 else ""  # many readers skip a line with nothing on it
    for index, rows in enumerate(inert.iter_slices(_ROWS_AT_ONCE)):
        text = rows.write_csv(include_header=header and index == 0, null_value=null)
        file.write((printable(text) if file.isatty() else text).encode())


def _inert(column: pl.Series) -> pl.Series:
    """An apostrophe makes a spreadsheet take `=1+1` as text. A signed number needs none."""
    if column.dtype not in (pl.String, pl.Enum):
        return column
    text = column.cast(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(r"^[+-][\d.,]+$")
    return ("'" + text).zip_with(is_formula, text).rename(column.name) if is_formula.any() else text
