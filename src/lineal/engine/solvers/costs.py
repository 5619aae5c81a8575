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
# About what a working set spends on each point of a path, for dense and sparse columns.
_PASSES_PER_ROUND, _SPARSE_PASSES_PER_ROUND = 15, 5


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


def step_passes(problem: Problem) -> float:
    """The price, in passes, of a step that corrects a stored Hessian and solves with it."""
    return 1 + 40 * problem.null_theta.size**2 / pass_cost(problem.rows, problem.shape[1])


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


def is_wide(rows: Rows) -> bool:
    """Whether to work through the rows' inner products rather than the columns'."""
    n_rows = rows.size.rows
    return rows.in_memory and rows.n_columns >= n_rows and can_store(n_rows, rows)


def gram_repays(rows: Rows, n_points: int) -> bool:
    if not can_store(rows.n_columns, rows):
        return False
    return not rows.in_memory or gram_passes(rows) <= iterative_passes(rows, n_points)


def can_factor(rows: Rows, penalised: bool) -> bool:
    """Without a penalty the factor has no more rows than X, so dense data always has room."""
    as_large_as_x = rows.size.entries == rows.size.rows * rows.n_columns and rows.in_memory
    return can_store(rows.n_columns, rows) or (as_large_as_x and not penalised)


def factor_repays(rows: Rows, n_points: int, penalised: bool) -> bool:
    """Least squares is promised to rounding error, so it is factorised whenever it can be."""
    return gram_repays(rows, 3 * n_points) if penalised else can_factor(rows, penalised)


def inner_products_repay(rows: Rows, n_points: int, penalised: bool) -> bool:
    size = rows.size
    if not penalised or size.rows <= 100:
        return True
    cost = size.gram_cost * size.rows / rows.n_columns + 3 * factor_cost(size.rows)
    iterating = iterative_passes(rows, 2 * n_points) * pass_cost(rows)
    return rows.n_columns > 1.5 * size.rows and cost <= iterating


def needs_working_set(rows: Rows, width: int, n_points: int, quadratic: bool) -> bool:
    if rows.n_columns * width <= 200:
        return False
    if rows.n_columns > rows.size.rows or not can_store(rows.n_columns * width, rows):
        return True
    if not rows.in_memory:
        return False
    per_round = _SPARSE_PASSES_PER_ROUND if is_sparse(rows) else _PASSES_PER_ROUND
    return gram_passes(rows) * width > per_round * (1 + n_points * quadratic)


def iterating_to_rounding_repays(rows: Rows) -> bool:
    """Whether least squares should try conjugate gradients first, though it could be factorised.

    On nearly orthogonal columns, each pass leaves sqrt(columns / rows) of the error. Half the
    factor's price must then be enough for fourteen digits.
    """
    if not (rows.in_memory and is_sparse(rows) and can_store(rows.n_columns, rows)):
        return False
    crowding = min(1.0, rows.n_columns / rows.size.rows)
    return bool(crowding ** (gram_passes(rows) / 4) < 1e-14)
