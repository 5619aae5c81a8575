"""A table made ready for fitting or scoring: typed inputs, with the target and weights apart."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lineal.tables import limits
from lineal.tables.columns.schema import Schema
from lineal.tables.names import suggestion
from lineal.tables.notes import quote
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Indices, Table


@dataclass(frozen=True)
class Dataset:
    """The rows that have a target. `row_numbers` gives their places in the table, from 1.

    `y` is a quantity, or the position of a class among `n_classes`.
    """

    inputs: Table
    y: NDArray[Any]
    row_numbers: Indices
    n_classes: int = 0
    weights: Floats | None = None
    groups: Indices | None = None
    times: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Indices | slice) -> Self:
        parts = {k: part for k, part in vars(self).items() if isinstance(part, Table | np.ndarray)}
        return replace(self, **{name: part[rows] for name, part in parts.items()})  # type: ignore[arg-type]

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def strata(self) -> Indices:
        """Each row's class. The rows of a quantity count as one."""
        return self.y if self.n_classes else np.zeros(len(self), np.intp)


def apply_schema(schema: Schema, table: Table, surprises: Surprises) -> Dataset:
    """New labelled rows, treated by frozen decisions."""
    if (name := schema.target.field.name) not in table.cells.columns:
        hint = suggestion(name, table.cells.columns) if table.cells.width else ""
        raise ValueError(f"Scoring needs the target column {quote(name)}. {hint}".strip())
    inputs = schema.parse(table, surprises)
    y = schema.target.parse(table.cells[name], surprises)
    return labelled(schema, table, inputs, y, surprises)


def labelled(
    schema: Schema, table: Table, inputs: Table, y: pl.Series, surprises: Surprises
) -> Dataset:
    """`inputs` and `y` are the parsed columns of `table`."""
    for values in (y, *inputs.cells):
        if values.dtype == pl.Float64 and values.count():
            largest = np.nanmax(np.abs(values.to_numpy()))
            limits.DIGITS.check(len(str(int(largest))), f"See column {quote(values.name)}.")
    rows = y.is_not_null().arg_true().to_numpy().astype(np.intp)
    if y.has_nulls():
        surprises.add("unlabelled", y.filter(y.is_null()))
        inputs, table = inputs[rows], table[rows] if schema.weight else table
    weights, n_classes = schema.parse_weights(table), len(schema.target.classes)
    return Dataset(inputs, y.drop_nulls().to_numpy(), rows + 1, n_classes, weights)
