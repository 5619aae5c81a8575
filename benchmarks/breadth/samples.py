"""The data of a cell: one of five shapes, or the medium one with a single thing changed."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from races import data
from scipy import sparse

SHAPES = {
    "tiny": (100, 5),
    "medium": (5_000, 60),
    "square": (700, 700),
    "tall": (150_000, 20),
    "wide": (150, 3_000),
}
SPARSE_SHAPE = (8_000, 2_000)
SPARSE_CONTAINERS = {"csr": sparse.csr_matrix, "csc": sparse.csc_matrix}
CONTAINERS = SPARSE_CONTAINERS | {
    "fortran": np.asfortranarray,
    "float32": partial(np.asarray, dtype=np.float32),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": partial(pl.DataFrame, orient="row"),
}
STRENGTHS = {"strong": 10.0, "weak": 0.02}


@dataclass
class Sample:
    given: object  # X as the estimators get it
    X: np.ndarray | sparse.csr_matrix  # the same numbers in float64, for judging
    y: np.ndarray
    loss: str
    weights: np.ndarray | None
    strength: float  # multiplies the usual penalty

    @property
    def fit_options(self):
        return {} if self.weights is None else {"sample_weight": self.weights}


def make_sample(variant, loss):
    rng = np.random.default_rng(0)
    if variant in SPARSE_CONTAINERS:
        X = data.text(rng, *SPARSE_SHAPE)
    else:
        X = data.dense(rng, *SHAPES.get(variant, SHAPES["medium"]))
    y = data.targets(rng, X, loss, n_classes=50 if variant == "50-classes" else 4)
    if variant == "targets":
        y = np.column_stack([y, *(data.targets(rng, X, loss) for _ in range(7))])
    if variant == "raw":
        X = (X + rng.uniform(-5, 5, X.shape[1])) * 10 ** rng.uniform(-2, 3, X.shape[1])
    given = CONTAINERS.get(variant, np.asarray)(X)
    if variant == "float32":
        X = given.astype(float)
    weights = rng.exponential(size=len(y)) if variant == "weights" else None
    return Sample(given, X, y, loss, weights, STRENGTHS.get(variant, 1.0))
