"""Columns aligned with spaces, to a grid of cells."""

import re
from collections import Counter

import numpy as np
import polars as pl

from lineal.tables import limits

# Cells end at any space or, where they hold single spaces themselves, at two.
_CELLS = (re.compile(r'"[^"]*"|\S+'), re.compile(r"\S+(?: \S+)*"))
_HEAD_LINES = 300


def is_aligned(lines: list[str]) -> bool:
    """Whether these lines are columns, and not one column of sentences."""
    wide_gaps = sum("  " in line.strip() for line in lines) > len(lines) / 2
    return wide_gaps or _agreement(lines, _CELLS[0])[1] >= 0.8


def aligned_grid(lines: list[str]) -> pl.DataFrame:
    head = [line for line in lines[:_HEAD_LINES] if line.strip()]
    cell = max(_CELLS, key=lambda pattern: _agreement(head, pattern)[1])
    width = _agreement(head[len(head) // 2 :], cell)[0]
    limits.COLUMNS.check(width)
    limits.CELLS.check(width * len(lines))
    rows = [[text.strip('"') for text in cell.findall(line)] for line in lines]
    first = next(index for index, row in enumerate(rows) if len(row) == width)
    uneven = [index for index in range(first, len(rows)) if len(rows[index]) not in (0, width)]
    # The line above the first full one may be a header all the same.
    above = rows[first - 1] if first else []
    start = first - (len(above) > width / 2)
    if not uneven and (header := _as_header(above, width)):
        rows[start] = header
    elif (uneven or start < first) and len((cut := _cut_at_gutters(lines[start:]))[0]) >= width:
        rows[start:] = cut
    elif uneven:
        raise ValueError(
            f"Line {uneven[0] + 1:,} has {len(rows[uneven[0]])} values where the others have "
            f"{width}, and the columns do not line up. Write NA for a gap, or pass --separator."
        )
    else:
        start = first
    rows[:start] = [[line] for line in lines[:start]]
    width = max(map(len, rows))
    padded = [row + [""] * (width - len(row)) for row in rows]
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    return pl.DataFrame(padded, schema=schema, orient="row")


def _as_header(names: list[str], width: int) -> list[str] | None:
    """R and pandas leave the row names unnamed, and NumPy starts its header with a `#`."""
    if names[:1] == ["#"]:
        return names[1:] if len(names) == width + 1 else None
    return ["", *names] if len(names) == width - 1 > 1 else None


def _agreement(lines: list[str], cell: re.Pattern[str]) -> tuple[int, float]:
    """The usual number of cells in a line, and the share of lines that have it."""
    counts = Counter(len(cell.findall(line)) for line in lines)
    width, agreeing = counts.most_common(1)[0]
    return width, agreeing / len(lines) if width > 1 else 0.0


def _cut_at_gutters(lines: list[str]) -> list[list[str]]:
    """Cut fixed-width lines where every one of them is blank, which keeps empty cells in place."""
    inked = np.zeros(max(map(len, lines)) + 2, dtype=bool)
    for line in lines:
        inked[1 : len(line) + 1] |= np.frombuffer(line.encode("utf-32-le"), np.uint32) > ord(" ")
    spans = np.flatnonzero(np.diff(inked)).reshape(-1, 2).tolist()
    return [[line[start:end].strip() for start, end in spans] for line in lines]
