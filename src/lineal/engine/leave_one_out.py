"""Ridge's exact leave-one-out errors, for every strength from one decomposition.

Leaving row i out turns its residual r into r / (1 - h), where h is its leverage. Both come from the
spectrum of the columns, or for wide data from the inverse of the dual's matrix.

Here the last two axes of an array are the target and the strength.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.engine import leverage, paths, standard
from lineal.engine.arrays import Floats
from lineal.engine.leverage import ErrorSums, Formula
from lineal.engine.losses import Squared
from lineal.engine.matrices.rows import Block, LocalRows, Rows, product
from lineal.engine.penalty import Penalty, Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Solution
from lineal.engine.solvers import bases, costs
from lineal.engine.solvers.dual import Dual
from lineal.engine.solvers.factor import WORST_GRAM_CONDITION
from lineal.engine.solvers.row_space import RowSpace
from lineal.engine.solvers.spectrum import Spectrum
from lineal.engine.solvers.tridiagonal import Tridiagonal


class Errors(NamedTuple):
    """`coefs` has a coef for each strength. `residuals` has the rows first, if they were kept."""

    mean_square: Floats
    standard_error: Floats
    coefs: Floats
    residuals: Floats | None


def is_affordable(rows: Rows) -> bool:
    return costs.is_wide(rows) or costs.can_store(rows.n_columns, rows)


class LeaveOneOut:
    """Keeps what wide data's errors and final fit have in common."""

    def __init__(self, rows: Rows, fit_intercept: bool, penalty: Penalty) -> None:
        wide = costs.is_wide(rows)
        problem = Problem.measure(rows, Squared(), fit_intercept, not wide, penalty.included)
        self.problem, self.terms = problem, penalty.terms(problem)
        self._space = RowSpace.of(problem, self.terms) if wide else None
        self._dual = Dual.of(self._space) if self._space and self._space.penalised else None
        self._form = Tridiagonal.of(self._dual.matrix) if self._dual else None
        self._unit = problem.null_objective**0.5 or 1.0

    def errors(self, strengths: Floats, keep_residuals: bool) -> Errors:
        problem, unit = self.problem, self._unit
        slopes, sums = self._by_dual(strengths) or self._by_columns(strengths, keep_residuals)
        squares, fourths = sums.powers / problem.weight
        error = np.sqrt(np.maximum(fourths - squares**2, 0.0) / max(sums.n_rows - 1, 1))
        coefs, residuals = _coefs(problem, slopes), None
        if keep_residuals:
            residuals = np.concatenate(sums.residuals)
            # A row with no weight is left out already.
            weights, unused = problem.raw_rows.reduce(_weightless_residuals, coefs)
            residuals[np.concatenate(weights) == 0] = np.concatenate(unused)
        return Errors(unit**2 * squares, unit**2 * error, coefs.transpose(2, 0, 1), residuals)

    def solve(self, strength: float, effort: Effort) -> Solution:
        """The fit to all rows."""
        if found := self._dual_form(strength):
            dual, form = found
            if fit := dual.solve_with(
                partial(form.solve, strength), "tridiagonal", strength, effort
            ):
                return fit
        return next(paths.solve_path(self.problem, self.terms, np.array([strength]), None, effort))

    def _dual_form(self, weakest: float) -> tuple[Dual, Tridiagonal] | None:
        """None unless the dual keeps eight digits down to this strength."""
        dual, form = self._dual, self._form
        if dual and form and form.exceeds(dual.size / WORST_GRAM_CONDITION - weakest):
            return dual, form
        return None

    def _by_dual(self, strengths: Floats) -> tuple[Floats, ErrorSums] | None:
        """Here r and 1 - h are both the strength times something, so nothing cancels."""
        if not (found := self._dual_form(strengths.min())):
            return None
        dual, form = found
        mix, slack = form.invert(strengths, dual.target)
        if self.problem.fit_intercept:
            slack -= dual.root**2 / (dual.lift + strengths)
        residuals = mix / (dual.root * slack)[:, None]
        squares = np.square(residuals / self._unit).reshape(len(mix), -1)
        powers = dual.space.weight @ np.array([squares, squares**2])
        slopes = dual.space.to_theta(dual.space.combine(dual.root * mix.reshape(len(mix), -1)))
        return slopes, ErrorSums(len(mix), powers.reshape(2, *mix.shape[1:]), [residuals])

    def _by_columns(self, strengths: Floats, keep: bool) -> tuple[Floats, ErrorSums]:
        basis = self._space and bases.smaller_side(self._space, float(strengths.min()))
        if not basis:
            return _by_spectrum(self.problem, self.terms, strengths, self._unit, keep)
        slopes, sums = _by_spectrum(basis.problem, basis.terms, strengths, self._unit, keep)
        return basis.restore(slopes * basis.problem.units[1:]), sums


def _by_spectrum(
    problem: Problem, terms: Terms, strengths: Floats, unit: float, keep_residuals: bool
) -> tuple[Floats, ErrorSums]:
    spectrum = Spectrum.of(problem, terms.l2[1:, 0], strengths.min(), strengths.max())
    rotated = (spectrum.basis.T @ problem.normal_equations[1])[:, :, None]
    shrinkage, rows = spectrum.shrinkage(strengths).T, problem.rows
    shares, own = shrinkage, 1.0
    if _fits_every_row(problem, spectrum):
        # Then r and 1 - h are all due to the penalty. As differences, they would cancel.
        shares, own = -(spectrum.penalty / spectrum.data)[:, None] * strengths * shrinkage, 0.0
    directions = np.zeros((problem.shape[0], len(shrinkage)))
    directions[1:] = spectrum.basis
    formula = Formula(
        problem.for_rows(directions),
        problem.null_theta[0],
        rotated * shares[:, None],
        shares / problem.weight,
        own * problem.fit_intercept / problem.weight,
        own,
    )
    slopes = (rotated * shrinkage[:, None]).reshape(-1, problem.shape[1] * len(strengths))
    if isinstance(rows, LocalRows) and len(rows.blocks) == 1:  # This pass is far dearer than most.
        rows = LocalRows.split(rows.blocks[0], sum(slopes.shape) // 4)
    return spectrum.basis @ slopes, rows.reduce(leverage.sum_errors, formula, unit, keep_residuals)


def _fits_every_row(problem: Problem, spectrum: Spectrum) -> bool:
    if not isinstance(problem.rows, LocalRows):
        return False
    count = sum(np.count_nonzero(block.weight) for block in problem.rows.blocks)
    spans = len(spectrum.data) + problem.fit_intercept >= count
    return bool(spans and spectrum.data.min(initial=1.0) >= 1e-4)


def _coefs(problem: Problem, slopes: Floats) -> Floats:
    """The user's coefficients, from theta's slopes side by side."""
    size, n_targets = problem.shape
    thetas = np.empty((size, slopes.shape[1]))
    thetas[0].reshape(n_targets, -1).T[:] = problem.null_theta[0] + problem.y_shift
    thetas[1:] = slopes
    coefs = standard.coefficients(thetas, problem.shift + problem.centre, problem.units)
    return coefs.reshape(size, n_targets, -1)


def _weightless_residuals(block: Block, coefs: Floats) -> tuple[list[Floats], list[Floats]]:
    """The block's weights, and the residuals of its rows that have none."""
    rows = block.take_rows(np.flatnonzero(block.weight == 0))
    fitted = product(rows.X, coefs[1:].reshape(len(coefs) - 1, -1)).reshape(-1, *coefs.shape[1:])
    return [block.weight], [rows.y[:, :, None] - coefs[0] - fitted]
