"""glmnet, run and timed inside one long-lived R process."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from ..problem import Solution

FAMILIES = {"squared": "gaussian", "logistic": "binomial", "softmax": "multinomial"}
_sessions = {}


def solve(problem, tol, clock, lead_in=0):
    if id(problem) not in _sessions:
        _sessions[id(problem)] = Session(problem, lead_in)
    session = _sessions[id(problem)]
    clock.pid = session.process.pid
    session.ask("collect")
    with clock:
        seconds = float(session.ask(f"fit {tol}"))
    clock.seconds = seconds
    if problem.n_folds:
        clock.extra_bytes = None  # the work was done in forks, which the clock does not see
    session.ask("write")
    weights = session.read("weights").reshape(-1, len(problem.alphas), problem.X.shape[1] + 1)
    weights = weights.transpose(1, 0, 2)
    held_out = session.read("held_out") if problem.n_folds else None
    return Solution(weights[:, :, 1:], weights[:, :, 0], held_out)


class Session:
    """Arrays travel as files of doubles, and requests as lines of text."""

    def __init__(self, problem, lead_in):
        self.problem = problem  # keeps its id from being reused
        self.folder = tempfile.TemporaryDirectory()
        X = problem.by_columns
        arrays = {"x": X.data, "i": X.indices, "p": X.indptr} if sparse.issparse(X) else {"x": X.T}
        arrays |= {"shape": X.shape, "y": problem.y}
        arrays |= {"lead_in": problem.lead_in(lead_in), "lambda": problem.alphas}
        if problem.n_folds:
            arrays["fold_sizes"] = [len(test) for _, test in problem.splits]
        for name, values in arrays.items():
            np.asarray(values, dtype=float).tofile(Path(self.folder.name, name))
        settings = [FAMILIES[problem.loss], problem.l1_ratio, problem.intercept, os.cpu_count()]
        self.process = subprocess.Popen(
            ["Rscript", Path(__file__).with_suffix(".R"), *map(str, settings)],
            cwd=self.folder.name,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, request):
        print(request, file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise RuntimeError("glmnet failed, or ended its path early")
        return answer

    def read(self, name):
        return np.fromfile(Path(self.folder.name, name))
