"""Ridge's exact leave-one-out errors, for every strength from one eigendecomposition.

Leaving row i out turns its residual r into r / (1 - h), where h is its leverage.
"""

from typing import NamedTuple

import numpy as np

from lineal.engine import passes
from lineal.engine.arrays import Floats
from lineal.engine.matrices.rows import Block, Rows
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solvers import bases, costs
from lineal.engine.solvers.least_squares import Spectrum


class LeaveOneOut(NamedTuple):
    """Each array's first two axes, after the rows of `residuals`, are target and strength."""

    mean_square: Floats
    standard_error: Floats
    coefs: list[Floats]
    residuals: Floats | None


class _Fit(NamedTuple):
    """Ridge in the spectrum's basis. The last axis of each array is the strength."""

    slopes: Floats
    leverage_per_square: Floats
    intercept_leverage: float

    def of(self, rotated: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """The rows' fitted values, less the intercept, and their leverages."""
        leverage = np.square(rotated) @ self.leverage_per_square + self.intercept_leverage
        return np.tensordot(rotated, self.slopes, 1), weight[:, None] * leverage


def is_affordable(rows: Rows) -> bool:
    return costs.is_wide(rows) or costs.can_store(rows.n_columns, rows)


def leave_one_out(
    problem: Problem, terms: Terms, strengths: Floats, keep_residuals: bool
) -> LeaveOneOut:
    if costs.is_wide(problem.rows):
        basis = bases.smaller_side(problem, terms, float(strengths.min()))
        if basis is not None:
            result = _leave_one_out(basis.problem, basis.terms, strengths, keep_residuals)
            restored = basis.restore(np.hstack(result.coefs))
            return result._replace(coefs=np.hsplit(restored, len(strengths)))
    return _leave_one_out(problem, terms, strengths, keep_residuals)


def _leave_one_out(
    problem: Problem, terms: Terms, strengths: Floats, keep_residuals: bool
) -> LeaveOneOut:
    spectrum = Spectrum.of(problem, terms.l2[1:, 0], strengths.min(), strengths.max())
    shrinkage = spectrum.shrinkage(strengths)
    rotated = spectrum.basis.T @ problem.normal_equations[1]
    slopes = rotated[:, :, None] * shrinkage[:, None, :]
    directions = problem.for_rows(np.vstack([np.zeros(len(shrinkage)), spectrum.basis]))
    fit = _Fit(slopes, shrinkage / problem.weight, problem.fit_intercept / problem.weight)
    shortfall = None
    if _fits_every_row(problem, spectrum):
        # Then r and 1 - h are all due to the penalty. As differences, they would cancel.
        withheld = np.outer(spectrum.penalty / spectrum.data, strengths) * shrinkage
        shortfall = _Fit(rotated[:, :, None] * withheld[:, None], withheld / problem.weight, 0.0)
    unit = problem.null_objective or 1.0  # Fourth powers in the user's units could overflow.
    count, squares, fourths, kept = problem.rows.reduce(
        _errors, directions, problem.null_theta[0], fit, shortfall, unit, keep_residuals
    )
    mean_square = squares / problem.weight
    variance = np.maximum(fourths / problem.weight - (mean_square / unit) ** 2, 0.0)
    intercepts = problem.null_theta[:1]
    coefs = [
        problem.to_coef(np.vstack([intercepts, spectrum.basis @ slopes[:, :, point]]))
        for point in range(len(strengths))
    ]
    residuals = np.concatenate(kept) if keep_residuals else None
    return LeaveOneOut(mean_square, unit * np.sqrt(variance / max(count - 1, 1)), coefs, residuals)


def _fits_every_row(problem: Problem, spectrum: Spectrum) -> bool:
    if not problem.rows.in_memory or spectrum.data.min(initial=1.0) < 1e-4:
        return False
    count = problem.rows.reduce(lambda block: np.count_nonzero(block.weight))
    return bool(len(spectrum.data) + problem.fit_intercept >= count)


def _errors(
    block: Block,
    directions: Floats,
    intercepts: Floats,
    fit: _Fit,
    shortfall: _Fit | None,
    unit: float,
    keep_residuals: bool,
) -> tuple[int, Floats, Floats, list[Floats]]:
    _, n_targets, n_points = fit.slopes.shape
    squares, fourths = np.zeros((2, n_targets * n_points))
    kept = []
    for chunk in block.chunks(256, keep_weightless=keep_residuals):
        rotated = passes.predictor(chunk, directions)
        fitted, leverage = fit.of(rotated, chunk.weight)
        residuals, slack = (chunk.y - intercepts)[:, :, None] - fitted, 1 - leverage
        if shortfall is not None:
            used = chunk.weight > 0
            residuals[used], slack[used] = shortfall.of(rotated[used], chunk.weight[used])
        residuals /= np.maximum(slack, 1e-15 if shortfall is None else 1e-300)[:, None, :]
        errors = residuals.reshape(len(residuals), -1) ** 2
        squares += chunk.weight @ errors
        fourths += chunk.weight @ (errors / unit) ** 2
        if keep_residuals:
            kept.append(residuals)
    shape = n_targets, n_points
    return int(np.count_nonzero(block.weight)), squares.reshape(shape), fourths.reshape(shape), kept
