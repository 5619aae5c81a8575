"""Fitting a candidate: tuning its penalty and cross-validating it."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from lineal.estimators.training import Prepared
from lineal.progress import progress_bar
from lineal.study.design import Design
from lineal.study.examples import Examples
from lineal.study.families import Candidate, cv_form
from lineal.study.options import Options
from lineal.study.records import Scores, Tuning
from lineal.study.scores import mean_scores

_MANY_ENTRIES = 5_000_000


def caught_warnings() -> "warnings.catch_warnings[list[warnings.WarningMessage]]":
    return warnings.catch_warnings(record=True, action="always", category=UserWarning)


def fit(estimator: Any, rows: Examples) -> Any:
    """A fitted copy of the estimator."""
    weights = {} if rows.data.weights is None else {"sample_weight": rows.data.weights}
    return clone(estimator).fit(rows.X, rows.data.y, **weights)


def tune(candidate: Candidate, design: Design, options: Options) -> tuple[Any, Any, Tuning | None]:
    """The model of the training rows, an unfitted estimator with its penalty, and the curve."""
    plain, parameter, X = candidate.estimator, candidate.tuned, design.train.X
    if parameter is None:
        with progress_bar("Fitting", options.verbose):
            return fit(plain, design.train), plain, None
    settings = {"cv": design.folds, "rule": options.rule or "min", "verbose": options.verbose}
    if X.size > _MANY_ENTRIES and X.shape[0] > 100 * X.shape[1]:
        # So many rows make the curve flat, and a finer grid would change nothing but the wait.
        settings["Cs"] = 10
    search = fit(cv_form(plain, **settings), design.train)
    scored_folds = np.isfinite(search.cv_scores_).all(axis=1)
    tuning = Tuning(
        parameter,
        chosen=float(getattr(search, f"{parameter}_")),
        metric="log_loss" if parameter == "C" else "mse",
        values=getattr(search, f"{parameter}s_").tolist(),
        losses=(-search.cv_scores_[scored_folds]).tolist(),
    )
    return search, clone(plain).set_params(**{parameter: tuning.chosen}), tuning


def cv_scores(estimator: Any, tuning: Tuning | None, design: Design, verbose: bool) -> Scores:
    """The mean score of each fold's model on the rows that it did not see."""
    rows = design.train
    # On a large table, fitting every fold again, for more scores, is not worth the wait.
    if isinstance(rows.X, Prepared) or rows.X.size > _MANY_ENTRIES:
        return _tuning_scores(tuning, design.variance) if tuning else {}
    scores, weights = [], rows.data.weights_or_ones
    with progress_bar("Cross-validating", verbose) as advance:
        for done, (train, test) in enumerate(design.folds, 1):
            if weights[train].any() and weights[test].any():
                scores.append(rows[test].scores(fit(estimator, rows[train])))
            advance(done, design.n_folds)
    return mean_scores(scores) if scores else {}


def _tuning_scores(tuning: Tuning, variance: float) -> Scores:
    """What the curve itself says of the chosen penalty, at no further cost."""
    losses = np.array(tuning.losses)[:, tuning.values.index(tuning.chosen)]
    if tuning.metric == "log_loss":
        return mean_scores([{"log_loss": loss} for loss in losses])
    return mean_scores([{"r2": 1 - mse / variance, "rmse": mse**0.5} for mse in losses])
