"""Signs of life on standard error during long work."""

import contextlib
import sys
from collections.abc import Callable, Iterator

Advance = Callable[[int, int], None]


@contextlib.contextmanager
def progress_bar(label: str, enabled: bool) -> Iterator[Advance]:
    """Yield `advance(done, total)`, which moves a bar if `enabled`."""
    if not enabled:
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def announce_compilation() -> None:
    """Explain on a terminal, once, the pause while Numba compiles one of our loops."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        pending = True

        def on_start(self, started: event.Event) -> None:
            ours = started.data["dispatcher"].py_func.__module__.startswith("lineal.")
            if ours and self.pending and sys.stderr is not None and sys.stderr.isatty():
                self.pending = False
                print("lineal: compiling for this machine (first use only)...", file=sys.stderr)

        def on_end(self, ended: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())
