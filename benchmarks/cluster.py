"""Fits past memory, and on a cluster.

python benchmarks/cluster.py memory   `lineal fit` on 2 and 8 GB of features in Parquet
python benchmarks/cluster.py race     logistic regression against dask-ml, on the same two workers
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from races.packages import ROOT, python_for

COLUMNS, FILE_ROWS = 100, 250_000
FILES_A_GB = 10**9 // (8 * COLUMNS * FILE_ROWS)
SLOPES = np.linspace(-1, 1, COLUMNS)

RACE_SHAPE, RACE_BLOCKS = (1_000_000, 50), 4
ACCURACY = 1e-6  # how far above the optimum an objective may be, as a share of it
PEER_SOLVERS = ("newton", "lbfgs", "proximal_grad", "gradient_descent", "admm")
PEER_STEPS = (2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 64, 128)


def memory(sizes, scratch):
    print("features        rows  seconds  seconds/GB  peak memory  worst slope error")
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        table, run = Path(folder, "table"), Path(folder, "run")
        table.mkdir()
        for size in sorted(sizes):
            # A child's peak memory starts from its parent's, so this process must stay small.
            files = str(round(size * FILES_A_GB))
            subprocess.run([sys.executable, __file__, "write", table, files], check=True)
            started = time.perf_counter()
            command = ["-m", "lineal", "fit", table, "--target", "y", "--out", run, "--force"]
            fit = subprocess.Popen([sys.executable, *command, "--json"], stdout=subprocess.PIPE)
            study = json.load(fit.stdout)
            peak = os.wait4(fit.pid, 0)[2].ru_maxrss * 1024
            seconds = time.perf_counter() - started
            print(
                f"{size:5g} GB {study['rows']:11,} {seconds:8.1f} {seconds / size:11.1f} "
                f"{peak / 1e9:9.2f} GB {_slope_error(run):18.1e}",
                flush=True,
            )


def _slope_error(run):
    script = "import lineal, sys; print(lineal.load(sys.argv[1]).estimator.coef_.tolist())"
    slopes = subprocess.check_output([sys.executable, "-c", script, run / "model.json"])
    return np.abs(json.loads(slopes) - SLOPES).max()


def write(folder, n_files):
    import polars as pl

    for index in range(len(list(folder.iterdir())), n_files):
        rng = np.random.default_rng(index)
        columns = rng.random((COLUMNS, FILE_ROWS))
        y = SLOPES @ columns + rng.normal(size=FILE_ROWS)
        table = pl.DataFrame({f"x{j}": values for j, values in enumerate(columns)} | {"y": y})
        table.write_parquet(folder / f"{index:04}.parquet")


def race(solvers):
    if not find_spec("dask_ml"):  # Its workers must have it too, so the whole race moves there.
        command = [python_for("dask-ml"), *sys.argv]
        sys.exit(subprocess.call(command, env=os.environ | {"PYTHONPATH": str(ROOT / "src")}))
    import dask.array as da
    from dask_ml.linear_model import LogisticRegression as Peer
    from distributed import Client, LocalCluster, wait
    from sklearn.linear_model import LogisticRegression as Reference

    import lineal

    rng = np.random.default_rng(0)
    X = rng.normal(size=RACE_SHAPE)
    y = (rng.logistic(size=len(X)) < X @ rng.normal(size=X.shape[1]) * 0.3 + 0.5).astype(np.int64)

    def objective(model):
        slopes = np.ravel(model.coef_)
        z = X @ slopes + model.intercept_
        return np.logaddexp(0, np.where(y, -z, z)).sum() + slopes @ slopes / 2

    optimum = objective(Reference(solver="newton-cholesky", tol=1e-12).fit(X, y))
    workers = {"n_workers": 2, "threads_per_worker": 1}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    quiet = {"scheduler_kwargs": {"dashboard": False}, "silence_logs": 50}
    with LocalCluster(**workers, **loopback, **quiet) as cluster, Client(cluster) as client:

        def scattered(values):
            blocks = np.array_split(values, RACE_BLOCKS)
            futures = zip(client.scatter(blocks), blocks, strict=True)
            arrays = [da.from_delayed(future, part.shape, part.dtype) for future, part in futures]
            return da.concatenate(arrays).persist()

        wait(data := (scattered(X), scattered(y)))

        def timed(model):
            started = time.perf_counter()
            model.fit(*data)
            return time.perf_counter() - started, objective(model) / optimum - 1

        def report(name, seconds, excess):
            print(f"{name:38} {seconds:6.2f} s   {excess:8.1e} above the optimum", flush=True)
            return seconds if excess <= ACCURACY else np.inf

        ours = report("lineal", *min(timed(lineal.LogisticRegression()) for _ in range(3)))
        best = np.inf
        warnings.simplefilter("ignore")
        for solver in solvers:
            # The peer stops at the first of these counts that is accurate enough.
            for steps in PEER_STEPS:
                runs = [timed(model := Peer(solver=solver, tol=1e-14, max_iter=steps))]
                if runs[0][1] <= ACCURACY or runs[0][0] > best:
                    break
            if runs[0][1] <= ACCURACY:
                runs += [timed(model), timed(model)]
            best = min(best, report(f"dask-ml {solver}, max_iter={steps}", *min(runs)))
    print(f"lineal is {best / ours:.1f}× as fast as dask-ml {version('dask-ml')} at its best")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    sized = commands.add_parser("memory")
    sized.add_argument("--sizes", nargs="+", type=float, default=[2, 8], metavar="GB")
    sized.add_argument("--scratch", help="a folder with room for the largest table")
    commands.add_parser("race").add_argument("--solvers", nargs="+", default=PEER_SOLVERS)
    writer = commands.add_parser("write")
    writer.add_argument("folder", type=Path)
    writer.add_argument("n_files", type=int)
    arguments = vars(parser.parse_args())
    {"memory": memory, "race": race, "write": write}[arguments.pop("command")](**arguments)
