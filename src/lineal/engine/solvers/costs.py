"""Rough prices of the ways to solve a problem. They choose the method, never the answer.

The unit is one multiply-add at BLAS's full speed, about a twentieth of a nanosecond.
"""

from lineal.engine.matrices.rows import Rows
from lineal.engine.problem import Problem

# The interpreter's share of any pass, and the cost of a row's exponential and logarithm.
_PASS_OVERHEAD = 1e6
_LOSS_COST = 80
# A stored matrix may always have this order, and a larger one only if X has as many entries.
_MODEST_ORDER = 3000


def pass_cost(rows: Rows, width: int = 1) -> float:
    size = rows.size
    return size.pass_cost * (1 + (width - 1) / 4) + size.rows * width * _LOSS_COST + _PASS_OVERHEAD


def factor_cost(order: int) -> float:
    return order**3 / 4 + 150 * order**2


def is_sparse(rows: Rows) -> bool:
    return rows.size.entries < 0.05 * rows.size.rows * rows.n_columns


def iterative_passes(rows: Rows, n_points: int) -> float:
    """About how many passes conjugate gradients take for a path.

    Sparse columns are nearly orthogonal, and dense ones less so as they near the rows in number.
    """
    crowding = min(1.0, rows.n_columns / max(rows.size.rows, 1))
    per_fit = 20.0 if is_sparse(rows) else 30 + 150 * crowding**2
    return per_fit * (1 + (n_points - 1) / 2)


def gram_passes(rows: Rows) -> float:
    """The price, in passes, of forming and factorising the Gram matrix."""
    return (rows.size.gram_cost + factor_cost(rows.n_columns)) / pass_cost(rows)


def hessian_passes(problem: Problem, sample: Problem | None = None) -> float:
    """The price, in passes over all rows, of forming and factorising a Hessian."""
    size, width = problem.shape
    grams = max(1, width * (width - 1) // 2)
    cost = grams * (sample or problem).rows.size.gram_cost + factor_cost(size * width)
    return (cost + _PASS_OVERHEAD) / pass_cost(problem.rows, width)


def gram_is_incidental(problem: Problem) -> bool:
    """Whether X'X and its eigenvectors cost no more than a few passes with all the outputs."""
    rows, width = problem.rows, problem.shape[1]
    cost = rows.size.gram_cost + 30 * factor_cost(rows.n_columns)
    return width > 1 and can_store(rows.n_columns, rows) and cost <= 15 * pass_cost(rows, width)


def can_store(order: int, rows: Rows) -> bool:
    """Whether a square matrix of this order is in proportion to the data."""
    return order <= _MODEST_ORDER or order**2 <= rows.size.entries


def is_small(problem: Problem) -> bool:
    """Whether finishing to rounding error costs next to nothing."""
    size, width = problem.shape
    return problem.rows.size.rows * (size * width + 30) ** 2 <= 3e7
