"""The verdict of a study, on one screen. Every string is `Text`, so none is read as markup."""

from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from lineal.study.records import Evaluation, Scores, Study
from lineal.tables.notes import Decision
from lineal.views.text import printable
from lineal.views.verdict import in_words, score_table, study_decisions, title

_MOST_NAMES = 3


def verdict(study: Study) -> RenderableType:
    return Group(
        _title(study),
        plain(in_words(study)),
        "",
        _score_table(study, "held-out", study.cv),
        "",
        _decision_table([*study_decisions(study), *study.decisions]),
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
    return plain(title(scored), "bold")


def _score_table(evaluation: Evaluation, heading: str, cv: Scores) -> Table:
    headings, *rows = score_table(evaluation, heading, cv)
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column()
    for name in headings[1:]:
        table.add_column(name, justify="right", style="bold" if name == heading else "")
    for row in rows:
        table.add_row(*row)
    return table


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
