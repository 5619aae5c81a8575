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

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Gap, Solution, Trouble
from lineal.engine.solvers import costs, line_search
from lineal.engine.solvers.implicit_curvature import ImplicitCurvature
from lineal.engine.solvers.line_search import Point
from lineal.engine.solvers.quadratic import Proposal
from lineal.engine.solvers.stored_curvature import StoredCurvature

# A model holds while no predictor moves further than this.
_TRUSTED_REACH = 0.5
# Past this bound on its optimism, a new Hessian is cheaper than outrunning the old one.
_MOST_OPTIMISM = 1000
# Long steps that gain less than this share of the objective are heading for infinity.
_VANISHING = 1e-11
# From this decrement, one exact Newton step reaches rounding error.
_ONE_STEP_FROM_EXACT = 1e-10
_MOST_DAMPED_STEPS = 25


def solve_path(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    newton = _Newton(problem, len(strengths), terms.is_smooth, effort)
    newton.begin(terms.at(strengths[0]), start)
    for strength in strengths:
        yield newton.minimise(terms.at(strength))


def _rough_fit(sample: Problem, terms: Terms, effort: Effort) -> Floats:
    """On Dask this is one task, where the sample's rows are gathered."""
    rebuild = sample.detached()
    return sample.rows.gathered(
        lambda rows: next(solve_path(rebuild(rows), terms, np.ones(1), None, effort)).coef
    )


class _Newton:
    point: Point

    def __init__(self, problem: Problem, n_points: int, smooth: bool, effort: Effort) -> None:
        self.problem, self.n_points, self.effort = problem, n_points, effort
        small = costs.is_small(problem)
        self.aim = effort
        if small and not effort.rough:
            self.aim = effort._replace(tol=min(effort.tol, _ONE_STEP_FROM_EXACT))
        self.curvature: StoredCurvature | ImplicitCurvature = ImplicitCurvature(problem)
        self.stored: StoredCurvature | None = None
        if costs.can_store(problem.null_theta.size, problem.rows):
            self.stored = StoredCurvature(problem, n_points)
            self.curvature.products_per_step = 1 + int(self.stored.price)
            # A sample gives a start so good that one Hessian does. From afar it takes a few.
            hessians = 1 if problem.is_quadratic or self.stored.sample or n_points > 1 else 4
            budget = costs.iterative_passes(problem.rows, n_points) / hessians
            if costs.gram_is_incidental(problem) and smooth:
                budget /= 3  # Preconditioned by X'X, conjugate gradients take that much less.
            if small or self.stored.price <= budget:
                self.curvature = self.stored

    def begin(self, terms: Terms, start: Floats | None) -> None:
        """Stand at `start`, or else at a rough fit of the sample, unless no model is better."""
        problem, sample = self.problem, self.stored.sample if self.stored else None
        if start is None and sample is not None:
            sampling_error = problem.null_theta.size / sample.rows.size.rows
            start = _rough_fit(sample, terms, Effort(sampling_error, max_iter=12, rough=True))
        if start is not None:
            theta = problem.to_theta(start)
            if theta.shape[1] > 1:
                theta -= theta.mean(axis=1, keepdims=True) * ~terms.kinked
            self.point = Point.at(problem, np.where(terms.positive, np.maximum(theta, 0), theta))
            # The sample's optimum can be far worse than nothing on the rows that it left out.
            if self.point.loss <= 20 * problem.null_objective:
                return
        self.point = Point.at(problem, problem.null_theta)

    def minimise(self, terms: Terms) -> Solution:
        problem, damped_steps = self.problem, 0
        trouble: Trouble | None = Trouble.ITERATIONS
        for iteration in range(self.effort.max_iter + 1):
            point, curvature = self.point, self._current_curvature()
            objective = point.objective(terms)
            allowance = self.aim.allowance(objective, problem)
            proposal = curvature.propose(point.theta, point.gradient, terms, allowance)
            # Where the loss decays exponentially, twice the model's gain remains.
            excess, holds = 2 * proposal.decrease + proposal.doubt, True

            if 2 * proposal.decrease <= allowance:
                if self.effort.rough:
                    return self._solution(proposal.theta, excess, objective, iteration)
                optimism = curvature.optimism(point.theta)
                excess, holds = excess * optimism, self._model_holds(proposal)
                if (optimism > _MOST_OPTIMISM or not holds) and curvature.improve(point.theta):
                    continue
                if holds and excess <= allowance:
                    trouble = None
                    break
            if (
                self._has_lost_curvature(terms, proposal, objective)
                or iteration == self.effort.max_iter
            ):
                break

            flat = proposal.decrease <= _VANISHING * max(objective, problem.null_objective)
            damped = curvature is self.stored and proposal.is_damped and proposal.doubt > allowance
            damped_steps += damped
            if damped or (flat and not holds):
                if curvature.improve(point.theta):
                    continue
                if damped_steps > _MOST_DAMPED_STEPS:
                    trouble = Trouble.COLLINEAR
                    break
                if self._move_to(line_search.leap(problem, terms, point, proposal)):
                    continue
                if not holds and self._diverges(terms, proposal):
                    trouble = Trouble.SEPARATED
                    break
            shortest = 1e-16 if curvature.is_exact else 0.1
            moved = self._move_to(
                line_search.backtrack(problem, terms, point, objective, proposal, shortest)
            )
            if not moved and not curvature.improve(point.theta):
                trouble = Trouble.COLLINEAR if proposal.is_damped else Trouble.STALLED
                break

        if self._has_lost_curvature(terms, proposal, objective):
            return self._separated(point.theta, terms, excess, objective, iteration)
        if trouble is Trouble.SEPARATED:
            return self._separated(
                proposal.theta - point.theta, terms, excess, objective, iteration
            )
        # An exact model's last step is free, and doubles the digits.
        theta = proposal.theta if trouble is None and curvature.is_exact else point.theta
        # Missing only our own stricter aim is no trouble, unless a long crawl belies the model.
        brief = iteration <= 2 * _MOST_DAMPED_STEPS
        if trouble and brief and excess <= self.effort.allowance(objective, problem):
            trouble = None if self._model_holds(proposal) else trouble
        return self._solution(theta, excess, objective, iteration)._replace(trouble=trouble)

    def _solution(self, theta: Floats, excess: float, objective: float, steps: int) -> Solution:
        gap = Gap.of(excess, objective, self.problem)
        return Solution(self.problem.to_coef(theta), gap, max(steps, 1), self.curvature.method)

    def _current_curvature(self) -> StoredCurvature | ImplicitCurvature:
        """Give up conjugate gradients once they have cost what a few Hessians would."""
        if isinstance(self.curvature, ImplicitCurvature) and self.stored is not None:
            hessians = 1 if self.problem.is_quadratic else 2 + self.n_points // 8
            if self.curvature.products >= hessians * self.stored.price:
                self.curvature = self.stored
        return self.curvature

    def _move_to(self, point: Point | None) -> bool:
        if point is not None:
            before, self.point = self.point, point
            self.curvature.record(point.theta - before.theta, point.gradient - before.gradient)
        return point is not None

    def _step(self, proposal: Proposal) -> Floats:
        """The proposed step, less what is common to all classes and so changes no probability."""
        step = proposal.theta - self.point.theta
        return step if step.shape[1] == 1 else step - step.mean(axis=1, keepdims=True)

    def _model_holds(self, proposal: Proposal) -> bool:
        if self.problem.is_quadratic:
            return True
        reach = self.problem.reach(self.point.theta, self._step(proposal), _TRUSTED_REACH)
        return reach <= _TRUSTED_REACH

    def _diverges(self, terms: Terms, proposal: Proposal) -> bool:
        step = np.abs(self._step(proposal))
        return bool((step * terms.unpenalised).max() >= 0.5 * step.max())

    def _has_lost_curvature(self, terms: Terms, proposal: Proposal, objective: float) -> bool:
        """Whether an unpenalised fit, whose columns come here well conditioned, has gone flat.

        Then every row that some direction moves is already classified beyond doubt.
        """
        if proposal.decrease > 1e-8 * objective or self.problem.is_quadratic or not terms.is_smooth:
            return False
        return not terms.l2.any() and self.curvature.is_exact and self.curvature.is_singular

    def _separated(
        self, direction: Floats, terms: Terms, excess: float, objective: float, steps: int
    ) -> Solution:
        size = (np.abs(direction) * terms.unpenalised).max(axis=1)
        culprits = tuple(np.flatnonzero(size[1:] > 0.05 * size.max()).tolist())
        solution = self._solution(self.point.theta, excess, objective, steps)
        # An intercept alone diverges for a class with no rows, and harms nothing.
        return solution._replace(trouble=Trouble.SEPARATED if culprits else None, culprits=culprits)
