"""The result of `fit_table`: a model that takes tables."""

import warnings
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lineal.inference import Summary
from lineal.study.examples import are_same_rows, outputs_of
from lineal.study.new_table import open_labelled, open_table
from lineal.study.records import Evaluation, HeldOut, Outputs, Study
from lineal.study.streamed import jobs_for
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
from lineal.tables.files.parts import stacked
from lineal.tables.files.sources import Source
from lineal.tables.names import distinct_names, find_column
from lineal.tables.notes import Notes, count
from lineal.tables.options import ReadOptions
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Indices, Table


class _Batch(NamedTuple):
    """A run of rows: their id columns and answers, and the `Table.skipped` among them."""

    ids: pl.DataFrame
    outputs: Outputs
    skipped: Indices


class Predictions(NamedTuple):
    frame: pl.DataFrame
    notes: Notes


@dataclass(frozen=True, repr=False, eq=False)
class TableModel:
    """Frozen column decisions, the fitted estimator and the record of how it scored.

    Every method takes a path or a pandas or polars frame, and the reading options of
    `fit_table`, such as `encoding` and `sheet`.
    """

    schema: Schema
    recipe: Recipe
    estimator: Any
    study: Study
    constant: list[float]  # the baseline's prediction
    fingerprint: list[float]  # of the training rows
    ids: list[str] = field(default_factory=list)
    held_out: HeldOut | None = None
    summary: Summary | None = None  # for a model without a penalty

    def __repr__(self) -> str:
        study = self.study
        return f"<TableModel: {study.model} for {study.target!r}, {study.rows:,} rows>"

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of the columns of `predict_proba`."""
        return self.schema.target.typed_classes()

    @property
    def feature_names(self) -> list[str]:
        """A name for each column of `estimator.coef_`."""
        return [feature.name for feature in self.recipe.features()]

    def predict(self, table: Source, **reading: Any) -> NDArray[Any]:
        """One prediction for each row of data, in order."""
        predicted = self._warned_outputs(table, reading).predicted
        return self.classes_[predicted] if self.study.classes else predicted

    def predict_proba(self, table: Source, **reading: Any) -> Floats:
        if (probabilities := self._warned_outputs(table, reading).probabilities) is None:
            raise ValueError(f"A {self.study.model} model gives no probabilities.")
        return probabilities

    def predictions(self, table: Source, *, id: Sequence[str] = (), **reading: Any) -> Predictions:
        """What `lineal predict` writes: the ids, `prediction`, then each class's probability."""
        notes = Notes()
        batches = self.prediction_batches(table, id, ReadOptions(**reading), notes)
        return Predictions(stacked(list(batches)), notes)

    def prediction_batches(
        self,
        table: Source,
        id: Sequence[str],
        options: ReadOptions,
        notes: Notes,
        verbose: bool = False,
    ) -> Generator[pl.DataFrame, None, None]:
        """The same, a run of rows at a time."""
        given = [id] if isinstance(id, str) else id
        for batch in self._batches(table, given, options, notes, verbose):
            yield _as_frame(batch, self.study.classes)

    def evaluate(self, table: Source, *, verbose: bool = False, **reading: Any) -> Evaluation:
        """Scores on labelled rows."""
        notes, options = Notes(), ReadOptions(**reading)
        with jobs_for(table, options, verbose) as jobs:
            rows = open_labelled(self.schema, self.recipe, table, options, jobs, notes)
            found = rows.assess(self.estimator, self.constant)
        if are_same_rows(found.fingerprint, self.fingerprint):
            notes.warn(
                "These are the rows that the model was trained on, so the scores flatter it. "
                "The held-out scores from `lineal fit` are the fair ones."
            )
        return Evaluation(
            task=self.study.task,
            target=self.study.target,
            rows=found.rows,
            test=found.scores,
            intervals=found.intervals,
            baseline=found.baseline,
            decisions=notes.merged_decisions(),
            warnings=notes.warnings + found.surprises.warnings(),
        )

    def _batches(
        self, source: Source, ids: Sequence[str], options: ReadOptions, notes: Notes, verbose: bool
    ) -> Iterator[_Batch]:
        surprises, start = Surprises(), 0
        with jobs_for(source, options, verbose) as jobs:
            table = open_table(self.schema, source, options, jobs, notes)
            wanted = ids or [name for name in self.ids if name in table.columns]
            names = list(dict.fromkeys(find_column(name, table.columns, "--id") for name in wanted))
            answers = table.map(_answer, table.schema, self.recipe, self.estimator, names)
            for cells, outputs, own in answers:
                stop = start + len(outputs.predicted)
                skipped = table.skipped[(table.skipped >= start) & (table.skipped < stop)]
                yield _Batch(cells, outputs, skipped - start)
                surprises, start = surprises + own, stop
        notes.warnings += surprises.warnings()

    def _warned_outputs(self, source: Source, reading: dict[str, Any]) -> Outputs:
        notes = Notes()
        batches = list(self._batches(source, (), ReadOptions(**reading), notes, verbose=False))
        if skipped := sum(len(batch.skipped) for batch in batches):
            notes.warn(
                f"No answer for {count(skipped, 'row')} without data, so later answers move up. "
                "`predictions` keeps every row in its place."
            )
        for warning in notes.warnings:
            warnings.warn(warning, stacklevel=3)
        return Outputs.join([batch.outputs for batch in batches])


def _answer(
    chunk: Table, schema: Schema, recipe: Recipe, estimator: Any, ids: list[str]
) -> tuple[pl.DataFrame, Outputs, Surprises]:
    surprises = Surprises()
    X = recipe.matrix(schema.parse(chunk, surprises), surprises)
    outputs = outputs_of(estimator, X, len(schema.target.classes))
    return pl.DataFrame([chunk.cells[name] for name in ids]), outputs, surprises


def _as_frame(batch: _Batch, classes: list[str]) -> pl.DataFrame:
    """A skipped row is all null, so that each answer stays level with its row of the table."""
    ids, outputs, skipped = batch
    predicted = pl.Series(outputs.predicted)
    if classes:
        predicted = pl.Series(classes, dtype=pl.Enum(classes)).gather(predicted)
    own = {"prediction": predicted}
    if outputs.probabilities is not None:
        labels = (f"probability_{label}" for label in classes)
        own |= zip(labels, map(pl.Series, outputs.probabilities.T), strict=True)
    names = distinct_names([*own, *ids.columns])[len(own) :]
    frame = pl.DataFrame(dict(zip(names, ids, strict=True)) | own)
    if not len(skipped):
        return frame
    rows = pl.Series(np.insert(np.arange(frame.height), skipped, -1)).replace(-1, None)
    return frame.select(pl.all().gather(rows))
