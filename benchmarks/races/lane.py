"""The supervisor's end of a worker process: ask for a fit, and cut it off if it runs too long."""

import json
import os
import select
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from .packages import python_for

COMPILING_SECONDS = {"skglm": 20}  # on top of the cap, for its first fit in every process


class TooSlow(Exception):
    """A fit was still running at the cap."""


class Crashed(Exception):
    """The worker died. The message is its last line of output."""


class Lane:
    def __init__(self, folder, entry):
        self.grace = COMPILING_SECONDS.get(entry.package, 0)
        python = python_for(entry.package)
        self.scratch = tempfile.TemporaryDirectory()
        self.log = folder / f"{entry.name}.log"
        arguments = [folder, entry.package, json.dumps(entry.options)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [python, "-m", f"{__package__}.worker", *arguments],
                cwd=Path(__file__).parents[1],
                env=os.environ | {"TMPDIR": self.scratch.name},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,  # a buffer would hide waiting lines from select
                start_new_session=True,  # so that R and its forks end with the worker
            )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        self.scratch.cleanup()

    def fit(self, tol, cap=None, weigh=False):
        with suppress(BrokenPipeError):  # reading reports the crash
            self.process.stdin.write(json.dumps({"tol": tol, "weigh": weigh}).encode() + b"\n")
        self._read()  # the clock has started
        if not select.select([self.process.stdout], [], [], cap and cap + self.grace)[0]:
            raise TooSlow
        self._read()  # the clock has stopped
        self.grace = 0
        return json.loads(self._read())

    def _read(self):
        if not (line := self.process.stdout.readline()):
            last_line = self.log.read_text().strip().rpartition("\n")[2]
            raise Crashed(f"{last_line} (see {self.log})")
        return line
