"""Newton's model of the loss, with the Hessian as a matrix.

A Hessian costs many passes, so it is taken from a sample of the rows where they are plenty, and
corrected by BFGS updates for as long as that converges well. Gradients always come from all rows.
The optimum therefore never depends on these savings, and `optimism` bounds how far they can
flatter the evidence of having reached it.

Chosen when the Hessian is cheap, or once conjugate gradients have cost as much as it would.
"""

import math
from dataclasses import replace

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.moments import measure
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solvers import costs
from lineal.engine.solvers.quadratic import Proposal, Quadratic

# With this many sampled rows per coefficient, a step still gains about one digit.
_ROWS_PER_COEFFICIENT = 24
# Strides that daily, weekly and monthly patterns in the rows do not share.
_STRIDES = (3, 5, 11, 13, 17, 23, 37, 53, 101)
# A step that leaves more than this share of the previous one's gain is a slow one.
_SLOW = 0.25


class StoredCurvature:
    method = "newton"

    def __init__(self, problem: Problem, n_points: int) -> None:
        self.problem = problem
        self.sample = _representative_sample(problem, n_points)
        self.price = costs.hessian_passes(problem, self.sample)
        self._quadratic: Quadratic | None = None
        self._taken_at = problem.null_theta
        self._age, self._total_curvature = 0, 0.0
        self._n_live = np.count_nonzero(problem.units)
        self._last: tuple[Terms, float] | None = None

    @property
    def is_exact(self) -> bool:
        """Whether the Hessian is that of all rows at the current point."""
        return self.sample is None and (self._age == 0 or self.problem.is_quadratic)

    @property
    def is_singular(self) -> bool:
        return self._quadratic is not None and self._quadratic.is_singular

    def propose(self, theta: Floats, gradient: Floats, terms: Terms, allowance: float) -> Proposal:
        if self._quadratic is None:
            self._quadratic = self._take_hessian(theta, terms)
        proposal = self._quadratic.minimise(theta, gradient, terms)
        last = self._last
        slow = last is not None and last[0] is terms and proposal.decrease > _SLOW * last[1]
        overdue = (
            slow
            and 2 * self._age * costs.step_passes(self.problem) >= self.price
            and proposal.decrease > allowance
        )
        if overdue and not self.is_exact and self._age > 0:
            self.improve(theta)
            return self.propose(theta, gradient, terms, allowance)
        self._last = terms, proposal.decrease
        return proposal

    def record(self, step: Floats, gradient_change: Floats) -> None:
        """Learn from a step that was taken."""
        self._age += 1
        if self.problem.is_quadratic and self.sample is None:
            return
        if self._quadratic is None or (self.sample is None and self.price <= 2):
            self._quadratic = None
        else:
            self._quadratic.learn(step, gradient_change)

    def improve(self, theta: Floats) -> bool:
        """Arrange a better Hessian for the next proposal, if there is one."""
        if self.is_exact:
            return False
        if self.sample is not None and self._drift(theta) < 0.5:
            self.sample = None  # The Hessian is recent, so the sample is at fault.
            self.price = costs.hessian_passes(self.problem)
        self._quadratic, self._last = None, None
        return True

    def optimism(self, theta: Floats) -> float:
        """A bound on the true Newton decrement over the model's.

        The sampled rows hold part of the true curvature, and no row's curvature changes faster
        than exponentially in its predictor. Without outliers, the predictors' drift is estimated.
        """
        share = 1.0 if self.sample is None else self.sample.weight / self.problem.weight
        return math.exp(min(self._drift(theta), 50.0)) / share

    def _drift(self, theta: Floats) -> float:
        if self._age == 0 or self.problem.is_quadratic or not self._n_live:
            return 0.0
        moved = theta - self._taken_at
        if (
            self._quadratic is not None
            and self._total_curvature > 0
            and not self.problem.has_outliers
        ):
            # Where no row can rule a column, three times the typical move will do, and is free.
            spread = abs(float(moved.ravel().dot(self._quadratic.hessian).dot(moved.ravel())))
            return 3 * math.sqrt(spread * self._n_live * theta.shape[1] / self._total_curvature)
        rows = (self.sample or self.problem).rows
        return self.problem.reach(self._taken_at, moved, 0.5, rows)

    def _take_hessian(self, theta: Floats, terms: Terms) -> Quadratic:
        hessian = self.problem.hessian(theta, self.sample)
        size, width = theta.shape
        if width > 1:
            # Adding a constant to all classes changes no probability. Where no kink prefers one
            # constant, the optimum sums to 0, and curvature along that direction keeps it so.
            blocks = hessian.reshape(size, width, size, width)
            rows = np.flatnonzero(~terms.kinked[:, 0])
            own = blocks[rows, :, rows, :]
            blocks[rows, :, rows, :] += own.trace(axis1=1, axis2=2)[:, None, None] / width**2
        self._taken_at, self._age = theta, 0
        self._total_curvature = sum(hessian.diagonal().tolist())
        return Quadratic(hessian)


def _representative_sample(problem: Problem, n_points: int) -> Problem | None:
    """Evenly spaced rows, if there are enough to spare and they miss no rare column or class."""
    if costs.is_small(problem):
        return None
    size, width = problem.shape
    wanted_rows = _ROWS_PER_COEFFICIENT * size * math.sqrt(width)
    widest = min(
        problem.rows.size.rows / wanted_rows,
        3 * costs.hessian_passes(problem) / n_points,
    )
    strides = [stride for stride in _STRIDES if stride <= widest]
    if not strides:
        return None
    rows = problem.rows.spaced(strides[-1])
    moments = rows.reduce(measure, problem.loss, False)
    if moments.x.weight == 0:
        return None
    for part, whole in (moments.x, problem.moments.x), (moments.y, problem.moments.y):
        if (np.abs(part.variance - whole.variance) > 0.5 * whole.variance).any():
            return None
    deviation = moments.x.deviation
    return replace(problem, rows=rows, raw_rows=rows, moments=moments, deviation=deviation)
