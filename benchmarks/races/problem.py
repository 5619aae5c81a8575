"""What every entrant is asked to solve, and what it hands back.

Peers import this in their own environments, so it needs only NumPy and SciPy.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

Loss = Literal["squared", "logistic", "softmax"]
LEAVE_ONE_OUT = -1


@dataclass
class Solution:
    coefs: np.ndarray  # (alphas, outputs, columns)
    intercepts: np.ndarray  # (alphas, outputs)
    held_out: np.ndarray | None = None  # mean squared error or log loss over folds, by alpha

    @classmethod
    def of(cls, problem, coefs, intercepts=0.0):
        """Accept any shapes that hold the right numbers in this order."""
        coefs = np.reshape(coefs, (len(problem.alphas), -1, problem.X.shape[1]))
        return cls(coefs, np.resize(intercepts, coefs.shape[:2]))

    def with_refit(self, point, model, held_out):
        """Add what a CV estimator reports: its scores, and its own fit at the chosen point."""
        coefs, intercepts = self.coefs.copy(), self.intercepts.copy()
        coefs[point], intercepts[point] = model.coef_, model.intercept_
        return Solution(coefs, intercepts, held_out)


@dataclass
class Problem:
    """For each alpha, minimise mean loss + alpha * penalty, with an unpenalised intercept."""

    X: np.ndarray | sparse.csr_matrix
    y: np.ndarray  # numbers, or classes counted from 0
    loss: Loss
    penalty: Literal["l1", "l2"]  # |w|_1 or |w|^2 / 2
    alphas: np.ndarray  # descending
    intercept: bool = True
    n_folds: int = 0

    @property
    def l1_ratio(self):
        return float(self.penalty == "l1")

    @property
    def Cs(self):
        return 1 / self.summed_alphas

    @property
    def summed_alphas(self):
        """The same penalties against a summed loss, as `Ridge` takes them."""
        return self.alphas * len(self.y)

    @property
    def is_path(self):
        return len(self.alphas) > 1

    @property
    def nbytes(self):
        X = self.X
        return (
            sum(a.nbytes for a in (X.data, X.indices, X.indptr)) if sparse.issparse(X) else X.nbytes
        )

    @cached_property
    def by_columns(self):
        return self.X.tocsc() if sparse.issparse(self.X) else np.asfortranarray(self.X)

    @cached_property
    def splits(self):
        """Consecutive folds, the same as scikit-learn's `KFold`."""
        rows = np.arange(len(self.y))
        return [(np.delete(rows, test), test) for test in np.array_split(rows, self.n_folds)]

    def fold_alphas(self, train):
        """Classifiers hold C fixed across folds, and regressors alpha."""
        return self.alphas if self.loss == "squared" else self.summed_alphas / len(train)

    def subset(self, rows):
        return replace(
            self, X=self.X[rows], y=self.y[rows], alphas=self.fold_alphas(rows), n_folds=0
        )

    def lead_in(self, steps):
        """Larger L1 penalties that a pathwise solver may pass through, as warm starts."""
        if not steps:
            return np.empty(0)
        top = largest_alpha(self.X, self.y, self.loss)
        return np.geomspace(top, self.alphas[0], steps, endpoint=False)

    def mean_losses(self, solution):
        n_points, n_outputs, n_columns = solution.coefs.shape
        z = self.X @ solution.coefs.reshape(-1, n_columns).T + solution.intercepts.ravel()
        y = self.y[:, None]
        if self.loss == "squared":
            return np.mean((z - y) ** 2, axis=0) / 2
        if self.loss == "logistic":
            return np.mean(np.logaddexp(0, z) - y * z, axis=0)
        z = z.reshape(-1, n_points, n_outputs)
        return np.mean(logsumexp(z, axis=2) - z[np.arange(len(z)), :, self.y], axis=0)

    def held_out_losses(self, solution):
        return self.mean_losses(solution) * (2 if self.loss == "squared" else 1)

    def objectives(self, solution):
        terms = np.abs(solution.coefs) if self.penalty == "l1" else solution.coefs**2 / 2
        return self.mean_losses(solution) + self.alphas * terms.sum(axis=(1, 2))


def largest_alpha(X, y, loss):
    """The smallest L1 penalty at which every weight is zero."""
    targets = np.eye(y.max() + 1)[y] if loss == "softmax" else y
    return np.abs(X.T @ (targets - targets.mean(axis=0))).max() / len(y)
