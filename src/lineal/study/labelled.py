"""Rows with a target, on which a model is scored beside a constant prediction."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

from lineal.study.examples import Examples
from lineal.study.records import Intervals, Scores
from lineal.study.scores import constant_outputs, score, score_with_intervals
from lineal.tables.columns.dataset import apply_schema
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Table


class Assessment(NamedTuple):
    """`fingerprint` and `surprises` are those of the whole table, of which `rows` were scored."""

    scores: Scores
    intervals: Intervals
    baseline: Scores
    rows: int
    fingerprint: Floats
    surprises: Surprises


class Scorable(Protocol):
    """Labelled rows, in memory or streamed."""

    @property
    def sample(self) -> Examples:
        """The rows to be scored, or a random part of them."""

    def assess(self, model: Any, constant: list[float]) -> Assessment: ...


@dataclass(frozen=True)
class Labelled:
    """Rows in memory, of which those from `first_test` on are scored."""

    rows: Examples
    first_test: int = 0
    surprises: Surprises = field(default_factory=Surprises)

    @classmethod
    def of(cls, table: Table, schema: Schema, recipe: Recipe) -> Self:
        surprises = Surprises()
        data = apply_schema(schema, table, surprises)
        return cls(Examples.of(recipe, data, surprises), surprises=surprises)

    @property
    def sample(self) -> Examples:
        return self.rows.view(self.first_test, len(self.rows))

    def assess(self, model: Any, constant: list[float]) -> Assessment:
        test = self.sample
        return Assessment(
            *score_with_intervals(test.data, test.outputs(model)),
            baseline=score(test.data, constant_outputs(constant, len(test))),
            rows=len(test),
            fingerprint=self.rows.fingerprint(),
            surprises=self.surprises,
        )
