"""Lines: functions, losses, paths and scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from lineal.study.shapes import Calibration, Line
from lineal.tables.table import Floats
from lineal.views.figures import style
from lineal.views.figures.style import MUTED

_MOST_NAMED = 7
_MOST_MARKED = 12
_LEAST_SCORE_RANGE = 0.02


def draw_lines(ax: Axes, lines: Sequence[Line]) -> list[tuple[Any, str]]:
    """The entries of a legend. Dashes differ as well as colours, for grey print."""
    entries = []
    for index, line in enumerate(lines):
        colour = style.colour(index)
        marker = "o" if len(set(line.x)) == len(line.x) <= _MOST_MARKED else ""
        (handle,) = ax.plot(
            line.x, line.y, color=colour, linestyle=style.dashes(index), marker=marker, markersize=4
        )
        if line.spread is not None:
            low, high = line.y - line.spread, line.y + line.spread
            ax.fill_between(line.x, low, high, color=colour, alpha=0.13, linewidth=0)
        entries.append((handle, line.label))
    return entries


def chart(ax: Axes, lines: Sequence[Line], x_label: str, y_label: str, log: bool = False) -> Axes:
    if log:
        style.log_axis(ax)
    style.legend(ax, draw_lines(ax, lines), beside=len(lines) > _MOST_NAMED)
    return style.finish(ax, x_label, y_label)


def scores(ax: Axes, lines: Sequence[Line], x_label: str, metric: str, log: bool) -> Axes:
    """R² has no floor, and one wild fit must not flatten all the others."""
    chart(ax, lines, x_label, metric, log)
    if metric == "R²" and ax.get_ylim()[0] < -1 and all(np.nanmax(each.y) > 0 for each in lines):
        ax.set_ylim(-0.25, 1.05)
        style.note(ax, "lower scores are cut off")
    return ax


def scores_by_doubling(ax: Axes, lines: Sequence[Line], metric: str) -> Axes:
    scores(ax, lines, "training rows", metric, log=True)
    ax.set_xticks(lines[0].x[::-2])
    low, high = ax.get_ylim()
    if high - low < _LEAST_SCORE_RANGE:  # magnified, a flat curve would seem to climb
        top = min(high + _LEAST_SCORE_RANGE / 2, 1.002)
        ax.set_ylim(min(low, top - _LEAST_SCORE_RANGE), top)
    return ax


def epochs(ax: Axes, lines: Sequence[Line]) -> Axes:
    losses = np.concatenate([line.y for line in lines])
    if len(losses) and losses.min() > 0 and losses.max() > 100 * losses.min():
        ax.set_yscale("log")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return chart(ax, lines, "epoch", "loss")


def tuning(ax: Axes, line: Line, parameter: str, chosen: float, metric: str) -> Axes:
    chart(ax, [line], parameter, metric, log=True)
    style.group_digits(ax.yaxis, line.y)
    mark = ax.axvline(chosen, color=style.colour(1), linestyle="--", linewidth=1)
    style.legend(ax, [(mark, f"chosen: {style.short_number(chosen)}")])
    return ax


def path(ax: Axes, lines: Sequence[Line], others: Floats, parameter: str) -> Axes:
    """`others` has a row of coefficients for each line that is drawn without a name."""
    faint = [np.column_stack([lines[0].x, row]) for row in others]
    ax.add_collection(LineCollection(faint, colors="#c3c9cf", linewidths=0.7))
    style.log_axis(ax)
    style.legend(ax, draw_lines(ax, lines), beside=True)
    return style.finish(ax, parameter, "coefficient")


def roc(ax: Axes, lines: Sequence[Line]) -> Axes:
    _unit_square(ax)
    return chart(ax, lines, "false positive rate", "true positive rate")


def calibration(ax: Axes, bins: Calibration) -> Axes:
    _unit_square(ax)
    areas = 10 + 200 * bins.shares
    ax.scatter(bins.predicted, bins.observed, areas, style.colour(0), zorder=3, clip_on=False)
    return style.finish(ax, "predicted probability", "share that came true")


def _unit_square(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=MUTED, linestyle=":", linewidth=1)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.04, 1.04))
