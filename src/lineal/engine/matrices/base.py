"""What every kind of matrix offers. Each operation runs on one thread."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from lineal.engine.arrays import Floats, Indices
from lineal.engine.matrices.compressed import Compressed
from lineal.engine.matrices.sweep import Response


class Size(NamedTuple):
    """How much there is to read, and what reading costs in multiply-adds at BLAS's full speed."""

    rows: int
    entries: int
    pass_cost: float
    gram_cost: float


class Matrix(Protocol):
    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def size(self) -> Size: ...

    @property
    def is_loaded(self) -> bool:
        """Whether `loaded` would copy nothing."""

    @property
    def tile_rows(self) -> int:
        """How many rows `sweep` gives its response at once."""

    def ranges(self, least_rows: int) -> Iterator[slice]:
        """Row ranges small enough to stay in cache between one product and the next."""

    def take_rows(self, rows: slice | Indices) -> "Matrix": ...

    def take_columns(self, columns: Indices) -> "Matrix":
        """The given columns, which are in ascending order."""

    def shifted(self, shift: Floats) -> "Matrix":
        """X - shift, subtracted entry by entry so that no digit is lost."""

    def loaded(self) -> "Matrix":
        """The same numbers, ready for arithmetic. The methods below need this form."""

    def times(self, coef: Floats) -> Floats:
        """X @ coef, for coef of shape (columns, k)."""

    def write_predictors(self, coef: Floats, out: Floats, first: int) -> None:
        """Write (X @ coef)' from column `first` of `out` on, by a kernel that converts nothing."""

    def sweep(self, response: Response, coef: Floats, total: Floats | None) -> float:
        """total += [1 X]' response([1 X] coef). Returns the sum of the response's results."""

    def add_transposed_times(self, values: Floats, out: Floats) -> None:
        """out += X' @ values, for values of shape (rows, k)."""

    def products(self, weight: Floats, extra: Floats | None = None) -> Floats:
        """[1 X]' diag(weight) [1 X extra]."""

    def add_column_sums(self, weight: Floats, out: Floats) -> None:
        """Add weighted sums to out[0] and squares to out[1]; raise out[2] to a bound on x²."""

    @staticmethod
    def row_gram(parts: list[Any], weight: Floats) -> Floats:
        """X diag(weight) X' for the X that stacks these parts. It alone uses several threads."""

    def to_array(self) -> Floats: ...

    def compressed(self) -> Compressed: ...
