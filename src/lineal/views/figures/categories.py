"""Figures with names along an axis: bars, boxes and the confusion matrix."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from lineal.study.shapes import Box
from lineal.tables.table import Floats
from lineal.views.figures import style

_MOST_NUMBERED = 20
_MOST_NAMED = 40


def bars(ax: Axes, names: Sequence[str], series: Mapping[str, Floats], total: int) -> Axes:
    height, entries = 0.8 / len(series), []
    for index, (label, values) in enumerate(series.items()):
        places = np.arange(len(names)) - 0.4 + (index + 0.5) * height
        entries.append((ax.barh(places, values, height, color=style.colour(index)), label))
    ax.axvline(0, color=style.MUTED, linewidth=0.8)
    style.name_ticks(ax.yaxis, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    style.legend(ax, entries, beside=True)
    if len(names) < total:
        style.note(ax, f"the largest {len(names)} of {total:,}")
    return style.finish(ax, "coefficient", "", grid="x")


def boxes(ax: Axes, records: Sequence[Box], name: str) -> Axes:
    keys = ("q1", "med", "q3", "whislo", "whishi", "fliers")
    ax.bxp(
        [dict(zip(keys, (*b.quartiles, *b.whiskers, b.outliers), strict=True)) for b in records],
        positions=range(len(records)),
        widths=0.55,
        orientation="horizontal",
        patch_artist=True,
        showcaps=False,
        boxprops={"facecolor": style.BLUES(0.2), "edgecolor": style.colour(0)},
        whiskerprops={"color": style.colour(0)},
        medianprops={"color": style.INK, "linewidth": 1.5},
        flierprops={"markersize": 3.5, "markerfacecolor": style.MUTED, "markeredgewidth": 0},
    )
    style.name_ticks(ax.yaxis, [box.label for box in records])
    ax.set_ylim(len(records) - 0.5, -0.5)
    return style.finish(ax, name, "", grid="x")


def confusion(ax: Axes, counts: Floats, classes: Sequence[object]) -> Axes:
    """Each cell is shaded by its share of the actual class."""
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    ax.imshow(shares, cmap=style.BLUES, vmin=0, vmax=1, aspect="auto")
    size = "medium" if len(classes) <= 8 else "xx-small"
    if len(classes) <= _MOST_NUMBERED:
        for row, column in np.argwhere(counts if len(classes) > 8 else counts + 1):
            ink = "white" if shares[row, column] > 0.7 else style.INK
            text = f"{counts[row, column]:,.0f}"
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=size)
    if len(classes) <= _MOST_NAMED:
        is_crowded = max(len(str(label)) for label in classes) * len(classes) > 40
        style.name_ticks(ax.xaxis, classes, fontsize=size, rotation=90 * is_crowded)
        style.name_ticks(ax.yaxis, classes, fontsize=size)
    return style.finish(ax, "predicted", "actual", grid=None)
