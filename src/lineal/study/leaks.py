"""Columns that all but give the target away, alone or in a pair."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lineal.tables.columns.dataset import Dataset
from lineal.tables.notes import listing, quote
from lineal.tables.table import Floats

_MOST_ROWS, _FEWEST_ROWS, _MOST_PAIRED = 5_000, 30, 300
# The share of a constant prediction's error that a leak leaves.
_SQUARED_ERROR_LEFT, _MISTAKES_LEFT = 0.001, 0.02


def find_leak(training: Dataset, seed: int) -> str | None:
    """A warning that names the columns, if there is cause for one."""
    if len(training) < _FEWEST_ROWS:
        return None
    sample = training[np.random.default_rng(seed).permutation(len(training))[:_MOST_ROWS]]
    y, columns, classify = sample.y, sample.inputs.cells, bool(sample.n_classes)
    if not np.ptp(y):
        return None
    # With a handful of rows in the other classes, some column parts them by luck.
    if classify and len(y) - np.bincount(y).max() < 10:
        return None
    numbers = {
        values.name: values.fill_null(values.median()).to_numpy()
        for values in columns.select(pl.col(pl.Float64))
        if values.count()
    }
    alone = [name for name, x in numbers.items() if _number_tells(x, y, classify)]
    alone += [
        each.name for each in columns.select(pl.col(pl.Enum)) if _level_tells(each, y, classify)
    ]
    if alone:
        cause = f"{listing(alone)} all but gives the target on its own"
    elif pair := next(_telling_pairs(numbers, y, classify), None):
        cause = f"{quote(pair[0])} and {quote(pair[1])} together all but give the target"
    else:
        return None
    return f"Possible leak: {cause}. Use --drop for what would not be known when predicting."


def _number_tells(x: Floats, y: NDArray[Any], classify: bool) -> bool:
    if not np.ptp(x):
        return False
    if not classify:
        return bool(1 - (_unit(x) @ _unit(y)) ** 2 < _SQUARED_ERROR_LEFT)
    # Sorted by a leak, the classes come in runs. The rows are shuffled, so ties give nothing away.
    in_order = y[np.argsort(x, kind="stable")]
    sizes = np.bincount(y)
    classes = np.argsort(np.bincount(in_order, np.arange(len(y))) / sizes.clip(1))
    return _few_mistakes(int((in_order != np.repeat(classes, sizes[classes])).sum()), y)


def _level_tells(values: pl.Series, y: NDArray[Any], classify: bool) -> bool:
    rows = pl.DataFrame({"level": values, "y": y})
    if values.n_unique() > len(y) / 5:
        return False
    if classify:
        right = rows.group_by("level", "y").len().group_by("level").agg(pl.max("len"))["len"].sum()
        return _few_mistakes(len(y) - int(right), y)
    left = rows.select((pl.col("y") - pl.mean("y").over("level")).var(ddof=0)).item()
    return bool(left < _SQUARED_ERROR_LEFT * y.var())


def _few_mistakes(mistakes: int, y: NDArray[Any]) -> bool:
    return bool(mistakes <= _MISTAKES_LEFT * (len(y) - np.bincount(y).max()))


def _telling_pairs(
    numbers: dict[str, Floats], y: NDArray[Any], classify: bool
) -> Iterator[tuple[str, str]]:
    """Sums and differences, then products and ratios, which are sums of logarithms."""
    views = [(numbers, y)]
    if classify or y.min() > 0:
        logs = {name: np.log(x) for name, x in numbers.items() if x.min() > 0}
        views.append((logs, y if classify else np.log(y)))
    for columns, target in views:
        names = [name for name, x in columns.items() if np.ptp(x)]
        if len(names) > 1:
            first, second, blend = _best_pair(np.array([_unit(columns[n]) for n in names]), target)
            if _number_tells(blend, target, classify):
                yield names[first], names[second]


def _best_pair(units: Floats, y: NDArray[Any]) -> tuple[int, int, Floats]:
    """The two rows of `units` that best explain `y` by least squares, and their fitted values."""
    kept = np.sort(np.argsort(-np.abs(units @ _unit(y)))[:_MOST_PAIRED])
    units = units[kept]
    r, between = units @ _unit(y), units @ units.T
    slopes = (r[:, None] - between * r) / (1 - between**2).clip(1e-9)
    explained = np.triu(slopes * r[:, None] + slopes.T * r, k=1)
    i, j = np.unravel_index(explained.argmax(), explained.shape)
    return int(kept[i]), int(kept[j]), slopes[i, j] * units[i] + slopes[j, i] * units[j]


def _unit(x: NDArray[Any]) -> Floats:
    centred: Floats = (x - x.mean()) / np.ptp(x)
    return centred / np.linalg.norm(centred)
