"""The span of the rows, where the optimum lies under a smooth penalty, whatever the loss."""

from typing import NamedTuple

import numpy as np

from lineal.engine import passes
from lineal.engine.arrays import Floats, Indices, reciprocal
from lineal.engine.matrices.rows import Block, LocalRows
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem


class RowSpace(NamedTuple):
    """The centred rows, with each column times its `stretch`.

    In those units the penalty is the plain sum of squares, or with no penalty they are the user's.
    The `free` columns, which a penalty leaves out, have no part. `inner` holds the rows' inner
    products, each uncertain by `blur`.
    """

    problem: Problem
    blocks: list[Block]
    y: Floats
    weight: Floats
    penalised: bool
    free: Indices
    stretch: Floats
    inner: Floats
    blur: float

    @classmethod
    def of(cls, problem: Problem, terms: Terms) -> "RowSpace":
        assert isinstance(problem.rows, LocalRows)
        blocks, units, l2 = problem.rows.blocks, problem.units[1:, 0], terms.l2[1:, 0]
        y = np.concatenate([block.y for block in blocks])
        weight = np.concatenate([block.weight for block in blocks])
        penalised = bool(l2.any())
        free = np.flatnonzero((l2 == 0) & (units > 0) & penalised)
        stretch = units * np.sqrt(reciprocal(l2)) if penalised else np.sign(units)
        inner = blocks[0].X.row_gram([block.X for block in blocks], stretch**2)
        blur = 1e-15 * float(inner.diagonal()[weight > 0].max())
        if problem.fit_intercept:
            share = weight / problem.weight
            with_centre = inner @ share
            inner -= with_centre[:, None]
            inner -= with_centre - share @ with_centre
        return cls(problem, blocks, y, weight, penalised, free, stretch, inner, blur)

    def combine(self, mix: Floats) -> Floats:
        """The sums of the rows, in the proportions of each column of `mix`."""
        mixed, start = [], 0
        for block in self.blocks:
            stop = start + len(block.y)
            mixed.append(Block(block.X, mix[start:stop], np.ones(stop - start)))
            start = stop
        total = LocalRows(mixed).reduce(passes.transposed_product)
        centred: Floats = total[1:] - self.problem.centre[:, None] * total[0]
        return centred * self.stretch[:, None]

    def to_theta(self, slopes: Floats) -> Floats:
        """The slopes of the stretched columns, as those of the standard ones."""
        return slopes * (self.stretch * self.problem.scale)[:, None]
