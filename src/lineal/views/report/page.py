"""The records of a study, poured into the template. Jinja escapes every value."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import lineal
from lineal.study.diagnosis import Diagnosis
from lineal.study.records import Study
from lineal.study.shapes import largest
from lineal.tables.notes import count
from lineal.tables.table import Floats
from lineal.views import verdict
from lineal.views.report.pictures import draw_pictures
from lineal.views.text import METRIC_NAMES, figure, printable

_MOST_MIX_UPS = 10
_LARGEST_LOG = 700  # beyond this, exp overflows


class Treatment(NamedTuple):
    """The columns of one kind that were treated alike."""

    kind: str
    notes: tuple[tuple[str, str], ...]  # each with the flag that changes it
    columns: list[str]


def render_report(study: Study, diagnosis: Diagnosis, command: str) -> str:
    environment = Environment(
        loader=PackageLoader("lineal.views.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": figure,
        "count": count,
        "number": "{:,.0f}".format,
        "percent": lambda share: "-" if share is None else f"{share:.1%}",
        "amount": _amount,
        "aligned": _aligned,
        "signed": _signed,
        "ratio": _ratio,
        "mix_ups": _mix_ups,
    }
    decisions = [*verdict.study_decisions(study), *study.decisions]
    return environment.get_template("report.html").render(
        vars(diagnosis),
        study=study,
        title=verdict.title(study),
        in_words=verdict.in_words(study),
        scores=verdict.score_table(study, "held-out", study.cv),
        decisions=[decision for decision in decisions if not decision.columns],
        treatments=_treatments(study),
        pictures=draw_pictures(study, diagnosis),
        metric_names=METRIC_NAMES,
        command=command,
        version=lineal.__version__,
    )


def _inert(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _treatments(study: Study) -> list[Treatment]:
    notes, alike = defaultdict(list), defaultdict(list)
    for decision in study.decisions:
        for column in decision.columns:
            notes[column].append((decision.text, decision.flag))
    for column, kind in {study.target: "target", **study.columns}.items():
        alike[kind, tuple(notes[column])].append(column)
    order = [kind for kind, _ in alike]
    found = [Treatment(kind, texts, columns) for (kind, texts), columns in alike.items()]
    return sorted(found, key=lambda each: order.index(each.kind))


def _amount(value: float) -> str:
    """To four significant digits, or to the unit."""
    return (f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}").replace("-", "−")


def _aligned(value: float, top: float, sign: str = "") -> str:
    """With the decimals that give `top` four digits, so that a column of these lines up."""
    if not 1e-4 <= top < 1e12:
        return f"{value:{sign}.4g}".replace("-", "−")
    return f"{value:{sign},.{max(0, 3 - math.floor(math.log10(top)))}f}".replace("-", "−")


def _signed(value: float) -> str:
    return "+" * bool(value > 0) + _amount(value)


def _ratio(log_odds: float) -> str:
    if abs(log_odds) > _LARGEST_LOG:
        return f"exp({_amount(log_odds)})"
    ratio = math.exp(log_odds)
    return f"{ratio:.4f}" if abs(log_odds) < 0.02 else _amount(float(f"{ratio:.3g}"))


def _mix_ups(confusion: Floats) -> list[tuple[int, int, float]]:
    """The commonest mistakes, as the actual class, the predicted class and the rows."""
    wrong = (confusion - np.diag(confusion.diagonal())).ravel()
    cells = [int(cell) for cell in largest(wrong, _MOST_MIX_UPS) if wrong[cell]]
    return [(*divmod(cell, len(confusion)), wrong[cell]) for cell in cells]
