"""A table in pieces, with a seeded and bounded sample of its cells."""

import functools
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from lineal.engine.matrices.dask_rows import Chain
from lineal.study.streamed.jobs import Jobs
from lineal.tables import limits
from lineal.tables.files.formats import Reading
from lineal.tables.files.parts import add_notes, find_parts, stacked
from lineal.tables.files.pieces import Piece, cut
from lineal.tables.files.sources import Source, with_rows
from lineal.tables.names import find_column
from lineal.tables.notes import Notes, count
from lineal.tables.table import Indices, Table

PIECE_BYTES = 64_000_000
SAMPLE_CELLS = 2_000_000
_FEWEST_SAMPLED, _MOST_SAMPLED = 2_000, 100_000
# Until the pieces' lengths are known, their rows are numbered this far apart.
_STRIDE = 1 << 32


class Sample(NamedTuple):
    """Some rows' cells, and the rows' places in the table, counted from 0."""

    cells: pl.DataFrame
    places: Indices

    @classmethod
    def of(cls, cells: pl.DataFrame, rows: Indices, start: int) -> Self:
        # A copy of each column, since a selection of text would keep the whole piece alive.
        chosen = pl.DataFrame([_compact(column) for column in cells[rows]])
        return cls(chosen, start + rows)

    def then(self, other: Self) -> Self:
        cells = stacked([self.cells, other.cells])
        return type(self)(cells, np.concatenate([self.places, other.places]))

    def named(self, columns: list[str]) -> Self:
        return self._replace(cells=_named(self.cells, columns))


@dataclass(frozen=True, kw_only=True)
class Stream:
    """`sample` is random. `evidence` adds the rows that tell what a column is, however rare."""

    pieces: list[Piece]
    starts: list[int]  # of each piece's rows in the table
    rows: int
    skipped: Indices  # as in a `Table`
    sample: Sample
    evidence: Table

    def chains(self, names: list[str] | None = None) -> list[Chain]:
        """Each gives a piece's `Table`, under these names or else its own."""
        columns = self.evidence.cells.columns
        return [Chain().then(_read, piece, columns, names or columns) for piece in self.pieces]


def sample_share(n_rows: float, n_columns: int) -> float:
    """The share of the rows that a sample takes."""
    wanted = min(max(SAMPLE_CELLS // n_columns, _FEWEST_SAMPLED), _MOST_SAMPLED)
    return min(1.0, wanted / max(n_rows, 1))


def open_stream(
    source: Source, reading: Reading, jobs: Jobs, notes: Notes, seed: int = 0, target: str = ""
) -> Stream:
    """Read every piece once. The evidence has every value of `target`, if those are few."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError("Streaming needs a file, folder or glob, and this is a frame.")
    # Workers do not share our working folder.
    parts = [part._replace(path=part.path.absolute()) for part in find_parts(Path(source))]
    with jobs.phase("Listing the parts"):
        cuts = jobs.each([Chain().then(cut, part, reading, PIECE_BYTES) for part in parts])
    pieces = [piece for pieces in cuts for piece in pieces]
    with jobs.phase("Sampling the table"):
        headings = (jobs.each([Chain().then(_heading, piece)]) for piece in pieces)
        heading = with_rows(next((found[0] for found in headings if found), Table()))
        columns = heading.cells.columns
        name = target and find_column(target, columns, "--target")
        share = sample_share(sum(piece.rows for piece in pieces), len(columns))
        chains = [
            Chain().then(_look, piece, columns, name, share, [seed, index], index * _STRIDE)
            for index, piece in enumerate(pieces)
        ]
        seen = jobs.total(chains, functools.partial(_joined, name))
    both = seen.sample.then(seen.witnesses)
    evidence = both.cells[np.unique(both.places, return_index=True)[1]]
    add_notes(notes, seen.notes)
    basis = "all rows" if share == 1 else f"a sample of {count(len(evidence), 'row')}"
    notes.decide(f"streamed {count(len(parts), 'file')}; columns judged on {basis}", "--no-stream")
    starts = np.cumsum([0, *seen.lengths])

    def in_table(places: Indices) -> Indices:
        return np.asarray(starts[places // _STRIDE] + places % _STRIDE)

    return Stream(
        pieces=[piece for piece, length in zip(pieces, seen.lengths, strict=True) if length],
        starts=np.unique(starts).tolist(),
        rows=sum(seen.lengths),
        skipped=in_table(seen.skipped),
        sample=seen.sample._replace(places=in_table(seen.sample.places)),
        evidence=Table(evidence, heading.separator),
    )


class _Seen(NamedTuple):
    lengths: list[int]
    skipped: Indices
    notes: Notes
    sample: Sample
    witnesses: Sample


def _heading(piece: Piece) -> Table | None:
    if not len(table := piece.read(Notes())):
        return None
    return Table(Sample.of(table.cells, np.arange(1), 0).cells, table.separator)


def _read(piece: Piece, file_columns: list[str], columns: list[str]) -> Table:
    table = piece.read(Notes(), file_columns)
    return replace(table, cells=_named(table.cells, columns))


def _named(cells: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    return cells.rename(dict(zip(cells.columns, columns, strict=True)))


def _look(
    piece: Piece, columns: list[str], target: str, share: float, seed: list[int], start: int
) -> _Seen:
    notes = Notes()
    table = piece.read(notes, columns)
    cells = table.cells
    drawn = np.flatnonzero(np.random.default_rng(seed).random(len(cells)) < share)
    samples = (Sample.of(cells, rows, start) for rows in (drawn, _witnesses(cells, target)))
    return _Seen([len(cells)], start + table.skipped, notes, *samples)


def _joined(target: str, left: _Seen, right: _Seen) -> _Seen:
    notes = Notes()
    for each in left, right:
        add_notes(notes, each.notes)
    cells, places = left.witnesses.then(right.witnesses)
    kept = _witnesses(cells, target)
    return _Seen(
        left.lengths + right.lengths,
        np.concatenate([left.skipped, right.skipped]),
        notes,
        left.sample.then(right.sample),
        Sample(cells[kept], places[kept]),
    )


def _witnesses(cells: pl.DataFrame, target: str) -> Indices:
    """Rows that show a column to be neither empty nor constant, and each class of the target."""
    if cells.is_empty():
        return np.arange(0)
    first = pl.all().drop_nulls().first()
    tests = pl.all().is_not_null(), pl.all().is_null(), (pl.all() != first).fill_null(False)
    rows = [row for test in tests for row in cells.select(test.arg_max()).row(0)]
    if target:
        rows += cells[target].arg_unique().head(limits.CLASSES.most + 1).to_list()
    return np.unique(rows)


def _compact(column: pl.Series) -> pl.Series:
    return column + "" if column.dtype == pl.String else column
