"""celer, for the lasso only: its logistic regression has no intercept."""

from celer import Lasso, celer_path

from ..problem import Solution
from .loops import MANY, by_columns, timed_with_folds


def solve(problem, tol, clock):
    def path(part, X):
        if not part.is_path:
            model = Lasso(part.alphas[0], tol=tol, max_iter=MANY).fit(X, part.y)
            return Solution.of(part, model.coef_, model.intercept_)
        if not part.intercept:
            return Solution.of(part, _coefs(X, part.y, part.alphas, tol))
        means, mean = X.mean(axis=0), part.y.mean()
        coefs = _coefs(X - means, part.y - mean, part.alphas, tol)
        return Solution.of(part, coefs, mean - coefs @ means)

    return timed_with_folds(problem, clock, by_columns, path)


def _coefs(X, y, alphas, tol):
    return celer_path(X, y, "lasso", alphas=alphas, tol=tol, max_iter=1000, prune=True)[1].T
