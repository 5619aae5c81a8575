"""Predictions from `coef_` and `intercept_`, shared by every single-neuron estimator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from lineal.engine import threads
from lineal.engine.arrays import Floats, Indices
from lineal.engine.matrices.dense import FEW_OUTPUTS
from lineal.engine.matrices.rows import as_matrix, predictors
from lineal.estimators.inputs import check_features, refuse_values
from lineal.estimators.lazy import blockwise, is_lazy

# Up to this many multiply-adds, one plain product is quickest. Past it BLAS would use threads, and
# those can stall for milliseconds behind another library's, so a kernel of ours takes over.
_SMALL = 400_000


class LinearModel(BaseEstimator):
    coef_: Floats
    intercept_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _require_fitted(self) -> None:
        if not hasattr(self, "coef_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _require_columns(self, count: int) -> None:
        """`coef_` may have been set by hand, and kernels do not check its length."""
        if self.coef_.shape[-1] != count:
            raise ValueError(f"X has {count} columns, but coef_ has {self.coef_.shape[-1]}.")

    def _linear_predictor(self, X: Any) -> Floats:
        self._require_fitted()
        X = check_features(self, X, reset=False)
        self._require_columns(X.shape[1])
        with np.errstate(invalid="ignore", over="ignore"):
            z = self._product(X)
        z += self.intercept_
        if not np.isfinite(z).all():
            refuse_values(self, X)
        return np.asarray(z)

    def _product(self, X: Any) -> Floats:
        coef = self.coef_.T
        is_small = X.size * coef.size < _SMALL * len(coef)
        many_outputs = coef.size > FEW_OUTPUTS * len(coef)
        if not isinstance(X, np.ndarray):
            if is_small or X.format == "csc":
                return np.asarray(X @ coef)
        elif (is_small or many_outputs) and (X.dtype == np.float64 or X.size < _SMALL // 10):
            return np.asarray(self.coef_ @ X.T).T  # BLAS is faster with the long side last.
        with threads.using(getattr(self, "n_jobs", None)):
            z = predictors(as_matrix(X), coef.reshape(len(coef), -1).astype(np.float64))
        return z if coef.ndim > 1 else z[:, 0]


class _Scored:
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² for a regressor, and accuracy for a classifier."""
        if is_lazy(X):
            from lineal.estimators.lazy.predictions import score

            return score(self, X, y, sample_weight)
        return float(super().score(X, y, sample_weight))  # type: ignore[misc]


class LinearRegressor(_Scored, RegressorMixin, LinearModel):
    @blockwise
    def predict(self, X: Any) -> Floats:
        """The predicted target of each row."""
        return self._linear_predictor(X)


class LinearClassifier(_Scored, ClassifierMixin, LinearModel):
    classes_: NDArray[Any]

    @blockwise
    def decision_function(self, X: Any) -> Floats:
        """The linear predictor: one number a row for two classes, or else one for each class."""
        z = self._linear_predictor(X)
        return z[:, 0] if z.shape[1] == 1 else z

    @blockwise
    def predict(self, X: Any) -> NDArray[Any]:
        """The predicted class of each row."""
        z = self.decision_function(X)
        chosen = (z > self._boundary()).astype(np.intp) if z.ndim == 1 else _largest(z)
        labels: NDArray[Any] = self.classes_[chosen]
        return labels

    def _boundary(self) -> float:
        """The linear predictor above which the second of two classes is predicted."""
        return 0.0


def _largest(z: Floats) -> Indices:
    """`argmax` of each row, which NumPy finds slowly where z is stored by columns."""
    if z.flags.c_contiguous or len(z) < 1000:
        return np.asarray(z.argmax(axis=1))
    places = np.arange(z.shape[1], 0, -1, dtype=np.min_scalar_type(z.shape[1]))
    return np.asarray(z.shape[1] - ((z.max(axis=1) == z.T) * places[:, None]).max(axis=0))


def probabilities(z: Floats) -> Floats:
    """Class probabilities from `decision_function`'s result."""
    if z.ndim == 1:
        both = np.empty((2, len(z)))
        odds_against = np.exp(np.minimum(-z, 700.0), out=both[0])
        odds_against *= np.reciprocal(odds_against + 1, out=both[1])
        return both.T
    odds: Floats = np.array(z.T, order="C")
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds.T


def log_probabilities(z: Floats) -> Floats:
    """Logarithms of `probabilities`, accurate even where those underflow."""
    logs: Floats = log_expit(np.column_stack([-z, z])) if z.ndim == 1 else log_softmax(z, axis=1)
    return logs
