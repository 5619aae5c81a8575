"""A table that is never in memory whole: it is read piece by piece, here or on a cluster.

Every decision is made by the code for small tables, from a sample. Every fit and score is a sum
over all rows.

jobs       where tasks run, and their progress
stream     a path          ->  pieces, and a sample of their cells
placement  a piece's rows  ->  each one's fold, or the test rows
census     all pieces      ->  counts, every level, and samples of training and test rows
scores     all test rows   ->  scores, from sums
design     all of those    ->  rows to fit
new_table  a schema        ->  the pieces of another table, in its terms
"""

import os
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from lineal.tables.files.parts import find_parts, is_many
from lineal.tables.files.pieces import decoded_bytes
from lineal.tables.files.sources import Source
from lineal.tables.options import ReadOptions

if TYPE_CHECKING:
    from lineal.study.streamed.jobs import Jobs

# A table in memory takes several times this at its peak.
MOST_BYTES = 500_000_000


def jobs_for(
    source: Source, options: ReadOptions, verbose: bool
) -> "AbstractContextManager[Jobs | None]":
    """Where to stream the table, or None if it is to be read into memory.

    The choice rests on the table alone, so a split repeats on any machine.
    """
    asked = options.stream or options.scheduler is not None
    if not asked and (options.no_stream or _size(source) <= MOST_BYTES):
        return nullcontext()
    if not all(map(find_spec, ("dask", "distributed"))):
        cause = "Streaming" if asked else f"A table of over {MOST_BYTES // 10**6} MB"
        cure = "" if asked else " Or pass --no-stream to read it into memory."
        raise ValueError(f"{cause} needs Dask. Install it with: pip install 'lineal[dask]'{cure}")
    from lineal.study.streamed.jobs import start_jobs

    return start_jobs(options.scheduler, verbose)


def _size(source: Source) -> int:
    if not isinstance(source, str | os.PathLike):
        return 0
    if is_many(path := Path(source)):
        files = [part.path for part in find_parts(path)]
        return sum(decoded_bytes(file) or file.stat().st_size for file in files)
    return decoded_bytes(path) if path.is_file() else 0  # A pipe can be read only once.
