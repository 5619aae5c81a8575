"""adelie, told not to end paths early. Its own CV takes neither given folds nor given alphas."""

import os

import adelie
from scipy import sparse

from ..problem import Solution
from .loops import MANY, timed_with_folds


def solve(problem, tol, clock, lead_in=0, threads=None):
    n_threads = os.cpu_count() if threads else 1
    family = adelie.glm.gaussian if problem.loss == "squared" else adelie.glm.binomial
    warm_starts = problem.lead_in(lead_in)

    def layout(part):
        wrap = adelie.matrix.sparse if sparse.issparse(part.X) else adelie.matrix.dense
        return wrap(part.by_columns, n_threads=n_threads)

    def path(part, X):
        state = adelie.grpnet(
            X,
            family(part.y.astype(float)),
            alpha=part.l1_ratio,
            lmda_path=[*warm_starts, *part.alphas],
            intercept=part.intercept,
            tol=tol,
            irls_tol=tol,
            max_iters=100 * MANY,
            early_exit=False,
            n_threads=n_threads,
            progress_bar=False,
        )
        return Solution.of(part, state.betas[lead_in:].toarray(), state.intercepts[lead_in:])

    return timed_with_folds(problem, clock, layout, path)
