"""Whole regularisation paths."""

from typing import Any

import numpy as np

from lineal.engine import grids, paths
from lineal.engine.arrays import Floats, reciprocal
from lineal.engine.solution import Solution
from lineal.estimators.cautions import warn_of_trouble
from lineal.estimators.exact import ExactModel
from lineal.estimators.linear import ElasticNet
from lineal.estimators.logistic import LogisticRegression
from lineal.estimators.training import Training, regression_rows
from lineal.estimators.tuning import as_grid
from lineal.progress import progress_bar


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int = 100,
    alphas: Any = None,
    coef_init: Any = None,
    return_n_iter: bool = False,
    sample_weight: Any = None,
    **options: Any,
) -> tuple[Any, ...]:
    """`ElasticNet`'s coefficients for each alpha, from strong to weak, with no intercept.

    Returns the alphas, the coefficients (columns by alphas, after the targets if there are
    several), how far each objective may be above its optimum, and on request the iterations.
    `options` are further parameters of `ElasticNet`.
    """
    model = ElasticNet(l1_ratio=l1_ratio, fit_intercept=False, **options)
    model.alphas, model.eps = alphas, eps
    with model._fitting(X):
        training = regression_rows(model, X, y, sample_weight)
        start = None if coef_init is None else _start(coef_init, training)
        grid = as_grid("alphas", n_alphas if alphas is None else alphas)
        strengths, path = _solve(model, training, grid, eps, start)
    coefs = np.array([solution.coef[1:] for solution in path]).T
    gaps = np.array([solution.gap.absolute for solution in path])
    results = strengths, coefs[0] if training.y.ndim == 1 else coefs, gaps
    return (*results, [solution.iterations for solution in path]) if return_n_iter else results


def lasso_path(X: Any, y: Any, **arguments: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio=1`."""
    return enet_path(X, y, l1_ratio=1.0, **arguments)


def logistic_path(
    X: Any,
    y: Any,
    *,
    Cs: Any = None,
    l1_ratio: float = 0.0,
    eps: float = 1e-3,
    sample_weight: Any = None,
    **options: Any,
) -> tuple[Floats, Floats, Floats]:
    """`LogisticRegression`'s fit for each C, from strong penalty to weak.

    Returns the Cs, and each one's `coef_` and `intercept_` along the first axis of two arrays.
    `options` are further parameters of `LogisticRegression`.
    """
    model = LogisticRegression(l1_ratio=l1_ratio, **options)
    model.Cs, model.eps = Cs, eps
    with model._fitting(X):
        training = model._training(X, y, sample_weight)
        training = training._replace(rows=model._rebalance(training.rows, training))
        grid = as_grid("Cs", Cs)
        strengths, path = _solve(model, training, 1 / grid if np.ndim(grid) else grid, eps, None)
    coefs = np.array([solution.coef.T for solution in path])
    return np.sort(grid) if np.ndim(grid) else reciprocal(strengths), coefs[..., 1:], coefs[..., 0]


def _start(coef_init: Any, training: Training) -> Floats:
    slopes = np.asarray(coef_init, dtype=np.float64)
    shape = *training.y.shape[1:], training.rows.n_columns
    if slopes.shape != shape or not np.isfinite(slopes).all():
        raise ValueError(f"coef_init must hold finite numbers, in the shape {shape}.")
    return np.pad(np.atleast_2d(slopes).T, [(1, 0), (0, 0)])


def _solve(
    model: ExactModel, training: Training, grid: Any, depth: float, start: Floats | None
) -> tuple[Floats, list[Solution]]:
    penalty, effort = model._penalty(model.l1_ratio), model._effort()
    problem = model._prepare(training, penalty, grid if np.ndim(grid) else np.ones(grid or 25))
    terms = penalty.terms(problem)
    strengths = (
        -np.sort(-grid)
        if np.ndim(grid)
        else grids.default_grid(problem, terms, effort, grid, depth)
    )
    path: list[Solution] = []
    with progress_bar("Following the path", bool(model.verbose)) as advance:
        for solution in paths.solve_path(problem, terms, strengths, start, effort):
            path.append(solution)
            advance(len(path), len(strengths))
    troubled = [solution for solution in path if solution.trouble]
    if troubled:
        warn_of_trouble(model, troubled[0], f"One of the path's fits ({len(troubled)} in all)")
    return strengths, path
