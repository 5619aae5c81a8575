"""The whole job: read, split, tune, score once, refit."""

import re
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from lineal.inference import Summary
from lineal.progress import progress_bar
from lineal.study.coefficients import coefficient_table
from lineal.study.design import Design, make_design
from lineal.study.examples import Examples, are_same_rows
from lineal.study.families import choose_candidate, penalty_of
from lineal.study.labelled import Assessment
from lineal.study.model import TableModel
from lineal.study.new_table import open_labelled
from lineal.study.options import Options
from lineal.study.records import HeldOut, Scores, Study, Tuning
from lineal.study.splits import describe_split
from lineal.study.streamed import jobs_for
from lineal.study.training import caught_warnings, cv_scores, fit, tune
from lineal.tables.files.sources import Source
from lineal.tables.notes import Notes, quote

if TYPE_CHECKING:
    from lineal.study.streamed.jobs import Jobs


class Run(NamedTuple):
    """`scored` is the estimator that never saw `test`. Both sets of rows may be samples."""

    model: TableModel
    scored: Any
    train: Examples
    test: Examples


class _Trained(NamedTuple):
    name: str
    scored: Any  # of the training rows
    final: Any  # of all rows
    tuning: Tuning | None
    cv: Scores
    summary: Summary | None


def fit_table(
    table: Source, target: str | None = None, *, test: Source | None = None, **options: Any
) -> TableModel:
    """Do what `lineal fit` does, for a path or a pandas or polars frame, and write no file.

    The options are the command's flags, with `_` for `-`: `drop=["id"]`, `model="lasso"`,
    `test_size=0.3`. The result predicts on tables, holds its scores in `study`, and can be given
    to `lineal.save`.
    """
    model = run_study(table, test, Options(target=target, **options)).model
    for warning in model.study.warnings:
        warnings.warn(warning, stacklevel=2)
    return model


def run_study(source: Source, test_source: Source | None, options: Options) -> Run:
    notes, test_notes, holds_out = Notes(), Notes(), test_source is None
    with jobs_for(source, options, options.verbose) as jobs:
        design = _design(source, options, holds_out, jobs, notes)
        # A sheet or header row that was named for the training file says nothing about another.
        reading = replace(options, sheet=None, header_row=None)
        test = design.held_out or open_labelled(
            design.schema, design.recipe, test_source, reading, jobs, test_notes
        )
        if jobs is None:
            trained = _train(design, options, notes)
        else:
            with jobs.phase("Fitting"):
                trained = _train(design, replace(options, verbose=False), notes)
        found = test.assess(trained.scored, design.train_constant)
        fingerprint = found.fingerprint if holds_out else design.fingerprint()
    if not holds_out:
        _note_test_file(test_notes, found, are_same_rows(found.fingerprint, fingerprint), notes)
    _warn_if_no_better(found, notes)
    sample = test.sample
    split = describe_split(sample.data) if holds_out else "a separate file"
    model = TableModel(
        design.schema,
        design.recipe,
        trained.final,
        _record(design, trained, found, split, options.seed, notes),
        constant=design.whole_constant,
        fingerprint=fingerprint.tolist(),
        ids=design.ids,
        held_out=HeldOut(
            sample.data.row_numbers,
            sample.data.y,
            sample.data.weights,
            sample.outputs(trained.scored),
        ),
        summary=trained.summary,
    )
    return Run(model, trained.scored, design.sample, sample)


def _design(
    source: Source, options: Options, holds_out: bool, jobs: "Jobs | None", notes: Notes
) -> Design:
    if jobs is None:
        return make_design(source, options, holds_out, notes)
    from lineal.study.streamed.design import stream_design

    return stream_design(source, options, holds_out, jobs, notes)


def _train(design: Design, options: Options, notes: Notes) -> _Trained:
    candidate = choose_candidate(options, design.schema.target, design.recipe)
    with caught_warnings() as of_scored:
        scored, chosen, tuning = tune(candidate, design, options)
    with caught_warnings() as of_final, progress_bar("Refitting on all rows", options.verbose):
        final = fit(chosen, design.whole)
    # Without tuning, both fits would complain of the same thing in nearly the same words.
    for caught in of_scored + of_final if tuning else of_final or of_scored:
        notes.warn(_with_names(str(caught.message), design))
    with caught_warnings():  # these would repeat those above
        cv = cv_scores(chosen, tuning, design, options.verbose)
        summary = coefficient_table(final, design, notes) if candidate.is_unpenalised else None
    return _Trained(candidate.name, scored, final, tuning, cv, summary)


def _with_names(message: str, design: Design) -> str:
    """The estimators know a column or a class only by its position."""

    def names(positions: re.Match[str]) -> str:
        features = design.recipe.features()
        return ", ".join(quote(features[int(each)].name) for each in positions[1].split(", "))

    def labels(positions: re.Match[str]) -> str:
        classes = design.schema.target.classes
        return ", ".join(quote(classes[int(each)]) for each in positions[0].split(", "))

    message = re.sub(r"(?<=^Class )\d+(?:, \d+)*", labels, message)
    return re.sub(r"\bcolumn (\d+(?:, \d+)*)", names, message)


def _note_test_file(own: Notes, found: Assessment, is_training_file: bool, notes: Notes) -> None:
    for warning in own.warnings + found.surprises.warnings():
        notes.warn(f"In the test file: {warning}")
    if is_training_file:
        notes.warn("The test file holds the training rows, so the scores flatter the model.")
    for decision in own.decisions:
        if decision not in notes.decisions:
            notes.decide(f"in the test file: {decision.text}")


def _warn_if_no_better(found: Assessment, notes: Notes) -> None:
    metric = "r2" if "r2" in found.baseline else "roc_auc"
    interval = found.intervals.get(metric)
    if interval and interval[0] <= max(found.baseline[metric] or 0, 0):
        notes.warn("On the held-out rows, the model is not clearly better than the baseline.")


def _record(
    design: Design, trained: _Trained, found: Assessment, split: str, seed: int, notes: Notes
) -> Study:
    target, indexed = design.schema.target, design.recipe.indexed
    kinds: dict[str, str] = {field.name: field.kind for field in design.schema.fields}
    return Study(
        task=target.task,
        target=target.field.name,
        classes=list(target.classes),
        rows=len(design.whole),
        columns=kinds if indexed is None else {indexed.column: "number"},
        features=design.train.X.shape[1],
        model=trained.name,
        parameters=penalty_of(trained.final),
        tuning=trained.tuning,
        split=split,
        train_rows=len(design.train),
        test_rows=found.rows,
        folds=design.n_folds,
        seed=seed,
        test=found.scores,
        intervals=found.intervals,
        cv=trained.cv,
        baseline=found.baseline,
        decisions=notes.merged_decisions(),
        warnings=notes.warnings,
    )
