"""Newton's model of the loss, with the Hessian known only through products.

Objective: g'd + d'Hd / 2 + penalty(theta + d), over the step d.

Method: conjugate gradients, preconditioned by the diagonal. With an L1 term they run on the
coefficients that are non-zero or want to be, signs fixed; a step that carries some past 0 is
projected back, and the set is chosen anew. Each product is one threaded pass, and no array larger
than theta is kept.

Chosen when there are too many coefficients for a stored Hessian to be cheap.
"""

import numpy as np

from lineal.engine import passes
from lineal.engine.arrays import Floats, Mask, reciprocal
from lineal.engine.jit import flat_kernel
from lineal.engine.matrices.rows import Rows
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solvers.quadratic import Proposal

# Far from the optimum the model is not worth solving past this share of its squared residual.
_FORCING = 0.02
# Nor is one set of signs, once the step has left it.
_FORCING_PER_FACE = 0.05
_SLOW_PRODUCTS = 8
# The curvature, relative to the diagonal, that an unpenalised direction is presumed to exceed.
_FLATTEST = 1e-14


class ImplicitCurvature:
    method = "newton-cg"
    is_exact = True
    is_singular = False
    sample = None

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.products = 0
        self.products_per_step = 1000
        self._curved: Rows | None = None
        self._diagonal: Floats | None = None
        self._flattest_seen = 1.0
        self._products_before = 0
        self._by_column = False

    def propose(self, theta: Floats, gradient: Floats, terms: Terms, allowance: float) -> Proposal:
        residual = terms.residual(theta, gradient)
        if self._diagonal is not None:
            doubt = _energy(residual, self._inverse_floor(terms))
            if doubt <= allowance:
                return Proposal(theta, gradient, 0.0, doubt)
        if self._curved is None or self._diagonal is None:
            self._diagonal = self._take_curvature(theta)

        inverse = np.ascontiguousarray(reciprocal(self._diagonal + terms.l2))
        enough = 0.0 if self.problem.is_quadratic else _FORCING * _energy(residual, inverse)
        last_product = self.products + self.products_per_step
        self._products_before = self.products
        x, slope, decrease = theta, gradient, 0.0
        while True:
            doubt = _energy(residual, self._inverse_floor(terms))
            energy = _energy(residual, inverse)
            if doubt <= allowance / 2 or energy <= enough or self.products >= last_product:
                return Proposal(x, slope, decrease, doubt)
            goal = max(enough, energy * allowance / (4 * doubt))
            x, slope, gain = self._descend(x, slope, residual, terms, inverse, goal, last_product)
            if gain <= 0:
                return Proposal(x, slope, decrease, doubt)
            decrease += gain
            residual = terms.residual(x, slope)

    def record(self, step: Floats, gradient_change: Floats) -> None:
        if not self.problem.is_quadratic:
            self._curved = None

    def improve(self, theta: Floats) -> bool:
        return False

    def optimism(self, theta: Floats) -> float:
        return 1.0

    def _descend(
        self,
        x: Floats,
        slope: Floats,
        residual: Floats,
        terms: Terms,
        inverse: Floats,
        goal: float,
        last_product: int,
    ) -> tuple[Floats, Floats, float]:
        """Minimise over one set of signs. Returns the point, its gradient and the gain."""
        sign = None
        if not terms.is_smooth:
            sign = np.sign(np.where(x == 0, -residual, x)) * terms.kinked
            inverse = np.multiply(inverse, (sign != 0) | ~terms.kinked, order="C")

        def crossed(step: Floats) -> Mask | None:
            crossing = None if sign is None else sign * (x + step) < 0
            return crossing if crossing is not None and crossing.any() else None

        step, change = np.zeros(x.shape), np.zeros(x.shape)
        remaining = np.negative(residual, order="C")
        direction = np.multiply(remaining, inverse, order="C")
        energy = first_energy = 0.5 * float(np.vdot(remaining, direction))
        while energy > goal and self.products < last_product:
            product = self._product(direction)
            ridge = terms.l2 * direction
            curvature = float(np.vdot(direction, product) + np.vdot(direction, ridge))
            if curvature <= 0:
                break
            self._note_curvature(curvature, direction, terms)
            previous = energy
            energy = _advance(
                step, change, remaining, direction, product, ridge, inverse, energy, curvature
            )
            stale = energy < _FORCING_PER_FACE * first_energy or energy > 0.7 * previous
            if stale and crossed(step) is not None:
                break

        for _ in range(40):
            taken, taken_change = step, change
            if (crossing := crossed(step)) is not None:
                taken = np.where(crossing, -x, step)
                taken_change = self._product(taken)
            gain = -float(np.vdot(residual + 0.5 * (taken_change + terms.l2 * taken), taken))
            if gain > 0:
                return x + taken, slope + taken_change, gain
            step, change = step / 3, change / 3
        return x, slope, 0.0

    def _product(self, direction: Floats) -> Floats:
        assert self._curved is not None
        self.products += 1
        total = self._curved.reduce(passes.hessian_product, self.problem.for_rows(direction))
        return self.problem.standard_gradient(total)

    def _take_curvature(self, theta: Floats) -> Floats:
        """Keep each row's curvature beside it, and return the Hessian's diagonal."""
        problem = self.problem
        coef = problem.for_rows(theta)
        self._curved = problem.rows.derive(passes.with_curvature, problem.loss, coef)
        # The diagonal takes a pass. Until steps grow slow, the mean curvature stands in for it.
        self._by_column |= self.products - self._products_before > _SLOW_PRODUCTS
        totals, (sums, squares) = self._curved.reduce(passes.hessian_diagonal, self._by_column)
        if not self._by_column:
            return np.asarray((problem.units > 0) * (totals / problem.weight))
        total, centre = totals.sum(), problem.centre
        spread = np.concatenate([[total], np.abs(squares - centre * (2 * sums - centre * total))])
        diagonal: Floats = spread[:, None] * problem.units**2 * (totals / (total * problem.weight))
        return diagonal

    def _note_curvature(self, curvature: float, direction: Floats, terms: Terms) -> None:
        if not terms.is_smooth:
            assert self._diagonal is not None
            diagonal = float(np.vdot(direction, (self._diagonal + terms.l2) * direction))
            self._flattest_seen = min(self._flattest_seen, curvature / diagonal)

    def _inverse_floor(self, terms: Terms) -> Floats:
        """One over the least curvature that a residual may lie along, which bounds its worth.

        An L2 term guarantees its own, and the bound is then the duality gap. An L1 term ends any
        long flat valley, so there it is a hundredth of the least curvature met so far.
        """
        assert self._diagonal is not None
        share = np.where(terms.l1 > 0, self._flattest_seen / 100, _FLATTEST)
        floor = np.maximum(terms.l2, share * self._diagonal)
        floor[0] = self._diagonal[0] / 100
        return reciprocal(floor)


@flat_kernel
def _advance(
    step: Floats,
    change: Floats,
    remaining: Floats,
    direction: Floats,
    product: Floats,
    ridge: Floats,
    inverse: Floats,
    energy: float,
    curvature: float,
) -> float:
    """Move to the minimum along `direction`, turn that for the next move, and return the energy."""
    step, change, remaining = step.reshape(-1), change.reshape(-1), remaining.reshape(-1)
    direction, product = direction.reshape(-1), product.reshape(-1)
    ridge, inverse = ridge.reshape(-1), inverse.reshape(-1)
    length, new_energy = 2 * energy / curvature, 0.0
    for j in range(len(step)):
        step[j] += length * direction[j]
        change[j] += length * product[j]
        remaining[j] -= length * (product[j] + ridge[j])
        new_energy += 0.5 * remaining[j] ** 2 * inverse[j]
    for j in range(len(step)):
        direction[j] = remaining[j] * inverse[j] + new_energy / energy * direction[j]
    return new_energy


def _energy(residual: Floats, inverse_curvature: Floats) -> float:
    return 0.5 * float(np.vdot(residual, residual * inverse_curvature))
