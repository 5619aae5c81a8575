"""Threads: our own pool over row ranges and folds, with BLAS held to one thread meanwhile.

BLAS splits the products of a tall matrix poorly, and Numba's thread layers can abort after a
fork or under concurrent calls. A plain pool over kernels that release the lock does neither.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# A share of work that costs less than this, in multiply-adds, hardly repays waking a thread.
LEAST_SHARE = 7e6
# The caller does this much more than the threads that it wakes, so as not to wait for them.
_HEAD_START = 2e6
_TINY = 2000
_NO_CHANGE = contextlib.nullcontext()


class _Errand:
    """Work that several threads share."""

    is_cancelled = False


_ALONE = _Errand()


class _Caller(threading.local):
    threads = 1
    errand = _ALONE


class _Process:
    """What all threads share. A forked child starts afresh, as it inherits none of them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pool = ThreadPoolExecutor(max(32, os.cpu_count() or 1), thread_name_prefix="lineal")
        self.blas_holders = 0
        self.blas_threads: list[int] = []


_caller = _Caller()
_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Process.__init__(_process))


def count() -> int:
    """How many threads the calling code may use."""
    return _caller.threads


def shares(length: int, cost: float) -> list[slice]:
    """Ranges of `length` items, one for each thread that their total cost is worth."""
    parts = min(count(), length // 2, int(cost / LEAST_SHARE))
    if parts <= 1:
        return [slice(0, length)]
    lead = int(length * _HEAD_START / cost)
    ends = [lead + (length - lead) * part // parts for part in range(1, parts + 1)]
    return [slice(*pair) for pair in pairwise([0, *ends])]


@contextlib.contextmanager
def using(n_jobs: int | None) -> Iterator[None]:
    """Allow `n_jobs` threads. None and -1 mean all that BLAS may use, and -2 all but one."""
    before = _caller.threads
    with _process.lock:
        if _process.blas_holders == 0:
            _process.blas_threads = [library.get_num_threads() for library in _blas()]
            _set_blas([1] * len(_blas()))
        _process.blas_holders += 1
        # BLAS's own setting already reflects affinity, OMP_NUM_THREADS and joblib's limits.
        available = max(_process.blas_threads or [os.cpu_count() or 1])
    try:
        wanted = n_jobs or -1
        if _caller.errand is _ALONE:
            _caller.threads = wanted if wanted > 0 else max(1, available + 1 + wanted)
        yield
    finally:
        _caller.threads = before
        with _process.lock:
            _process.blas_holders -= 1
            if _process.blas_holders == 0:
                _set_blas(_process.blas_threads)


def using_for(X: Any, n_jobs: int | None) -> contextlib.AbstractContextManager[None]:
    """`using`, unless X is an array so small that neither we nor BLAS would share its products."""
    is_tiny = type(X) is np.ndarray and X.size <= _TINY
    return _NO_CHANGE if is_tiny else using(n_jobs)


def lent_to_blas(order: int) -> contextlib.AbstractContextManager[None]:
    """Let BLAS use our threads to factorise a matrix of this order, if that repays waking them."""
    repays = order >= 1000 and count() > 1 and _process.blas_holders == 1
    return _lent_to_blas() if repays else _NO_CHANGE


@contextlib.contextmanager
def _lent_to_blas() -> Iterator[None]:
    # BLAS's threads spin as they wait, so more than there are cores can take minutes.
    _set_blas([min(count(), allowed) for allowed in _process.blas_threads])
    try:
        yield
    finally:
        _set_blas([1] * len(_blas()))


def stop_if_cancelled() -> None:
    """End this thread's work if that of another, begun with it, has failed or been interrupted."""
    if _caller.errand.is_cancelled:
        raise CancelledError


def each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of every item, in order, on the allowed threads. Nested calls are serial."""
    stop_if_cancelled()
    helpers = min(count(), len(items)) - 1
    if helpers <= 0:
        return [function(item) for item in items]

    results: list[Any] = [None] * len(items)
    queue = iter(range(len(items)))
    errand = _Errand()

    def work() -> None:
        before = _caller.threads, _caller.errand
        _caller.threads, _caller.errand = 1, errand
        try:
            for index in queue:
                results[index] = function(items[index])
        except CancelledError:
            pass  # The thread that failed first has the error to report.
        except BaseException:
            errand.is_cancelled = True
            raise
        finally:
            _caller.threads, _caller.errand = before

    futures = [_process.pool.submit(work) for _ in range(helpers)]
    try:
        work()
        for future in futures:
            future.result()
    except BaseException:
        errand.is_cancelled = True  # Also on Ctrl-C: the others stop at their next pass.
        wait(futures)
        raise
    return results


@functools.cache
def _blas() -> list[Any]:
    import scipy.linalg  # noqa: F401  (It brings a second BLAS, which must be loaded to be found.)

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_blas(counts: list[int]) -> None:
    for library, threads in zip(_blas(), counts, strict=True):
        library.set_num_threads(threads)
        # From threadpoolctl 3.8, OpenBLAS ignores other threads until the first one lets go.
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread()
