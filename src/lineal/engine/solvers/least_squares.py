"""Least squares and ridge, for one target or several.

Objective: mean (y - Xw - b)² / 2 + sum(l2 w²) / 2. Where w is not unique, the shortest.

Method: solve with a triangular factor. Unless the columns are so well conditioned that this is
already exact to about ten digits, refine the solution. A long ridge path is instead read off one
`Spectrum`.

Chosen for squared loss with a smooth penalty, whenever the Gram matrix is affordable.
"""

from collections.abc import Iterator

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Gap, Solution, Trouble
from lineal.engine.solvers.factor import BENIGN_CONDITION, Factor, factorise
from lineal.engine.solvers.refinement import Estimate, refine
from lineal.engine.solvers.spectrum import Spectrum

# Refining this many entries takes well under a millisecond.
_FREE_REFINEMENT = 30_000
# An eigendecomposition costs about this many factorisations.
_LONG_PATH = 8
# Where passes are dear, ridge accepts a Cholesky factor of three digits. It refines only to keep
# six in the coefficients, and so twelve in the objective.
_ROUGH_FACTOR_CONDITION, _ROUGH_SOLUTION_CONDITION = 1e13, 1e10


def solve_path(
    problem: Problem, terms: Terms, strengths: Floats, effort: Effort
) -> Iterator[Solution]:
    l2 = terms.l2[1:, 0]
    if not np.count_nonzero(l2):
        return iter([solve(problem, l2, effort)] * len(strengths))
    if len(strengths) < _LONG_PATH:
        return (solve(problem, terms.at(each).l2[1:, 0], effort) for each in strengths.tolist())
    return _spectral_path(problem, l2, strengths, effort)


def solve(problem: Problem, l2: Floats, effort: Effort) -> Solution:
    factor, exact_enough = _factorise(problem, l2)
    theta = problem.null_theta.copy()
    if factor.method == "cholesky":
        theta[1:] = factor.solve(problem.normal_equations[1])[0]
    coef = problem.to_coef(theta)
    if exact_enough and problem.rows.size.entries * theta.shape[1] > _FREE_REFINEMENT:
        residual, objective = _gram_residual(problem, l2, theta[1:])
        estimate = Estimate(coef, factor.solve(residual)[1], objective)
    else:
        estimate = refine(problem, l2, factor, coef)
    allowance = effort.allowance(estimate.objective, problem)
    # Nearly dependent columns get huge coefficients, whose own rounding may pass tol.
    is_huge = factor.method == "qr" and problem.null_objective > 0
    rounding = _rounding(problem, estimate.coef) if is_huge else 0.0
    excess = estimate.excess + rounding
    met = (rounding if estimate.settled else excess) <= allowance
    return Solution(
        factor.least_norm(estimate.coef, problem),
        Gap.of(excess, estimate.objective, problem),
        estimate.steps,
        factor.method,
        None if met else Trouble.COLLINEAR,
        rank=len(factor.basic),
        root=None if np.count_nonzero(l2) else factor.root_in_user_units(problem),
    )


def _factorise(problem: Problem, l2: Floats) -> tuple[Factor, bool]:
    """A factor, and whether one solve with it gives all the digits that are owed.

    Ridge owes only `tol`, so it spends no pass on further digits where passes are dear. Its
    condition number grows with the rows whenever a category has a dummy for every level.
    """
    if not problem.rows.in_memory and l2.any():
        factor, enough = factorise(problem, l2, _ROUGH_FACTOR_CONDITION), _ROUGH_SOLUTION_CONDITION
    else:
        factor, enough = factorise(problem, l2), BENIGN_CONDITION
    return factor, factor.method == "cholesky" and factor.condition <= enough


def _rounding(problem: Problem, coef: Floats) -> float:
    """What the spacing of floats at these coefficients adds to the objective."""
    sizes = np.abs(coef[0]), np.abs(coef[1:] * problem.scale[:, None])
    return sum(float((np.spacing(part) ** 2).sum()) for part in sizes) / 8


def _gram_residual(problem: Problem, l2: Floats, slopes: Floats) -> tuple[Floats, float]:
    """What is left of the normal equations, and the objective."""
    gram, cross = problem.normal_equations
    residual = cross - gram @ slopes - l2[:, None] * slopes
    return residual, problem.null_objective - 0.5 * float(np.vdot(slopes, cross + residual))


def _spectral_path(
    problem: Problem, l2: Floats, strengths: Floats, effort: Effort
) -> Iterator[Solution]:
    weakest = strengths.min()
    spectrum = Spectrum.direct(problem, l2, weakest) or Spectrum.whitening(
        _factorise(problem, l2 * weakest)[0], l2, weakest, strengths.max()
    )
    rotated = spectrum.basis.T @ problem.normal_equations[1]
    theta = problem.null_theta.copy()
    for strength, shrinkage in zip(strengths, spectrum.shrinkage(strengths), strict=True):
        theta[1:] = spectrum.basis @ (shrinkage[:, None] * rotated)
        residual, objective = _gram_residual(problem, l2 * strength, theta[1:])
        excess = 0.5 * float((shrinkage @ (spectrum.basis.T @ residual) ** 2).sum())
        excess += spectrum.blur * float((theta[1:] ** 2).sum())
        if not excess <= effort.allowance(objective, problem):
            yield solve(problem, l2 * strength, effort)
        else:
            gap = Gap.of(excess, objective, problem)
            yield Solution(problem.to_coef(theta), gap, 1, "eigen")
