"""One of each exact estimator, with the number of classes in the target that it is tried on."""

import numpy as np
import pytest
from sklearn.base import clone

import lineal

PLAIN = {
    "ols": (lineal.LinearRegression(), 0),
    "ridge": (lineal.Ridge(3.0), 0),
    "lasso": (lineal.Lasso(0.05), 0),
    "elastic-net": (lineal.ElasticNet(0.05), 0),
    "logistic": (lineal.LogisticRegression(), 2),
    "logistic-none": (lineal.LogisticRegression(C=np.inf), 2),
    "logistic-l1": (lineal.LogisticRegression(C=0.5, l1_ratio=1), 2),
    "softmax": (lineal.LogisticRegression(), 3),
    "softmax-none": (lineal.LogisticRegression(C=np.inf), 3),
    "softmax-l1": (lineal.LogisticRegression(C=0.5, l1_ratio=1), 3),
    "softmax-elastic-net": (lineal.LogisticRegression(C=0.5, l1_ratio=0.5), 3),
}
TUNED = {
    "ridge-cv": (lineal.RidgeCV(), 0),
    "lasso-cv": (lineal.LassoCV(alphas=12), 0),
    "elastic-net-cv": (lineal.ElasticNetCV(alphas=12), 0),
    "logistic-cv": (lineal.LogisticRegressionCV(Cs=5, cv=3), 2),
}
ALL = PLAIN | TUNED
PENALISED = [name for name in ALL if name != "ols" and not name.endswith("none")]


def each(names):
    return pytest.mark.parametrize("name", list(names))


def make(name, **options):
    """A fresh estimator, and its number of classes."""
    model, classes = ALL[name]
    return clone(model).set_params(**options), classes


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)
