"""Lasso, elastic net and non-negative least squares from the Gram matrix.

Objective: mean (y - Xw - b)² / 2 + penalty(w).

Method: squared loss is its own quadratic model, so after one pass for X'X and X'y the whole path
is solved without reading a row again.

Chosen when the Gram matrix costs less than the passes that it saves.
"""

from collections.abc import Iterator

import numpy as np

from lineal.engine.arrays import Floats, Mask
from lineal.engine.jit import flat_kernel
from lineal.engine.penalty import Terms, scaled_l2
from lineal.engine.problem import Problem
from lineal.engine.solution import ROUNDING, Effort, Gap, Solution, Trouble
from lineal.engine.solvers import active_set
from lineal.engine.solvers.active_set import Model
from lineal.engine.solvers.cholesky import dot

# Each repeat undoes more of the damping. A direction that needs more is so flat that rounding
# error in X'X would move its optimum.
_REPEATS = 3
# The answer is exact but for rounding, so more doubt than this share is a sign of trouble.
_EXACT = 1e-12
# The multiply-adds that a run of points may take, as it shows no progress and heeds no Ctrl-C.
_RUN_COST = 1 << 28


def solve_path(
    problem: Problem, terms: Terms, strengths: Floats, start: Floats | None, effort: Effort
) -> Iterator[Solution]:
    gram, cross = problem.normal_equations
    model, room = Model.of(gram), np.zeros((6, len(gram)))
    penalty = terms.l1.ravel()[1:], terms.l2.ravel()[1:], terms.positive.ravel()[1:]
    if start is not None:
        theta = problem.to_theta(start)
        room[0] = np.where(terms.positive, np.maximum(theta, 0), theta)[1:, 0]
    run = max(1, _RUN_COST // (1 + len(gram)) ** 3)
    for first in range(0, len(strengths), run):
        some = strengths[first : first + run].copy()
        thetas, evidence = np.empty((1 + len(gram), len(some))), np.empty((len(some), 4))
        thetas[0] = problem.null_theta[0, 0]
        _follow(
            model, cross.ravel(), problem.null_objective, *penalty, some, room, thetas, evidence
        )
        coefs = problem.to_coef(thetas).T[:, :, None].copy()
        for coef, (objective, doubt, repeats, met) in zip(coefs, evidence.tolist(), strict=True):
            gap, trouble = Gap.of(doubt, objective, problem), None if met else Trouble.COLLINEAR
            yield Solution(coef, gap, int(repeats), "active-set", trouble)


@flat_kernel
def _follow(
    model: Model,
    cross: Floats,
    null_objective: float,
    unit_l1: Floats,
    unit_l2: Floats,
    positive: Mask,
    strengths: Floats,
    room: Floats,
    thetas: Floats,
    evidence: Floats,
) -> None:
    """Go on from the slopes in `room[0]`. Each point gets a column of `thetas`, and a row of
    `evidence`: its objective, doubt and repeats, and whether that doubt is small enough.
    """
    w, gradient, start, start_gradient, l1, l2 = (
        room[0],
        room[1],
        room[2],
        room[3],
        room[4],
        room[5],
    )
    size = len(w)
    for j in range(size):
        gradient[j] = dot(model.hessian, j * size, w, 0, size) - cross[j]
    for point in range(len(strengths)):
        for j in range(size):
            l1[j], l2[j] = unit_l1[j] * strengths[point], scaled_l2(unit_l2[j], strengths[point])
        for repeat in range(1, _REPEATS + 1):
            for j in range(size):
                start[j], start_gradient[j] = w[j], gradient[j]
            _, doubt = active_set.minimise(
                model, l1, l2, positive, start, start_gradient, w, gradient
            )
            loss, penalty = null_objective, 0.0
            for j in range(size):
                thetas[j + 1, point] = w[j]
                loss += 0.5 * w[j] * (gradient[j] - cross[j])
                penalty += (l1[j] + 0.5 * l2[j] * abs(w[j])) * abs(w[j])
            objective, record = max(loss, 0.0) + penalty, evidence[point]
            met = doubt <= max(_EXACT * objective, ROUNDING * null_objective)
            record[0], record[1], record[2], record[3] = objective, doubt, repeat, met
            if met:
                break
