"""One race at one seed and scale, remembering on disk what is slow to find out."""

from dataclasses import asdict, replace
from math import inf
from pathlib import Path

from . import store
from .lineups import LINEAL
from .measure import Optimum, Result, find_optimum, measure

CACHE = Path(__file__).resolve().parents[1] / ".cache"
CONTENDER = 1.5  # peers within this factor of the fastest are timed in every run
GIVE_UP = 2.0  # a fit this many times slower than the fastest peer is cut off
SHORTEST_CAP, LONGEST_CAP = 0.5, 30.0  # seconds


class Heat:
    def __init__(self, race, seed=0, scale=1.0):
        self.race = race
        self.folder = CACHE / f"{race.name}-seed{seed}-scale{scale:g}"
        if not store.has_problem(self.folder):
            store.save_problem(self.folder, race.problem(seed, scale))
        self.known = _recall(self.folder)
        # Other seeds and shapes start from what the standard heat found.
        self.hints = _recall(CACHE / f"{race.name}-seed0-scale1") | self.known

    def problem(self):
        return store.load_problem(self.folder)

    def optimum(self):
        path = self.folder / "optimum.json"
        if not path.exists():
            store.write_json(path, asdict(find_optimum(self.folder, self.race.referee)))
        return Optimum(**store.read_json(path))

    def time_lineal(self):
        return measure(self.folder, LINEAL, self.optimum(), tol=None, calibrate=False)

    def time_peers(self, everyone=False):
        """Time the contenders and any peer not yet known, and recall the rest."""
        optimum, results = self.optimum(), []
        for entry in self.race.peers:
            if everyone or self._may_contend(entry):
                results.append(self._time(entry, optimum, patient=everyone))
            elif entry.name in self.known:
                results.append(replace(self.known[entry.name], remembered=True))
        return results

    def _may_contend(self, entry):
        if not (hint := self.hints.get(entry.name)):
            return True
        return hint.status != "inaccurate" and hint.seconds <= CONTENDER * _fastest(self.hints)

    def _time(self, entry, optimum, patient):
        hint, known = self.hints.get(entry.name), self.known.get(entry.name)
        cap = min(max(GIVE_UP * _fastest(self.known), SHORTEST_CAP), LONGEST_CAP)
        result = measure(
            self.folder,
            entry,
            optimum,
            tol=(hint and hint.tol) or entry.tol,
            calibrate=not (known and known.status == "accurate"),
            cap=LONGEST_CAP if patient or (hint and hint.status == "accurate") else cap,
        )
        if result.status not in ("skipped", "failed"):
            self._remember(result)
        return result

    def _remember(self, result):
        # One run on a busy machine must not drop a peer from the contenders for good.
        known = self.known.get(result.name)
        if known and known.status == result.status == "accurate" and known.tol == result.tol:
            result = replace(result, seconds=min(result.seconds, known.seconds))
        self.known[result.name] = result
        records = {name: asdict(each) for name, each in self.known.items()}
        store.write_json(self.folder / "peers.json", records)


def _recall(folder):
    return {name: Result(**kept) for name, kept in store.read_json(folder / "peers.json").items()}


def _fastest(results):
    return min(
        (each.seconds for each in results.values() if each.status == "accurate"), default=inf
    )
