"""Forks, threads, interrupts, the compilation cache and what an import loads."""

import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles.samples import sample
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

import lineal
from lineal.engine import threads

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and file modes")

FITS = """
import numpy as np, scipy.sparse, lineal
X = np.random.default_rng(0).normal(size=(20_000, 20))
y = X[:, 0] + X[::-1, 1]
def fits():
    models = lineal.LinearRegression(), lineal.Lasso(0.1), lineal.LogisticRegression(n_jobs=2)
    return [m.fit(Z, y > 0).coef_.tolist() for m in models for Z in (X, scipy.sparse.csr_array(X))]
"""


def run(*scripts, **options):
    command = [sys.executable, "-c", "\n".join(map(textwrap.dedent, scripts))]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.fixture(scope="module")
def second_process():
    """What a fresh process finds when it repeats this one's fits, then forks and fits again."""
    exec(FITS + "fits()", {})
    script = """
        import json, multiprocessing, sys
        from numba.core import event
        with event.install_recorder("numba:compile") as compiled:
            first = fits()
        report = {"compiled": len(compiled.buffer), "modules": list(sys.modules), "first": first}
        if "fork" in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                report |= {"child": pool.apply_async(fits).get(60), "again": fits()}
        print(json.dumps(report))
    """
    return json.loads(run(FITS, script))


def test_a_second_process_compiles_nothing(second_process):
    assert second_process["compiled"] == 0


def test_fitting_loads_nothing_for_tables_plots_or_dask(second_process):
    extras = {"polars", "fastexcel", "matplotlib", "jinja2", "typer", "dask", "distributed"}
    assert not extras.intersection(second_process["modules"])


def test_importing_lineal_loads_no_library():
    script = "import sys, lineal; print({'numpy', 'polars', 'matplotlib', 'dask'} & {*sys.modules})"
    assert run(script) == "set()"


@posix_only
def test_fit_fork_and_fit_again(second_process):
    assert second_process["first"] == second_process["child"] == second_process["again"]


def test_fits_in_two_threads_leave_blas_as_it_was():
    X, y = sample(20_000, 20, classes=2)

    def fit(C):
        return lineal.LogisticRegression(C=C, n_jobs=2).fit(X, y).coef_

    expected = [fit(C) for C in range(1, 7)]
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(2) as pool:
        before = blas_threads()
        assert_array_equal(list(pool.map(fit, range(1, 7))), expected)
        assert blas_threads() == before


@pytest.mark.parametrize(("n_jobs", "lent"), [(2, 2), (16, 3)])
def test_blas_is_lent_no_more_threads_than_it_had(n_jobs, lent):
    with threadpool_limits(3, "blas"), threads.using(n_jobs), threads.lent_to_blas(1000):
        assert set(blas_threads()) <= {lent}


def test_grid_search_in_two_processes():
    X, y = sample()
    searches = [GridSearchCV(lineal.Lasso(), {"alpha": [0.1, 1]}, n_jobs=n) for n in (1, 2)]
    assert_allclose(*(search.fit(X, y).cv_results_["mean_test_score"] for search in searches))


@posix_only
def test_ctrl_c_stops_a_fit_and_leaves_everything_usable():
    X, y = sample(20_000, 20, classes=2)
    calls, first = [], threading.Lock()

    def interrupting_scorer(model, X, y):
        calls.append(model)
        if first.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return model.score(X, y)

    search = lineal.LogisticRegressionCV(Cs=[0.1, 1], cv=20, scoring=interrupting_scorer, n_jobs=2)
    before, handler = blas_threads(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            search.fit(X, y)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(calls) < 40
    assert not hasattr(search, "coef_")
    assert blas_threads() == before
    assert np.isfinite(search.set_params(cv=2).fit(X, y).best_score_)


@posix_only
def test_an_install_with_nowhere_to_cache(tmp_path):
    """Files stand where the cache folders would go, which stops even the superuser."""
    package = tmp_path / "lineal"
    shutil.copytree(Path(lineal.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for folder in {source.parent for source in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    script = """
        import lineal
        print(lineal.__file__, lineal.LinearRegression().fit([[1], [2], [3]], [2, 4, 6]).coef_)
    """
    environment = {"HOME": str(package / "__pycache__" / "home"), "PYTHONPATH": str(tmp_path)}
    assert run(script, env=environment) == f"{package / '__init__.py'} [2.]"


def test_the_garbage_collector_is_left_as_it_was():
    script = """
import gc, sys, numpy as np, lineal
lineal.Ridge().fit(np.eye(3), np.arange(3))
enabled = gc.isenabled()
gc.disable()
lineal.LassoCV(cv=2).fit(np.eye(4), np.arange(4))
sys.exit(not enabled or gc.isenabled())
"""
    subprocess.run([sys.executable, "-c", script], check=True)
