"""A pair of times, and how to take them."""

import time
from dataclasses import dataclass

MIN_RUNS, LONG_RUN_SECONDS = 3, 0.25
# Idle BLAS and OpenMP threads spin for about this long, and would slow whatever is timed next.
REST_SECONDS = 0.1


@dataclass
class Comparison:
    cell: str
    method: str
    ours: float
    theirs: float | None  # None where there is no counterpart
    note: str = ""
    wrong: bool = False  # lineal failed, or its answer is not as good

    @property
    def speedup(self):
        return self.theirs / self.ours if self.theirs and not self.wrong else None


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def best_time(call, budget):
    """The best of the runs that fit in `budget` seconds. The caller has warmed `call` up."""
    time.sleep(REST_SECONDS)
    times = [timed(call)[0]]
    while sum(times) < budget or (len(times) < MIN_RUNS and min(times) < LONG_RUN_SECONDS):
        times.append(timed(call)[0])
    return min(times)


def compare(cell, method, ours, theirs, budget, **remarks):
    return Comparison(cell, method, best_time(ours, budget), best_time(theirs, budget), **remarks)
