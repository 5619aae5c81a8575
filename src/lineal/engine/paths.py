"""Fits along a sequence of penalty strengths, each by the method that suits the data's shape.

A single fit is a path of one point.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from lineal.engine.arrays import EPSILON, Floats
from lineal.engine.losses import Loss, Squared
from lineal.engine.matrices.rows import Rows
from lineal.engine.penalty import Penalty, Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Gap, Solution, Trouble
from lineal.engine.solvers import (
    bases,
    costs,
    gram,
    least_squares,
    newton,
    sparse_least_squares,
    working_set,
)
from lineal.engine.solvers.dual import Dual
from lineal.engine.solvers.factor import BENIGN_CONDITION, factorise
from lineal.engine.solvers.row_space import RowSpace
from lineal.engine.solvers.spectrum import Spectrum


def prepare(
    rows: Rows, loss: Loss, fit_intercept: bool, penalty: Penalty, strengths: Floats
) -> Problem:
    """Measure the rows, taking the Gram matrix in the same pass if the path will use it."""
    with_gram = wants_gram(rows, loss, penalty, strengths)
    return Problem.measure(rows, loss, fit_intercept, with_gram, penalty.included)


def wants_gram(rows: Rows, loss: Loss, penalty: Penalty, strengths: Floats) -> bool:
    if not isinstance(loss, Squared):
        return False
    if penalty.positive or (penalty.l1_ratio > 0 and np.count_nonzero(strengths)):
        return not costs.needs_working_set(rows, 1, len(strengths), quadratic=True)
    penalised = np.count_nonzero(strengths) == len(strengths)
    if _is_solved_by_rows(rows, len(strengths), penalised) or _iterates_first(rows, penalised):
        return False
    return costs.factor_repays(rows, len(strengths), penalised)


def _is_solved_by_rows(rows: Rows, n_points: int, penalised: bool) -> bool:
    return costs.is_wide(rows) and costs.inner_products_repay(rows, n_points, penalised)


def _iterates_first(rows: Rows, penalised: bool) -> bool:
    return not penalised and costs.iterating_to_rounding_repays(rows)


def solve_path(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    """The optimum for `terms` at each strength. `start` is a coef near the first, if known."""
    first = 0
    for penalised, run in groupby(strength > 0 for strength in strengths.tolist()):
        own = strengths[first : first + len(list(run))]
        first += len(own)
        for solution in _solve(problem, terms if penalised else terms.at(0.0), own, start, effort):
            start = solution.coef
            yield solution


def strongest_pull(problem: Problem, terms: Terms, effort: Effort) -> float:
    """The least strength at which the L1 term holds all the coefficients that it covers at 0."""
    covered = terms.l1[:, 0] > 0
    free = np.flatnonzero(~covered[1:] & (problem.scale > 0))
    theta = problem.null_theta
    if len(free):
        narrow = problem.take_columns(free), terms.take_columns(free)
        solution = next(solve_path(*narrow, np.zeros(1), None, effort))
        theta = problem.to_theta(solution.widened(free, problem).coef)
    gradient = problem.evaluate_roughly(theta)[1]
    return float((terms.pull(gradient)[covered] / terms.l1[covered]).max(initial=0.0))


def _solve(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    if _is_constant(problem) and not _finds_rank(problem, terms):
        constant = Solution(problem.to_coef(problem.null_theta), Gap(0.0, 0.0), 1, "constant")
        return iter([constant] * len(strengths))
    if costs.is_sparse(problem.rows) and 2 * np.count_nonzero(problem.scale) < len(problem.scale):
        return _solve_live_columns(problem, terms, strengths, start, effort)
    if terms.is_smooth:
        return _solve_smooth(problem, terms, strengths, start, effort)
    if problem.is_quadratic and problem.shape[1] > 1:
        return _solve_each_target(problem, terms, strengths, start, effort)
    if costs.needs_working_set(
        problem.rows, problem.shape[1], len(strengths), problem.is_quadratic
    ):
        return working_set.solve_path(_solve_narrow, problem, terms, strengths, start, effort)
    return _solve_narrow(problem, terms, strengths, start, effort)


def _is_constant(problem: Problem) -> bool:
    if not np.count_nonzero(problem.target_spread):
        return problem.fit_intercept or problem.is_quadratic
    return problem.is_quadratic and not np.count_nonzero(problem.scale)


def _finds_rank(problem: Problem, terms: Terms) -> bool:
    if not (problem.is_quadratic and terms.is_smooth) or terms.l2.any():
        return False
    return problem.moments.products is not None or _iterates_first(problem.rows, penalised=False)


def _solve_live_columns(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    """Hashed features leave most columns empty, and work on those would swamp the passes."""
    live = np.flatnonzero(problem.scale)
    rows = np.concatenate([[0], live + 1])
    narrow = problem.take_columns(live), terms.take_rows(rows)
    for solution in _solve(*narrow, strengths, None if start is None else start[rows], effort):
        yield solution.widened(live, problem)


def _solve_narrow(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    """Solve on all of the problem's columns."""
    if problem.is_quadratic and costs.gram_repays(problem.rows, len(strengths)):
        for solution in gram.solve_path(problem, terms, strengths, start, effort):
            if solution.trouble is not None:
                break  # Gradients from the rows are more exact than those from X'X.
            yield solution
            strengths, start = strengths[1:], solution.coef
    if len(strengths):
        yield from newton.solve_path(problem, terms, strengths, start, effort)


def _solve_smooth(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    rows, penalised = problem.rows, bool(np.count_nonzero(terms.l2))
    solutions = None
    if _is_solved_by_rows(rows, len(strengths), penalised):
        solutions = _solve_by_rows(RowSpace.of(problem, terms), strengths, effort)
    elif problem.is_quadratic and _iterates_first(rows, penalised):
        solution = sparse_least_squares.solve(problem, effort)
        solutions = iter([solution] * len(strengths)) if solution else None
    return solutions or _solve_tall(problem, terms, strengths, start, effort)


def _solve_by_rows(space: RowSpace, strengths: Floats, effort: Effort) -> Iterator[Solution] | None:
    dual = Dual.of(space) if space.problem.is_quadratic and len(strengths) == 1 else None
    if dual and (solution := dual.solve(float(strengths[0]), effort)):
        return iter([solution])
    if (basis := bases.smaller_side(space, float(strengths.min()))) is None:
        return None
    solutions = _solve_tall(basis.problem, basis.terms, strengths, None, effort)
    return (_restored(solution, basis, "smaller-side", effort) for solution in solutions)


def _solve_tall(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    rows, penalised = problem.rows, bool(np.count_nonzero(terms.l2))
    can_factor = costs.can_factor(rows, penalised)
    if problem.is_quadratic:
        if problem.moments.products is not None or costs.factor_repays(
            rows, len(strengths), penalised
        ):
            yield from least_squares.solve_path(problem, terms, strengths, effort)
            return
        if problem.shape[1] > 1:
            yield from _solve_each_target(problem, terms, strengths, start, effort)
            return
    if not penalised and can_factor:
        yield from [_solve_factored(problem, terms, start, effort)] * len(strengths)
        return
    solutions = newton.solve_path(problem, terms, strengths, start, effort)
    for strength, solution in zip(strengths, solutions, strict=True):
        if can_factor and solution.trouble in (Trouble.COLLINEAR, Trouble.STALLED):
            solution = _solve_factored(problem, terms.at(strength), None, effort)
        yield solution


def _solve_factored(
    problem: Problem, terms: Terms, start: Floats | None, effort: Effort
) -> Solution:
    """One smooth fit whose columns may be dependent, or nearly so."""
    l2, once = terms.l2[1:, 0], np.ones(1)
    if problem.is_quadratic:
        return least_squares.solve(problem, l2, effort)
    factor = factorise(problem, l2)
    if factor.condition > BENIGN_CONDITION or l2.any():
        basis = bases.whitened(problem, Spectrum.whitening(factor, l2, 1.0, np.inf))
        solution = next(newton.solve_path(basis.problem, basis.terms, once, None, effort))
        solution = _restored(solution, basis, "whitened", effort)
    else:
        independent = problem.excluding(factor.dependent)
        solution = next(newton.solve_path(independent, terms, once, start, effort))
    return solution._replace(
        coef=factor.least_norm(solution.coef, problem),
        rank=None if l2.any() else len(factor.basic),
    )


def _solve_each_target(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    paths = [
        _solve(
            problem.take_target(k),
            terms,
            strengths,
            None if start is None else start[:, [k]],
            effort,
        )
        for k in range(problem.shape[1])
    ]
    return map(Solution.side_by_side, zip(*map(list, paths), strict=True))


def _restored(solution: Solution, basis: bases.Basis, name: str, effort: Effort) -> Solution:
    problem, slopes, culprits = basis.original, basis.restore(solution.coef[1:]), solution.culprits
    coef = problem.to_coef(np.concatenate([solution.coef[:1], slopes]))
    if culprits:
        pulls = np.abs(slopes).max(axis=1)
        culprits = tuple(np.flatnonzero(pulls > 0.05 * pulls.max()).tolist())
    # The evidence is the other basis's. Here huge coefficients may cancel, and their rounding tell.
    rounding, objective = 2 * EPSILON**2 * float(np.vdot(slopes, slopes)), solution.gap.objective
    gap, trouble = Gap.of(solution.gap.absolute + rounding, objective, problem), solution.trouble
    if trouble is None and rounding > effort.allowance(objective, problem):
        trouble = Trouble.COLLINEAR
    method = f"{name} {solution.method}"
    return solution._replace(coef=coef, gap=gap, method=method, trouble=trouble, culprits=culprits)
