"""Wall time and peak extra memory of a block of code."""

import ctypes
import gc
import re
import time
from contextlib import suppress
from pathlib import Path


class Clock:
    """Entrants wrap their fit in `with clock:`, leaving changes of layout outside.

    Memory is the growth of the resident set, so it counts native allocations too. It is None
    where Linux's /proc is missing. `pid` names another process that does the work. `on_edge` is
    called just outside both ends of the block, so that a supervisor can cap the fit alone.
    """

    def __init__(self, weigh=False, on_edge=lambda: None):
        self.weigh, self.on_edge = weigh, on_edge
        self.pid = "self"
        self.seconds = self.extra_bytes = self._resident = None

    def __enter__(self):
        if self.weigh:
            gc.collect()
            with suppress(OSError, AttributeError):
                # Freed pages that the allocator still holds would hide the next allocations.
                ctypes.CDLL("libc.so.6").malloc_trim(0)
                Path(f"/proc/{self.pid}/clear_refs").write_text("5")  # resets the peak
                self._resident = self._status("VmRSS")
        self.on_edge()
        self._start = time.perf_counter()

    def __exit__(self, *exception):
        self.seconds = time.perf_counter() - self._start
        self.on_edge()
        if self._resident is not None:
            self.extra_bytes = max(self._status("VmHWM") - self._resident, 0)

    def _status(self, field):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(re.search(rf"{field}:\s+(\d+)", status)[1])
