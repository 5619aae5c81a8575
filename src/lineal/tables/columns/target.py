"""The column to predict: a quantity, or one of several classes."""

import re
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from lineal.tables import limits
from lineal.tables.columns.fields import Field
from lineal.tables.columns.roles import is_whole
from lineal.tables.columns.syntax import Column
from lineal.tables.names import fold
from lineal.tables.notes import Notes, count, listing, quote
from lineal.tables.options import TableOptions
from lineal.tables.surprises import Surprises
from lineal.tables.values.cells import folded
from lineal.tables.values.missing import Missing
from lineal.tables.values.words import levels_of, parse_levels, positions_in

_YES = {"1", "yes", "y", "true", "t", "positive", "pos", "예", "네", "양성"}
_NO = {"0", "no", "n", "false", "f", "negative", "neg", "아니오", "아니요", "음성"}


class Target(Struct, frozen=True):
    """`classes` is empty for regression. Of two classes, the second is the positive one."""

    field: Field
    missing: Missing
    classes: tuple[str, ...] = ()

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    def parse(self, cells: pl.Series, surprises: Surprises) -> pl.Series:
        """The quantity, or the position of the class, with null where it is missing."""
        values = self.field.parse(cells, self.missing, surprises)
        if not self.classes:
            return values
        labels = _labels(cells, values, self.missing)
        positions = positions_in(labels, list(self.classes))
        if unknown := labels.filter(positions == -1).unique(maintain_order=True).to_list():
            raise ValueError(
                f"Column {quote(self.field.name)} holds {listing(unknown)}, but the model's "
                f"classes are spelt {listing(self.classes)}."
            )
        return positions

    def position_of(self, label: str, flag: str) -> int:
        keys = folded(pl.Series([*self.classes, label])).to_list()
        if keys[-1] not in keys[:-1]:
            raise ValueError(f"{flag}: no class {quote(label)} among {listing(self.classes)}.")
        return int(keys.index(keys[-1]))

    def typed_classes(self) -> NDArray[Any]:
        """The classes as integers, floats or booleans if that is what they are, or else as text."""
        labels = pl.Series(self.classes)
        if set(map(fold, self.classes)) == {"true", "false"}:
            return np.array([fold(label) == "true" for label in self.classes])
        are_numbers = (
            self.field.kind == "number" or labels.str.contains(r"^(0|-?[1-9]\d{0,17})$").all()
        )
        for dtype in (pl.Int64, pl.Float64) if are_numbers else ():
            if not (numbers := labels.cast(dtype, strict=False)).has_nulls():
                return numbers.to_numpy()
        return np.array(self.classes, dtype=object)


def settle_target(
    column: Column, cells: pl.Series, options: TableOptions, missing: Missing, notes: Notes
) -> Target:
    field, values = column
    if field.kind == "date":
        raise ValueError(
            f"The target {quote(field.name)} holds dates. If they are numbers, pass --numeric."
        )
    if field.kind == "number" and not _classifies(values, options, notes):
        if values.count() and values.min() == values.max():
            raise ValueError(f"The target {quote(field.name)} is {values.min()!r} in every row.")
        return Target(field, missing)
    if field.kind != "number":
        field = Field(field.name, "category")
        missing = _with_bare_na(parse_levels(cells, missing), missing, notes)
        values = parse_levels(cells, missing)
    labels = _labels(cells, values, missing)
    classes = levels_of(labels).to_list()
    _check_classes(field.name, classes, labels.count())
    target = Target(field, missing, tuple(classes))
    if len(classes) > 2 and options.positive is not None:
        raise ValueError(f"--positive needs two classes, and the target has {len(classes)}.")
    if len(classes) > 2:
        return target
    if options.positive is None:
        positive = _likely_positive(labels, numeric=field.kind == "number")
    else:
        positive = target.position_of(options.positive, "--positive")
    notes.decide(f"the positive class is {quote(classes[positive])}", "--positive")
    return replace(target, classes=(classes[1 - positive], classes[positive]))


def _labels(cells: pl.Series, values: pl.Series, missing: Missing) -> pl.Series:
    """Classes that are numbers keep the file's own spelling."""
    if isinstance(values.dtype, pl.Enum):
        return values
    return parse_levels(cells.cast(pl.String).set(values.is_null(), None), missing)


def _classifies(values: pl.Series, options: TableOptions, notes: Notes) -> bool:
    if options.task is not None:
        return options.task == "classification"
    distinct = values.drop_nulls().n_unique()
    if distinct == 2 or options.positive is not None:
        return True
    if 2 < distinct <= 10 and is_whole(values):
        notes.warn(
            f"The target has only {distinct} whole values and is treated as a quantity. "
            "If they are classes, pass --task classification."
        )
    return False


def _with_bare_na(labels: pl.Series, missing: Missing, notes: Notes) -> Missing:
    """`NA` is a class only beside other codes in capitals, such as EU and APAC."""
    levels = levels_of(labels).to_list()
    if "NA" not in levels or "na" in map(fold, missing.real):
        return missing
    codes = [level for level in levels if re.fullmatch("[A-Z]{2,5}", level)]
    if len(codes) == len(levels) and not _YES.intersection(map(fold, levels)):
        notes.decide("'NA' is a class", "--na")
        return missing
    notes.decide("'NA' in the target means missing", "--not-na")
    return replace(missing, extra=(*missing.extra, "NA"))


def _check_classes(name: str, classes: list[str], rows: int) -> None:
    if len(classes) < 2:
        found = f"only one class, {quote(classes[0])}" if classes else "no values"
        raise ValueError(f"The target {quote(name)} has {found}.")
    advice = (
        f"The target {quote(name)} has {count(len(classes), 'distinct value')} in "
        f"{count(rows, 'row')}: {listing(classes, 3)}. For a quantity, pass --task regression."
    )
    limits.CLASSES.check(len(classes), advice)
    if len(classes) > max(rows / 2, 2):
        raise ValueError(advice)


def _likely_positive(labels: pl.Series, numeric: bool) -> int:
    """The larger number, the word for yes, or else the rarer class."""
    first, second = levels_of(labels)
    if numeric or fold(second) in _YES or fold(first) in _NO - {"f"}:
        return 1
    if fold(first) in _YES or fold(second) in _NO - {"f"}:
        return 0
    return int((labels == second).sum() <= (labels == first).sum())
