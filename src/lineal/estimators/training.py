"""From the user's X, y and weights to the engine's rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineal.engine.arrays import Floats
from lineal.engine.losses import Logistic, Loss, Softmax, Squared
from lineal.engine.matrices.rows import Block, LocalRows, Rows, as_matrix
from lineal.estimators import inputs


class Training(NamedTuple):
    """The rows, and the checked arrays behind them for splitters and scorers."""

    rows: Rows
    loss: Loss
    X: Any
    y: Any
    sample_weight: Floats | None
    classes: NDArray[Any] | None = None


def regression_rows(
    model: Any, X: Any, y: Any, sample_weight: Any, *, several: bool = True, reset: bool = True
) -> Training:
    X = inputs.check_features(model, X, reset=reset)
    y = inputs.check_numeric_target(model, y, X.shape[0], several=several)
    rows, weight = _local_rows(X, y, sample_weight)
    return Training(rows, Squared(), X, y, weight)


def classification_rows(
    model: Any, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
) -> Training:
    X = inputs.check_features(model, X, reset=reset)
    classes, codes = inputs.check_labels(model, y, X.shape[0])
    inputs.require_two_classes(classes)
    rows, weight = _local_rows(X, codes.astype(np.float64), sample_weight)
    return Training(rows, class_loss(len(classes)), X, codes, weight, classes)


def class_loss(n_classes: int) -> Loss:
    return Logistic() if n_classes == 2 else Softmax(n_classes)


def class_totals(rows: Rows, n_classes: int) -> Floats:
    """Each class's total weight."""
    return rows.reduce(
        lambda block: 1.0 * np.bincount(block.y[:, 0].astype(np.intp), block.weight, n_classes)
    )


def weigh_classes(rows: Rows, class_weight: Any, classes: NDArray[Any]) -> Rows:
    if class_weight is None:
        return rows
    factors = inputs.class_multipliers(class_weight, classes, class_totals(rows, len(classes)))
    return rows.derive(
        lambda block: block._replace(weight=block.weight * factors[block.y[:, 0].astype(np.intp)])
    )


def _local_rows(X: Any, y: Floats, sample_weight: Any) -> tuple[Rows, Floats | None]:
    weight = inputs.check_weights(sample_weight, len(y))
    rows = LocalRows.split(Block(as_matrix(X), y.reshape(len(y), -1), weight))
    return rows, None if sample_weight is None else weight
