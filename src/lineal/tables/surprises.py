"""Counts of the cells that could not be taken at face value. Those of two chunks add up."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from lineal.tables.notes import count, quote

_MESSAGES = {
    "number": "{cells} with no readable number, such as {example}, taken as missing",
    "date": "{cells} with no readable date, such as {example}, taken as missing",
    "missing": "{cells} missing where training had none, filled with the median",
    "unseen": "{cells} with a level not seen in training, such as {example}",
    "far": "{cells} far outside the training range, such as {example}",
    "wide": "{cells} past the model's last index, such as index {example}, ignored",
}


@dataclass
class Surprises:
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str], object] = field(default_factory=dict)

    def add(self, kind: str, cells: pl.Series) -> None:
        """Count these cells, which come from the column that the series is named after."""
        if not cells.is_empty():
            self.counts[cells.name, kind] += len(cells)
            self.examples.setdefault((cells.name, kind), cells[0])

    def __add__(self, other: "Surprises") -> "Surprises":
        return Surprises(self.counts + other.counts, other.examples | self.examples)

    def warnings(self) -> list[str]:
        return [
            f"Left out {count(cells, 'row')} whose target is missing."
            if kind == "unlabelled"
            else f"Column {quote(column)}: {self._describe(column, kind)}."
            for (column, kind), cells in self.counts.items()
        ]

    def _describe(self, column: str, kind: str) -> str:
        cells, example = self.counts[column, kind], self.examples[column, kind]
        return _MESSAGES[kind].format(cells=count(cells, "value"), example=quote(example))
