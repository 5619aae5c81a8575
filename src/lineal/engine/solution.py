"""What a solver is asked for, and what it answers."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from lineal.engine.arrays import Floats, Indices
from lineal.engine.problem import Problem

# The share of an objective that rounding error blurs.
ROUNDING = 1e-15


class Effort(NamedTuple):
    """A `rough` solution is only a start for another, and needs no evidence."""

    tol: float
    max_iter: int
    rough: bool = False

    def allowance(self, objective: float, problem: Problem) -> float:
        """How far above the optimum an objective may be."""
        return max(max(self.tol, ROUNDING) * objective, ROUNDING * problem.null_objective)


class Trouble(Enum):
    """Why a solution is not known to be within the tolerance."""

    ITERATIONS = auto()
    COLLINEAR = auto()
    STALLED = auto()
    SEPARATED = auto()


class Gap(NamedTuple):
    """The evidence of how far an objective is above the optimum."""

    relative: float
    absolute: float
    objective: float = 0.0

    @classmethod
    def of(cls, excess: float, objective: float, problem: Problem) -> "Gap":
        # An optimum near 0 is held to the rounding error of the intercept-only objective instead.
        excess, scale = max(excess, 0.0), max(objective, 1e6 * ROUNDING * problem.null_objective)
        return cls(float(excess / scale) if scale > 0 else 0.0, float(excess), objective)


class Solution(NamedTuple):
    """`coef` is in the user's units, with the intercepts in row 0 and a column per output.

    `culprits` are the columns behind the `trouble`, where they are known. Least squares
    leaves a `root` with the singular values of the centred, weighted X.
    """

    coef: Floats
    gap: Gap
    iterations: int
    method: str
    trouble: Trouble | None = None
    culprits: tuple[int, ...] = ()
    rank: int | None = None
    root: Floats | None = None

    def widened(self, columns: Indices, problem: Problem) -> "Solution":
        """This solution of some of the problem's columns, as a solution of the whole."""
        coef = np.zeros(problem.shape)
        coef[0], coef[columns + 1] = self.coef[0], self.coef[1:]
        return self._replace(coef=coef, culprits=tuple(columns[list(self.culprits)].tolist()))

    @staticmethod
    def side_by_side(solutions: "Sequence[Solution]") -> "Solution":
        """Several targets' solutions as one, with the evidence of the worst."""
        worst = max(solutions, key=lambda solution: (solution.trouble is not None, solution.gap))
        return worst._replace(coef=np.hstack([solution.coef for solution in solutions]))
