import subprocess
import sys
from pathlib import Path
from typing import get_args

import polars as pl
import pytest

from lineal import load
from lineal.cli.flags import Model
from lineal.study.families import FAMILIES

pytestmark = pytest.mark.usefixtures("loans")


def test_json(lineal):
    found = lineal("fit loans.csv --target LATE --drop rate --json").json
    assert (found["task"], found["rows"], found["warnings"]) == ("classification", 200, [])
    assert found["columns"] == {
        "ref": "dropped",
        "debt": "number",
        "job": "category",
        "rate": "dropped",
    }
    assert found["test"]["roc_auc"] > 0.85
    assert found["baseline"]["roc_auc"] == pytest.approx(0.5)
    assert found["test"].keys() == found["cv"].keys() == {"accuracy", "log_loss", "roc_auc"}
    assert Path(found["model_file"]).is_file()


def test_the_verdict_fits_one_screen(lineal):
    screen = lineal("fit loans.csv --target rate --out run").out
    assert len(screen.splitlines()) <= 24
    for words in (
        "95% interval",
        "CV",
        "baseline",
        "identifier (ref)",
        "--keep",
        "refitted on all 200",
    ):
        assert words in screen
    assert f"{load('run/model.json').study.test['r2']:.3f}" in screen


def test_the_target_shows_which_row_is_the_header(lineal, loans):
    Path("titled.csv").write_text("Branch,Seoul\nYear,2024\n" + loans["job", "rate"].write_csv())
    assert lineal("fit titled.csv --target rate --alpha 1 --json").json["rows"] == 200


def test_the_seed_fixes_the_split(lineal):
    first, again, other = (
        lineal(f"fit loans.csv --target rate --alpha 1 --json --seed {seed}").json
        for seed in (1, 1, 2)
    )
    assert first["test"] == again["test"] != other["test"]
    assert (first["tuning"], first["parameters"]) == (None, {"alpha": 1})
    assert len(list(Path("lineal-runs").glob("*/model.json"))) == 3


def test_every_family_is_a_choice():
    assert set(get_args(Model)) == set(FAMILIES)


@pytest.mark.parametrize("model", [name for name, family in FAMILIES.items() if family.regressor])
def test_regression_models(lineal, model):
    assert (
        lineal(f"fit loans.csv --target rate --model {model} --out run --json").json["test"]["r2"]
        > 0.5
    )
    assert list(lineal("predict run loans.csv").rows[0]) == ["prediction"]


@pytest.mark.parametrize("model", [name for name, family in FAMILIES.items() if family.classifier])
def test_classification_models(lineal, model):
    found = lineal(f"fit loans.csv --target late --model {model} --out run --json").json
    assert found["test"]["roc_auc"] > 0.8
    assert {row["prediction"] for row in lineal("predict run loans.csv").rows} == {"Yes", "No"}


@pytest.mark.parametrize("flags", ["rate --model ols", "late --no-penalty"])
def test_unpenalised_models_show_their_coefficients(lineal, flags):
    screen = lineal(f"fit loans.csv --target {flags}").out
    assert "job[nurse]" in screen
    assert "job[cook]" not in screen


def test_softmax_coefficients_name_the_classes(lineal):
    screen = lineal("fit loans.csv --target job --no-penalty").out
    assert "nurse" in screen
    assert "pilot" in screen


@pytest.mark.parametrize("name", ["breast-cancer", "diabetes"])
def test_demo(lineal, name):
    found = lineal(f"demo {name} --json").json
    assert found["test"].get("roc_auc", 1) > 0.97
    assert found["test"].get("r2", 1) > 0.3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere.csv --target late", "nowhere.csv: No such file"),
        ("loans.csv", "--target"),
        ("loans.csv --target lates", "Did you mean 'late'?"),
        ("loans.csv --target late --drop dbt", "Did you mean 'debt'?"),
        ("loans.csv --target late --drop late", "names the target"),
        ("loans.csv --target ref", "200 distinct values"),
        ("few.csv --target rate", "Too few rows"),
        ("one.csv --target late", "only one class"),
        ("loans.csv --target late --model ridge", "holds no numbers"),
        ("loans.csv --target late --alpha 1", "--alpha does not apply to --model logistic"),
        ("loans.csv --target late --C 1 --no-penalty", "choose one"),
        ("loans.csv --target late --test-size 1.5", "--test-size"),
        ("loans.csv --target late --folds 500", "--folds"),
        ("loans.csv --target late --positive maybe", "no class 'maybe'"),
        ("loans.csv --target late --class-weight heavy", "--class-weight"),
        ("loans.csv --target late --weight job", "holds no numbers"),
        ("loans.csv --target late --time job", "--time"),
        ("loans.csv --target job --threshold 0.3", "two classes"),
        ("loans.csv --target late --out loans.csv", "is a file"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(lineal, loans, arguments, cause):
    loans.head(4).write_csv("few.csv")
    loans.filter(late="No").write_csv("one.csv")
    result = lineal(f"fit {arguments}", status=1)
    assert cause in result.err
    assert (result.out, len(result.err.splitlines())) == ("", 1)
    assert not Path("lineal-runs").exists()


def test_an_earlier_model_is_replaced_only_with_force(lineal):
    lineal("fit loans.csv --target rate --alpha 1 --out run")
    assert "--force" in lineal("fit loans.csv --target rate --alpha 2 --out run", status=1).err
    assert load("run/model.json").estimator.alpha == 1
    lineal("fit loans.csv --target rate --alpha 2 --out run --force")
    assert load("run/model.json").estimator.alpha == 2


def test_an_input_is_never_overwritten(lineal, loans):
    loans.write_csv("model.json")
    assert "is an input" in lineal("fit model.json --target rate --out . --force", status=1).err
    assert Path("model.json").read_text() == loans.write_csv()


def test_names_and_levels_stay_text_on_the_terminal(lineal, loans):
    odd = loans.rename({"rate": "[red]rate[/]", "ref": "\x1b[2Jref"})
    odd.with_columns(pl.col("job") + "\x1b[31m[/b]").write_csv("odd.csv")
    screen = lineal("fit odd.csv --model ols --encoding utf-8 --target [red]rate[/]").out
    assert "[red]rate[/]" in screen
    assert "[/b]" in screen
    assert "\x1b" not in screen


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "lineal", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "sklearn", "numba"}
