"""Least squares on sparse columns that prove to be independent, without their Gram matrix.

Objective: that of `least_squares`, with no penalty.

Method: conjugate gradients on the normal equations, to rounding error. They cannot see a dependence
among the columns, so they also solve X'X u = X'X v for a random v. Only if u comes back as v is no
direction flat, which shows that the rank is full and the solution unique.

Chosen when a factor would cost several times the passes that this should take.
"""

from collections.abc import Callable

import numpy as np

from lineal.engine import passes, threads
from lineal.engine.arrays import Floats, read_only, reciprocal
from lineal.engine.losses import Squared
from lineal.engine.matrices.compressed import add_pair_product
from lineal.engine.matrices.rows import Block, Rows
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort, Gap, Solution
from lineal.engine.solvers import costs
from lineal.engine.solvers.conjugate_gradients import Face
from lineal.engine.solvers.factor import factorise

# The share of the normal equations that is left unsolved.
_RESIDUAL = 1e-14
# The probe must come back to this many digits, as many as an unrefined Cholesky solve owes.
_PROBE_ERROR = 1e-10
# Along a direction flatter than this, the probe's rounding alone would be a thousand times that.
_FLATTEST = 1e-9


def solve(problem: Problem, effort: Effort) -> Solution | None:
    """None if the columns may be dependent, or once this has cost as much as a factor."""
    live, n_targets = problem.scale[:, None] > 0, problem.shape[1]
    # Products take columns in pairs, so a second probe may fill the last.
    probe = np.random.default_rng(0).standard_normal((len(live), 2 - n_targets % 2)) * live
    known = np.zeros((1 + len(live), n_targets + probe.shape[1]))
    known[1:, n_targets:] = probe

    def product(directions: Floats) -> Floats:
        total = problem.rows.reduce(_gram_product, problem.for_rows(directions))
        total = problem.standard_gradient(total)
        total[0] = 0.0  # The columns are centred, so the intercepts are known.
        return total

    right = product(known)
    cross = problem.standard_gradient(problem.rows.reduce(_cross, problem.null_theta[0]))
    right[1:, :n_targets] = cross[1:] * np.sign(problem.target_spread)
    # As one system, all the columns shrink together. Each starts at length 1.
    lengths, no_penalty = np.linalg.norm(right, axis=0), np.zeros((len(known), 1))
    terms = Terms.of(no_penalty, no_penalty, no_penalty > 0)
    budget = int(2 * costs.gram_passes(problem.rows) / known.shape[1])
    gradient = -right * reciprocal(lengths)
    descent = Face(product, np.copy, 0 * known, gradient, terms, _RESIDUAL**2, budget).descend()
    found, left = descent.step * lengths, right - descent.change * lengths
    if not np.abs(found[1:, n_targets:] - probe).max() <= _PROBE_ERROR:
        return None

    slopes, right, left = (part[:, :n_targets] for part in (found, right, left))
    objective = problem.null_objective - 0.5 * float(np.vdot(slopes, right + left))
    excess = 0.5 * float(np.vdot(left, left)) / _FLATTEST
    if not excess <= effort.allowance(objective, problem):
        return None
    gap, rank = Gap.of(excess, objective, problem), int(np.count_nonzero(live))
    return Solution(problem.to_coef(problem.null_theta + slopes), gap, 1, "cg", rank=rank)


def deferred_root(rows: Rows, fit_intercept: bool) -> Callable[[], Floats]:
    """Finds on request the root that `solve` did without, from a copy of the rows."""
    columns = np.arange(rows.n_columns)
    copied = rows.derive(
        lambda block: Block(block.X.take_columns(columns), 0 * block.y, block.weight.copy())
    )

    def root() -> Floats:
        with threads.using(None):
            problem = Problem.measure(copied, Squared(), fit_intercept, with_gram=True)
            return factorise(problem, np.zeros(len(columns))).root_in_user_units(problem)

    return root


def _cross(block: Block, intercepts: Floats) -> Floats:
    weighted = block.weight[:, None] * (block.y - intercepts)
    return passes.transposed_product(block._replace(y=weighted))


def _gram_product(block: Block, coefs: Floats) -> Floats:
    """[1 X]' W [1 X] coefs, for an even number of columns."""
    arrays, weight = block.X.compressed(), read_only(block.weight)
    totals = np.zeros((coefs.shape[1] // 2, len(coefs), 2))
    for k, total in enumerate(totals):
        add_pair_product(arrays, weight, coefs[:, 2 * k : 2 * k + 2].copy(), total)
    return totals.swapaxes(0, 1).reshape(coefs.shape)
