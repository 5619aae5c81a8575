"""Runs one entry on one problem, in that entry's environment, one fit per request.

Requests and answers are lines of JSON. The worker reports objectives and judges nothing.
"""

import importlib
import json
import os
import sys
import warnings
from pathlib import Path

from .clock import Clock
from .store import load_problem


def serve(folder, package, options):
    # Libraries print, some from C, so answers get the real standard output to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    entrant = importlib.import_module(f"{__package__}.entrants.{package.replace('-', '_')}")
    problem = load_problem(Path(folder))
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        request = json.loads(line)
        clock = Clock(request["weigh"], on_edge=lambda: print(file=answers, flush=True))
        solution = entrant.solve(problem, request["tol"], clock, **json.loads(options))
        answer = {
            "seconds": clock.seconds,
            "extra_bytes": clock.extra_bytes,
            "objectives": problem.objectives(solution).tolist(),
            "held_out": solution.held_out.tolist() if problem.n_folds else None,
        }
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
