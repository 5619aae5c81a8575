"""The verdict of a study, on one screen. Every string is `Text`, so none is read as markup."""

from collections import Counter
from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from lineal.study.records import Evaluation, Scores, Study
from lineal.tables.notes import Decision, count
from lineal.views.text import METRIC_NAMES, figure, printable

_MOST_NAMES = 3


def verdict(study: Study) -> RenderableType:
    return Group(
        _title(study),
        "",
        _score_table(study, "held-out", study.cv),
        "",
        _decision_table([*_study_decisions(study), *study.decisions]),
    )


def evaluation_verdict(evaluation: Evaluation) -> RenderableType:
    scores = Group(_title(evaluation), "", _score_table(evaluation, "score", {}))
    return (
        Group(scores, "", _decision_table(evaluation.decisions)) if evaluation.decisions else scores
    )


def closing_line(study: Study, path: str) -> Text:
    if study.rows > study.train_rows:
        return plain(f"After scoring, refitted on all {study.rows:,} rows and saved to {path}")
    return plain(f"Fitted without the test file's rows and saved to {path}")


def message(label: str, text: str) -> Text:
    style = {"error": "bold red", "warning": "yellow"}.get(label, "dim")
    return Text.assemble((f"{label}: ", style), printable(text))


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _title(scored: Evaluation) -> Text:
    return plain(f"{scored.target}: {scored.task} on {count(scored.rows, 'row')}", "bold")


def _score_table(evaluation: Evaluation, heading: str, cv: Scores) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column()
    for name in (heading, "95% interval", *["CV"] * bool(cv), "baseline"):
        table.add_column(name, justify="right", style="bold" if name == heading else "")
    for metric, name in METRIC_NAMES.items():
        if evaluation.test.get(metric) is not None:
            table.add_row(
                name,
                figure(evaluation.test[metric]),
                " to ".join(map(figure, evaluation.intervals.get(metric, [None]))),
                *[figure(cv.get(metric))] * bool(cv),
                figure(evaluation.baseline[metric]),
            )
    return table


def _study_decisions(study: Study) -> list[Decision]:
    settings = [f"{name} = {value:.3g}" for name, value in study.parameters.items()]
    model, flags = ", ".join([study.model, *settings]), "--model"
    if study.tuning is not None:
        model += f" (tuned by {study.folds}-fold CV)"
        flags += f", --{study.tuning.parameter}"
    task = f"has {len(study.classes)} classes" if study.classes else "is a quantity"
    used = Counter(kind for kind in study.columns.values() if kind != "dropped")
    kinds = ", ".join(f"{number:,} {kind}" for kind, number in used.items())
    return [
        Decision(model, flags),
        Decision(f"held out {count(study.test_rows, 'row')}: {study.split}", "--time, --group"),
        Decision(f"the target {task}", "--task"),
        Decision(f"columns: {kinds}; {count(study.features, 'feature')}", "--drop, --text"),
    ]


def _decision_table(decisions: Iterable[Decision]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("decision", overflow="fold")
    table.add_column("to change it", style="cyan", no_wrap=True)
    for decision in decisions:
        names = ", ".join(decision.columns[:_MOST_NAMES])
        if (more := len(decision.columns) - _MOST_NAMES) > 0:
            names += f" and {more:,} more"
        text = plain(decision.text) + plain(f" ({names})" * bool(names), "dim")
        table.add_row(text, decision.flag)
    return table
