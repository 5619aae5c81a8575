"""Cross-validation: one path for each fold's training rows, scored on the rows it left out.

A fold is a set of row weights, so X is never copied. For squared loss each fold's Gram matrix is
the sum of the other folds', and one pass serves all the folds, their scores and the final fit.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import InitVar, dataclass
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np

from lineal.engine import passes, paths, threads
from lineal.engine.arrays import Floats, Indices
from lineal.engine.losses import Loss
from lineal.engine.matrices.rows import Block, Rows
from lineal.engine.moments import Moments, measure
from lineal.engine.penalty import Penalty
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Solution
from lineal.engine.solvers import costs

# The folds' Gram matrices are kept side by side if together they have at most this many entries.
_SHARED_GRAM_ENTRIES = 1 << 26
_MOST_SHARING_FOLDS = 32


class Splits(Protocol):
    """How often each row of a block counts in a fold's training rows and in its test rows."""

    @property
    def n_folds(self) -> int: ...
    def train(self, block: Block, fold: int) -> Floats: ...
    def test(self, block: Block, fold: int) -> Floats: ...


class Partition(NamedTuple):
    """Every row is held out once, by the fold that its key names."""

    n_folds: int

    def train(self, block: Block, fold: int) -> Floats:
        return np.asarray(block.key != fold, dtype=np.float64)

    def test(self, block: Block, fold: int) -> Floats:
        return np.asarray(block.key == fold, dtype=np.float64)


class ListedSplits(NamedTuple):
    """Any lists of training and test rows. A row's key is its position."""

    pairs: Sequence[tuple[Indices, Indices]]
    n_rows: int

    @property
    def n_folds(self) -> int:
        return len(self.pairs)

    def train(self, block: Block, fold: int) -> Floats:
        return self._counts(self.pairs[fold][0], block)

    def test(self, block: Block, fold: int) -> Floats:
        return self._counts(self.pairs[fold][1], block)

    def _counts(self, rows: Indices, block: Block) -> Floats:
        return np.bincount(rows, minlength=self.n_rows)[block.key].astype(np.float64)


class Trial(NamedTuple):
    """The outcome of trying some strengths.

    `scores` are by fold and strength, and `errors` are the standard errors of their means.
    `path` has the fits on all rows, and `troubled` those of the folds that are in doubt.
    """

    scores: Floats
    errors: Floats
    path: list[Solution]
    troubled: list[Solution]


Scorer = Callable[[int, Floats], float]


@dataclass
class CrossValidation:
    """The rows, measured once for all paths that resemble `penalty` at `strengths`.

    `rebalance` reweights any set of training rows. `scorer(fold, coef)` replaces the loss.
    """

    rows: Rows
    loss: Loss
    fit_intercept: bool
    splits: Splits
    effort: Effort
    rebalance: Callable[[Rows], Rows]
    scorer: Scorer | None
    penalty: InitVar[Penalty]
    strengths: InitVar[Floats]

    def __post_init__(self, penalty: Penalty, strengths: Floats) -> None:
        self._with_gram = paths.wants_gram(self.rows, self.loss, penalty, strengths)
        self._held_out: dict[int, Moments] = {}
        self.whole = Problem.from_moments(
            self.rebalance(self.rows),
            self.loss,
            self.fit_intercept,
            self._measure,
            penalty.included,
        )

    def _measure(self, rows: Rows) -> Moments:
        """The moments of all rows, as the sum of each fold's where those are worth keeping."""
        n_folds = self.splits.n_folds
        fits = (
            n_folds <= _MOST_SHARING_FOLDS and n_folds * rows.n_columns**2 <= _SHARED_GRAM_ENTRIES
        )
        if not (self._with_gram and fits and isinstance(self.splits, Partition)):
            return rows.reduce(measure, self.loss, self._with_gram)
        self._held_out = dict(enumerate(rows.reduce(_measure_folds, self.loss, self.splits)))
        return Moments.total(list(self._held_out.values()))

    def run(
        self, penalty: Penalty, strengths: Floats, start: Floats | None, advance: Callable[[], None]
    ) -> Trial:
        """`start` is a coef near the first strength's. `advance` is called after each fit."""
        troubled: list[Solution] = []

        def path(problem: Problem) -> Iterator[Solution]:
            terms = penalty.terms(problem)
            for solution in paths.solve_path(problem, terms, strengths, start, self.effort):
                advance()
                yield solution

        def score(fold: int) -> Floats:
            solutions, scores = path(self._training_problem(fold)), []
            # Scoring many points at once is faster, but their coefs should not outweigh X.
            size = self.whole.null_theta.size
            batch_length = max(1, max(self.rows.size.entries // 16, 100_000) // size)
            while batch := list(islice(solutions, batch_length)):
                troubled.extend(solution for solution in batch if solution.trouble)
                scores.append(self._scores(fold, [solution.coef for solution in batch]))
            return np.concatenate(scores)

        def job(fold: int | None) -> Any:
            return list(path(self.whole)) if fold is None else score(fold)

        jobs = [None, *range(self.splits.n_folds)]
        whole, *scores = threads.each(job, jobs) if self._folds_in_parallel() else map(job, jobs)
        scored = np.array([row for row in scores if not np.isnan(row).any()])
        errors = np.zeros(len(strengths))
        if len(scored) > 1:
            errors = scored.std(axis=0, ddof=1) / np.sqrt(len(scored))
        return Trial(np.array(scores), errors, whole, troubled)

    def _folds_in_parallel(self) -> bool:
        """Otherwise each pass is threaded instead. Light work only contends for the interpreter."""
        if self._held_out:
            return self.rows.n_columns > 300
        is_heavy = costs.pass_cost(self.rows, self.whole.shape[1]) >= threads.LEAST_SHARE
        return is_heavy and threads.count() <= self.splits.n_folds + 1

    def _training_problem(self, fold: int) -> Problem:
        def training(rows: Rows) -> Rows:
            return rows.derive(_reweighted, self.splits.train, fold)

        if self._held_out:
            others = [moments for other, moments in self._held_out.items() if other != fold]
            problem = self.whole.reweighted(training, Moments.total(others))
            if problem is not None:
                return problem
        rows, included = self.rebalance(training(self.rows)), self.whole.included
        return Problem.measure(rows, self.loss, self.fit_intercept, self._with_gram, included)

    def _scores(self, fold: int, coefs: list[Floats]) -> Floats:
        """By default, minus the mean log loss or squared error. NaN if the fold has no weight."""
        if self.scorer is not None:
            return np.array([self.scorer(fold, coef) for coef in coefs])
        stacked, errors = np.hstack(coefs), None
        if self._held_out and self._held_out[fold].x.weight > 0:
            errors = _squared_errors(self.whole, self._held_out[fold], stacked)
        if errors is None:
            test = self.rows.derive(_reweighted, self.splits.test, fold)
            weight, totals = test.reduce(_weight_and_losses, self.loss, stacked)
            errors = totals * (2 if self.whole.is_quadratic else 1) / (weight or np.nan)
        scores: Floats = -errors.reshape(len(coefs), -1).mean(axis=1)
        return scores


def _reweighted(block: Block, counts: Callable[[Block, int], Floats], fold: int) -> Block:
    return block._replace(weight=block.weight * counts(block, fold))


def _measure_folds(block: Block, loss: Loss, splits: Splits) -> tuple[Moments, ...]:
    def of_fold(fold: int) -> Moments:
        return measure(_reweighted(block, splits.test, fold), loss, True)

    folds = range(splits.n_folds)
    is_heavy = block.X.size.gram_cost >= threads.LEAST_SHARE * len(folds)
    return tuple(threads.each(of_fold, folds) if is_heavy else map(of_fold, folds))


def _weight_and_losses(block: Block, loss: Loss, coefs: Floats) -> tuple[float, Floats]:
    return float(block.weight.sum()), passes.values(block, loss, coefs)


def _squared_errors(whole: Problem, test: Moments, coefs: Floats) -> Floats | None:
    """Mean squared errors from a fold's moments, unless too many of their digits cancel."""
    assert test.products is not None
    gram, cross = np.hsplit(test.products[1:, 1:], [len(coefs) - 1])
    target = np.arange(coefs.shape[1]) % len(whole.y_shift)
    slopes = coefs[1:]
    intercepts = coefs[0] + whole.shift @ slopes - whole.y_shift[target]
    linear = gram @ slopes + 2 * (np.outer(test.x.values, intercepts) - cross[:, target])
    constant = intercepts * (intercepts * test.x.weight - 2 * test.y.values[target])
    errors: Floats = test.y.squares[target] + constant + np.einsum("jm,jm->m", slopes, linear)
    magnitude = test.y.squares[target] + test.x.squares @ slopes**2
    return errors / test.x.weight if (errors > 1e-6 * magnitude).all() else None
