"""Multi-layer perceptrons: stacked neurons, trained by backpropagation."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from lineal.engine.arrays import Floats, Indices, UnusableValuesError
from lineal.engine.losses import Squared
from lineal.engine.matrices.running_moments import RunningMoments
from lineal.engine.solvers.descent import backpropagation, network
from lineal.engine.solvers.descent.activations import ACTIVATIONS
from lineal.engine.solvers.descent.backpropagation import Network
from lineal.engine.solvers.descent.batch_loss import RowLoss
from lineal.engine.solvers.descent.network import Layer
from lineal.engine.solvers.descent.optimisers import Adam, Momentum, Optimiser
from lineal.engine.solvers.descent.records import History, NetworkSettings
from lineal.engine.solvers.descent.schedules import named_schedule
from lineal.estimators import parameters
from lineal.estimators.descent import (
    RULES,
    Descent,
    DescentClassifier,
    DescentRegressor,
    Job,
    or_named,
    plain,
)
from lineal.estimators.inputs import check_features, check_numeric_target, refuse_values
from lineal.estimators.parameters import BOOLEAN, COUNT, Rule, one_of
from lineal.estimators.predictions import log_probabilities, probabilities
from lineal.estimators.training import class_loss
from lineal.progress import Advance

_USUAL_BATCH = 200
# With fewer rows than this, a tenth of them is too few to judge by.
_LEAST_ROWS_TO_VALIDATE = 50
# A network can linger for this many steps at the best straight line before it finds the curve.
_PATIENT_EPOCHS, _PATIENT_STEPS = 10, 200
# In float32, an offset of this many standard deviations leaves about four digits of the rest.
_LARGEST_OFFSET = 1000

_BELOW_ONE = parameters.number("a number from 0 to below 1", lambda value: 0 <= value < 1)
_RULES = RULES | {
    "hidden_layer_sizes": Rule(
        "the number of neurons in each hidden layer, such as (100, 50)",
        lambda value: all(map(COUNT.test, value if np.iterable(value) else [value])),
    ),
    "activation": one_of(*ACTIVATIONS),
    "solver": one_of("adam", "sgd"),
    "standardize": BOOLEAN,
    "batch_size": or_named(COUNT, "auto", "full"),
    "learning_rate": one_of("constant", "invscaling", "adaptive"),
    "learning_rate_init": parameters.POSITIVE,
    "early_stopping": or_named(BOOLEAN, "auto"),
    "n_iter_no_change": or_named(COUNT, "auto"),
    "momentum": parameters.FRACTION,
    "nesterovs_momentum": BOOLEAN,
    "beta_1": _BELOW_ONE,
    "beta_2": _BELOW_ONE,
    "epsilon": parameters.POSITIVE,
    "class_weight": parameters.CLASS_WEIGHT,
}


@dataclass(kw_only=True, eq=False, repr=False)
class _MLP(Descent, BaseEstimator):
    hidden_layer_sizes: Any = field(default=(100,), kw_only=False)
    activation: str = field(default="relu", kw_only=False)
    solver: str = "adam"
    alpha: float = 1e-4
    standardize: bool = True
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.01
    power_t: float = 0.5
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    max_iter: int = 1000
    n_iter_no_change: int | str = "auto"
    early_stopping: bool | str = "auto"

    _rules = _RULES

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train from random weights, or from the last fit's if `warm_start`."""
        return self._fit(X, y, sample_weight, streaming=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _row_loss(self) -> RowLoss:
        raise NotImplementedError

    def _validates(self, n_rows: int, streaming: bool) -> bool:
        if self.early_stopping == "auto":
            return n_rows >= _LEAST_ROWS_TO_VALIDATE and self.tol is not None and not streaming
        return super()._validates(n_rows, streaming)

    def _patience(self, parts: list[Indices]) -> int:
        if self.n_iter_no_change != "auto":
            return super()._patience(parts)
        steps = math.ceil(len(parts[0]) / self._batch_rows(len(parts[0])))
        # Only with validation rows is waiting free of risk, as the best epoch is kept.
        return max(_PATIENT_EPOCHS, _PATIENT_STEPS // steps if len(parts) > 1 else 0)

    def _batch_rows(self, n_rows: int) -> int:
        named: dict[int | str, int] = {"auto": _USUAL_BATCH, "full": n_rows}
        return int(named.get(self.batch_size, self.batch_size))

    def _train(self, job: Job, advance: Advance) -> tuple[History, str | None]:
        y = job.y.reshape(len(job.y), -1)
        settings = self._settings(job, y.shape[1])
        trained, history = backpropagation.train(
            job.X, y, job.weight, job.parts, self._network(settings.widths), settings, advance
        )
        self.state_ = plain(trained)
        coefs, intercepts = zip(*self.state_.pop("layers"), strict=True)
        self.coefs_, self.intercepts_ = list(coefs), list(intercepts)
        self.n_layers_, self.n_outputs_ = len(settings.widths), settings.widths[-1]
        return history, self._unfinished(job, history)

    def _settings(self, job: Job, n_targets: int) -> NetworkSettings:
        loss, hidden = self._row_loss(), np.atleast_1d(self.hidden_layer_sizes).tolist()
        optimiser: Optimiser = Adam(float(self.beta_1), float(self.beta_2), float(self.epsilon))
        if self.solver == "sgd":
            optimiser = Momentum(float(self.momentum), bool(self.nesterovs_momentum))
        return NetworkSettings(
            loss=loss,
            widths=[job.X.shape[1], *hidden, n_targets * loss.outputs],
            activation=ACTIVATIONS.index(self.activation),
            alpha=float(self.alpha),
            standardize=bool(self.standardize),
            optimiser=optimiser,
            schedule=named_schedule(self.learning_rate, self.learning_rate_init, self.power_t),
            batch_size=self._batch_rows(len(job.y)),
            shuffle=bool(self.shuffle),
            seed=job.seed,
            epochs=job.epochs,
        )

    def _network(self, widths: list[int]) -> Network | None:
        """The network to carry on from, if there is one."""
        if not self.__sklearn_is_fitted__():
            return None
        fitted = [len(self.coefs_[0]), *map(len, self.intercepts_)]
        if fitted != widths:
            raise ValueError(f"Layers of sizes {fitted} cannot carry on as {widths}. Fit afresh.")
        return Network(self._layers(), **self.state_ | self._moments())

    def _layers(self) -> list[Layer]:
        """Users may have set the weights, and kernels trust their shapes."""
        shapes = list(pairwise([self.n_features_in_, *map(len, self.intercepts_)]))
        if list(map(np.shape, self.coefs_)) != shapes:
            raise ValueError(f"With these intercepts_, coefs_ must have the shapes {shapes}.")
        return list(map(Layer, self.coefs_, self.intercepts_))

    def _moments(self) -> dict[str, Any]:
        return {
            name: RunningMoments(**self.state_[name]) if name in self.state_ else None
            for name in ("moments", "target_moments")
        }

    def _advice(self, job: Job) -> str:
        return f"Try learning_rate_init={self.learning_rate_init / 10:g}, with standardize=True."

    def _outputs(self, X: Any) -> NDArray[Any]:
        """The last layer's z: a number for each row, or a column for each of several outputs."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        X = check_features(self, X, reset=False)
        if X.dtype == np.float32 and any(map(_needs_float64, self._moments().values())):
            X = X.astype(np.float64)
        try:
            z = network.predict(X, self._layers(), ACTIVATIONS.index(self.activation))
        except UnusableValuesError:
            refuse_values(self, X)
        return z[:, 0] if z.shape[1] == 1 else z


@dataclass(kw_only=True, eq=False, repr=False)
class MLPRegressor(RegressorMixin, _MLP, DescentRegressor):
    """Stacked neurons that predict one or several numbers, trained on squared loss.

    Columns and targets are scaled for training. `coefs_` and `intercepts_` are in your units.
    """

    def predict(self, X: Any) -> NDArray[Any]:
        """The predicted target of each row."""
        return self._outputs(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _row_loss(self) -> RowLoss:
        return Squared()

    def _targets(
        self, y: Any, weight: Floats, streaming: bool, classes: Any
    ) -> tuple[Floats, Floats]:
        return check_numeric_target(self, y, len(weight)), weight


@dataclass(kw_only=True, eq=False, repr=False)
class MLPClassifier(ClassifierMixin, _MLP, DescentClassifier):
    """Stacked neurons that end in a sigmoid, or in softmax for several classes.

    Columns are scaled for training. `coefs_` and `intercepts_` are in your units.
    """

    class_weight: Any = None

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        z = self._outputs(X)
        return self.classes_[(z > 0).astype(np.intp) if z.ndim == 1 else z.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, for each row."""
        return probabilities(self._outputs(X).astype(np.float64, copy=False))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`."""
        return log_probabilities(self._outputs(X).astype(np.float64, copy=False))

    def _row_loss(self) -> RowLoss:
        return class_loss(len(self.classes_))


def _needs_float64(moments: RunningMoments | None) -> bool:
    if moments is None:
        return False
    spread = np.sqrt(moments.variance)
    return bool(((spread > 0) & (np.abs(moments.mean) > _LARGEST_OFFSET * spread)).any())
