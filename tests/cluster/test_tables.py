"""The commands on tables in parts, against the same rows in memory."""

import socket
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import lineal as library
from lineal.study import streamed
from lineal.study.streamed import stream

ENDS = [0, 900, 900, 901, 4000, 6000]


@pytest.fixture(autouse=True)
def small_pieces_and_samples(monkeypatch):
    monkeypatch.setattr(stream, "PIECE_BYTES", 100_000)
    monkeypatch.setattr(stream, "SAMPLE_CELLS", 0)
    monkeypatch.setattr(stream, "_FEWEST_SAMPLED", 600)


@pytest.fixture
def table():
    """Sorted by class. One row, which will be a file of its own, has a level and a flag."""
    rng, n = np.random.default_rng(0), ENDS[-1]
    size, city = rng.normal(50, 10, n), rng.choice(["Bonn", "Oslo", "Pisa"], n)
    signal = (size - 50) / 5 + (city == "Oslo")
    table = pl.DataFrame(
        {
            "size": size,
            "city": city,
            "day": rng.uniform(0, 300, n),
            "shop": rng.integers(40, size=n),
            "price": 1e6 + signal + rng.normal(size=n),
            "sold": np.where(rng.logistic(size=n) < signal, "yes", "no"),
        }
    ).sort("sold", maintain_order=True)
    rows = pl.int_range(n)
    return table.with_columns(
        city=pl.when(rows.is_between(4000, 4007)).then(pl.lit("Riga")).otherwise("city"),
        flag=(rows == 900).cast(pl.Int64),
        ref=rows,
    )


def write_parts(table, folder, suffix="parquet"):
    Path(folder).mkdir()
    for index, (start, stop) in enumerate(pairwise(ENDS)):
        getattr(table[start:stop], f"write_{suffix}")(f"{folder}/{index}.{suffix}")
    Path(folder, "_SUCCESS").touch()


@pytest.mark.parametrize(
    ("suffix", "flags", "tolerance"),
    [
        ("parquet", "--target price --drop sold --model ols", 1e-8),
        ("csv", "--target sold --drop price --C 0.5", 1e-4),
    ],
)
def test_a_cluster_gives_the_model_of_the_rows_in_memory(
    lineal, cluster, table, suffix, flags, tolerance
):
    write_parts(table, "parts", suffix)
    table.write_parquet("whole.parquet")
    flags, on_cluster = (
        f"{flags} --id ref --json --no-report",
        f"--scheduler {cluster.scheduler_address}",
    )
    found = lineal(f"fit parts {flags} --out far {on_cluster}").json
    expected = lineal(f"fit whole.parquet {flags} --out near").json
    far, near = (library.load(f"{name}/model.json") for name in ("far", "near"))
    assert (found["rows"], found["columns"]) == (expected["rows"], expected["columns"])
    assert far.feature_names == near.feature_names
    assert {"city[Riga]", "flag"} <= set(far.feature_names)
    assert_allclose(far.estimator.coef_, near.estimator.coef_, rtol=tolerance, atol=tolerance)
    assert_allclose(far.estimator.intercept_, near.estimator.intercept_, rtol=tolerance)
    assert_allclose(far.constant, near.constant, rtol=1e-12)

    answers = (
        lineal(f"predict far {source}").out for source in (f"parts {on_cluster}", "whole.parquet")
    )
    many, one = (pl.read_csv(text.encode()) for text in answers)
    assert many["ref"].to_list() == list(range(len(table)))
    assert_allclose(many[:, -1], one[:, -1], rtol=1e-12)


@pytest.mark.parametrize("target", ["price", "sold"])
def test_scores_are_those_of_all_rows(lineal, table, target, monkeypatch):
    monkeypatch.setattr(stream, "_FEWEST_SAMPLED", 1500)
    table = table.with_columns(weight=pl.col("shop") % 3)
    write_parts(table, "parts")
    model = library.fit_table(table, target, drop=["ref", "shop", "flag"], weight="weight", folds=2)
    library.save(model, "model.json")
    found = lineal("evaluate model.json parts/*.parquet --stream --json").json
    y, weights = table[target].to_numpy(), {"sample_weight": table["weight"].to_numpy()}
    if target == "price":
        expected = {
            "r2": metrics.r2_score(y, model.predict(table), **weights),
            "mae": metrics.mean_absolute_error(y, model.predict(table), **weights),
        }
    else:
        chances = model.predict_proba(table)[:, 1]
        auc = metrics.roc_auc_score(y, chances, **weights)
        assert found["test"]["roc_auc"] == pytest.approx(auc, abs=1e-4)
        expected = {
            "accuracy": metrics.accuracy_score(y, model.predict(table), **weights),
            "log_loss": metrics.log_loss(y, chances, **weights),
        }
    whole = model.evaluate(table)
    assert found["rows"] == len(table)
    assert found["baseline"] == pytest.approx(whole.baseline, abs=1e-9)
    assert "trained on" in found["warnings"][0]
    for name, value in expected.items():
        assert found["test"][name] == pytest.approx(value, rel=1e-9)
        width = np.ptp(whole.intervals[name])
        assert np.ptp(found["intervals"][name]) == pytest.approx(width, rel=0.3)


def test_a_tuned_fit_repeats_and_reports(lineal, table):
    write_parts(table, "parts")
    command = "fit parts --target price --stream --json"
    first = lineal(f"{command} --out first").json
    again, other = (lineal(f"{command} --no-report --seed {seed}").json for seed in (0, 1))
    assert (first["test"], first["tuning"]) == (again["test"], again["tuning"])
    assert first["test"] != other["test"]
    assert first["columns"]["ref"] == "dropped"
    assert first["test_rows"] == pytest.approx(1200, abs=5)
    assert first["cv"]["r2"] == pytest.approx(first["test"]["r2"], abs=0.04)
    assert "From a sample of" in Path("first/report.html").read_text()


@pytest.mark.parametrize("flag", ["time", "group"])
def test_the_latest_rows_or_whole_groups_are_held_out(lineal, table, monkeypatch, flag):
    monkeypatch.setattr(stream, "_FEWEST_SAMPLED", 2000)
    write_parts(table, "parts")
    name = {"time": "day", "group": "shop"}[flag]
    model = library.fit_table("parts", "price", drop=["ref", name], stream=True, **{flag: name})
    is_test = np.isin(np.arange(len(table)) + 1, model.held_out.row_numbers)
    assert is_test.sum() == model.study.test_rows == pytest.approx(1200, rel=0.25)
    train, test = table[name].filter(~is_test), table[name].filter(is_test)
    assert train.max() < test.min() if flag == "time" else not set(train) & set(test)
    assert len(model.study.tuning.losses) == 5


def test_rows_without_a_target_are_counted_and_move_no_cut(lineal, table):
    table = table.sort("day").with_columns(price=pl.when(pl.int_range(6000) < 4000).then("price"))
    write_parts(table.select("day", "price", pl.col("shop").cast(pl.String) + "th"), "parts")
    command = "--target price --categorical shop --time day --stream --json --no-report --out run"
    fitted = lineal(f"fit parts {command}").json
    scored = lineal("evaluate run parts --stream --json").json
    assert fitted["test_rows"] == pytest.approx(800, rel=0.25)
    assert scored["rows"] == fitted["rows"] == 4000
    for found in fitted, scored:
        assert "Left out 2,000 rows whose target is missing." in found["warnings"]


def test_a_class_in_one_file_and_a_test_file(lineal, table):
    rare = pl.when(pl.col("city") == "Riga").then(pl.lit("void")).otherwise("sold")
    write_parts(table.with_columns(sold=rare).select("size", "sold"), "parts")
    table[::7].write_csv("test.csv")
    command = "fit parts --target sold --test test.csv --no-penalty --json --no-report"
    found, expected = lineal(f"{command} --stream").json, lineal(command).json
    assert found["classes"] == ["no", "void", "yes"]
    assert found["test"] == pytest.approx(expected["test"], abs=1e-4)
    for own, other in zip(found["coefficients"], expected["coefficients"], strict=True):
        assert own.pop("term") == other.pop("term")
        assert own == pytest.approx(other, rel=1e-3)


def test_a_long_text_file_is_cut_between_records(lineal, table, monkeypatch):
    monkeypatch.setattr(streamed, "MOST_BYTES", 1000)
    library.save(library.fit_table(table["size", "price"], "price"), "model.json")
    notes = ['"two;\n""lines"""', '5" pipe', "Köln"] * 2000
    rows = (
        f"{note};{size:.2f}".replace(".", ",")
        for note, size in zip(notes, table["size"], strict=True)
    )
    rows = [";" if place % 7 == 3 else row for place, row in enumerate(rows)]
    Path("long.csv").write_text("\n".join(["Survey", "", "note;size", *rows, ""]), newline="\r\n")
    found = lineal("predict model.json long.csv --id note").rows
    assert found == lineal("predict model.json long.csv --id note --no-stream").rows
    assert [not row["prediction"] for row in found] == [row == ";" for row in rows]


@pytest.mark.parametrize("flag", ["--stream", "--no-stream"])
def test_folders_name_columns_and_faulty_parts_are_named(lineal, table, flag):
    table.drop("ref").write_parquet("parts", partition_by="sold")
    for path in Path("parts").glob("*/*"):
        pl.read_parquet(path, hive_partitioning=False).drop("sold").write_parquet(path)
    command = f"fit parts --target price --json --no-report {flag}"
    assert lineal(command).json["columns"]["sold"] == "category"
    table.drop("size", "ref").write_parquet("parts/z.parquet")
    assert "z.parquet: It lacks the column 'size'" in lineal(command, status=1).err
    sound = path.read_bytes()
    for damaged in sound[:-100], sound[:4] + bytes(2000) + sound[2004:]:
        Path("parts/z.parquet").unlink(missing_ok=True)
        path.write_bytes(damaged)
        assert str(path) in lineal(command, status=1).err


def test_an_interrupted_predict_leaves_no_file(lineal, table, monkeypatch):
    write_parts(table, "parts")
    library.save(library.fit_table(table["size", "price"], "price"), "model.json")
    before, written = set(Path().iterdir()), []

    def interrupt_the_second(frame, file, header):
        file.write(frame.write_csv().encode())
        written.append(Path("out.csv").exists())
        if not header:
            raise KeyboardInterrupt

    monkeypatch.setattr("lineal.cli.actions.write_csv", interrupt_the_second)
    lineal("predict model.json parts --stream --out out.csv", status=130)
    assert written == [False, False]
    assert set(Path().iterdir()) == before


def test_an_unreachable_scheduler_is_named(lineal, table, monkeypatch):
    monkeypatch.setattr("lineal.study.streamed.jobs._CONNECT_SECONDS", 0.2)
    write_parts(table, "parts")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        error = lineal(f"fit parts --target price --scheduler {address}", status=1).err
    assert f"Cannot reach a Dask scheduler at {address}" in error


def test_without_dask_small_folders_work_and_streaming_says_what_to_install(
    lineal, table, monkeypatch
):
    monkeypatch.setitem(sys.modules, "dask", None)
    write_parts(table, "parts", "csv")
    command = "fit parts --target price --json --no-report"
    assert lineal(command).json["rows"] == len(table)
    assert "pip install 'lineal[dask]'" in lineal(f"{command} --stream", status=1).err
