"""One entry's result: the loosest tolerance that is accurate enough, and its best time there."""

from dataclasses import dataclass
from math import log10
from typing import Literal

import numpy as np

from .lane import Crashed, Lane, TooSlow
from .packages import Unavailable

ACCURACY = 1e-6
# Folds expose scores, not objectives. Those move with the square root of an objective's error.
HELD_OUT_ACCURACY = 1e-2
OPTIMUM_ACCURACY = ACCURACY / 100
LOOSEST, TIGHTEST = 3, -16  # exponents of ten
MIN_RUNS, MAX_RUNS, ENOUGH_SECONDS = 3, 100, 1.0
LONG_RUN_SECONDS = 1.5  # beyond this, noise matters little and two runs will do


@dataclass
class Result:
    name: str
    status: Literal["accurate", "inaccurate", "too slow", "failed", "skipped"]
    seconds: float | None = None  # a lower bound when too slow
    tol: float | None = None
    excess: float | None = None
    held_out_error: float | None = None
    extra_bytes: int | None = None
    note: str = ""
    remembered: bool = False  # from an earlier run


@dataclass
class Optimum:
    objectives: list[float]
    held_out: list[float] | None

    def excess(self, run):
        excesses = np.divide(run["objectives"], self.objectives) - 1
        if excesses.min() < -OPTIMUM_ACCURACY:
            raise RuntimeError(f"An entrant beat the referee's optimum by {-excesses.min():.1e}.")
        return float(np.maximum(excesses.max(), 0))

    def held_out_error(self, run):
        return self.held_out and float(np.abs(np.divide(run["held_out"], self.held_out) - 1).max())

    def accepts(self, run):
        return self.excess(run) <= ACCURACY and (self.held_out_error(run) or 0) <= HELD_OUT_ACCURACY


def find_optimum(folder, referee):
    with Lane(folder, referee) as lane:
        run = lane.fit(referee.tol and referee.tol * 1e-9)
    return Optimum(run["objectives"], run["held_out"])


def measure(folder, entry, optimum, tol, calibrate, cap=None):
    """Time `entry` at `tol` or, to calibrate it, at the best tolerance found from there."""
    try:
        with Lane(folder, entry) as lane:
            first = lane.fit(tol, cap)
            if tol and (calibrate or not optimum.accepts(first)):
                tol, first = _loosest_tolerance(lane, optimum, tol, first, cap)
            runs = _repeat(lane, tol, first)
    except Unavailable as reason:
        return Result(entry.name, "skipped", note=str(reason))
    except Crashed as reason:
        return Result(entry.name, "failed", note=str(reason))
    except TooSlow:
        return Result(entry.name, "too slow", seconds=cap)
    # A solver that shuffles is judged by its best run if a peer, and lineal by its worst.
    judged = (max if entry.package == "lineal" else min)(runs, key=optimum.excess)
    return Result(
        entry.name,
        "accurate" if optimum.accepts(judged) else "inaccurate",
        seconds=min(run["seconds"] for run in runs),
        tol=tol,
        excess=optimum.excess(judged),
        held_out_error=optimum.held_out_error(judged),
        extra_bytes=runs[1]["extra_bytes"],
    )


def _loosest_tolerance(lane, optimum, tol, run, cap):
    """Step by decades until the verdict changes, then try the half decade between."""
    exponent = round(2 * log10(tol)) / 2
    runs = {exponent: run}
    started_accurate = optimum.accepts(run)
    step = 1 if started_accurate else -1
    while optimum.accepts(run) == started_accurate and TIGHTEST <= exponent + step <= LOOSEST:
        exponent += step
        run = runs[exponent] = lane.fit(10.0**exponent, cap)
    if optimum.accepts(run) != started_accurate:
        between = exponent - step / 2
        runs[between] = lane.fit(10.0**between)
    best = max((each for each in runs if optimum.accepts(runs[each])), default=exponent)
    return 10.0**best, runs[best]


def _repeat(lane, tol, first):
    """The first run warms the process, and memory is weighed on the second."""
    runs = [first, lane.fit(tol, weigh=True)]
    while len(runs) < MAX_RUNS and runs[-1]["seconds"] < LONG_RUN_SECONDS:
        if len(runs) >= MIN_RUNS and sum(run["seconds"] for run in runs[1:]) > ENOUGH_SECONDS:
            break
        runs.append(lane.fit(tol))
    return runs
