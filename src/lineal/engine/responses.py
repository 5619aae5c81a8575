"""What a sweep does to the predictors of its rows: turn them into slopes, or curve them."""

from typing import NamedTuple

from lineal.engine.arrays import Floats
from lineal.engine.jit import flat_kernel, inlined_methods
from lineal.engine.losses import ScalarLoss, Softmax
from lineal.engine.matrices.sweep import Response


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
    """Like `Slopes`, with the probabilities as `curvatures`. `work` has room for two rows of z."""

    loss: Softmax
    y: Floats
    weight: Floats
    curvatures: Floats
    work: Floats

    def respond(self, start: int, stop: int, z: Floats) -> float:
        outputs, probabilities, total = self.work[0], self.work[1], 0.0
        for i in range(stop - start):
            y, weight = self.y[start + i], self.weight[start + i]
            for k in range(len(z)):
                outputs[k] = z[k, i]
            total += weight * self.loss.value_and_probabilities(y, outputs, probabilities)
            if self.curvatures.shape[1]:
                for k in range(len(z)):
                    self.curvatures[k, start + i] = probabilities[k]
            probabilities[int(y)], others = 0.0, 0.0
            for k in range(len(z)):
                z[k, i] = weight * probabilities[k]
                others += probabilities[k]
            z[int(y), i] = -weight * others  # p - 1 would lose its digits as p nears 1.
        return total


@inlined_methods
class Curved(NamedTuple):
    """Multiplies by each row's weighted second derivative, from the `curvatures` kept above."""

    curvatures: Floats
    weight: Floats

    def respond(self, start: int, stop: int, z: Floats) -> float:
        if len(z) > 1:
            for i in range(stop - start):
                mean = 0.0
                for k in range(len(z)):
                    mean += self.curvatures[k, start + i] * z[k, i]
                for k in range(len(z)):
                    z[k, i] -= mean
        weight = self.weight[start:stop]
        for k in range(len(z)):
            outputs, curvature = z[k], self.curvatures[k, start:stop]
            for i in range(len(weight)):
                outputs[i] *= curvature[i] * weight[i]
        return 0.0


@flat_kernel
def respond_to_all(response: Response, z: Floats) -> float:
    return response.respond(0, z.shape[1], z)
