"""What the exact estimators share: their options, one fit, and how its outcome is reported."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from lineal.engine import paths, threads
from lineal.engine.arrays import Floats, UnusableValuesError
from lineal.engine.losses import ScalarLoss, Squared
from lineal.engine.penalty import Penalty
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Solution
from lineal.estimators import parameters as rules
from lineal.estimators.cautions import warn_of_trouble
from lineal.estimators.predictions import LinearModel
from lineal.estimators.refitting import Refitting
from lineal.estimators.training import Training, refuse_features
from lineal.progress import progress_bar

_GRID = rules.optional(rules.one_or_many(rules.NOT_NEGATIVE))
_C = rules.number("a number above 0, or inf for no penalty", lambda value: value > 0)
_FACTORS = rules.Rule(
    "numbers from 0 to inf",
    lambda value: (array := np.asarray(value)).dtype.kind in "fiub" and bool((array >= 0).all()),
)
_RULES = {
    "alpha": rules.one_or_many(rules.NOT_NEGATIVE),
    "alphas": _GRID,
    "C": _C,
    "Cs": rules.optional(rules.one_or_many(_C)),
    "class_weight": rules.CLASS_WEIGHT,
    "eps": rules.number("a number between 0 and 1", lambda value: 0 < value < 1),
    "fit_intercept": rules.BOOLEAN,
    "l1_ratio": rules.one_or_many(rules.FRACTION),
    "l1_ratios": rules.one_or_many(rules.FRACTION),
    "max_iter": rules.optional(rules.COUNT),
    "n_jobs": rules.THREADS,
    "penalty_factor": rules.optional(_FACTORS),
    "positive": rules.BOOLEAN,
    "rule": rules.one_of("min", "1se"),
    "standardize": rules.Rule(
        "True or False, or one of those for each column",
        lambda value: np.asarray(value).dtype == bool,
    ),
    "threshold": rules.FRACTION,
    "tol": rules.NOT_NEGATIVE,
    "warm_start": rules.BOOLEAN,
}
_DEFAULT_MAX_ITER = 200
# All that a fit may see of the one before it.
_WARM_START = {"coef_", "intercept_"}


class ExactModel(LinearModel):
    # What a regressor minimises. A classifier's loss follows from its classes.
    _loss: ScalarLoss = Squared()
    # Whether the strength weighs the penalty against the total loss rather than the mean.
    _penalty_on_total = False
    # Whether a y of one column gives a `coef_` of one row, rather than a vector.
    _keeps_target_axis = False

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    @contextlib.contextmanager
    def _fitting(self, X: Any) -> Iterator[None]:
        """Check the parameters and take the threads. A fit that fails changes nothing."""
        rules.check_parameters(self, _RULES)
        with Refitting(self, _WARM_START), threads.using_for(X, self.n_jobs):
            try:
                yield
            except UnusableValuesError:
                refuse_features(self, X)

    def _effort(self) -> Effort:
        return Effort(self.tol, self.max_iter or _DEFAULT_MAX_ITER)

    def _penalty(self, l1_ratio: float) -> Penalty:
        if not isinstance(l1_ratio, float) and np.ndim(l1_ratio):
            raise ValueError(f"l1_ratio must be one number. Got {l1_ratio!r} instead.")
        factor = getattr(self, "penalty_factor", None)
        factor = self._per_column("penalty_factor", 1.0 if factor is None else factor, np.float64)
        standardize = self._per_column("standardize", getattr(self, "standardize", False), bool)
        return Penalty(float(l1_ratio), factor, standardize, self.positive, self._penalty_on_total)

    def _per_column(self, name: str, value: Any, dtype: type) -> Any:
        array: Any = np.array(value, dtype=dtype, order="C")
        if array.ndim and array.shape != (self.n_features_in_,):
            raise ValueError(
                f"{name} needs one value for each of the {self.n_features_in_} columns of X, "
                f"but has shape {array.shape}."
            )
        # One value for all takes no memory. `np.broadcast_to` does the same, ten times slower.
        return array if array.ndim else np.ndarray(self.n_features_in_, dtype, array, strides=[0])

    def _prepare(self, training: Training, penalty: Penalty, strengths: Floats) -> Problem:
        return paths.prepare(training.rows, training.loss, self.fit_intercept, penalty, strengths)

    def _solve(self, problem: Problem, penalty: Penalty, strength: float) -> Solution:
        strengths, start = np.array([float(strength)]), self._warm_start(problem)
        path = paths.solve_path(problem, penalty.terms(problem), strengths, start, self._effort())
        if not self.verbose:
            return next(path)
        with progress_bar(f"Fitting {type(self).__name__}", enabled=True) as advance:
            solution = next(path)
            advance(1, 1)
        return solution

    def _warm_start(self, problem: Problem) -> Floats | None:
        if not (getattr(self, "warm_start", False) and hasattr(self, "coef_")):
            return None
        start = self._get_coef()
        return start if start.shape == problem.shape else None

    def _adopt(self, solution: Solution, training: Training) -> None:
        """Set the fitted attributes, and warn if the solution is in doubt."""
        self._set_coef(solution.coef, training)
        self.gap_ = solution.gap.relative
        self.n_iter_: Any = solution.iterations
        self.solver_ = solution.method
        warn_of_trouble(self, solution, "The fit")

    def _get_coef(self) -> Floats:
        """The fitted model in the engine's form: intercepts in row 0, and a column per output."""
        slopes = self.coef_.reshape(-1, self.coef_.shape[-1]).T
        coef = np.empty((1 + len(slopes), slopes.shape[1]))
        coef[0], coef[1:] = self.intercept_, slopes
        return coef

    def _set_coef(self, coef: Floats, training: Training) -> None:
        self.coef_, self.intercept_ = coef[1:].T.copy(), coef[0].copy()
        if training.classes is not None:
            self.classes_ = training.classes
        elif training.y.ndim == 1:
            self.coef_, self.intercept_ = self.coef_[0], float(coef[0, 0])
        elif coef.shape[1] == 1 and not self._keeps_target_axis:
            self.coef_ = self.coef_[0]
