"""How far to follow a Newton step. Each search returns a better point, or None."""

from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import EPSILON, Floats
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import ROUNDING
from lineal.engine.solvers.quadratic import Proposal

# A step that gains this many times its promise has stopped well short.
_UNDERSHOT = 1.15


class Point(NamedTuple):
    theta: Floats
    loss: float
    gradient: Floats

    @classmethod
    def at(cls, problem: Problem, theta: Floats) -> "Point":
        return cls(theta, *problem.evaluate(theta))

    def objective(self, terms: Terms) -> float:
        return self.loss + terms.value(self.theta)


def backtrack(
    problem: Problem,
    terms: Terms,
    start: Point,
    objective: float,
    proposal: Proposal,
    shortest: float,
) -> Point | None:
    """Go as far along the step as keeps a share of its promise."""
    if proposal.decrease <= 0 and np.array_equal(start.theta, proposal.theta):
        return None
    theta, length = proposal.theta, 1.0
    while length >= shortest:
        point = Point.at(problem, theta)
        gain = objective - point.objective(terms)
        if length == 1 and gain > max(_UNDERSHOT * proposal.decrease, 1e-3 * objective):
            # Far from the optimum, curvature fades along a step, so a longer one may gain more.
            further = _extended(
                problem, terms, start, point.theta, min(3.0, (gain / proposal.decrease) ** 3)
            )
            return further if objective - further.objective(terms) > gain else point
        if gain >= 1e-4 * length * proposal.decrease - 10 * ROUNDING * objective:
            return point
        length *= 0.5 if length > 0.2 else 0.2
        theta = start.theta + length * (proposal.theta - start.theta)
    return None


def leap(problem: Problem, terms: Terms, start: Point, proposal: Proposal) -> Point | None:
    """Cross a plateau, where an outlier's curvature or the damping makes steps far too short."""
    objective, step = start.objective(terms), proposal.theta - start.theta
    closing = terms.kinked & (start.theta * step < 0)
    to_kink = float((-start.theta[closing] / step[closing]).min(initial=np.inf))
    best, least = None, objective - 10 * max(proposal.decrease, ROUNDING * objective)
    for length in 30.0 ** np.arange(1, 8):
        point = _extended(problem, terms, start, proposal.theta, min(length, to_kink))
        reached = point.objective(terms)
        # Far out, the predictors' own rounding error could pass for a gain.
        if reached < least - 10 * EPSILON * np.abs(point.theta).max():
            best, least = point, reached
        elif best is not None or reached > objective * (1 + 1e-12):
            break
        if length >= to_kink:
            break
    return best


def _extended(problem: Problem, terms: Terms, start: Point, end: Floats, length: float) -> Point:
    theta = start.theta + length * (end - start.theta)
    if not terms.is_smooth:
        theta[terms.kinked & (theta * end <= 1e-14 * end**2)] = 0.0
    return Point.at(problem, theta)
