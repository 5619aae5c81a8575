"""From a table to the matrices and folds that any candidate is trained and tested on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from lineal.study.families import implied_task
from lineal.study.fingerprint import are_same_rows, fingerprint_of
from lineal.study.leaks import find_leak
from lineal.study.options import Options
from lineal.study.records import Intervals, Outputs, Scores
from lineal.study.scores import constant_of, constant_outputs, score
from lineal.study.splits import (
    Split,
    check_rows,
    check_sizes,
    class_sizes,
    describe_split,
    hold_out,
    make_folds,
)
from lineal.tables.columns.dataset import Dataset, apply_schema, prepare
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe, learn_recipe
from lineal.tables.files.sources import Source, read_table
from lineal.tables.names import is_position, match_names
from lineal.tables.notes import Notes, listing, quote
from lineal.tables.surprises import Surprises
from lineal.tables.table import Indices, Matrix, Table


@dataclass(frozen=True)
class Rows:
    """A matrix of features, with the target and weights of its rows."""

    X: Matrix
    data: Dataset


class Assessment(NamedTuple):
    """Scores on the test rows, and the baseline's prediction and the fingerprint of all rows."""

    scores: Scores
    intervals: Intervals
    baseline: Scores
    test_rows: int
    constant: list[float]
    fingerprint: list[float]


@dataclass(frozen=True)
class Design:
    """`whole` is what the saved model is fitted to: `train`, and `test` unless it came apart."""

    recipe: Recipe
    whole: Rows
    train: Rows
    test: Rows
    folds: list[Split]
    split: str

    @property
    def whole_X(self) -> Any:
        """What estimators are given, here and below."""
        return self.whole.X

    @property
    def train_X(self) -> Any:
        return self.train.X

    @property
    def cv(self) -> Any:
        return self.folds

    @property
    def n_folds(self) -> int:
        return len(self.folds)

    def training_variance(self) -> float:
        return float(np.cov(self.train.data.y, aweights=self.train.data.weights, ddof=0))

    def assess(self, model: Any, outputs: Outputs, n_classes: int, notes: Notes) -> Assessment:
        """Score the model of the training rows, whose `outputs` are for `test`."""
        test, whole = self.test.data, self.whole
        guess = constant_outputs(constant_of(self.train.data, n_classes), len(test))
        return Assessment(
            *score(test, outputs),
            baseline=score(test, guess)[0],
            test_rows=len(test),
            constant=constant_of(whole.data, n_classes),
            fingerprint=fingerprint_of(whole.X, whole.data),
        )


def table_hints(options: Options) -> list[str]:
    """Names that the table is known to hold."""
    target = str(options.target or "first")
    return [] if is_position(target) else [target]


def read_dataset(source: Source, options: Options, notes: Notes) -> tuple[Schema, Dataset]:
    options = replace(options, task=implied_task(options))
    table = read_table(source, options, notes, table_hints(options))
    check_rows(len(table))  # in a handful of rows, every column looks like an identifier
    schema, data = prepare(table, options, notes)
    n_classes = len(schema.target.classes)
    check_sizes(class_sizes(data, n_classes), bool(n_classes))
    return schema, data


def make_design(
    schema: Schema,
    data: Dataset,
    test_source: Source | None,
    options: Options,
    notes: Notes,
    *,
    full_rank: bool = False,
) -> Design:
    """Hold out the test rows, then learn everything else from the rows that are left."""
    classify = bool(schema.target.classes)
    n_train = len(data)
    if test_source is None:
        train, test = hold_out(data, options, classify)
        # With the training rows first, both parts are views of one matrix.
        data, n_train = data[np.concatenate([train, test])], len(train)
    training = data[:n_train]
    sizes = class_sizes(training, len(schema.target.classes))
    check_training_rows(schema, training, sizes, options, notes)
    recipe = recipe_for(schema, training, options, notes, full_rank)
    whole = _rows(recipe, data, Surprises())
    if test_source is None:
        tested, split = _part(whole, n_train, len(data)), describe_split(data, classify)
    else:
        tested, split = _test_file(schema, recipe, test_source, options, notes), "a separate file"
        if are_same_rows(*(fingerprint_of(rows.X, rows.data) for rows in (whole, tested))):
            notes.warn("The test file holds the training rows, so the scores flatter the model.")
    folds = make_folds(training, options, classify)
    return Design(recipe, whole, _part(whole, 0, n_train), tested, folds, split)


def recipe_for(
    schema: Schema,
    training: Dataset,
    options: Options,
    notes: Notes,
    full_rank: bool,
    widen: Callable[[pl.Series], pl.Series] = lambda values: values,
) -> Recipe:
    names = [field.name for field in schema.inputs]
    plain = frozenset(match_names(options.numeric, names).values())
    return learn_recipe(
        schema,
        training.inputs,
        notes,
        degree=options.degree,
        full_rank=full_rank,
        plain=plain,
        widen=widen,
    )


def check_training_rows(
    schema: Schema, training: Dataset, sizes: Indices, options: Options, notes: Notes
) -> None:
    """`training` may be a sample, but `sizes` counts all the training rows of each class."""
    classes = schema.target.classes
    if classes:
        if np.count_nonzero(sizes) < 2:
            raise ValueError("The training rows hold one class only. See --time and --group.")
        if rare := [label for label, size in zip(classes, sizes, strict=True) if size < 3]:
            notes.warn(f"Fewer than 3 training rows have the class {listing(rare)}.")
    if leak := find_leak(training, bool(classes), options.seed):
        notes.warn(leak)
    dates = [field.name for field in schema.inputs if field.kind == "date"]
    if dates and not (options.time or options.group):
        notes.warn(
            f"Rows are split at random. To score a forecast, pass --time {quote(dates[0])}, "
            "which holds out the latest rows."
        )


def _rows(recipe: Recipe, data: Dataset, surprises: Surprises) -> Rows:
    """The typed columns are let go here: the matrix replaces them."""
    return Rows(recipe.matrix(data.inputs, surprises), replace(data, inputs=Table()))


def _part(rows: Rows, start: int, stop: int) -> Rows:
    X, data = rows.X, rows.data[start:stop]
    if isinstance(X, np.ndarray):
        return Rows(X[start:stop], data)
    # Slicing a CSR matrix would copy it.
    entries, starts = slice(X.indptr[start], X.indptr[stop]), X.indptr[start : stop + 1]
    parts = (X.data[entries], X.indices[entries], starts - starts[0])
    return Rows(sparse.csr_array(parts, shape=(stop - start, X.shape[1])), data)


def _test_file(
    schema: Schema, recipe: Recipe, source: Source, options: Options, notes: Notes
) -> Rows:
    own, surprises = Notes(), Surprises()
    # A sheet or header row that was named for the training file says nothing about this one.
    table, schema = schema.read(source, replace(options, sheet=None, header_row=None), own)
    rows = _rows(recipe, apply_schema(schema, table, surprises, own), surprises)
    for warning in own.warnings + surprises.warnings():
        notes.warn(f"In the test file: {warning}")
    for decision in own.decisions:
        if decision not in notes.decisions:
            notes.decide(f"in the test file: {decision.text}")
    return rows
