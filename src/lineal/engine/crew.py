"""Threads that share short tasks inside one kernel, where a return to Python would cost too much.

Work comes in rounds of two stages. A stage's tasks are independent, and need all earlier stages.
Every thread runs the same loop: `claim` a task, do it, `finish`. Tasks are dealt to the threads in
turn, alike in every round, so that their data stays in one cache. But a thread with nothing to do
takes another's. So one alone does everything, and one that is kept waiting may leave.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from lineal.engine.arrays import Indices
from lineal.engine.jit import inlined

# A tally counts the tasks claimed from each thread's hand, and last all that are finished.
# Each count has its own cache line.
_APART = 8


class Rota(NamedTuple):
    """Each thread's tasks in each stage, and how often a waiting one looks before it leaves."""

    n_threads: int
    first_stage: int
    second_stage: int
    patience: int


def new_tally(rota: Rota) -> Indices:
    """The counts that the threads of one call share."""
    return np.zeros(_APART * rota.n_threads + 1, np.int64)


@inlined
def claim(tally: Indices, rota: Rota, thread: int, rounds: int) -> tuple[int, int, int]:
    """The round, stage and number of a task that is ready. The stage is 1, 2, or 0 to leave."""
    n_threads, first_stage, second_stage, patience = rota
    for _ in range(patience):
        finished, emptied = _read(tally, len(tally) - 1), 0
        for hand in range(thread, thread + n_threads):
            owner = hand - n_threads if hand >= n_threads else hand
            ticket = _read(tally, _APART * owner)
            turn, place = divmod(ticket, first_stage + second_stage)
            stage, place = (1, place) if place < first_stage else (2, place - first_stage)
            if turn >= rounds:
                emptied += 1
            elif finished >= n_threads * (ticket - place) and _advance(
                tally, _APART * owner, ticket
            ):
                return turn, stage, place * n_threads + owner
        if emptied == n_threads:
            break
    return 0, 0, 0


@inlined
def finish(tally: Indices) -> None:
    while not _advance(tally, len(tally) - 1, _read(tally, len(tally) - 1)):
        pass


@intrinsic  # type: ignore[untyped-decorator]
def _read(typing_context: Any, tally: Any, at: Any) -> Any:
    """A count. Whatever a thread wrote before advancing it is visible afterwards."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(tally)(context, builder, arguments[0]).data
        return builder.load_atomic(builder.gep(data, [arguments[1]]), "seq_cst", 8)

    return types.int64(tally, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def _advance(typing_context: Any, tally: Any, at: Any, expected: Any) -> Any:
    """Add 1 to a count if it is still as expected, and say whether it was."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, old = context.make_array(tally)(context, builder, arguments[0]).data, arguments[2]
        new = builder.add(old, old.type(1))
        outcome = builder.cmpxchg(builder.gep(data, [arguments[1]]), old, new, "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(tally, types.intp, types.int64), generate
