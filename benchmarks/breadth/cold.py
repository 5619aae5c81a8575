"""Whole new processes: with compiled code cached, and for the first time ever."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .timing import Comparison, timed

COMMAND = Path(sys.executable).with_name("lineal")
REPEATS = 3
SMALL_FIT = """
import numpy as np
from {module} import {estimator}
X = np.random.default_rng(0).standard_normal((200, 5))
y = (X[:, 0] + np.sin(9 * X[:, 1]) > 0).astype(int)
{estimator}().fit(X, y).predict(X)
"""


def new_process(cell, estimator):
    commands = [_small_fit(module, estimator) for module in ("lineal", "sklearn.linear_model")]
    yield Comparison(cell, "new process", *map(_warm_seconds, commands))


def show_help(cell):
    yield Comparison(cell, "new process", _warm_seconds([COMMAND, "--help"]), None)


def first_fit(cell, estimator):
    yield Comparison(cell, "first ever", _seconds(_small_fit("lineal", estimator), cold=True), None)


def first_demo(cell):
    yield Comparison(cell, "first ever", _seconds([COMMAND, "demo"], cold=True), None)


def _small_fit(module, estimator):
    return [sys.executable, "-c", SMALL_FIT.format(module=module, estimator=estimator)]


def _warm_seconds(command):
    return min(_seconds(command, cold=False) for _ in range(REPEATS))


def _seconds(command, cold):
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {})
        options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
        seconds, process = timed(lambda: subprocess.run(command, check=False, **options))
    if process.returncode:
        raise RuntimeError(process.stderr.strip().rpartition("\n")[2])
    return seconds
