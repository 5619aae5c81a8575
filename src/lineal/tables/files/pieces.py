"""A part of any size as pieces that each fit in memory, and can each be read alone.

A piece of text is a run of whole records under a copy of the file's header, so it is read by the
same rules as any small file.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import polars as pl

from lineal.tables import limits
from lineal.tables.files import separators
from lineal.tables.files.delimited import detect_encoding, text_grid, to_utf8
from lineal.tables.files.formats import PARQUET, Reading, checked, is_plain_text, naming, read_bytes
from lineal.tables.files.frames import from_frame
from lineal.tables.files.header import find_start
from lineal.tables.files.parts import Part, add_notes, in_order_of
from lineal.tables.notes import Notes
from lineal.tables.table import Table

_HEAD_BYTES = 1 << 20
# Parquet stores prose in about a third of its bytes.
_TEXT_PACKING = 3


@dataclass(frozen=True)
class Piece:
    """`span` is some rows of a Parquet file, or bytes of text, or None for the whole file.

    `rows` may be a little high for text, where it counts lines.
    """

    part: Part
    reading: Reading
    rows: int = 0
    span: range | None = None
    is_parquet: bool = False
    header_bytes: int = 0

    def read(self, notes: Notes, columns: list[str] | None = None) -> Table:
        """The piece's cells, which must be those of `columns` if they are known."""
        own = Notes()
        with naming(self._name):
            table = checked(self._table(own))
            if table.matrix is not None:
                raise ValueError("A LIBSVM file is read whole and alone, not in parts or streamed.")
            cells = self.part.labelled(table.cells)
            if columns is not None:
                cells = in_order_of(columns, cells) if len(table) else pl.DataFrame(schema=columns)
        add_notes(notes, Notes(own.decisions, [f"{self._name}: {text}" for text in own.warnings]))
        return replace(table, cells=cells)

    @property
    def _name(self) -> str:
        if self.is_parquet or not (self.span and self.span.start):
            return str(self.part.path)
        return f"{self.part.path}, counting rows from byte {self.span.start:,}"

    def _table(self, notes: Notes) -> Table:
        if self.span and self.is_parquet:
            rows = _scan(self.part.path).slice(self.span.start, len(self.span))
            return Table(from_frame(rows.collect()))
        with self.part.path.open("rb") as file:
            data = file.read(self.header_bytes if self.span else -1)
            if self.span:
                file.seek(self.span.start)
                data += file.read(len(self.span))
        return read_bytes(data, self.reading, notes)


def decoded_bytes(path: Path) -> int:
    """About what the file's cells take in memory, or 0 if it can only be read whole."""
    with naming(str(path)), path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        if head.startswith(PARQUET):
            return _parquet_size(path)[1]
    return path.stat().st_size if is_plain_text(head) else 0


def cut(part: Part, reading: Reading, size: int) -> list[Piece]:
    """Pieces of about `size` bytes in memory."""
    with naming(str(part.path)), part.path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        if head.startswith(PARQUET):
            rows, n_bytes = _parquet_size(part.path)
            step = max(1, size * rows // n_bytes)
            spans = [range(at, min(at + step, rows)) for at in range(0, rows, step)]
            return [Piece(part, reading, len(span), span, is_parquet=True) for span in spans]
        if is_plain_text(head):
            # Each cell of text costs 16 bytes besides its own.
            if part.path.stat().st_size > (size := size // 2):
                return list(_cut_text(part, reading, file, head, size))
            return [Piece(part, reading, (head + file.read()).count(b"\n") + 1)]
    whole = Piece(part, reading)
    return [replace(whole, rows=len(whole.read(Notes())))]


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _parquet_size(path: Path) -> tuple[int, int]:
    """The rows, and about their bytes in memory."""
    types = _scan(path).collect_schema().dtypes()
    limits.COLUMNS.check(len(types))
    rows = _scan(path).select(pl.len()).collect().item()
    packing = _TEXT_PACKING if pl.String in types else 1
    return rows, max(8 * rows * len(types), packing * path.stat().st_size)


def _cut_text(
    part: Part, reading: Reading, file: BinaryIO, head: bytes, size: int
) -> Iterator[Piece]:
    options, known, sole_column = reading
    head = head[: head.rfind(b"\n") + 1]
    # One piece may say too little to tell two legacy encodings apart.
    if not options.encoding and (found := detect_encoding(head)) not in ("ascii", "utf-8"):
        options = replace(options, encoding=found)
    text = to_utf8(head, options.encoding, Notes())
    separator = options.separator and separators.by_name(options.separator)
    text = text[: _end_of_records(text, separator or ",;\t|")]
    grid, separator = text_grid(text, options.separator, sole_column, Notes())
    header = find_start(grid, options.header_row, known).header
    header_row = 0 if header is None else header + 1
    header_bytes = _end_of_records(head, separator, header_row)
    reading = reading._replace(options=replace(options, separator=separator, header_row=header_row))
    start = 0
    while True:
        file.seek(start)
        data = file.read(size)
        is_last = len(data) < size or not file.read(1)
        end = len(data) if is_last else _end_of_records(data, separator)
        if end <= (0 if start else header_bytes):
            raise ValueError(f"The row at byte {start:,} never ends. Is a quote left open?")
        span, rows = range(start, start + end), data.count(b"\n", 0, end) + 1
        yield Piece(part, reading, rows, span, header_bytes=header_bytes if start else 0)
        if is_last:
            return
        start += end


def _end_of_records(data: bytes, separator: str, most: int | None = None) -> int:
    """Where the last whole record ends. A line feed inside a quoted cell ends none."""
    if most is None and b'"' not in data:
        return data.rfind(b"\n") + 1
    ends = re.escape(separator).encode() + rb"\n"
    opens = rb"(?:(?<![^%b])|(?<=[%b] ))" % (ends, ends)
    record = rb'(?:[^"\n]++|%b"[^"]*+(?:""[^"]*+)*+"|(?!%b)")*+\n' % (opens, opens)
    records = re.match(rb"(?:%b){0,%b}+" % (record, b"" if most is None else b"%d" % most), data)
    assert records is not None
    return records.end()
