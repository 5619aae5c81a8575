"""The sampling covariance of the coefficients.

Sums are over whitened columns, which are orthonormal on the training rows, so no matrix here
inherits the conditioning of the user's columns. Where that is good, the sum is whitened instead.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lineal.engine import passes
from lineal.engine.arrays import EPSILON, Floats
from lineal.engine.losses import Loss, Squared
from lineal.engine.matrices.rows import Block
from lineal.engine.problem import Problem
from lineal.engine.solvers.factor import BENIGN_CONDITION, Factor
from lineal.inference.fit import Fit

# A row with leverage this close to 1 is fitted by a coefficient of its own.
_FULL_LEVERAGE = 1e-9
# The share of a variance that may be lost by forming the Hessian before whitening it.
_ROUNDING = 1e-10


class Covariance(NamedTuple):
    """root root' is the covariance in theta of the terms of each contrast in turn.

    `classic` is the inverse information, for unit noise. `robust`, where it was asked for, is HC3
    for least squares and the sandwich for other losses. `lone` is the part of `classic` that is due
    to rows of leverage 1, which leave no residual to judge it by. `flattest` is no more
    than the curvature of the mean loss along any whitened direction, and 0 if one has none.
    """

    classic: Floats
    flattest: float = 1.0
    robust: Floats | None = None
    lone: Floats | None = None


def covariance(fit: Fit, factor: Factor, robust: bool) -> Covariance:
    problem, basis = fit.problem, _whitener(fit.problem, factor)
    if problem.is_quadratic and not robust:
        return Covariance(basis / problem.weight**0.5)
    directions = _for_each_contrast(basis, fit.contrasts)
    if not robust and factor.condition <= BENIGN_CONDITION:
        inverse_root, flattest = _inverse_root(directions.T @ _hessian(fit) @ directions)
        root, offsets = directions @ inverse_root, problem.centre * problem.units[1:, 0]
        blur = EPSILON * (1 + np.square(offsets).max(initial=0.0))
        if flattest > 0 and blur * np.vdot(root, root) < _ROUNDING:
            return Covariance(root / problem.weight**0.5, flattest)
    information, scatter, lone = problem.rows.reduce(
        _sums,
        problem.loss,
        problem.for_rows(fit.theta),
        problem.for_rows(basis),
        _Sampling(problem.weight, fit.frequency, fit.class_weights) if robust else None,
    )
    inverse_root, flattest = _inverse_root(information / problem.weight)
    inverse_root /= problem.weight**0.5
    classic = directions @ inverse_root
    if not (robust and flattest > 0):
        return Covariance(classic, flattest)
    bread = classic @ inverse_root.T
    return Covariance(classic, flattest, bread @ _root(scatter), bread @ _root(lone))


def _hessian(fit: Fit) -> Floats:
    """Of the mean loss, in the terms of each contrast in turn."""
    size, width = fit.theta.shape
    hessian, own = fit.problem.hessian(fit.theta), slice(-fit.contrasts, None)
    hessian = hessian.reshape(size, width, size, width)[:, own, :, own]
    return hessian.transpose(1, 0, 3, 2).reshape(size * fit.contrasts, -1)


def _inverse_root(curvature: Floats) -> tuple[Floats, float]:
    """A root of the inverse, and a bound under the least eigenvalue."""
    if not curvature.size:
        return curvature, 1.0
    root, failed = lapack.dpotrf(curvature)
    if failed:  # Separation leaves no information.
        return np.zeros(curvature.shape), 0.0
    inverse = lapack.dtrtri(root, overwrite_c=True)[0].T
    return inverse.T, 1 / float(np.vdot(inverse, inverse))


def _for_each_contrast(basis: Floats, contrasts: int) -> Floats:
    blocks = np.zeros((contrasts, len(basis), contrasts, basis.shape[1]))
    for k in range(contrasts):
        blocks[k, :, k] = basis
    return blocks.reshape(contrasts * len(basis), -1)


def _root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    root: Floats = vectors * np.sqrt(np.maximum(values, 0.0))
    return root


def _whitener(problem: Problem, factor: Factor) -> Floats:
    """Directions in theta whose predictors are orthonormal under the mean over rows."""
    basis = np.zeros((problem.shape[0], 1 + len(factor.basic)))
    basis[0, 0] = 1.0
    basis[factor.basic + 1, 1:] = factor.inverse_root()
    return basis if problem.fit_intercept else basis[:, 1:]


class _Sampling(NamedTuple):
    total_weight: float
    frequency: bool
    class_weights: Floats | None

    def copies(self, rows: Block) -> Floats:
        """How many independent rows each of these stands for, as a column."""
        if not self.frequency:
            return np.ones((len(rows.y), 1))
        if self.class_weights is None:
            return rows.weight[:, None]
        counts: Floats = rows.weight[:, None] / self.class_weights[rows.y.astype(np.intp)]
        return counts


def _sums(
    block: Block, loss: Loss, coef: Floats, basis: Floats, sampling: _Sampling | None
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
        if sampling is None:
            continue
        # Each of a row's copies has an equal part of its slope and of its leverage.
        copies = sampling.copies(chunk)
        if isinstance(loss, Squared):
            slack = 1 - (Z**2).sum(axis=1, keepdims=True) * weight / copies / sampling.total_weight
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
