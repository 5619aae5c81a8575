"""Weighted sums over the rows: what one pass can learn about X and y before any fitting."""

from dataclasses import dataclass, replace

import numpy as np

from lineal.engine.arrays import Floats, Indices
from lineal.engine.losses import Loss, Softmax
from lineal.engine.matrices.rows import Block

# A variance is a difference of squares. A mean this many deviations from 0 costs it two digits.
_OFF_CENTRE = 16.0
# A variance below this share of the mean square is rounding error.
_CONSTANT = 1e-11


@dataclass(frozen=True)
class Sums:
    """Weighted sums and sums of squares of some columns."""

    weight: float
    values: Floats
    squares: Floats

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.weight + other.weight, self.values + other.values, self.squares + other.squares
        )

    def take(self, columns: Indices | slice) -> "Sums":
        return Sums(self.weight, self.values[columns], self.squares[columns])

    @property
    def mean(self) -> Floats:
        return self.values / self.weight

    @property
    def mean_square(self) -> Floats:
        return self.squares / self.weight

    @property
    def variance(self) -> Floats:
        mean_square = self.mean_square
        variance = mean_square - self.mean**2
        variance[variance <= _CONSTANT * mean_square] = 0.0
        return variance

    @property
    def advisable_shift(self) -> Floats:
        """The mean of each column that is too far from zero for these sums, and else 0."""
        mean = self.mean
        return mean * (mean**2 * (1 + _OFF_CENTRE**-2) > self.mean_square)


@dataclass(frozen=True)
class Moments:
    """`extent` is each column's largest magnitude. `gram` is X'WX and `cross` is X'Wy."""

    x: Sums
    y: Sums
    extent: Floats | None = None
    gram: Floats | None = None
    cross: Floats | None = None

    def __add__(self, other: "Moments") -> "Moments":
        x, y = self.x + other.x, self.y + other.y
        if self.extent is not None and other.extent is not None:
            return Moments(x, y, np.maximum(self.extent, other.extent))
        assert self.gram is not None and other.gram is not None  # noqa: PT018
        assert self.cross is not None and other.cross is not None  # noqa: PT018
        return Moments(x, y, None, self.gram + other.gram, self.cross + other.cross)

    def take_columns(self, columns: Indices) -> "Moments":
        extent = None if self.extent is None else self.extent[columns]
        if self.gram is None or self.cross is None:
            return Moments(self.x.take(columns), self.y, extent)
        gram = self.gram[np.ix_(columns, columns)]
        return Moments(self.x.take(columns), self.y, extent, gram, self.cross[columns])

    def take_target(self, target: int) -> "Moments":
        own = slice(target, target + 1)
        cross = None if self.cross is None else self.cross[:, own]
        return replace(self, y=self.y.take(own), cross=cross)


def measure(block: Block, loss: Loss, with_gram: bool) -> Moments:
    """The moments of one block. Values that are not finite pass into the result."""
    with np.errstate(invalid="ignore", over="ignore"):
        y = _target_sums(block, loss)
        return _measure_gram(block, y) if with_gram else _measure_columns(block, y)


def gram_rows(n_columns: int) -> int:
    """Rows in a chunk that repay the cost of adding up a Gram matrix."""
    return min(32 * n_columns, 4096)


def _measure_columns(block: Block, y: Sums) -> Moments:
    out = np.zeros((3, block.X.shape[1]))
    for chunk in block.chunks():
        chunk.X.add_column_sums(chunk.weight, out)
    return Moments(Sums(y.weight, out[0], out[1]), y, extent=out[2])


def _measure_gram(block: Block, y: Sums) -> Moments:
    n_columns = block.X.shape[1]
    gram, products = np.zeros((n_columns, n_columns)), np.zeros((n_columns, 1 + block.y.shape[1]))
    for chunk in block.chunks(gram_rows(n_columns), compact=True):
        chunk.X.add_gram(chunk.weight, gram)
        factors = np.empty((len(chunk.y), products.shape[1]), order="F")
        factors[:, 0] = chunk.weight
        np.multiply(chunk.y, chunk.weight[:, None], out=factors[:, 1:])
        chunk.X.add_transposed_times(factors, products)
    x = Sums(y.weight, products[:, 0], gram.diagonal())
    return Moments(x, y, gram=gram, cross=products[:, 1:])


def _target_sums(block: Block, loss: Loss) -> Sums:
    weight = float(block.weight.sum())
    if isinstance(loss, Softmax):  # Its target is in effect an indicator for each class.
        classes = block.y[:, 0].astype(np.intp)
        totals = np.bincount(classes, block.weight, loss.outputs).astype(np.float64)
        return Sums(weight, totals, totals)
    return Sums(weight, block.weight @ block.y, block.weight @ block.y**2)
