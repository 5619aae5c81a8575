"""Coefficients as people ask about them: what changes when a column changes by so much.

A penalised model has a dummy for every level, so one level's coefficient says little by itself.
Each is therefore given as its difference from the commonest level's.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lineal.study.examples import Examples
from lineal.study.families import FAMILIES
from lineal.study.model import TableModel
from lineal.study.shapes import largest
from lineal.tables.features.encoders import Category, Date, Number
from lineal.tables.features.recipe import Recipe
from lineal.tables.features.sparse_encoders import Prose
from lineal.tables.table import Floats

_MOST_TERMS = 200
_MOST_CLASSES = 30
_MOST_TERMS_A_CLASS = 5
_USUAL_TFIDF = 0.1


class Term(NamedTuple):
    """`effect` is the change in the linear predictor for `change` in the column.

    `reach` is the same for one standard deviation of the feature, so terms can be compared by it.
    """

    column: str
    change: str
    effect: float
    reach: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None


class Effects(NamedTuple):
    """The leading terms: one list, or with more than two classes one for each of the first."""

    terms: list[list[Term]]
    total: int
    nonzero: int
    are_log_odds: bool


class _Levels(NamedTuple):
    """Dummies that exclude each other. Without a `reference`, every level has one."""

    start: int
    names: Sequence[str]
    reference: str | None = None


def find_effects(model: TableModel, sample: Examples) -> Effects | None:
    """The `sample` tells how much each feature varies."""
    estimator, recipe, summary = model.estimator, model.recipe, model.summary
    if not hasattr(estimator, "coef_"):
        return None
    coef = np.array(estimator.coef_, dtype=np.float64, ndmin=2)
    nonzero, are_log_odds = np.count_nonzero(coef.any(axis=0)), hasattr(estimator, "predict_proba")
    if len(coef) > 1 and are_log_odds:
        coef -= coef.mean(axis=0)
    means, deviations = sample.moments()
    # Powers and interactions follow the columns' own features, and go by their own names.
    own = sum(len(encoder.features()) for encoder in recipe.encoders)
    columns = [f.column if place < own else f.name for place, f in enumerate(recipe.features())]
    steps = 10 ** np.round(np.log10(np.where(deviations > 0, deviations, 1)) - 0.2)
    study = model.study
    full_rank = FAMILIES[study.model].is_exact and study.parameters.keys().isdisjoint(
        {"alpha", "C"}
    )
    changes = _describe(recipe, coef, steps, means, full_rank)

    def term(effects: Floats, place: int) -> Term:
        step, effect = steps[place], effects[place]
        change = changes.get(place) or f"+{step:,.15g}"
        found = Term(columns[place], change, effect * step, effect * deviations[place])
        if summary is None or len(coef) > 1 or not np.isfinite(summary.p_value[place + 1]):
            return found
        low, high = summary.conf_int[place + 1] * step
        return found._replace(interval=(low, high), p_value=summary.p_value[place + 1])

    most = _MOST_TERMS if len(coef) == 1 else _MOST_TERMS_A_CLASS
    terms = [
        [term(row, int(place)) for place in largest(np.abs(row) * deviations, most) if row[place]]
        for row in coef[:_MOST_CLASSES]
    ]
    return Effects(terms, coef.shape[1], int(nonzero), are_log_odds)


def _describe(
    recipe: Recipe, coef: Floats, steps: Floats, means: Floats, full_rank: bool
) -> dict[int, str]:
    """Words for each feature that is no plain number. Its `steps` and `coef` are set to match."""
    changes: dict[int, str] = {}
    start = 0
    for encoder in recipe.encoders:
        stop = start + len(encoder.features())
        steps[start + isinstance(encoder, Number | Date) : stop] = 1
        if isinstance(encoder, Prose):
            steps[start:stop] = _USUAL_TFIDF
            words = (f"“{term}”, +{_USUAL_TFIDF} tf-idf" for term in encoder.terms)
            changes.update(enumerate(words, start))
        if isinstance(encoder, Date):
            changes[start] = f"+{steps[start]:g} year{'s' * int(steps[start] != 1)}"
        if isinstance(encoder, Number) and (encoder.is_binary or encoder.steps):
            steps[start] = 1
        number = encoder.trend if isinstance(encoder, Date) else encoder
        if isinstance(number, Number) and number.has_gaps:
            changes[start + 1] = "missing vs the median"
        if isinstance(encoder, Number) and encoder.steps:
            _fold_in_slope(encoder, coef[:, start:stop])
        for levels in _levels_of(encoder, start, stop, full_rank):
            changes |= _contrast(levels, coef, means)
        start = stop
    return changes


def _fold_in_slope(number: Number, coef: Floats) -> None:
    """An integer code has a slope and a dummy for each value, which mean something only summed."""
    dummies = coef[:, -len(number.steps) :]
    if dummies.any():
        if number.has_gaps and number.median in number.steps:
            coef[:, 1] -= dummies[:, number.steps.index(number.median)]
        dummies += coef[:, :1] * np.array(number.steps)
        coef[:, 0] = 0


def _levels_of(encoder: object, start: int, stop: int, full_rank: bool) -> Iterator[_Levels]:
    if isinstance(encoder, Number) and encoder.steps:
        yield _Levels(stop - len(encoder.steps), [f"{step:.15g}" for step in encoder.steps])
    if isinstance(encoder, Category):
        names = [*encoder.levels, *["missing"] * encoder.has_gaps]
        yield _Levels(start, names[encoder.reference :], names[0] if encoder.reference else None)
    if isinstance(encoder, Date):
        start += 1 + encoder.trend.has_gaps
        for cycle, values in encoder.cycles.items():
            names = [f"{cycle} {value:g}" for value in values]
            yield _Levels(start, names, f"the first {cycle}" if full_rank else None)
            start += len(values)


def _contrast(levels: _Levels, coef: Floats, means: Floats) -> dict[int, str]:
    start, names, reference = levels
    if reference is None:
        own = slice(start, start + len(names))
        commonest = int(means[own].argmax())
        coef[:, own] -= coef[:, [start + commonest]]
        reference = names[commonest]
    return {place: f"{name} vs {reference}" for place, name in enumerate(names, start)}
