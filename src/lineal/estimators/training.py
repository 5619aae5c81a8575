"""From the user's X, y and weights to the engine's rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from lineal.engine.arrays import Floats
from lineal.engine.losses import Logistic, Loss, Softmax
from lineal.engine.matrices.rows import Block, LocalRows, Rows, as_matrix
from lineal.estimators import inputs
from lineal.estimators.lazy import is_lazy


class Training(NamedTuple):
    """The rows, and the checked arrays behind them for splitters and scorers.

    Dask collections stand here as they were given.
    """

    rows: Rows
    loss: Loss
    X: Any
    y: Any
    sample_weight: Floats | None
    classes: NDArray[Any] | None = None


@dataclass(frozen=True)
class Prepared:
    """An X of finite rows that hold their own targets, weights and keys, wherever they are kept.

    A fit ignores the y and weights beside it, and takes the engine's splits as its `cv`.
    """

    rows: Rows
    classes: NDArray[Any] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.size.rows, self.rows.n_columns

    @property
    def size(self) -> int:
        return self.rows.size.entries


def regression_rows(
    model: Any, X: Any, y: Any, sample_weight: Any, *, several: bool = True, reset: bool = True
) -> Training:
    if is_lazy(X) or isinstance(X, Prepared):
        return _lazy_training(model, X, y, sample_weight, classify=False, reset=reset)
    X = inputs.check_features(model, X, reset=reset)
    y = inputs.check_numeric_target(model, y, X.shape[0], several=several)
    rows, weight = _local_rows(model, X, y, sample_weight, model._loss)
    return Training(rows, model._loss, X, y, weight)


def classification_rows(
    model: Any, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
) -> Training:
    if is_lazy(X) or isinstance(X, Prepared):
        return _lazy_training(model, X, y, sample_weight, classify=True, reset=reset)
    X = inputs.check_features(model, X, reset=reset)
    classes, codes = inputs.check_labels(model, y, X.shape[0])
    inputs.require_two_classes(classes)
    loss = class_loss(len(classes))
    rows, weight = _local_rows(model, X, codes.astype(np.float64), sample_weight, loss)
    return Training(rows, loss, X, codes, weight, classes)


def refuse_features(model: Any, X: Any) -> NoReturn:
    """Name the value of X that made a sum over the rows unusable."""
    if isinstance(X, Prepared):
        inputs.refuse_values(model, np.zeros((1, X.shape[1])))
    if is_lazy(X):
        from lineal.estimators.lazy.training import refuse_values

        refuse_values(model, X)
    inputs.refuse_values(model, inputs.check_features(model, X, reset=False))


def class_loss(n_classes: int) -> Logistic | Softmax:
    return Logistic() if n_classes == 2 else Softmax(n_classes)


def class_totals(rows: Rows, n_classes: int) -> Floats:
    """Each class's total weight."""
    totals = rows.reduce(
        lambda block: np.bincount(block.y[:, 0].astype(np.intp), block.weight, n_classes)
    )
    return totals.astype(np.float64)


def weigh_classes(rows: Rows, class_weight: Any, classes: NDArray[Any]) -> Rows:
    if class_weight is None:
        return rows
    factors = inputs.class_multipliers(class_weight, classes, class_totals(rows, len(classes)))
    return rows.derive(
        lambda block: block._replace(weight=block.weight * factors[block.y[:, 0].astype(np.intp)])
    )


def _lazy_training(
    model: Any, X: Any, y: Any, sample_weight: Any, *, classify: bool, reset: bool
) -> Training:
    if isinstance(X, Prepared):
        rows, classes, model.n_features_in_ = X.rows, X.classes, X.shape[1]
    else:
        from lineal.estimators.lazy.training import training_rows

        rows = training_rows(model, X, y, sample_weight, classify=classify, reset=reset)
        classes, y = rows.strata.classes, rows.data.companions["y"]
    if classes is not None:
        inputs.require_two_classes(classes)
    loss = model._loss if classes is None else class_loss(len(classes))
    return Training(rows, loss, X, y, sample_weight, classes)


def _local_rows(
    model: Any, X: Any, y: Floats, sample_weight: Any, loss: Loss
) -> tuple[Rows, Floats | None]:
    weight = inputs.check_weights(sample_weight, len(y))
    if sample_weight is not None and not weight.all():
        inputs.require_usable_features(model, X)
    rows = LocalRows.split(Block(as_matrix(X), y.reshape(len(y), -1), weight), loss.outputs)
    return rows, None if sample_weight is None else weight
