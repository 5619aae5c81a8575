"""What each command does: check the destination, run the study, show and save the result."""

import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from lineal.cli import destinations, screen
from lineal.cli.flags import command_line, given
from lineal.progress import progress_bar
from lineal.store.atomic import write_atomically
from lineal.store.model_file import load, save
from lineal.study.fit import Run, run_study
from lineal.study.model import TableModel
from lineal.study.options import Options
from lineal.tables.files.parts import find_parts
from lineal.tables.notes import Notes
from lineal.tables.options import ReadOptions
from lineal.views import terminal
from lineal.views.spreadsheet import write_csv

Flags = dict[str, Any]


def fit(
    file: Path,
    test: Path | None,
    out: Path | None,
    force: bool,
    as_json: bool,
    report: bool,
    flags: Flags,
) -> None:
    options = Options(**flags, verbose=sys.stderr.isatty())
    inputs = [part.path for path in filter(None, [file, test]) for part in find_parts(path)]
    destinations.check_run_folder(out, inputs, force, report)
    command = command_line(file, flags | given({"test": test}))
    _deliver(run_study(file, test, options), out, _run_name(file), as_json, report, command)


def compare(file: Path, as_json: bool, flags: Flags) -> None:
    from lineal.study.compare import compare
    from lineal.views.comparison import comparison_table

    comparison = compare(file, Options(**flags, verbose=sys.stderr.isatty()))
    if as_json:
        screen.show_json(comparison)
    else:
        screen.show(comparison_table(comparison))
    screen.show_messages("warning", comparison.warnings)


def demo(name: str, out: Path | None, force: bool, as_json: bool, report: bool) -> None:
    from sklearn.datasets import load_breast_cancer, load_diabetes

    destinations.check_run_folder(out, [], force, report)
    if name == "diabetes":
        data = load_diabetes(scaled=False)
        target = pl.Series("progression", data.target)
    else:
        data = load_breast_cancer()
        target = pl.Series("diagnosis", data.target_names[data.target])
    table = pl.DataFrame(data.data, schema=list(map(str, data.feature_names)), orient="row")
    options = Options(target=target.name, verbose=sys.stderr.isatty())
    run = run_study(table.with_columns(target), None, options)
    _deliver(run, out, name, as_json, report, f"lineal demo {name}")


def predict(
    model_path: Path, file: Path, ids: list[str], out: Path | None, force: bool, flags: Flags
) -> None:
    model_path = _model_file(model_path)
    if out is not None:
        inputs = [model_path, *(part.path for part in find_parts(file))]
        destinations.check_predictions_file(out, inputs, force)
    model, notes = _load_table_model(model_path), Notes()
    # A bar would draw over predictions that go to the same screen.
    verbose = sys.stderr.isatty() and (out is not None or not sys.stdout.isatty())
    batches = model.prediction_batches(file, ids, ReadOptions(**flags), notes, verbose)
    sink = nullcontext(sys.stdout.buffer) if out is None else write_atomically(out)
    with closing(batches), sink as stream:
        for index, frame in enumerate(batches):
            write_csv(frame, stream, header=index == 0)
    screen.show_messages("note", (d.text for d in notes.decisions if d.text.startswith("skipped")))
    screen.show_messages("warning", notes.warnings)


def evaluate(model_path: Path, file: Path, as_json: bool, flags: Flags) -> None:
    model = _load_table_model(_model_file(model_path))
    evaluation = model.evaluate(file, verbose=sys.stderr.isatty(), **flags)
    if as_json:
        screen.show_json(evaluation)
    else:
        screen.show(terminal.evaluation_verdict(evaluation))
    screen.show_messages("warning", evaluation.warnings)


def _deliver(
    run: Run, out: Path | None, name: str, as_json: bool, with_report: bool, command: str
) -> None:
    model, path = run.model, destinations.make_run_folder(out, name) / destinations.MODEL_FILE
    replaces = path.exists()
    save(model, path)
    if replaces:
        destinations.remove_earlier_report(path.parent)
    report = _write_report(run, path.parent, command) if with_report else None
    if as_json:
        terms = model.summary and model.summary.to_frame("polars").to_dicts()
        extras = {"coefficients": terms, "model_file": str(path), "report_file": report}
        screen.show_json(msgspec.structs.asdict(model.study) | extras)
    else:
        screen.show(terminal.verdict(model.study), "")
        if model.summary is not None:
            screen.show(terminal.plain(str(model.summary)), "", wrap=False)
        screen.show(terminal.closing_line(model.study, str(path)), wrap=False)
        if report:
            screen.show(terminal.plain(f"The report is {report}"), wrap=False)
    screen.show_messages("warning", model.study.warnings)


def _write_report(run: Run, folder: Path, command: str) -> str:
    with progress_bar("Writing the report", sys.stderr.isatty()):
        from lineal.study.diagnosis import diagnose  # only a report needs these slow imports
        from lineal.views.report import render_report

        page = render_report(run.model.study, diagnose(run), command)
    with write_atomically(path := folder / destinations.REPORT_FILE) as file:
        file.write(page.encode(errors="replace"))
    return str(path)


def _run_name(file: Path) -> str:
    """The name of the file or folder, or for a glob that of the folder that it searches."""
    return next(path for path in (file, *file.parents) if path.exists()).absolute().stem


def _model_file(path: Path) -> Path:
    return path / destinations.MODEL_FILE if path.is_dir() else path


def _load_table_model(path: Path) -> TableModel:
    model = load(path)
    if not isinstance(model, TableModel):
        raise ValueError(
            f"{path} holds a bare {type(model).__name__}, which knows nothing of columns. "
            "Use it from Python, or make a model with `lineal fit` or `fit_table`."
        )
    return model
