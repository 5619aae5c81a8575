"""A neuron's weights, kept so that a step costs only the entries of its rows.

Three things would touch every weight at every step, and each is put off until `settle`:

- Uniform L2 decay multiplies one number, `shrink`. The coefficients are `shrink * coef`.
- The sum of past weights, for averaging, is `sums + shrink_sum * coef` (Xu, 2011).
- Penalties that differ by weight are charged for all the steps since the last time. L1 is
  cumulative (Tsuruoka, Tsujii and Ananiadou, 2009): what a weight could not pay because it had
  reached zero stays due, so noise does not lift it off zero again.
"""

from typing import NamedTuple

from lineal.engine.arrays import Floats
from lineal.engine.jit import inlined_methods


@inlined_methods
class Weights(NamedTuple):
    """`values` and `sums` hold the coefficients, then the intercepts. Unused arrays are empty."""

    values: Floats
    sums: Floats
    n_coef: int
    uniform_l2: float
    l2: Floats
    l1: Floats
    l1_paid: Floats  # Signed, in units of step size.

    def fold(self, shrink: float, shrink_sum: float) -> None:
        """Bring the arrays up to date, after which `shrink` is 1 and `shrink_sum` is 0."""
        if shrink_sum != 0:
            for j in range(self.n_coef):
                self.sums[j] += shrink_sum * self.values[j]
        if shrink != 1:
            for j in range(self.n_coef):
                self.values[j] *= shrink

    def settle(self, recent_steps: float, all_steps: float) -> None:
        """Charge the penalties that differ by weight, given sums of step sizes."""
        values, paid = self.values, self.l1_paid
        for j in range(len(self.l1)):
            before = values[j]
            rest = max(before - self.l1[j] * (all_steps + paid[j]), 0.0)
            debt = min(before + self.l1[j] * (all_steps - paid[j]), 0.0)
            values[j] = rest if before > 0 else debt if before < 0 else 0.0
            paid[j] += (values[j] - before) / self.l1[j]
        for j in range(len(self.l2)):
            values[j] /= 1.0 + recent_steps * self.l2[j]  # Implicit, so stable at any strength.

    def forget(self, share: float) -> None:
        """Keep a share of the L1 accounts, lest dues from long steps outlast all the short ones."""
        for j in range(len(self.l1_paid)):
            self.l1_paid[j] *= share

    def penalty(self) -> float:
        total = 0.0
        if self.uniform_l2 != 0:
            for j in range(self.n_coef):
                total += 0.5 * self.uniform_l2 * self.values[j] ** 2
        for j in range(len(self.l2)):
            total += 0.5 * self.l2[j] * self.values[j] ** 2
        for j in range(len(self.l1)):
            total += self.l1[j] * abs(self.values[j])
        return total

    def write_model(self, averaged_steps: int, out: Floats) -> None:
        """The weights to predict with: the average, if there is one, or else the latest."""
        source, count = (self.sums, averaged_steps) if averaged_steps > 0 else (self.values, 1)
        for j in range(len(out)):
            out[j] = source[j] / count
