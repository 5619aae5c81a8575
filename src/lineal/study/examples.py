"""Rows as estimators take them: a matrix of features, with its target and weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from lineal.study.records import Outputs, Scores
from lineal.study.scores import score
from lineal.study.shapes import sample_rows
from lineal.tables.columns.dataset import Dataset
from lineal.tables.features.recipe import Recipe
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Indices, Matrix, Table


@dataclass(frozen=True)
class Examples:
    X: Matrix
    data: Dataset

    @classmethod
    def of(cls, recipe: Recipe, data: Dataset, surprises: Surprises) -> Self:
        """The typed columns are let go here: the matrix replaces them."""
        return cls(recipe.matrix(data.inputs, surprises), replace(data, inputs=Table()))

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def __getitem__(self, rows: Indices) -> "Examples":
        return Examples(self.X[rows], self.data[rows])

    def view(self, start: int, stop: int) -> "Examples":
        """A run of rows without a copy, which slicing a CSR matrix would make."""
        X, data = self.X, self.data[start:stop]
        if isinstance(X, np.ndarray):
            return Examples(X[start:stop], data)
        entries, starts = slice(X.indptr[start], X.indptr[stop]), X.indptr[start : stop + 1]
        parts = (X.data[entries], X.indices[entries], starts - starts[0])
        return Examples(sparse.csr_array(parts, shape=(stop - start, X.shape[1])), data)

    def sample(self, most: int) -> "Examples":
        """Some of the rows that have weight."""
        usable = np.flatnonzero(self.data.weights_or_ones)
        return self[usable[sample_rows(len(usable), most)]]

    def outputs(self, model: Any) -> Outputs:
        return outputs_of(model, self.X, self.data.n_classes)

    def scores(self, model: Any) -> Scores:
        return score(self.data, self.outputs(model))

    def moments(self) -> tuple[Floats, Floats]:
        """Each feature's mean and standard deviation."""
        if isinstance(self.X, np.ndarray):
            return self.X.mean(axis=0), self.X.std(axis=0)
        mean, variance = mean_variance_axis(self.X, axis=0)
        return mean, np.sqrt(variance)

    def fingerprint(self) -> Floats:
        """Three sums that tell these rows in any order or format. Those of two chunks add up."""
        mixed = np.abs(self.X @ np.sqrt(np.arange(2, self.X.shape[1] + 2)))
        return np.array([len(self), np.sqrt(mixed).sum(), mixed @ np.abs(self.data.y)])


def are_same_rows(fingerprint: Floats, other: Floats | list[float]) -> bool:
    return bool(np.allclose(fingerprint, other, rtol=1e-11, atol=0))


def outputs_of(model: Any, X: Matrix, n_classes: int) -> Outputs:
    predicted = model.predict(X)
    if not n_classes:
        return Outputs(predicted)
    # A class that training never saw has no column of the model's own.
    if hasattr(model, "predict_proba"):
        probabilities = np.zeros((len(predicted), n_classes))
        probabilities[:, model.classes_] = model.predict_proba(X)
        return Outputs(predicted, probabilities, probabilities)
    z = model.decision_function(X)
    margins = np.full((len(predicted), n_classes), -np.inf)
    margins[:, model.classes_] = np.column_stack([-z, z]) if z.ndim == 1 else z
    return Outputs(predicted, margins)
