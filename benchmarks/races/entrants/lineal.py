"""lineal on its defaults, through its public interface, on C-ordered or CSR float64."""

import numpy as np

import lineal

from ..problem import LEAVE_ONE_OUT, Solution
from .loops import nearest


def fit(problem):
    """The call that is timed."""
    X, y = problem.X, problem.y
    if problem.is_path and not problem.n_folds:
        if problem.loss == "squared":
            return lineal.lasso_path(X, y, alphas=problem.alphas)
        return lineal.logistic_path(X, y, Cs=problem.Cs, l1_ratio=problem.l1_ratio)
    return _estimator(problem).fit(X, y)


def solve(problem, tol, clock):
    with clock:
        result = fit(problem)
    if problem.n_folds:
        return _cross_validated(problem, result)
    if not problem.is_path:
        return Solution.of(problem, result.coef_, result.intercept_)
    if problem.loss == "squared":
        return Solution.of(problem, result[1].T)
    return Solution.of(problem, *result[1:])


def _estimator(problem):
    if problem.loss != "squared":
        if problem.n_folds:
            ratios = [problem.l1_ratio]
            return lineal.LogisticRegressionCV(Cs=problem.Cs, l1_ratios=ratios, cv=problem.splits)
        return lineal.LogisticRegression(C=problem.Cs[0], l1_ratio=problem.l1_ratio)
    if problem.n_folds == LEAVE_ONE_OUT:
        return lineal.RidgeCV(alphas=problem.summed_alphas)
    if problem.n_folds:
        return lineal.LassoCV(alphas=problem.alphas, cv=problem.splits)
    if problem.penalty == "l1":
        return lineal.Lasso(alpha=problem.alphas[0])
    return (
        lineal.Ridge(problem.summed_alphas[0]) if problem.alphas[0] else lineal.LinearRegression()
    )


def _cross_validated(problem, model):
    if problem.loss != "squared":
        point = nearest(problem.Cs, model.C_)
    else:
        point = nearest(problem.alphas if problem.l1_ratio else problem.summed_alphas, model.alpha_)
    path = Solution.of(problem, model.coef_path_, model.intercept_path_)
    return path.with_refit(point, model, np.abs(np.mean(model.cv_scores_, axis=0)))
