"""A folder or a glob as one table. Each file in it is a part, and all have the same columns."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from lineal.tables.notes import Notes, listing

_SUFFIXES = {".parquet", ".parq", ".pq", ".csv", ".tsv"}
_MOST_NOTES = 12


class Part(NamedTuple):
    """`labels` are the columns that folders such as `year=2024` stand for."""

    path: Path
    labels: dict[str, str]

    def labelled(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells.with_columns(
            pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pl.String).alias(name)
            for name, value in self.labels.items()
            if name not in cells.columns
        )


def is_many(path: Path) -> bool:
    return path.is_dir() or (not path.exists() and glob.escape(str(path)) != str(path))


def find_parts(path: Path) -> list[Part]:
    """The files in order of their paths. A plain file is its own one part."""
    if not is_many(path):
        path.stat()
        return [Part(path, {})]
    matches = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    root = next(each for each in (path, *path.parents) if each.is_dir())
    files = {
        file
        for match in matches
        for file in (_tables_in(match) if match.is_dir() else [match])
        # Writers keep their markers and drafts under such names.
        if not any(name.startswith((".", "_")) for name in file.relative_to(root).parts)
    }
    if not files:
        raise ValueError(f"There is no Parquet or CSV file in {path}.")
    return [Part(file, _labels(file.relative_to(root))) for file in sorted(files)]


def in_order_of(columns: Sequence[str], cells: pl.DataFrame) -> pl.DataFrame:
    """A part's cells under the table's `columns`."""
    own, wanted = set(cells.columns), set(columns)
    if absent := [name for name in columns if name not in own]:
        raise ValueError(f"It lacks the column {listing(absent)}, which the first part has.")
    if extra := [name for name in cells.columns if name not in wanted]:
        raise ValueError(f"It has the column {listing(extra)}, which the first part lacks.")
    return cells[list(columns)]


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One under another, in types that hold them all. An empty column has no say in that."""
    filled = {cells.name for frame in frames for cells in frame if cells.count()}
    frames = [
        frame.with_columns(
            pl.lit(None).alias(cells.name)
            for cells in frame
            if cells.name in filled and not cells.count()
        )
        for frame in frames
    ]
    return pl.concat(frames, how="vertical_relaxed")


def add_notes(notes: Notes, more: Notes) -> None:
    """Many parts have much the same to say, so only the first few distinct things are kept."""
    notes.decisions = list(dict.fromkeys(notes.decisions + more.decisions))[:_MOST_NOTES]
    notes.warnings = list(dict.fromkeys(notes.warnings + more.warnings))[:_MOST_NOTES]


def _tables_in(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    return [
        Path(within, name)
        for within, _, names in os.walk(folder, onerror=refuse, followlinks=True)
        for name in names
        if Path(name.lower().removesuffix(".gz")).suffix in _SUFFIXES
    ]


def _labels(relative: Path) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in relative.parts[:-1] if "=" in folder)
    return {unquote(name): unquote(value) for name, _, value in pairs}
