"""Weighted sums over the rows: what one pass can learn about X and y before any fitting."""

import functools
import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices, writable
from lineal.engine.caching import cached
from lineal.engine.jit import exact_inlined, exact_kernel, flat_kernel
from lineal.engine.losses import Loss, Softmax
from lineal.engine.matrices.rows import Block

# A variance is a difference of squares. A mean this many deviations from 0 costs it two digits.
_OFF_CENTRE = 16.0
# A variance below this share of the mean square is rounding error.
_CONSTANT = 1e-11
# A mean square below this has lost digits to underflow.
_VANISHING = 1e-280


class _Description(NamedTuple):
    mean: Floats
    deviation: Floats
    is_off_centre: bool
    unusable: int


@dataclass
class Sums:
    """Weighted sums and sums of squares of some columns."""

    weight: float
    values: Floats
    squares: Floats

    @staticmethod
    def total(parts: "Sequence[Sums]") -> "Sums":
        values, squares = _added(p.values for p in parts), _added(p.squares for p in parts)
        return Sums(sum(part.weight for part in parts), values, squares)

    def take(self, columns: Indices | slice) -> "Sums":
        return Sums(self.weight, self.values[columns], self.squares[columns])

    @cached
    def _description(self) -> _Description:
        mean, deviation = np.empty(len(self.values)), np.empty(len(self.values))
        flags = _describe(self.weight, self.values, self.squares, mean, deviation)
        return _Description(mean, deviation, *flags)

    @property
    def mean(self) -> Floats:
        return self._description.mean

    @property
    def mean_square(self) -> Floats:
        return self.squares / self.weight

    @property
    def deviation(self) -> Floats:
        return self._description.deviation

    @property
    def variance(self) -> Floats:
        return np.square(self.deviation)

    @property
    def is_off_centre(self) -> bool:
        """Whether some column is too far from zero for these sums."""
        return self._description.is_off_centre

    @property
    def advisable_shift(self) -> Floats:
        """The mean of each such column, and 0 for the others."""
        if not self.is_off_centre:
            return np.zeros(len(self.values))
        return np.where(_is_far(self.mean, self.mean_square), self.mean, 0.0)

    @property
    def unusable(self) -> int:
        """The first column whose squares are not finite or have underflowed, or else -1."""
        return self._description.unusable


@dataclass
class Moments:
    """Either each column's largest magnitude as `extent`, or [1 X]' W [1 X y] as `products`."""

    x: Sums
    y: Sums
    extent: Floats | None = None
    products: Floats | None = None

    @classmethod
    def of_products(cls, products: Floats, y: Sums) -> "Moments":
        x = Sums(y.weight, products[0, 1 : len(products)], products.diagonal()[1:].copy())
        return cls(x, y, None, products)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments.total([self, other])

    @staticmethod
    def total(parts: "Sequence[Moments]") -> "Moments":
        y = Sums.total([part.y for part in parts])
        if products := [part.products for part in parts if part.products is not None]:
            return Moments.of_products(_added(products), y)
        extents = [part.extent for part in parts if part.extent is not None]
        return Moments(
            Sums.total([part.x for part in parts]), y, functools.reduce(np.maximum, extents)
        )

    def take_columns(self, columns: Indices) -> "Moments":
        if self.products is None:
            extent = None if self.extent is None else self.extent[columns]
            return Moments(self.x.take(columns), self.y, extent)
        rows = np.concatenate([[0], columns + 1])
        with_targets = np.concatenate([rows, np.arange(*self.products.shape)])
        return Moments.of_products(self.products.take(rows, 0).take(with_targets, 1), self.y)

    def take_target(self, target: int) -> "Moments":
        own, products = slice(target, target + 1), self.products
        if products is not None:
            products = np.hstack(
                [products[:, : len(products)], products[:, len(products) :][:, own]]
            )
        return replace(self, y=self.y.take(own), products=products)


def measure(block: Block, loss: Loss, with_gram: bool) -> Moments:
    """The moments of one block. Values that are not finite pass into the result."""
    y, n_columns = _target_sums(block, loss), block.X.shape[1]
    if with_gram:
        chunks = block.chunks(None if block.X.is_loaded else gram_rows(n_columns))
        parts = (chunk.X.products(chunk.weight, chunk.y) for chunk in chunks)
        shape = 1 + n_columns, 1 + n_columns + block.y.shape[1]
        return Moments.of_products(_added(parts) if y.weight else np.zeros(shape), y)
    out = np.zeros((3, n_columns))
    for chunk in block.chunks():
        chunk.X.add_column_sums(chunk.weight, out)
    return Moments(Sums(y.weight, out[0], out[1]), y, extent=np.sqrt(out[2], out=out[2]))


def gram_rows(n_columns: int) -> int:
    """Rows in a chunk that repay the cost of adding up a Gram matrix."""
    return min(32 * n_columns, 4096)


def _added(arrays: Iterable[Floats]) -> Floats:
    rest = iter(arrays)
    first, second = next(rest), next(rest, None)
    if second is None:
        return first
    with np.errstate(invalid="ignore", over="ignore"):
        return functools.reduce(operator.iadd, rest, first + second)


def _target_sums(block: Block, loss: Loss) -> Sums:
    if isinstance(loss, Softmax):  # Its target is in effect an indicator for each class.
        classes = block.y[:, 0].astype(np.intp)
        totals = np.bincount(classes, block.weight, loss.outputs).astype(np.float64)
        return Sums(float(totals.sum()), totals, totals)
    out = np.empty((2, block.y.shape[1]))
    weight = _sum_targets(writable(block.y.T), writable(block.weight), out)
    return Sums(weight, out[0], out[1])


@flat_kernel
def _sum_targets(targets: Floats, weight: Floats, out: Floats) -> float:
    total = 0.0
    for k in range(len(targets)):
        total = values = squares = 0.0
        for i in range(len(weight)):
            w, y = weight[i], targets[k, i]
            total, values, squares = total + w, values + w * y, squares + w * y * y
        out[0, k], out[1, k] = values, squares
    return total


@exact_kernel
def _describe(
    weight: float, values: Floats, squares: Floats, means: Floats, deviations: Floats
) -> tuple[bool, int]:
    off_centre, unusable = False, -1
    for j in range(len(values)):
        mean, mean_square = values[j] / weight, squares[j] / weight
        variance = mean_square - mean * mean
        means[j] = mean
        deviations[j] = 0.0 if variance <= _CONSTANT * mean_square else math.sqrt(variance)
        off_centre |= _is_far(mean, mean_square)
        vanishing = mean_square < _VANISHING and (values[j] != 0 or squares[j] != 0)
        if unusable < 0 and (vanishing or not math.isfinite(squares[j])):
            unusable = j
    return off_centre, unusable


@exact_inlined
def _is_far(mean: Any, mean_square: Any) -> Any:
    return mean * mean * (1 + _OFF_CENTRE**-2) > mean_square
