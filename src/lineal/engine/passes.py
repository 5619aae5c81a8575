"""What one block adds to the loss and its derivatives. Here alone do a loss and X meet.

`coef` has the intercepts in row 0, a row for each column of X after it, and a column per output.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, read_only
from lineal.engine.jit import kernel
from lineal.engine.losses import Loss, ScalarLoss, Softmax
from lineal.engine.matrices.rows import Block
from lineal.engine.moments import gram_rows

# A row with less curvature than this is so surely classified that it shapes no step.
_SATURATED = 1e-40


class Derivatives(NamedTuple):
    """The weighted loss, and each row's weighted slope.

    `curvature` is each row's unweighted second derivative, or for softmax its probabilities.
    """

    value: float
    slope: Floats
    curvature: Floats


def derivatives(loss: Loss, chunk: Block, z: Floats) -> Derivatives:
    slope, curvature = np.empty(z.shape), np.empty(z.shape)
    y, weight = read_only(np.ascontiguousarray(chunk.y[:, 0])), read_only(chunk.weight)
    z = np.ascontiguousarray(z)
    if isinstance(loss, Softmax):
        value = _softmax_rows(loss, y, weight, z, slope, curvature)
    else:
        value = _scalar_rows(loss, y, weight, z.ravel(), slope.ravel(), curvature.ravel())
    return Derivatives(value, slope, curvature)


def predictor(chunk: Block, coef: Floats) -> Floats:
    z = chunk.X.times(coef[1:])
    z += coef[0]
    return z


def values_and_gradients(block: Block, loss: Loss, coefs: Floats) -> tuple[Floats, Floats]:
    """The loss and its gradient for one model, or several side by side, from one read of X."""
    width = loss.outputs
    values, gradients = np.zeros(coefs.shape[1] // width), np.zeros(coefs.shape)
    for chunk in block.chunks(_least_rows(coefs)):
        z = predictor(chunk, coefs)
        for model in range(len(values)):
            own = z[:, model * width : (model + 1) * width]
            value, own[:], _ = derivatives(loss, chunk, own)
            values[model] += value
        _add_gradient(chunk, z, gradients)
    return values, gradients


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
    chunks = block.chunks(_least_rows(coef), keep_weightless=True)
    parts = [derivatives(loss, chunk, predictor(chunk, coef)).curvature for chunk in chunks]
    return block._replace(y=np.vstack(parts) if parts else np.empty((0, loss.outputs)))


def curvature_grams(block: Block, loss: Loss, coef: Floats) -> Floats:
    """[1 X]' diag(curvature) [1 X]: one such matrix, or for softmax one per pair of classes."""
    size, width = coef.shape
    pairs = list(combinations(range(width), 2))
    grams = np.zeros((max(1, len(pairs)), size - 1, size - 1))
    borders = np.zeros((size, len(grams)))
    for chunk in block.chunks(gram_rows(size), compact=True):
        weights = derivatives(loss, chunk, predictor(chunk, coef)).curvature
        if pairs:
            # diag(p) - pp' is the sum over pairs of p_k p_l (e_k - e_l)(e_k - e_l)'. This form
            # takes the fewest Gram matrices, and nothing cancels as a probability nears 1.
            first, second = np.transpose(pairs)
            weights = weights[:, first] * weights[:, second]
        weights *= chunk.weight[:, None]
        _add_gradient(chunk, weights, borders)
        for gram, weight in zip(grams, np.ascontiguousarray(weights.T), strict=True):
            chunk.X.add_gram(weight, gram)
    bordered = np.empty((len(grams), size, size))
    bordered[:, 1:, 1:] = grams
    bordered[:, 0, :] = bordered[:, :, 0] = borders.T
    return bordered


def hessian_product(curved: Block, direction: Floats) -> Floats:
    product = np.zeros(direction.shape)
    for chunk in curved.chunks(_least_rows(direction)):
        change = predictor(chunk, direction)
        if change.shape[1] > 1:
            change -= np.einsum("ik,ik->i", change, chunk.y)[:, None]
        change *= chunk.y
        change *= chunk.weight[:, None]
        _add_gradient(chunk, change, product)
    return product


def hessian_diagonal(curved: Block) -> tuple[Floats, Floats]:
    """Each output's total curvature, and column sums weighted by the rows' total curvature."""
    totals, sums = np.zeros(curved.y.shape[1]), np.zeros((3, curved.X.shape[1]))
    for chunk in curved.chunks():
        weights = _own_curvature(chunk.y) * chunk.weight[:, None]
        totals += weights.sum(axis=0)
        chunk.X.add_column_sums(weights.sum(axis=1), sums)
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


def _add_gradient(chunk: Block, slope: Floats, out: Floats) -> None:
    out[0] += slope.sum(axis=0) if slope.shape[1] == 1 else np.ones(len(slope)) @ slope
    chunk.X.add_transposed_times(slope, out[1:])


def _least_rows(coefs: Floats) -> int:
    """Rows in a chunk that repay the cost of reading and adding up the coefficients."""
    return 32 * coefs.shape[1]


@kernel
def _scalar_rows(
    loss: ScalarLoss, y: Floats, weight: Floats, z: Floats, slope: Floats, curvature: Floats
) -> float:
    total = 0.0
    for i in range(len(z)):
        target, output, w = y[i], z[i], weight[i]
        total += w * loss.value(target, output)
        slope[i], curvature[i] = w * loss.slope(target, output), loss.curvature(target, output)
    return total


@kernel
def _softmax_rows(
    loss: Softmax, y: Floats, weight: Floats, z: Floats, slope: Floats, probabilities: Floats
) -> float:
    total = 0.0
    for i in range(len(z)):
        label, w = int(y[i]), weight[i]
        total += w * loss.value_and_probabilities(y[i], z[i], probabilities[i])
        others = 0.0
        for k in range(z.shape[1]):
            slope[i, k] = w * probabilities[i, k]
            others += slope[i, k] if k != label else 0.0
        slope[i, label] = -others  # p - 1 would lose its digits as p nears 1.
    return total
