"""The frozen syntax of a table: it turns the cells of any chunk of rows into typed values."""

import dataclasses
from typing import Self

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from lineal.tables.columns.fields import Field
from lineal.tables.columns.syntax import settle_conventions
from lineal.tables.columns.target import Target
from lineal.tables.files.formats import Reading
from lineal.tables.names import by_position, match_names, suggestion
from lineal.tables.notes import Notes, listing, quote
from lineal.tables.options import ReadOptions
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Table
from lineal.tables.values.missing import Missing


class Schema(Struct, frozen=True):
    fields: tuple[Field, ...]  # every column but the target; none for a LIBSVM file
    target: Target
    missing: Missing
    weight: Field | None = None
    separator: str | None = None  # of the training file

    @property
    def inputs(self) -> list[Field]:
        return [field for field in self.fields if field.kind != "dropped"]

    def reading(self, options: ReadOptions) -> Reading:
        """How to read a new table, which must have this schema's inputs."""
        needed = [field.name for field in self.inputs]
        return Reading(options, needed, needed[0] if len(needed) == 1 else None)

    def adopt(self, table: Table, options: ReadOptions, notes: Notes) -> tuple[Table, Self]:
        """A new table under this schema's names, and the schema in that table's conventions."""
        names = [field.name for field in (*self.fields, self.target.field)]
        if (table.matrix is None) != bool(self.fields):
            kind = "a table of named columns" if self.fields else "a LIBSVM file"
            raise ValueError(f"The model was trained on {kind}, and this is not one.")
        if table.matrix is None:
            table = dataclasses.replace(table, cells=self._renamed(table.cells, names))
        return table, self._in_conventions_of(table, options, notes)

    def parse(self, table: Table, surprises: Surprises) -> Table:
        values = [f.parse(table.cells[f.name], self.missing, surprises) for f in self.inputs]
        return Table(pl.DataFrame(values), matrix=table.matrix)

    def _renamed(self, cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
        positions = [by_position(index) for index in range(len(names))]
        if set(names) == set(positions) and cells.columns == positions[:-1]:
            # Without a header, a table one column short is one without the target.
            names_left = [field.name for field in self.fields]
            return cells.rename(dict(zip(cells.columns, names_left, strict=True)))
        spellings = match_names(names, cells.columns)
        if absent := [field.name for field in self.inputs if field.name not in spellings]:
            unused = [name for name in cells.columns if name not in spellings.values()]
            hint = suggestion(absent[0], unused).replace("The", "The other", 1) if unused else ""
            raise ValueError(
                f"The model needs the missing column {listing(absent)}. {hint}".strip()
            )
        return cells.rename({spelling: name for name, spelling in spellings.items()})

    def _in_conventions_of(self, table: Table, options: ReadOptions, notes: Notes) -> Self:
        fields = [*self.inputs, self.target.field, *filter(None, [self.weight])]
        present = set(table.cells.columns)
        fields = [field for field in fields if field.name in present]
        if table.separator != self.separator:
            fields = [_resaved(field, table) for field in fields]
        codes = Missing(tuple(options.na)).given_codes()
        settled = {
            field.name: replace(
                field, codes=(*field.codes, *codes) if field.kind == "number" else ()
            )
            for field in settle_conventions(table, fields, options, notes, trained=True)
        }
        target = replace(
            self.target,
            field=settled.get(self.target.field.name, self.target.field),
            missing=self.target.missing.with_options(options),
        )
        return replace(
            self,
            fields=tuple(f if f.kind == "dropped" else settled[f.name] for f in self.fields),
            target=target,
            missing=self.missing.with_options(options),
            weight=self.weight and settled.get(self.weight.name),
        )

    def parse_weights(self, table: Table) -> Floats | None:
        if self.weight is None:
            return None
        cells = table.cells[self.weight.name]
        weights, _ = self.weight.read(cells, self.missing)
        if len(bad := cells.filter((weights < 0).fill_null(True))):
            found = "an empty cell" if bad[0] is None else quote(bad[0])
            raise ValueError(f"Weights are numbers from 0 up, but {quote(cells.name)} has {found}.")
        return weights.to_numpy()


def _resaved(field: Field, table: Table) -> Field:
    """A decimal comma does not survive into a comma-separated file, a sheet or a frame."""
    if field.decimal == "." or table.separator not in (",", None):
        return field
    is_text = (
        table.separator is None and table.cells[field.name].cast(pl.String).str.contains(",").any()
    )
    return field if is_text else replace(field, decimal=".")
