"""Lasso, elastic net and non-negative least squares from the Gram matrix.

Objective: mean (y - Xw - b)² / 2 + penalty(w).

Method: squared loss is its own quadratic model, so after one pass for X'X and X'y the whole path
is solved without reading a row again.

Chosen when the Gram matrix costs less than the passes that it saves.
"""

from collections.abc import Iterator

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Gap, Solution, Trouble
from lineal.engine.solvers.quadratic import Quadratic

# Each repeat undoes more of the damping. A direction that needs more is so flat that rounding
# error in X'X would move its optimum.
_REPEATS = 3


def solve_path(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    gram, cross = problem.normal_equations
    quadratic = Quadratic(gram)
    slopes = terms.take_rows(slice(1, None))
    theta = problem.null_theta.copy()
    if start is not None:
        theta[1:] = problem.to_theta(start)[1:]
        theta[terms.positive & (theta < 0)] = 0.0
    w = theta[1:].copy()
    gradient = gram @ w - cross
    exact = effort._replace(tol=1e-12)
    for strength in strengths:
        penalty = slopes.at(strength)
        for repeat in range(1, _REPEATS + 1):  # noqa: B007
            w, gradient, _, doubt = quadratic.minimise(w, gradient, penalty)
            loss = 0.5 * (problem.target_spread[0] + float(np.vdot(w, gradient - cross)))
            objective = max(loss, 0.0) + penalty.value(w)
            if doubt <= exact.allowance(objective, problem):
                break
        theta[1:] = w
        trouble = None if doubt <= exact.allowance(objective, problem) else Trouble.COLLINEAR
        gap = Gap.of(doubt, objective, problem)
        yield Solution(problem.to_coef(theta), gap, repeat, "active-set", trouble)
