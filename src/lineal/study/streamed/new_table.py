"""A fitted model's frozen decisions, applied to a table in pieces."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from lineal.study.labelled import Labelled, Scorable
from lineal.study.streamed.jobs import Jobs
from lineal.study.streamed.scores import LabelledStream, sampled_examples
from lineal.study.streamed.stream import open_stream
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
from lineal.tables.files.sources import Source
from lineal.tables.notes import Notes
from lineal.tables.options import ReadOptions

_Result = TypeVar("_Result")


class NewStream:
    """A `NewTable` in pieces.

    Opening reads every part once, so each is known to be sound before the first answer, and all
    share one set of conventions.
    """

    def __init__(
        self, schema: Schema, source: Source, options: ReadOptions, jobs: Jobs, notes: Notes
    ) -> None:
        stream = open_stream(source, schema.reading(options), jobs, notes)
        evidence, self.schema = schema.adopt(stream.evidence, options, notes)
        self.columns, self.skipped = evidence.cells.columns, stream.skipped
        self._jobs, self._stream = jobs, stream

    def map(self, function: Callable[..., _Result], *args: Any) -> Iterator[_Result]:
        chains = [chain.then(function, *args) for chain in self._stream.chains(self.columns)]
        with self._jobs.phase("Predicting"):
            yield from self._jobs.in_turn(chains)

    def labelled(self, recipe: Recipe) -> Scorable:
        chains = self._stream.chains(self.columns)
        pieces = [chain.then(Labelled.of, self.schema, recipe) for chain in chains]
        sample = sampled_examples(self._stream.sample.named(self.columns), self.schema, recipe)
        return LabelledStream(pieces, sample, self._jobs)
