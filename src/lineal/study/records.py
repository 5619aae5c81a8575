"""What a study found, as plain data for views to draw and the store to keep."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from lineal.tables.notes import Decision
from lineal.tables.table import Floats, Indices

# By metric: r2, rmse and mae, or accuracy, log_loss and roc_auc. None where one is undefined.
Scores = dict[str, float | None]
Intervals = dict[str, tuple[float, float]]


class Tuning(Struct, frozen=True):
    """The cross-validation curve. `losses` has a row for each fold and a column for each value."""

    parameter: str
    chosen: float
    metric: str
    values: list[float]
    losses: list[list[float]]


class Evaluation(Struct, frozen=True, kw_only=True):
    """Scores on labelled rows, with 95% intervals, beside those of a constant prediction."""

    task: str
    target: str
    rows: int
    test: Scores
    intervals: Intervals
    baseline: Scores
    decisions: list[Decision]
    warnings: list[str]


class Study(Evaluation, frozen=True, kw_only=True):
    """One run of `fit_table`. `rows` counts the usable rows, all of which the saved model saw."""

    classes: list[str]
    columns: dict[str, str]
    features: int
    model: str
    parameters: dict[str, float]
    tuning: Tuning | None
    split: str
    train_rows: int
    test_rows: int
    folds: int
    cv: Scores
    seed: int


@dataclass(frozen=True)
class Outputs:
    """A model's answers for some rows. Classes are positions, and each has a column of `margins`.

    `margins` rank the rows: they are the probabilities, where the model gives any.
    """

    predicted: NDArray[Any]
    margins: Floats | None = None
    probabilities: Floats | None = None

    @staticmethod
    def join(parts: "list[Outputs]") -> "Outputs":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Outputs(*(np.concatenate(each) for each in columns if each[0] is not None))


@dataclass(frozen=True)
class HeldOut:
    """The test rows as the scored model saw them. These stay out of the model file."""

    row_numbers: Indices
    y: NDArray[Any]
    weights: Floats | None
    outputs: Outputs
