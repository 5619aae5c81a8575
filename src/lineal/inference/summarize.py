"""`summarize`: the table of a fitted model's coefficients, with what can be said of each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, ndtr, stdtr

from lineal.engine import standard, threads
from lineal.engine.arrays import Floats
from lineal.engine.solvers import costs
from lineal.engine.solvers.factor import Factor, factorise
from lineal.estimators.cautions import listed
from lineal.estimators.exact import ExactModel
from lineal.inference import objections
from lineal.inference.covariance import Covariance, covariance
from lineal.inference.fit import Fit
from lineal.inference.summary import Forecast, Summary, check_level, critical_value

# A term rests on a row if that row accounts for more than this share of its standard error.
_RELIANCE = 1e-5


class _Uncertainty(NamedTuple):
    """`std_error` has a row per contrast, and is None if it is withheld."""

    notes: list[str]
    rank: float = np.nan
    std_error: Floats | None = None
    robust: bool = False
    forecast: Forecast | None = None


def summarize(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    frequency: bool = False,
    robust: bool = False,
    level: float = 0.95,
    names: Sequence[str] | None = None,
) -> Summary:
    """Standard errors, tests and intervals for a model fitted to these rows and weights.

    Weights are precisions, or with `frequency` counts of identical rows. `robust` allows for
    uneven noise: HC3 for regression, the sandwich for classes. `names` labels the columns.
    """
    if not isinstance(model, ExactModel):
        raise TypeError(
            "summarize needs one of lineal's exact estimators, such as LinearRegression or "
            f"LogisticRegression(C=inf), but was given {type(model).__name__}."
        )
    model._require_fitted()
    check_level(level)
    with threads.using_for(X, model.n_jobs):
        fit = Fit(model, X, y, sample_weight, frequency, names)
        return _summary(fit, _assess(fit, robust), level)


def _assess(fit: Fit, robust: bool) -> _Uncertainty:
    problem, rank = fit.problem, np.nan
    objection = objections.to_model(fit)
    if objection is None:
        if not costs.can_store(fit.coef.size, problem.rows):
            raise ValueError(f"{fit.coef.size:,} coefficients are too many for standard errors.")
        factor = factorise(problem, np.zeros(len(fit.names)))
        rank = len(factor.basic) + problem.fit_intercept
        roots = covariance(fit, factor, robust or fit.class_weights is not None)
        objection = objections.to_fit(fit, factor, roots)
    if objection is not None:
        return _Uncertainty([f"No standard errors or p-values: {objection}"], rank)
    uncertainty = _standard_errors(fit, factor, roots, rank)
    if uncertainty.robust and not robust:
        uncertainty.notes.append("Class weights are not precisions, so these are sandwich errors.")
    return uncertainty


def _standard_errors(fit: Fit, factor: Factor, roots: Covariance, rank: float) -> _Uncertainty:
    problem = fit.problem
    noise = 2 * fit.loss * problem.weight / (fit.n_rows - rank) if problem.is_quadratic else 1.0
    root = roots.classic * noise**0.5 if roots.robust is None else roots.robust
    forecast, notes, std_error = None, [], _deviations(fit, root)
    if problem.is_quadratic:
        centre = problem.shift + problem.centre
        forecast = Forecast(_snapshot(fit.model), centre, root * problem.units, noise)
    unsupported = np.zeros(len(fit.coef), dtype=bool)
    if roots.lone is not None:
        unsupported = (
            _deviations(fit, roots.lone)[0] > _RELIANCE * _deviations(fit, roots.classic)[0]
        )
    for mask, reason in (
        (
            objections.inestimable(problem, factor),
            "cannot be estimated: constant, left out, or a combination of others",
        ),
        (unsupported, "rest on a single row, which leaves no robust error"),
    ):
        if np.count_nonzero(mask):
            std_error[:, mask] = np.nan
            labels = np.array(["Intercept", *fit.names])[mask].tolist()
            notes.append(f"No p-values for terms that {reason} ({listed(labels)}).")
    return _Uncertainty(notes, rank, std_error, roots.robust is not None, forecast)


def _snapshot(model: ExactModel) -> ExactModel:
    """A shallow copy. `copy.copy` would prepare a pickle, for which singular values are found."""
    twin = object.__new__(type(model))
    twin.__dict__.update(vars(model))
    return twin


def _deviations(fit: Fit, root: Floats) -> Floats:
    """Each contrast's standard deviations in the user's units, from a covariance root in theta."""
    problem, deviations = fit.problem, np.empty((fit.contrasts, len(fit.coef)))
    mean = problem.shift + problem.centre
    for k, own in enumerate(root.reshape(*deviations.shape, root.shape[1])):
        own = standard.coefficients(own, mean, problem.units)
        deviations[k] = np.vecdot(own, own)
    return np.sqrt(deviations)


def _summary(fit: Fit, uncertainty: _Uncertainty, level: float) -> Summary:
    problem, first = fit.problem, int(not fit.problem.fit_intercept)
    terms, coef = ["Intercept", *fit.names][first:], fit.coef.T[:, first:]
    title = "Least squares" if problem.is_quadratic else "Logistic regression"
    if len(coef) > 1:
        base, *others = fit.model.classes_.tolist()
        terms = [f"{label}: {term}" for label in others for term in terms]
        coef, title = coef[1:] - coef[0], f"Softmax regression, each class against {base}"
    df = fit.n_rows - uncertainty.rank if problem.is_quadratic else np.inf
    n_parameters, coef = uncertainty.rank * len(coef), coef.ravel()
    if uncertainty.std_error is None:
        std_error = np.full(len(coef), np.nan)
    else:
        std_error = uncertainty.std_error[:, first:].ravel()
    if uncertainty.robust:
        title += ", HC3 errors" if problem.is_quadratic else ", sandwich errors"
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = coef / std_error
        figures = _regression_figures if problem.is_quadratic else _class_figures
        goodness = figures(fit, n_parameters)
    margin, tail = critical_value(level, df) * std_error, -np.abs(statistic)
    return Summary(
        f"{title}, {fit.n_rows:,.10g} rows",
        terms,
        coef,
        std_error,
        statistic,
        2 * (stdtr(df, tail) if problem.is_quadratic else ndtr(tail)),
        np.array([coef - margin, coef + margin]).T,
        level,
        fit.n_rows,
        fit.n_rows - n_parameters,
        notes=uncertainty.notes,
        forecast=uncertainty.forecast,
        **goodness,
    )


def _regression_figures(fit: Fit, n_parameters: float) -> dict[str, Any]:
    problem, n = fit.problem, fit.n_rows
    unexplained = 2 * fit.loss / problem.target_spread[0]
    squares, df = np.float64(2 * fit.loss * problem.weight), np.float64(n - n_parameters)
    return {
        "r_squared": float(1 - unexplained),
        "adjusted_r_squared": float(1 - unexplained * (n - problem.fit_intercept) / df),
        "residual_std_error": float(np.sqrt(squares / df)),
        "aic": float(
            n * np.log(2 * np.pi * np.e * squares / n) - fit.log_weights + 2 * n_parameters
        ),
    }


def _class_figures(fit: Fit, n_parameters: float) -> dict[str, Any]:
    problem = fit.problem
    deviance, shares = 2 * problem.weight * fit.loss, problem.moments.y.mean.tolist()
    if len(shares) == 1:
        shares.append(1 - shares[0])
    null_loss = entr(shares).sum() if problem.fit_intercept else np.log(len(shares))
    return {
        "deviance": deviance,
        "null_deviance": float(2 * problem.weight * null_loss),
        "aic": deviance + 2 * n_parameters,
    }
