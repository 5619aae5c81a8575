"""Which penalty strengths to try, and which to choose. Grids run from strong to weak."""

import math

import numpy as np

from lineal.engine import paths
from lineal.engine.arrays import Floats
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solution import Effort

# Ridge grids span these ratios of signal to noise, in both directions from 1.
_SIGNAL_RANGE = 1e3
_MOST_POINTS = 60
# An edge is not worth passing if the last step towards it gained less than this share of a score.
_FLAT = 1e-5


def default_grid(
    problem: Problem, terms: Terms, effort: Effort, count: int | None, depth: float = 1e-3
) -> Floats:
    """With an L1 term, from the strength that leaves no column in, down to `depth` times that."""
    if terms.l1.any():
        strongest = paths.strongest_pull(problem, terms, effort) or 1e-15
        return np.geomspace(strongest, strongest * depth, count or 25)
    # At each of these strengths, one column's coefficient would be halved.
    halving = 1 / terms.l2[terms.l2 > 0]
    if not len(halving):
        return np.ones(1)
    # Under a normal prior, the best strength is this over the ratio of signal to noise.
    balanced = float(halving.sum()) / problem.weight
    strongest = max(balanced * _SIGNAL_RANGE, 10 * float(halving.max()))
    weakest = min(balanced / _SIGNAL_RANGE, 0.03 * float(halving.min()))
    per_decade = 6 if problem.is_quadratic else 2.5
    count = count or min(_MOST_POINTS, 1 + math.ceil(per_decade * math.log10(strongest / weakest)))
    return np.geomspace(strongest, weakest, count)


def extension(
    problem: Problem, terms: Terms, strengths: Floats, scores: Floats, weakest_coef: Floats
) -> Floats:
    """Strengths past an edge of the grid, where its mean `scores` suggest better ones."""
    if len(strengths) < 2:
        return strengths[:0]
    ratio = strengths[-1] / strengths[-2]
    steps = ratio ** np.arange(1, 1 + max(2, min(40, round(math.log(0.1) / math.log(ratio)))))
    best = int(np.argmax(scores))
    noticeable = _FLAT * abs(scores[best])
    if best == len(scores) - 1 and scores[-1] - scores[-2] > noticeable:
        return np.asarray(strengths[-1] * steps)
    if terms.l1.any():
        entry = _entry_of_overlooked_column(problem, terms, weakest_coef)
        return np.geomspace(entry, entry / 100, 2 * len(steps)) if entry else strengths[:0]
    if best == 0 and scores[0] - scores[1] > noticeable:
        return np.asarray(strengths[0] / steps[::-1])
    return strengths[:0]


def choose(scores: Floats, standard_errors: Floats, rule: str) -> int:
    """The best mean score, or under "1se" the strongest penalty within its standard error."""
    best = int(np.argmax(scores))
    return best if rule == "min" else int(np.argmax(scores >= scores[best] - standard_errors[best]))


def _entry_of_overlooked_column(problem: Problem, terms: Terms, coef: Floats) -> float:
    """The strength that would admit a clearly useful column, kept out only by its small units."""
    l1 = terms.l1[terms.l1 > 0]
    if l1.max() < 10 * l1.min():
        return 0.0
    theta = problem.to_theta(coef)
    loss, gradient = problem.evaluate_roughly(theta)
    pull = terms.pull(gradient)
    by_chance = math.sqrt(2 * loss * (4 + 2 * math.log(theta.size)) / problem.weight)
    overlooked = (theta == 0) & (pull > 1.5 * by_chance) & (terms.l1 >= 10 * l1.min())
    return float(np.divide(pull, terms.l1, out=0 * pull, where=overlooked).max())
