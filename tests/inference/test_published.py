"""NIST's certified standard errors, and the textbooks' tables."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from oracles.published import NIST_SETS, digits, nist

import lineal


@pytest.fixture(scope="module")
def book(reference_data):
    def read(name):
        table = json.loads((reference_data / "books" / "expected.json").read_text())[name]
        return table, pd.read_csv(reference_data / "books" / table["file"])

    return read


def assert_as_printed(found, printed, table):
    if printed.startswith("<"):
        assert found < float(printed[1:])
    else:
        rounding = 0.5 * 10.0 ** Decimal(printed).as_tuple().exponent
        # The stated difference is itself rounded, to two digits.
        allowed = max(rounding, 1.05 * table["largest_difference_from_an_exact_fit"])
        assert found == pytest.approx(float(printed), abs=allowed)


def assert_table(model, X, y, table):
    summary = lineal.summarize(model.fit(X, y), X, y)
    assert summary.terms == list(table["terms"])
    columns = {"coef": "coef", "se": "std_error", "z": "statistic", "p": "p_value"}
    for term, figures in table["terms"].items():
        for figure, printed in figures.items():
            assert_as_printed(summary.to_frame().loc[term, columns[figure]], printed, table)
    return summary


@pytest.mark.parametrize("name", NIST_SETS)
def test_nist_standard_errors(reference_data, name):
    data = nist(reference_data, name)
    model = lineal.LinearRegression(fit_intercept=data.fit_intercept).fit(data.X, data.y)
    found = lineal.summarize(model, data.X, data.y).std_error
    assert digits(found, data.std_error) >= (6 if name == "Filip" else 7)


def test_prostate(book):
    table, data = book("esl_table_3_2")
    X, y, train = data[list(table["terms"])[1:]], data.lpsa, data.train == "T"
    X, model = (X - X.mean()) / X.std(), lineal.LinearRegression()
    summary = assert_table(model, X[train], y[train], table)
    assert_as_printed(
        summary.residual_std_error**2 * summary.df_resid, table["stats"]["rss"], table
    )
    assert_as_printed(
        ((model.predict(X) - y)[~train] ** 2).mean(), table["stats"]["test_mse"], table
    )


def test_credit_default(book):
    table, data = book("islr_table_4_3")
    X = pd.DataFrame(
        {
            "balance": data.balance,
            "income": data.income / 1000,
            "student[Yes]": data.student == "Yes",
        }
    )
    assert_table(lineal.LogisticRegression(C=np.inf), X, data.default, table)


def test_admissions(book):
    table, data = book("ucla_logit")
    X = pd.get_dummies(data.drop(columns="admit"), columns=["rank"], prefix_sep="", drop_first=True)
    summary = assert_table(lineal.LogisticRegression(C=np.inf), X, data.admit, table)
    found = summary.null_deviance, summary.deviance, summary.aic
    for figure, printed in zip(found, table["stats"].values(), strict=True):
        assert_as_printed(figure, printed, table)


@pytest.mark.parametrize("name", ["glmnet_lasso_0_1", "glmnet_lasso_0_5_exact"])
def test_glmnet_lasso(book, name):
    table, data = book(name)
    X = data.drop(columns="y")
    model = lineal.Lasso(float(table["lambda"]), standardize=True).fit(X, data.y)
    found = lineal.summarize(model, X, data.y).to_frame().coef
    printed = table.get("coef")
    if printed is None:
        assert list(found.index[found != 0]) == table["nonzero_terms"]
        printed = dict(zip(table["nonzero_terms"], table["nonzero_coef_in_order"], strict=True))
    for term, value in printed.items():
        assert_as_printed(found[term], value, table)
        assert (found[term] == 0) == (value == "0")
