"""skglm: accelerated coordinate descent for the lasso, proximal Newton for L1 logistic."""

from skglm import Lasso, SparseLogisticRegression

from ..problem import Solution
from .loops import by_columns, timed_with_folds, warm_path


def solve(problem, tol, clock):
    settings = {"tol": tol, "max_iter": 1000, "fit_intercept": problem.intercept}

    def path(part, X):
        if part.loss == "squared" and part.is_path:
            weights = Lasso(**settings).path(X, part.y, part.alphas)[1].T
            p = X.shape[1]  # an intercept follows the coefficients
            return Solution.of(part, weights[:, :p], weights[:, p] if part.intercept else 0.0)
        estimator = Lasso if part.loss == "squared" else SparseLogisticRegression
        return warm_path(part, estimator(warm_start=True, **settings), X, "alpha", part.alphas)

    return timed_with_folds(problem, clock, by_columns, path)
