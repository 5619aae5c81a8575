"""`summarize`: decide what can be said of a fitted model's coefficients, and say it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from lineal.engine import paths, threads
from lineal.engine.arrays import Floats, Mask
from lineal.engine.matrices.rows import Block
from lineal.engine.problem import Problem, UnusableValuesError
from lineal.engine.solution import Trouble
from lineal.engine.solvers import compensated, costs
from lineal.engine.solvers.factor import Factor, factorise
from lineal.estimators.exact import ExactModel
from lineal.estimators.inputs import refuse_values
from lineal.estimators.training import classification_rows, regression_rows, weigh_classes
from lineal.inference.covariance import covariance, whitener
from lineal.inference.summary import Forecast, Summary, critical_value


class _Fit(NamedTuple):
    """A model set against its rows. `loss` is the mean, and `log_weights` the sum of log(w)."""

    model: ExactModel
    problem: Problem
    coef: Floats
    loss: float
    n_rows: float
    log_weights: float
    names: list[str]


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
    uneven noise: HC3 for regression, the sandwich estimator for classes. `names` labels the columns.
    """
    if not isinstance(model, ExactModel):
        raise TypeError(
            "summarize needs one of lineal's exact estimators, such as LinearRegression or "
            f"LogisticRegression(C=inf), but was given {type(model).__name__}."
        )
    check_is_fitted(model)
    critical_value(level, np.inf)
    with threads.using(model.n_jobs):
        fit = _measure(model, X, y, sample_weight, frequency, _column_names(model, names))
        notes = _objections_to_model(fit)
        factor = None
        if not notes:
            factor = _factorise(fit)
            notes = _objections_to_fit(fit, factor)
        if factor is None or notes:
            return _summary(fit, factor, None, robust, level, notes)
        if getattr(model, "class_weight", None) is not None and not robust:
            robust = True
            notes.append("Class weights are not precisions, so these are sandwich errors.")
        return _summary(
            fit, factor, _uncertainty(fit, factor, robust, frequency, notes), robust, level, notes
        )


def _column_names(model: ExactModel, names: Sequence[str] | None) -> list[str]:
    count = model.n_features_in_
    if names is None:
        names = getattr(model, "feature_names_in_", [f"x{column}" for column in range(count)])
    if len(names) != count:
        raise ValueError(f"names has {len(names)} entries, but the model has {count} columns.")
    return [str(name) for name in names]


def _measure(
    model: ExactModel, X: Any, y: Any, sample_weight: Any, frequency: bool, names: list[str]
) -> _Fit:
    if is_classifier(model):
        training = classification_rows(model, X, y, sample_weight, reset=False)
        if training.classes is None or not np.array_equal(training.classes, model.classes_):
            raise ValueError(f"y has the classes {training.classes}, the model {model.classes_}.")
        rows = weigh_classes(training.rows, model.class_weight, training.classes)
    elif np.atleast_2d(model.coef_).shape[0] > 1:
        raise ValueError("summarize takes one target at a time. Fit a model to each.")
    else:
        training = regression_rows(model, X, y, sample_weight, several=False, reset=False)
        rows = training.rows
    with_gram = not _is_penalised(model) and costs.can_store(rows.n_columns, rows)
    included = model._penalty(0.0).included
    try:
        problem = Problem.measure(rows, training.loss, model.fit_intercept, with_gram, included)
    except UnusableValuesError:
        refuse_values(model, training.X)
    slopes = np.atleast_2d(model.coef_).T
    coef = np.vstack([np.broadcast_to(model.intercept_, slopes.shape[1]), slopes])
    if problem.is_quadratic and costs.is_small(problem):
        sums = problem.raw_rows.reduce(compensated.residuals, coef, combine=compensated.combined)
        loss = 0.5 * sums.squares[0] / problem.weight
    else:
        loss = problem.evaluate(problem.to_theta(coef))[0][0]
    count, log_weights, total = training.rows.reduce(_weight_sums)
    n_rows, log_weights = (total, 0.0) if frequency else (count, log_weights)
    return _Fit(model, problem, coef, float(loss), n_rows, log_weights, names)


def _weight_sums(block: Block) -> tuple[int, float, float]:
    weight = block.weight[block.weight > 0]
    return len(weight), float(np.log(weight).sum()), float(weight.sum())


def _is_penalised(model: ExactModel) -> bool:
    settings = vars(model)
    alpha = settings.get("alpha_", settings.get("alpha", 0.0))
    strength = np.max(alpha) + 1 / settings.get("C_", settings.get("C", np.inf))
    penalty = model._penalty(0.0)
    return bool(strength > 0 and penalty.factor[penalty.included].any())


def _objections_to_model(fit: _Fit) -> list[str]:
    if _is_penalised(fit.model):
        cure = "LogisticRegression(C=inf)" if is_classifier(fit.model) else "LinearRegression()"
        return [
            "No standard errors or p-values: the penalty biases the coefficients towards 0, so "
            f"the usual tests do not hold. Fit {cure} for them."
        ]
    if fit.model.positive and (fit.coef[1:][fit.problem.scale > 0] == 0).any():
        return ["No standard errors or p-values: positive=True holds some coefficients at 0."]
    return []


def _factorise(fit: _Fit) -> Factor:
    if not costs.can_store(fit.coef.size, fit.problem.rows):
        raise ValueError(f"{fit.coef.size:,} coefficients are too many for a covariance matrix.")
    return factorise(fit.problem, np.zeros(len(fit.names)))


def _objections_to_fit(fit: _Fit, factor: Factor) -> list[str]:
    """Fit again, since only the optimum tells whether there is one and the model is at it."""
    problem, model = fit.problem, fit.model
    if problem.is_quadratic and fit.n_rows <= len(factor.basic) + problem.fit_intercept:
        return ["No standard errors or p-values: there are no more rows than coefficients."]
    penalty, effort = model._penalty(0.0)._replace(positive=False), model._effort()
    best = next(paths.solve_path(problem, penalty.terms(problem), np.zeros(1), None, effort))
    if best.trouble is Trouble.SEPARATED:
        culprits = ", ".join(fit.names[column] for column in best.culprits[:8])
        return [
            f"No standard errors or p-values: the classes are separated by {culprits}, so no "
            "finite estimate exists."
        ]
    both = np.hstack([problem.to_theta(fit.coef), problem.to_theta(best.coef)])
    own, least = problem.evaluate(both)[0]
    if own - least > 10 * max(model.tol, 1e-6) * least + 1e-12 * problem.target_spread.sum():
        return [
            "No standard errors or p-values: the model is not the best fit to these rows. Pass "
            "the X, y and sample_weight that it was fitted to."
        ]
    return []


class _Uncertainty(NamedTuple):
    std_error: Floats
    forecast: Forecast | None


def _uncertainty(
    fit: _Fit, factor: Factor, robust: bool, frequency: bool, notes: list[str]
) -> _Uncertainty:
    problem = fit.problem
    theta, size = problem.to_theta(fit.coef), len(fit.coef)
    root, unsupported = covariance(problem, whitener(problem, factor), theta, robust, frequency)
    noise_variance = _noise_variance(fit, factor) if problem.is_quadratic else 1.0
    roots = root.reshape(-1, size, root.shape[1]) * problem.units
    roots *= 1.0 if robust else np.sqrt(noise_variance)
    centre = problem.shift + problem.centre
    forecast = Forecast(fit.model, centre, roots[0].copy(), noise_variance)
    roots[:, 0] -= centre @ roots[:, 1:]
    std_error = np.linalg.norm(roots, axis=2)

    labels = np.array(["Intercept", *fit.names])
    for mask, reason in (
        (
            _inestimable(problem, factor),
            "cannot be estimated: constant, or a combination of others",
        ),
        (unsupported[:size], "rest on a single row, which leaves no robust error"),
    ):
        if mask.any():
            std_error[:, mask] = np.nan
            listed = ", ".join(labels[mask][:8]) + (" and others" if mask.sum() > 8 else "")
            notes.append(f"No p-values for terms that {reason} ({listed}).")
    return _Uncertainty(std_error, forecast if problem.is_quadratic else None)


def _inestimable(problem: Problem, factor: Factor) -> Mask:
    slopes = factor.entangled(len(problem.scale)) | (problem.scale == 0)
    # The intercept is lost where a dependence among centred columns leaves a constant over.
    mean = problem.shift + problem.centre
    offset = mean * problem.units[1:, 0]
    left_over = offset[factor.dependent] - offset[factor.basic] @ factor.combination
    size = 1 + np.abs(offset[factor.basic]) @ np.abs(factor.combination)
    constant = (problem.scale == 0) & problem.included
    intercept = (np.abs(left_over) > 1e-7 * size).any() or mean[constant].any()
    return np.concatenate([[intercept], slopes])


def _noise_variance(fit: _Fit, factor: Factor) -> float:
    df = fit.n_rows - len(factor.basic) - fit.problem.fit_intercept
    return 2 * fit.loss * fit.problem.weight / df if df > 0 else np.nan


def _summary(
    fit: _Fit,
    factor: Factor | None,
    uncertainty: _Uncertainty | None,
    robust: bool,
    level: float,
    notes: list[str],
) -> Summary:
    problem, first = fit.problem, int(not fit.problem.fit_intercept)
    terms, coef = ["Intercept", *fit.names][first:], fit.coef.T[:, first:]
    title = "Least squares" if problem.is_quadratic else "Logistic regression"
    if len(coef) > 1:
        base, *others = fit.model.classes_.tolist()
        terms = [f"{label}: {term}" for label in others for term in terms]
        coef, title = coef[1:] - coef[0], f"Softmax regression, each class against {base}"
    rank = np.nan if factor is None else len(factor.basic) + problem.fit_intercept
    df = fit.n_rows - rank if problem.is_quadratic else np.inf
    n_parameters, coef = rank * len(coef), coef.ravel()
    std_error = np.full(len(coef), np.nan)
    if uncertainty is not None:
        std_error = uncertainty.std_error[:, first:].ravel()
        title += (", HC3 errors" if problem.is_quadratic else ", sandwich errors") * robust
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = coef / std_error
        figures = _regression_figures if problem.is_quadratic else _class_figures
        goodness = figures(fit, n_parameters)
    margin = critical_value(level, df) * std_error
    return Summary(
        f"{title}, {fit.n_rows:,.10g} rows",
        terms,
        coef,
        std_error,
        statistic,
        2 * stdtr(df, -np.abs(statistic)),
        np.column_stack([coef - margin, coef + margin]),
        level,
        fit.n_rows,
        fit.n_rows - n_parameters,
        notes=notes,
        forecast=uncertainty and uncertainty.forecast,
        **goodness,
    )


def _regression_figures(fit: _Fit, n_parameters: float) -> dict[str, Any]:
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


def _class_figures(fit: _Fit, n_parameters: float) -> dict[str, Any]:
    problem = fit.problem
    deviance = 2 * problem.weight * fit.loss
    return {
        "deviance": deviance,
        "null_deviance": float(2 * problem.weight * problem.evaluate(problem.null_theta)[0][0]),
        "aic": deviance + 2 * n_parameters,
    }
