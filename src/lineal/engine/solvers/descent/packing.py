"""Between a neuron in the user's units and the flat, scaled weights that the loop steps on."""

from typing import Literal, NamedTuple

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.matrices.multiplication import aligned
from lineal.engine.matrices.scaling import Scaling
from lineal.engine.simd import LANES
from lineal.engine.solvers.descent.records import Neuron, Settings
from lineal.engine.solvers.descent.weights import Weights


class Packing(NamedTuple):
    """Coefficients in this `order`, zeros up to a whole number of vectors, then the intercepts."""

    scaling: Scaling
    order: Literal["C", "F"]
    outputs: int

    def flatten(self, coef: Floats, intercept: Floats) -> Floats:
        coef, intercept = self.scaling.apply(coef, intercept)
        flat = aligned(-(-coef.size // LANES) * LANES + self.outputs, coef.dtype)
        flat[: coef.size], flat[-self.outputs :] = coef.ravel(self.order), intercept
        return flat

    def unflatten(self, flat: Floats) -> tuple[Floats, Floats]:
        return self.scaling.undo(self.by_output(flat), flat[-self.outputs :])

    def by_output(self, flat: Floats) -> Floats:
        coef = flat[: self.outputs * len(self.scaling.scale)]
        return coef.reshape((self.outputs, -1), order=self.order)

    def for_each_output(self, by_column: Floats) -> Floats:
        return by_column[None].repeat(self.outputs, axis=0).ravel(self.order)


def working_weights(neuron: Neuron, packing: Packing, settings: Settings) -> Weights:
    scale, unused = packing.scaling.scale, np.empty(0)
    model = packing.flatten(neuron.coef, neuron.intercept)
    values = model if neuron.latest is None else packing.flatten(*neuron.latest)
    sums = model * neuron.clock.averaged if settings.average_from else unused
    if settings.average_from and packing.order == "F" and packing.outputs == 1:
        # Sparse rows reach weights at random. Side by side, a weight and its sum load together.
        values, sums = np.column_stack([values, sums]).T
    l1 = paid = l2 = unused
    if settings.l1 > 0:
        l1 = packing.for_each_output(settings.l1 * scale)
        paid = (
            np.zeros(len(l1)) if neuron.l1_paid is None else neuron.l1_paid.flatten(packing.order)
        )
    if settings.l2 > 0 and settings.schedule is None:
        l2 = packing.for_each_output(settings.l2 * scale**2)
    return Weights(
        values, sums, len(values) - packing.outputs, 0.0 if len(l2) else settings.l2, l2, l1, paid
    )
