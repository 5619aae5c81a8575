"""What a figure is drawn from. Each record is small, however many rows lie behind it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineal.tables.table import Floats, Indices

MOST_POINTS = 2_000


class Line(NamedTuple):
    """`spread` is the half-width of a band around `y`."""

    label: str
    x: Floats
    y: Floats
    spread: Floats | None = None


class Points(NamedTuple):
    """A sample of `total` rows, with a column of `places` for each axis."""

    places: Floats
    total: int
    classes: Indices | None = None


class Surface(NamedTuple):
    """`z` has a row for each `y` and a column for each `x`."""

    x: Floats
    y: Floats
    z: NDArray[Any]


class Box(NamedTuple):
    """Quartiles, whiskers within 1.5 box lengths of them, and some of the values beyond."""

    label: str
    quartiles: Floats
    whiskers: tuple[float, float]
    outliers: Floats


class Calibration(NamedTuple):
    """For each bin of probability: its mean, how often it came true, and its share of the rows."""

    predicted: Floats
    observed: Floats
    shares: Floats


def sample_rows(n_rows: int, most: int = MOST_POINTS) -> Indices:
    """All rows, or `most` of them, in order and the same on every call."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def sample_points(places: Floats, classes: Indices | None = None) -> Points:
    """A rare class keeps some of its rows."""
    rows = sample_rows(len(places))
    if classes is None:
        return Points(places[rows], len(places))
    scarce = np.flatnonzero(np.bincount(classes[rows], minlength=classes.max() + 1) < 10)
    rows = np.unique(np.concatenate([rows, *(np.flatnonzero(classes == k)[:10] for k in scarce)]))
    return Points(places[rows], len(places), classes[rows])


def largest(values: Floats, most: int) -> Indices:
    """The positions of the largest values, from the top."""
    kept = np.argpartition(-values, most)[:most] if len(values) > most else np.arange(len(values))
    return kept[np.lexsort((kept, -values[kept]))]
