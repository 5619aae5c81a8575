"""The commands and their own arguments. `actions` does the work."""

import functools
import gc
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal

import typer

import lineal
from lineal.cli.flags import (
    COLUMNS,
    EVERY_MODEL,
    MODEL,
    READING,
    SPLIT,
    STREAMING,
    given,
    with_flags,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="Delimited text, xlsx, Parquet or LIBSVM; or a folder or glob of parts.",
    ),
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model.json, or the folder that holds it.")
]
RunFolder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where to save. By default a new folder in lineal-runs."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace what is at --out.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write no report.html.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@functools.cache
def _actions() -> ModuleType:
    """The heavy imports. They make no garbage, so the collector would only slow them down."""
    gc.disable()
    _import_sklearn_alone()
    from lineal.cli import actions

    gc.freeze()
    gc.enable()
    return actions


def _import_sklearn_alone() -> None:
    """scikit-learn loads pandas wherever it is installed, though a command has no use for it."""
    if "pandas" in sys.modules:
        return
    sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        import_module("sklearn")
    finally:
        del sys.modules["pandas"]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lineal {lineal.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Linear models, from a table as it was saved to a tuned, scored model. Try `lineal demo`."""


@app.command()
@with_flags(COLUMNS, MODEL, SPLIT, READING, STREAMING)
def fit(
    file: File,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score on this file, and hold out no rows.")
    ] = None,
    out: RunFolder = None,
    force: Force = False,
    json: Json = False,
    no_report: NoReport = False,
    **flags: Any,
) -> None:
    """Clean, split, tune and score, then refit on all rows and save the model and its report."""
    _actions().fit(file, test, out, force, json, not no_report, given(flags))


@app.command()
@with_flags(COLUMNS, EVERY_MODEL, SPLIT, READING)
def compare(file: File, json: Json = False, **flags: Any) -> None:
    """Score linear models, nearest neighbours and a small network on the same folds."""
    _actions().compare(file, json, given(flags))


@app.command()
@with_flags(READING, STREAMING)
def predict(
    model: ModelFile,
    file: File,
    id: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A column to copy. Repeats.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="In place of stdout.")] = None,
    force: Force = False,
    **flags: Any,
) -> None:
    """Write one prediction for each row, as CSV."""
    _actions().predict(model, file, id or [], out, force, given(flags))


@app.command()
@with_flags(READING, STREAMING)
def evaluate(model: ModelFile, file: File, json: Json = False, **flags: Any) -> None:
    """Score a model on labelled rows."""
    _actions().evaluate(model, file, json, given(flags))


@app.command()
def demo(
    name: Annotated[Literal["breast-cancer", "diabetes"], typer.Argument()] = "breast-cancer",
    out: RunFolder = None,
    force: Force = False,
    json: Json = False,
    no_report: NoReport = False,
) -> None:
    """Do the whole job on a bundled data set."""
    _actions().demo(name, out, force, json, not no_report)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in one message and exit status 1."""
    try:
        app(arguments, prog_name="lineal")
    except (ValueError, OSError, MemoryError) as error:
        from lineal.cli.screen import show_error

        show_error(error)
        sys.exit(1)
