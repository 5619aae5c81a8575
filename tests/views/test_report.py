import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

AWKWARD = ["<script>alert(1)</script>", "$x^2$ [bold] & {{ 7 * 7 }}", "분양 면적(㎡)"]


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def open_report(browser):
    """Load run/report.html on a phone. It must fit, ask for nothing else and log nothing."""
    page, events = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))

    def load(*figures):
        address = Path("run/report.html").resolve().as_uri()
        page.goto(address)
        assert [event for event in events if not event.startswith("data:")] == [address]
        drawn = page.evaluate("[...document.images].filter(i => i.naturalWidth).map(i => i.alt)")
        assert drawn == list(figures)
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        return page

    yield load
    page.close()


def test_the_page_gives_the_terminals_verdict(lineal, open_report):
    terminal = " ".join(lineal("demo --out run").out.split())
    page = open_report("ROC curve", "Calibration", "Tuning curve", "Learning curve")
    parts = page.locator(".lead, .scores tr").all_inner_texts()
    assert len(parts) == 5
    assert all(" ".join(part.split()) in terminal for part in parts)


def test_names_stay_text_and_the_command_repeats_the_run(lineal, homes, open_report):
    homes.rename(dict(zip(["area", "town", "price"], AWKWARD, strict=True))).write_csv("it's.csv")
    first = lineal("fit it's.csv --out run --json --seed 3 --drop noise --target", AWKWARD[2])
    page = open_report("Actual against predicted", "Errors", "Tuning curve", "Learning curve")
    assert page.locator("script").count() == 0
    assert page.inner_text("h1") == f"Predicting {AWKWARD[2]}"
    assert page.locator("#importance th").all_inner_texts()[0] == AWKWARD[0]
    assert AWKWARD[1] in page.inner_text("#effects")
    _, command, *arguments = shlex.split(page.inner_text("pre"))
    assert lineal(f"{command} --json --no-report", *arguments).json["test"] == first.json["test"]


def test_twenty_classes(lineal, open_report):
    rng = np.random.default_rng(0)
    kind = np.arange(800) % 20
    columns = {
        name: f(kind) + rng.normal(0, 0.1, 800) for name, f in [("a", np.sin), ("b", np.cos)]
    }
    pl.DataFrame(columns | {"y": [f"<class {k}>" for k in kind]}).write_csv("many.csv")
    lineal("fit many.csv --target y --C 1 --out run")
    page = open_report("Calibration", "Learning curve")
    cells = page.locator(".right, .wrong").all_inner_texts()
    assert (len(cells), sum(map(int, filter(None, cells)))) == (400, 160)


@pytest.mark.parametrize("shape", [(60, 5_000), (200_000, 3)])
def test_the_size_is_bounded(lineal, shape):
    X = np.random.default_rng(0).normal(size=shape)
    pl.DataFrame(X).with_columns(y=X[:, 0] + X[:, 1] ** 2).write_parquet("large.parquet")
    lineal("fit large.parquet --target y --alpha 1 --out run")
    assert Path("run/report.html").stat().st_size < 600_000


@pytest.mark.parametrize(
    "flags",
    [
        "--target price --model mlp",
        "--target price --model lasso --alpha 1e6",
        "--target price --model ols --degree 2",
        "--target town --model perceptron",
        "--target town --no-penalty",
    ],
)
def test_every_kind_of_model_gets_its_warnings_on_a_page(lineal, homes, flags):
    warnings = lineal(f"fit homes.csv --out run --json {flags}").json["warnings"]
    assert Path("run/report.html").read_text("utf-8").count('class="warning"') == len(warnings)


def test_a_report_is_replaced_only_with_force_and_never_left_stale(lineal, homes):
    Path("run").mkdir()
    Path("run/report.html").write_text("mine")
    fit = "fit homes.csv --target price --out run"
    assert "--force" in lineal(fit, status=1).err
    lineal(f"{fit} --no-report")
    assert Path("run/report.html").read_text() == "mine"
    assert lineal(f"{fit} --force --json").json["report_file"] == str(Path("run/report.html"))
    assert lineal(f"{fit} --force --json --no-report").json["report_file"] is None
    assert not Path("run/report.html").exists()


def test_a_report_that_was_kept_without_its_model_stays(lineal, homes):
    fit = "fit homes.csv --target price --alpha 1 --out run"
    lineal(fit)
    Path("run/model.json").unlink()
    lineal(f"{fit} --no-report")
    assert Path("run/report.html").exists()
