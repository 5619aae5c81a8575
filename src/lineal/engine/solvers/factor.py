"""A triangular factor of the standard columns, and which of them depend on others.

Method: Cholesky of the Gram matrix where that keeps eight digits, since it takes one pass.
Otherwise a pivoted Cholesky, if a second pass confirms that the columns it sets aside are exact
combinations of the rest. Otherwise QR of the rows, which never squares the condition number. All
three see unit-variance columns, so the choice and the rank do not depend on anyone's units.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.linalg import lapack

from lineal.engine import passes, threads
from lineal.engine.arrays import EPSILON, Floats, Indices, Mask
from lineal.engine.jit import kernel
from lineal.engine.matrices.rows import Block
from lineal.engine.moments import gram_rows
from lineal.engine.problem import Problem

# A Cholesky factor keeps about ten digits up to the first, and eight up to the second.
BENIGN_CONDITION, WORST_GRAM_CONDITION = 1e6, 1e8
# A column is dependent if the others leave less than this share of its spread unexplained.
_DEPENDENT = 1e-12
# Slopes whose units are within this ratio can be subtracted at the cost of two digits or so.
_LIKE_UNITS = 100


class Factor(NamedTuple):
    """root' root = X'X + diag(l2) on the `basic` columns; X[dependent] = X[basic] combination.

    `condition` is that of X'X + diag(l2), times the cancellation that centring suffered.
    """

    basic: Indices
    root: Floats
    dependent: Indices
    combination: Floats
    condition: float
    method: str

    def solve(self, gradient: Floats) -> tuple[Floats, float]:
        """The Newton step's opposite, which is 0 off the basic columns, and what the step gains."""
        if 0 < len(self.basic) == len(gradient) and self.method == "cholesky":
            step = lapack.dpotrs(self.root, gradient)[0]  # These columns are in their own order.
        else:
            half = _triangular_solve(self.root, gradient[self.basic], transposed=True)
            step = np.zeros(gradient.shape)
            step[self.basic] = _triangular_solve(self.root, half, transposed=False)
        return step, 0.5 * float(np.vdot(gradient, step))

    def inverse_root(self) -> Floats:
        inverse: Floats = lapack.dtrtri(self.root)[0] if self.root.size else self.root
        return inverse

    def root_in_user_units(self, problem: Problem) -> Floats:
        root, columns = self.root, self.basic
        if len(self.dependent):
            root = np.hstack([root, root @ self.combination])
            columns = np.concatenate([columns, self.dependent])
        return np.asarray(root * (problem.scale[columns] * problem.weight**0.5))

    def entangled(self, n_columns: int) -> Mask:
        """The columns that take part in a dependence."""
        mask = np.zeros(n_columns, dtype=bool)
        mask[self.dependent] = True
        mask[self.basic] = self.combination.any(axis=1)
        return mask

    def least_norm(self, coef: Floats, problem: Problem) -> Floats:
        """Of the coefs that predict as this one does, the shortest, intercept apart."""
        if not np.count_nonzero(self.combination):
            return coef
        involved = self.combination.any(axis=1)
        columns = np.concatenate([self.basic[involved], self.dependent])
        shortest = coef.copy()
        shortest[columns + 1] = _shortest(
            coef[columns + 1], self.combination[involved], problem.scale[columns, None]
        )
        shortest[0] -= (problem.shift + problem.centre) @ (shortest - coef)[1:]
        return shortest


def factorise(problem: Problem, l2: Floats, worst: float = WORST_GRAM_CONDITION) -> Factor:
    """A plain Cholesky factor is accepted up to the condition number `worst`."""
    live = problem.scale.nonzero()[0]
    if not len(live):
        return Factor(live, np.empty((0, 0)), live, np.empty((0, 0)), 1.0, "cholesky")
    if len(live) <= problem.rows.size.rows or l2.any():
        factor = _cholesky(problem, l2, live, worst) or _pivoted_cholesky(problem, l2, live)
        if factor is not None:
            return factor
    return _qr(problem, l2, live)


def graded_qr(matrix: Floats) -> tuple[Floats, Floats, Indices]:
    """Pivoted QR that is accurate row by row, however the rows' sizes differ."""
    rows = np.argsort(-np.abs(matrix).max(axis=1), kind="stable")
    with threads.lent_to_blas(len(matrix)):
        sorted_basis, triangle, order = scipy.linalg.qr(
            matrix[rows], mode="economic", pivoting=True, overwrite_a=True, check_finite=False
        )
    basis = np.empty(sorted_basis.shape)
    basis[rows] = sorted_basis
    return basis, triangle, order


def _shortest(slopes: Floats, combination: Floats, scale: Floats) -> Floats:
    """The shortest slopes that predict as these do. The dependent columns come last, with 0."""
    n_basic, n_dependent = combination.shape
    if n_dependent < n_basic and scale.max() <= _LIKE_UNITS * scale.min():
        # With few dependences, as among dummies, this is the far smaller decomposition.
        flat = np.linalg.qr(np.vstack([-combination, np.eye(n_dependent)]) / scale)[0]
        return np.asarray(slopes - flat @ (flat.T @ slopes))
    # Each constraint fixes one basic column's share of the prediction.
    basis, triangle, order = graded_qr(np.vstack([np.eye(n_basic), combination.T]) * scale)
    wanted = (slopes * scale)[order]
    return np.asarray(basis @ _triangular_solve(triangle, wanted, transposed=True))


class _Equilibrated(NamedTuple):
    """The live part of X'X + diag(l2), over `length` on both sides for a diagonal of 1.

    `norm` is its 1-norm times the cancellation that centring suffered, and no eigenvalue is below
    `least`.
    """

    matrix: Floats
    length: Floats
    norm: float
    least: float

    @classmethod
    def of(cls, problem: Problem, l2: Floats, live: Indices) -> "_Equilibrated":
        gram, order = problem.normal_equations[0], len(live)
        matrix, length = np.empty((order, order)), np.empty(order)
        bounds = _equilibrate(gram, l2.copy(), problem.centre, problem.units, live, matrix, length)
        return cls(matrix.T, length, *bounds)

    def condition(self, root: Floats) -> float:
        return 1 / max(float(lapack.dpocon(root, self.norm)[0]), 1e-300)


def _cholesky(problem: Problem, l2: Floats, live: Indices, worst: float) -> Factor | None:
    gram = _Equilibrated.of(problem, l2, live)
    with threads.lent_to_blas(len(live)):
        root, failed = lapack.dpotrf(gram.matrix, overwrite_a=True)
    if failed:
        return None
    bounded_by_penalty = gram.norm <= BENIGN_CONDITION * gram.least
    condition = gram.norm / gram.least if bounded_by_penalty else gram.condition(root)
    if not condition <= worst:
        return None
    if np.count_nonzero(l2):
        root *= gram.length
    return Factor(live, root, live[:0], np.empty((len(live), 0)), condition, "cholesky")


def _pivoted_cholesky(problem: Problem, l2: Floats, live: Indices) -> Factor | None:
    gram, tol = _Equilibrated.of(problem, l2, live), 1e-2 / WORST_GRAM_CONDITION
    with threads.lent_to_blas(len(live)):
        root, order, rank, _ = lapack.dpstrf(gram.matrix, tol, overwrite_a=True)
    root, order = np.tril(root[:rank].T).T, order - 1  # This keeps LAPACK's layout.
    if rank == len(live) or (condition := gram.condition(root[:, :rank])) > WORST_GRAM_CONDITION:
        return None
    noise = _rounding_noise(problem)
    root *= gram.length[order]
    factor = _confirmed(problem, l2, _split(root, live[order], rank, condition, "cholesky"), noise)
    return factor and _pruned(factor, noise)


@kernel
def _equilibrate(
    gram: Floats,
    l2: Floats,
    centre: Floats,
    units: Floats,
    live: Indices,
    matrix: Floats,
    length: Floats,
) -> tuple[float, float]:
    norm, least, offset = 0.0, 1.0, 0.0
    for i in range(len(live)):
        length[i] = np.sqrt(1 + l2[live[i]])
        least = min(least, l2[live[i]] / (1 + l2[live[i]]))
        offset = max(offset, abs(centre[live[i]]) * units[live[i] + 1, 0])
    for i in range(len(live)):
        row, result, total = gram[live[i]], matrix[i], 0.0
        for j in range(len(live)):
            result[j] = row[np.uint64(live[j])]
        for j in range(len(live)):
            result[j] /= length[i] * length[j]
        result[i] = 1.0
        for j in range(len(live)):
            total += abs(result[j])
        norm = max(norm, total)
    return norm * (1 + offset**2), least


def _qr(problem: Problem, l2: Floats, live: Indices) -> Factor:
    units = problem.units[1:, 0] / np.sqrt(problem.weight)
    triangle = problem.rows.reduce(_triangle, problem.centre, units, combine=_merged)[:, live]
    if l2.any():
        triangle = np.vstack([triangle, np.diag(np.sqrt(l2[live]))])
    # In units of its own rounding noise, a column that is left with less than 1 is dependent.
    noise = _rounding_noise(problem)
    with threads.lent_to_blas(len(live)):
        root, order = scipy.linalg.qr(triangle / noise[live], mode="r", pivoting=True)
    rank = int(np.cumprod(np.abs(root.diagonal()) > 1).sum())
    root = root[:rank] * noise[live[order]]
    unit_root = root[:, :rank] / np.linalg.norm(root[:, :rank], axis=0)
    condition = max(float(lapack.dtrcon(unit_root)[0]), 1e-150) ** -2 if rank else 1.0
    return _pruned(_split(root, live[order], rank, condition, "qr"), noise)


def _split(root: Floats, columns: Indices, rank: int, condition: float, method: str) -> Factor:
    square = np.asfortranarray(root[:, :rank])
    combination = _triangular_solve(square, root[:, rank:], transposed=False)
    return Factor(columns[:rank], square, columns[rank:], combination, condition, method)


def _pruned(factor: Factor, noise: Floats) -> Factor:
    """A column's part in a dependence is rounding error if no more than noise rests on it.

    Left in, it would cost that column its p-value, and be magnified by the ratio of two units.
    """
    square, combination, condition, rank = (
        factor.root,
        factor.combination,
        factor.condition,
        len(factor.basic),
    )
    parts = np.abs(combination) / (0.1 * noise[factor.dependent])
    # What the others leave of a column lies between these bounds, which settle most cases.
    own, least = np.abs(square.diagonal())[:, None], 0.1 / (condition * (1 + rank)) ** 0.5
    doubtful = np.flatnonzero(((parts * own > 1) & (parts * least <= 1)).any(axis=1))
    rows_of_inverse = _triangular_solve(square, 1.0 * (np.arange(rank)[:, None] == doubtful), True)
    own[doubtful, 0] = 1 / np.linalg.norm(rows_of_inverse, axis=0)
    return factor._replace(combination=np.where(parts * own <= 1, 0.0, combination))


def _confirmed(problem: Problem, l2: Floats, factor: Factor, noise: Floats) -> Factor | None:
    """The factor with its combinations refined against the rows, if they then hold."""
    null = np.zeros((problem.shape[0], len(factor.dependent)))
    null[factor.basic + 1] = -factor.combination
    null[factor.dependent + 1, range(null.shape[1])] = 1.0
    squares, total = problem.rows.reduce(_squares_and_pull, problem.for_rows(null))
    pull = problem.standard_gradient(total)[1:] + l2[:, None] * null[1:]
    half = _triangular_solve(factor.root, pull[factor.basic], transposed=True)
    left = squares / problem.weight + l2 @ null[1:] ** 2 - (half**2).sum(axis=0)
    if not (left <= noise**2 @ null[1:] ** 2).all():
        return None
    step = _triangular_solve(factor.root, half, transposed=False)
    return factor._replace(combination=factor.combination + step)


def _rounding_noise(problem: Problem) -> Floats:
    """Each column's uncertainty as a share of its spread. Far from 0, floats are far apart."""
    offset = np.abs(problem.shift + problem.centre) * problem.units[1:, 0]
    noise: Floats = _DEPENDENT + np.minimum(2 * EPSILON * offset, 0.1)
    return noise


def _squares_and_pull(block: Block, coefs: Floats) -> tuple[Floats, Floats]:
    """For each z = [1 X] coef, z'Wz and [1 X]'Wz."""
    squares, total = np.zeros(coefs.shape[1]), np.zeros(coefs.shape)
    for chunk in block.chunks(256):
        z = passes.predictor(chunk, coefs)
        squares += chunk.weight @ z**2
        total += passes.transposed_product(chunk._replace(y=chunk.weight[:, None] * z))
    return squares, total


def _triangle(block: Block, centre: Floats, units: Floats) -> Floats:
    triangle = np.empty((0, len(centre)))
    step = max(gram_rows(len(centre)), 1024)
    for chunk in block.chunks(step, compact=True):
        for start in range(0, len(chunk.y), step):  # A sparse chunk may hold very many rows.
            part = chunk.take_rows(slice(start, start + step))
            rows = (part.X.to_array() - centre) * units
            triangle = _merged(triangle, rows * np.sqrt(part.weight)[:, None])
    return triangle


def _merged(top: Floats, bottom: Floats) -> Floats:
    stacked = np.vstack([top, bottom])
    return (
        np.asarray(np.linalg.qr(stacked, mode="r")) if len(stacked) > stacked.shape[1] else stacked
    )


def _triangular_solve(upper: Floats, right: Floats, transposed: bool) -> Floats:
    if not right.size:
        return np.zeros(right.shape)
    solution: Floats = lapack.dtrtrs(upper, right, trans=int(transposed))[0]
    return solution
