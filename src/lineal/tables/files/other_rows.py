"""The rows among the data that are not data: gaps, totals, footnotes and repeated headers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lineal.tables.names import distinct_names, tidy
from lineal.tables.notes import Notes, count, quote
from lineal.tables.table import Floats, Indices
from lineal.tables.values.cells import is_filled
from lineal.tables.values.numbers import OTHER_MARK, common_unit, looks_numeric, parse_numbers

_TOTAL = re.compile(
    r"(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt|average|mean|[합총소]? ?계|총합|평균)"
    r"\b:?(.*)",
    re.IGNORECASE,
)
_SUBTOTAL = r"(?i)^\s*(sub[ -]?total|소 ?계)\s*:?\s*$"
_MAYBE_TOTAL = r"(?i)total|^\s*(sum|summe|gesamt|all|전 ?[국체]|계)\s*:?\s*$|[합총소] ?계| 계$"
_STATISTIC = re.compile(
    r"(min|max|minimum|maximum|median|count|std|stdev|sd|최[대소]값?|최[고저]|중앙값|표준편차):?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"(source|notes?|출처|자료|주)\s*[:)]|[※*©]|#(?!\d)|```|\(\d+ rows", re.IGNORECASE
)
_MOST_FOOTER_ROWS, _ROWS_TO_KNOW_LEVELS = 20, 8
_LABEL_COLUMNS, _SUMMED_COLUMNS = 3, 20
_SUM_TOLERANCE = 1e-3  # the parts are often rounded


def data_rows(body: pl.DataFrame, all_rows: bool, notes: Notes) -> tuple[pl.DataFrame, Indices]:
    """The rows that are data, and their places in `body`."""
    rows = _Rows(body, np.arange(body.height))
    rows = rows.without(_empty_rows(body), "empty row", "", notes)
    if all_rows or body.width == 1:
        return rows
    rows = rows.without(_repeated_headers(rows.cells), "repeated header", "--all-rows", notes)
    inner = _between_ends(rows.cells, notes)
    rows = _Rows(rows.cells[inner], rows.places[inner])
    return rows.without(_inner_totals(rows.cells), "total or subtotal row", "--all-rows", notes)


class _Rows(NamedTuple):
    cells: pl.DataFrame
    places: Indices

    def without(self, rows: list[int], what: str, flag: str, notes: Notes) -> "_Rows":
        if not rows:
            return self
        notes.decide(f"skipped {count(len(rows), what)}", flag)
        kept = np.ones(len(self.places), dtype=bool)
        kept[rows] = False
        return _Rows(self.cells.filter(kept), self.places[kept])


def _empty_rows(body: pl.DataFrame) -> list[int]:
    empty = (~is_filled(body.to_series())).arg_true()
    for cells in body:
        if empty.is_empty():
            return []
        empty = empty.filter(~is_filled(cells.gather(empty)))
    if body.width == 1:  # here an empty line among the others is a missing value
        empty = empty.filter(empty.to_numpy() == np.arange(body.height - len(empty), body.height))
    return empty.to_list()


def _repeated_headers(body: pl.DataFrame) -> list[int]:
    first = body.to_series()
    repeats = (first == first.name).arg_true()
    return [row for row in repeats if distinct_names(body.row(row)) == body.columns]


def _between_ends(body: pl.DataFrame, notes: Notes) -> slice:
    """The rows that are left between any totals on top and any totals or notes at the foot."""
    start = 0
    for _ in range(_MOST_FOOTER_ROWS):
        if body.height < 3:
            break
        if _is_footnote(body.row(-1), body[:-1]) or _ends_in_totals(body):
            row, body = body.row(-1), body[:-1]
        elif _is_total(body.row(0), body[1:]):
            row, body, start = body.row(0), body[1:], start + 1
        else:
            break
        text = " ".join(filter(None, row))
        notes.decide(f"skipped the total or note {quote(text)}", "--all-rows")
    return slice(start, start + body.height)


def _is_footnote(row: tuple[str | None, ...], above: pl.DataFrame) -> bool:
    first, *rest = (tidy(cell or "") for cell in row)
    if any(rest) or not any(above.row(0)[1:]):
        return False
    is_sentence = len(first.split()) > 3 and " " not in tidy(above.item(0, 0) or "")
    return is_sentence or bool(_FOOTNOTE.match(first))


def _inner_totals(body: pl.DataFrame) -> list[int]:
    """Subtotals, and rows labelled like `East Total` or `전국` that add up other rows."""
    labels = body[:, :_LABEL_COLUMNS].get_columns()
    found = pl.concat([cells.str.contains(_MAYBE_TOTAL).arg_true() for cells in labels])
    if found.is_empty():
        return []
    rows = found.unique().sort().to_numpy().astype(np.intp)
    is_total = np.any(
        [cells[rows].str.contains(_SUBTOTAL).fill_null(False) for cells in labels], axis=0
    )
    for cells in body[:, :_SUMMED_COLUMNS]:
        for values in _readings(cells, cells[rows[:100]]):
            # A level that happens to be called Total matches by chance, and so only now and then.
            if (adds_up := _add_up(values, rows)).mean() >= 0.8:
                is_total |= adds_up
    return list(rows[is_total])


def _add_up(values: Floats, rows: Indices) -> NDArray[np.bool_]:
    """Whether each of `rows` is the sum of the other rows: all, or the run above or below it."""
    sums = np.append(0, np.nancumsum(np.delete(values, rows)))
    place = rows - np.arange(len(rows))
    cuts = np.unique([0, *place, len(sums) - 1])
    neighbours = np.searchsorted(cuts, place) + np.array([[-1], [1]])
    runs = np.abs(sums[cuts[neighbours.clip(0, len(cuts) - 1)]] - sums[place])
    size = np.abs(values[rows])
    equal = np.isclose(size, [*runs, np.full(len(rows), abs(sums[-1]))], _SUM_TOLERANCE, 0)
    # Where values merely repeat, a run of one row would pass for its own sum.
    has_parts = len(sums) - 1 >= 2 * (len(cuts) - 1)
    return np.asarray(equal.any(axis=0) & (size > 1) & has_parts)


def _readings(cells: pl.Series, totals: pl.Series) -> Iterator[Floats]:
    """The cells as numbers under each decimal mark that reads the `totals`."""
    unit = common_unit(totals)
    for mark in OTHER_MARK:
        if parse_numbers(totals, mark, unit).count():
            yield parse_numbers(cells, mark, unit).to_numpy()


def _ends_in_totals(body: pl.DataFrame) -> bool:
    """Max is also a name, so such a row counts only under a total or an average."""
    last = body.height - 1
    while last > max(body.height - _MOST_FOOTER_ROWS, 2) and _STATISTIC.fullmatch(
        tidy(body.item(last, 0) or "")
    ):
        last -= 1
    return _is_total(body.row(last), body[:last])


def _is_total(row: tuple[str | None, ...], others: pl.DataFrame) -> bool:
    """A word alone is not enough: Total is also a company, and Average a grade."""
    cells = [tidy(cell or "") for cell in row]
    numeric = looks_numeric(pl.Series(cells)).to_list()
    words = [i for i, cell in enumerate(cells) if cell and not numeric[i]]
    sums = (_sums_up(cells[i], others.to_series(i)) for i in range(len(cells)) if numeric[i])
    if not words:
        return "" in cells and others.height > 3 and sum(numeric) > 1 and all(sums)
    labels = {i: label for i in words[:3] if (label := _TOTAL.fullmatch(cells[i]))}
    labels = {i: label for i, label in labels.items() if row[i] not in others.to_series(i)}
    if not labels or not any(numeric):
        return False
    if len(words) > 1:
        return any(sums)
    is_bare_word = not labels[words[0]][1]
    blanks = (others.to_series(i) for i, cell in enumerate(cells) if not cell)
    return (
        (is_bare_word and others.height >= _ROWS_TO_KNOW_LEVELS)
        or looks_numeric(others.to_series(words[0]).head(20)).any()
        or any(sums)
        or (is_bare_word and any(is_filled(column).all() for column in blanks))
    )


def _sums_up(cell: str, others: pl.Series) -> bool:
    total = pl.Series([cell])
    return any(
        values[0] and np.isclose(np.nansum(values[1:]), values[0], _SUM_TOLERANCE, 0)
        for values in _readings(pl.concat([total, others]), total)
    )
