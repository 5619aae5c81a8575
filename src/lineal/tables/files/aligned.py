"""Columns aligned with spaces, to a grid of cells."""

import re
from collections import Counter

import numpy as np
import polars as pl

from lineal.tables import limits

# Cells end at any space or, where they hold single spaces themselves, at two.
_CELLS = (re.compile(r'"[^"]*"|\S+'), re.compile(r"\S+(?: \S+)*"))
_HEAD_LINES = 100


def is_aligned(lines: list[str]) -> bool:
    """Whether these lines are columns, and not one column of sentences."""
    wide_gaps = sum("  " in line.strip() for line in lines) > len(lines) / 2
    return wide_gaps or _agreement(lines, _CELLS[0])[1] >= 0.8


def aligned_grid(lines: list[str]) -> pl.DataFrame:
    head = [line for line in lines[:_HEAD_LINES] if line.strip()]
    cell = max(_CELLS, key=lambda pattern: _agreement(head, pattern)[1])
    width = _agreement(head, cell)[0]
    limits.COLUMNS.check(width)
    limits.CELLS.check(width * len(lines))
    rows = [[text.strip('"') for text in cell.findall(line)] for line in lines]
    full = [index for index, row in enumerate(rows) if len(row) == width]
    # One line above the first full one may be a header with fewer or longer names.
    start = full[0] - (full[0] > 0 and len(rows[full[0] - 1]) > width / 2) if full else 0
    uneven = [index for index in range(start, len(rows)) if len(rows[index]) not in (0, width)]
    if uneven and len((by_gutters := _cut_at_gutters(lines[start:]))[0]) >= width:
        rows[start:] = by_gutters
    elif uneven and uneven[-1] >= (first := full[0] if full else 0):
        index = next(index for index in uneven if index >= first)
        raise ValueError(
            f"Line {index + 1:,} has {len(rows[index])} values where the others have {width}, and "
            "the columns do not line up. Write NA for a missing value, or pass --separator."
        )
    elif uneven:
        start += 1
    rows[:start] = [[line] for line in lines[:start]]
    width = max(map(len, rows))
    padded = [row + [""] * (width - len(row)) for row in rows]
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    return pl.DataFrame(padded, schema=schema, orient="row")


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
