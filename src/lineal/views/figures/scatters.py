"""Rows as points, under a model's line, plane or regions; and the surface of a loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from lineal.study.shapes import Line, Points, Surface
from lineal.tables.table import Floats
from lineal.views.figures import style
from lineal.views.figures.curves import draw_lines
from lineal.views.figures.style import MUTED


def fitted_lines(ax: Axes, points: Points, lines: Sequence[Line], names: Sequence[str]) -> Axes:
    _dots(ax, points.places, MUTED)
    style.legend(ax, draw_lines(ax, lines))
    # A polynomial may shoot far beyond the rows, which would shrink them to a stripe.
    low, high = points.places[:, 1].min(), points.places[:, 1].max()
    if room := high - low:
        ax.set_ylim(*np.clip(ax.get_ylim(), low - room, high + room))
    style.note_sample(ax, points)
    return style.finish(ax, *names)


def fitted_plane(ax: Any, points: Points, surface: Surface, names: Sequence[str]) -> Axes:
    x, y = np.meshgrid(surface.x, surface.y)
    ax.plot_surface(x, y, surface.z, color=style.colour(0), alpha=0.3, linewidth=0, shade=False)
    _dots(ax, points.places, MUTED)
    for axis, name in zip((ax.xaxis, ax.yaxis, ax.zaxis), names, strict=True):
        axis.set_label_text(style.literal(name), fontfamily=style.fonts(name))
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], prune="lower"))
        axis.set_pane_color("white")
    ax.view_init(elev=18, azim=-125)
    ax.set_box_aspect(None, zoom=0.88)
    style.note_sample(ax, points)
    return ax  # type: ignore[no-any-return]


def regions(
    ax: Axes, points: Points, surface: Surface, classes: Sequence[object], names: Sequence[str]
) -> Axes:
    tints = to_rgba_array([style.colour(k) for k in range(len(classes))], alpha=0.16)
    extent = (surface.x[0], surface.x[-1], surface.y[0], surface.y[-1])
    ax.imshow(tints[surface.z], extent=extent, origin="lower", aspect="auto")
    entries = []
    for k, label in enumerate(classes):
        places = points.places[points.classes == k]
        entries.append((_dots(ax, places, style.colour(k), style.marker(k)), str(label)))
    style.legend(ax, entries, beside=True)
    style.note_sample(ax, points)
    return style.finish(ax, names[0], names[1], grid=None)


def loss_surface(ax: Axes, surface: Surface, path: Floats) -> Axes:
    levels = np.unique(np.quantile(surface.z, np.linspace(0.08, 1, 12) ** 2))
    contours = ax.contour(*surface, levels=levels, colors=style.colour(0), linewidths=0.6)
    ax.clabel(contours, levels[1::3], fmt=style.short_number, fontsize="x-small")
    colour = style.colour(1)
    (steps,) = ax.plot(*path.T, color=colour, marker="o", markersize=2.5, linewidth=1)
    (start,) = ax.plot(*path[0], "s", color=style.INK, markersize=5)
    (end,) = ax.plot(*path[-1], "*", color=style.INK, markersize=10)
    style.legend(ax, [(start, "start"), (steps, "epochs"), (end, "end")])
    return style.finish(ax, "weight", "intercept", grid=None)


def residuals(ax: Axes, points: Points) -> Axes:
    predicted, actual = points.places.T
    ax.axhline(0, color=style.INK, linewidth=0.8)
    return _errors(
        ax, points, np.column_stack([predicted, actual - predicted]), "actual − predicted"
    )


def predictions(ax: Axes, points: Points) -> Axes:
    ends = [points.places[:, 0].min(), points.places[:, 0].max()]
    ax.plot(ends, ends, color=style.INK, linewidth=0.8)
    return _errors(ax, points, points.places, "actual")


def _errors(ax: Axes, points: Points, places: Floats, y_label: str) -> Axes:
    _dots(ax, places, style.colour(0))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    for axis, values in zip((ax.xaxis, ax.yaxis), places.T, strict=True):
        style.group_digits(axis, values)
    style.note_sample(ax, points)
    return style.finish(ax, "predicted", y_label)


def _dots(ax: Axes, places: Floats, colour: str, marker: str = "o") -> Any:
    size, alpha = (7, 0.9) if len(places) < 20 else (4.5, 0.6) if len(places) < 500 else (3.5, 0.4)
    return ax.plot(*places.T, marker, color=colour, markersize=size, alpha=alpha, mew=0)[0]
