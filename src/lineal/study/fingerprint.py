"""Telling whether some rows are the training rows, in whatever order or format they are saved."""

import numpy as np

from lineal.tables.columns.dataset import Dataset
from lineal.tables.table import Matrix


def fingerprint_of(X: Matrix, data: Dataset) -> list[float]:
    """Three sums over rows, so those of two chunks add up."""
    mixed = np.abs(X @ np.sqrt(np.arange(2, X.shape[1] + 2)))
    return [len(data), float(np.sqrt(mixed).sum()), float(mixed @ np.abs(data.y))]


def are_same_rows(one: list[float], other: list[float]) -> bool:
    return bool(np.allclose(one, other, rtol=1e-11, atol=0))
