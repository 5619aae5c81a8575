"""Sparse solutions among many columns.

Objective: mean loss(y, Xw + b) + a penalty that holds most of w at 0.

Method: guess which columns the next few points of the path need, solve on those alone, then check
the optimality conditions of all columns for all those points in one pass. A point is accepted only
if no column outside the guess wants to move; otherwise the guess grows and it is solved again.

Chosen when a Hessian of all the columns would cost many passes.
"""

from collections.abc import Callable, Iterator

import numpy as np

from lineal.engine.arrays import Floats, Indices, Mask
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Solution, Trouble

PathSolver = Callable[[Problem, Terms, Floats, Floats | None, Effort], Iterator[Solution]]

# A batch spans at most this fall in strength, over which the guess stays good.
import os
_BATCH_SPAN = float(os.environ.get('SPAN',.75))
_LONGEST_BATCH = 12
# A column is taken along if its pull is expected to come this close to its penalty.
import os
_CLOSE = float(os.environ.get('CLOSE',.85))
_FEWEST_NEWCOMERS = 100


def solve_path(
    solve_narrow: PathSolver,
    problem: Problem,
    terms: Terms,
    strengths: Floats,
    start: Floats | None,
    effort: Effort,
) -> Iterator[Solution]:
    theta = problem.null_theta if start is None else problem.to_theta(start)
    coef = problem.to_coef(theta)
    pull = _pulls(problem, terms, [coef])[0]
    kept = ~terms.kinked[1:, 0] & (problem.scale > 0)
    required, trend, iterations = kept, np.zeros(len(pull)), 0
    while len(strengths):
        batch = strengths[: _batch_length(strengths, problem)]
        required = required | (coef[1:] != 0).any(axis=1)
        expected = pull + np.maximum(trend * (strengths[0] - batch[-1]), 0.0)
        columns = _choose(problem, expected, batch[-1] * terms.l1[1:, 0], required)
        if columns is None:
            yield from solve_narrow(problem, terms, strengths, coef, effort)
            return
        rows = np.concatenate([[0], columns + 1])
        if os.environ.get('V'): print((len(strengths),len(batch),int(required.sum()),len(columns)),end='')
        narrow = problem.take_columns(columns), terms.take_columns(columns)
        solutions = [
            _widened(solution, rows, problem)
            for solution in solve_narrow(*narrow, batch, coef[rows], effort)
        ]
        pulls = _pulls(problem, terms, [solution.coef for solution in solutions])
        if len(batch) > 1 and batch[-2] != batch[-1]:
            trend = (pulls[-1] - pulls[-2]) / (batch[-2] - batch[-1])

        noise = 1e-14 * np.sqrt(problem.null_objective)
        wanting = pulls > np.outer(batch * (1 + 1e-10), terms.l1[1:, 0]) + noise
        wanting[:, columns] = False
        for solution, wants, pull in zip(solutions, wanting, pulls, strict=True):  # noqa: B007
            coef, iterations = solution.coef, iterations + solution.iterations
            if wants.any() and solution.trouble is not Trouble.ITERATIONS:
                # Nothing leaves the set until a point is accepted, so the rounds must end.
                required = required | _strongest(
                    wanting.any(axis=0), pulls.max(axis=0), len(columns)
                )
                break
            yield solution._replace(iterations=iterations)
            strengths, required, iterations = strengths[1:], kept, 0


def _batch_length(strengths: Floats, problem: Problem) -> int:
    within_span = np.abs(strengths - strengths[0]) <= (1 - _BATCH_SPAN) * strengths[0]
    # A batch's coefficients and gradients should take less memory than X.
    affordable = problem.rows.size.entries // (8 * problem.null_theta.size)
    return max(1, min(int(np.cumprod(within_span).sum()), _LONGEST_BATCH, affordable))


def _pulls(problem: Problem, terms: Terms, coefs: list[Floats]) -> Floats:
    """For each model, how hard the loss pulls each column's coefficients away from 0."""
    gradients = problem.gradients(np.hstack([problem.to_theta(coef) for coef in coefs]))
    pulls = terms.pull(gradients)[1:].T
    strongest: Floats = pulls.reshape(len(coefs), -1, pulls.shape[1]).max(axis=1)
    return strongest


def _choose(problem: Problem, pull: Floats, l1: Floats, required: Mask) -> Indices | None:
    """The columns to solve on, or None if leaving out the rest would save little."""
    close = (pull > _CLOSE * l1) & ~required
    size = problem.rows.size
    if size.entries < 0.05 * size.rows * len(pull):
        # Sparse columns are nearly orthogonal, so most of those that pull hard do end up non-zero.
        room = len(pull)
    else:
        room = max(_FEWEST_NEWCOMERS, 2 * int(required.sum()))
    columns = np.flatnonzero(required | _strongest(close, pull / (l1 + 1e-100), room))
    return None if len(columns) > 0.7 * len(pull) else columns


def _strongest(candidates: Mask, strength: Floats, count: int) -> Mask:
    if candidates.sum() <= count:
        return candidates
    cut = np.partition(strength[candidates], -count)[-count]
    return candidates & (strength >= cut)


def _widened(solution: Solution, rows: Indices, problem: Problem) -> Solution:
    coef = np.zeros(problem.shape)
    coef[rows] = solution.coef
    culprits = tuple(int(rows[column + 1]) - 1 for column in solution.culprits)
    return solution._replace(
        coef=coef, method=f"working-set {solution.method}", culprits=culprits, rank=None
    )
