"""Paths and cross-validation for peers that have no such loop, or none that takes our folds."""

import numpy as np

from ..problem import Solution

MANY = 100_000  # iterations, so that only the tolerance ends a fit


def warm_path(problem, model, X, parameter, values):
    """Refit a warm-starting estimator at each value of its penalty parameter."""
    coefs, intercepts = [], []
    for value in values:
        setattr(model, parameter, value)
        model.fit(X, problem.y)
        coefs.append(np.copy(model.coef_))
        intercepts.append(np.copy(model.intercept_))
    return Solution.of(problem, coefs, intercepts)


def timed_with_folds(problem, clock, layout, path):
    """Time `path(problem, layout(problem))` on all rows and on each fold.

    Cutting the folds and laying them out is left off the clock, in the peer's favour.
    """
    splits = problem.splits if problem.n_folds else []
    trains = [problem.subset(train) for train, _ in splits]
    tests = [problem.subset(test) for _, test in splits]
    tasks = [(part, layout(part)) for part in [problem, *trains]]
    with clock:
        solution, *fits = (path(*task) for task in tasks)
        losses = [test.held_out_losses(fit) for test, fit in zip(tests, fits, strict=True)]
    solution.held_out = np.mean(losses, axis=0) if losses else None
    return solution


def by_columns(problem):
    return problem.by_columns


def nearest(values, value):
    return np.argmin(np.abs(values - value))
