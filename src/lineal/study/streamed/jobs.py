"""Where a streamed job's tasks run: on a cluster, or else on this process's threads."""

import contextlib
import itertools
import logging
import operator
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dask
import joblib

import lineal
from lineal.engine import threads
from lineal.engine.matrices.dask_rows import Chain, branches, merged, total
from lineal.progress import Advance, progress_bar

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 30


class Jobs:
    """Tasks on local threads. This opens no port."""

    def __init__(self, cleanup: contextlib.ExitStack, verbose: bool) -> None:
        self.cleanup, self.verbose = cleanup, verbose
        self._advance: Advance = lambda done, total: None
        self._done, self._planned = itertools.count(1), 0

    @property
    def width(self) -> int:
        """How many tasks run at once."""
        return threads.count()

    @contextlib.contextmanager
    def phase(self, label: str) -> Iterator[None]:
        """Show the pieces that are done, of all the passes that have begun in this phase."""
        self._done, self._planned = itertools.count(1), 0
        with progress_bar(label, self.verbose) as self._advance:
            yield

    def total(self, chains: Sequence[Chain], combine: Callable[[Any, Any], Any]) -> Any:
        self._planned += len(chains)
        return self._total(chains, combine)

    def each(self, chains: Sequence[Chain]) -> list[Any]:
        """The chains' results in order, but for those that are None."""
        return self.total([chain.then(_listed) for chain in chains], operator.add) or []

    def in_turn(self, chains: Sequence[Chain]) -> Iterator[Any]:
        """The same, with only a few results in memory at once."""
        self._planned, step = self._planned + len(chains), 4 * self.width
        for start in range(0, len(chains), step):
            some = [chain.then(_listed) for chain in chains[start : start + step]]
            yield from self._total(some, operator.add) or []

    def kept(self, chains: Sequence[Chain], n_bytes: int) -> Sequence[Chain]:
        """Chains that give the same results from temporary files, if the disk has room."""
        if n_bytes > shutil.disk_usage(tempfile.gettempdir()).free / 2:
            return chains
        folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lineal-")))
        paths = [folder / str(index) for index in range(len(chains))]
        saved = self.each([chain.then(_save, paths[index]) for index, chain in enumerate(chains)])
        return [Chain().then(joblib.load, path, "r") for path in saved]

    def _total(self, chains: Sequence[Chain], combine: Callable[[Any, Any], Any]) -> Any:
        return total([chain.then(self._tick) for chain in chains], combine)

    def _tick(self, result: Any = None) -> Any:
        self._advance(next(self._done), self._planned)
        return result


class ClusterJobs(Jobs):
    def __init__(self, cleanup: contextlib.ExitStack, verbose: bool, client: Any) -> None:
        super().__init__(cleanup, verbose)
        self.client = client

    @property
    def width(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def kept(self, chains: Sequence[Chain], n_bytes: int) -> Sequence[Chain]:
        """Workers keep the results, on their own disks where memory is short."""
        return [Chain([task]) for task in self.client.persist([chain.task() for chain in chains])]

    def _total(self, chains: Sequence[Chain], combine: Callable[[Any, Any], Any]) -> Any:
        from distributed import as_completed

        parts = [chain.task() for chain in chains]
        # Watching the parts themselves would keep all their results alive.
        marks = [Chain([part]).then(_finished).task() for part in parts]
        futures = self.client.compute([*marks, *branches(parts, combine)])
        for mark in as_completed(futures[: len(marks)]):
            if mark.status != "finished":
                mark.result()
            self._tick()
        return merged(combine, *self.client.gather(futures[len(marks) :]))


@contextlib.contextmanager
def start_jobs(scheduler: str | None, verbose: bool) -> Iterator[Jobs]:
    """Use the cluster at this address, or else the active client, or else local threads."""
    with contextlib.ExitStack() as cleanup, threads.using(None):
        client = getattr(dask.base.get_scheduler(), "__self__", None)
        if scheduler is not None:
            client = cleanup.enter_context(_connected(scheduler))
        if hasattr(client, "nthreads"):
            yield ClusterJobs(cleanup, verbose, client)
        else:
            cleanup.enter_context(dask.config.set(scheduler="threads"))
            yield Jobs(cleanup, verbose)


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError
    from distributed.utils import silence_logging_cmgr

    with silence_logging_cmgr(logging.CRITICAL):
        try:
            client = Client(address, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise ValueError(f"Cannot reach a Dask scheduler at {address}. {error}") from None
        with client:
            try:
                _check_workers(client, address)
                yield client
            except KilledWorker:
                raise ValueError(
                    f"The workers of {address} died again and again on one piece of the table. "
                    "Give them more memory or fewer threads."
                ) from None
            except (CancelledError, CommClosedError):
                raise ValueError(f"Lost the connection to the scheduler at {address}.") from None


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise ValueError(f"The scheduler at {address} has no workers.") from None

    def version() -> Any:  # Nested, so that a worker needs no lineal to run it.
        return find_spec("lineal") and __import__("lineal").__version__

    for worker, found in client.run(version).items():
        if found != lineal.__version__:
            raise ValueError(
                f"The worker at {worker} has {f'lineal {found}' if found else 'no lineal'}. "
                f"Install lineal[dask]=={lineal.__version__} on every worker."
            )


def _listed(result: Any) -> list[Any]:
    return [result]


def _finished(result: Any) -> None:
    pass


def _save(result: Any, path: Path) -> Path:
    joblib.dump(result, path)
    return path
