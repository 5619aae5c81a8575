"""Least squares, ridge, lasso and elastic net."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse

from lineal.engine.arrays import Floats
from lineal.engine.solution import Solution
from lineal.engine.solvers.sparse_least_squares import deferred_root
from lineal.estimators.exact import ExactModel
from lineal.estimators.predictions import LinearRegressor
from lineal.estimators.training import Training, regression_rows


class ExactRegressor(LinearRegressor, ExactModel):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a vector y, or to each column of a matrix y."""
        with self._fitting(X):
            training = regression_rows(self, X, y, sample_weight)
            self._fit_strength(training, getattr(self, "alpha", 0.0))
        return self

    def _l1_ratio(self) -> float:
        return 0.0

    def _fit_strength(self, training: Training, alpha: Any) -> None:
        penalty, alphas = self._penalty(self._l1_ratio()), np.array(alpha, np.float64, ndmin=1)
        problem = self._prepare(training, penalty, alphas)
        if len(alphas) == 1:
            solution = self._solve(problem, penalty, alphas[0])
        elif len(alphas) == problem.shape[1]:
            solution = Solution.side_by_side(
                [self._solve(problem.take_target(k), penalty, own) for k, own in enumerate(alphas)]
            )
        else:
            raise ValueError(f"alpha has {len(alphas)} values for {problem.shape[1]} targets.")
        self._adopt(solution, training)


class LinearRegression(ExactRegressor):
    """Ordinary least squares: minimises sum(w (y - Xb - b0)²).

    Where the columns are dependent, the coefficients are those of least norm. `rank_` counts the
    independent columns, the intercept apart, or is None where the method does not find it.
    """

    _keeps_target_axis = True

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        positive: bool = False,
        tol: float = 1e-6,
        max_iter: int | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    @cached_property
    def singular_(self) -> Floats | None:
        """The singular values of the centred, weighted X, or None where `rank_` is.

        They can cost more than the fit, so they are found on first use.
        """
        root, count = self._spread
        if root is None:
            return None
        values = np.linalg.svdvals(root() if callable(root) else root)[:count]
        return np.pad(values, (0, count - len(values)))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the singular values, not the square matrix that they come from."""
        state = dict(super().__getstate__())
        if state.pop("_spread", None) is not None:
            state["singular_"] = self.singular_
        return state

    def _adopt(self, solution: Solution, training: Training) -> None:
        self.rank_, rows = solution.rank, training.rows
        root = deferred_root(rows, self.fit_intercept) if solution.method == "cg" else solution.root
        self._spread = root, min(rows.size.rows, rows.n_columns)
        super()._adopt(solution, training)


class Ridge(ExactRegressor):
    """Minimises sum(w (y - Xb - b0)²) + alpha ‖b‖². `alpha` may have a value for each target."""

    _penalty_on_total = True

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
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


class SparseRegressor(ExactRegressor):
    """A regressor with an L1 term."""

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a SciPy sparse matrix."""
        return scipy.sparse.csr_matrix(self.coef_)

    def _l1_ratio(self) -> float:
        return getattr(self, "l1_ratio", 1.0)

    def _adopt(self, solution: Solution, training: Training) -> None:
        self.dual_gap_ = solution.gap.absolute
        super()._adopt(solution, training)


class Lasso(SparseRegressor):
    """Minimises mean(w (y - Xb - b0)²) / 2 + alpha ‖b‖₁."""

    __init__ = Ridge.__init__


class ElasticNet(SparseRegressor):
    """Minimises mean(w (y - Xb - b0)²) / 2 + alpha (l1_ratio ‖b‖₁ + (1 - l1_ratio) ‖b‖² / 2)."""

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        l1_ratio: float = 0.5,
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
