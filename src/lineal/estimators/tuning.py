"""What the CV estimators share: a search over penalties, and the record that it leaves."""

import copy
import itertools
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from lineal.engine import grids
from lineal.engine.arrays import Floats, Indices
from lineal.engine.folds import CrossValidation, Scorer, Splits, Trial
from lineal.engine.matrices.rows import Rows
from lineal.engine.penalty import Penalty
from lineal.engine.problem import Problem
from lineal.engine.solution import Solution
from lineal.estimators.cautions import warn_of_trouble
from lineal.estimators.exact import ExactModel
from lineal.estimators.splits import split_rows
from lineal.estimators.training import Training
from lineal.progress import progress_bar

_MOST_EXTENSIONS = 6


class Curve(NamedTuple):
    """One l1_ratio's strengths, from strong to weak, with their scores and fits on all rows."""

    l1_ratio: float
    strengths: Floats
    trial: Trial

    @property
    def mean_scores(self) -> Floats:
        """A fold whose test rows have no weight, or one class for an AUC, has no say."""
        scored = self.trial.scores[~np.isnan(self.trial.scores).any(axis=1)]
        if not len(scored):
            raise ValueError("No fold could be scored. Check cv, scoring and sample_weight.")
        mean: Floats = scored.mean(axis=0)
        return mean

    def joined(self, strengths: Floats, more: Trial) -> "Curve":
        merged = np.concatenate([self.strengths, strengths])
        order = np.argsort(-merged, kind="stable")
        path, errors = self.trial.path + more.path, [self.trial.errors, more.errors]
        trial = Trial(
            np.hstack([self.trial.scores, more.scores])[:, order],
            np.concatenate(errors)[order],
            [path[point] for point in order],
            self.trial.troubled + more.troubled,
        )
        return Curve(self.l1_ratio, merged[order], trial)


Run = Callable[[Penalty, Floats, Floats | None], Trial]


class TunedModel(ExactModel):
    # The scorer that the engine computes itself.
    _native_scoring: str

    @property
    def _scores_natively(self) -> bool:
        return self.scoring in (None, self._native_scoring)

    def _cross_validate(
        self, training: Training, grid: Any, l1_ratios: Any, cv: Any, groups: Any
    ) -> tuple[Problem, list[Curve]]:
        """`grid` is an array of strengths, how many to choose, or None to choose that too."""
        rows, splits, tests = split_rows(cv, training, groups)
        ratios = np.atleast_1d(l1_ratios)
        search = CrossValidation(
            rows,
            training.loss,
            self.fit_intercept,
            splits,
            self._effort(),
            lambda part: self._rebalance(part, training),
            self._scorer(training._replace(rows=rows), splits, tests),
            self._penalty(ratios.max()),
            grid if np.ndim(grid) else np.ones(grid or 25),
        )
        with progress_bar(f"Tuning {type(self).__name__}", bool(self.verbose)) as advance:
            done, total = itertools.count(1), 0

            def run(penalty: Penalty, strengths: Floats, start: Floats | None) -> Trial:
                nonlocal total
                total += len(strengths) * (splits.n_folds + 1)
                return search.run(penalty, strengths, start, lambda: advance(next(done), total))

            return search.whole, [self._curve(search.whole, ratio, grid, run) for ratio in ratios]

    def _curve(self, whole: Problem, l1_ratio: float, grid: Any, run: Run) -> Curve:
        penalty = self._penalty(l1_ratio)
        if np.ndim(grid):
            strengths = -np.sort(-grid)
            return Curve(penalty.l1_ratio, strengths, run(penalty, strengths, None))
        terms, depth = penalty.terms(whole), getattr(self, "eps", 1e-3)
        strengths = grids.default_grid(whole, terms, self._effort(), grid, depth)
        curve = Curve(penalty.l1_ratio, strengths, run(penalty, strengths, None))
        for _ in range(_MOST_EXTENSIONS):
            weakest = curve.trial.path[-1].coef
            more = grids.extension(whole, terms, curve.strengths, curve.mean_scores, weakest)
            if not len(more):
                break
            start = weakest if more[0] < curve.strengths[-1] else None
            curve = curve.joined(more, run(penalty, more, start))
        return curve

    def _choose(self, curves: list[Curve], training: Training) -> tuple[Curve, int]:
        """Pick a curve and a point on it, and keep the record that all CV estimators have."""
        curve = max(curves, key=lambda curve: curve.mean_scores.max())
        point = grids.choose(curve.mean_scores, curve.trial.errors, self.rule)
        self.cv_scores_ = curve.trial.scores
        self.best_score_ = float(curve.mean_scores[point])
        path = np.stack([solution.coef.T for solution in curve.trial.path])
        if training.classes is None and path.shape[1] == 1:
            path = path[:, 0]
        self.coef_path_, self.intercept_path_ = path[..., 1:], path[..., 0]
        troubled: list[Solution] = [fit for curve in curves for fit in curve.trial.troubled]
        if troubled:
            warn_of_trouble(self, troubled[0], f"One of the folds' fits ({len(troubled)} in all)")
        return curve, point

    def _rebalance(self, rows: Rows, training: Training) -> Rows:
        return rows

    def _scorer(self, training: Training, splits: Splits, tests: list[Indices]) -> Scorer | None:
        if self._scores_natively:
            return None
        if not training.rows.in_memory:
            from lineal.estimators.lazy.predictions import fold_scorer

            return fold_scorer(self, training.rows, splits)
        from sklearn.metrics import check_scoring  # Plain fits need not wait for this import.

        scorer = check_scoring(self, self.scoring)

        def score(fold: int, coef: Floats) -> float:
            model, test = copy.copy(self), tests[fold]
            model.__dict__.pop("feature_names_in_", None)
            model._set_coef(coef, training)
            y = training.y[test] if training.classes is None else training.classes[training.y[test]]
            weight = training.sample_weight
            if weight is not None and not weight[test].any():
                return np.nan
            extra = {} if weight is None else {"sample_weight": weight[test]}
            return float(scorer(model, training.X[test], y, **extra))

        return score


def stacked(arrays: list[Floats]) -> Floats:
    """One array for each l1_ratio, with NaN after the end of a grid that is shorter than others."""
    result = np.full((len(arrays), *max(array.shape for array in arrays)), np.nan)
    for padded, array in zip(result, arrays, strict=True):
        padded[: len(array)] = array
    return result


def as_grid(name: str, value: Any) -> Any:
    """None, a count of values to choose, or the values as an array."""
    if not isinstance(value, Integral):
        return None if value is None else np.array(value, dtype=np.float64, ndmin=1)
    if int(value) < 1:
        raise ValueError(f"{name} must be a list of values, or how many to try. Got {value}.")
    return int(value)
