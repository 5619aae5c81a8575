"""Which estimator meets which data, and with what settings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from races.problem import largest_alpha
from sklearn import linear_model, neural_network

from .samples import CONTAINERS, SHAPES, STRENGTHS

EVERYTHING = [*SHAPES, *CONTAINERS, "weights", "raw"]
PENALISED = [*EVERYTHING, *STRENGTHS]
SOME = ["tiny", "medium", "tall", "wide"]


@dataclass(frozen=True)
class Model:
    label: str
    estimator: str
    loss: str
    variants: list[str]
    settings: Callable  # sample -> the parameters that both libraries get
    # The counterpart's ways to the optimum. A neuron has none: it runs the same epochs instead.
    solvers: list[dict] = field(default_factory=list)
    counterpart: Callable | None = None  # where scikit-learn has no such estimator or parameters

    def theirs(self, **parameters):
        module = neural_network if self.estimator.startswith("MLP") else linear_model
        return (self.counterpart or getattr(module, self.estimator))(**parameters)


def _l1_alpha(sample):
    return sample.strength * largest_alpha(sample.X, sample.y, sample.loss) / 30


def _l1_grid(sample):
    return {"alphas": _l1_alpha(sample) * np.geomspace(30, 0.3, 20), "cv": 5}


def _ridge(sample):
    return {"alpha": sample.strength**3}


def _lasso(sample):
    return {"alpha": _l1_alpha(sample)}


def _l2_logistic(sample):
    return {"C": sample.strength**-2}


def _l1_logistic(sample):
    return {"C": 1 / (len(sample.y) * _l1_alpha(sample)), "l1_ratio": 1.0}


def _logistic_grid(sample):
    return {"Cs": np.geomspace(1e-3, 10, 8), "l1_ratios": [0.0], "cv": 5, "scoring": "neg_log_loss"}


def _epochs(**settings):
    return lambda sample: {"max_iter": 5, "tol": None, "random_state": 0} | settings


def _their_perceptron(learning_rate, **parameters):
    """scikit-learn's takes no `learning_rate`: its step is always constant."""
    return linear_model.Perceptron(**parameters)


def _network(sample):
    # After a handful of steps a score would reflect only the random starting weights.
    epochs = max(5, 20_000 // len(sample.y))
    return {
        "hidden_layer_sizes": (64,),
        "solver": "adam",
        "learning_rate_init": 1e-3,
        "batch_size": min(200, len(sample.y)),
        "max_iter": epochs,
        "n_iter_no_change": epochs,
        "early_stopping": False,
        "random_state": 0,
    }


DIRECT = [{}]
DESCENT = [{"max_iter": 5_000}]
GRAM_DESCENT = [*DESCENT, {"max_iter": 5_000, "precompute": True}]
SMOOTH = [{"solver": name, "max_iter": 2_000} for name in ("lbfgs", "newton-cg", "newton-cholesky")]
SMOOTH_CV = [each | {"use_legacy_attributes": False} for each in SMOOTH]
# liblinear penalises the intercept, but next to nothing at this scaling.
PROXIMAL = [{"solver": "liblinear", "intercept_scaling": 100}, {"solver": "saga", "max_iter": 200}]
CONSTANT_STEP = {"learning_rate": "constant", "eta0": 1e-4}
ROW_BY_ROW = [*SOME, "float32", "csr"]

# fmt: off
MODELS = [
    Model("LinearRegression", "LinearRegression", "squared",
          [*EVERYTHING, "targets"], lambda sample: {}, DIRECT),
    Model("Ridge", "Ridge", "squared",
          [*PENALISED, "targets"], _ridge, DIRECT),
    Model("Lasso", "Lasso", "squared",
          [*PENALISED, "targets"], _lasso, GRAM_DESCENT),
    Model("ElasticNet", "ElasticNet", "squared",
          [*SHAPES, "csc", "weights", "weak"], _lasso, GRAM_DESCENT),
    Model("LogisticRegression", "LogisticRegression", "logistic",
          PENALISED, _l2_logistic, SMOOTH),
    Model("LogisticRegression-L1", "LogisticRegression", "logistic",
          [*SHAPES, "csr", "raw", "weak"], _l1_logistic, PROXIMAL),
    Model("LogisticRegression-softmax", "LogisticRegression", "softmax",
          [*SHAPES, "float32", "csr", "weights", "raw", "50-classes"], _l2_logistic, SMOOTH),
    Model("RidgeCV", "RidgeCV", "squared",
          [*SHAPES, "pandas", "weights", "targets"],
          lambda sample: {"alphas": np.geomspace(1e-2, 1e4, 13)}, DIRECT),
    Model("LassoCV", "LassoCV", "squared",
          [*SHAPES, "fortran", "csc", "weights"], _l1_grid, DESCENT),
    Model("ElasticNetCV", "ElasticNetCV", "squared",
          [*SOME, "polars"], _l1_grid, DESCENT),
    Model("LogisticRegressionCV", "LogisticRegressionCV", "logistic",
          [*SOME, "csr"], _logistic_grid, SMOOTH_CV),
    Model("SGDRegressor", "SGDRegressor", "squared",
          [*ROW_BY_ROW, "weights"], _epochs(**CONSTANT_STEP)),
    Model("SGDClassifier", "SGDClassifier", "logistic",
          [*ROW_BY_ROW, "pandas"], _epochs(loss="log_loss", **CONSTANT_STEP)),
    Model("Perceptron", "Perceptron", "logistic",
          [*ROW_BY_ROW, "fortran"], _epochs(eta0=1.0, learning_rate="constant"),
          counterpart=_their_perceptron),
    Model("Adaline", "Adaline", "logistic",
          [*SOME, "csr"], _epochs(**CONSTANT_STEP),
          counterpart=partial(linear_model.SGDClassifier, loss="squared_error", penalty=None)),
    Model("MLPRegressor", "MLPRegressor", "squared",
          ["tiny", "medium", "wide", "float32", "targets"], _network),
    Model("MLPClassifier", "MLPClassifier", "softmax",
          ["tiny", "medium", "square", "csr", "50-classes"], _network),
]
# fmt: on
