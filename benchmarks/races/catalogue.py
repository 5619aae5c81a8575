"""The races: data, task, peers and target."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.datasets import load_breast_cancer

from . import data, lineups
from .lineups import Entry
from .problem import LEAVE_ONE_OUT, Loss, Problem, largest_alpha


@dataclass(frozen=True)
class Race:
    name: str
    title: str
    source: Callable  # (rng, scale, loss) -> X, y
    loss: Loss
    task: Callable  # (X, y, loss) -> Problem
    peers: list[Entry]
    referee: Entry  # the peer whose fit at a very tight tolerance is taken as the optimum
    target: float

    def problem(self, seed=0, scale=1.0):
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        return self.task(*self.source(rng, scale, self.loss), self.loss)


def synthetic(columns, n, p, n_classes=10):
    def source(rng, scale, loss):
        X = columns(rng, round(n * scale), round(p * scale))
        return X, data.targets(rng, X, loss, n_classes)

    return source


def real(load):
    return lambda rng, scale, loss: load()


def unpenalised(X, y, loss):
    return Problem(X, y, loss, "l2", np.zeros(1))


def l2(C):
    return lambda X, y, loss: Problem(X, y, loss, "l2", np.array([1 / (C * len(y))]))


def l2_leave_one_out(X, y, loss):
    return Problem(X, y, loss, "l2", np.geomspace(1, 1e-6, 30), n_folds=LEAVE_ONE_OUT)


def l1(down_to, points=1, **settings):
    """`points` alphas from the largest useful one down to that share of it."""

    def task(X, y, loss):
        shares = np.geomspace(down_to, 1, points)[::-1]
        return Problem(X, y, loss, "l1", largest_alpha(X, y, loss) * shares, **settings)

    return task


TALL = synthetic(data.dense, 500_000, 100)
TALL_CV = synthetic(data.dense, 100_000, 200)
WIDE = synthetic(data.dense, 500, 20_000)
TEXT = synthetic(data.text, 50_000, 100_000)
LONG_TEXT = synthetic(data.text, 100_000, 100_000)

# fmt: off
_RACES = [
    Race("least-squares", "Least squares",
         TALL, "squared", unpenalised,
         lineups.LEAST_SQUARES, lineups.EXACT_SKLEARN, target=1),
    Race("ridge-loo", "Ridge leave-one-out, 30 alphas",
         TALL_CV, "squared", l2_leave_one_out,
         lineups.RIDGE_LEAVE_ONE_OUT, lineups.EXACT_SKLEARN, target=15),
    Race("lasso-cv", "Lasso CV, 5 folds, 100 alphas",
         TALL_CV, "squared", l1(1 / 1000, points=100, n_folds=5),
         lineups.TALL_LASSO, lineups.SKLEARN, target=15),
    Race("logistic", "Logistic, C=1",
         TALL, "logistic", l2(C=1),
         lineups.LOGISTIC, lineups.NEWTON_CHOLESKY, target=8),
    Race("softmax", "Softmax, 10 classes, C=1",
         synthetic(data.dense, 60_000, 100), "softmax", l2(C=1),
         lineups.SOFTMAX, lineups.NEWTON_CG, target=2.5),
    Race("small-logistic", "Logistic, raw breast cancer, C=1",
         real(lambda: load_breast_cancer(return_X_y=True)), "logistic", l2(C=1),
         lineups.SMALL_LOGISTIC, lineups.NEWTON_CHOLESKY, target=2),
    Race("l1-logistic-cv", "L1 logistic CV, 5 folds, 30 values",
         synthetic(data.dense, 20_000, 150), "logistic", l1(1 / 1000, points=30, n_folds=5),
         lineups.TALL_L1_LOGISTIC, lineups.GLMNET, target=3),
    Race("wide-lasso-path", "Lasso path, 100 alphas",
         WIDE, "squared", l1(1 / 100, points=100, intercept=False),
         lineups.WIDE_LASSO, lineups.GLMNET, target=3),
    Race("wide-lasso-cv", "Wide lasso CV, 5 folds, 100 alphas",
         synthetic(data.dense, 300, 10_000), "squared", l1(1 / 100, points=100, n_folds=5),
         lineups.WIDE_LASSO, lineups.GLMNET, target=2),
    Race("wide-l1-logistic-path", "L1 logistic path, 100 values",
         WIDE, "logistic", l1(1 / 100, points=100),
         lineups.WIDE_L1_LOGISTIC, lineups.GLMNET, target=2),
    Race("l1-softmax", "L1 softmax, 5 classes",
         synthetic(data.dense, 1_000, 2_000, n_classes=5), "softmax", l1(1 / 10),
         lineups.L1_SOFTMAX, lineups.GLMNET, target=2),
    Race("text-lasso", "Lasso on text",
         TEXT, "squared", l1(1 / 300),
         lineups.SPARSE_LASSO, lineups.GLMNET, target=2),
    Race("text-ridge", "Ridge on text, alpha=1",
         LONG_TEXT, "squared", l2(C=1),
         lineups.SPARSE_RIDGE, lineups.SPARSE_RIDGE[0], target=2),
    Race("text-logistic", "Logistic on text, C=10",
         LONG_TEXT, "logistic", l2(C=10),
         lineups.SPARSE_LOGISTIC, lineups.NEWTON_CG, target=3),
    Race("text-l1-logistic", "L1 logistic on text",
         TEXT, "logistic", l1(1 / 300),
         lineups.SPARSE_L1_LOGISTIC, lineups.GLMNET, target=2),
    Race("a9a", "Logistic on a9a, C=1",
         real(data.a9a), "logistic", l2(C=1),
         lineups.NARROW_SPARSE_LOGISTIC, lineups.NEWTON_CHOLESKY, target=2),
    Race("reviews", "Logistic on film reviews, C=10",
         real(data.reviews), "logistic", l2(C=10),
         lineups.SPARSE_LOGISTIC, lineups.NEWTON_CG, target=2),
]
# fmt: on
RACES = {race.name: race for race in _RACES}
