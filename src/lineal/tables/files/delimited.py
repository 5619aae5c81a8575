"""Delimited text to a grid of cells. Nothing is typed here, and no line is dropped."""

import io
import re
from collections import Counter

import chardet
import polars as pl

from lineal.tables import limits
from lineal.tables.files import separators
from lineal.tables.files.aligned import aligned_grid
from lineal.tables.names import fold
from lineal.tables.notes import Notes, count, quote

# A longer list makes chardet take Korean files for Chinese.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp949", "cp932")
_HEAD_LINES = 300


def detect_encoding(data: bytes) -> str | None:
    return chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]


def to_utf8(data: bytes, encoding: str | None, notes: Notes) -> bytes:
    """The text in UTF-8, with every line ending in a line feed."""
    name = encoding or detect_encoding(data)
    if name is None:
        raise ValueError("This looks like binary data. If it is text, pass --encoding.")
    notes.decide(f"encoding {name.upper()}", "--encoding")
    try:
        if encoding or name not in ("ascii", "utf-8"):
            data = data.decode(name).removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"Cannot read the text ({error}). Pass the right --encoding.") from None
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def text_grid(
    data: bytes, separator: str | None, sole_column: str | None, notes: Notes
) -> tuple[pl.DataFrame, str]:
    """The cells of UTF-8 text, a row for each record, and the separator between them."""
    lines = [line.decode().rstrip("\n") for line in _head(data)]
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):
        data, separator = data[len(lines[0].encode()) :], separator or declared[1]
    if separator:
        separator = separators.by_name(separator)
    elif sole_column and fold(lines[0].strip('"')) == fold(sole_column):
        separator = separators.NONE
    else:
        separator = separators.find(lines)
    if separator != separators.NONE:
        notes.decide(f"separator {separators.NAMES.get(separator, separator)}", "--separator")
    if separator == " ":
        return aligned_grid(data.decode().removesuffix("\n").split("\n")), separator
    data = _with_regular_quotes(data, separator)
    grid = _split(data, separator)
    _warn_of_short_rows(data, separator, grid, notes)
    return grid, separator


def _head(data: bytes) -> list[bytes]:
    stream = io.BytesIO(data)
    return [stream.readline() for _ in range(_HEAD_LINES)]


def _with_regular_quotes(data: bytes, separator: str) -> bytes:
    """Respell `a, "p, q"`, `5" pipe` and a lone `"` as the strict CSV that polars reads."""
    ends = re.escape(separator).encode() + rb"\n"
    # Ditto marks in two rows would pass for one quoted cell, and swallow what lies between.
    dittos = rb'"(?:[^\n"](?<=[%b])[^"\n]*+\n[^"]*+(?<=[%b])|\n[^"]*+(?<=[%b])(?<!\n))"(?![^%b])'
    quoted = rb'(?!%b)"[^"]*+(?:""[^"]*+)*+"' % (dittos % ((ends,) * 4))
    strict = rb'(?:[^"]*+(?<![^%b])%b(?![^%b]))*+[^"]*+' % (ends, quoted, ends)
    if b'"' not in data or re.fullmatch(strict, data):
        return data
    loose = rb'(?<![^%b])(?: *+(%b) *+(?![^%b])|[^%b"]*+"[^%b]*+)' % (ends, quoted, *[ends] * 3)
    return re.sub(loose, lambda cell: cell[1] or b'"%b"' % cell[0].replace(b'"', b'""'), data)


def _split(data: bytes, separator: str) -> pl.DataFrame:
    head = b"".join(_head(data))
    widths = _widths(head[: head.rfind(b'"')] if head.count(b'"') % 2 else head, separator)
    width = max(widths, default=1)
    limits.COLUMNS.check(width)
    limits.CELLS.check(width * data.count(b"\n"))
    if len(widths) > 2 and _has_row_names(head, widths, separator):
        data = separator.encode() + data
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(map(str, range(width)), pl.String),
            missing_columns="insert",
        )
    except pl.exceptions.ComputeError as error:
        raise ValueError(_long_line(data, separator, width) or str(error)) from None


def _warn_of_short_rows(data: bytes, separator: str, grid: pl.DataFrame, notes: Notes) -> None:
    """polars pads a short row, which may be cut off or have lost a field in the middle."""
    if not grid.to_series(-1).has_nulls():
        return
    if data.count(separator.encode()) == grid.height * (grid.width - 1):
        return
    widths = _widths(data, separator)
    usual = Counter(widths).most_common(1)[0][0]
    short = [row for row in range(widths.index(usual), len(widths)) if 1 < widths[row] < usual]
    if short:
        notes.warn(
            f"Fewer than {usual} fields in {count(len(short), 'row')}, such as row "
            f"{short[0] + 1:,}: the last columns are taken as missing there."
        )


def _widths(data: bytes, separator: str) -> list[int]:
    lines = re.sub(rb'"[^"]*"', b"q", data).splitlines()
    return [line.count(separator.encode()) + 1 for line in lines]


def _has_row_names(head: bytes, widths: list[int], separator: str) -> bool:
    """R's `write.table` leaves the first column out of the header."""
    rows = [line.split(separator.encode()) for line in head.splitlines()[1:] if line]
    usual = Counter(widths[1:]).most_common(1)[0][0]
    return (
        usual == widths[0] + 1 > 2
        and len({row[0] for row in rows}) == len(rows)
        and any(row[-1].strip() for row in rows)
        and all(row[0].startswith(b'"') or row[0].isdigit() for row in rows)
    )


def _long_line(data: bytes, separator: str, width: int) -> str | None:
    for row, fields in enumerate(_widths(data, separator), start=1):
        if fields > width:
            return (
                f"Row {row:,} has {fields} fields where the rows above have {width}. "
                f"Put quotes around a value that holds {quote(separator)}, or pass --separator."
            )
    return None
