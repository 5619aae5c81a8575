"""Least squares and ridge, for one target or several.

Objective: mean (y - Xw - b)² / 2 + sum(l2 w²) / 2. Where w is not unique, the shortest.

Method: solve with a triangular factor. Unless the columns are so well conditioned that this is
already exact to about ten digits, refine against the user's own numbers with compensated
residuals, until the coefficients stop changing. A long ridge path is instead read off one
`Spectrum`.

Chosen for squared loss with a smooth penalty, whenever the Gram matrix is affordable.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg

from lineal.engine import threads
from lineal.engine.arrays import EPSILON, Floats
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Gap, Solution, Trouble
from lineal.engine.solvers import compensated
from lineal.engine.solvers.factor import Factor, factorise

_EXACT_ENOUGH_CONDITION = 1e6
# This leaves six digits in the coefficients, and twelve in the objective.
_THRIFTY_CONDITION = 1e10
# Refining this many entries takes well under a millisecond.
_FREE_REFINEMENT = 30_000
_MOST_REFINEMENTS = 12
# An eigendecomposition costs about this many factorisations.
_LONG_PATH = 8


class Spectrum(NamedTuple):
    """A basis in which X'X and the ridge penalty are both diagonal, for every strength at once.

    basis' (X'X + strength diag(l2)) basis = diag(data + strength penalty). `blur` is what
    rounding in X'X can hide, per unit of squared length in theta: infinity if it hid a direction.
    """

    basis: Floats
    data: Floats
    penalty: Floats
    blur: float

    @classmethod
    def of(
        cls, problem: Problem, l2: Floats, weakest: float, strongest: float, thrifty: bool = False
    ) -> "Spectrum":
        live = np.flatnonzero(problem.scale)
        if len(live) and l2[live].all() and len(live) <= problem.rows.size.rows:
            stretch = 1 / np.sqrt(l2[live])
            gram = problem.normal_equations[0].take(live, 0).take(live, 1)
            gram *= np.outer(stretch, stretch)
            # Eigenvalues are good to this share of the weakest penalty.
            noise = EPSILON * float(scipy.linalg.norm(gram.ravel())) / weakest
            if noise < 1e-8:
                with threads.lent_to_blas(3 * len(live)):
                    data, rotation = np.linalg.eigh(gram)
                total = np.maximum(data, 0.0) + weakest
                basis = np.zeros((len(l2), len(live)))
                basis[live] = rotation * stretch[:, None] / np.sqrt(total)
                return cls(basis, np.maximum(data, 0.0) / total, 1 / total, EPSILON * noise)
        return cls.whitening(problem, l2, weakest, strongest, thrifty)

    @classmethod
    def whitening(
        cls, problem: Problem, l2: Floats, weakest: float, strongest: float, thrifty: bool = False
    ) -> "Spectrum":
        # Whitening first keeps the small eigenvalues, however the columns' units differ.
        factor = factorise(problem, l2 * weakest, thrifty=thrifty)
        whitener = factor.inverse_root()
        root = np.sqrt(l2[factor.basic])[:, None] * whitener
        with threads.lent_to_blas(3 * len(root)):
            if strongest <= 1e8 * weakest:
                penalty, rotation = np.linalg.eigh(root.T @ root)
            else:
                _, singular, transposed = np.linalg.svd(root)
                penalty, rotation = singular**2, transposed.T
            basis = np.zeros((len(l2), len(root)))
            basis[factor.basic] = whitener @ rotation
        penalty = np.maximum(penalty, 0.0)
        blur = EPSILON**2 * factor.condition * (factor.method == "cholesky")
        data = np.maximum(1 - weakest * penalty, 0.0)
        return cls(basis, data, penalty, np.inf if len(factor.dependent) else blur)

    def shrinkage(self, strengths: Floats) -> Floats:
        """The diagonal of the inverse, with a column per strength."""
        return 1 / (self.data[:, None] + np.outer(self.penalty, strengths))


def solve_path(
    problem: Problem, terms: Terms, strengths: Floats, effort: Effort
) -> Iterator[Solution]:
    l2 = terms.l2[1:, 0]
    if len(strengths) < _LONG_PATH or strengths.min() == 0 or not l2.any():
        return (solve(problem, terms.at(strength).l2[1:, 0], effort) for strength in strengths)
    return _spectral_path(problem, l2, strengths, effort)


def solve(problem: Problem, l2: Floats, effort: Effort) -> Solution:
    thrifty = _is_thrifty(problem, l2)
    factor = factorise(problem, l2, thrifty=thrifty)
    theta = problem.null_theta.copy()
    enough = _THRIFTY_CONDITION if thrifty else _EXACT_ENOUGH_CONDITION
    refine = factor.method == "qr" or factor.condition > enough
    if factor.method == "cholesky":
        cross = problem.normal_equations[1][factor.basic]
        theta[factor.basic + 1] = factor.finish_solve(factor.half_solve(cross))
    coef, steps, settled = problem.to_coef(theta), 1, False
    if refine or problem.rows.size.entries * theta.shape[1] <= _FREE_REFINEMENT:
        coef, excess, objective, steps, settled = _refine(problem, l2, factor, coef)
    else:
        residual, objective = _gram_residual(problem, l2, theta[1:])
        excess = 0.5 * float((factor.half_solve(residual[factor.basic]) ** 2).sum())
    if factor.method == "qr":
        # Nearly dependent columns get huge coefficients, whose own rounding may pass tol.
        sizes = np.abs(coef[0]), np.abs(coef[1:] * problem.scale[:, None])
        rounding = sum(float((np.spacing(part) ** 2).sum()) for part in sizes) / 8
        excess += rounding
        settled &= rounding <= effort.allowance(objective, problem)
    met = settled or excess <= effort.allowance(objective, problem)
    return Solution(
        factor.least_norm(coef, problem),
        Gap.of(excess, objective, problem),
        steps,
        factor.method,
        None if met else Trouble.COLLINEAR,
        rank=len(factor.basic),
        root=None if l2.any() else factor.root_in_user_units(problem),
    )


def _is_thrifty(problem: Problem, l2: Floats) -> bool:
    """Ridge owes only `tol`, so it spends no pass on further digits where passes are dear.

    Its condition number grows with the rows whenever a category has a dummy for every level.
    """
    return bool(l2.any()) and not problem.rows.in_memory


def _refine(
    problem: Problem, l2: Floats, factor: Factor, coef: Floats
) -> tuple[Floats, float, float, int, bool]:
    """Returns the coef, its excess and objective, the steps taken and whether they died away."""
    scale, mean = problem.scale[:, None], problem.shift + problem.centre
    varying = problem.target_spread > 0
    previous_size = previous_excess = np.inf
    for steps in range(1, _MOST_REFINEMENTS + 1):  # noqa: B007
        sums = problem.raw_rows.reduce(compensated.residuals, coef, combine=compensated.combined)
        pull = (sums.high + sums.low).T / problem.weight
        slopes = coef[1:] * scale
        descent = (pull[1:] - np.outer(mean, pull[0])) * problem.units[1:] - l2[:, None] * slopes
        half = factor.half_solve(descent[factor.basic] * varying)
        step = np.zeros(slopes.shape)
        step[factor.basic] = factor.finish_solve(half)
        coef[1:] += step * problem.units[1:]
        coef[0] += (pull[0] - mean @ (step * problem.units[1:])) * problem.fit_intercept

        size, largest = float(np.abs(step).max(initial=0)), float(np.abs(slopes).max(initial=0))
        excess = 0.5 * float((half**2).sum())
        # Each step is wrong by about this share of itself, so the next would change nothing.
        finished = size * min(1.0, EPSILON * factor.condition) <= 1e-3 * EPSILON * largest
        if finished or (size > 0.5 * previous_size and excess > 0.25 * previous_excess):
            break
        previous_size, previous_excess = size, excess
    objective = 0.5 * float(sums.squares.sum() / problem.weight + (l2 @ slopes**2).sum())
    return coef, excess, objective, steps, size <= 1e-12 * largest


def _gram_residual(problem: Problem, l2: Floats, slopes: Floats) -> tuple[Floats, float]:
    """What is left of the normal equations, and the objective."""
    gram, cross = problem.normal_equations
    residual = cross - gram @ slopes - l2[:, None] * slopes
    return residual, 0.5 * float(problem.target_spread.sum() - np.vdot(slopes, cross + residual))


def _spectral_path(
    problem: Problem, l2: Floats, strengths: Floats, effort: Effort
) -> Iterator[Solution]:
    spectrum = Spectrum.of(problem, l2, strengths.min(), strengths.max(), _is_thrifty(problem, l2))
    rotated = spectrum.basis.T @ problem.normal_equations[1]
    theta = problem.null_theta.copy()
    for strength, shrinkage in zip(strengths, spectrum.shrinkage(strengths).T, strict=True):
        theta[1:] = spectrum.basis @ (shrinkage[:, None] * rotated)
        residual, objective = _gram_residual(problem, l2 * strength, theta[1:])
        excess = 0.5 * float((shrinkage @ (spectrum.basis.T @ residual) ** 2).sum())
        excess += spectrum.blur * float((theta[1:] ** 2).sum())
        if not excess <= effort.allowance(objective, problem):
            yield solve(problem, l2 * strength, effort)
        else:
            gap = Gap.of(excess, objective, problem)
            yield Solution(problem.to_coef(theta), gap, 1, "eigen")
