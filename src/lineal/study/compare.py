"""The model families on the same folds of the training rows. The test rows have no say."""

import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import Struct
from scipy.special import stdtrit

from lineal.progress import progress_bar
from lineal.study.design import Design, make_design, read_dataset
from lineal.study.families import Candidate, choose_candidate
from lineal.study.neighbours import MOST_REMEMBERED, Neighbours
from lineal.study.options import Options
from lineal.study.records import Outputs
from lineal.study.scores import constant_of, constant_outputs, leading_metric, score
from lineal.study.shapes import sample_rows
from lineal.study.training import fit, outputs_of, tune
from lineal.tables.columns.dataset import Dataset
from lineal.tables.files.sources import Source
from lineal.tables.notes import Decision, Notes
from lineal.tables.table import Indices

_LINEAR = {
    "regression": ("ols", "ridge", "lasso", "elastic-net"),
    "classification": ("perceptron", "adaline", "logistic"),
}
_NON_LINEAR = ("knn", "mlp")
# Unless the classes can be separated, a perceptron would otherwise run all of its epochs.
_SETTINGS: dict[str, dict[str, Any]] = {
    "perceptron": {"tol": 1e-3},
    "mlp": {"hidden_layer_sizes": (32,)},
}
_NEIGHBOUR_COUNTS = (1, 3, 5, 10, 20, 50, 100)
_MOST_QUERIES = 4_000
_LEAST_LEAD = 0.01


class Entry(Struct, frozen=True):
    """One model. `validation` and `spread` are the mean and standard deviation of `folds`."""

    model: str
    parameters: dict[str, float]
    training: float
    validation: float
    spread: float
    folds: list[float]
    nonzero: int | None
    seconds: float


class Comparison(Struct, frozen=True, kw_only=True):
    """`lead` is how far the best non-linear model's validation score is above the best linear's."""

    task: str
    target: str
    rows: int
    train_rows: int
    test_rows: int
    features: int
    metric: str
    models: list[Entry]
    best_linear: str
    best_nonlinear: str
    lead: float
    nonlinear_wins: bool
    decisions: list[Decision]
    warnings: list[str]


def compare(source: Source, options: Options) -> Comparison:
    notes = Notes()
    with progress_bar("Reading the table", options.verbose):
        schema, data = read_dataset(source, options, notes)
        design = make_design(schema, data, None, options, notes)
    task, n_classes = schema.target.task, len(schema.target.classes)
    contest = _Contest(design, n_classes, replace(options, verbose=False))
    names, entries = ["baseline", *_LINEAR[task], *_NON_LINEAR], []
    with progress_bar("Comparing models", options.verbose) as advance:
        for done, name in enumerate(names):
            advance(done, len(names))
            with warnings.catch_warnings(
                record=True, action="always", category=UserWarning
            ) as seen:
                if name in ("baseline", "knn"):
                    entries.append(contest.baseline() if name == "baseline" else contest.knn(notes))
                else:
                    candidate = choose_candidate(replace(options, model=name), schema.target)
                    entries.append(contest.family(candidate))
            for warning in seen[:1]:
                notes.warn(f"{name}: {warning.message}")
    linear, other = (
        max((entry for entry in entries if entry.model in kind), key=lambda e: e.validation)
        for kind in (_LINEAR[task], _NON_LINEAR)
    )
    return Comparison(
        task=task,
        target=schema.target.field.name,
        rows=len(design.whole.data),
        train_rows=len(design.train.data),
        test_rows=len(design.test.data),
        features=design.train.X.shape[1],
        metric=leading_metric(n_classes),
        models=entries,
        best_linear=linear.model,
        best_nonlinear=other.model,
        lead=other.validation - linear.validation,
        nonlinear_wins=clearly_leads(other.folds, linear.folds),
        decisions=notes.merged_decisions(),
        warnings=notes.warnings,
    )


def clearly_leads(scores: list[float], rival: list[float]) -> bool:
    """Whether the lead is large enough to matter, and passes a one-sided paired t-test at 5%.

    Folds share their training rows, so the variance has Nadeau and Bengio's correction.
    """
    leads, n = np.subtract(scores, rival), len(scores)
    error = leads.std(ddof=1) * np.sqrt(1 / n + 1 / (n - 1))
    return bool(leads.mean() > max(_LEAST_LEAD, stdtrit(n - 1, 0.95) * error))


@dataclass(frozen=True)
class _Contest:
    """Each method scores one kind of model on every fold's training and validation rows."""

    design: Design
    n_classes: int
    options: Options

    def baseline(self) -> Entry:
        started, data, scores = time.perf_counter(), self.design.train.data, []
        for fold in self.design.folds:
            guess = constant_of(data[fold[0]], self.n_classes)
            scores.append([self._score(data[r], constant_outputs(guess, len(r))) for r in fold])
        return _entry("baseline", {}, scores, 0, started)

    def family(self, candidate: Candidate) -> Entry:
        started, X, data = time.perf_counter(), self.design.train.X, self.design.train.data
        candidate = candidate.standardizing(self._scaled())
        estimator, parameters = candidate.estimator, {}
        estimator.set_params(**_SETTINGS.get(candidate.name, {}))
        if candidate.tuned:
            _, estimator, tuning = tune(candidate, X, data, self.design.folds, self.options)
            parameters = {tuning.parameter: tuning.chosen} if tuning else {}
        scores, counts = [], []
        for train, test in self.design.folds:
            parts = [(X[rows], data[rows]) for rows in (train, test)]
            model = fit(estimator, *parts[0])
            scores.append([self._score(d, outputs_of(model, x, self.n_classes)) for x, d in parts])
            layers = model.coefs_ if hasattr(model, "coefs_") else [model.coef_]
            counts.append(sum(map(np.count_nonzero, layers)))
        return _entry(candidate.name, parameters, scores, round(np.mean(counts)), started)

    def knn(self, notes: Notes) -> Entry:
        started, X, data = time.perf_counter(), self.design.train.X, self.design.train.data

        def scores_of(model: Neighbours, rows: Indices, most: int) -> list[float]:
            rows = rows[sample_rows(len(rows), most)]
            answers = model.outputs(X[rows], _NEIGHBOUR_COUNTS)
            return [self._score(data[rows], outputs) for outputs in answers]

        scores, scaled = [], self._scaled()
        for train, test in self.design.folds:
            model = Neighbours(X[train], data[train], scaled, self.n_classes)
            training = scores_of(model, train[model.rows], _MOST_QUERIES // 2)
            scores.append([training, scores_of(model, test, _MOST_QUERIES)])
        if any(len(a) > MOST_REMEMBERED or len(b) > _MOST_QUERIES for a, b in self.design.folds):
            notes.warn(
                f"In each fold, knn searched at most {MOST_REMEMBERED:,} rows and was scored on "
                f"at most {_MOST_QUERIES:,}."
            )
        by_count = np.array(scores)
        best = int(np.nansum(by_count[:, 1], axis=0).argmax())
        return _entry("knn", {"k": _NEIGHBOUR_COUNTS[best]}, by_count[..., best], None, started)

    def _scaled(self) -> list[bool]:
        return [feature.standardize for feature in self.design.recipe.features()]

    def _score(self, data: Dataset, outputs: Outputs) -> float:
        """NaN where the rows allow no score, as when all are of one class."""
        if data.weights is not None and not data.weights.any():
            return np.nan
        value = score(data, outputs)[0][leading_metric(self.n_classes)]
        return np.nan if value is None else value


def _entry(
    name: str, parameters: dict[str, float], scores: Any, nonzero: int | None, started: float
) -> Entry:
    training, validation = (part[~np.isnan(part)] for part in np.transpose(scores))
    if len(validation) < 2 or not len(training):
        raise ValueError("Too few folds have a varied target to compare on. Lower --folds.")
    return Entry(
        name,
        parameters,
        training=float(training.mean()),
        validation=float(validation.mean()),
        spread=float(validation.std(ddof=1)),
        folds=validation.tolist(),
        nonzero=nonzero,
        seconds=time.perf_counter() - started,
    )
