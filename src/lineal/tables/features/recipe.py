"""The frozen way from typed columns to a matrix. It treats each row on its own."""

from collections.abc import Callable, Collection
from itertools import combinations_with_replacement
from math import comb

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from lineal.tables import limits
from lineal.tables.columns.fields import Field
from lineal.tables.columns.schema import Schema
from lineal.tables.features.assembly import Block, fill_dense, one_under_another, side_by_side
from lineal.tables.features.encoders import Category, Date, Feature, Number
from lineal.tables.features.sparse_encoders import Indexed, Prose
from lineal.tables.notes import Notes
from lineal.tables.surprises import Surprises
from lineal.tables.table import Matrix, Table

Encoder = Number | Category | Date | Prose

_CHUNK_ENTRIES = 1_000_000
# Past this many features for each column, most of a dense matrix would be zeros.
_DENSE_FEATURES_A_COLUMN = 5
_ALWAYS_DENSE_FEATURES = 32


class Recipe(Struct, frozen=True):
    encoders: tuple[Encoder, ...] = ()
    degree: int = 1
    indexed: Indexed | None = None

    def features(self) -> list[Feature]:
        if self.indexed is not None:
            return self.indexed.features()
        features = [feature for encoder in self.encoders for feature in encoder.features()]
        return features + [_product_feature(factors) for factors in self._products()]

    def matrix(self, inputs: Table, surprises: Surprises) -> Matrix:
        if self.indexed is not None:
            return self.indexed.encode(inputs.matrix, surprises)
        width, filled = len(self.features()), len(self.encoders) + len(self._products())
        limits.FEATURES.check(width)
        dense = width <= max(_ALWAYS_DENSE_FEATURES, _DENSE_FEATURES_A_COLUMN * filled)
        limits.MATRIX_ENTRIES.check(len(inputs) * (width if dense else filled))
        size = max(_CHUNK_ENTRIES // filled, 10_000)
        if not dense:
            chunks = (side_by_side(self._blocks(c, surprises), len(c)) for c in inputs.chunks(size))
            return one_under_another(chunks, width)
        matrix = np.zeros((len(inputs), width))
        for index, chunk in enumerate(inputs.chunks(size)):
            fill_dense(self._blocks(chunk, surprises), matrix[index * size : (index + 1) * size])
        return matrix

    def _blocks(self, inputs: Table, surprises: Surprises) -> list[Block]:
        columns = inputs.cells
        blocks = [b for each in self.encoders for b in each.encode(columns[each.column], surprises)]
        if products := self._products():
            numbers = {each.column: each.filled(columns[each.column]) for each in self._numbers()}
            blocks += [np.prod([numbers[name] for name in names], axis=0) for names in products]
        return blocks

    def _numbers(self) -> list[Number]:
        return [encoder for encoder in self.encoders if isinstance(encoder, Number)]

    def _products(self) -> list[tuple[str, ...]]:
        """The factors of each power and interaction. A power of a 0/1 column is that column."""
        numbers = self._numbers()
        names = [number.column for number in numbers]
        binary = [number.column for number in numbers if number.is_binary]
        return [
            factors
            for degree in range(2, self.degree + 1)
            for factors in combinations_with_replacement(names, degree)
            if all(factors.count(name) < 2 for name in binary)
        ]


def learn_recipe(
    schema: Schema,
    training: Table,
    notes: Notes,
    *,
    degree: int = 1,
    full_rank: bool = False,
    plain: Collection[str] = (),
    widen: Callable[[pl.Series], pl.Series] = lambda values: values,
) -> Recipe:
    """Learn medians, levels and vocabularies from the training rows, or a sample of them.

    `full_rank` suits a model without a penalty: each category gives up a reference level, and
    no number gets dummies. Those in `plain` never do. `widen` adds to a sample's column the
    values that the sample missed.
    """
    if degree > 1:
        numbers = sum(field.kind == "number" for field in schema.inputs)
        if not numbers:
            raise ValueError("--degree needs a table with number columns.")
        limits.POLYNOMIAL_FEATURES.check(comb(numbers + degree, degree), "Lower --degree.")
        notes.decide(f"powers and interactions of the numbers, to degree {degree}", "--degree")
    if training.matrix is not None:
        return Recipe(indexed=Indexed.learn(training.matrix))

    def learn(field: Field) -> Encoder:
        values = widen(training.cells[field.name])
        if field.kind == "number":
            number = Number.learn(values, with_steps=field.name not in plain)
            if full_rank and number.steps:
                notes.decide("integer codes: plain numbers", "--categorical", field.name)
            return replace(number, steps=()) if full_rank else number
        if field.kind == "text":
            return Prose.learn(values)
        return (Date if field.kind == "date" else Category).learn(values, reference=full_rank)

    encoders = tuple(map(learn, schema.inputs))
    for encoder in encoders:
        _note_treatment(encoder, notes)
    recipe = Recipe(encoders, degree)
    if not recipe.features():
        raise ValueError("No feature is left: no word or level stands in two training rows.")
    return recipe


def _note_treatment(encoder: Encoder, notes: Notes) -> None:
    if isinstance(encoder, Number) and encoder.steps:
        notes.decide(
            "integer codes: number and dummies", "--numeric, --categorical", encoder.column
        )
    if isinstance(encoder, Number) and encoder.has_gaps:
        notes.decide("gaps get the median and an indicator", "--na", encoder.column)
    if isinstance(encoder, Category) and encoder.has_gaps:
        notes.decide("missing is a level of its own", "--na, --not-na", encoder.column)
    if isinstance(encoder, Date):
        notes.decide(", ".join(["date: trend", *encoder.cycles]), "--drop", encoder.column)


def _product_feature(factors: tuple[str, ...]) -> Feature:
    powers = {name: factors.count(name) for name in factors}
    name = " × ".join(name if power == 1 else f"{name}^{power}" for name, power in powers.items())
    return Feature(name, " × ".join(powers), standardize=True)
