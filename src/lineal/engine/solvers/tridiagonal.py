"""The inverses of a symmetric matrix plus any multiples of the identity.

Tridiagonal form is the first half of an eigendecomposition, and already makes each one quadratic.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lineal.engine import threads
from lineal.engine.arrays import Floats
from lineal.engine.jit import exact_kernel


class Tridiagonal(NamedTuple):
    """The matrix is basis T basis', where T has `diagonal`, and `beside` on both sides of it."""

    basis: Floats
    diagonal: Floats
    beside: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Tridiagonal":
        """The order must be 2 or more."""
        room = 64 * len(matrix)
        with threads.lent_to_blas(2 * len(matrix)):
            reflections, diagonal, beside, scales, _ = lapack.dsytrd(matrix.T, True, room)
            basis = lapack.dorghr(reflections, scales, lwork=room, overwrite_a=True)[0]
        return cls(basis, diagonal, beside)

    def exceeds(self, bound: float) -> bool:
        """Whether every eigenvalue is above the bound."""
        return bool(lapack.dpttrf(self.diagonal - bound, self.beside)[2] == 0)

    def solve(self, shift: float, right: Floats) -> Floats:
        rotated = lapack.dptsv(self.diagonal + shift, self.beside, self.basis.T @ right)[2]
        return np.asarray(self.basis @ rotated)

    def invert(self, shifts: Floats, right: Floats) -> tuple[Floats, Floats]:
        """Each shifted matrix's inverse times `right`, and its diagonal. Shifts come last."""
        order, rotated = len(right), self.basis.T @ right
        solutions = np.empty((*right.shape, len(shifts)))
        diagonals = np.zeros((len(shifts), order))
        for point, shift in enumerate(shifts):
            pivots, below, solutions[..., point], _ = lapack.dptsv(
                self.diagonal + shift, self.beside, rotated
            )
            _add_inverse_diagonal(self.basis.T, pivots, below, diagonals[point])
        return (self.basis @ solutions.reshape(order, -1)).reshape(solutions.shape), diagonals.T


@exact_kernel
def _add_inverse_diagonal(vectors: Floats, pivots: Floats, below: Floats, out: Floats) -> None:
    """The diagonal of V' (L D L')⁻¹ V, where D has the `pivots` and L has `below` under its 1s."""
    solved = np.zeros(len(out))
    for k in range(len(pivots)):
        vector, factor, share = vectors[k], below[k - 1] if k else 0.0, 1 / pivots[k]
        for i in range(len(out)):
            solved[i] = value = vector[i] - factor * solved[i]
            out[i] += share * value * value
