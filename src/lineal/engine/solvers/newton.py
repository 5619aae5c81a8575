"""Proximal Newton's method, for any smooth loss.

Objective: mean loss(y, Xw + b) + penalty(w).

Method: minimise a quadratic model of the loss plus the exact penalty, then search along that step.
What the model promises to gain, the Newton decrement, is the evidence of convergence. It counts
only when the step moves no row's predictor far, because only then does the model hold: that is
what tells an optimum from an outlier's plateau, or from classes that no finite model separates
best. Along a path, each point starts from the previous one's gradient and curvature.

Chosen for every loss but the squared one, and for that too when a Gram matrix costs too much.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import ROUNDING, Effort, Gap, Solution, Trouble
from lineal.engine.solvers import costs
from lineal.engine.solvers.implicit_curvature import ImplicitCurvature
from lineal.engine.solvers.quadratic import Proposal
from lineal.engine.solvers.stored_curvature import StoredCurvature

# A Hessian that costs up to this many passes is cheaper than conjugate gradients are likely to be.
_AFFORDABLE_PASSES = 25
# A model holds while no predictor moves further than this.
_TRUSTED_REACH = 0.5
# Long steps that gain less than this share of the objective are heading for infinity.
_DIVERGING = 1e-11
# A step that gains this many times its promise has stopped well short.
_UNDERSHOT = 1.15
# From this decrement, one exact Newton step reaches rounding error.
_ONE_STEP_FROM_EXACT = 1e-11


class _Point(NamedTuple):
    theta: Floats
    loss: float
    gradient: Floats


def solve_path(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    newton = _Newton(problem, len(strengths), effort)
    newton.begin(terms.at(strengths[0]), start)
    for strength in strengths:
        yield newton.minimise(terms.at(strength))


class _Newton:
    point: _Point

    def __init__(self, problem: Problem, n_points: int, effort: Effort) -> None:
        self.problem, self.n_points, self.effort = problem, n_points, effort
        self.aim = effort
        if costs.is_small(problem) and not effort.rough:
            self.aim = effort._replace(tol=min(effort.tol, _ONE_STEP_FROM_EXACT))
        self.curvature: StoredCurvature | ImplicitCurvature = ImplicitCurvature(problem)
        self.stored: StoredCurvature | None = None
        if costs.can_store(problem.null_theta.size, problem.rows):
            self.stored = StoredCurvature(problem, n_points)
            self.price = costs.hessian_passes(problem, self.stored.sample)
            affordable = _AFFORDABLE_PASSES * (1 + min(n_points - 1, 10) / 2)
            if self.price <= affordable or costs.is_small(problem):
                self.curvature = self.stored
            else:
                self.curvature.products_per_step = int(self.price)

    def begin(self, terms: Terms, start: Floats | None) -> None:
        """Stand at `start`, or else at a rough fit of the sample, unless no model is better."""
        problem, sample = self.problem, self.curvature.sample
        if start is None and sample is not None:
            start = next(solve_path(sample, terms, np.ones(1), None, Effort(3e-3, 12, rough=True))).coef
        if start is not None:
            theta = problem.to_theta(start)
            if theta.shape[1] > 1:
                theta -= theta.mean(axis=1, keepdims=True) * ~terms.kinked
            self.point = self._evaluate(np.where(terms.positive, np.maximum(theta, 0), theta))
            # The sample's optimum can be far worse than nothing on the rows that it left out.
            if self.point.loss <= 20 * problem.null_objective:
                return
        self.point = self._evaluate(problem.null_theta)

    def minimise(self, terms: Terms) -> Solution:
        trouble: Trouble | None = Trouble.ITERATIONS
        fruitless, least_doubt = 0, np.inf
        for iteration in range(self.effort.max_iter + 1):
            point, curvature = self.point, self._current_curvature()
            objective = point.loss + terms.value(point.theta)
            allowance = self.aim.allowance(objective, self.problem)
            proposal = curvature.propose(point.theta, point.gradient, terms, allowance)
            # Where the loss decays exponentially, twice the model's gain remains.
            excess = 2 * proposal.decrease + proposal.doubt

            if 2 * proposal.decrease <= allowance:
                if self.effort.rough:
                    trouble = None
                    break
                optimism = curvature.optimism(point.theta)
                excess *= optimism
                if optimism > 1000 and curvature.improve(point.theta):
                    continue
                if not self._model_holds(proposal):
                    if curvature.improve(point.theta) or self._leap(proposal, terms, objective):
                        continue
                    if self._diverges(proposal, terms, objective):
                        return self._separated(proposal, terms, objective, iteration)
                elif excess <= allowance:
                    trouble = None
                    break
                elif proposal.doubt > allowance and isinstance(curvature, StoredCurvature):
                    fruitless += proposal.doubt > 0.5 * least_doubt
                    least_doubt = min(least_doubt, proposal.doubt)
                    if fruitless >= 3:
                        if curvature.improve(point.theta):
                            continue
                        trouble = Trouble.COLLINEAR
                        break

            if iteration == self.effort.max_iter:
                break
            if not self._search(proposal, terms, objective) and not curvature.improve(point.theta):
                collinear = proposal.doubt > proposal.decrease
                trouble = Trouble.COLLINEAR if collinear else Trouble.STALLED
                break

        theta = point.theta
        if trouble is None and (curvature.is_exact or self.effort.rough):
            theta = proposal.theta  # An exact model's last step is free, and doubles the digits.
        elif trouble is not Trouble.ITERATIONS or self._model_holds(proposal):
            met = excess <= self.effort.allowance(objective, self.problem)
            trouble = None if met else trouble
        gap = Gap.of(excess, objective, self.problem)
        coef = self.problem.to_coef(theta)
        return Solution(coef, gap, max(iteration, 1), curvature.method, trouble)

    def _current_curvature(self) -> StoredCurvature | ImplicitCurvature:
        """Give up conjugate gradients once they have cost what a few Hessians would."""
        if isinstance(self.curvature, ImplicitCurvature) and self.stored is not None:
            hessians = 1 if self.problem.is_quadratic else 2 + self.n_points // 3
            if self.curvature.products >= hessians * self.price:
                self.curvature = self.stored
        return self.curvature

    def _evaluate(self, theta: Floats) -> _Point:
        return _Point(theta, *self.problem.evaluate(theta))

    def _move_to(self, point: _Point) -> None:
        self.curvature.record(point.theta - self.point.theta, point.gradient - self.point.gradient)
        self.point = point

    def _search(self, proposal: Proposal, terms: Terms, objective: float) -> bool:
        """Move along the step, as far as it keeps a share of its promise."""
        start, theta, length = self.point.theta, proposal.theta, 1.0
        if np.array_equal(start, theta):
            return False
        shortest = 1e-16 if self.curvature.is_exact else 0.1
        while length >= shortest:
            point = self._evaluate(theta)
            gain = objective - point.loss - terms.value(theta)
            if gain >= 1e-4 * length * proposal.decrease - 10 * ROUNDING * objective:
                if length == 1 and gain > max(_UNDERSHOT * proposal.decrease, 1e-3 * objective):
                    point = self._further(point, terms)
                self._move_to(point)
                return True
            length *= 0.5 if length > 0.2 else 0.2
            theta = start + length * (proposal.theta - start)
        return False

    def _further(self, point: _Point, terms: Terms) -> _Point:
        """Far from the optimum, curvature fades along a step, so a longer one may gain more."""
        step = point.theta - self.point.theta
        before, after = (
            float(np.vdot(terms.residual(end.theta, end.gradient), step * (point.theta != 0)))
            for end in (self.point, point)
        )
        if not before < after < 0:
            return point
        theta = point.theta + min(2.0, 1.6 * after / (before - after)) * step
        theta[terms.kinked & (theta * point.theta <= 0)] = 0.0
        further = self._evaluate(theta)
        better = further.loss + terms.value(theta) < point.loss + terms.value(point.theta)
        return further if better else point

    def _model_holds(self, proposal: Proposal) -> bool:
        if self.problem.is_quadratic:
            return True
        theta = self.point.theta
        return self.problem.reach(theta, proposal.theta - theta, _TRUSTED_REACH) <= _TRUSTED_REACH

    def _leap(self, proposal: Proposal, terms: Terms, objective: float) -> bool:
        """Cross the plateau that an outlier makes, whose curvature hides the other rows' gain."""
        if proposal.decrease > _DIVERGING * max(objective, self.problem.null_objective):
            return False
        step = proposal.theta - self.point.theta
        for length in 1e2, 1e4, 1e6:
            theta = self.point.theta + length * step
            point = self._evaluate(np.where(terms.positive, np.maximum(theta, 0), theta))
            if objective - point.loss - terms.value(point.theta) > 10 * proposal.decrease:
                self._move_to(point)
                return True
        return False

    def _diverges(self, proposal: Proposal, terms: Terms, objective: float) -> bool:
        vanishing = _DIVERGING * max(objective, self.problem.null_objective)
        free = terms.unpenalised & (self.problem.units > 0)
        if proposal.decrease > vanishing or not free.any():
            return False
        step = np.abs(proposal.theta - self.point.theta)
        return bool((step * free).max() >= 0.5 * step.max())

    def _separated(
        self, proposal: Proposal, terms: Terms, objective: float, iteration: int
    ) -> Solution:
        problem = self.problem
        step = (np.abs(proposal.theta - self.point.theta) * terms.unpenalised).max(axis=1)
        culprits = tuple(np.flatnonzero(step[1:] > 0.05 * step.max()).tolist())
        gap = Gap.of(2 * proposal.decrease, objective, problem)
        # An intercept alone diverges for a class with no rows, and harms nothing.
        trouble = Trouble.SEPARATED if culprits else None
        coef = problem.to_coef(self.point.theta)
        return Solution(coef, gap, max(iteration, 1), self.curvature.method, trouble, culprits)
