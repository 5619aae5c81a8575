from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from lineal import Ridge, load, save


@pytest.fixture
def expected(lineal, loans):
    """What a model saved in run/ predicts for its own file."""
    lineal("fit loans.csv --target late --C 1 --out run")
    return lineal("predict run/model.json loans.csv").rows


def test_one_labelled_prediction_for_each_row(expected, loans):
    assert list(expected[0]) == ["prediction", "probability_No", "probability_Yes"]
    assert (
        np.mean(pl.DataFrame(expected)["prediction"].to_numpy() == loans["late"].to_numpy()) > 0.8
    )


def test_columns_match_by_name_in_any_convention(lineal, loans, expected):
    other = loans.select(extra=1, RATE="rate", Job=pl.col("job").str.to_uppercase(), debt="debt")
    other.write_csv("new.csv", separator=";", decimal_comma=True)
    result = lineal("predict run new.csv")
    assert (result.rows, result.err) == (expected, "")


def test_gaps_and_surprises_still_get_a_prediction(lineal, expected):
    Path("new.csv").write_text("debt,job,rate\n,cook,5\n1e9,judge,5\nlots,,5\n")
    result = lineal("predict run new.csv")
    assert len(result.rows) == 3
    for words in ("'judge'", "far outside", "'lots'"):
        assert words in result.err


def test_rows_that_are_not_data_keep_their_places(lineal, loans, expected):
    header, *lines = Path("loans.csv").read_text().splitlines()[:21]
    wanted, blank = expected[:20], dict.fromkeys(expected[0], "")
    for place, line in {0: ",EUR,,%,", 3: "", 4: ",,,,", 12: header}.items():
        lines.insert(place, line)
        wanted.insert(place, blank)
    Path("new.csv").write_text("\n".join(["Loans", header, *lines, "", "Source: the bank"]))
    result = lineal("predict run new.csv")
    assert result.rows == wanted
    assert "skipped 3 empty rows" in result.err


def test_an_empty_prediction_is_not_a_blank_line(lineal, loans):
    lineal("fit loans.csv --target rate --drop late --alpha 1 --out run --no-report")
    Path("new.csv").write_text("debt,job\n10,cook\n,\n20,cook\n")
    lineal("predict run new.csv --out answers.csv")
    assert pd.read_csv("answers.csv")["prediction"].isna().tolist() == [False, True, False]
    with pytest.warns(UserWarning, match="No answer for 1 row"):
        assert len(load("run/model.json").predict("new.csv")) == 2


def test_a_missing_column_is_named(lineal, loans, expected):
    loans.rename({"debt": "debts"}).write_csv("new.csv")
    assert "'debt'. Did you mean 'debts'?" in lineal("predict run new.csv", status=1).err


def test_ids_are_carried_as_written(lineal, loans, expected):
    assert [row["ref"] for row in lineal("predict run loans.csv --id ref").rows] == list(
        loans["ref"]
    )
    lineal("fit loans.csv --target rate --alpha 1 --id late --id 1 --out other")
    assert list(lineal("predict other loans.csv").rows[0]) == ["late", "ref", "prediction"]


def test_a_file_without_a_header_may_leave_out_the_target(lineal, loans):
    loans.write_csv("bare.csv", include_header=False)
    loans.drop("rate").head(1).write_csv("new.csv", include_header=False)
    lineal("fit bare.csv --target 4 --alpha 1 --out run")
    (alone,), (first, *_) = (lineal(f"predict run {name}.csv").rows for name in ("new", "bare"))
    assert float(alone["prediction"]) == pytest.approx(float(first["prediction"]))


def test_formulas_stay_text(lineal, loans):
    odd = loans.with_columns(
        pl.col("late").replace({"Yes": "=1+1", "No": "-1"}), ref="@" + pl.col("ref")
    )
    odd.write_csv("odd.csv")
    lineal("fit odd.csv --target late --C 1 --out run")
    rows = lineal("predict run odd.csv --id ref").rows
    assert {row["prediction"] for row in rows} == {"'=1+1", "-1"}
    assert rows[0]["ref"] == "'@00000"


def test_out_replaces_only_earlier_predictions(lineal, expected):
    for _ in range(2):
        lineal("predict run loans.csv --out new.csv")
    assert Path("new.csv").read_text() == lineal("predict run loans.csv").out
    Path("notes.txt").write_text("mine")
    assert "--force" in lineal("predict run loans.csv --out notes.txt", status=1).err
    for path in ("loans.csv", "run/model.json"):
        assert "is an input" in lineal(f"predict run loans.csv --force --out {path}", status=1).err


def test_evaluate_knows_the_training_rows(lineal, loans, expected):
    loans.reverse().write_parquet("same.parquet")
    loans.head(150).write_csv("part.csv")
    assert "trained on" in lineal("evaluate run same.parquet").err
    found = lineal("evaluate run part.csv --json").json
    right = [row["prediction"] == truth for row, truth in zip(expected, loans["late"], strict=True)]
    assert found["test"]["accuracy"] == pytest.approx(np.mean(right[:150]))
    assert (found["rows"], found["warnings"]) == (150, [])


def test_evaluate_needs_known_labels(lineal, loans, expected):
    loans.with_columns(pl.col("late") + ".").write_csv("dots.csv")
    error = lineal("evaluate run dots.csv", status=1).err
    assert "'Yes.'" in error
    assert "'Yes'" in error
    loans.drop("late").write_csv("bare.csv")
    assert "target column 'late'" in lineal("evaluate run bare.csv", status=1).err


def test_a_model_that_is_not_for_tables(lineal, loans):
    save(Ridge().fit([[0.0], [1.0]], [0.0, 1.0]), "bare.json")
    assert "bare Ridge" in lineal("predict bare.json loans.csv", status=1).err
    assert "not a lineal model" in lineal("predict loans.csv loans.csv", status=1).err


def test_libsvm_indices_that_no_row_uses_cost_nothing(lineal):
    Path("far.svm").write_text("+1 1:1 9000000:1\n-1 2:1\n" * 20)
    assert lineal("fit far.svm --C 1 --out run --json").json["features"] == 3
    assert [row["prediction"] for row in lineal("predict run far.svm").rows] == ["+1", "-1"] * 20


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm(lineal, loans, zero_based):
    X = sparse.random(300, 8, density=0.5, random_state=0, format="csr")
    y = np.where(X @ np.arange(-4, 4) > -1, 1, -1)
    dump_svmlight_file(X, y, "train.svm", zero_based=zero_based)
    found = lineal("fit train.svm --out run --json").json
    assert (found["rows"], found["features"]) == (300, 8)
    assert lineal("evaluate run train.svm --json").json["test"]["accuracy"] > 0.95

    Path("narrow.svm").write_text("1 2:0.5\n")
    Path("wide.svm").write_text("2:0.5 40:1\n")
    narrow, wide = lineal("predict run narrow.svm"), lineal("predict run wide.svm")
    assert narrow.rows == wide.rows
    assert "index '40'" in wide.err
    assert "LIBSVM" in lineal("predict run loans.csv", status=1).err
