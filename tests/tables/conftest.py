from types import SimpleNamespace

import pytest

from lineal.tables.columns.syntax import settle_syntax
from lineal.tables.files.formats import Reading
from lineal.tables.files.sources import read_table
from lineal.tables.notes import Notes
from lineal.tables.options import ReadOptions
from lineal.tables.surprises import Surprises
from lineal.tables.values.missing import Missing
from lineal.tables.values.words import parse_levels


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Save text or bytes as a file, and read back its typed values and what was said of them."""
    path = tmp_path_factory.mktemp("tables") / "table [1].csv"

    def read(content, **flags):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        options, notes = ReadOptions(**flags), Notes()
        missing = Missing().with_options(options)
        table, surprises = read_table(path, Reading(options), notes), Surprises()
        columns = settle_syntax(table, {}, options, notes, surprises)
        values = {
            name: (parse_levels(cells, missing) if field.kind == "category" else cells).to_list()
            for name, (field, cells) in columns.items()
        }
        said = "\n".join(
            [*(each.text for each in notes.decisions), *notes.warnings, *surprises.warnings()]
        )
        return SimpleNamespace(values=values, said=said)

    return read
