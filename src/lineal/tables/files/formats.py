"""One file's bytes to a table of named cells. The content tells the format."""

import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from lineal.tables import limits
from lineal.tables.files.delimited import text_grid, to_utf8
from lineal.tables.files.frames import from_frame
from lineal.tables.files.layout import lay_out
from lineal.tables.files.workbook import sheet_grid
from lineal.tables.notes import Notes, quote
from lineal.tables.options import ReadOptions
from lineal.tables.table import Table

PARQUET, _GZIP = b"PAR1", b"\x1f\x8b"
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LIBSVM = re.compile(
    rb"(?:#.*\n|[-+.\d]*[ \t]*\n)*+(?:[-+.\deE]+[ \t]+)?(?:qid:\d+ )?"
    rb"(?:(?:[1-9]\d*|0):[-+.\deE]+[ \t]*)++(?:#.*)?(?:\n|\Z)"
)


class Reading(NamedTuple):
    """How to read a table. Names that are `known` to be in it help to find its header.

    A file whose first line is `sole_column` has one column, whatever commas its lines hold.
    """

    options: ReadOptions
    known: Collection[str] = ()
    sole_column: str | None = None


def read_bytes(data: bytes, reading: Reading, notes: Notes) -> Table:
    options, known, sole_column = reading
    data = _unpacked(data)
    if data.startswith(PARQUET):
        return Table(from_frame(pl.scan_parquet(io.BytesIO(data))))
    if data.startswith(_WORKBOOK):
        return lay_out(sheet_grid(data, options.sheet, notes), options, known, notes)
    data = to_utf8(data, options.encoding, notes) if data else data
    if not data or data.isspace():
        raise ValueError("The file is empty.")
    if _LIBSVM.match(data):
        from lineal.tables.files.libsvm import read_libsvm  # its parser is slow to import

        return read_libsvm(data)
    grid, separator = text_grid(data, options.separator, sole_column, notes)
    return replace(lay_out(grid, options, known, notes), separator=separator)


def is_plain_text(head: bytes) -> bool:
    """Whether a file that begins so is delimited text, which can be cut at line feeds."""
    is_packed = head.startswith((PARQUET, _GZIP, *_WORKBOOK))
    lines = head[: head.rfind(b"\n") + 1].replace(b"\r\n", b"\n")
    return bool(lines) and not (is_packed or b"\0" in head or _LIBSVM.match(lines))


def checked(table: Table) -> Table:
    limits.COLUMNS.check(table.cells.width)
    longest = table.cells.select(pl.col(pl.String).str.len_bytes().max())
    for size in longest:
        limits.CELL_BYTES.check(size[0] or 0, f"See column {quote(size.name)}.")
    return table


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except (ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"{file}: {str(error).splitlines()[0]}") from None
    except OSError as error:
        raise error if error.filename else ValueError(f"{file}: {error}") from None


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
