"""The functions that neurons are made of."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from lineal.engine.losses import Hinge, Logistic, Mistake, SignedSquared
from lineal.plot.arguments import axes
from lineal.plot.surfaces import Function
from lineal.study.shapes import Line
from lineal.tables.notes import listing, quote
from lineal.tables.table import Floats
from lineal.views.figures import curves

_ACTIVATIONS: dict[str, Function] = {
    "step": lambda z: np.heaviside(z, 0),
    "identity": lambda z: z,
    "sigmoid": special.expit,
    "tanh": np.tanh,
    "relu": lambda z: z.clip(0),
}
# Each is the loss of a row of the positive class.
_LOSSES: dict[str, Function] = {
    name: np.vectorize(lambda z, loss=loss: loss.value(1.0, z))
    for name, loss in {
        "perceptron": Mistake(),
        "squared": SignedSquared(),
        "log": Logistic(),
        "hinge": Hinge(),
    }.items()
}


def odds(*, ax: Axes | None = None) -> Axes:
    """The odds p / (1 - p) against the probability p."""
    p = np.linspace(0, 0.95, 200)
    return curves.chart(axes(ax), [Line("", p, p / (1 - p))], "probability", "odds")


def logit(*, ax: Axes | None = None) -> Axes:
    """The logarithm of the odds against the probability."""
    p = np.linspace(0.005, 0.995, 200)
    return curves.chart(axes(ax), [Line("", p, special.logit(p))], "probability", "log odds")


def activations(*names: str, ax: Axes | None = None) -> Axes:
    """Any of "step", "identity", "sigmoid", "tanh" and "relu", or all of them."""
    lines = _lines(_ACTIVATIONS, names, np.linspace(-5, 5, 1001))
    ax = curves.chart(axes(ax), lines, "z", "output")
    ax.set_ylim(*np.clip(ax.get_ylim(), -1.5, 2))
    return ax


def losses(*names: str, ax: Axes | None = None) -> Axes:
    """Any of "perceptron", "squared", "log" and "hinge", or all, for a positive row."""
    lines = _lines(_LOSSES, names, np.linspace(-2.5, 3.5, 601))
    return curves.chart(axes(ax), lines, "z, for a positive row", "loss")


def _lines(known: Mapping[str, Function], names: Sequence[str], x: Floats) -> list[Line]:
    for name in set(names) - known.keys():
        raise ValueError(f"There is no curve {quote(name)}. Choose from {listing(list(known))}.")
    return [Line(name, x, known[name](x)) for name in names or known]
