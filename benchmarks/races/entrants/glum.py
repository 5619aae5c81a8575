"""glum, which picks its own solver: Cholesky for L2 and coordinate descent for L1."""

from glum import GeneralizedLinearRegressor

from ..problem import Solution
from .loops import by_columns, timed_with_folds


def solve(problem, tol, clock):
    def path(part, X):
        model = GeneralizedLinearRegressor(
            family="normal" if part.loss == "squared" else "binomial",
            alpha=part.alphas.tolist() if part.is_path else part.alphas[0],
            alpha_search=part.is_path,
            l1_ratio=part.l1_ratio,
            gradient_tol=tol,
        ).fit(X, part.y)
        if part.is_path:
            return Solution.of(part, model.coef_path_, model.intercept_path_)
        return Solution.of(part, model.coef_, model.intercept_)

    return timed_with_folds(problem, clock, by_columns, path)
