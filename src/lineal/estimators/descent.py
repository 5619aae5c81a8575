"""What all estimators trained by gradient descent share: the course of a fit, and its reports."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from lineal.engine.arrays import Floats, Indices, UnusableValuesError
from lineal.engine.matrices.rows import as_matrix
from lineal.engine.solvers.descent.records import Diverged, History
from lineal.engine.solvers.descent.stopping import Epochs
from lineal.estimators import inputs
from lineal.estimators.cautions import warn
from lineal.estimators.parameters import (
    BOOLEAN,
    COUNT,
    NOT_NEGATIVE,
    Rule,
    check_parameters,
    number,
    one_of,
    optional,
)
from lineal.estimators.refitting import Refitting
from lineal.progress import Advance, progress_bar

RULES = {
    "alpha": NOT_NEGATIVE,
    "power_t": NOT_NEGATIVE,
    "max_iter": COUNT,
    "tol": optional(NOT_NEGATIVE),
    "n_iter_no_change": COUNT,
    "early_stopping": BOOLEAN,
    "validation_fraction": number("a number between 0 and 1", lambda value: 0 < value < 1),
    "shuffle": BOOLEAN,
    "warm_start": BOOLEAN,
    "random_state": optional(
        Rule(
            "a whole number from 0 to 2**32 - 1 or a NumPy random generator",
            lambda value: (
                isinstance(value, np.random.RandomState | np.random.Generator)
                or (isinstance(value, Integral) and 0 <= int(value) < 2**32)
            ),
        )
    ),
}


class Job(NamedTuple):
    """One call's checked rows. `parts` lists those for training, then any for validation."""

    X: Any
    y: Floats
    weight: Floats
    parts: list[Indices]
    seed: int
    epochs: Epochs
    streaming: bool


@dataclass(kw_only=True, eq=False, repr=False)
class Descent:
    """Subclasses supply `_targets`, `_train`, `_advice` and `_rules`."""

    learning_rate: str
    max_iter: int
    tol: float | None = 1e-4
    n_iter_no_change: Any
    early_stopping: bool | str = False
    validation_fraction: float = 0.1
    shuffle: bool = True
    random_state: Any = None
    warm_start: bool = False
    verbose: int = 0

    _rules: ClassVar[dict[str, Rule]]

    def _fit(self, X: Any, y: Any, sample_weight: Any, streaming: bool, **extra: Any) -> Self:
        """`extra` is `classes` for `_targets`, or starting weights for `_train`."""
        check_parameters(self, self._rules)
        with Refitting(self, kept=set(vars(self)) if streaming or self.warm_start else ()):
            fault = self._fit_checked(X, y, sample_weight, streaming, extra)
        if fault:
            warn(fault, ConvergenceWarning)
        return self

    def _fit_checked(
        self, X: Any, y: Any, sample_weight: Any, streaming: bool, extra: dict[str, Any]
    ) -> str | None:
        """Returns what to warn of, if anything."""
        X = inputs.check_features(self, X, reset=not self.__sklearn_is_fitted__())
        weight = inputs.check_weights(sample_weight, X.shape[0])
        y, weight = self._targets(y, weight, streaming, extra.pop("classes", None))
        seed = _seed(self.random_state)
        parts: list[Indices] = [np.arange(len(y))]
        if self._validates(len(y), streaming):
            strata = y.ravel() if hasattr(self, "classes_") else np.zeros(len(y))
            parts = _split(strata, weight, self.validation_fraction, seed)
        adaptive = self.learning_rate == "adaptive"
        epochs = Epochs(int(self.max_iter), self.tol, self._patience(parts), adaptive)
        job = Job(
            as_matrix(X), y, weight, parts, seed, Epochs(1) if streaming else epochs, streaming
        )

        try:
            with progress_bar("Epochs", bool(self.verbose)) as advance:
                history, fault = self._train(job, advance, **extra)
        except UnusableValuesError:
            inputs.refuse_values(self, X)
        except Diverged as failure:
            inputs.require_usable_features(self, X)
            message = f"The weights overflowed in epoch {failure.epoch}. {self._advice(job)}"
            raise ValueError(message) from None

        if not (streaming and hasattr(self, "history_")):
            self.history_: dict[str, list[float]] = {"train": [], "validation": []}
        self.history_["train"] += history.training.tolist()
        self.history_["validation"] += history.validation.tolist()
        self.n_iter_ = len(self.history_["train"])
        return fault

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "state_")

    def _validates(self, n_rows: int, streaming: bool) -> bool:
        if streaming and self.early_stopping:
            raise ValueError("partial_fit runs one epoch, so it needs early_stopping=False.")
        return bool(self.early_stopping)

    def _patience(self, parts: list[Indices]) -> int:
        return int(self.n_iter_no_change)

    def _unfinished(self, job: Job, history: History) -> str | None:
        if history.stopped or job.epochs.tol is None:
            return None
        return f"The loss was still falling after max_iter={self.max_iter} epochs. Raise max_iter."

    def _targets(
        self, y: Any, weight: Floats, streaming: bool, classes: Any
    ) -> tuple[Floats, Floats]:
        """The checked targets as numbers, and the rows' final weights."""
        raise NotImplementedError

    def _train(self, job: Job, advance: Advance) -> tuple[History, str | None]:
        """Train, set the fitted attributes, and say what is wrong with the result, if anything."""
        raise NotImplementedError

    def _advice(self, job: Job) -> str:
        """What to try after training went wrong."""
        raise NotImplementedError


class DescentRegressor(Descent):
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows, carrying on from any earlier call."""
        return self._fit(X, y, sample_weight, streaming=True)


class DescentClassifier(Descent):
    class_weight: Any

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows. The first call must list all the `classes`."""
        return self._fit(X, y, sample_weight, streaming=True, classes=classes)

    def _targets(
        self, y: Any, weight: Floats, streaming: bool, classes: Any
    ) -> tuple[Floats, Floats]:
        present, numbers = inputs.check_labels(self, y, len(weight))
        self.classes_: NDArray[Any] = self._all_classes(present, streaming, classes)
        inputs.require_two_classes(self.classes_)
        if self.classes_ is not present:
            places = {label: place for place, label in enumerate(self.classes_.tolist())}
            if strangers := [label for label in present.tolist() if label not in places]:
                raise ValueError(f"y holds {strangers}, which the classes {list(places)} lack.")
            numbers = np.array([places[label] for label in present.tolist()])[numbers]
        if self.class_weight is not None:
            if streaming and self.class_weight == "balanced":
                raise ValueError("partial_fit cannot count the classes: give class_weight a dict.")
            totals: Any = np.bincount(numbers, weight, len(self.classes_))
            factors = inputs.class_multipliers(self.class_weight, self.classes_, totals)
            weight = inputs.check_weights(weight * factors[numbers], len(weight))
        if not streaming and not weight.all():
            inputs.require_two_classes(self.classes_[np.unique(numbers[weight > 0])])
        return numbers.astype(np.float64), weight

    def _all_classes(self, present: NDArray[Any], streaming: bool, given: Any) -> NDArray[Any]:
        if self.__sklearn_is_fitted__():
            if given is not None and not np.array_equal(np.unique(given), self.classes_):
                raise ValueError(f"classes={given} differs from the earlier {self.classes_}.")
            return self.classes_
        if streaming and given is None:
            raise ValueError("The first call to partial_fit needs `classes`: every label to come.")
        return np.unique(given) if streaming else present


def or_named(rule: Rule, *names: str) -> Rule:
    named = one_of(*names)
    description = f"{rule.description}, or {named.description}"
    return Rule(description, lambda value: named.test(value) or rule.test(value))


def plain(record: Any) -> Any:
    """Nested NamedTuples as dicts, which a model file can hold."""
    return {
        name: plain(value) if isinstance(value, tuple) else value
        for name, value in zip(record._fields, record, strict=True)
        if value is not None
    }


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return int(random_state or 0)


def _split(strata: Floats, weight: Floats, fraction: float, seed: int) -> list[Indices]:
    """Training and validation rows, in proportion within each stratum."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(weight))
    rows = rows[np.argsort(strata[rows], kind="stable")]
    spare = rows[1:][np.diff(strata[rows]) == 0]  # Every stratum keeps a row to train on.
    count = min(int(np.ceil(fraction * len(rows))), len(spare))
    if count == 0:
        raise ValueError(f"early_stopping needs rows to spare, but n_samples={len(rows)}.")
    held_out = np.zeros(len(weight), dtype=bool)
    held_out[spare[((np.arange(count) + 0.5) * len(spare) / count).astype(np.intp)]] = True
    return [np.flatnonzero(~held_out), np.flatnonzero(held_out)]
