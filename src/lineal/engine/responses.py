"""What a sweep does to the predictors of its rows: turn them into slopes, or curve them."""

from typing import NamedTuple

from lineal.engine.arrays import Floats
from lineal.engine.jit import flat_kernel, inlined_methods
from lineal.engine.losses import ScalarLoss, Softmax
from lineal.engine.matrices.sweep import Response
from lineal.engine.simd import LANES, add_to, load, zeros


@inlined_methods
class Slopes(NamedTuple):
    """The weighted loss and slopes. The `curvatures` are kept too, if there is room."""

    loss: ScalarLoss
    y: Floats
    weight: Floats
    curvatures: Floats

    def respond(self, start: int, stop: int, z: Floats) -> float:
        loss, y, weight, outputs = self.loss, self.y[start:stop], self.weight[start:stop], z[0]
        kept = self.curvatures[0, start:stop]
        for i in range(len(kept)):
            kept[i] = loss.curvature(y[i], outputs[i])
        total = 0.0
        for i in range(len(y)):
            total += weight[i] * loss.value(y[i], outputs[i])
            outputs[i] = weight[i] * loss.slope(y[i], outputs[i])
        return total


@inlined_methods
class SoftmaxSlopes(NamedTuple):
    """Like `Slopes`, with the probabilities as `curvatures`. `work` is as large as z."""

    loss: Softmax
    y: Floats
    weight: Floats
    curvatures: Floats
    work: Floats

    def respond(self, start: int, stop: int, z: Floats) -> float:
        y, weight = self.y[start:stop], self.weight[start:stop]
        total = self.loss.value_and_slopes(y, weight, z, self.work)
        for k in range(len(z)):
            kept = self.curvatures[k, start:stop]
            for i in range(len(kept)):
                kept[i] = self.work[k, i]
        return total


@inlined_methods
class Curved(NamedTuple):
    """Multiplies by each row's weighted second derivative, from the `curvatures` kept above."""

    curvatures: Floats
    weight: Floats

    def respond(self, start: int, stop: int, z: Floats) -> float:
        for i in range(0, stop - start if len(z) > 1 else 0, LANES):
            left, mean = stop - start - i, zeros(z)
            for k in range(len(z)):
                probability = load(self.curvatures, k * self.curvatures.shape[1] + start + i, left)
                mean += probability * load(z, k * z.shape[1] + i, left)
            for k in range(len(z)):
                add_to(z, k * z.shape[1] + i, left, -1.0 * mean)
        weight = self.weight[start:stop]
        for k in range(len(z)):
            outputs, curvature = z[k], self.curvatures[k, start:stop]
            for i in range(len(weight)):
                outputs[i] *= curvature[i] * weight[i]
        return 0.0


@flat_kernel
def respond_to_all(response: Response, z: Floats) -> float:
    return response.respond(0, z.shape[1], z)
