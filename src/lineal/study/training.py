"""Fitting a candidate: tuning its penalty, cross-validating it and asking it about rows."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone

import lineal
from lineal.progress import progress_bar
from lineal.study.families import Candidate
from lineal.study.options import Options
from lineal.study.records import Outputs, Scores, Tuning
from lineal.study.scores import mean_scores, score
from lineal.study.splits import Split
from lineal.tables.columns.dataset import Dataset
from lineal.tables.table import Matrix

MANY_ENTRIES = 5_000_000


def fit(estimator: Any, X: Matrix, data: Dataset) -> Any:
    """A fitted copy of the estimator."""
    weights = {} if data.weights is None else {"sample_weight": data.weights}
    return clone(estimator).fit(X, data.y, **weights)


def tune(
    candidate: Candidate, X: Matrix, data: Dataset, folds: list[Split], options: Options
) -> tuple[Any, Any, Tuning | None]:
    """The model fitted to these rows, an unfitted estimator with its penalty, and the curve."""
    plain, parameter = candidate.estimator, candidate.tuned
    if parameter is None:
        with progress_bar("Fitting", options.verbose):
            return fit(plain, X, data), plain, None
    searcher = getattr(lineal, f"{type(plain).__name__}CV")
    settings = plain.get_params()
    settings |= {"l1_ratios": [settings.get("l1_ratio")], "cv": folds}
    settings |= {"rule": options.rule or "min", "verbose": options.verbose}
    if X.size > MANY_ENTRIES and X.shape[0] > 100 * X.shape[1]:
        # So many rows make the curve flat, and a finer grid would change nothing but the wait.
        settings["Cs"] = 10
    shared = settings.keys() & signature(searcher).parameters.keys()
    search = fit(searcher(**{key: settings[key] for key in shared}), X, data)
    scored_folds = np.isfinite(search.cv_scores_).all(axis=1)
    tuning = Tuning(
        parameter,
        chosen=float(getattr(search, f"{parameter}_")),
        metric="log_loss" if parameter == "C" else "mse",
        values=getattr(search, f"{parameter}s_").tolist(),
        losses=(-search.cv_scores_[scored_folds]).tolist(),
    )
    return search, clone(plain).set_params(**{parameter: tuning.chosen}), tuning


def cross_validate(
    estimator: Any, X: Matrix, data: Dataset, folds: list[Split], n_classes: int, verbose: bool
) -> list[Scores]:
    """The scores of each fold's model on the rows that it did not see."""
    scores = []
    with progress_bar("Cross-validating", verbose) as advance:
        for train, test in folds:
            model = fit(estimator, X[train], data[train])
            scores.append(score(data[test], outputs_of(model, X[test], n_classes))[0])
            advance(len(scores), len(folds))
    return scores


def tuning_scores(tuning: Tuning, variance: Callable[[], float]) -> Scores:
    """What the curve itself says of the chosen penalty, at no further cost."""
    losses = np.array(tuning.losses)[:, tuning.values.index(tuning.chosen)]
    if tuning.metric == "log_loss":
        return mean_scores([{"log_loss": loss} for loss in losses])
    spread = variance()
    return mean_scores([{"r2": 1 - mse / spread, "rmse": mse**0.5} for mse in losses])


def outputs_of(model: Any, X: Matrix, n_classes: int) -> Outputs:
    predicted = model.predict(X)
    if not n_classes:
        return Outputs(predicted)
    # A class that training never saw has no column of the model's own.
    if hasattr(model, "predict_proba"):
        probabilities = np.zeros((len(predicted), n_classes))
        probabilities[:, model.classes_] = model.predict_proba(X)
        return Outputs(predicted, probabilities, probabilities)
    z = model.decision_function(X)
    margins = np.full((len(predicted), n_classes), -np.inf)
    margins[:, model.classes_] = np.column_stack([-z, z]) if z.ndim == 1 else z
    return Outputs(predicted, margins)
