"""Single neurons trained by gradient descent: four faces on one trainer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from lineal.engine.arrays import Floats
from lineal.engine.losses import Hinge, Huber, Logistic, Mistake, SignedSquared, Softmax, Squared
from lineal.engine.matrices.running_moments import RunningMoments
from lineal.engine.matrices.scaling import tidy
from lineal.engine.solvers.descent import neuron
from lineal.engine.solvers.descent.baseline import loses_to_constant
from lineal.engine.solvers.descent.batch_loss import RowLoss
from lineal.engine.solvers.descent.epochs import Clock
from lineal.engine.solvers.descent.records import History, Neuron, Settings
from lineal.engine.solvers.descent.schedules import Schedule, named_schedule
from lineal.engine.solvers.descent.shortfall import shortfall
from lineal.estimators import parameters
from lineal.estimators.cautions import warn
from lineal.estimators.descent import (
    RULES,
    Descent,
    DescentClassifier,
    DescentRegressor,
    Job,
    or_named,
    plain,
)
from lineal.estimators.inputs import check_numeric_target
from lineal.estimators.lazy import blockwise
from lineal.estimators.parameters import COUNT, Rule, one_of
from lineal.estimators.predictions import (
    LinearClassifier,
    LinearRegressor,
    log_probabilities,
    probabilities,
)
from lineal.progress import Advance

# As a share of a constant prediction's loss. The noise of the last steps stays below this.
_CLEARLY_SHORT = 0.02

_RULES = RULES | {
    "penalty": one_of("l2", "l1", "elasticnet", None),
    "l1_ratio": parameters.FRACTION,
    "fit_intercept": parameters.BOOLEAN,
    "batch_size": or_named(COUNT, "full"),
    "learning_rate": one_of("auto", "constant", "invscaling", "optimal", "adaptive"),
    "eta0": parameters.optional(parameters.POSITIVE),
    "average": Rule(
        "True, False or the step to start from",
        lambda value: isinstance(value, Integral | np.bool_) and int(value) >= 0,
    ),
    "epsilon": parameters.POSITIVE,
    "class_weight": parameters.CLASS_WEIGHT,
    "n_jobs": parameters.THREADS,
}
_CLASS_LOSSES: dict[str, Callable[[int], RowLoss]] = {
    "log_loss": lambda outputs: Logistic() if outputs == 1 else Softmax(outputs),
    "hinge": Hinge,
    "perceptron": Mistake,
    "squared_error": SignedSquared,
}


@dataclass(kw_only=True, eq=False, repr=False)
class _SGD(Descent):
    penalty: str | None = "l2"
    alpha: float = 1e-4
    l1_ratio: float = 0.15
    fit_intercept: bool = True
    batch_size: int | str = 1
    learning_rate: str = "auto"
    eta0: float | None = None
    power_t: float = 0.5
    average: bool | int = False
    max_iter: int = 1000
    n_iter_no_change: int = 5

    _rules = _RULES
    _usual_eta0: ClassVar[float] = 0.01

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Train from zero, from the given weights, or from the last fit's if `warm_start`."""
        return self._fit(X, y, sample_weight, streaming=False, start=(coef_init, intercept_init))

    def _row_loss(self) -> RowLoss:
        raise NotImplementedError

    def _train(
        self, job: Job, advance: Advance, start: tuple[Any, Any] = (None, None)
    ) -> tuple[History, str | None]:
        if self.learning_rate == "auto" and self.eta0 is not None:
            message = "learning_rate='auto' ignores eta0. Name a schedule, such as 'constant'."
            warn(message)
        settings = self._settings(job)
        first = self._neuron(job, settings.loss.outputs, *start)
        trained, history = neuron.train(
            job.X, job.y, job.weight, job.parts, first, settings, advance
        )
        self.state_ = plain(trained)
        coef, self.intercept_ = self.state_.pop("coef"), self.state_.pop("intercept")
        self.coef_ = coef if hasattr(self, "classes_") else coef[0]
        self.t_ = float(trained.clock.steps + 1)
        return history, None if job.streaming else self._fault(job, settings, trained, history)

    def _settings(self, job: Job) -> Settings:
        l1_ratio = {"l1": 1.0, "elasticnet": self.l1_ratio}.get(self.penalty or "", 0.0)
        alpha = float(self.alpha) if self.penalty else 0.0
        return Settings(
            loss=self._row_loss(),
            l1=alpha * float(l1_ratio),
            l2=alpha * (1 - float(l1_ratio)),
            fit_intercept=bool(self.fit_intercept),
            schedule=self._schedule(),
            batch_size=None if self.batch_size == "full" else int(self.batch_size),
            average_from=int(self.average),
            shuffle=bool(self.shuffle),
            seed=job.seed,
            epochs=job.epochs,
            streaming=job.streaming,
        )

    def _schedule(self) -> Schedule | None:
        if self.learning_rate == "auto":
            return None
        if self.learning_rate == "optimal" and self.alpha == 0:
            raise ValueError("learning_rate='optimal' divides by alpha, which must be above 0.")
        eta0 = self.eta0 or self._usual_eta0
        return named_schedule(self.learning_rate, eta0, self.power_t, self.alpha)

    def _neuron(self, job: Job, outputs: int, coef: Any = None, intercept: Any = None) -> Neuron:
        """Where to start. A stream keeps its clock and statistics as well as its weights."""
        shape = outputs, job.X.shape[1]
        start = Neuron(np.zeros(shape), np.zeros(outputs))
        if self.__sklearn_is_fitted__():
            coef = self.coef_ if coef is None else coef
            intercept = self.intercept_ if intercept is None else intercept
            start = self._carried(start) if job.streaming else start
        if coef is not None:
            start = start._replace(coef=_starting("coef_init", coef, shape))
        if intercept is not None:
            start = start._replace(intercept=_starting("intercept_init", intercept, (outputs,)))
        return start

    def _carried(self, start: Neuron) -> Neuron:
        state = self.state_ | {"clock": Clock(**self.state_["clock"])}
        if "moments" in state:
            state["moments"] = RunningMoments(**state["moments"])
        return start._replace(**state)

    def _fault(self, job: Job, settings: Settings, fitted: Neuron, history: History) -> str | None:
        if loses_to_constant(fitted, job.X, job.y, job.weight, settings):
            return f"The fit ended worse than a constant prediction. {self._advice(job)}"
        # Only "auto" promises the optimum, and early stopping gives it up on purpose.
        promised = settings.schedule is None and history.stopped and len(job.parts) == 1
        if promised and self.tol is not None and not isinstance(settings.loss, Mistake):
            short = shortfall(fitted, job.X, job.y, job.weight, settings)
            if short > max(_CLEARLY_SHORT, len(history.training) * self.tol):
                return (
                    f"Descent stalled above the optimum, by at least {short:.0%} of a constant "
                    "prediction's loss, as it can on strongly correlated columns. Use an exact "
                    "estimator, such as ElasticNet or LogisticRegression."
                )
        return self._unfinished(job, history)

    def _advice(self, job: Job) -> str:
        if self.learning_rate == "auto":
            return "Raise max_iter, lower tol, or keep shuffle=True if the rows are sorted."
        moments = RunningMoments.of(tidy(job.X), job.weight)
        squared_norm = 1 + moments.mean_square(moments.shift(centre=False)).sum()
        return (
            f"These rows bear a constant step of about eta0={0.2 / squared_norm:.1g}. "
            "Try that, or learning_rate='auto'."
        )


@dataclass(kw_only=True, eq=False, repr=False)
class SGDRegressor(_SGD, DescentRegressor, LinearRegressor):
    """Linear regression by gradient descent, on squared or Huber loss.

    It minimises mean(loss) + alpha * (l1_ratio * |w|₁ + (1 - l1_ratio) * |w|² / 2). The default
    `learning_rate="auto"` needs no scaling of the columns. A named schedule is followed literally.
    """

    loss: str = field(default="squared_error", kw_only=False)
    epsilon: float = 0.1
    power_t: float = 0.25

    _rules = _RULES | {"loss": one_of("squared_error", "huber")}

    def _row_loss(self) -> RowLoss:
        return Huber(float(self.epsilon)) if self.loss == "huber" else Squared()

    def _targets(
        self, y: Any, weight: Floats, streaming: bool, classes: Any
    ) -> tuple[Floats, Floats]:
        return check_numeric_target(self, y, len(weight), several=False), weight


@dataclass(kw_only=True, eq=False, repr=False)
class _SGDClassifier(_SGD, DescentClassifier, LinearClassifier):
    class_weight: Any = None
    n_jobs: int | None = None

    def _row_loss(self) -> RowLoss:
        return _CLASS_LOSSES[self.loss](1 if len(self.classes_) == 2 else len(self.classes_))


@dataclass(kw_only=True, eq=False, repr=False)
class SGDClassifier(_SGDClassifier):
    """A linear classifier by gradient descent, with `SGDRegressor`'s penalties and schedules.

    The default log loss is logistic regression, or softmax for several classes. With the other
    losses, each class is told from the rest.
    """

    loss: str = field(default="log_loss", kw_only=False)

    _rules = _RULES | {"loss": one_of(*_CLASS_LOSSES)}

    @available_if(lambda self: self.loss == "log_loss")  # type: ignore[untyped-decorator]
    @blockwise
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, for each row."""
        return probabilities(self.decision_function(X))

    @available_if(lambda self: self.loss == "log_loss")  # type: ignore[untyped-decorator]
    @blockwise
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`."""
        return log_probabilities(self.decision_function(X))


@dataclass(kw_only=True, eq=False, repr=False)
class Perceptron(_SGDClassifier):
    """Rosenblatt's perceptron, which learns only from the rows that it gets wrong.

    It runs until no row is wrong. If that never happens it warns, and `separated_` is false.
    """

    penalty: str | None = None
    tol: float | None = None

    loss: ClassVar[str] = "perceptron"
    _usual_eta0 = 1.0

    @property
    def separated_(self) -> bool:
        """Whether the last epoch made no mistake."""
        return self.history_["train"][-1] == 0

    def _fault(self, job: Job, settings: Settings, fitted: Neuron, history: History) -> str | None:
        if history.training[-1] == 0 or history.stopped:
            return None
        return (
            f"The perceptron could not separate the classes: epoch {len(history.training)} still "
            f"made {history.training[-1]:.2g} mistakes a row. They may not be linearly separable. "
            "Try LogisticRegression or MLPClassifier, or raise max_iter."
        )


@dataclass(kw_only=True, eq=False, repr=False)
class Adaline(_SGDClassifier):
    """Widrow and Hoff's adaptive linear neuron: least squares on labels of -1 and 1."""

    penalty: str | None = None

    loss: ClassVar[str] = "squared_error"


def _starting(name: str, given: Any, shape: tuple[int, ...]) -> Floats:
    values = np.asarray(given, dtype=np.float64)
    if values.squeeze().shape != tuple(length for length in shape if length != 1):
        raise ValueError(f"{name} must have shape {shape}, but has shape {values.shape}.")
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite.")
    return values.reshape(shape)
