"""Race `lineal fit` and `lineal predict` against a pandas and scikit-learn script.

    python benchmarks/tables.py [--megabytes 300] [--only lineal] [--jobs fit predict telco]

Each time is that of a whole process, imports included, after one untimed run on a small file.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

PEER = [sys.executable, str(Path(__file__).with_name("tables_peer.py"))]
LINEAL = [sys.executable, "-m", "lineal"]
LEVELS = {"plan": 3, "channel": 5, "region": 17, "device": 8, "city": 200}


class Run(NamedTuple):
    seconds: float
    megabytes: float
    auc: float | None


def mixed_rows(first: int, n: int) -> pl.DataFrame:
    """An id, a date, ten numbers (two with gaps), five categories and a yes/no target."""
    truth, rng = np.random.default_rng(0), np.random.default_rng([1, first])
    numbers = rng.normal(size=(n, 10))
    z = numbers @ truth.normal(scale=0.4, size=10) - 1
    columns = {
        "customer_id": "C" + pl.int_range(first, first + n, eager=True).cast(pl.String),
        "joined": np.datetime64("2020-01-01") + rng.integers(0, 1500, n),
    }
    for j, values in enumerate(numbers.T):
        values = (values * 10 ** (j % 4) + 3 * j).round(4 - j % 4)
        gaps = rng.random(n) < (0.05 if j < 2 else 0)
        columns[f"x{j}"] = pl.Series(np.where(gaps, np.nan, values), nan_to_null=True)
    for name, size in LEVELS.items():
        levels = rng.integers(0, size, n)
        z += truth.normal(scale=0.4, size=size)[levels]
        columns[name] = pl.Series([f"{name} {k}" for k in range(size)]).gather(levels)
    columns["churn"] = np.where(rng.logistic(size=n) < z, "yes", "no")
    return pl.DataFrame(columns)


def write_table(path: Path, megabytes: float) -> Path:
    rows = 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            file.write(mixed_rows(rows, 10_000).write_csv(include_header=not rows).encode())
            rows += 10_000
    return path


def measure(command: list[object]) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"Failed: {' '.join(map(str, command))}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(seconds, peak / 1e6, json.loads(output)["test"]["roc_auc"] if output else None)


def fit(who: str, table: Path, folder: Path, columns: tuple[str, ...], *more: str) -> Run:
    """`columns` are the target, the id and any dates, all of which the script must be told."""
    if who == "script":
        return measure([*PEER, "fit", table, folder / "model.pickle", *columns])
    flags = ["--target", columns[0], "--out", folder, "--force", "--json"]
    return measure([*LINEAL, "fit", table, *flags, *more])


def predict(who: str, table: Path, folder: Path) -> Run:
    if who == "script":
        return measure([*PEER, "predict", table, folder / "model.pickle", folder / "script.csv"])
    return measure([*LINEAL, "predict", folder, table, "--out", folder / "lineal.csv"])


def report(job: str, runs: dict[str, Run]) -> None:
    for who, run in runs.items():
        line = f"{job:<8}{who:<8}{run.seconds:8.2f} s{run.megabytes:8,.0f} MB"
        line += f"   AUC {run.auc:.4f}" if run.auc else " " * 13
        if who == "lineal" and "script" in runs:
            line += f"   {runs['script'].seconds / run.seconds:.2f}× as fast"
        print(line, flush=True)


def main() -> None:
    jobs = ["fit", "predict", "telco"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=300)
    parser.add_argument("--only", choices=["lineal", "script"])
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    arguments = parser.parse_args()
    entrants = [arguments.only] if arguments.only else ["script", "lineal"]
    columns = ("churn", "customer_id", "joined")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small = write_table(folder / "small.csv", 2)
        for who in entrants:
            fit(who, small, folder, columns)
        if {"fit", "predict"} & set(arguments.jobs):
            table = write_table(folder / "mixed.csv", arguments.megabytes)
        if "fit" in arguments.jobs:
            report("fit", {who: fit(who, table, folder, columns) for who in entrants})
        if "predict" in arguments.jobs:
            report("predict", {who: predict(who, table, folder) for who in entrants})
        if "telco" in arguments.jobs and (data := os.environ.get("LINEAL_REFERENCE_DATA")):
            job = (
                Path(data, "tables", "telco_churn.csv"),
                folder,
                ("Churn", "customerID"),
                "--no-report",
            )
            report("telco", {who: min(fit(who, *job) for _ in range(3)) for who in entrants})


if __name__ == "__main__":
    main()
