"""A fitted model set against the rows that it is said to have been fitted to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lineal.engine.arrays import Floats, UnusableValuesError
from lineal.engine.caching import cached
from lineal.engine.matrices.rows import Block, Rows
from lineal.engine.problem import Problem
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


class Fit:
    """`loss` and its `gradient` in theta are means, and `log_weights` is the sum of log(w).

    `class_weights` has each class's multiplier, if the model has any. Softmax has one output more
    than it has `contrasts` to estimate.
    """

    def __init__(
        self,
        model: ExactModel,
        X: Any,
        y: Any,
        sample_weight: Any,
        frequency: bool,
        names: Sequence[str] | None,
    ) -> None:
        self.model, self.frequency, self.coef = model, frequency, model._get_coef()
        self.contrasts = max(1, self.coef.shape[1] - 1)
        self.names = _column_names(model, names)
        training = _training(model, X, y, sample_weight)
        model._require_columns(training.rows.n_columns)
        rows, self.class_weights = _weigh_classes(model, training)
        penalty = model._penalty(0.0)
        included = penalty.included
        self.penalised = _has_strength(model) and bool(penalty.factor[included].any())
        with_gram = not self.penalised and costs.can_store(rows.n_columns, rows)
        try:
            problem = Problem.measure(rows, training.loss, model.fit_intercept, with_gram, included)
        except UnusableValuesError:
            refuse_features(model, X)
        self.problem = problem

        if problem.is_quadratic and costs.is_small(problem):
            self.loss, self.gradient = refinement.evaluate_exactly(problem, self.coef)
        else:
            self.loss, self.gradient = problem.evaluate(self.theta)
        self.is_unweighted = rows.in_memory and sample_weight is None and rows is training.rows
        self.n_rows: float = rows.size.rows
        self.log_weights = 0.0
        if not self.is_unweighted:
            count, log_weights, total = training.rows.reduce(_weight_sums)
            self.n_rows, self.log_weights = (total, 0.0) if frequency else (count, log_weights)

    @cached
    def theta(self) -> Floats:
        return self.problem.to_theta(self.coef)


def _weigh_classes(model: ExactModel, training: Training) -> tuple[Rows, Floats | None]:
    rows, classes = training.rows, training.classes
    if classes is None or model.class_weight is None:
        return rows, None
    multipliers = class_multipliers(model.class_weight, classes, class_totals(rows, len(classes)))
    return weigh_classes(rows, model.class_weight, classes), multipliers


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
