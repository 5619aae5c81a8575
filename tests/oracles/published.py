"""Readers for NIST's certified regressions and for the textbooks' tables."""

import re
from typing import NamedTuple

import numpy as np

NIST_SETS = ["Norris", "Pontius", "NoInt1", "Longley", "Wampler1", "Wampler4", "Filip"]


class Certified(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    fit_intercept: bool
    coef: np.ndarray
    std_error: np.ndarray


def nist(folder, name):
    lines = (folder / "nist" / f"{name}.dat").read_text().splitlines()
    rows = [line.split() for line in lines[:60] if re.match(r"\s+B\d+\s", line)]
    coef, std_error = np.array([row[1:] for row in rows], dtype=float).T
    data, fit_intercept = np.loadtxt(lines[60:]), rows[0][0] == "B0"
    X = data[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(coef) + 1 - fit_intercept)
    return Certified(X, data[:, 0], fit_intercept, coef, std_error)


def digits(found, certified):
    """NIST's log relative error of the worst entry, which is absolute for a true value of 0."""
    error = abs(found - certified) / np.where(certified == 0, 1, abs(certified))
    return -np.log10(max(error.max(), 1e-15))
