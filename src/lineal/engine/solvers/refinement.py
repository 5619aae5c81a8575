"""Iterative refinement of least squares and ridge, against the user's own numbers.

Each step is Newton's, with a factor of few digits and a gradient that has lost none.
"""

from typing import NamedTuple

import numpy as np

from lineal.engine import standard
from lineal.engine.arrays import EPSILON, Floats
from lineal.engine.jit import exact_kernel
from lineal.engine.problem import Problem
from lineal.engine.solvers import compensated
from lineal.engine.solvers.factor import Factor

_MOST_STEPS = 12


class Estimate(NamedTuple):
    """`settled` says that refinement's steps died away."""

    coef: Floats
    excess: float
    objective: float
    steps: int = 1
    settled: bool = False


def refine(problem: Problem, l2: Floats, factor: Factor, coef: Floats) -> Estimate:
    """Improve `coef` in place until it stops changing."""
    mean, l2 = problem.shift + problem.centre, l2.copy()
    previous_size = previous_excess = np.inf
    for steps in range(1, _MOST_STEPS + 1):  # noqa: B007
        loss, gradient = evaluate_exactly(problem, coef)
        penalty, largest = _add_ridge(coef, problem.scale, l2, problem.target_spread, gradient)
        step, excess = factor.solve(gradient[1:])
        gradient[1:] = step  # Among standard columns, the intercept's gradient is its own step.
        coef -= standard.coefficients(gradient, mean, problem.units)

        size = abs(step.item(np.abs(step).argmax())) if step.size else 0.0
        # Each step is wrong by about this share of itself, so the next would change nothing.
        finished = size * min(1.0, EPSILON * factor.condition) <= 1e-3 * EPSILON * largest
        if finished or (size > 0.5 * previous_size and excess > 0.25 * previous_excess):
            break
        previous_size, previous_excess = size, excess
    return Estimate(coef, excess, loss + penalty, steps, size <= 1e-12 * largest)


def evaluate_exactly(problem: Problem, coef: Floats) -> tuple[float, Floats]:
    """The mean loss at `coef` and its gradient in theta, with no digit lost to cancellation."""
    parts = problem.raw_rows.reduce(compensated.residual_sums, coef, combine=compensated.combined)
    sums = parts[0] + parts[1]
    gradient, mean = sums[:-1], problem.shift + problem.centre
    standard.standardise_sums(gradient, mean, problem.units, -problem.weight)
    return 0.5 * sum(sums[-1].tolist()) / problem.weight, gradient


@exact_kernel
def _add_ridge(
    coef: Floats, scale: Floats, l2: Floats, target_spread: Floats, gradient: Floats
) -> tuple[float, float]:
    """Returns the penalty and theta's largest slope. A constant target's slopes get no pull."""
    penalty = largest = 0.0
    for j in range(len(scale)):
        for k in range(len(target_spread)):
            slope = coef[j + 1, k] * scale[j]
            gradient[j + 1, k] = gradient[j + 1, k] + l2[j] * slope if target_spread[k] else 0.0
            penalty, largest = penalty + 0.5 * l2[j] * slope * slope, max(largest, abs(slope))
    return penalty, largest
