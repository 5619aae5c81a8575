"""What a block adds to the loss and its derivatives. For exact solvers, a loss meets X here.

`coef` has the intercepts in row 0, a row for each column of X after it, and a column per output.
"""

import functools
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, writable
from lineal.engine.losses import Loss, Softmax
from lineal.engine.matrices.rows import Block
from lineal.engine.matrices.sweep import Response
from lineal.engine.moments import gram_rows
from lineal.engine.responses import Curved, Slopes, SoftmaxSlopes, respond_to_all

# A row with less curvature than this is so surely classified that it shapes no step.
_SATURATED = 1e-40
# Rows below this share of the mean are most of those in a pair of classes, yet add little.
_NEGLIGIBLE = 0.2


class Derivatives(NamedTuple):
    """The weighted loss, and each row's weighted slope.

    `curvature` is each row's unweighted second derivative, or for softmax its probabilities.
    """

    value: float
    slope: Floats
    curvature: Floats


def derivatives(loss: Loss, chunk: Block, z: Floats) -> Derivatives:
    slope = np.array(z.T, order="C")
    curvature = np.empty(slope.shape)
    response = _slopes(loss, chunk, curvature, len(z))
    return Derivatives(respond_to_all(response, slope), slope.T, curvature.T)


def predictor(chunk: Block, coef: Floats) -> Floats:
    z = chunk.X.times(coef[1:])
    z += coef[0]
    return z


def value_and_gradient(block: Block, loss: Loss, coef: Floats) -> tuple[float, Floats]:
    value, gradient, no_room = 0.0, np.zeros(coef.shape), np.empty((loss.outputs, 0))
    for chunk in block.chunks():
        value += chunk.X.sweep(_slopes(loss, chunk, no_room, chunk.X.tile_rows), coef, gradient)
    return value, gradient


def gradients(block: Block, loss: Loss, coefs: Floats) -> Floats:
    """The gradients of several models side by side."""
    totals = np.zeros(coefs.shape)
    for chunk in block.chunks(_least_rows(coefs)):
        parts = np.hsplit(predictor(chunk, coefs), coefs.shape[1] // loss.outputs)
        _add_gradient(chunk, np.hstack([derivatives(loss, chunk, z).slope for z in parts]), totals)
    return totals


def values(block: Block, loss: Loss, coefs: Floats) -> Floats:
    """The loss of several models side by side."""
    totals = np.zeros(coefs.shape[1] // loss.outputs)
    for chunk in block.chunks(_least_rows(coefs), compact=True):
        for model, z in enumerate(np.hsplit(predictor(chunk, coefs), len(totals))):
            # Where there are several targets, consecutive models take them in turn.
            target = chunk._replace(y=chunk.y[:, [model % chunk.y.shape[1]]])
            totals[model] += derivatives(loss, target, z).value
    return totals


def transposed_product(block: Block) -> Floats:
    """[1 X]' y."""
    total = np.zeros((1 + block.X.shape[1], block.y.shape[1]))
    for chunk in block.chunks(_least_rows(total)):
        _add_gradient(chunk, chunk.y, total)
    return total


def with_curvature(block: Block, loss: Loss, coef: Floats) -> Block:
    """The block with each row's curvature in place of its target, for the passes below."""
    parts = [_curvature(loss, chunk, coef) for chunk in block.chunks(keep_weightless=True)]
    whole = parts[0] if len(parts) == 1 else np.hstack([np.empty((loss.outputs, 0)), *parts])
    return block._replace(y=whole.T)


def curvature_grams(block: Block, loss: Loss, coef: Floats, thinned: bool) -> Floats:
    """[1 X]' diag(curvature) [1 X]: one such matrix, or for softmax one per pair of classes.

    `thinned` leaves out of each the rows that add least to it, for a rough Hessian.
    """
    size, width = coef.shape
    grams = np.zeros((max(1, width * (width - 1) // 2), size, size))
    for chunk in block.chunks(gram_rows(size)):
        weights = _curvature(loss, chunk, coef)
        if width > 1:
            # diag(p) - pp' is the sum over pairs of p_k p_l (e_k - e_l)(e_k - e_l)'. This form
            # takes the fewest Gram matrices, and nothing cancels as a probability nears 1.
            first, second = class_pairs(width)
            weights = weights.take(first, 0) * weights.take(second, 0)
        weights *= chunk.weight
        if thinned and width > 1:
            weights *= weights > _NEGLIGIBLE * weights.mean(axis=1, keepdims=True)
        for k in range(len(grams)):
            grams[k] += chunk.X.products(weights[k])
    return grams


@functools.cache
def class_pairs(width: int) -> tuple[Indices, Indices]:
    first, second = np.triu_indices(width, 1)
    return first, second


def hessian_product(curved: Block, direction: Floats) -> Floats:
    product = np.zeros(direction.shape)
    for chunk in curved.chunks():
        response = Curved(writable(chunk.y.T), writable(chunk.weight))
        chunk.X.sweep(response, direction, product)
    return product


def hessian_diagonal(curved: Block, by_column: bool) -> tuple[Floats, Floats]:
    """Each output's total curvature, and on request the column sums that the curvature weights."""
    totals, sums = np.zeros(curved.y.shape[1]), np.zeros((3, curved.X.shape[1] * by_column))
    for chunk in curved.chunks(16384 if curved.y.shape[1] > 1 else None):
        own = _own_curvature(chunk.y)
        totals += chunk.weight @ own
        if by_column:
            chunk.X.add_column_sums(own.sum(axis=1) * chunk.weight, sums)
    return totals, sums[:2]


def reach(block: Block, loss: Loss, coef: Floats, step: Floats) -> float:
    """The most that `step` moves the predictor of a row that has curvature at `coef`."""
    largest = 0.0
    for chunk in block.chunks(_least_rows(coef)):
        moves = np.abs(predictor(chunk, step))
        moves *= (chunk.weight > 0)[:, None]
        farthest = moves.max()
        if farthest > largest:
            # The row that moves most nearly always counts, which spares a look at the others.
            row = int(moves.argmax()) // loss.outputs
            for rows in slice(row, row + 1), slice(0, len(moves)):
                some = chunk.take_rows(rows)
                curvature = derivatives(loss, some, predictor(some, coef)).curvature
                largest = max(
                    largest, (moves[rows] * (_own_curvature(curvature) > _SATURATED)).max()
                )
                if largest == farthest:
                    break
    return float(largest)


def _own_curvature(curvature: Floats) -> Floats:
    return curvature if curvature.shape[1] == 1 else curvature * np.maximum(1 - curvature, 1e-16)


def _slopes(loss: Loss, chunk: Block, curvature: Floats, at_once: int) -> Response:
    y, weight = writable(chunk.y[:, 0]), writable(chunk.weight)
    if isinstance(loss, Softmax):
        return SoftmaxSlopes(loss, y, weight, curvature, np.zeros((loss.outputs, at_once)))
    return Slopes(loss, y, weight, curvature)


def _curvature(loss: Loss, chunk: Block, coef: Floats) -> Floats:
    """With a row for each output."""
    curvature = np.zeros((loss.outputs, len(chunk.y)))
    chunk.X.sweep(_slopes(loss, chunk, curvature, chunk.X.tile_rows), coef, None)
    return curvature


def _add_gradient(chunk: Block, slope: Floats, out: Floats) -> None:
    out[0] += slope.sum(axis=0)
    chunk.X.add_transposed_times(slope, out[1:])


def _least_rows(coefs: Floats) -> int:
    """Rows in a chunk that repay the cost of reading and adding up the coefficients."""
    return 64 * len(coefs[0])
