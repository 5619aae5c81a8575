"""The verdict of a study as plain text, which the terminal and the report both lay out."""

from collections import Counter

from lineal.study.records import Evaluation, Scores, Study
from lineal.study.scores import leading_metric
from lineal.tables.notes import Decision, count
from lineal.views.text import METRIC_NAMES, figure, rounded_figure


def title(scored: Evaluation) -> str:
    return f"{scored.target}: {scored.task} on {count(scored.rows, 'row')}"


def in_words(study: Study) -> str:
    """What the leading held-out score means, beside the baseline's."""
    metric, test, baseline = leading_metric(len(study.classes)), study.test, study.baseline
    rows, value = f"On {count(study.test_rows, 'row')} that it never saw, the model", test[metric]
    if not study.classes:
        misses = f"is off by {figure(test['mae'])} on average"
        if value is not None:
            misses = (
                f"explains {_share(value) if value > 0 else 'none'} of the variance, and {misses}"
            )
        return f"{rows} {misses}. Guessing the mean is off by {figure(baseline['mae'])}."
    if metric == "roc_auc" and value is not None:
        negative, positive = (repr(label[:30]) for label in study.classes)
        return (
            f"{rows} ranks a {positive} row above a {negative} row {_share(value)} of the time. "
            "Chance gives 50%."
        )
    return (
        f"{rows} names the right class {_share(test['accuracy'])} of the time. "
        f"Guessing the commonest gives {_share(baseline['accuracy'])}."
    )


def score_table(evaluation: Evaluation, heading: str, cv: Scores) -> list[list[str]]:
    """The headings, then a row for each score."""

    def row(metric: str) -> list[str]:
        shown = figure if metric in ("rmse", "mae") else rounded_figure
        return [
            METRIC_NAMES[metric],
            shown(evaluation.test[metric]),
            " to ".join(map(shown, evaluation.intervals.get(metric, [None]))),
            *[shown(cv.get(metric))] * bool(cv),
            shown(evaluation.baseline[metric]),
        ]

    rows = [row(metric) for metric in METRIC_NAMES if evaluation.test.get(metric) is not None]
    return [["", heading, "95% interval", *["CV"] * bool(cv), "baseline"], *rows]


def study_decisions(study: Study) -> list[Decision]:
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


def _share(value: float | None) -> str:
    """Only a perfect score reads as 100%."""
    return "100%" if (share := value or 0) > 1 - 1e-12 else f"{min(share, 0.999):.1%}"
