"""A file, a folder of files or a data frame, to a table of named cells."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from lineal.tables import limits
from lineal.tables.files.delimited import text_grid, to_utf8
from lineal.tables.files.frames import from_frame
from lineal.tables.files.layout import lay_out
from lineal.tables.files.parts import add_notes, find_parts, in_order_of, is_many, stacked
from lineal.tables.files.workbook import sheet_grid
from lineal.tables.notes import Notes, quote
from lineal.tables.options import ReadOptions
from lineal.tables.table import Table

# A path, a polars frame or a pandas frame. pandas is not a dependency, so it goes unnamed.
Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Any

PARQUET, _GZIP = b"PAR1", b"\x1f\x8b"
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
        return with_rows(checked(Table(from_frame(source))))
    path = Path(source)
    if is_many(path):
        return with_rows(_read_parts(path, options, notes, known, sole_column))
    with naming(path.name):
        return with_rows(checked(read_bytes(path.read_bytes(), options, notes, known, sole_column)))


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except (ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"{file}: {str(error).splitlines()[0]}") from None
    except OSError as error:
        raise error if error.filename else ValueError(f"{file}: {error}") from None


def _read_parts(
    path: Path, options: ReadOptions, notes: Notes, known: Collection[str], sole_column: str | None
) -> Table:
    frames: list[pl.DataFrame] = []
    for part in find_parts(path):
        own = Notes()
        with naming(str(part.path)):
            table = read_bytes(part.path.read_bytes(), options, own, known, sole_column)
            cells = part.labelled(checked(without_matrix(table)).cells)
            if not cells.is_empty():
                frames.append(in_order_of(frames[0].columns, cells) if frames else cells)
        add_notes(notes, Notes(own.decisions, [f"{part.path}: {text}" for text in own.warnings]))
    with naming(str(path)):
        return Table(stacked(frames), table.separator) if frames else Table()


def is_plain_text(head: bytes) -> bool:
    """Whether a file that begins so is delimited text, which can be cut at line feeds."""
    is_packed = head.startswith((PARQUET, _GZIP, *_WORKBOOK))
    lines = head[: head.rfind(b"\n") + 1].replace(b"\r\n", b"\n")
    return bool(lines) and not (is_packed or b"\0" in head or _LIBSVM.match(lines))


def without_matrix(table: Table) -> Table:
    if table.matrix is not None:
        raise ValueError("A LIBSVM file is read whole and alone, not in parts or on a cluster.")
    return table


def read_bytes(
    data: bytes, options: ReadOptions, notes: Notes, known: Collection[str], sole_column: str | None
) -> Table:
    data = _unpacked(data)
    if data.startswith(PARQUET):
        return Table(from_frame(pl.scan_parquet(io.BytesIO(data))))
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
    if not data.startswith(_GZIP):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            # Seeking keeps nothing, so a file past the limit is refused in constant memory.
            limits.UNPACKED_BYTES.check(stream.seek(limits.UNPACKED_BYTES.most + 1))
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"The gzip file is damaged: {error}") from None


def with_rows(table: Table) -> Table:
    if table.cells.is_empty() and table.matrix is None:
        raise ValueError("The table has no rows of data.")
    return table


def checked(table: Table) -> Table:
    limits.COLUMNS.check(table.cells.width)
    longest = table.cells.select(pl.col(pl.String).str.len_bytes().max())
    for size in longest:
        limits.CELL_BYTES.check(size[0] or 0, f"See column {quote(size.name)}.")
    return table
