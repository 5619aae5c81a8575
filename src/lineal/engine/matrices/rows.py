"""Training rows as blocks. Solvers ask only for sums over blocks, wherever those are kept."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices
from lineal.engine.caching import cached
from lineal.engine.matrices.base import Matrix, Size
from lineal.engine.matrices.dense import Dense
from lineal.engine.matrices.sparse import Sparse

Result = TypeVar("Result")

# Past this many, coefficients would leave the cache between one row and the next.
_CACHED_COEFFICIENTS = 1 << 16


class Block(NamedTuple):
    """Some rows. `y` has a column per target, and `key` is what splits know a row by."""

    X: Matrix
    y: Floats
    weight: Floats
    key: Indices | None = None

    def take_rows(self, rows: slice | Indices) -> "Block":
        key = None if self.key is None else self.key[rows]
        y, weight = np.ascontiguousarray(self.y[rows]), np.ascontiguousarray(self.weight[rows])
        return Block(self.X.take_rows(rows), y, weight, key)

    def chunks(
        self, least_rows: int | None = None, *, compact: bool = False, keep_weightless: bool = False
    ) -> Iterator["Block"]:
        """Pieces ready for arithmetic: cache-sized, or without `least_rows`, as few as may be.

        Pieces with no weight may be skipped. `compact` also leaves out single rows that have none.
        """
        whole = least_rows is None or (len(self.y) <= least_rows and not compact)
        if whole and self.X.is_loaded and len(self.y):
            yield self
            return
        for rows in self.X.ranges(least_rows or 32):
            X, y, weight = self.X, self.y, self.weight
            if rows.start > 0 or rows.stop < len(y):
                X, y, weight = X.take_rows(rows), y[rows], weight[rows]
            if not (weight[0] or keep_weightless or weight.any()):
                continue
            if compact and not weight.all():
                kept = np.flatnonzero(weight)
                X, y, weight = X.take_rows(kept), y[kept], weight[kept]
            yield Block(X.loaded(), y, weight)


def add(left: Any, right: Any) -> Any:
    """The sum of two numbers, arrays or tuples of those."""
    if not isinstance(left, tuple):
        return left + right
    sums = map(add, left, right)
    return type(left)(*sums) if hasattr(left, "_fields") else tuple(sums)


class Rows(ABC):
    n_columns: int
    in_memory: bool

    @abstractmethod
    def reduce(
        self,
        function: Callable[..., Result],
        *args: Any,
        combine: Callable[[Result, Result], Result] = add,
    ) -> Result:
        """One pass: `function(block, *args)` of every block, combined in order."""

    @abstractmethod
    def derive(
        self, function: Callable[..., Block], *args: Any, n_columns: int | None = None
    ) -> "Rows":
        """The rows whose blocks are `function(block, *args)`."""

    @cached
    def size(self) -> Size:
        size: Size = self.reduce(lambda block: block.X.size)
        return size

    def spaced(self, stride: int) -> "Rows":
        """Evenly spaced rows, `stride` or more apart, that are quick to read again."""
        return self.derive(lambda block: block.take_rows(slice(0, None, stride)))

    def gathered(self, function: Callable[["Rows"], Result]) -> Result:
        """`function` of these rows, run where they are all in one memory. They must be few."""
        return function(self)

    def take_columns(self, columns: Indices) -> "Rows":
        return self.derive(
            lambda block: block._replace(X=block.X.take_columns(columns)), n_columns=len(columns)
        )


class LocalRows(Rows):
    """Rows in this process's memory: one block for each thread."""

    in_memory = True

    def __init__(self, blocks: list[Block], outputs: int = 1) -> None:
        """More `outputs` make a pass dearer, and so worth sharing sooner."""
        self.blocks, self.outputs = blocks, outputs
        self.n_columns = blocks[0].X.shape[1]

    @cached
    def size(self) -> Size:
        size: Size = functools.reduce(add, [block.X.size for block in self.blocks])
        return size

    @classmethod
    def split(cls, whole: Block, outputs: int = 1) -> "LocalRows":
        shares = _shares(whole.X, outputs)
        blocks = [whole.take_rows(rows) for rows in shares] if len(shares) > 1 else [whole]
        rows = cls(blocks, outputs)
        return rows.derive(_without_repeats) if isinstance(whole.X, Sparse) else rows

    def reduce(
        self,
        function: Callable[..., Result],
        *args: Any,
        combine: Callable[[Result, Result], Result] = add,
    ) -> Result:
        if len(self.blocks) == 1:
            threads.stop_if_cancelled()
            return function(self.blocks[0], *args)
        return functools.reduce(combine, self._each(function, args))

    def derive(
        self, function: Callable[..., Block], *args: Any, n_columns: int | None = None
    ) -> "LocalRows":
        return LocalRows(self._each(function, args), self.outputs)

    def _each(self, function: Callable[..., Result], args: tuple[Any, ...]) -> list[Result]:
        if len(self.blocks) > 1 and _work_to_share(self.size, self.outputs) > threads.LEAST_SHARE:
            return threads.each(lambda block: function(block, *args), self.blocks)
        threads.stop_if_cancelled()  # A sample, or a few columns, may be too little to share.
        return [function(block, *args) for block in self.blocks]

    def with_keys(self, keys: Indices) -> "LocalRows":
        parts = np.split(keys, np.cumsum([len(block.y) for block in self.blocks[:-1]], dtype=int))
        keyed = [block._replace(key=part) for block, part in zip(self.blocks, parts, strict=True)]
        return LocalRows(keyed, self.outputs)


def as_matrix(X: Any) -> Matrix:
    """Wrap a two-dimensional NumPy array or a SciPy sparse matrix."""
    return Dense(X) if isinstance(X, np.ndarray) else Sparse.from_scipy(X)


def product(X: Matrix, coef: Floats) -> Floats:
    """X @ coef in float64, on the allowed threads and without a converted copy of X."""
    out = np.empty((X.shape[0], coef.shape[1]))
    coef = np.ascontiguousarray(coef)

    def fill(share: slice) -> None:
        part = X.take_rows(share)
        for rows in part.ranges(32):
            out[share][rows] = part.take_rows(rows).loaded().times(coef)

    threads.each(fill, _shares(X, len(coef[0])))
    return out


def predictors(X: Matrix, coef: Floats) -> Floats:
    """`product` for prediction, where it is worth a kernel of its own. It is stored by columns."""
    if not X.is_loaded or coef.size > _CACHED_COEFFICIENTS:
        return product(X, coef)
    out = np.empty((coef.shape[1], X.shape[0]))
    shares = _shares(X, len(out))
    threads.each(lambda rows: X.take_rows(rows).write_predictors(coef, out, rows.start), shares)
    return out.T


def _shares(X: Matrix, outputs: int) -> list[slice]:
    return threads.shares(X.shape[0], _work_to_share(X.size, outputs))


def _work_to_share(size: Size, outputs: int) -> float:
    return size.pass_cost * (1 + outputs) / 2


def _without_repeats(block: Block) -> Block:
    assert isinstance(block.X, Sparse)
    return block._replace(X=block.X.without_repeats())
