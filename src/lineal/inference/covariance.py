"""The sampling covariance of the coefficients.

Everything is summed over whitened columns, which are orthonormal on the training rows, so no
matrix here inherits the conditioning of the user's columns.
"""

from typing import NamedTuple

import numpy as np

from lineal.engine import passes
from lineal.engine.arrays import Floats, Mask
from lineal.engine.losses import Loss, Squared
from lineal.engine.matrices.rows import Block
from lineal.engine.problem import Problem
from lineal.engine.solvers.factor import Factor

# A row with leverage this close to 1 is fitted by a coefficient of its own.
_FULL_LEVERAGE = 1e-9


class Covariance(NamedTuple):
    """root root' is the covariance of the terms of each contrast in turn, for unit noise.

    `unsupported` marks terms that rest on a single row, which leaves no residual to judge them by.
    """

    root: Floats
    unsupported: Mask


def whitener(problem: Problem, factor: Factor) -> Floats:
    """Directions in theta whose predictors are orthonormal under the mean over rows."""
    basis = np.zeros((problem.shape[0], 1 + len(factor.basic)))
    basis[0, 0] = 1.0
    basis[factor.basic + 1, 1:] = factor.inverse_root()
    return basis if problem.fit_intercept else basis[:, 1:]


def covariance(
    problem: Problem, basis: Floats, theta: Floats, robust: bool, frequency: bool
) -> Covariance:
    """In theta's units. `robust` gives HC3 for least squares, and the sandwich for other losses."""
    directions = np.kron(np.eye(max(1, theta.shape[1] - 1)), basis)
    supported = np.zeros(len(directions), dtype=bool)
    if problem.is_quadratic and not robust:
        return Covariance(directions / np.sqrt(problem.weight), supported)
    information, scatter, lone = problem.rows.reduce(
        _sums,
        problem.loss,
        problem.for_rows(theta),
        problem.for_rows(basis),
        problem.weight,
        robust,
        frequency,
    )
    if not robust:
        values, vectors = np.linalg.eigh(information)
        return Covariance(directions @ (vectors / np.sqrt(np.abs(values))), supported)
    values, vectors = np.linalg.eigh(scatter)
    root = np.linalg.solve(information, vectors * np.sqrt(np.maximum(values, 0.0)))
    reliance = np.einsum("jk,jk->j", directions @ lone, directions) / problem.weight
    return Covariance(directions @ root, reliance > 1e-9 * (directions**2).sum(axis=1))


def _sums(
    block: Block,
    loss: Loss,
    coef: Floats,
    basis: Floats,
    total_weight: float,
    robust: bool,
    frequency: bool,
) -> tuple[Floats, Floats, Floats]:
    """The information, the scatter of the rows' scores, and the part due to rows of leverage 1."""
    size, contrasts = basis.shape[1], max(1, loss.outputs - 1)
    information, scatter, lone = np.zeros((3, size * contrasts, size * contrasts))
    for chunk in block.chunks(256, compact=True):
        Z, weight = passes.predictor(chunk, basis), chunk.weight[:, None]
        _, slope, curvature = passes.derivatives(loss, chunk, passes.predictor(chunk, coef))
        slope, curvature = slope[:, -contrasts:], curvature[:, -contrasts:]
        for k in range(contrasts):
            own = slice(k * size, (k + 1) * size)
            information[own, own] += _gram(Z * np.sqrt(weight * curvature[:, [k]]))
        if loss.outputs > 1:
            information -= _gram(_outer_rows(np.sqrt(weight) * curvature, Z))
        if not robust:
            continue
        # A count of w stands for w rows that each have a w-th of the slope and of the leverage.
        copies = weight if frequency else 1.0
        if isinstance(loss, Squared):
            slack = 1 - (Z**2).sum(axis=1, keepdims=True) * weight / copies / total_weight
            alone = slack < _FULL_LEVERAGE
            lone += _gram((Z * np.sqrt(weight))[alone[:, 0]])
            slope = np.divide(slope, slack, out=np.zeros(slope.shape), where=~alone)
        scatter += _gram(_outer_rows(slope / np.sqrt(copies), Z))
    return information, scatter, lone


def _outer_rows(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def _gram(matrix: Floats) -> Floats:
    gram: Floats = matrix.T @ matrix
    return gram
