"""Linear models that are right by default and fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineal import plot as plot
    from lineal.estimators.linear import ElasticNet as ElasticNet
    from lineal.estimators.linear import Lasso as Lasso
    from lineal.estimators.linear import LinearRegression as LinearRegression
    from lineal.estimators.linear import Ridge as Ridge
    from lineal.estimators.linear_cv import ElasticNetCV as ElasticNetCV
    from lineal.estimators.linear_cv import LassoCV as LassoCV
    from lineal.estimators.linear_cv import RidgeCV as RidgeCV
    from lineal.estimators.logistic import LogisticRegression as LogisticRegression
    from lineal.estimators.logistic import LogisticRegressionCV as LogisticRegressionCV
    from lineal.estimators.mlp import MLPClassifier as MLPClassifier
    from lineal.estimators.mlp import MLPRegressor as MLPRegressor
    from lineal.estimators.paths import enet_path as enet_path
    from lineal.estimators.paths import lasso_path as lasso_path
    from lineal.estimators.paths import logistic_path as logistic_path
    from lineal.estimators.sgd import Adaline as Adaline
    from lineal.estimators.sgd import Perceptron as Perceptron
    from lineal.estimators.sgd import SGDClassifier as SGDClassifier
    from lineal.estimators.sgd import SGDRegressor as SGDRegressor
    from lineal.inference import Summary as Summary
    from lineal.inference import summarize as summarize
    from lineal.store.model_file import load as load
    from lineal.store.model_file import save as save
    from lineal.study.fit import fit_table as fit_table

# Names load on first use, so `lineal --help` and `import lineal` pay for nothing they don't need.
_HOMES = {
    "ElasticNet": "estimators.linear",
    "Lasso": "estimators.linear",
    "LinearRegression": "estimators.linear",
    "Ridge": "estimators.linear",
    "ElasticNetCV": "estimators.linear_cv",
    "LassoCV": "estimators.linear_cv",
    "RidgeCV": "estimators.linear_cv",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.logistic",
    "enet_path": "estimators.paths",
    "lasso_path": "estimators.paths",
    "logistic_path": "estimators.paths",
    "Summary": "inference",
    "summarize": "inference",
    "fit_table": "study.fit",
    "plot": "plot",
    "load": "store.model_file",
    "save": "store.model_file",
    "MLPClassifier": "estimators.mlp",
    "MLPRegressor": "estimators.mlp",
    "Adaline": "estimators.sgd",
    "Perceptron": "estimators.sgd",
    "SGDClassifier": "estimators.sgd",
    "SGDRegressor": "estimators.sgd",
}

__all__ = sorted(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lineal' has no attribute {name!r}")
    module = import_module(f"lineal.{_HOMES[name]}")
    globals()[name] = value = module if name == _HOMES[name] else getattr(module, name)
    return value


def __dir__() -> list[str]:
    return __all__
