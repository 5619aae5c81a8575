"""Least squares and ridge with one unknown for each row.

Objective: that of `least_squares`. With A the weighted rows, the slopes are A'a, where
(AA' + strength I) a = y. Without a penalty those are the shortest slopes that fit every row.

Method: Cholesky, then refinement against the rows. What is left of those equations is the
evidence: half its square is the duality gap.

Chosen for one fit to more columns than rows, unless AA' would lose digits that matter.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from lineal.engine import threads
from lineal.engine.arrays import EPSILON, Floats
from lineal.engine.jit import kernel
from lineal.engine.matrices.rows import Block, product
from lineal.engine.solution import Effort, Gap, Solution
from lineal.engine.solvers.factor import WORST_GRAM_CONDITION
from lineal.engine.solvers.row_space import RowSpace

# With no penalty no residual is left to round, so refinement can do with a factor of five digits.
_WORST_INTERPOLATION = 1e11
_MOST_REFINEMENTS = 6


class Dual(NamedTuple):
    """`root` is the square root of each row's share of the weight, and `target` is y times that.

    Centring makes AA' singular along `root`. In `matrix`, it has the eigenvalue `lift` there.
    Rounding blurs its eigenvalues by about EPSILON `size`.
    """

    space: RowSpace
    root: Floats
    target: Floats
    matrix: Floats
    lift: float
    size: float

    @classmethod
    def of(cls, space: RowSpace) -> "Dual | None":
        """None unless every row has weight, and every column or none has a penalty."""
        if len(space.free) or not space.weight.all():
            return None
        problem, share = space.problem, space.weight / space.problem.weight
        root = np.sqrt(share)[:, None]
        lift = problem.fit_intercept * float(share @ space.inner.diagonal()) / len(share)
        matrix = np.empty(space.inner.shape)
        norm = _write_weighted(space.inner, lift, root.ravel(), matrix)
        size = max(norm, space.blur / EPSILON * float(share.max()))
        target = root * (space.y - problem.null_theta[0]) * np.sign(problem.target_spread)
        return cls(space, root, target, matrix, lift, size)

    def solve(self, strength: float, effort: Effort) -> Solution | None:
        """None where the rows are too nearly dependent."""
        problem, strength = self.space.problem, strength * self.space.penalised
        if (factor := self._factorise(strength)) is None:
            return None

        def invert(right: Floats) -> Floats:
            return np.asarray(lapack.dpotrs(factor, right)[0])

        solution = self.solve_with(invert, "cholesky", strength, effort)
        if strength or solution is None:
            return solution
        root = factor
        if problem.fit_intercept:
            along = self.root.ravel()  # Without the lift, the factor is that of AA'.
            root = blas.dger(-1.0, factor @ along, along, a=factor, overwrite_a=True)
        root *= problem.weight**0.5
        return solution._replace(rank=len(root) - problem.fit_intercept, root=root)

    def solve_with(
        self, invert: Callable[[Floats], Floats], method: str, strength: float, effort: Effort
    ) -> Solution | None:
        """`invert` solves with `matrix` + strength I. None if the evidence falls short."""
        space, problem = self.space, self.space.problem
        theta, mix = problem.null_theta.copy(), np.zeros(self.target.shape)
        left, excess, slopes = self.target, problem.null_objective, np.zeros(theta[1:].shape)
        for steps in range(1, _MOST_REFINEMENTS + 1):  # noqa: B007
            step = invert(left)
            mix += step
            slopes += space.combine(self.root * step)
            theta[1:] = space.to_theta(slopes)
            residual = self._residual(theta)
            left = residual - strength * mix
            excess, previous = 0.5 * float(np.vdot(left, left)), excess
            if excess <= 1e-27 * problem.null_objective or excess > 1e-4 * previous:
                break
        objective = 0.5 * float(np.vdot(residual, residual) + strength * np.vdot(slopes, slopes))
        if not excess <= effort.allowance(objective, problem):
            return None
        gap = Gap.of(excess, objective, problem)
        return Solution(problem.to_coef(theta), gap, steps, f"smaller-side {method}")

    def _factorise(self, strength: float) -> Floats | None:
        shifted = self.matrix.copy()
        shifted.reshape(-1)[:: len(shifted) + 1] += strength
        with threads.lent_to_blas(len(shifted)):
            factor, failed = lapack.dpotrf(shifted.T, overwrite_a=True)
        needed = self.size / (WORST_GRAM_CONDITION if strength else _WORST_INTERPOLATION)
        # Told that the norm is 1, LAPACK estimates the least eigenvalue, and errs low.
        if failed or not (strength > needed or lapack.dpocon(factor, 1.0)[0] > needed):
            return None
        return np.asarray(factor)

    def _residual(self, theta: Floats) -> Floats:
        problem = self.space.problem
        parts = problem.rows.reduce(_residuals, problem.for_rows(theta))
        return self.root * np.concatenate(parts) * np.sign(problem.target_spread)


@kernel
def _write_weighted(inner: Floats, lift: float, root: Floats, out: Floats) -> float:
    """Returns the 1-norm."""
    norm = 0.0
    for i in range(len(root)):
        row, result, total = inner[i], out[i], 0.0
        for j in range(len(root)):
            result[j] = (row[j] + lift) * (root[i] * root[j])
        for j in range(len(root)):
            total += abs(result[j])
        norm = max(norm, total)
    return norm


def _residuals(block: Block, coef: Floats) -> list[Floats]:
    return [block.y - coef[0] - product(block.X, coef[1:])]
