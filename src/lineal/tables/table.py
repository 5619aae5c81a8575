"""The value that passes from step to step: named columns, or a LIBSVM file's matrix."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.integer[Any]]
Matrix: TypeAlias = Floats | sparse.csr_array


@dataclass(frozen=True)
class Table:
    """`cells` holds text as read from a text file or sheet, and typed values after parsing."""

    cells: pl.DataFrame = field(default_factory=pl.DataFrame)
    separator: str | None = None
    matrix: sparse.csr_array | None = None

    def __len__(self) -> int:
        return self.cells.height if self.matrix is None else int(self.matrix.shape[0])

    def __getitem__(self, rows: Indices | slice) -> Self:
        return replace(
            self,
            cells=self.cells[rows] if self.cells.width else self.cells,
            matrix=None if self.matrix is None else self.matrix[rows],
        )

    def chunks(self, size: int) -> list[Self]:
        return [self[start : start + size] for start in range(0, len(self), size)]
