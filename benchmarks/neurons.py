"""Race gradient descent against its peers at the same settings, and print the ratios.

Every time is a whole `fit` through the public estimator, checks included, warm and the best of a
few. PyTorch is timed on its training loop alone, with its best thread count and optimiser variant.
"""

import argparse
import subprocess
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from races import data
from races.packages import Unavailable, python_for
from sklearn import linear_model, neural_network
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits
from units import duration, times

import lineal

REPEATS = 3


def seconds(work):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    work()
    return min(once() for _ in range(REPEATS))


def report(title, target, ours, peers):
    others = ", ".join(f"{name} {duration(taken)}" for name, taken in peers.items())
    ratio = times(min(peers.values()) / ours)
    print(f"{title:<42} {ratio:>6} (target {target}×)  lineal {duration(ours)}, {others}")


def sgd_epochs(rng, columns, rows, width, target):
    X = columns(rng, rows, width)
    y = {loss: data.targets(rng, X, loss) for loss in ("squared", "logistic")}
    same = {"learning_rate": "constant", "eta0": 1e-3, "max_iter": 1, "tol": None}
    for name, kind, settings in [
        ("SGDRegressor", "squared", {"loss": "squared_error"}),
        ("SGDClassifier", "logistic", {"loss": "log_loss"}),
        ("SGDClassifier", "logistic", {"loss": "hinge"}),
        ("SGDClassifier", "logistic", {"loss": "log_loss", "average": True}),
        ("SGDClassifier", "logistic", {"loss": "log_loss", "penalty": "elasticnet"}),
    ]:
        ours, theirs = (
            seconds(partial(getattr(library, name)(**same, **settings).fit, X, y[kind]))
            for library in (lineal, linear_model)
        )
        variant = " ".join(key if value is True else value for key, value in settings.items())
        report(f"SGD epoch, {columns.__name__}, {variant}", target, ours, {"scikit-learn": theirs})


def mlp_epochs(rng, rows=50_000, inputs=100, hidden=100, batch=200, epochs=3):
    X = data.dense(rng, rows, inputs)
    y = data.targets(rng, X, "logistic")
    same = {"batch_size": batch, "learning_rate_init": 1e-3, "max_iter": epochs}
    for dtype in ("float64", "float32"):
        ours, theirs = (
            partial(library.MLPClassifier((hidden,), early_stopping=False, **same).fit, y=y)
            for library in (lineal, neural_network)
        )
        rows_as_dtype = X.astype(dtype)
        with threadpool_limits(1):
            on_one_thread = seconds(partial(theirs, rows_as_dtype))
        peers = {
            "scikit-learn": min(seconds(partial(theirs, rows_as_dtype)), on_one_thread) / epochs
        }
        try:
            peers["PyTorch"] = torch_epoch(rows, inputs, hidden, batch, dtype)
        except Unavailable as reason:
            print(reason)
        report(f"MLP epoch, {dtype}", 2, seconds(partial(ours, rows_as_dtype)) / epochs, peers)


def torch_epoch(*problem):
    command = [python_for("torch"), Path(__file__).with_name("neurons_peer.py"), *map(str, problem)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def lesson(rng, epochs=30_000, step=0.1):
    X, y = load_diabetes(return_X_y=True)
    X, _, y, _ = train_test_split(X[:, 2:3], y, test_size=0.1, random_state=10)
    literal = {"learning_rate": "constant", "eta0": step, "penalty": None, "tol": None}
    model = lineal.SGDRegressor(batch_size="full", max_iter=epochs, **literal)

    def numpy_loop():
        x, w, b, losses = X[:, 0], 5.0, 1.0, []
        for _ in range(epochs):
            error = w * x + b - y
            losses.append(np.mean(error**2) / 2)
            w, b = w - step * np.mean(error * x), b - step * np.mean(error)
        return w

    ours = seconds(partial(model.fit, X, y, coef_init=5, intercept_init=1))
    np.testing.assert_allclose(model.coef_, numpy_loop())
    report(f"The lesson of {epochs:,} epochs", 20, ours, {"NumPy loop": seconds(numpy_loop)})


RACES = {
    "dense": partial(sgd_epochs, columns=data.dense, rows=500_000, width=100, target=3),
    "text": partial(sgd_epochs, columns=data.text, rows=100_000, width=100_000, target=2),
    "mlp": mlp_epochs,
    "lesson": lesson,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", metavar="RACE", help=f"any of {', '.join(RACES)}")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.races) - set(RACES):
        parser.error(f"no such race: {', '.join(unknown)}")
    warnings.simplefilter("ignore")  # A fixed number of epochs seldom converges.
    for name in arguments.races or RACES:
        RACES[name](np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main()
