"""liblinear-official with an unpenalised intercept. Conversion to its format is not timed."""

import numpy as np
from liblinear import liblinearutil
from scipy import sparse

from ..problem import Solution
from .loops import timed_with_folds

SOLVERS = {("logistic", "l2"): "-s 0", ("logistic", "l1"): "-s 6", ("squared", "l2"): "-s 11 -p 0"}


def solve(problem, tol, clock):
    options = f"{SOLVERS[problem.loss, problem.penalty]} -B 1 -R -q -e {tol}"

    def path(part, rows):
        # Its squared loss lacks the factor of one half.
        costs = part.Cs / 2 if part.loss == "squared" else part.Cs
        weights = np.array(
            [_weights(liblinearutil.train(rows, f"{options} -c {c}")) for c in costs]
        )
        return Solution.of(part, weights[:, :-1], weights[:, -1])

    return timed_with_folds(problem, clock, _rows, path)


def _rows(problem):
    rows = liblinearutil.problem(problem.y.astype(float), sparse.csr_matrix(problem.X))
    rows.set_bias(1)
    return rows


def _weights(model):
    weights = np.ctypeslib.as_array(model.w, (model.nr_feature + 1,))
    # A classifier's weights score whichever label it met first.
    return weights.copy() if model.is_regression_model() or model.label[0] == 1 else -weights
