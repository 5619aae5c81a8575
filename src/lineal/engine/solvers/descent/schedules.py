"""The size of each step. Every schedule is a case of one formula."""

import math
from typing import NamedTuple

from lineal.engine.jit import inlined_methods


@inlined_methods
class Schedule(NamedTuple):
    """After t steps, the next has size `first / (floor + (1 + t / delay) ** power)`.

    A `curvature_bound` above 0 limits the loss's second derivative. It lets the trainer shorten
    the step for any row that a whole step would overshoot.
    """

    first: float
    power: float = 0.0
    delay: float = 1.0
    floor: float = 0.0
    curvature_bound: float = 0.0

    def step_size(self, t: int) -> float:
        if self.power == 0:
            return self.first / (self.floor + 1.0)
        age = 1.0 + t / self.delay
        # A general power takes as long as the rest of a narrow row's step.
        if self.power == 0.5:
            age = math.sqrt(age)
        elif self.power == 0.25:
            age = math.sqrt(math.sqrt(age))
        elif self.power != 1:
            age = age**self.power
        return self.first / (self.floor + age)


def named_schedule(name: str, eta0: float, power_t: float, alpha: float = 0.0) -> Schedule:
    """scikit-learn's schedules. "adaptive" is constant here, as `stopping` makes its cuts."""
    if name == "invscaling":
        return Schedule(float(eta0), float(power_t))
    if name == "optimal":  # Bottou's 1 / (alpha * (t0 + t)).
        first = float(alpha) ** -0.25
        return Schedule(first, 1.0, 1 / (first * float(alpha)))
    return Schedule(float(eta0))
