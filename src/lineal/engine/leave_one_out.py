"""Ridge's exact leave-one-out errors, for every strength from one decomposition.

Leaving row i out turns its residual r into r / (1 - h), where h is its leverage. Both come from the
spectrum of the columns, or for wide data from the inverse of the dual's matrix.

Here the last two axes of an array are the strength and the target.
"""

from typing import NamedTuple

import numpy as np

from lineal.engine import paths, standard
from lineal.engine.arrays import Floats, read_only
from lineal.engine.caching import cached
from lineal.engine.jit import kernel
from lineal.engine.losses import Squared
from lineal.engine.matrices.rows import Block, LocalRows, Rows
from lineal.engine.penalty import Penalty, Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Solution
from lineal.engine.solvers import bases, costs
from lineal.engine.solvers.dual import Dual
from lineal.engine.solvers.factor import WORST_GRAM_CONDITION
from lineal.engine.solvers.row_space import RowSpace
from lineal.engine.solvers.spectrum import Spectrum
from lineal.engine.solvers.tridiagonal import Tridiagonal

# Rows whose products with the strengths stay in cache.
_TILE = 128


class Errors(NamedTuple):
    """`coefs` has a coef for each strength. `residuals` has the rows first, if they were kept."""

    mean_square: Floats
    standard_error: Floats
    coefs: Floats
    residuals: Floats | None


class _Sums(NamedTuple):
    """The rows with weight, and the weighted squares and fourth powers of their residuals.

    The powers are of residuals in the target's own deviations, as others could overflow.
    """

    n_rows: int
    powers: Floats
    residuals: list[Floats]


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
        self._unit = problem.null_objective**0.5 or 1.0

    def errors(self, strengths: Floats, keep_residuals: bool) -> Errors:
        problem, unit = self.problem, self._unit
        slopes, sums = self._through_rows(strengths) or self._through_columns(
            strengths, keep_residuals
        )
        squares, fourths = sums.powers / problem.weight
        error = np.sqrt(np.maximum(fourths - squares**2, 0.0) / max(sums.n_rows - 1, 1))
        residuals = np.concatenate(sums.residuals) if keep_residuals else None
        return Errors(unit**2 * squares, unit**2 * error, _coefs(problem, slopes), residuals)

    def solve(self, strength: float, effort: Effort) -> Solution:
        """The fit to all rows."""
        if self._dual and (solution := self._dual.solve(strength, effort)):
            return solution
        return next(paths.solve_path(self.problem, self.terms, np.array([strength]), None, effort))

    @cached
    def _tridiagonal(self) -> Tridiagonal:
        assert self._dual is not None
        return Tridiagonal.of(self._dual.matrix)

    def _through_rows(self, strengths: Floats) -> tuple[Floats, _Sums] | None:
        """Here r and 1 - h are both the strength times something, so nothing cancels."""
        if (dual := self._dual) is None:
            return None
        if not self._tridiagonal.exceeds(dual.size / WORST_GRAM_CONDITION - strengths.min()):
            return None
        mix, slack = self._tridiagonal.invert(strengths, dual.target)
        if self.problem.fit_intercept:
            slack -= dual.root**2 / (dual.lift + strengths)
        residuals = mix / (dual.root * slack)[:, :, None]
        squares = np.square(residuals / self._unit).reshape(len(mix), -1)
        powers = dual.space.weight @ np.array([squares, squares**2])
        slopes = dual.space.to_theta(dual.space.combine(dual.root * mix.reshape(len(mix), -1)))
        return slopes, _Sums(len(mix), powers.reshape(2, *mix.shape[1:]), [residuals])

    def _through_columns(self, strengths: Floats, keep_residuals: bool) -> tuple[Floats, _Sums]:
        basis = self._space and bases.smaller_side(self._space, float(strengths.min()))
        if not basis:
            return _by_spectrum(self.problem, self.terms, strengths, self._unit, keep_residuals)
        slopes, sums = _by_spectrum(
            basis.problem, basis.terms, strengths, self._unit, keep_residuals
        )
        return basis.restore(slopes * basis.problem.units[1:]), sums


class _Formula(NamedTuple):
    """For a row with weight w, whose coordinates in the spectrum's basis are z:

    r = own y - slopes z, and 1 - h = own - w (leverage z² + own `intercept_leverage`).
    """

    own: float
    slopes: Floats
    leverage: Floats
    intercept_leverage: float
    least_slack: float


def _by_spectrum(
    problem: Problem, terms: Terms, strengths: Floats, unit: float, keep_residuals: bool
) -> tuple[Floats, _Sums]:
    spectrum = Spectrum.of(problem, terms.l2[1:, 0], strengths.min(), strengths.max())
    rotated = problem.normal_equations[1].T @ spectrum.basis

    def formula(own: float, shares: Floats, least_slack: float) -> _Formula:
        slopes = (shares[:, None] * rotated).reshape(len(shares) * len(rotated), -1)
        intercept_leverage = own * problem.fit_intercept / problem.weight
        return _Formula(own, slopes, shares / problem.weight, intercept_leverage, least_slack)

    shrinkage = spectrum.shrinkage(strengths)
    plain = weighted = formula(1.0, shrinkage, 1e-15)
    if _fits_every_row(problem, spectrum):
        # Then r and 1 - h are all due to the penalty. As differences, they would cancel.
        withheld = strengths[:, None] * (spectrum.penalty / spectrum.data) * shrinkage
        weighted = formula(0.0, -withheld, 1e-300)
    directions = np.zeros((problem.shape[0], len(spectrum.data)))
    directions[1:] = spectrum.basis
    rows = problem.rows
    if isinstance(rows, LocalRows) and len(rows.blocks) == 1:  # This pass is far dearer than most.
        rows = LocalRows.split(rows.blocks[0], (len(spectrum.data) + len(plain.slopes)) // 4)
    sums = rows.reduce(
        _sum_errors,
        problem.for_rows(directions),
        problem.null_theta[0],
        weighted,
        plain if keep_residuals else None,
        unit,
    )
    return spectrum.basis @ plain.slopes.T, sums


def _fits_every_row(problem: Problem, spectrum: Spectrum) -> bool:
    if not isinstance(problem.rows, LocalRows):
        return False
    count = sum(np.count_nonzero(block.weight) for block in problem.rows.blocks)
    fills = len(spectrum.data) + problem.fit_intercept >= count
    return bool(fills and spectrum.data.min(initial=1.0) >= 1e-4)


def _coefs(problem: Problem, slopes: Floats) -> Floats:
    """The coef of each strength, from theta's slopes side by side."""
    size, n_targets = problem.shape
    thetas = np.empty((size, slopes.shape[1]))
    thetas[0].reshape(-1, n_targets)[:] = problem.null_theta[0] + problem.y_shift
    thetas[1:] = slopes
    coefs = standard.coefficients(thetas, problem.shift + problem.centre, problem.units)
    return coefs.reshape(size, -1, n_targets).swapaxes(0, 1)


def _sum_errors(
    block: Block,
    directions: Floats,
    intercepts: Floats,
    formula: _Formula,
    for_weightless: _Formula | None,
    unit: float,
) -> _Sums:
    """Residuals are kept only if there is a formula for the rows with no weight."""
    shape, keep = (len(formula.leverage), len(intercepts)), for_weightless is not None
    powers, kept = np.zeros((2, *shape)), []
    for chunk in block.chunks(256, keep_weightless=keep):
        y = np.subtract(chunk.y.T, intercepts[:, None], order="C")
        rotated = np.ascontiguousarray(chunk.X.times(directions[1:]))
        residuals = np.empty((len(rotated) * keep, *shape))
        weight = read_only(np.ascontiguousarray(chunk.weight))
        _add_errors(rotated, directions[0], y, weight, *formula, unit, powers, residuals)
        if for_weightless is not None:
            weightless = chunk.weight == 0
            fitted = (rotated[weightless] + directions[0]) @ for_weightless.slopes.T
            residuals[weightless] = y.T[weightless, None] - fitted.reshape(-1, *shape)
            kept.append(residuals)
    return _Sums(int(np.count_nonzero(block.weight)), powers, kept)


@kernel
def _add_errors(
    rotated: Floats,
    offset: Floats,
    y: Floats,
    weight: Floats,
    own: float,
    slopes: Floats,
    leverage: Floats,
    intercept_leverage: float,
    least_slack: float,
    unit: float,
    powers: Floats,
    kept: Floats,
) -> None:
    """A row's coordinates are `rotated + offset`. Residuals are kept if there is room."""
    n_targets, width = len(y), len(offset)
    for start in range(0, len(weight), _TILE):
        w = weight[start : start + _TILE]
        z, squares = np.empty((len(w), width)), np.empty((len(w), width))
        for i in range(len(w)):
            for j in range(width):
                z[i, j] = coordinate = rotated[start + i, j] + offset[j]
                squares[i, j] = coordinate * coordinate
        fitted, inflations = np.dot(slopes, z.T), np.dot(leverage, squares.T)
        for point in range(len(inflations)):
            inflation = inflations[point]
            for i in range(len(w)):
                slack = own - w[i] * (inflation[i] + intercept_leverage)
                inflation[i] = 1 / (unit * max(slack, least_slack)) if w[i] > 0 else 0.0
            for k in range(n_targets):
                target, fit = y[k, start:], fitted[point * n_targets + k]
                second = fourth = 0.0
                for i in range(len(w)):
                    square = ((own * target[i] - fit[i]) * inflation[i]) ** 2
                    second += w[i] * square
                    fourth += w[i] * square * square
                powers[0, point, k] += second
                powers[1, point, k] += fourth
                for i in range(len(w) if len(kept) else 0):
                    kept[start + i, point, k] = (own * target[i] - fit[i]) * inflation[i] * unit
