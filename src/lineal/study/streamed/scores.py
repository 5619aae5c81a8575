"""Scores over all test rows from sums that add up, with intervals from a sample of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lineal.engine.matrices.dask_rows import Chain
from lineal.engine.matrices.rows import add
from lineal.study.examples import Examples
from lineal.study.labelled import Assessment, Labelled
from lineal.study.records import Outputs, Scores
from lineal.study.scores import (
    auc_of_bins,
    constant_outputs,
    score,
    score_sample,
    score_with_intervals,
)
from lineal.study.streamed.jobs import Jobs
from lineal.study.streamed.stream import Sample
from lineal.tables.columns.dataset import Dataset
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Table

# Only pairs of rows in one bin can be misjudged. With this many bins of equal size, those pairs
# are about 3e-5 of all, and their errors mostly cancel.
_BINS = 1 << 15
_MOST_BINS = 1 << 18  # of all classes together


class _Sums(NamedTuple):
    """`losses` are weighted sums for the model and the baseline. `fingerprint` is of all rows."""

    rows: int
    fingerprint: Floats
    surprises: Surprises
    weight: float = 0.0
    losses: Any = 0.0
    offset: float = 0.0
    bins: Any = 0.0


class LabelledStream(NamedTuple):
    """Each of `pieces` gives its rows as `Labelled`. `sample` is a random one of those to score."""

    pieces: Sequence[Chain]
    sample: Examples
    jobs: Jobs

    def assess(self, model: Any, constant: list[float]) -> Assessment:
        data, outputs = self.sample.data, self.sample.outputs(model)
        edges = _edges(outputs)
        with self.jobs.phase("Scoring"):
            chains = [piece.then(_sums, model, constant, edges) for piece in self.pieces]
            sums = self.jobs.total(chains, add)
        if sums.rows == len(data):
            scores, intervals = score_with_intervals(data, outputs)
            baseline = score(data, constant_outputs(constant, sums.rows))
        else:
            scores, baseline = _class_scores(sums, outputs) if edges else _quantity_scores(sums)
            intervals = score_sample(data, outputs, scores, sums.rows)
        return Assessment(scores, intervals, baseline, sums.rows, sums.fingerprint, sums.surprises)


def sampled_examples(sample: Sample, schema: Schema, recipe: Recipe) -> Examples:
    """Rows that know their numbers in the whole table."""
    rows = Labelled.of(Table(sample.cells), schema, recipe).rows
    if not len(rows):
        raise ValueError("There are next to no rows with a target to score.")
    numbers = sample.places[rows.data.row_numbers - 1] + 1
    return Examples(rows.X, replace(rows.data, row_numbers=numbers))


def _edges(outputs: Outputs) -> dict[int, Floats]:
    """For each class that is ranked, margins that part the rows into bins of equal size."""
    if outputs.margins is None:
        return {}
    n_rows, n_classes = outputs.margins.shape
    ranked = [1] if n_classes == 2 else range(n_classes)
    step = -(-n_rows // min(_BINS, _MOST_BINS // len(ranked)))
    return {k: np.unique(np.sort(outputs.margins[:, k])[::step]) for k in ranked}


def _sums(piece: Labelled, model: Any, constant: list[float], edges: dict[int, Floats]) -> _Sums:
    test, fingerprint = piece.sample, piece.rows.fingerprint()
    data, weights = test.data, test.data.weights_or_ones
    if not (weight := float(weights.sum())):
        return _Sums(len(data), fingerprint, piece.surprises)
    outputs = test.outputs(model)
    answers = outputs, constant_outputs(constant, len(data))
    losses = weight * np.array([_means(data, each) for each in answers])
    offset = 0.0 if edges else float(weights @ (data.y - constant[0]))
    bins = _bins(data, outputs, weights, edges) if edges else 0.0
    return _Sums(len(data), fingerprint, piece.surprises, weight, losses, offset, bins)


def _means(data: Dataset, outputs: Outputs) -> list[Any]:
    """The two scores that are means over rows."""
    scores: dict[str, Any] = score(data, outputs)
    if outputs.margins is None:
        return [scores["rmse"] ** 2, scores["mae"]]
    return [scores["accuracy"], scores["log_loss"] or 0.0]


def _bins(data: Dataset, outputs: Outputs, weights: Floats, edges: dict[int, Floats]) -> Floats:
    """Weights by ranked class, by whether a row is of it, and by bin."""
    assert outputs.margins is not None
    size = 2 * max(map(len, edges.values())) + 1
    bins = np.empty((len(edges), 2 * size))
    for own, (k, cuts) in zip(bins, edges.items(), strict=True):
        # Each edge is a bin of its own, so that a margin that many rows share is ranked exactly.
        margins = outputs.margins[:, k]
        ranks = np.searchsorted(cuts, margins, "left") + np.searchsorted(cuts, margins, "right")
        own[:] = np.bincount(ranks + size * (data.y == k), weights, 2 * size)
    return bins.reshape(len(edges), 2, size)


def _mean_losses(sums: _Sums) -> list[list[float]]:
    if not sums.weight:
        raise ValueError("Every row to be scored has a weight of zero.")
    return list((sums.losses / sums.weight).tolist())


def _class_scores(sums: _Sums, outputs: Outputs) -> list[Scores]:
    (accuracy, log_loss), (guessed, guessed_loss) = _mean_losses(sums)
    auc, has_loss = auc_of_bins(sums.bins), outputs.probabilities is not None
    return [
        {"accuracy": accuracy, "log_loss": log_loss if has_loss else None, "roc_auc": auc},
        {"accuracy": guessed, "log_loss": guessed_loss, "roc_auc": None if auc is None else 0.5},
    ]


def _quantity_scores(sums: _Sums) -> list[Scores]:
    losses = _mean_losses(sums)
    variance = losses[1][0] - (sums.offset / sums.weight) ** 2
    varies = variance > 1e-12 * losses[1][0]
    return [
        {"r2": 1 - mse / variance if varies else None, "rmse": mse**0.5, "mae": mae}
        for mse, mae in losses
    ]
