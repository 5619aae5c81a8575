"""Rows that stay where Dask keeps or reads them. Only sums over them travel.

A task is a pure function of its block, so Dask may run it again on another worker. Sums are
combined in a fixed tree, so their rounding does not depend on which task ends first.
"""

import functools
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import dask
import numpy as np

from lineal.engine import threads
from lineal.engine.matrices.base import Size
from lineal.engine.matrices.rows import Block, LocalRows, Result, Rows, add

Delayed: TypeAlias = Any

# Few enough Gram matrices to hold at once, and enough to keep the tree's own tasks few.
_FAN_IN = 8
_MOST_SAMPLED_ENTRIES = 1 << 24


@dataclass(frozen=True)
class Chain:
    """Calls that Dask runs as one task, since every task costs its scheduler milliseconds.

    The first call takes the results of `inputs`, and each other that of the call before it.
    A call that returns None, as for a block with no rows, ends the chain.
    """

    inputs: Sequence[Delayed] = ()
    calls: tuple[tuple[Callable[..., Any], tuple[Any, ...]], ...] = ()

    def then(self, function: Callable[..., Any], *args: Any) -> "Chain":
        return Chain(self.inputs, (*self.calls, (function, args)))

    def task(self) -> Delayed:
        if not self.calls:
            return self.inputs[0]
        name = getattr(self.calls[-1][0], "__name__", "lineal").strip("_<>")
        run = dask.delayed(functools.partial(_run, self.calls), name=name)
        return run(*self.inputs, dask_key_name=f"{name}-{uuid.uuid4().hex}")


def total(chains: Sequence[Chain], combine: Callable[[Any, Any], Any]) -> Any:
    return merged(combine, *compute(branches([chain.task() for chain in chains], combine)))


class DaskRows(Rows):
    """Each of `blocks` gives a `Block`, anew for every pass. `run` may stand in for `total`."""

    in_memory = False

    def __init__(
        self,
        blocks: Sequence[Chain],
        n_columns: int,
        size: Size | None = None,
        run: Callable[..., Any] = total,
    ) -> None:
        self.blocks, self.n_columns, self.run = blocks, n_columns, run
        self.size = size or self.size

    def reduce(
        self,
        function: Callable[..., Result],
        *args: Any,
        combine: Callable[[Result, Result], Result] = add,
    ) -> Result:
        result: Result = self.run([block.then(function, *args) for block in self.blocks], combine)
        return result

    def derive(
        self, function: Callable[..., Block], *args: Any, n_columns: int | None = None
    ) -> "DaskRows":
        blocks = [block.then(function, *args) for block in self.blocks]
        if n_columns is None:
            return DaskRows(blocks, self.n_columns, self.size, self.run)
        # A size only prices methods, so a guess serves and saves a pass.
        size, share = self.size, n_columns / self.n_columns
        entries = round(size.entries * share)
        size = Size(size.rows, entries, size.pass_cost * share, size.gram_cost * share**2)
        return DaskRows(blocks, n_columns, size, self.run)

    def spaced(self, stride: int) -> "DaskRows":
        """The sample stays in the workers' memory, so its passes read no file."""
        stride = max(stride, self.size.entries // _MOST_SAMPLED_ENTRIES)
        kept = compute([block.then(_spaced, stride).task() for block in self.blocks], dask.persist)
        blocks = [Chain([block]) for block in kept]
        return DaskRows(blocks, self.n_columns, scaled(self.size, 1 / stride))

    def gathered(self, function: Callable[[Rows], Result]) -> Result:
        blocks = [block.task() for block in self.blocks]
        result: Result = compute(Chain(blocks).then(_together).then(function).task())
        return result


def scaled(size: Size, factor: float) -> Size:
    """The size of `factor` times as many rows."""
    rows, entries = max(1, round(size.rows * factor)), round(size.entries * factor)
    return Size(rows, entries, size.pass_cost * factor, size.gram_cost * factor)


def branches(parts: Sequence[Delayed], combine: Callable[[Any, Any], Any]) -> Sequence[Delayed]:
    """The parts combined in order, down to the last few, which the caller combines sooner."""
    merge = functools.partial(merged, combine)
    while len(parts) > _FAN_IN:
        groups = (parts[at : at + _FAN_IN] for at in range(0, len(parts), _FAN_IN))
        parts = [Chain(group).then(merge).task() for group in groups]
    return parts


def compute(work: Any, how: Callable[..., Any] = dask.compute) -> Any:
    """Run on the active client, or else on as many local threads as the caller may use."""
    workers = dask.config.get("num_workers", None) or threads.count()
    return how(work, num_workers=workers)[0]


def _run(calls: Sequence[tuple[Callable[..., Any], tuple[Any, ...]]], *inputs: Any) -> Any:
    with threads.using(1):  # Dask has a task on every core already.
        for function, args in calls:
            if len(inputs) == 1 and inputs[0] is None:
                break
            inputs = (function(*inputs, *args),)
    return inputs[0]


def _together(*blocks: Block | None) -> LocalRows:
    return LocalRows([block for block in blocks if block is not None])


def _spaced(block: Block, stride: int) -> Block:
    return block.take_rows(np.arange(0, len(block.y), stride))  # A view would keep the block alive.


def merged(combine: Callable[[Any, Any], Any], *parts: Any) -> Any:
    """The parts combined in order, but for those that are None."""
    present = [part for part in parts if part is not None]
    return functools.reduce(combine, present) if present else None
