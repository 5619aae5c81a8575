"""From a table to the matrices and folds that any candidate is trained and tested on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from lineal.progress import progress_bar
from lineal.study.examples import Examples
from lineal.study.families import choose_candidate, implied_task
from lineal.study.labelled import Labelled, Scorable
from lineal.study.leaks import find_leak
from lineal.study.options import Options
from lineal.study.scores import constant_of
from lineal.study.splits import check_rows, check_sizes, hold_out, make_folds
from lineal.tables.columns.dataset import Dataset
from lineal.tables.columns.schema import Schema
from lineal.tables.columns.settle import Settled, settle
from lineal.tables.features.recipe import Recipe, learn_recipe
from lineal.tables.files.formats import Reading
from lineal.tables.files.sources import Source, read_table
from lineal.tables.names import is_position
from lineal.tables.notes import Notes, listing, quote
from lineal.tables.surprises import Surprises
from lineal.tables.table import Floats, Indices, Table


@dataclass(frozen=True, kw_only=True)
class Design:
    """The scored model is fitted to `train`, and the saved one to `whole`, which adds `held_out`.

    Of a streamed table, those two can only be fitted: each X is `Prepared`, with its own targets,
    and `folds` are the engine's splits.
    """

    schema: Schema
    recipe: Recipe
    ids: list[str]
    train: Examples
    whole: Examples
    held_out: Scorable | None
    sample: Examples  # the training rows, or a random part of them
    folds: Any
    n_folds: int
    variance: float  # of the training rows' target
    train_constant: list[float]  # the baseline's prediction
    whole_constant: list[float]
    fingerprint: Callable[[], Floats]  # of `whole`


def make_design(source: Source, options: Options, holds_out: bool, notes: Notes) -> Design:
    """Hold out the test rows, then learn everything else from the rows that are left."""
    with progress_bar("Reading the table", options.verbose) as advance:
        settled = _read(source, options, notes)
        advance(1, 2)
        data, n_train = settled.data, len(settled.data)
        check_sizes(np.bincount(data.strata, minlength=data.n_classes))
        if holds_out:
            train, test = hold_out(data, options)
            # With the training rows first, both parts are views of one matrix.
            data, n_train = data[np.concatenate([train, test])], len(train)
        training = data[:n_train]
        sizes = np.bincount(training.strata, minlength=data.n_classes)
        recipe = recipe_for(settled, training, sizes, options, notes)
        whole, folds = Examples.of(recipe, data, Surprises()), make_folds(training, options)
    return Design(
        schema=settled.schema,
        recipe=recipe,
        ids=settled.named["id"],
        train=whole.view(0, n_train),
        whole=whole,
        held_out=Labelled(whole, first_test=n_train) if holds_out else None,
        sample=whole.view(0, n_train),
        folds=folds,
        n_folds=len(folds),
        variance=float(np.cov(training.y, aweights=training.weights, ddof=0)),
        train_constant=constant_of(training),
        whole_constant=constant_of(data),
        fingerprint=whole.fingerprint,
    )


def _read(source: Source, options: Options, notes: Notes) -> Settled:
    table, surprises = read_table(source, training_reading(options), notes), Surprises()
    settled = settle_columns(table, len(table), options, notes, surprises)
    notes.warnings += surprises.warnings()
    return settled


def training_reading(options: Options) -> Reading:
    target = str(options.target or "first")
    return Reading(options, known=[] if is_position(target) else [target])


def settle_columns(
    table: Table, n_rows: int, options: Options, notes: Notes, surprises: Surprises
) -> Settled:
    """`table` may be a sample of its `n_rows`."""
    check_rows(n_rows)  # in a handful of rows, every column looks like an identifier
    options = replace(options, task=implied_task(options))
    return settle(table, options, notes, surprises, share=len(table) / n_rows)


def recipe_for(
    settled: Settled,
    training: Dataset,
    sizes: Indices,
    options: Options,
    notes: Notes,
    widen: Callable[[pl.Series], pl.Series] = lambda values: values,
) -> Recipe:
    """`training` may be a sample, but `sizes` counts all the training rows of each class."""
    full_rank = choose_candidate(options, settled.schema.target).is_unpenalised
    _check_training_rows(settled.schema, training, sizes, options, notes)
    return learn_recipe(
        settled.schema,
        training.inputs,
        notes,
        degree=options.degree,
        full_rank=full_rank,
        plain=settled.named["numeric"],
        widen=widen,
    )


def _check_training_rows(
    schema: Schema, training: Dataset, sizes: Indices, options: Options, notes: Notes
) -> None:
    if training.weights is not None and not training.weights.any():
        raise ValueError("Every training row has a weight of zero.")
    if classes := schema.target.classes:
        if np.count_nonzero(sizes) < 2:
            raise ValueError("The training rows hold one class only. See --time and --group.")
        if rare := [label for label, size in zip(classes, sizes, strict=True) if size < 3]:
            notes.warn(f"Fewer than 3 training rows have the class {listing(rare)}.")
    if leak := find_leak(training, options.seed):
        notes.warn(leak)
    dates = [field.name for field in schema.inputs if field.kind == "date"]
    if dates and not (options.time or options.group):
        notes.warn(
            f"Rows are split at random. To score a forecast, pass --time {quote(dates[0])}, "
            "which holds out the latest rows."
        )
