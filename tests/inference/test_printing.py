"""The summary as text, as HTML and as a frame."""

import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles.samples import sample
from rich.cells import cell_len

import lineal


def regression_summary(names):
    X, y = sample(p=len(names))
    X = pd.DataFrame(X, columns=names)
    return lineal.summarize(lineal.LinearRegression().fit(X, y), X, y)


def test_text_holds_the_figures_in_aligned_columns():
    summary = regression_summary(["age", "나이"])
    title, header, rule, *rows, footer = str(summary).splitlines()
    assert title == "Least squares, 80 rows"
    assert header.split() == ["term", "coef", "std", "error", "t", "p", "2.5%", "97.5%"]
    assert [row.split()[0] for row in rows] == ["Intercept", "age", "나이"]
    assert {cell_len(line) for line in [header, *rows]} == {len(rule)}
    printed = np.array([row.split()[1:] for row in rows], dtype=float)
    assert_allclose(printed, summary.to_frame(), rtol=0.02)
    assert footer.startswith(f"R² {summary.r_squared:.6g}")


def test_names_stay_text():
    names = ["<script>alert(1)</script>", "\x1b[31mred\nline"]
    assert "\\x1b[31mred\\nline" in str(regression_summary(names))
    page = ET.fromstring(regression_summary(names[:1])._repr_html_())
    assert [row[0].text for row in page.iter("tr")] == ["term", "Intercept", names[0]]


def test_softmax_terms_are_contrasts_with_the_first_class():
    X, y = sample(200, 1, classes=3)
    y = np.array(["ant", "bee", "cat"])[y]
    summary = lineal.summarize(lineal.LogisticRegression(C=np.inf).fit(X, y), X, y, names=["size"])
    assert summary.terms == ["bee: Intercept", "bee: size", "cat: Intercept", "cat: size"]
    assert "against ant" in summary.title
    assert "odds ratio" in str(summary)


def test_withheld_columns_are_not_printed():
    X, y = sample()
    assert str(lineal.summarize(lineal.Ridge().fit(X, y), X, y)).splitlines()[1].split() == [
        "term",
        "coef",
    ]


def test_frames():
    summary = regression_summary(["a", "b"])
    pandas, polars = summary.to_frame(), summary.to_frame("polars")
    assert list(pandas.index) == polars["term"].to_list() == summary.terms
    assert_allclose(pandas[["conf_low", "conf_high"]], summary.conf_int)
    assert_allclose(polars.drop("term"), pandas)
    with pytest.raises(ValueError, match="library"):
        summary.to_frame("spark")
