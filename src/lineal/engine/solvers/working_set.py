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
from lineal.engine.solvers import costs

PathSolver = Callable[[Problem, Terms, Floats, Floats | None, Effort], Iterator[Solution]]

# A batch spans at most this fall in strength, over which the guess stays good.
_BATCH_SPAN = 0.7
_LONGEST_BATCH = 12
# A column is taken along if its pull is expected to come this close to its penalty.
_CLOSE = 0.85
_FEWEST_NEWCOMERS = 100
_ROUGH = 1e-2


def solve_path(
    solve_narrow: PathSolver,
    problem: Problem,
    terms: Terms,
    strengths: Floats,
    start: Floats | None,
    effort: Effort,
) -> Iterator[Solution]:
    coef = problem.to_coef(problem.null_theta) if start is None else start
    l1, noise = terms.l1[1:, 0], 1e-14 * np.sqrt(problem.null_objective)
    pull = _pulls(problem, terms, problem.to_theta(coef))[0]
    kept = ~terms.kinked[1:, 0] & (problem.scale > 0)
    required, trend, iterations = kept, np.zeros(len(pull)), 0
    # From a cold start the first guesses are poor, and not worth solving well.
    exploring = start is None and len(strengths) == 1
    while len(strengths):
        batch = strengths[: _batch_length(strengths, problem)]
        required = required | (coef[1:] != 0).any(axis=1)
        expected = pull + np.maximum(trend * (strengths[0] - batch[-1]), 0.0)
        columns = _choose(problem, expected, batch[-1] * l1, required)
        if columns is None:
            yield from solve_narrow(problem, terms, strengths, coef, effort)
            return
        rows, narrow = np.concatenate([[0], columns + 1]), problem.take_columns(columns)
        asked = Effort(_ROUGH, effort.max_iter, rough=True) if exploring else effort
        solutions = list(solve_narrow(narrow, terms.take_rows(rows), batch, coef[rows], asked))
        thetas = np.zeros((len(coef), len(batch) * coef.shape[1]))
        thetas[rows] = np.hstack([narrow.to_theta(solution.coef) for solution in solutions])
        pulls = _pulls(problem, terms, thetas)
        if len(batch) > 1 and batch[-2] != batch[-1]:
            trend = (pulls[-1] - pulls[-2]) / (batch[-2] - batch[-1])

        for strength, solution, pull in zip(batch, solutions, pulls, strict=True):
            wanting = pull > strength * (1 + 1e-10) * l1 + noise
            wanting[columns] = False
            iterations += solution.iterations
            method = f"working-set {solution.method}"
            solution = solution.widened(columns, problem)
            solution = solution._replace(iterations=iterations, method=method, rank=None)
            coef = solution.coef
            if exploring:
                exploring = wanting.sum() > len(columns) / 4 and iterations < effort.max_iter
                required = kept
                break
            if wanting.any() and solution.trouble is not Trouble.ITERATIONS:
                # Nothing leaves the set until a point is accepted, so the rounds must end.
                required = required | _strongest(wanting, pull, max(len(columns), 1))
                break
            yield solution
            strengths, required, iterations = strengths[1:], kept, 0


def _batch_length(strengths: Floats, problem: Problem) -> int:
    within_span = np.abs(strengths - strengths[0]) <= (1 - _BATCH_SPAN) * strengths[0]
    # A batch's coefficients and gradients should take less memory than X.
    affordable = problem.rows.size.entries // (8 * problem.null_theta.size)
    return max(1, min(int(np.cumprod(within_span).sum()), _LONGEST_BATCH, affordable))


def _pulls(problem: Problem, terms: Terms, thetas: Floats) -> Floats:
    """For each model, how hard the loss pulls each column's coefficients away from 0."""
    gradients = np.ascontiguousarray(problem.gradients(thetas)[1:].T)
    pulls = -gradients if terms.positive.any() else np.abs(gradients, out=gradients)
    width = problem.shape[1]
    return pulls if width == 1 else pulls.reshape(-1, width, pulls.shape[1]).max(axis=1)


def _choose(problem: Problem, pull: Floats, l1: Floats, required: Mask) -> Indices | None:
    """The columns to solve on, or None if leaving out the rest would save little."""
    close = (pull > _CLOSE * l1) & ~required
    if costs.is_sparse(problem.rows):
        # Sparse columns are nearly orthogonal, so most of those that pull hard do end up non-zero.
        room = len(pull)
    else:
        room = max(_FEWEST_NEWCOMERS, int(1.25 * required.sum()))
    columns = np.flatnonzero(required | _strongest(close, pull / (l1 + 1e-100), room))
    return None if len(columns) > 0.7 * len(pull) else columns


def _strongest(candidates: Mask, strength: Floats, count: int) -> Mask:
    if candidates.sum() <= count:
        return candidates
    cut = np.partition(strength[candidates], -count)[-count]
    return np.asarray(candidates & (strength >= cut))
