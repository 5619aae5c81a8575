"""One quiet style, set on each axes so that the user's own matplotlib settings stay as they are."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import Formatter, LogLocator

from lineal.study.shapes import Points
from lineal.views.text import printable

# Okabe and Ito's colours, which stay apart under each kind of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
BLUES = LinearSegmentedColormap.from_list("lineal", ["#ffffff", COLOURS[0]])
INK, MUTED, FAINT = "#1f2933", "#66707a", "#e6e9ec"
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "o^sDvP*X"
_LONGEST_LABEL = 32
_HANGUL_FONTS = (
    "Apple SD Gothic Neo",
    "Malgun Gothic",
    "Noto Sans CJK KR",
    "Noto Sans CJK JP",
    "Noto Sans KR",
    "NanumGothic",
)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def dashes(index: int) -> str:
    return _DASHES[index % len(_DASHES)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def literal(label: object) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    text = " ".join(printable(str(label)).split())
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL - 11]}…{text[-10:]}"
    return text.replace("$", r"\$")


def fonts(*texts: str) -> list[str]:
    """The user's fonts, and for other scripts those that are installed to fall back on."""
    is_western = all(ord(character) < 0x1100 for text in texts for character in text)
    return [*rcParams["font.family"], *([] if is_western else _fallbacks())]


@functools.cache
def _fallbacks() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _HANGUL_FONTS if name in installed]


def finish(ax: Axes, x_label: str, y_label: str, grid: Any = "both") -> Axes:
    for name, axis in ((x_label, ax.xaxis), (y_label, ax.yaxis)):
        axis.set_label_text(literal(name), color=INK, fontfamily=fonts(name))
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(which="both", color=MUTED, labelcolor=INK)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(axis=grid, color=FAINT, linewidth=0.7)
    return ax


def name_ticks(axis: Any, names: Sequence[object], **text: Any) -> None:
    labels = [literal(name) for name in names]
    axis.set_ticks(range(len(labels)), labels, fontfamily=fonts(*labels), **text)


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], beside: bool = False) -> None:
    named = [(handle, literal(label)) for handle, label in entries if label]
    if not named:
        return
    handles, labels = zip(*named, strict=True)
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {}
    font = {"family": fonts(*labels), "size": "small"}
    box: dict[str, Any] = {"edgecolor": "none", "framealpha": 0.85, "labelcolor": INK}
    ax.legend(handles, labels, prop=font, ncols=1 + len(labels) // 15, **box, **place)


def note(ax: Axes, text: str) -> None:
    ax.set_title(text, loc="right", fontsize="small", color=MUTED)


def note_sample(ax: Axes, points: Points) -> None:
    if len(points.places) < points.total:
        note(ax, f"{len(points.places):,} of {points.total:,} rows")


def log_axis(ax: Axes) -> None:
    """Plain numbers and no minor ticks: these are quicker to draw, and to read."""
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(numticks=5))
    ax.xaxis.set_major_formatter(lambda value, _: short_number(value))
    ax.minorticks_off()


def group_digits(axis: Any, values: Any) -> None:
    """Thousands with commas, in place of a factor such as 1e6 in the corner."""
    if np.ptp(values) > 5_000 and np.abs(values).max() < 1e7:
        axis.set_major_formatter(lambda value, _: short_number(value))


def short_number(value: float) -> str:
    return Formatter.fix_minus(f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}")
