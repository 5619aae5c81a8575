"""How one typed column becomes features. Each encoder is data, learnt once from training rows."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from lineal.tables.columns.roles import is_whole
from lineal.tables.features.assembly import Block, Dummies
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats
from lineal.tables.values.words import levels_of, positions_in

_CYCLES: dict[str, Callable[[pl.Series], pl.Series]] = {
    "month": lambda moments: moments.dt.month(),
    "weekday": lambda moments: moments.dt.weekday(),
    "hour": lambda moments: moments.dt.hour(),
}
_MOST_STEPS = 24
_MICROSECONDS_A_YEAR = 365.2425 * 86_400e6


class Feature(NamedTuple):
    name: str
    column: str
    standardize: bool = False


class Number(Struct, frozen=True, tag="number", omit_defaults=True):
    """The value with the median for gaps, an indicator of gaps, and a dummy for each of `steps`."""

    column: str
    median: float
    low: float
    high: float
    has_gaps: bool = False
    is_binary: bool = False
    steps: tuple[float, ...] = ()

    @classmethod
    def learn(cls, values: pl.Series, with_steps: bool) -> Self:
        present = values.drop_nulls().to_numpy() if values.count() else np.zeros(1)
        steps: tuple[float, ...] = ()
        if with_steps and values.head(1_000).n_unique() <= _MOST_STEPS + 1 and is_whole(values):
            distinct = values.drop_nulls().unique().sort()
            if 3 <= len(distinct) <= min(_MOST_STEPS, len(present) / 10):
                steps = tuple(distinct)
        median, low, high = (float(f(present)) for f in (np.median, np.min, np.max))
        is_binary = (low, high) == (0, 1) and is_whole(values)
        return cls(values.name, median, low, high, values.has_nulls(), is_binary, steps)

    def features(self) -> list[Feature]:
        gaps = ["missing"] * self.has_gaps
        dummies = _dummies(self.column, self.column, gaps + [f"{s:.15g}" for s in self.steps])
        return [Feature(self.column, self.column, standardize=True), *dummies]

    def encode(self, values: pl.Series, surprises: Surprises) -> list[Block]:
        numbers = values.to_numpy()
        if (far := self.is_far(numbers)).any():
            surprises.add("far", values.filter(far))
        if values.has_nulls() and not self.has_gaps:
            surprises.add("missing", values.filter(values.is_null()))
        blocks: list[Block] = [self.filled(values)]
        if self.has_gaps:
            blocks.append(np.isnan(numbers).astype(np.float64))
        if self.steps:
            blocks.append(_one_of(numbers, self.steps))
        return blocks

    def filled(self, values: pl.Series) -> Floats:
        return (values.fill_null(self.median) if values.has_nulls() else values).to_numpy()

    def is_far(self, numbers: Floats) -> NDArray[np.bool_]:
        """Whether each lies outside the training range by more than that range's own length."""
        return (numbers < 2 * self.low - self.high) | (numbers > 2 * self.high - self.low)


class Category(Struct, frozen=True, tag="category", omit_defaults=True):
    """A dummy for each level, and one for gaps. The `reference` level, the first, has none."""

    column: str
    levels: tuple[str, ...]
    has_gaps: bool = False
    reference: bool = False

    @classmethod
    def learn(cls, values: pl.Series, reference: bool) -> Self:
        seen = levels_of(values).gather(values.to_physical().drop_nulls().unique().sort())
        return cls(values.name, tuple(seen), values.has_nulls(), reference and len(seen) > 0)

    def features(self) -> list[Feature]:
        levels = [*self.levels[self.reference :], *["missing"] * self.has_gaps]
        return _dummies(self.column, self.column, levels)

    def encode(self, values: pl.Series, surprises: Surprises) -> list[Block]:
        positions = positions_in(values, list(self.levels)).fill_null(self._gap_position())
        surprises.add("unseen", values.filter(positions == -1).cast(pl.String).fill_null(""))
        width = len(self.levels) + self.has_gaps - self.reference
        return [Dummies(positions.to_numpy() - self.reference, width)]

    def _gap_position(self) -> int:
        """pandas reads the levels NA and None as gaps, so a gap stands for them if need be."""
        if self.has_gaps:
            return len(self.levels)
        return next((self.levels.index(name) for name in ("NA", "None") if name in self.levels), -1)


class Date(Struct, frozen=True, tag="date"):
    """A trend in years, and dummies for whichever of month, weekday and hour vary."""

    column: str
    trend: Number
    cycles: dict[str, tuple[float, ...]]

    @classmethod
    def learn(cls, values: pl.Series, reference: bool) -> Self:
        moments = values.drop_nulls()
        seen = {name: part(moments).unique().sort() for name, part in _CYCLES.items()}
        cycles = {
            name: tuple(each[int(reference) :]) for name, each in seen.items() if len(each) > 1
        }
        return cls(values.name, Number.learn(_years(values), with_steps=False), cycles)

    def features(self) -> list[Feature]:
        trend, *gaps = self.trend.features()
        features = [trend._replace(name=f"{self.column} (years)"), *gaps]
        for name, steps in self.cycles.items():
            features += _dummies(f"{self.column} {name}", self.column, [f"{s:g}" for s in steps])
        return features

    def encode(self, values: pl.Series, surprises: Surprises) -> list[Block]:
        years = _years(values)
        surprises.add("far", values.filter(self.trend.is_far(years.to_numpy())))
        if not self.trend.has_gaps:
            surprises.add("missing", values.filter(values.is_null()))
        cycles = [_one_of(_CYCLES[name](values).to_numpy(), s) for name, s in self.cycles.items()]
        return [*self.trend.encode(years, Surprises()), *cycles]


def telling_values(values: pl.Series) -> pl.Series:
    """The few values from which an encoder learns all that it would from these, but the median.

    Levels come as text, so that those of two chunks can be joined and thinned again.
    """
    if values.dtype == pl.Datetime:
        firsts = [part(values).arg_unique() for part in _CYCLES.values()]
        return pl.concat([values.gather(pl.concat(firsts)), _ends(values)])
    if values.dtype != pl.Float64:
        return values.unique(maintain_order=True).cast(pl.String)
    if values.head(100).n_unique() <= _MOST_STEPS + 1:
        return pl.concat([values.unique().sort().head(_MOST_STEPS + 2), _ends(values)])
    return _ends(values)


def _ends(values: pl.Series) -> pl.Series:
    """The least, the greatest, and a gap if there is one."""
    ends = values.gather([at for at in (values.arg_min(), values.arg_max()) if at is not None])
    return ends.extend_constant(None, int(values.has_nulls()))


def _years(moments: pl.Series) -> pl.Series:
    return 1970 + moments.to_physical() / _MICROSECONDS_A_YEAR


def _dummies(name: str, column: str, levels: list[str]) -> list[Feature]:
    return [Feature(f"{name}[{level}]", column) for level in levels]


def _one_of(numbers: Floats, steps: tuple[float, ...]) -> Dummies:
    known = np.array(steps)
    nearest = np.searchsorted(known, numbers).clip(max=len(known) - 1)
    return Dummies(np.where(known[nearest] == numbers, nearest, -1), len(known))
