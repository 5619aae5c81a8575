"""The value that passes from step to step: named columns, or a LIBSVM file's matrix."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.integer[Any]]
Matrix: TypeAlias = Floats | sparse.csr_array


@dataclass(frozen=True)
class Table:
    """`cells` holds text as read from a text file or sheet, and typed values after parsing.

    `skipped` has an entry for each row under the header that was not data: the number of rows of
    data above it.
    """

    cells: pl.DataFrame = field(default_factory=pl.DataFrame)
    separator: str | None = None
    matrix: sparse.csr_array | None = None
    skipped: Indices = field(default_factory=lambda: np.arange(0))

    def __len__(self) -> int:
        return self.cells.height if self.matrix is None else int(self.matrix.shape[0])

    def __getitem__(self, rows: Indices | slice) -> "Table":
        cells = self.cells[rows] if self.cells.width else self.cells
        return Table(cells, self.separator, None if self.matrix is None else self.matrix[rows])

    def chunks(self, size: int) -> list["Table"]:
        return [self[start : start + size] for start in range(0, len(self), size)]
