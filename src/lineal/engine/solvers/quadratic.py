"""Newton's quadratic model with a stored Hessian: its minimum, and its correction by BFGS."""

import math
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.jit import flat_kernel
from lineal.engine.penalty import Terms
from lineal.engine.solvers import active_set, cholesky
from lineal.engine.solvers.active_set import DAMPING, FLATTEST, Model
from lineal.engine.solvers.cholesky import add_multiple, dot


class Proposal(NamedTuple):
    """A model's minimum, how far below the start it is, and how much more might be hidden."""

    theta: Floats
    gradient: Floats
    decrease: float
    doubt: float

    @property
    def is_damped(self) -> bool:
        """Whether it was the damping, more than the curvature, that cut the step short."""
        return self.doubt > 0.01 * DAMPING / FLATTEST * self.decrease


class Quadratic:
    def __init__(self, hessian: Floats) -> None:
        """`hessian` is in the flattened theta, and is not copied."""
        self.hessian, self._model = hessian, Model.of(hessian)

    @property
    def is_singular(self) -> bool:
        """Whether some active coefficient has little more curvature of its own than the damping."""
        model, count = self._model, self._model.n_active[0]
        diagonal = self.hessian.diagonal()[model.active[:count]]
        return bool((model.root.diagonal()[:count] ** 2 < 30 * model.damping * diagonal).any())

    def minimise(self, theta: Floats, gradient: Floats, terms: Terms) -> Proposal:
        """`gradient` is that of the loss at `theta`."""
        l1, l2, positive = terms.l1, terms.l2, terms.positive
        if (width := theta.shape[1]) > 1:
            l1, l2, positive = l1.repeat(width), l2.repeat(width), positive.repeat(width)
        x, slope = np.empty(theta.shape), np.empty(theta.shape)
        penalty, start = (
            (l1.ravel(), l2.ravel(), positive.ravel()),
            (theta.ravel(), gradient.ravel()),
        )
        return Proposal(
            x, slope, *active_set.minimise(self._model, *penalty, *start, x.ravel(), slope.ravel())
        )

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        """Correct the Hessian and its factor to agree with what this step did to the gradient."""
        _learn(self._model, step.ravel(), gradient_change.ravel())


@flat_kernel
def _learn(model: Model, step: Floats, change: Floats) -> None:
    size, expected = len(step), model.residual
    for j in range(size):
        expected[j] = dot(model.hessian, j * size, step, 0, size)
    seen_curvature, expected_curvature = (
        dot(step, 0, change, 0, size),
        dot(step, 0, expected, 0, size),
    )
    # Outside this range the step was too long, or too short for rounding, to learn from.
    if not 0 < 1e-3 * expected_curvature < seen_curvature < 1e3 * expected_curvature:
        return
    count = model.n_active[0]
    for vector, curvature in (change, seen_curvature), (expected, -expected_curvature):
        for j in range(size):
            add_multiple(model.hessian, j * size, vector, 0, size, vector[j] / curvature)
        for a in range(count):
            model.work[a] = vector[model.active[a]] / math.sqrt(abs(curvature))
        if not cholesky.add_outer(model.root, count, model.work, math.copysign(1.0, curvature)):
            model.factored_l2[0] = math.nan  # The next minimisation factorises anew.
