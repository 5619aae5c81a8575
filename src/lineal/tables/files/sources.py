"""A file or a data frame, to a table of named cells."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from lineal.tables import limits
from lineal.tables.files.delimited import text_grid, to_utf8
from lineal.tables.files.layout import lay_out
from lineal.tables.files.workbook import sheet_grid
from lineal.tables.names import distinct_names
from lineal.tables.notes import Notes, quote
from lineal.tables.options import ReadOptions
from lineal.tables.table import Table

# A path, a polars frame or a pandas frame. pandas is not a dependency, so it goes unnamed.
Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Any

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LIBSVM = re.compile(
    rb"(?:#.*\n|[-+.\d]*[ \t]*\n)*+(?:[-+.\deE]+[ \t]+)?(?:qid:\d+ )?"
    rb"(?:(?:[1-9]\d*|0):[-+.\deE]+[ \t]*)++(?:#.*)?(?:\n|\Z)"
)


def read_table(
    source: Source,
    options: ReadOptions,
    notes: Notes,
    known: Collection[str] = (),
    sole_column: str | None = None,
) -> Table:
    """Read a table. Names that are `known` to be in it help to find its header.

    A file whose first line is `sole_column` has one column, whatever commas its lines hold.
    """
    if not isinstance(source, str | os.PathLike):
        return _checked(Table(_from_frame(source)))
    path = Path(source)
    try:
        return _checked(_read_file(path, options, notes, known, sole_column))
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise ValueError(f"{path.name}: {str(error).splitlines()[0]}") from None


def _read_file(
    path: Path, options: ReadOptions, notes: Notes, known: Collection[str], sole_column: str | None
) -> Table:
    data = _unpacked(path.read_bytes())
    if data.startswith(b"PAR1"):
        return Table(_from_frame(pl.scan_parquet(io.BytesIO(data))))
    if data.startswith(_WORKBOOK):
        grid, separator = sheet_grid(data, options.sheet, notes), None
    else:
        data = to_utf8(data, options.encoding, notes) if data else data
        if not data or data.isspace():
            raise ValueError("The file is empty.")
        if _LIBSVM.match(data):
            from lineal.tables.files.libsvm import read_libsvm  # its parser is slow to import

            labels, matrix = read_libsvm(data)
            return Table(labels, matrix=matrix)
        grid, separator = text_grid(data, options.separator, sole_column, notes)
    if grid.is_empty():
        raise ValueError("The sheet is empty.")
    return Table(lay_out(grid, options, known, notes), separator)


def _unpacked(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            # Seeking keeps nothing, so a file past the limit is refused in constant memory.
            limits.UNPACKED_BYTES.check(stream.seek(limits.UNPACKED_BYTES.most + 1))
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"The gzip file is damaged: {error}") from None


def _from_frame(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        width = frame.collect_schema().len()
        limits.COLUMNS.check(width)
        limits.CELLS.check(width * frame.select(pl.len()).collect().item())
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
    elif hasattr(frame, "iloc") and frame.ndim == 2:
        columns = [_from_pandas(values) for _, values in frame.items()]
    else:
        raise TypeError(f"Expected a path or a pandas or polars frame, got {type(frame).__name__}.")
    names = distinct_names(map(str, frame.columns))
    return pl.DataFrame(dict(zip(names, map(_simple_type, columns), strict=True)))


def _from_pandas(values: Any) -> pl.Series:
    """Through NumPy, because polars' own conversion needs pyarrow and refuses mixed objects."""
    if values.dtype.kind in "iufM" and (array := values.to_numpy()).dtype != object:
        return pl.Series(array, nan_to_null=True)
    text = values.astype("string").to_numpy(dtype=object, na_value=None)
    return pl.Series(text.tolist(), dtype=pl.String)


def _simple_type(values: pl.Series) -> pl.Series:
    """Numbers, moments or text."""
    dtype = values.dtype
    if dtype.is_numeric() or dtype == pl.Date or dtype == pl.Datetime:
        return values
    if dtype == pl.Duration:
        return values.dt.total_seconds(fractional=True)
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return values.map_elements(str, return_dtype=pl.String)
    return values.cast(pl.String)


def _checked(table: Table) -> Table:
    if table.cells.is_empty() and table.matrix is None:
        raise ValueError("The table has no rows of data.")
    limits.COLUMNS.check(table.cells.width)
    longest = table.cells.select(pl.col(pl.String).str.len_bytes().max())
    for size in longest:
        limits.CELL_BYTES.check(size[0] or 0, f"See column {quote(size.name)}.")
    return table
