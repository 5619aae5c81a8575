"""When to shorten the step and when to stop, judged by one measure of loss after each epoch."""

import math
from typing import NamedTuple

from lineal.engine.jit import inlined_methods

# scikit-learn's "adaptive" schedule divides the step by this until it is no more than that.
_ADAPTIVE_CUT, _ADAPTIVE_LEAST_STEP = 5.0, 1e-6


class Plateau(NamedTuple):
    """The lowest measure so far, the epochs since it last fell enough, and the step's factor."""

    lowest: float = math.inf
    stale: int = 0
    factor: float = 1.0
    stopped: bool = False


@inlined_methods
class Stopping(NamedTuple):
    """Stop after `patience` epochs in a row that fail to beat the lowest measure by `tolerance`.

    While the step's factor is above `cut_down_to`, cut the step instead and carry on. Besides,
    multiply it by `if_better` or `if_worse` after every epoch, up to `largest_factor`.
    """

    tolerance: float
    patience: int
    cut_down_to: float = math.inf
    if_better: float = 1.0
    if_worse: float = 1.0
    largest_factor: float = 1.0

    def observe(self, plateau: Plateau, measure: float) -> Plateau:
        stale = 0 if measure < plateau.lowest - self.tolerance else plateau.stale + 1
        change = self.if_better if measure < plateau.lowest else self.if_worse
        factor = min(plateau.factor * change, self.largest_factor)
        if stale >= self.patience and factor > self.cut_down_to:
            stale, factor = 0, factor / _ADAPTIVE_CUT
        return Plateau(min(plateau.lowest, measure), stale, factor, stale >= self.patience)


class Epochs(NamedTuple):
    """How long to train. `tol` is a share of the loss of a constant prediction, or None."""

    limit: int
    tol: float | None = None
    patience: int = 1
    adaptive: bool = False

    def stopping(self, constant_loss: float, first_step: float = 1.0) -> Stopping:
        if self.tol is None:
            return Stopping(0.0, self.limit + 1)
        cut_down_to = _ADAPTIVE_LEAST_STEP / first_step if self.adaptive else math.inf
        return Stopping(float(self.tol * constant_loss), self.patience, cut_down_to)
