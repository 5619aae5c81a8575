"""The sizes past which input is refused, before it can exhaust the machine."""

from typing import NamedTuple


class Limit(NamedTuple):
    most: int
    what: str

    def check(self, size: int, advice: str = "") -> None:
        if size > self.most:
            raise ValueError(f"Past the limit of {self.most:,} {self.what}. {advice}".strip())


COLUMNS = Limit(100_000, "columns in a table")
CELLS = Limit(1_000_000_000, "cells in a table")
SHEET_CELLS = Limit(100_000_000, "cells in the used range of a sheet")
CELL_BYTES = Limit(1_000_000, "bytes in one cell")
UNPACKED_BYTES = Limit(2_000_000_000, "bytes unpacked from a compressed file")
FEATURES = Limit(10_000_000, "features")
POLYNOMIAL_FEATURES = Limit(20_000, "polynomial features")
MATRIX_ENTRIES = Limit(2_000_000_000, "stored entries in the matrix of features")
# Squares of larger numbers overflow.
DIGITS = Limit(150, "digits before a number's decimal point")
CLASSES = Limit(1_000, "classes")
