"""One decomposition that solves ridge at every strength."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from lineal.engine import threads
from lineal.engine.arrays import EPSILON, Floats
from lineal.engine.problem import Problem
from lineal.engine.solvers.factor import WORST_GRAM_CONDITION, Factor, factorise


class Spectrum(NamedTuple):
    """A basis in which X'X and the ridge penalty are both diagonal.

    basis' (X'X + strength diag(l2)) basis = diag(data + strength penalty). `blur` is what
    rounding in X'X can hide, per unit of squared length in theta: infinity if it hid a direction.
    """

    basis: Floats
    data: Floats
    penalty: Floats
    blur: float

    @classmethod
    def of(cls, problem: Problem, l2: Floats, weakest: float, strongest: float) -> "Spectrum":
        return cls.direct(problem, l2, weakest) or cls.whitening(
            factorise(problem, l2 * weakest), l2, weakest, strongest
        )

    @classmethod
    def direct(cls, problem: Problem, l2: Floats, weakest: float) -> "Spectrum | None":
        """The eigenvectors of X'X, unless their rounding would show beside the weakest penalty."""
        live = problem.scale.nonzero()[0]
        if not (0 < len(live) <= problem.rows.size.rows and l2[live].all()):
            return None
        stretch = 1 / np.sqrt(l2[live])
        gram = problem.normal_equations[0].take(live, 0).take(live, 1)
        gram *= stretch[:, None] * stretch
        noise = EPSILON * float(blas.dnrm2(gram.ravel())) / weakest
        if not noise * WORST_GRAM_CONDITION < 1:
            return None
        with threads.lent_to_blas(3 * len(live)):
            data, rotation = np.linalg.eigh(gram)
        data = np.maximum(data, 0.0)
        penalty = 1 / (data + weakest)
        basis = np.zeros((len(l2), len(live)))
        basis[live] = rotation * stretch[:, None] * np.sqrt(penalty)
        return cls(basis, data * penalty, penalty, EPSILON * noise)

    @classmethod
    def whitening(cls, factor: Factor, l2: Floats, weakest: float, strongest: float) -> "Spectrum":
        """From the factor at `weakest`, which keeps small eigenvalues however the units differ."""
        whitener = factor.inverse_root()
        root = np.sqrt(l2[factor.basic])[:, None] * whitener
        with threads.lent_to_blas(3 * len(root)):
            if strongest <= 1e8 * weakest:
                penalty, rotation = np.linalg.eigh(root.T @ root)
            else:
                _, singular, transposed = np.linalg.svd(root)
                penalty, rotation = singular**2, transposed.T
            basis = np.zeros((len(l2), len(root)))
            basis[factor.basic] = whitener @ rotation
        penalty = np.maximum(penalty, 0.0)
        blur = EPSILON**2 * factor.condition * (factor.method == "cholesky")
        data = np.maximum(1 - weakest * penalty, 0.0)
        return cls(basis, data, penalty, np.inf if len(factor.dependent) else blur)

    def shrinkage(self, strengths: Floats) -> Floats:
        """The diagonal of the inverse, with a row per strength."""
        return 1 / (self.data + strengths[:, None] * self.penalty)
