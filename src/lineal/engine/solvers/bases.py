"""Changes of variables that make a smooth penalty's problem easier, whatever its loss.

Each gives new columns with a diagonal ridge penalty of their own, and a way back.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from lineal.engine import threads
from lineal.engine.arrays import Floats
from lineal.engine.matrices.dense import Dense
from lineal.engine.matrices.rows import Block, LocalRows, Rows, product
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solvers.factor import graded_qr
from lineal.engine.solvers.row_space import RowSpace
from lineal.engine.solvers.spectrum import Spectrum


class Basis(NamedTuple):
    """An equivalent problem. `restore` turns its slopes into those of the original's theta."""

    original: Problem
    problem: Problem
    terms: Terms
    restore: Callable[[Floats], Floats]


def whitened(problem: Problem, spectrum: Spectrum) -> Basis:
    """Orthogonal columns, for data so collinear that its Hessian would be rounding error."""
    directions = np.vstack([np.zeros(len(spectrum.penalty)), spectrum.basis])

    def rotate(block: Block, coefs: Floats) -> Block:
        return block._replace(X=Dense(product(block.X, coefs[1:]) + coefs[0]))

    rows = problem.rows.derive(rotate, problem.for_rows(directions), n_columns=directions.shape[1])
    return _basis(problem, rows, spectrum.penalty, lambda slopes: spectrum.basis @ slopes)


def smaller_side(space: RowSpace, weakest: float) -> Basis | None:
    """At most one column per row, and the unpenalised ones, for data with more columns than rows.

    The optimum lies in the span of the rows, so a square root of the rows' inner products serves
    as the columns. Without a penalty this finds the shortest solution, if the rows are independent.
    """
    problem, free = space.problem, space.free
    span = _span_by_inner_products(space, weakest * space.penalised)
    if span is None and space.penalised and isinstance(space.blocks[0].X, Dense):
        span = _span_by_qr(space)
    if span is None:
        return None
    X, combine = span
    rank = X.shape[1]
    if len(free):
        kept = np.vstack([block.X.take_columns(free).to_array() for block in space.blocks])
        X = np.hstack([X, (kept - problem.centre[free]) * problem.units[free + 1, 0]])

    def restore(slopes: Floats) -> Floats:
        theta = space.to_theta(combine(slopes[:rank]))
        theta[free] = slopes[rank:]
        return theta

    l2 = np.concatenate([np.full(rank, float(space.penalised)), np.zeros(len(free))])
    rows = LocalRows.split(Block(Dense(X), space.y, space.weight), problem.loss.outputs)
    return _basis(problem, rows, l2, restore)


# New columns, and what turns their slopes into those of the stretched ones.
_Span = tuple[Floats, Callable[[Floats], Floats]]


def _span_by_inner_products(space: RowSpace, weakest: float) -> _Span | None:
    """The quick way, by pivoted Cholesky. None if squaring would lose something that matters."""
    problem, weight, blur = space.problem, space.weight, space.blur
    used = np.flatnonzero(weight)
    inner = space.inner.take(used, 0).take(used, 1) if len(used) < len(weight) else space.inner
    with threads.lent_to_blas(len(used)):
        root, order, rank, _ = lapack.dpstrf(inner.T, tol=100 * blur)
    order, most = used[order - 1], len(used) - problem.fit_intercept
    rank = min(rank, most)
    if rank == 0:
        return None
    independent = rank == most and root[rank - 1, rank - 1] ** 2 > 1e9 * blur
    if not (independent or weakest * problem.weight / weight.max() > 1e8 * blur):
        return None
    columns, pivots = np.zeros((len(weight), rank)), order[:rank]
    columns[order] = np.tril(root[:rank].T)
    upper = columns[pivots].T

    def combine(slopes: Floats) -> Floats:
        mix = np.zeros((len(weight), slopes.shape[1]))
        mix[pivots] = solve_triangular(upper, slopes, check_finite=False)
        return space.combine(mix)

    return columns, combine


def _span_by_qr(space: RowSpace) -> _Span:
    problem, weight = space.problem, space.weight
    spanning, heaviest = weight > 0, weight.argmax()
    # Centred rows sum to 0. Left in, the last would add a column of rounding error.
    is_implied = problem.fit_intercept and np.count_nonzero(weight) > 1
    spanning[heaviest] = not is_implied
    X = np.vstack([block.X.loaded().to_array() for block in space.blocks])[spanning]
    basis, triangle, order = graded_qr(((X - problem.centre) * space.stretch).T)
    columns = np.zeros((len(weight), len(triangle)))
    columns[np.flatnonzero(spanning)[order]] = triangle.T
    if is_implied:
        columns[heaviest] = -(weight @ columns) / weight[heaviest]
    return columns, lambda slopes: basis @ slopes


def _basis(original: Problem, rows: Rows, l2: Floats, restore: Callable[[Floats], Floats]) -> Basis:
    """`rows` has centred columns, whose ridge penalties are `l2`."""
    problem = Problem.measure(rows, original.loss, original.fit_intercept, original.is_quadratic)
    column = np.concatenate([[0.0], l2])[:, None] * problem.units**2
    terms = Terms.of(np.zeros(column.shape), column, np.zeros(column.shape, dtype=bool))
    return Basis(original, problem, terms, restore)
