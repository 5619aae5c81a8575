"""Changes of variables that make a smooth penalty's problem easier, whatever its loss.

Each gives new columns with a diagonal ridge penalty of their own, and a way back.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from lineal.engine import passes, threads
from lineal.engine.arrays import Floats, reciprocal
from lineal.engine.matrices.dense import Dense
from lineal.engine.matrices.rows import Block, LocalRows, Rows, product
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solvers.factor import graded_qr
from lineal.engine.solvers.least_squares import Spectrum


class Basis(NamedTuple):
    """An equivalent problem. `restore` turns its coef into the original's."""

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


def smaller_side(problem: Problem, terms: Terms, weakest: float) -> Basis | None:
    """At most one column per row, and the unpenalised ones, for data with more columns than rows.

    The optimum lies in the span of the rows, so a square root of the rows' inner products serves
    as the columns. Without a penalty this finds the shortest solution, if the rows are independent.
    """
    assert isinstance(problem.rows, LocalRows)
    blocks, units = problem.rows.blocks, problem.units[1:, 0]
    l2 = terms.l2[1:, 0] * weakest
    penalised = bool(l2.any())
    free = np.flatnonzero((l2 == 0) & (units > 0) & penalised)
    # In these multiples of the user's columns, the penalty is the plain sum of squares.
    stretch = units * np.sqrt(reciprocal(terms.l2[1:, 0])) if penalised else np.sign(units)
    weight = np.concatenate([block.weight for block in blocks])
    span = _span_by_inner_products(problem, stretch, weight, weakest if penalised else 0.0)
    if span is None and penalised and isinstance(blocks[0].X, Dense):
        span = _span_by_qr(problem, stretch)
    if span is None:
        return None
    columns, combine = span

    kept = [(block.X.take_columns(free).to_array() - problem.centre[free]) for block in blocks]
    X = np.hstack([columns, np.vstack(kept) * units[free]])
    y = np.concatenate([block.y for block in blocks])
    rank = columns.shape[1]

    def restore(slopes: Floats) -> Floats:
        theta: Floats = combine(slopes[:rank]) * (stretch * problem.scale)[:, None]
        theta[free] = slopes[rank:]
        return theta

    l2 = np.concatenate([np.full(rank, float(penalised)), np.zeros(len(free))])
    return _basis(
        problem, LocalRows.split(Block(Dense(X), y, weight), problem.loss.outputs), l2, restore
    )


_Span = tuple[Floats, Callable[[Floats], Floats]]


def _span_by_inner_products(
    problem: Problem, stretch: Floats, weight: Floats, weakest: float
) -> _Span | None:
    """The quick way, by pivoted Cholesky. None if squaring would lose something that matters."""
    assert isinstance(problem.rows, LocalRows)
    parts = [block.X for block in problem.rows.blocks]
    inner = parts[0].row_gram(parts, stretch**2)
    used = np.flatnonzero(weight)
    blur = 1e-15 * float(inner.diagonal()[used].max())
    pulled = problem.centre * stretch**2
    along_centre = np.vstack(threads.each(lambda X: product(X, pulled[:, None]), parts))
    inner -= along_centre
    inner -= along_centre.T - pulled @ problem.centre
    unused = np.flatnonzero(weight == 0)
    with_unused = inner[:, unused]
    if len(unused):
        inner = inner[np.ix_(used, used)]
    with threads.lent_to_blas(len(used)):
        root, order, rank, _ = lapack.dpstrf(inner.T, tol=100 * blur, overwrite_a=True)
    root, order = np.triu(root[:rank]), used[order - 1]
    independent = rank >= len(used) - problem.fit_intercept
    if independent and len(used) > problem.fit_intercept:
        rank = len(used) - problem.fit_intercept
        root = root[:rank]
        independent = root[-1, rank - 1] ** 2 > 1e9 * blur
    if rank == 0 or not (independent or weakest * problem.weight / weight.max() > 1e8 * blur):
        return None
    columns = np.zeros((len(weight), rank))
    columns[order] = root.T
    square, ends = root[:, :rank].copy(order="F"), np.cumsum([X.shape[0] for X in parts])
    if len(unused):  # They shape no fit, but leave-one-out reports their errors too.
        columns[unused] = solve_triangular(square, with_unused[order[:rank]], trans="T").T

    def combine(slopes: Floats) -> Floats:
        mix = np.zeros((len(weight), slopes.shape[1]))
        mix[order[:rank]] = solve_triangular(square, slopes, check_finite=False)
        shares = np.split(mix, ends[:-1])
        mixed = LocalRows(
            [Block(X, y, np.ones(len(y))) for X, y in zip(parts, shares, strict=True)]
        )
        total = mixed.reduce(passes.transposed_product)
        return np.asarray((total[1:] - np.outer(problem.centre, total[0])) * stretch[:, None])

    return columns, combine


def _span_by_qr(problem: Problem, stretch: Floats) -> _Span:
    assert isinstance(problem.rows, LocalRows)
    X = np.vstack([block.X.loaded().to_array() for block in problem.rows.blocks])
    basis, triangle, order = graded_qr(((X - problem.centre) * stretch).T)
    columns = np.empty(triangle.T.shape)
    columns[order] = triangle.T
    return columns, lambda slopes: basis @ slopes


def _basis(original: Problem, rows: Rows, l2: Floats, restore: Callable[[Floats], Floats]) -> Basis:
    """`rows` has centred columns. `restore` turns their slopes into the original's theta."""
    problem = Problem.measure(rows, original.loss, original.fit_intercept, original.is_quadratic)
    column = np.concatenate([[0.0], l2])[:, None] * problem.units**2
    terms = Terms.of(np.zeros(column.shape), column, np.zeros(column.shape, dtype=bool))
    return Basis(
        original,
        problem,
        terms,
        lambda coef: original.to_coef(np.vstack([coef[:1], restore(coef[1:])])),
    )
