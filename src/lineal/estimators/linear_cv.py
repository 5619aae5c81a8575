"""Ridge, lasso and elastic net that choose their own penalty."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring

from lineal.engine import grids
from lineal.engine.arrays import Floats
from lineal.engine.folds import Trial
from lineal.engine.leave_one_out import LeaveOneOut, is_affordable
from lineal.engine.penalty import Penalty
from lineal.engine.solution import Gap, Solution
from lineal.estimators.cautions import warn
from lineal.estimators.linear import ExactRegressor, SparseRegressor
from lineal.estimators.training import Training, regression_rows
from lineal.estimators.tuning import Curve, TunedModel, as_grid, stacked
from lineal.progress import progress_bar

_UNMEASURED = Gap(np.nan, np.nan)


class RidgeCV(ExactRegressor, TunedModel):
    """`Ridge` with alpha chosen by exact leave-one-out, or by the splitter `cv`."""

    _penalty_on_total = True
    _native_scoring = "neg_mean_squared_error"

    def __init__(
        self,
        alphas: Any = None,
        *,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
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
        """Choose alpha, then fit all rows with it."""
        with self._fitting(X):
            training = regression_rows(self, X, y, sample_weight)
            grid = None if self.alphas is None else np.array(self.alphas, np.float64, ndmin=1)
            if self._leaves_one_out(training, groups):
                with progress_bar(f"Tuning {type(self).__name__}", bool(self.verbose)) as advance:
                    self._fit_leaving_one_out(training, grid)
                    advance(1, 1)
            else:
                problem, curves = self._cross_validate(training, grid, 0.0, self.cv, groups)
                self._choose_alpha(curves, training)
                self._adopt(self._solve(problem, self._penalty(0.0), self.alpha_), training)
        return self

    def _leaves_one_out(self, training: Training, groups: Any) -> bool:
        if self.cv is None and groups is not None:
            raise ValueError("groups needs a cv that uses them, such as GroupKFold().")
        keeps_rows = self.store_cv_results or not self._scores_natively
        if self.cv is None and keeps_rows and not training.rows.in_memory:
            raise ValueError(
                "On Dask, leave-one-out does not bring back each row's result, which "
                "store_cv_results and scoring need. Pass cv, and read cv_scores_."
            )
        possible = not self.positive and is_affordable(training.rows)
        if (self.store_cv_results or self.alpha_per_target) and not (self.cv is None and possible):
            raise ValueError("store_cv_results and alpha_per_target need leave-one-out (cv=None).")
        if self.cv is None and not possible:
            cause = "with positive=True" if self.positive else "for this many rows and columns"
            message = f"Exact leave-one-out is not practical {cause}, so 5 folds chose alpha."
            warn(f"{message} Pass cv to choose the folds yourself.")
        return self.cv is None and possible

    def _choose_alpha(self, curves: list[Curve], training: Training) -> None:
        curve, point = self._choose(curves, training)
        self.alphas_, self.alpha_ = curve.strengths, float(curve.strengths[point])

    def _fit_leaving_one_out(self, training: Training, grid: Floats | None) -> None:
        if training.rows.size.rows < 2:
            raise ValueError("Leave-one-out needs two rows or more, but there is 1 sample.")
        if grid is not None and grid.min() <= 0:
            raise ValueError("Leave-one-out needs alphas above 0. Pass cv to try alpha=0.")
        if not self._scores_natively and self.rule == "1se":
            raise ValueError("rule='1se' with a scorer of your own needs folds. Pass cv.")
        search = LeaveOneOut(training.rows, self.fit_intercept, self._penalty(0.0))
        problem = search.problem

        def run(penalty: Penalty, strengths: Floats, start: Floats | None) -> Trial:
            scores, errors, coefs = self._scores_by_target(search, training, strengths)
            path = [Solution(coef, _UNMEASURED, 1, "eigen") for coef in coefs]
            shares = np.full(problem.shape[1], 1 / problem.shape[1])
            return Trial((shares @ scores)[None], shares @ errors, path, [])

        self._choose_alpha([self._curve(problem, 0.0, grid, run)], training)
        if self.alpha_per_target and problem.shape[1] > 1:
            self._choose_per_target(search, training)
        else:
            self._adopt(search.solve(self.alpha_, self._effort()), training)
        if self.store_cv_results:
            self._store_results(search, training, self.alphas_ if grid is None else grid)

    def _scores_by_target(
        self, search: LeaveOneOut, training: Training, strengths: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The scores and their standard errors, with a row per target, and the coefs."""
        errors = search.errors(strengths, keep_residuals=not self._scores_natively)
        if errors.residuals is None:
            return -errors.mean_square, errors.standard_error, errors.coefs
        scorer, weight = check_scoring(self, self.scoring), training.sample_weight
        extra = {} if weight is None else {"sample_weight": weight}
        targets = training.y.reshape(len(training.y), -1).T
        scores = [
            [scorer(_Echo(), y - residual, y, **extra) for residual in residuals.T]
            for y, residuals in zip(targets, errors.residuals.swapaxes(0, 1), strict=True)
        ]
        return np.array(scores), errors.standard_error, errors.coefs

    def _choose_per_target(self, search: LeaveOneOut, training: Training) -> None:
        scores, errors, _ = self._scores_by_target(search, training, self.alphas_)
        points = [grids.choose(*own, self.rule) for own in zip(scores, errors, strict=True)]
        self.alpha_, self.best_score_ = self.alphas_[points], scores[range(len(points)), points]  # type: ignore[assignment]
        self._fit_strength(training, self.alpha_)

    def _store_results(self, search: LeaveOneOut, training: Training, alphas: Floats) -> None:
        residuals = search.errors(alphas, keep_residuals=True).residuals
        assert residuals is not None
        residuals = residuals.reshape(*training.y.shape, -1)
        self.cv_results_ = training.y[..., None] - residuals if self.scoring else residuals**2


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


class _TunedSparseRegressor(SparseRegressor, TunedModel):
    _native_scoring = "neg_mean_squared_error"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty by cross-validation, then fit all rows with it."""
        with self._fitting(X):
            training = regression_rows(self, X, y, sample_weight)
            grid = as_grid("alphas", self.alphas)
            _, curves = self._cross_validate(training, grid, self._l1_ratio(), self.cv, groups)
            curve, point = self._choose(curves, training)
            self.alphas_, self.alpha_ = curve.strengths, float(curve.strengths[point])
            self.l1_ratio_ = curve.l1_ratio
            if len(curves) > 1 and not np.ndim(grid):
                self.alphas_ = stacked([curve.strengths for curve in curves])
            if self._scores_natively:
                errors = stacked([-curve.trial.scores.T for curve in curves])
                self.mse_path_ = errors if len(curves) > 1 else errors[0]
            self._adopt(curve.trial.path[point], training)
        return self


class LassoCV(_TunedSparseRegressor):
    """`Lasso` with alpha chosen by cross-validation along a path."""

    def __init__(
        self,
        *,
        alphas: Any = 100,
        eps: float = 1e-3,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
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


class ElasticNetCV(_TunedSparseRegressor):
    """`ElasticNet` with alpha chosen by cross-validation, and `l1_ratio` too if it is a list."""

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        alphas: Any = 100,
        eps: float = 1e-3,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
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
