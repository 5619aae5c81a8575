"""scikit-learn, with its own CV estimators for the squared loss."""

import numpy as np
from sklearn import linear_model

from ..problem import LEAVE_ONE_OUT, Solution
from .loops import MANY, nearest, timed_with_folds, warm_path


def solve(problem, tol, clock, solver=None, models=linear_model):
    if problem.loss != "squared":
        return _logistic(problem, tol, clock, solver, models)
    if problem.n_folds == LEAVE_ONE_OUT:
        return _ridge_cv(problem, clock)
    if problem.n_folds:
        return _lasso_cv(problem, tol, clock)
    if problem.is_path:
        X = problem.by_columns
        with clock:
            coefs = _lasso_path(X, problem.y, problem.alphas, tol)
        return Solution.of(problem, coefs)
    X = problem.X
    if problem.penalty == "l1":
        X, model = problem.by_columns, models.Lasso(problem.alphas[0], tol=tol, max_iter=MANY)
    elif problem.alphas[0]:
        model = models.Ridge(problem.summed_alphas[0], solver=solver, tol=tol, max_iter=MANY)
    else:
        model = models.LinearRegression()
    with clock:
        model.fit(X, problem.y)
    return Solution.of(problem, model.coef_, model.intercept_)


def _logistic(problem, tol, clock, solver, models):
    def path(part, X):
        model = models.LogisticRegression(
            l1_ratio=part.l1_ratio,
            solver=solver,
            tol=tol,
            max_iter=MANY,
            warm_start=part.is_path,
            random_state=0,
        )
        return warm_path(part, model, X, "C", part.Cs)

    return timed_with_folds(problem, clock, lambda part: part.X, path)


def _lasso_path(X, y, alphas, tol):
    return linear_model.lasso_path(X, y, alphas=alphas, tol=tol, max_iter=MANY, copy_X=False)[1].T


def _lasso_cv(problem, tol, clock):
    X, y = problem.by_columns, problem.y
    model = linear_model.LassoCV(
        alphas=problem.alphas, cv=problem.splits, tol=tol, max_iter=MANY, n_jobs=-1
    )
    with clock:
        model.fit(X, y)
    # The estimator keeps no path, so the tolerance is judged on one made off the clock.
    means = X.mean(axis=0)
    coefs = _lasso_path(X - means, y - y.mean(), problem.alphas, tol)
    path = Solution.of(problem, coefs, y.mean() - coefs @ means)
    point = nearest(problem.alphas, model.alpha_)
    return path.with_refit(point, model, model.mse_path_.mean(axis=1))


def _ridge_cv(problem, clock):
    X, y, alphas = problem.X, problem.y, problem.summed_alphas
    model = linear_model.RidgeCV(alphas=alphas, store_cv_results=True)
    with clock:
        model.fit(X, y)
    every = linear_model.Ridge(alpha=alphas).fit(X, np.tile(y[:, None], len(alphas)))
    path = Solution.of(problem, every.coef_, every.intercept_)
    return path.with_refit(nearest(alphas, model.alpha_), model, model.cv_results_.mean(axis=0))
