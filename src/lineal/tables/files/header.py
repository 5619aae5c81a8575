"""Where the names and the data begin, below any titles and above any units."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from lineal.tables.names import by_position, fold, tidy
from lineal.tables.values.dates import looks_like_date
from lineal.tables.values.missing import Missing
from lineal.tables.values.numbers import looks_numeric

_HEAD_ROWS, _HEAD_COLUMNS, _MOST_DETAILS = 300, 200, 30
_PERIOD = re.compile(r"(1[89]|20)\d\d([년年]|\. ?\d\d)?")
_UNIT_LABEL = re.compile(r"[(\[].*[)\]]|units?\b.*|단위.*", re.IGNORECASE)
_UNIT = re.compile(rf"{_UNIT_LABEL.pattern}|[^\d\s]{{1,7}}[23]?", re.IGNORECASE)


class Start(NamedTuple):
    header: int | None
    data: int


class _Row(NamedTuple):
    index_: int
    cells: list[str]
    shapes: list[str]  # each "empty", "missing", "number", "date" or "word"

    @property
    def filled(self) -> int:
        return sum(shape != "empty" for shape in self.shapes)


def find_start(grid: pl.DataFrame, header_row: int | None, known: Collection[str]) -> Start:
    """`header_row` counts from 1, with 0 for none; `known` holds names that should be there."""
    rows = _head_rows(grid)
    kinds = _typed_columns(rows[len(rows) // 2 :])
    widths = sorted(row.filled for row in rows)
    wide = [row for row in rows if row.filled > widths[len(widths) // 2] / 2]
    if header_row is not None:
        header = header_row - 1 if header_row else None
    elif (header := _row_of_names(wide, known)) is None:
        wide = _past_export_details(wide, kinds)
        header = _likeliest_header(wide, kinds, known)
    if header is None:
        return Start(None, next((r for r in wide if not _misfits(r, kinds)), wide[0]).index_)
    below = [row for row in rows if row.index_ > header]
    units = len(below) > 1 and _is_units(below[0], below[1:], kinds)
    if units and header_row is None and _heads_groups(grid.row(header), grid.row(header + 1)):
        header += 1
    return Start(header, below[0].index_ + 1 if units else header + 1)


def joined_names(
    upper: Sequence[str | None], lower: Sequence[str | None]
) -> tuple[str, ...] | None:
    """The `lower` names, where the row above settles all that are repeated or blank."""
    tops, names = _tidied(upper), _tidied(lower)
    groups, uses = _spread(tops), Counter(names)
    joined = [
        top if not name else tidy(f"{group} {name}") if uses[name] > 1 else name
        for top, group, name in zip(tops, groups, names, strict=True)
    ]
    named = list(filter(None, joined))
    is_title = sum(map(bool, tops)) < 2
    return None if is_title or joined == names or len(set(named)) < len(named) else tuple(joined)


def _heads_groups(upper: Sequence[str | None], lower: Sequence[str | None]) -> bool:
    """Whether each name of the lower row's own stands under a cell that spans several columns."""
    tops, names = _tidied(upper), _tidied(lower)
    groups = _spread(tops)
    spans = Counter(group for group, name in zip(groups, names, strict=True) if name)
    own = [group for group, name in zip(groups, names, strict=True) if name not in ("", group)]
    return bool(own) and all(spans[group] > 1 for group in own)


def _tidied(cells: Sequence[str | None]) -> list[str]:
    return [tidy(cell or "") for cell in cells]


def _spread(tops: list[str]) -> list[str]:
    """A merged cell is saved as its text and then blanks."""
    return (
        pl.Series([top or None for top in tops], dtype=pl.String)
        .forward_fill()
        .fill_null("")
        .to_list()
    )


def _head_rows(grid: pl.DataFrame) -> list[_Row]:
    head = grid[:_HEAD_ROWS, :_HEAD_COLUMNS]
    cells = pl.Series([cell or "" for row in head.rows() for cell in row]).str.strip_chars()
    shapes = pl.select(
        pl.when(cells == "").then(pl.lit("empty"))
        .when(Missing().among_numbers(cells)).then(pl.lit("missing"))
        .when(looks_like_date(cells)).then(pl.lit("date"))
        .when(looks_numeric(cells)).then(pl.lit("number"))
        .otherwise(pl.lit("word"))
    ).to_series()  # fmt: skip
    texts, forms = (each.reshape(head.shape).to_list() for each in (cells, shapes))
    rows = [row for row in map(_Row, range(head.height), texts, forms) if row.filled]
    if not rows:
        raise ValueError(f"The first {_HEAD_ROWS} rows are empty.")
    return rows


def _typed_columns(body: list[_Row]) -> dict[int, str]:
    """The columns that hold numbers or dates, which is what tells data from names."""
    kinds = {}
    for column, shapes in enumerate(zip(*(row.shapes for row in body), strict=True)):
        present = Counter(shape for shape in shapes if shape not in ("empty", "missing"))
        for kind in ("number", "date"):
            if present[kind] > 0.7 * present.total():
                kinds[column] = kind
    return kinds


def _misfits(row: _Row, kinds: dict[int, str]) -> int:
    return sum(row.shapes[i] not in (kind, "empty", "missing") for i, kind in kinds.items())


def _row_of_names(rows: list[_Row], known: Collection[str]) -> int | None:
    names = set(map(fold, known))
    matches = [[i for i, cell in enumerate(row.cells) if fold(cell) in names] for row in rows]
    best = max(matches, key=len)
    row = rows[matches.index(best)]
    return row.index_ if any(not _stands_again(row, i, rows) for i in best) else None


def _past_export_details(wide: list[_Row], kinds: dict[int, str]) -> list[_Row]:
    """Lines such as `Latitude,37.5` pass for data, until a gap and a row of names follow them."""
    for at in range(1, min(len(wide) // 2, _MOST_DETAILS)):
        row, follows_gap = wide[at], wide[at].index_ > wide[at - 1].index_ + 1
        is_new = all(row.cells != other.cells for other in wide[:at])
        if follows_gap and is_new and _misfits(row, kinds) == len(kinds) > 0:
            return wide[at:]
    return wide


def _likeliest_header(
    wide: list[_Row], kinds: dict[int, str], known: Collection[str]
) -> int | None:
    first = next((at for at, row in enumerate(wide) if kinds and not _misfits(row, kinds)), None)
    if first is None:
        headless = bool(known) and set(known) <= {by_position(i) for i in range(_HEAD_COLUMNS)}
        return None if headless or _recurs(wide[0], wide[1:]) else wide[0].index_
    if _are_periods_over_names(wide[first : first + 2], kinds):
        return wide[first + 1].index_
    if _counts_up(wide[first], wide[first + 1 :], kinds, on_top=first == 0):
        return wide[first].index_
    above = wide[:first]
    # An empty or narrow row parts the table from whatever stands over it.
    gaps = [at for at in range(1, first) if above[at].index_ > above[at - 1].index_ + 1]
    above = above[gaps[-1] :] if gaps else above
    above = [row for row in above if not row.cells[0].startswith("# ")] or above
    return max(above, key=_distinct_names).index_ if above else None


def _are_periods_over_names(rows: list[_Row], kinds: dict[int, str]) -> bool:
    """Statistics offices put `2020, 2020, 2021, 2021` over `men, women, men, women`."""
    periods = [rows[0].cells[i] for i in kinds if rows[0].cells[i]]
    return _misfits(rows[-1], kinds) == len(kinds) > 1 and all(map(_PERIOD.fullmatch, periods))


def _distinct_names(row: _Row) -> float:
    """A header may leave the first column unnamed, so that one counts for less."""
    named = {cell for cell, shape in zip(row.cells, row.shapes, strict=True) if shape != "empty"}
    return len(named) - row.shapes.count("number") / 2 + (row.shapes[0] == "empty") / 2


def _recurs(row: _Row, below: list[_Row]) -> bool:
    """Whether half of the row's cells stand again in their columns, as levels do."""
    return sum(_stands_again(row, i, below) for i in range(len(row.cells))) >= len(row.cells) / 2


def _stands_again(row: _Row, column: int, rows: list[_Row]) -> bool:
    cell = row.cells[column]
    return any(other.cells[column] == cell and other.cells != row.cells for other in rows)


def _counts_up(row: _Row, below: list[_Row], kinds: dict[int, str], on_top: bool) -> bool:
    """Whether a row of numbers is a header all the same: years, or pandas' 0, 1, 2."""

    def is_header(candidate: _Row) -> bool:
        cells = [candidate.cells[i] for i, kind in kinds.items() if kind == "number"]
        cells = [cell for cell in cells if cell]
        years = [cell for cell in cells if re.fullmatch(r"(1[89]|20)\d\d[년年]?", cell)]
        in_order = years in (sorted(set(years)), sorted(set(years), reverse=True))
        positions = on_top and len(cells) > 2 and cells == list(map(str, range(len(cells))))
        return positions or (len(years) == len(cells) > 1 and in_order)

    return is_header(row) and sum(map(is_header, below)) <= len(below) / 10


def _is_units(row: _Row, below: list[_Row], kinds: dict[int, str]) -> bool:
    """A row without a single value where values belong, and with a unit or a label instead."""
    if any(row.shapes[i] in ("number", "date") for i in kinds):
        return False
    labels = [row.cells[i] for i in kinds if row.shapes[i] == "word"]
    is_level = any(
        shape == "word" and _stands_again(row, i, below) for i, shape in enumerate(row.shapes)
    )
    ruler = all(set(cell) <= set("-=:") for cell in row.cells)
    if ruler or is_level:
        return ruler and max(map(len, row.cells)) > 1
    # One short word beside a name is likelier a damaged value than a unit.
    is_named = any(
        shape == "word" and i not in kinds and not _UNIT_LABEL.fullmatch(row.cells[i])
        for i, shape in enumerate(row.shapes)
    )
    unit = _UNIT_LABEL if is_named else _UNIT
    return len(labels) > 1 or any(map(unit.fullmatch, labels))
