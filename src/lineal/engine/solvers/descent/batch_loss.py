"""A row's loss, taken over a batch. z[k, r] is output k of row r, and likewise `slopes`."""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.jit import flat_kernel, inlined_methods
from lineal.engine.losses import Hinge, Huber, Logistic, Mistake, SignedSquared, Softmax, Squared

OutputLoss = Squared | Huber | Logistic | Hinge | Mistake | SignedSquared
RowLoss = OutputLoss | Softmax


@inlined_methods
class EachOutput(NamedTuple):
    """A scalar loss. With several outputs, each tells its own class from the rest."""

    loss: OutputLoss

    def differentiate(
        self, size: int, y: Floats, weight: Floats, z: Floats, slopes: Floats
    ) -> float:
        """Write the weighted slopes, and return the weighted sum of the losses. z may be lost."""
        total = 0.0
        for k in range(len(z)):
            for r in range(size):
                target = y[r] if len(z) == 1 else 1.0 if y[r] == k else 0.0
                value, slope = self.loss.value(target, z[k, r]), self.loss.slope(target, z[k, r])
                # Some losses are finite even where z is not. The product with 0 passes NaN on.
                total += weight[r] * value + 0.0 * z[k, r]
                slopes[k, r] = weight[r] * slope
        return total


@inlined_methods
class AllOutputs(NamedTuple):
    """Softmax, in which the outputs of a row compete."""

    loss: Softmax

    def differentiate(
        self, size: int, y: Floats, weight: Floats, z: Floats, slopes: Floats
    ) -> float:
        for k in range(len(z)):
            for r in range(size):
                slopes[k, r] = z[k, r]
        return self.loss.value_and_slopes(y[:size], weight, slopes, z)


BatchLoss = EachOutput | AllOutputs


def over_batch(loss: RowLoss) -> BatchLoss:
    return AllOutputs(loss) if isinstance(loss, Softmax) else EachOutput(loss)


def loss_and_slopes(loss: RowLoss, y: Floats, weight: Floats, z: Floats) -> tuple[float, Floats]:
    """`differentiate`, for callers outside kernels."""
    z = np.array(z, dtype=np.float64, order="C")
    slopes = np.empty(z.shape)
    # Writable, as inside the trainers, so that the loss is compiled once.
    return _differentiate(over_batch(loss), y.copy(), weight.copy(), z, slopes), slopes


def mean_loss(loss: RowLoss, y: Floats, weight: Floats, z: Floats) -> float:
    return loss_and_slopes(loss, y, weight, z)[0] / float(weight.sum())


@flat_kernel
def _differentiate(loss: BatchLoss, y: Floats, weight: Floats, z: Floats, slopes: Floats) -> float:
    return loss.differentiate(len(y), y, weight, z, slopes)
