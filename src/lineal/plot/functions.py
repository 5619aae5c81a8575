"""The functions that neurons are made of."""

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from lineal.plot.arguments import axes
from lineal.study.shapes import Line
from lineal.study.surfaces import ACTIVATIONS, LOSSES, function_lines
from lineal.views.figures import curves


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
    lines = function_lines(ACTIVATIONS, names, np.linspace(-5, 5, 1001))
    ax = curves.chart(axes(ax), lines, "z", "output")
    ax.set_ylim(*np.clip(ax.get_ylim(), -1.5, 2))
    return ax


def losses(*names: str, ax: Axes | None = None) -> Axes:
    """Any of "perceptron", "squared", "log" and "hinge", or all, for a positive row."""
    lines = function_lines(LOSSES, names, np.linspace(-2.5, 3.5, 601))
    return curves.chart(axes(ax), lines, "z, for a positive row", "loss")
