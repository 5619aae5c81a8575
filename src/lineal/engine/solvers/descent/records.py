"""What the trainers are given and what they hand back."""

from typing import NamedTuple

from lineal.engine.arrays import Floats, Indices
from lineal.engine.matrices.running_moments import RunningMoments
from lineal.engine.solvers.descent.batch_loss import RowLoss
from lineal.engine.solvers.descent.epochs import Clock
from lineal.engine.solvers.descent.optimisers import Optimiser
from lineal.engine.solvers.descent.schedules import Schedule
from lineal.engine.solvers.descent.stopping import Epochs


class Settings(NamedTuple):
    """A `schedule` of None is automatic, and a `batch_size` of None takes all rows at once."""

    loss: RowLoss
    l1: float
    l2: float
    fit_intercept: bool
    schedule: Schedule | None
    batch_size: int | None
    average_from: int
    shuffle: bool
    seed: int
    epochs: Epochs
    streaming: bool


class NetworkSettings(NamedTuple):
    """`widths` runs from the input to the output. The schedule counts rows, not steps."""

    loss: RowLoss
    widths: list[int]
    activation: int
    alpha: float
    standardize: bool
    optimiser: Optimiser
    schedule: Schedule
    batch_size: int
    shuffle: bool
    seed: int
    epochs: Epochs


class Neuron(NamedTuple):
    """A model in the user's units, a row of `coef` per output, and what further training needs."""

    coef: Floats
    intercept: Floats
    latest: list[Floats] | None = None  # Where the steps have got to, if the model is an average.
    l1_paid: Floats | None = None
    clock: Clock = Clock()
    rows_seen: int = 0
    weight_seen: float = 0.0
    moments: RunningMoments | None = None
    target: Floats | None = None  # A running median and spread of y, for Huber's loss.

    def without_average(self) -> "Neuron":
        """Step on from the model itself, and start any average afresh."""
        return self._replace(latest=None, clock=self.clock._replace(averaged=0))


class History(NamedTuple):
    """Each epoch's mean loss, and whether training stopped before its limit made it."""

    training: Floats
    validation: Floats
    stopped: bool


class Diverged(ArithmeticError):
    """The loss or the weights stopped being finite."""

    def __init__(self, epoch: int) -> None:
        super().__init__(epoch)
        self.epoch = epoch


def training_weight(weight: Floats, parts: list[Indices]) -> Floats:
    """The weights, with 0 for validation rows."""
    if len(parts) > 1:
        weight = weight.copy()
        weight[parts[1]] = 0
    return weight
