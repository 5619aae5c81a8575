"""Classes that no finite model separates best, and data that only looks so."""

import warnings

import numpy as np
import pandas as pd
import pytest
from oracles.optimality import violation
from oracles.samples import sample
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

import lineal


@pytest.mark.parametrize("x", [[-2, -1, 1, 2], [-1, 0, 0, 1]])
@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_separation_names_the_column(x, unit):
    X = pd.DataFrame({"dose": np.array(x) * unit})
    with pytest.warns(ConvergenceWarning, match="no finite estimate.*'dose'"):
        model = lineal.LogisticRegression(C=np.inf).fit(X, [0, 0, 1, 1])
    assert model.predict(X)[[0, 3]].tolist() == [0, 1]


@pytest.mark.parametrize("rows", [200, 100_000])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_rare_dummy_that_is_always_one_class(rows, classes):
    X, y = sample(rows, classes=classes)
    X[:, 5] = np.isin(np.arange(rows), np.flatnonzero(y == 1)[:5])
    with pytest.warns(ConvergenceWarning, match="separated by column 5, so"):
        lineal.LogisticRegression(C=np.inf).fit(X, y)


def test_one_separable_class_among_three():
    with pytest.warns(ConvergenceWarning, match="no finite estimate"):
        lineal.LogisticRegression(C=np.inf).fit(*load_iris(return_X_y=True))


def test_an_unpenalised_column_can_separate():
    X, y = sample(classes=2)
    X[:, 0] = y
    with pytest.warns(ConvergenceWarning, match="separated by column 0, so"):
        lineal.LogisticRegression(penalty_factor=[0, 1, 1, 1, 1, 1]).fit(X, y)


def test_more_columns_than_rows_separate():
    with pytest.warns(ConvergenceWarning, match="no finite estimate"):
        lineal.LogisticRegression(C=np.inf).fit(*sample(20, 90, classes=2))


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_weak_penalty_keeps_the_estimate_finite(l1_ratio):
    X, y = np.array([[-2.0], [-1], [1], [2]]), np.array([0, 0, 1, 1])
    model = lineal.LogisticRegression(C=1e6, l1_ratio=l1_ratio).fit(X, y)
    assert violation(model, X, y) < 1e-12


@pytest.mark.parametrize("distance", [1e3, 1e6, 1e9])
def test_an_outlier_on_its_own_side_changes_nothing_or_warns(distance):
    X, y = sample(200, 1, classes=2)
    expected = lineal.LogisticRegression(C=np.inf).fit(X, y).coef_
    X, y = np.vstack([X, distance * np.sign(expected)]), np.append(y, 1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = lineal.LogisticRegression(C=np.inf).fit(X, y).coef_
    if caught:
        assert distance > 1e6
        assert "not known to be within tol" in str(caught[0].message)
    else:
        assert found == pytest.approx(expected, rel=1e-4)
