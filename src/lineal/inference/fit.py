"""A fitted model set against the rows that it is said to have been fitted to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lineal.engine.arrays import Floats
from lineal.engine.matrices.rows import Block
from lineal.engine.problem import Problem, UnusableValuesError
from lineal.engine.solvers import costs, refinement
from lineal.estimators.exact import ExactModel
from lineal.estimators.inputs import class_multipliers
from lineal.estimators.training import (
    Training,
    class_totals,
    classification_rows,
    refuse_features,
    regression_rows,
    weigh_classes,
)


class Fit(NamedTuple):
    """`loss` and its `gradient` in theta are means, and `log_weights` is the sum of log(w).

    `class_weights` has each class's multiplier, if the model has any.
    """

    model: ExactModel
    problem: Problem
    coef: Floats
    loss: float
    gradient: Floats
    n_rows: float
    log_weights: float
    frequency: bool
    class_weights: Floats | None
    penalised: bool
    names: list[str]

    @property
    def theta(self) -> Floats:
        return self.problem.to_theta(self.coef)

    @property
    def contrasts(self) -> int:
        """Softmax has one output more than can be estimated."""
        return max(1, self.coef.shape[1] - 1)


def measure_fit(
    model: ExactModel,
    X: Any,
    y: Any,
    sample_weight: Any,
    frequency: bool,
    names: Sequence[str] | None,
) -> Fit:
    coef, training = model._get_coef(), _training(model, X, y, sample_weight)
    rows, class_weights = training.rows, None
    if training.classes is not None and model.class_weight is not None:
        totals = class_totals(rows, len(training.classes))
        class_weights = class_multipliers(model.class_weight, training.classes, totals)
        rows = weigh_classes(rows, model.class_weight, training.classes)
    penalty = model._penalty(0.0)
    included = penalty.included
    penalised = bool(_has_strength(model) and penalty.factor[included].any())
    with_gram = not penalised and costs.can_store(rows.n_columns, rows)
    try:
        problem = Problem.measure(rows, training.loss, model.fit_intercept, with_gram, included)
    except UnusableValuesError:
        refuse_features(model, X)

    if problem.is_quadratic and costs.is_small(problem):
        loss, gradient = refinement.evaluate_exactly(problem, coef)
    else:
        loss, gradient = problem.evaluate(problem.to_theta(coef))
    if sample_weight is None and rows.in_memory:
        count, log_weights, total = rows.size.rows, 0.0, float(rows.size.rows)
    else:
        count, log_weights, total = training.rows.reduce(_weight_sums)
    return Fit(
        model,
        problem,
        coef,
        loss,
        gradient,
        total if frequency else count,
        0.0 if frequency else log_weights,
        frequency,
        class_weights,
        penalised,
        _column_names(model, names),
    )


def _training(model: ExactModel, X: Any, y: Any, sample_weight: Any) -> Training:
    if hasattr(model, "classes_"):
        training = classification_rows(model, X, y, sample_weight, reset=False)
        if training.classes is None or not np.array_equal(training.classes, model.classes_):
            raise ValueError(f"y has the classes {training.classes}, the model {model.classes_}.")
        return training
    if model.coef_.size > model.n_features_in_:
        raise ValueError("summarize takes one target at a time. Fit a model to each.")
    return regression_rows(model, X, y, sample_weight, several=False, reset=False)


def _has_strength(model: ExactModel) -> bool:
    settings = vars(model)
    alpha = settings.get("alpha_", settings.get("alpha", 0.0))
    return bool(np.count_nonzero(alpha) or settings.get("C_", settings.get("C", np.inf)) < np.inf)


def _column_names(model: ExactModel, names: Sequence[str] | None) -> list[str]:
    count = model.n_features_in_
    if names is None:
        if not hasattr(model, "feature_names_in_"):
            return [f"x{column}" for column in range(count)]
        names = model.feature_names_in_
    if len(names) != count:
        raise ValueError(f"names has {len(names)} entries, but the model has {count} columns.")
    return [str(name) for name in names]


def _weight_sums(block: Block) -> tuple[int, float, float]:
    weight = block.weight[block.weight > 0]
    return len(weight), float(np.log(weight).sum()), float(weight.sum())
