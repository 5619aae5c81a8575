"""The flags that commands share, in groups. Each becomes the study option of the same name."""

import shlex
from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

_Command = TypeVar("_Command", bound=Callable[..., None])
Model = Literal[
    "ols", "ridge", "lasso", "elastic-net", "logistic", "sgd", "perceptron", "adaline", "mlp"
]


def _group(panel: str, **flags: tuple[Any, str | None, str]) -> list[Parameter]:
    """Each flag is its type, the name of its value and its help."""
    parameters = []
    for name, (kind, metavar, text) in flags.items():
        option = typer.Option(
            f"--{name.replace('_', '-')}", metavar=metavar, help=text, rich_help_panel=panel
        )
        annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    return parameters


def with_flags(*groups: list[Parameter]) -> Callable[[_Command], _Command]:
    """Give a command these flags, which it receives as its `**flags`."""

    def decorate(command: _Command) -> _Command:
        own = signature(command)
        named = [each for each in own.parameters.values() if each.kind != Parameter.VAR_KEYWORD]
        shared = [flag for group in groups for flag in group]
        command.__signature__ = own.replace(parameters=named + shared)  # type: ignore[attr-defined]
        return command

    return decorate


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user passed. The study's options hold the defaults."""
    return {name: value for name, value in flags.items() if value is not None}


def command_line(file: Path, flags: dict[str, Any]) -> str:
    """The `lineal fit` command that has these flags, quoted for a shell."""
    words = ["lineal", "fit", f"./{file}" if str(file).startswith("-") else str(file)]
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return shlex.join(words)


COLUMNS = _group(
    "Columns",
    target=(str, "NAME", "The column to predict: its name, its position, or 'last'."),
    task=(Literal["regression", "classification"], "TASK", "regression or classification."),
    positive=(str, "LABEL", "The class that counts as positive."),
    drop=(list[str], "NAME", "Leave a column out. Repeats, like all that follow."),
    keep=(list[str], "NAME", "Use a column that looks like an identifier."),
    numeric=(list[str], "NAME", "Use a column as a plain number."),
    categorical=(list[str], "NAME", "Use a column as a category."),
    text=(list[str], "NAME", "Use a column as prose."),
    date=(list[str], "NAME", "Use a column as a date."),
    id=(list[str], "NAME", "Leave a column out, and copy it into predictions."),
)
MODEL = _group(
    "Model",
    model=(Model, "NAME", f"One of {', '.join(Model.__args__)}. Ridge or logistic by default."),  # type: ignore[attr-defined]
    alpha=(float, "X", "The strength of the penalty, in place of tuning it."),
    C=(float, "X", "The inverse strength of a logistic penalty, in place of tuning it."),
    no_penalty=(bool, None, "Fit without a penalty, and show standard errors."),
    l1_ratio=(float, "X", "From 0, an L2 penalty, to 1, an L1 penalty."),
    rule=(Literal["min", "1se"], None, "1se: the strongest penalty within a standard error."),
    threshold=(float, "P", "The probability above which the positive class is predicted."),
    degree=(int, "N", "Add powers and interactions of the number columns."),
    weight=(str, "NAME", "The column of row weights."),
    class_weight=(str, "SPEC", "'balanced', or pairs such as 'yes=5,no=1'."),
)
EVERY_MODEL = [flag for flag in MODEL if flag.name in ("degree", "weight")]
SPLIT = _group(
    "Split",
    test_size=(float, "SHARE", "The share of rows to hold out: 0.2 by default."),
    folds=(int, "N", "The number of cross-validation folds: 5 by default."),
    time=(str, "NAME", "Hold out the latest rows by this column."),
    group=(str, "NAME", "Hold out whole groups by this column."),
    seed=(int, "N", "Fixes the split: 0 by default."),
)
READING = _group(
    "Reading",
    encoding=(str, "NAME", "Such as utf-8, cp949 or cp1252."),
    separator=(str, "CHAR", "A character, or 'tab' or 'space'."),
    sheet=(str, "NAME", "The sheet of a workbook, by name or position."),
    header_row=(int, "N", "The row that holds the names, or 0 for none."),
    all_rows=(bool, None, "Keep rows that look like units, totals or notes."),
    decimal=(Literal["point", "comma"], "MARK", "point or comma."),
    date_order=(
        Literal["day-first", "month-first", "year-first"],
        "ORDER",
        "day-first, month-first or year-first.",
    ),
    na=(list[str], "VALUE", "A value that means missing. Repeats."),
    not_na=(list[str], "VALUE", "A value that does not mean missing. Repeats."),
)
STREAMING = _group(
    "Large tables",
    stream=(bool, None, "Read the table piece by piece, as happens anyway past 500 MB."),
    no_stream=(bool, None, "Read the table into memory, whatever its size."),
    scheduler=(str, "ADDRESS", "Run on this Dask cluster, whose workers see the same files."),
)
