"""How people write that a value is missing: in words, or as a number such as -999."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl
from msgspec import Struct

from lineal.tables.options import ReadOptions
from lineal.tables.values.cells import folded

_ALWAYS = ("", "n/a", "n.a.", "nan", "nat", "null", "<na>", "?", "\\n", "(null)", "(blank)")
_SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
# These can be real levels (North America, no garage, a minus grade), but never real numbers.
_AMONG_NUMBERS = (
    *("na", "none", "nil", "nd", "n.d.", "missing", "unknown", "not available", "tbd", "tba"),
    *("-", "--", "---", "–", "—", ".", "..", "...", "*", "없음", "결측", "미상", "해당없음"),
)
_CODE = re.compile(r"-?(9{2,}(\.9+)?|8{3,}|7{3,})|-(9|200|1000+|32768)")


class Missing(Struct, frozen=True):
    """The usual spellings of a missing value, with the user's additions and exceptions."""

    extra: tuple[str, ...] = ()
    real: tuple[str, ...] = ()

    def with_options(self, options: ReadOptions) -> "Missing":
        return Missing((*self.extra, *options.na), (*self.real, *options.not_na))

    def given_codes(self) -> set[float]:
        return _numbers(self.extra)

    def among_words(self, cells: pl.Series) -> pl.Series:
        return self._matches(cells, (*_ALWAYS, *_SHEET_ERRORS))

    def among_numbers(self, cells: pl.Series) -> pl.Series:
        return self._matches(cells, (*_ALWAYS, *_SHEET_ERRORS, *_AMONG_NUMBERS))

    def _matches(self, cells: pl.Series, usual: tuple[str, ...]) -> pl.Series:
        spellings = (set(usual) | set(_keys(self.extra))) - set(_keys(self.real))
        return folded(cells).is_in(list(spellings)).fill_null(True)

    def codes(self, columns: Mapping[str, pl.Series]) -> dict[str, tuple[float, ...]]:
        """The numbers that stand for a missing value in each column.

        A negative code found in one column holds in every column that goes no lower.
        """
        given, real = self.given_codes(), _numbers(self.real)
        own = {name: _far_codes(values) - real for name, values in columns.items()}
        shared = {code for codes in own.values() for code in codes if code < 0}
        for name, values in columns.items() if shared else ():
            lowest = values.min()
            own[name] |= {c for c in shared if not isinstance(lowest, float) or c <= lowest}
        return {name: tuple(sorted(codes | given)) for name, codes in own.items()}


def _keys(spellings: tuple[str, ...]) -> list[str]:
    return folded(pl.Series(spellings)).to_list() if spellings else []


def _numbers(spellings: tuple[str, ...]) -> set[float]:
    return set(pl.Series(spellings, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls())


def _far_codes(values: pl.Series) -> set[float]:
    """The column's extremes that look like codes, repeat, and lie far from everything else."""
    codes = set()
    for end in (values.min(), values.max()):
        if not isinstance(end, float) or not _CODE.fullmatch(f"{end:.12g}"):
            continue
        present = values.drop_nulls().to_numpy()
        others = present[present != end]
        if len(present) - len(others) < 2 or not len(others) or (spread := np.ptp(others)) == 0:
            continue
        only_negative = end <= -999 and others.min() >= 0
        if only_negative or np.abs(others - end).min() > (3 if end < 0 else 5) * spread:
            codes.add(end)
    return codes
