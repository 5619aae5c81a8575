"""The result of `lineal compare`, for a terminal."""

from rich.console import Group, RenderableType
from rich.table import Table

from lineal.study.compare import Comparison
from lineal.views.terminal import plain
from lineal.views.text import METRIC_NAMES, figure, rounded_figure


def comparison_table(comparison: Comparison) -> RenderableType:
    folds = len(comparison.models[0].folds)
    title = (
        f"{comparison.target}: {METRIC_NAMES[comparison.metric]} on {folds} folds "
        f"of {comparison.train_rows:,} training rows"
    )
    table = Table("model", "tuned", box=None, pad_edge=False, header_style="dim")
    for heading in ("training", "validation", "spread", "non-zero", "seconds"):
        table.add_column(heading, justify="right")
    best = max(comparison.models, key=lambda entry: entry.validation)
    for entry in comparison.models:
        table.add_row(
            entry.model,
            ", ".join(f"{name} = {value:.3g}" for name, value in entry.parameters.items()),
            *map(rounded_figure, (entry.training, entry.validation)),
            f"±{rounded_figure(entry.spread)}",
            "-" if entry.nonzero is None else f"{entry.nonzero:,}",
            f"{entry.seconds:.2f}",
            style="bold" if entry is best else "",
        )
    unused = f"The {comparison.test_rows:,} test rows took no part: `lineal fit` scores on them."
    return Group(plain(title, "bold"), "", table, "", plain(_finding(comparison)), plain(unused))


def _finding(comparison: Comparison) -> str:
    linear, other, lead = comparison.best_linear, comparison.best_nonlinear, comparison.lead
    if comparison.nonlinear_wins:
        return (
            f"A non-linear model clearly wins: {other} leads {linear} by {figure(lead)}.\n"
            "Try --degree 2, or `lineal fit --model mlp`."
        )
    return f"No non-linear model clearly wins. The best linear one is {linear}."
