"""Where output goes, checked before the work starts so that nothing is lost or wasted."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path

MODEL_FILE = "model.json"
REPORT_FILE = "report.html"
_REPORT_MARK = b'<meta name="generator" content="lineal">'
_RUNS = Path("lineal-runs")
_PREDICTIONS_HEADER = re.compile(rb'(.*,)?prediction(,"?probability_.*)?\n')


def check_run_folder(out: Path | None, inputs: Sequence[Path], force: bool, report: bool) -> None:
    if out is None:
        return
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out names a folder, but {out} is a file.")
    _check_not_an_input(out / MODEL_FILE, inputs)
    if (out / MODEL_FILE).exists() and not force:
        raise ValueError(f"{out} holds an earlier model. Pass --force to replace it.")
    if report and (out / REPORT_FILE).exists():
        _check_not_an_input(out / REPORT_FILE, inputs)
        if not force:
            raise ValueError(f"{out} holds a {REPORT_FILE}. Pass --force to replace it.")


def remove_earlier_report(folder: Path) -> None:
    """It describes a model that is being replaced. A page that is not lineal's stays."""
    if (path := folder / REPORT_FILE).is_file():
        with path.open("rb") as file:
            is_ours = _REPORT_MARK in file.read(200)
        if is_ours:
            path.unlink()


def make_run_folder(out: Path | None, name: str) -> Path:
    """`out`, or else a folder that no other run has."""
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
        return out
    _RUNS.mkdir(exist_ok=True)
    stem = f"{name[:50]}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = _RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def check_predictions_file(out: Path, inputs: Iterable[Path], force: bool) -> None:
    """Earlier predictions may be replaced; any other file only with `force`."""
    _check_not_an_input(out, inputs)
    if out.is_file() and not force:
        with out.open("rb") as file:
            header = file.readline(1_000_000)
        if header and not _PREDICTIONS_HEADER.fullmatch(header):
            raise ValueError(f"{out} exists and holds no predictions. Pass --force to replace it.")


def _check_not_an_input(out: Path, inputs: Iterable[Path]) -> None:
    if out.exists() and any(map(out.samefile, inputs)):
        raise ValueError(f"{out} is an input of this command, so it will not be overwritten.")
