"""The result of `fit_table`: a model that takes tables."""

import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
from numpy.typing import NDArray

from lineal.inference import Summary
from lineal.study.design import Assessment
from lineal.study.fingerprint import are_same_rows, fingerprint_of
from lineal.study.records import Evaluation, HeldOut, Outputs, Study
from lineal.study.scores import constant_outputs, score
from lineal.study.streamed import wants_streaming
from lineal.study.training import outputs_of
from lineal.tables.columns.dataset import apply_schema
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
from lineal.tables.files.parts import stacked
from lineal.tables.files.sources import Source
from lineal.tables.names import distinct_names, find_column
from lineal.tables.notes import Notes, quote
from lineal.tables.options import ReadOptions
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Table

if TYPE_CHECKING:
    from lineal.study.diagnosis import Diagnosis

_CHUNK_ROWS = 100_000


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
    diagnosis: "Diagnosis | None" = None  # for a report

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
        """One prediction for each row, in order."""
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
        """The same a few rows at a time, where the table is streamed."""
        given = [id] if isinstance(id, str) else id
        for ids, outputs in self._answers(table, given, options, notes, verbose):
            own = self.prediction_frame(outputs)
            names = distinct_names([*own.columns, *ids.columns])[own.width :]
            yield pl.DataFrame([*map(pl.Series.alias, ids, names), *own])

    def evaluate(self, table: Source, *, verbose: bool = False, **reading: Any) -> Evaluation:
        """Scores on labelled rows."""
        notes, options = Notes(), ReadOptions(**reading)
        if wants_streaming(table, options):
            from lineal.study.streamed.answers import assess_streamed

            schema, found, surprises = assess_streamed(self, table, options, notes, verbose)
        else:
            schema, found, surprises = self._assess(table, options, notes)
        if self.schema.weight and not schema.weight:
            notes.warn(f"There is no column {quote(self.schema.weight.name)}, so rows weigh alike.")
        if are_same_rows(found.fingerprint, self.fingerprint):
            notes.warn(
                "These are the rows that the model was trained on, so the scores flatter it. "
                "The held-out scores from `lineal fit` are the fair ones."
            )
        return Evaluation(
            task=self.study.task,
            target=self.study.target,
            rows=found.test_rows,
            test=found.scores,
            intervals=found.intervals,
            baseline=found.baseline,
            decisions=notes.merged_decisions(),
            warnings=notes.warnings + surprises.warnings(),
        )

    def answer_chunk(self, schema: Schema, chunk: Table) -> tuple[Outputs, Surprises]:
        """The answers for one chunk of cells. It needs nothing from any other chunk."""
        surprises = Surprises()
        X = self.recipe.matrix(schema.parse(chunk, surprises), surprises)
        return outputs_of(self.estimator, X, len(self.study.classes)), surprises

    def prediction_frame(self, outputs: Outputs) -> pl.DataFrame:
        if not (classes := self.study.classes):
            return pl.DataFrame({"prediction": outputs.predicted})
        columns = {
            "prediction": pl.Series(classes, dtype=pl.Enum(classes)).gather(outputs.predicted)
        }
        if outputs.probabilities is not None:
            names = (f"probability_{label}" for label in classes)
            columns |= zip(names, map(pl.Series, outputs.probabilities.T), strict=True)
        return pl.DataFrame(columns)

    def id_columns(self, given: Sequence[str], columns: list[str]) -> list[str]:
        wanted = given or [name for name in self.ids if name in columns]
        return list(dict.fromkeys(find_column(name, columns, "--id") for name in wanted))

    def _assess(
        self, source: Source, options: ReadOptions, notes: Notes
    ) -> tuple[Schema, Assessment, Surprises]:
        surprises = Surprises()
        table, schema = self.schema.read(source, options, notes)
        data = apply_schema(schema, table, surprises, notes)
        X = self.recipe.matrix(data.inputs, surprises)
        found = Assessment(
            *score(data, outputs_of(self.estimator, X, len(self.study.classes))),
            baseline=score(data, constant_outputs(self.constant, len(data)))[0],
            test_rows=len(data),
            constant=self.constant,
            fingerprint=fingerprint_of(X, data),
        )
        return schema, found, surprises

    def _answers(
        self, source: Source, ids: Sequence[str], options: ReadOptions, notes: Notes, verbose: bool
    ) -> Iterator[tuple[pl.DataFrame, Outputs]]:
        """The id columns and the answers, for one run of rows after another."""
        if wants_streaming(source, options):
            from lineal.study.streamed.answers import answer_streamed

            yield from answer_streamed(self, source, ids, options, notes, verbose)
            return
        table, schema = self.schema.read(source, options, notes)
        names = self.id_columns(ids, table.cells.columns)
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            answers = pool.map(partial(self.answer_chunk, schema), table.chunks(_CHUNK_ROWS))
            outputs, surprises = zip(*answers, strict=True)
        notes.warnings += sum(surprises, Surprises()).warnings()
        yield pl.DataFrame([table.cells[name] for name in names]), Outputs.join(list(outputs))

    def _warned_outputs(self, source: Source, reading: dict[str, Any]) -> Outputs:
        notes = Notes()
        answers = self._answers(source, (), ReadOptions(**reading), notes, verbose=False)
        outputs = Outputs.join([outputs for _, outputs in answers])
        for warning in notes.warnings:
            warnings.warn(warning, stacklevel=3)
        return outputs
