"""Which columns are numbers or dates, and in what convention. The whole table has a say."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

import polars as pl
from msgspec.structs import replace

from lineal.tables.columns.fields import Field, Kind
from lineal.tables.notes import Notes, count, quote
from lineal.tables.options import Mark, ReadOptions
from lineal.tables.surprises import Surprises
from lineal.tables.table import Table
from lineal.tables.values import dates, numbers
from lineal.tables.values.cells import sample_of
from lineal.tables.values.missing import Missing

_Vote = TypeVar("_Vote")
_FEW_LEVELS = 24
# A float would round these, and so merge ids that differ.
_LONG_INTEGER = r"^\s*-?\d{16,}\s*$"


class Column(NamedTuple):
    """A field with its values. Those of a category are not parsed yet: it may prove to be an id."""

    field: Field
    values: pl.Series


def settle_syntax(
    table: Table,
    wanted: Mapping[str, Kind],
    options: ReadOptions,
    notes: Notes,
    surprises: Surprises,
) -> dict[str, Column]:
    """Parse every column as a number or date if it is one. `wanted` holds the user's choices."""
    missing = Missing().with_options(options)
    guesses = [
        Field(cells.name, wanted.get(cells.name) or _likely_kind(cells, missing, notes))
        for cells in table.cells
    ]
    columns = {}
    for field in settle_conventions(table, guesses, options, notes, trained=False):
        cells = table.cells[field.name]
        columns[field.name] = _parsed(field, cells, field.name in wanted, missing, notes, surprises)
    return _without_codes(columns, missing, notes)


def settle_conventions(
    table: Table, fields: list[Field], options: ReadOptions, notes: Notes, *, trained: bool
) -> list[Field]:
    """The fields, with the decimal marks, units and date formats that this table uses.

    A column's own cells count first, then the other columns. Where neither tells, `trained`
    fields keep the convention that they have.
    """
    text = {cells.name: cells for cells in table.cells if cells.dtype == pl.String}
    kinds = {field.name: field.kind for field in fields if field.name in text}
    marks = {n: numbers.proven_mark(text[n]) for n, kind in kinds.items() if kind == "number"}
    formats = {n: dates.best_formats(text[n]) for n, kind in kinds.items() if kind == "date"}
    file_mark = _majority(marks.values())
    file_order = _majority(dates.order_of(only[0]) for only in formats.values() if len(only) == 1)

    def settled(field: Field) -> Field:
        cells = table.cells[field.name]
        if field.name in marks:
            mark = options.decimal_mark or marks[field.name] or file_mark
            unit = numbers.common_unit(sample_of(cells))
            if trained:
                return replace(field, decimal=mark or field.decimal, unit=_unit(field, unit, notes))
            mark = mark or _unproven_mark(cells, table.separator, notes)
            return replace(field, decimal=mark, unit=unit)
        if formats.get(field.name):
            own = dates.order_of(field.date_format) if trained else None
            order = options.date_order or file_order or own
            return replace(
                field, date_format=dates.choose_format(cells, formats[field.name], order)
            )
        if field.kind == "date" and not cells.dtype.is_temporal():
            values = numbers.parse_numbers(cells.cast(pl.String), file_mark or ".")
            found = dates.format_of_numbers(values, known_date=True)
            return replace(field, date_format=found or field.date_format)
        return field

    return list(map(settled, fields))


def _unit(trained: Field, found: str, notes: Notes) -> str:
    """A new currency sign is only dress. Any other new unit leaves its cells unreadable."""
    if trained.unit == "%" and not found:
        notes.warn(f"Column {quote(trained.name)} was in % in training, so 5 is taken as 5%.")
    return trained.unit or (found if found and numbers.is_currency(found) else "")


def _majority(votes: Iterable[_Vote | None]) -> _Vote | None:
    tally = Counter(vote for vote in votes if vote is not None).most_common(1)
    return tally[0][0] if tally else None


def _likely_kind(cells: pl.Series, missing: Missing, notes: Notes) -> Kind:
    if cells.dtype == pl.Categorical:
        return "category"
    sample = sample_of(cells)
    may_be_codes = cells.dtype == pl.String or cells.dtype.is_integer()
    if may_be_codes and _nearly_all(sample.cast(pl.String).str.contains(_LONG_INTEGER)):
        notes.decide("integers of 16 digits or more, kept as text", "--numeric", cells.name)
        return "category"
    if cells.dtype != pl.String:
        return "number" if cells.dtype.is_numeric() else "date"
    if sample.cast(pl.Float64, strict=False).has_nulls():
        sample = sample.filter(~missing.among_numbers(sample))
        if sample.is_empty():
            sample = sample_of(cells.filter(~missing.among_numbers(cells)))
        if _nearly_all(dated := dates.looks_like_date(sample)):
            return "date"
        if not _nearly_all(numeric := numbers.looks_numeric(sample)):
            for shaped, what, flag in ((dated, "dates", "date"), (numeric, "numbers", "numeric")):
                if shaped.sum() > len(sample) / 2 and not _has_few_levels(sample):
                    notes.warn(_mixed_warning(cells.name, what, sample.filter(~shaped)[0], flag))
            return "category"
    if sample.str.contains(r"^\s*0\d+\s*$").any() and not sample.str.contains(r"\d[.,]\d").any():
        notes.decide("zero-padded codes, kept as text", "--numeric", cells.name)
        return "category"
    return "number" if len(sample) else "category"


def _has_few_levels(cells: pl.Series) -> bool:
    return cells.n_unique() <= min(_FEW_LEVELS, len(cells) / 3)


def _nearly_all(flags: pl.Series) -> bool:
    return len(flags) > 0 and _tolerable(len(flags) - int(flags.sum()), len(flags))


def _tolerable(unreadable: int, present: int) -> bool:
    return unreadable <= max(present / 10, present > 3)


def _mixed_warning(name: str, what: str, example: object, flag: str) -> str:
    return (
        f"Column {quote(name)} mixes {what} with values such as {quote(example)}, so it is read "
        f"as text. --{flag} takes those values as missing instead."
    )


def _unproven_mark(cells: pl.Series, separator: str | None, notes: Notes) -> Mark:
    doubtful = numbers.doubtful_cells(cells)
    if doubtful.is_empty():
        return "."
    commas = doubtful.str.contains(",", literal=True).any()
    usual = separator == "," or not (commas or separator == ";")
    mark = "." if usual else numbers.mark_by_trailing_zeros(cells)
    if mark is None:
        raise ValueError(
            f"Column {quote(cells.name)}: nothing in the file says whether {quote(doubtful[0])} "
            "has decimals or thousands. Pass --decimal point or --decimal comma."
        )
    if commas and mark == ".":
        notes.decide("commas mark thousands", "--decimal", cells.name)
    return mark


def _parsed(
    field: Field,
    cells: pl.Series,
    forced: bool,
    missing: Missing,
    notes: Notes,
    surprises: Surprises,
) -> Column:
    if field.kind not in ("number", "date"):
        return Column(field, cells.cast(pl.String))
    values, lost = field.read(cells, missing)
    if unreadable := len(lost):
        example = lost[0]
        if forced and not values.count():
            raise ValueError(f"Column {quote(field.name)} holds no {field.kind}s: {quote(example)}")
        if not forced and cells.dtype == pl.String:
            # Among a few repeated levels, `3+` is one more level and no damaged number.
            few = _has_few_levels(cells) and (cells == example).sum() > 1
            if few or not _tolerable(unreadable, values.count() + unreadable):
                if not few and values.count() > unreadable / 4:
                    flag = "numeric" if field.kind == "number" else "date"
                    notes.warn(_mixed_warning(field.name, f"{field.kind}s", example, flag))
                return Column(Field(field.name, "category"), cells)
        surprises.add(field.kind, lost)
    may_be_dates = field.kind == "number" and not forced
    if may_be_dates and (date_format := dates.format_of_numbers(values, known_date=False)):
        field = Field(field.name, "date", date_format=date_format)
        values, _ = field.read(values, missing)
    _note_convention(field, cells, notes)
    return Column(field, values)


def _note_convention(field: Field, cells: pl.Series, notes: Notes) -> None:
    if field.decimal == ",":
        notes.decide("decimal comma", "--decimal")
    if field.unit:
        notes.decide(f"numbers in {field.unit}", "--categorical", field.name)
    if field.unit == "%" and len(
        bare := cells.filter(cells.str.contains(r"^\s*-?0?[.,]\d*[1-9]\d*\s*$"))
    ):
        notes.warn(
            f"Column {quote(field.name)} mixes percentages with fractions such as "
            f"{quote(bare[0])}, which is taken as {bare[0].strip()}%."
        )
    if field.kind == "date" and not cells.dtype.is_temporal():
        flag = "--date-order" if dates.order_of(field.date_format) else "--numeric, --categorical"
        notes.decide(f"dates written as {field.date_format}", flag, field.name)


def _without_codes(columns: dict[str, Column], missing: Missing, notes: Notes) -> dict[str, Column]:
    numeric = {name: values for name, (field, values) in columns.items() if field.kind == "number"}
    found = {name: codes for name, codes in missing.codes(numeric).items() if codes}
    for name, codes in found.items():
        field = replace(columns[name].field, codes=codes)
        columns[name] = Column(field, field.without_codes(numeric[name]))
    for code in sorted({code for codes in found.values() for code in codes}):
        hits = {name: int((numeric[name] == code).sum()) for name in found if code in found[name]}
        for name in (name for name in hits if hits[name]):
            text = f"{code:g} means missing ({count(sum(hits.values()), 'value')})"
            notes.decide(text, "--not-na", name)
    return columns
