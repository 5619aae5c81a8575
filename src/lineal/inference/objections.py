"""Reasons why the usual tests would not hold, for a whole fit or for some of its terms."""

import numpy as np

from lineal.engine import paths
from lineal.engine.arrays import Mask
from lineal.engine.problem import Problem
from lineal.engine.solution import Trouble
from lineal.engine.solvers.factor import Factor
from lineal.estimators.cautions import listed
from lineal.inference.covariance import Covariance
from lineal.inference.fit import Fit

# Under separation, a Newton step moves some row's predictor by 1 or more, wherever it starts.
_SETTLED_REACH = 0.1
# Along a direction flatter than this, that step could be lost in rounding error.
_FLAT = 1e-9


def to_model(fit: Fit) -> str | None:
    if fit.penalised:
        cure = "LinearRegression()" if fit.problem.is_quadratic else "LogisticRegression(C=inf)"
        return (
            "the penalty biases the coefficients towards 0, so the usual tests do not hold. "
            f"Fit {cure} for them."
        )
    if fit.model.positive and (fit.coef[1:][fit.problem.scale > 0] == 0).any():
        return "positive=True holds some coefficients at 0."
    if not fit.problem.is_quadratic and not _every_class_has_weight(fit.problem):
        return "a class has no weight, so its odds have no finite estimate."
    return None


def to_fit(fit: Fit, factor: Factor, roots: Covariance) -> str | None:
    problem, model = fit.problem, fit.model
    if problem.is_quadratic and fit.n_rows <= len(factor.basic) + problem.fit_intercept:
        return "there are no more rows than coefficients."
    allowance = 10 * max(model.tol, 1e-6) * fit.loss + 2e-12 * problem.null_objective
    if roots.flattest > _FLAT and _is_plainly_optimal(fit, roots, allowance):
        return None
    # Only the optimum can now tell whether there is one, and how far off the model is.
    terms = model._penalty(0.0)._replace(positive=False).terms(problem)
    best = next(paths.solve_path(problem, terms, np.zeros(1), None, model._effort()))
    if best.trouble is Trouble.SEPARATED:
        culprits = listed([fit.names[column] for column in best.culprits])
        return f"the classes are separated by {culprits}, so no finite estimate exists."
    own, least = (problem.evaluate(end)[0] for end in (fit.theta, problem.to_theta(best.coef)))
    if own - least > allowance:
        return (
            "the model is not the best fit to these rows. Pass the X, y and sample_weight that it "
            "was fitted to."
        )
    if best.trouble is not None or roots.flattest <= 0:
        return "the fit does not converge. The classes may be separated, or columns redundant."
    return None


def inestimable(problem: Problem, factor: Factor) -> Mask:
    """The terms, intercept first, that other values would fit just as well."""
    if len(factor.basic) == len(problem.scale):
        return np.zeros(problem.shape[0], dtype=bool)
    slopes = factor.entangled(len(problem.scale)) | (problem.scale == 0)
    # The intercept is lost where a dependence among centred columns leaves a constant over.
    mean = problem.shift + problem.centre
    offset = mean * problem.units[1:, 0]
    left_over = offset[factor.dependent] - offset[factor.basic] @ factor.combination
    size = 1 + np.abs(offset[factor.basic]) @ np.abs(factor.combination)
    constant = (problem.scale == 0) & problem.included
    intercept = (np.abs(left_over) > 1e-7 * size).any() or mean[constant].any()
    return np.concatenate([[intercept], slopes])


def _every_class_has_weight(problem: Problem) -> bool:
    return all(0 < share < 1 for share in problem.moments.y.mean.tolist())


def _is_plainly_optimal(fit: Fit, roots: Covariance, allowance: float) -> bool:
    """Whether a Newton step would gain next to nothing, and go next to nowhere."""
    problem, contrasts, root = fit.problem, fit.contrasts, roots.classic
    half_step = fit.gradient[:, -contrasts:].ravel("F").dot(root)
    decrement = problem.weight * float(half_step.dot(half_step))
    if decrement > allowance:
        return False
    # This bounds the sum of all the rows' squared moves, and often spares a look at each.
    moves = problem.weight * decrement / roots.flattest
    if problem.is_quadratic or (fit.is_unweighted and moves <= _SETTLED_REACH**2):
        return True
    step = np.zeros(fit.coef.shape)
    step[:, -contrasts:] = -problem.weight * (root @ half_step).reshape(contrasts, -1).T
    return problem.reach(fit.theta, step, _SETTLED_REACH) <= _SETTLED_REACH
