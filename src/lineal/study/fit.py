"""The whole job: read, split, tune, score once, refit."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from lineal.progress import progress_bar
from lineal.study.coefficients import coefficient_table
from lineal.study.design import Design, make_design, read_dataset
from lineal.study.diagnosis import diagnose
from lineal.study.families import Candidate, choose_candidate
from lineal.study.model import TableModel
from lineal.study.options import Options
from lineal.study.records import HeldOut, Intervals, Scores, Study, Tuning
from lineal.study.scores import mean_scores
from lineal.study.streamed import wants_streaming
from lineal.study.training import MANY_ENTRIES, cross_validate, fit, outputs_of, tune, tuning_scores
from lineal.tables.columns.schema import Schema
from lineal.tables.files.sources import Source
from lineal.tables.names import match_names
from lineal.tables.notes import Notes, quote


def fit_table(
    table: Source, target: str | None = None, *, test: Source | None = None, **options: Any
) -> TableModel:
    """Do what `lineal fit` does, for a path or a pandas or polars frame, and write no file.

    The options are the command's flags, with `_` for `-`: `drop=["id"]`, `model="lasso"`,
    `test_size=0.3`. The result predicts on tables, holds its scores in `study`, and can be given
    to `lineal.save`.
    """
    model = run_study(table, test, Options(target=target, **options))
    for warning in model.study.warnings:
        warnings.warn(warning, stacklevel=2)
    return model


def run_study(
    source: Source, test_source: Source | None, options: Options, *, diagnosed: bool = False
) -> TableModel:
    notes = Notes()
    if not wants_streaming(source, options):
        return _study(*_prepare(source, test_source, options, notes), options, notes, diagnosed)
    from lineal.study.streamed.design import prepare_streamed
    from lineal.study.streamed.jobs import start_jobs

    with start_jobs(options.scheduler, options.verbose) as jobs:
        prepared = prepare_streamed(source, test_source, options, jobs, notes)
        with jobs.phase("Fitting and scoring"):
            return _study(*prepared, replace(options, verbose=False), notes, diagnosed)


def _study(
    schema: Schema,
    candidate: Candidate,
    design: Design,
    options: Options,
    notes: Notes,
    diagnosed: bool,
) -> TableModel:
    train, test = design.train, design.test
    candidate = candidate.standardizing([each.standardize for each in design.recipe.features()])
    n_classes = len(schema.target.classes)
    scored, final, tuning = _train(candidate, design, schema.target.classes, options, notes)
    with _caught_warnings():  # these would repeat those of training
        cv = _cv_scores(final, tuning, design, n_classes, options)
        summary = None
        if candidate.is_unpenalised:
            summary = coefficient_table(final, design, schema.target.classes, notes)
    outputs = outputs_of(scored, test.X, n_classes)
    found = design.assess(scored, outputs, n_classes, notes)
    _warn_if_no_better(found.intervals, found.baseline, notes)
    study = Study(
        task=schema.target.task,
        target=schema.target.field.name,
        classes=list(schema.target.classes),
        rows=design.whole_X.shape[0],
        columns=_column_kinds(schema, design),
        features=train.X.shape[1],
        model=candidate.name,
        parameters=_penalty_of(final),
        tuning=tuning,
        split=design.split,
        train_rows=design.train_X.shape[0],
        test_rows=found.test_rows,
        folds=design.n_folds,
        seed=options.seed,
        test=found.scores,
        intervals=found.intervals,
        cv=cv,
        baseline=found.baseline,
        decisions=notes.merged_decisions(),
        warnings=notes.warnings,
    )
    model = TableModel(
        schema,
        design.recipe,
        final,
        study,
        constant=found.constant,
        fingerprint=found.fingerprint,
        ids=list(match_names(options.id, list(study.columns)).values()),
        held_out=HeldOut(test.data.row_numbers, test.data.y, test.data.weights, outputs),
        summary=summary,
    )
    if not diagnosed:
        return model
    with progress_bar("Examining the model", options.verbose):
        return replace(model, diagnosis=diagnose(model, scored, train, test))


def _prepare(
    source: Source, test_source: Source | None, options: Options, notes: Notes
) -> tuple[Schema, Candidate, Design]:
    with progress_bar("Reading the table", options.verbose) as advance:
        schema, data = read_dataset(source, options, notes)
        advance(1, 2)
        candidate = choose_candidate(options, schema.target)
        full_rank = candidate.is_unpenalised
        design = make_design(schema, data, test_source, options, notes, full_rank=full_rank)
    return schema, candidate, design


def _train(
    candidate: Candidate, design: Design, classes: tuple[str, ...], options: Options, notes: Notes
) -> tuple[Any, Any, Tuning | None]:
    """The model of the training rows, which is scored, and that of all rows, which is saved."""
    train, whole = design.train, design.whole
    with _caught_warnings() as of_scored:
        scored, chosen, tuning = tune(candidate, design.train_X, train.data, design.cv, options)
    with _caught_warnings() as of_final, progress_bar("Refitting on all rows", options.verbose):
        final = fit(chosen, design.whole_X, whole.data)
    # Without tuning, both fits would complain of the same thing in nearly the same words.
    for caught in of_scored + of_final if tuning else of_final or of_scored:
        notes.warn(_with_names(str(caught.message), design, classes))
    return scored, final, tuning


@contextmanager
def _caught_warnings() -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield caught


def _with_names(message: str, design: Design, classes: tuple[str, ...]) -> str:
    """The estimators know a column or a class only by its position."""

    def names(positions: re.Match[str]) -> str:
        features = design.recipe.features()
        return ", ".join(quote(features[int(each)].name) for each in positions[1].split(", "))

    def labels(positions: re.Match[str]) -> str:
        return ", ".join(quote(classes[int(each)]) for each in positions[0].split(", "))

    message = re.sub(r"(?<=^Class )\d+(?:, \d+)*", labels, message)
    return re.sub(r"\bcolumn (\d+(?:, \d+)*)", names, message)


def _cv_scores(
    estimator: Any, tuning: Tuning | None, design: Design, n_classes: int, options: Options
) -> Scores:
    X, data = design.train.X, design.train.data
    # On a large table, fitting every fold again, for more scores, is not worth the wait.
    if X.size > MANY_ENTRIES or X is not design.train_X:
        return tuning_scores(tuning, design.training_variance) if tuning else {}
    return mean_scores(cross_validate(estimator, X, data, design.folds, n_classes, options.verbose))


def _warn_if_no_better(intervals: Intervals, baseline: Scores, notes: Notes) -> None:
    metric = "r2" if "r2" in baseline else "roc_auc"
    if metric in intervals and intervals[metric][0] <= max(baseline[metric] or 0, 0):
        notes.warn("On the held-out rows, the model is not clearly better than the baseline.")


def _column_kinds(schema: Schema, design: Design) -> dict[str, str]:
    if design.recipe.indexed is not None:
        return {design.recipe.indexed.column: "number"}
    return {field.name: field.kind for field in schema.fields}


def _penalty_of(estimator: Any) -> dict[str, float]:
    """The strength of the penalty, and its mix and the threshold where they are not the usual."""
    settings, usual = estimator.get_params(), {"l1_ratio": 0.0, "threshold": 0.5, "C": np.inf}
    values = {name: settings.get(name) for name in ("alpha", "C", "l1_ratio", "threshold")}
    if (penalty := settings.get("penalty", "elasticnet")) != "elasticnet":
        values = {"alpha": values["alpha"]} if penalty else {}
    return {name: float(x) for name, x in values.items() if x not in (None, usual.get(name))}
