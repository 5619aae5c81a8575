"""Logistic and softmax regression."""

from typing import Any, Self

import numpy as np
from scipy.special import logit

from lineal.engine.arrays import Floats, reciprocal
from lineal.engine.matrices.rows import Rows
from lineal.engine.solution import Solution
from lineal.estimators.cautions import listed, warn
from lineal.estimators.exact import ExactModel
from lineal.estimators.lazy import blockwise
from lineal.estimators.predictions import LinearClassifier, log_probabilities, probabilities
from lineal.estimators.training import Training, class_totals, classification_rows, weigh_classes
from lineal.estimators.tuning import TunedModel, as_grid, stacked


class _Logistic(LinearClassifier, ExactModel):
    _penalty_on_total = True

    @blockwise
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in `classes_`, for each row."""
        return probabilities(self.decision_function(X))

    @blockwise
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        return log_probabilities(self.decision_function(X))

    def _boundary(self) -> float:
        return float(logit(self.threshold))

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        training = classification_rows(self, X, y, sample_weight)
        assert training.classes is not None
        if self.threshold != 0.5 and len(training.classes) > 2:
            raise ValueError(f"threshold needs two classes, but y has {len(training.classes)}.")
        if sample_weight is not None or self.class_weight is not None:
            totals = class_totals(self._rebalance(training.rows, training), len(training.classes))
            if np.count_nonzero(totals) < 2:
                raise ValueError(
                    "A classifier needs two classes, but one class has all the weight."
                )
        return training

    def _rebalance(self, rows: Rows, training: Training) -> Rows:
        assert training.classes is not None
        return weigh_classes(rows, self.class_weight, training.classes)

    def _adopt(self, solution: Solution, training: Training) -> None:
        super()._adopt(solution, training)
        self.n_iter_ = np.array([solution.iterations])


class LogisticRegression(_Logistic):
    """Minimises C sum(w log loss) + l1_ratio ‖b‖₁ + (1 - l1_ratio) ‖b‖² / 2.

    More than two classes share one softmax. `C=inf` means no penalty. With two classes, `predict`
    gives the second where its probability is above `threshold`.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        class_weight: Any = None,
        threshold: float = 0.5,
        fit_intercept: bool = True,
        standardize: Any = False,
        penalty_factor: Any = None,
        positive: bool = False,
        tol: float = 1e-6,
        max_iter: int | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the class labels y."""
        with self._fitting(X):
            training = self._training(X, y, sample_weight)
            training = training._replace(rows=self._rebalance(training.rows, training))
            penalty, strength = self._penalty(self.l1_ratio), 1 / self.C
            problem = self._prepare(training, penalty, np.array([strength]))
            self._adopt(self._solve(problem, penalty, strength), training)
        return self


class LogisticRegressionCV(_Logistic, TunedModel):
    """`LogisticRegression` with C and l1_ratio chosen by cross-validation, on log loss."""

    _native_scoring = "neg_log_loss"

    def __init__(
        self,
        *,
        Cs: Any = None,
        l1_ratios: Any = (0.0,),
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        class_weight: Any = None,
        threshold: float = 0.5,
        fit_intercept: bool = True,
        standardize: Any = False,
        penalty_factor: Any = None,
        positive: bool = False,
        tol: float = 1e-6,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty by cross-validation, then fit all rows with it."""
        with self._fitting(X):
            training = self._training(X, y, sample_weight)
            self._warn_of_lone_rows(training)
            grid = as_grid("Cs", self.Cs)
            strengths = 1 / grid if np.ndim(grid) else grid
            _, curves = self._cross_validate(training, strengths, self.l1_ratios, self.cv, groups)
            curve, point = self._choose(curves, training)
            self.Cs_ = np.sort(grid) if np.ndim(grid) else reciprocal(curve.strengths)
            self.C_, self.l1_ratio_ = float(self.Cs_[point]), curve.l1_ratio
            self.l1_ratios_ = np.array([curve.l1_ratio for curve in curves])
            self.scores_ = stacked([curve.trial.scores.T for curve in curves]).transpose(2, 0, 1)
            self._adopt(curve.trial.path[point], training)
        return self

    def _warn_of_lone_rows(self, training: Training) -> None:
        assert training.classes is not None
        counted = training.rows.derive(lambda block: block._replace(weight=np.sign(block.weight)))
        lone = training.classes[class_totals(counted, len(training.classes)) == 1].tolist()
        if lone:
            warn(
                f"Class {listed(list(map(repr, lone)))} has only one row, so the fold that holds "
                "it out cannot learn it, and that fold's score suffers. Merge or drop the class."
            )
