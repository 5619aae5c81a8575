"""The result of `fit_table`: a model that takes tables."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
from numpy.typing import NDArray

from lineal.inference import Summary
from lineal.study.fingerprint import are_same_rows, fingerprint_of
from lineal.study.records import Evaluation, HeldOut, Outputs, Study
from lineal.study.scores import constant_outputs, score
from lineal.study.training import outputs_of
from lineal.tables.columns.dataset import apply_schema
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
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
        cells, outputs = self._read_and_predict(table, ReadOptions(**reading), notes)
        wanted = ([id] if isinstance(id, str) else id) or [
            n for n in self.ids if n in cells.columns
        ]
        ids = [cells[find_column(name, cells.columns, "--id")] for name in wanted]
        own = self.prediction_frame(outputs)
        names = distinct_names([*own.columns, *(column.name for column in ids)])[own.width :]
        return Predictions(pl.DataFrame([*map(pl.Series.alias, ids, names), *own]), notes)

    def evaluate(self, table: Source, **reading: Any) -> Evaluation:
        """Scores on labelled rows."""
        notes, surprises = Notes(), Surprises()
        read, schema = self.schema.read(table, ReadOptions(**reading), notes)
        data = apply_schema(schema, read, surprises, notes)
        if self.schema.weight and not schema.weight:
            notes.warn(f"There is no column {quote(self.schema.weight.name)}, so rows weigh alike.")
        X = self.recipe.matrix(data.inputs, surprises)
        if are_same_rows(fingerprint_of(X, data), self.fingerprint):
            notes.warn(
                "These are the rows that the model was trained on, so the scores flatter it. "
                "The held-out scores from `lineal fit` are the fair ones."
            )
        scores, intervals = score(data, outputs_of(self.estimator, X, len(self.study.classes)))
        return Evaluation(
            task=self.study.task,
            target=self.study.target,
            rows=len(data),
            test=scores,
            intervals=intervals,
            baseline=score(data, constant_outputs(self.constant, len(data)))[0],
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

    def _read_and_predict(
        self, source: Source, options: ReadOptions, notes: Notes
    ) -> tuple[pl.DataFrame, Outputs]:
        table, schema = self.schema.read(source, options, notes)
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            answers = pool.map(partial(self.answer_chunk, schema), table.chunks(_CHUNK_ROWS))
            outputs, surprises = zip(*answers, strict=True)
        notes.warnings += sum(surprises, Surprises()).warnings()
        return table.cells, Outputs.join(list(outputs))

    def _warned_outputs(self, source: Source, reading: dict[str, Any]) -> Outputs:
        notes = Notes()
        _, outputs = self._read_and_predict(source, ReadOptions(**reading), notes)
        for warning in notes.warnings:
            warnings.warn(warning, stacklevel=3)
        return outputs
