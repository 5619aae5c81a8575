"""Dates: one format for a whole column, never a guess for each cell."""

import re
from datetime import datetime

import numpy as np
import polars as pl

from lineal.tables.names import words_of
from lineal.tables.notes import quote
from lineal.tables.options import DateOrder
from lineal.tables.values.cells import per_distinct

ISO = "%Y-%m-%d"
COMPACT = "%Y%m%d"
SERIAL = "spreadsheet serial"
DATETIME = pl.Datetime("us")

_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y")
_ORDERS: dict[str, DateOrder] = {
    **dict.fromkeys(_DAY_FIRST, "day-first"),
    **dict.fromkeys(_MONTH_FIRST, "month-first"),
    **dict.fromkeys(("%y/%m/%d", "%y-%m-%d", "%y.%m.%d"), "year-first"),
}
_FORMATS = (
    ISO,
    *_ORDERS,
    *("%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d%B%Y"),
    *("%B %d, %Y", "%B %d %Y", "%A, %B %d, %Y", "%A, %d %B %Y"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%B %Y", "%B-%Y", "%Y년 %m월"),
)
_TIMES = (
    *("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"),
    *(" %H:%M:%S%.f%#z", "T%H:%M:%S%.f%#z", " %H:%M:%S%.f UTC", "."),
    *(" %p %I:%M:%S", " %p %I:%M"),
)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_SHAPE = (
    r"^\s*(\d{4}[-/년年] ?\d\d?(\D|$)|\d{4}\. ?\d\d?\.|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?/\d{4}"
    rf"|(\w+, )?(\d\d?[- ]?{_MONTH}[- ]?\d\d|{_MONTH}[- ](\d\d?,? )?\d{{4}}))"
)
_YEAR_MONTH_DAY = r"^(\d{4}) ?[-/.년年] ?(\d\d?) ?[-/.월月] ?(\d\d?)[.일日]?( ?\(\w+\))?"
_END_OF_DAY = r"([ T])24(:00(:00)?)$"
_DATE_NAME = re.compile(r"\b(date|day|datetime|timestamp|datum|dt)\b|date$|날짜|일자|일시|년월일")
_SERIAL_OF_1970 = 25_569


def looks_like_date(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_SHAPE)


def parse_dates(cells: pl.Series, date_format: str) -> pl.Series:
    """Each cell's moment, or null. A time of day may follow the date; zones convert to UTC."""
    if date_format == SERIAL:
        days = cells.cast(pl.String).str.strip_chars().str.replace(",", ".")
        seconds = (days.cast(pl.Float64, strict=False) - _SERIAL_OF_1970) * 86_400
        return _plausible((seconds.round() * 1e6).cast(pl.Int64, strict=False).cast(DATETIME))
    return per_distinct(cells.cast(pl.String), lambda text: _parse(text, date_format))


def best_formats(cells: pl.Series) -> list[str]:
    """The formats that read the most cells: more than one only if the parts could swap."""
    distinct = cells.filter(looks_like_date(cells)).unique().sort()
    probe = distinct.gather_every(max(1, len(distinct) // 20)).str.strip_chars()
    possible = _reading_most(probe, list(_FORMATS))
    rivals = [name for name in possible if name in _ORDERS]
    return _reading_most(distinct, rivals) if len(rivals) > 1 else possible[:1]


def order_of(date_format: str) -> DateOrder | None:
    return _ORDERS.get(date_format)


def choose_format(cells: pl.Series, formats: list[str], order: DateOrder | None) -> str:
    """The one of `formats` that `order` picks; an error where it matters and nothing says."""
    ordered = [name for name in formats if order_of(name) == order]
    if len(formats) == 1 or ordered:
        return (ordered or formats)[0]
    readings = {name: parse_dates(cells, name) for name in formats}
    # Taking two-digit days for years scatters the dates over decades.
    spans = {
        name: np.ptp(moments.drop_nulls().dt.year().to_numpy())
        for name, moments in readings.items()
    }
    first, *rivals = (name for name in formats if spans[name] <= 2 * min(spans.values()) + 2)
    for rival in rivals:
        if len(doubtful := cells.filter(readings[first] != readings[rival])):
            raise ValueError(
                f"Column {quote(cells.name)}: the date {quote(doubtful[0])} can be read in two "
                f"ways. Pass --date-order {order_of(first)} or --date-order {order_of(rival)}."
            )
    return first


def format_of_numbers(values: pl.Series, known_date: bool) -> str | None:
    """The format of numbers that are really dates, such as 20240131 or the serial 45322."""
    low, high = values.min(), values.max()
    if not (isinstance(low, float) and isinstance(high, float)):
        return None
    if low >= 19000101 and high <= 21001231:
        valid = parse_dates(values, COMPACT).null_count() == values.null_count()
        return COMPACT if valid or known_date else None
    recent = low >= 20_000 and high <= 60_000
    if known_date or (recent and _DATE_NAME.search(" ".join(words_of(values.name)))):
        return SERIAL
    return None


def _reading_most(cells: pl.Series, formats: list[str]) -> list[str]:
    read = {name: _parse(cells, name).count() for name in formats}
    return [name for name in formats if read[name] == max(read.values()) > 0]


def _parse(cells: pl.Series, date_format: str) -> pl.Series:
    text = cells.str.strip_chars()
    if date_format == COMPACT:
        text = text.str.strip_suffix(".0")
    if date_format == ISO and not text.str.contains(r"^\d{4}-\d\d-\d\d($|[ T]\d\d:)").all():
        # With the year first, the marks between the parts cannot change the meaning.
        text = text.str.replace(_YEAR_MONTH_DAY, "${1}-${2}-${3}").str.replace(
            r" (\d\d?)시?$", " ${1}:00"
        )
    moments = pl.Series(cells.name, dtype=DATETIME).clear(len(cells))
    timed = "%d" in date_format and text.str.contains(":", literal=True).any()
    if timed:
        text = text.str.replace_many(["오전", "오후"], ["AM", "PM"])
    for time in _TIMES if timed else ("", "."):
        rows = moments.is_null().arg_true()
        if rows.is_empty():
            break
        read = text.gather(rows).str.to_datetime(date_format + time, time_unit="us", strict=False)
        moments = moments.scatter(rows, read.dt.replace_time_zone(None))
    if timed and moments.has_nulls() and (late := text.str.contains(_END_OF_DAY)).any():
        days = _parse(text.filter(late).str.replace(_END_OF_DAY, "${1}00${2}"), date_format)
        moments = moments.scatter(late.arg_true(), days.dt.offset_by("1d"))
    return _plausible(moments)


def _plausible(moments: pl.Series) -> pl.Series:
    """`%Y` also reads the 24 of `1/2/24`, as a year of the first century."""
    return moments.set(~moments.is_between(datetime(1000, 1, 1), datetime(9999, 12, 31)), None)
