"""A file, a folder of files or a data frame, to a table of named cells."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from lineal.tables.files.formats import Reading, checked, naming, read_bytes
from lineal.tables.files.frames import from_frame
from lineal.tables.files.parts import find_parts, is_many, stacked
from lineal.tables.files.pieces import Piece
from lineal.tables.notes import Notes
from lineal.tables.table import Table

# A path, a polars frame or a pandas frame. pandas is not a dependency, so it goes unnamed.
Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Any


def read_table(source: Source, reading: Reading, notes: Notes) -> Table:
    if not isinstance(source, str | os.PathLike):
        return with_rows(checked(Table(from_frame(source))))
    path = Path(source)
    if is_many(path):
        return with_rows(_read_parts(path, reading, notes))
    with naming(path.name):
        return with_rows(checked(read_bytes(path.read_bytes(), reading, notes)))


def with_rows(table: Table) -> Table:
    if not len(table):
        raise ValueError("The table has no rows of data.")
    return table


def _read_parts(path: Path, reading: Reading, notes: Notes) -> Table:
    frames: list[pl.DataFrame] = []
    skipped, rows = [], 0
    for part in find_parts(path):
        table = Piece(part, reading).read(notes, frames[0].columns if frames else None)
        frames += [table.cells] if len(table) else []
        skipped.append(rows + table.skipped)
        rows += len(table)
    with naming(str(path)):
        cells = stacked(frames) if frames else pl.DataFrame()
    return Table(cells, table.separator, skipped=np.concatenate(skipped))
