"""Newton's model of the loss, with the Hessian known only through products.

Each product is one threaded pass. Conjugate gradients cannot see a flat direction that they have
not yet reached, so the evidence here is the residual over the least curvature it could lie along.

Chosen when there are too many coefficients for a stored Hessian to be cheap.
"""

import numpy as np

from lineal.engine import passes
from lineal.engine.arrays import Floats, reciprocal
from lineal.engine.matrices.rows import Rows
from lineal.engine.penalty import Terms
from lineal.engine.problem import Problem
from lineal.engine.solvers import costs
from lineal.engine.solvers.conjugate_gradients import Face, Operator
from lineal.engine.solvers.quadratic import Proposal
from lineal.engine.solvers.spectrum import Spectrum

# Far from the optimum the model is not worth solving past this share of its squared residual.
_FORCING = 0.02
# A step that takes more products than this earns the Hessian's true diagonal, which costs a pass.
_SLOW_PRODUCTS = 8
# The curvature, relative to the diagonal, that an unpenalised direction is presumed to exceed.
_FLATTEST = 1e-14


class ImplicitCurvature:
    method = "newton-cg"
    is_exact = True
    is_singular = False

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.products = 0
        self.products_per_step = 1000
        self._curved: Rows | None = None
        self._diagonal = self._per_output = np.empty(0)
        self._by_column = False
        self._spectrum: tuple[Spectrum, float] | None = None
        self._flattest_seen = 1.0

    def propose(self, theta: Floats, gradient: Floats, terms: Terms, allowance: float) -> Proposal:
        residual = terms.residual(theta, gradient)
        if len(self._diagonal) and (doubt := self._doubt(residual, terms)) <= allowance:
            return Proposal(theta, gradient, 0.0, doubt)
        if self._curved is None:
            self._take_curvature(theta)

        def product(direction: Floats) -> Floats:
            return self._product(direction, terms)

        precondition = self._preconditioner(terms)
        enough, first_product = -1.0, self.products
        x, slope, decrease = theta, gradient, 0.0
        while True:
            doubt, energy = self._doubt(residual, terms), np.vdot(residual, precondition(residual))
            if enough < 0:
                enough = 0.0 if self.problem.is_quadratic else _FORCING * energy
            left = first_product + self.products_per_step - self.products
            if doubt <= allowance / 2 or energy <= enough or left <= 0:
                break
            share = max(enough / energy, allowance / (4 * doubt))
            step, change, gain = Face(
                product, precondition, x, residual, terms, share, left
            ).descend()
            if gain <= 0:
                break
            x, slope = np.add(step, x, out=step), np.add(change, slope, out=change)
            residual, decrease = terms.residual(x, slope), decrease + gain
        self._by_column |= self.products - first_product > _SLOW_PRODUCTS
        return Proposal(x, slope, decrease, doubt)

    def record(self, step: Floats, gradient_change: Floats) -> None:
        if not self.problem.is_quadratic:
            self._curved = None

    def improve(self, theta: Floats) -> bool:
        return False

    def optimism(self, theta: Floats) -> float:
        return 1.0

    def _product(self, direction: Floats, terms: Terms) -> Floats:
        assert self._curved is not None
        self.products += 1
        total = self._curved.reduce(passes.hessian_product, self.problem.for_rows(direction))
        product = self.problem.standard_gradient(total)
        if not terms.is_smooth:
            along_diagonal = np.vdot(direction, self._diagonal * direction)
            if (curvature := np.vdot(direction, product)) > 0:
                self._flattest_seen = min(self._flattest_seen, float(curvature / along_diagonal))
        return product

    def _take_curvature(self, theta: Floats) -> None:
        """Keep each row's curvature beside it, and find the Hessian's diagonal or its mean."""
        problem = self.problem
        coef = problem.for_rows(theta)
        self._curved = problem.rows.derive(passes.with_curvature, problem.loss, coef)
        totals, (sums, squares) = self._curved.reduce(passes.hessian_diagonal, self._by_column)
        spread = np.sign(problem.units)
        if self._by_column:
            total, centre = totals.sum(), problem.centre
            centred = np.abs(squares - centre * (2 * sums - centre * total)) / total
            spread[1:, 0] = centred * problem.units[1:, 0] ** 2
        self._diagonal = spread * (totals / problem.weight)
        self._per_output = totals / problem.weight

    def _preconditioner(self, terms: Terms) -> Operator:
        inverse = reciprocal(self._diagonal + terms.l2)
        if not terms.is_smooth or inverse.shape[1] == 1:
            return lambda residual: residual * inverse
        by_gram = (
            self._by_gram(terms, inverse[0]) if costs.gram_is_incidental(self.problem) else None
        )
        average = np.full((inverse.shape[1], 1), 1 / inverse.shape[1])

        def precondition(residual: Floats) -> Floats:
            # What is common to all classes is 0 at the optimum, and too flat to be left to chance.
            scaled = residual * inverse if by_gram is None else by_gram(residual)
            return np.asarray(scaled - scaled @ average)

        return precondition

    def _by_gram(self, terms: Terms, for_intercepts: Floats) -> Operator:
        """Treat each class's Hessian as X'X times its mean curvature."""
        problem, l2 = self.problem, terms.l2[1:, 0]
        strength = float(l2.sum())
        if self._spectrum is None:
            self._spectrum = Spectrum.of(problem, l2, 1.0, 1.0), strength
        spectrum, first_strength = self._spectrum
        ridge = spectrum.penalty * (strength / first_strength if strength else 0.0)
        shrinkage = reciprocal(np.outer(spectrum.data, self._per_output) + ridge[:, None])

        def precondition(residual: Floats) -> Floats:
            scaled = residual * for_intercepts
            rotated = shrinkage * spectrum.basis.T.dot(residual[1:])
            scaled[1:] = spectrum.basis.dot(rotated)
            return scaled

        return precondition

    def _doubt(self, residual: Floats, terms: Terms) -> float:
        """A bound on what the residual is worth.

        An L2 term guarantees its own curvature, and the bound is then the duality gap. An L1 term
        ends any long flat valley, so there a hundredth of the least curvature met so far is used.
        """
        floor = _FLATTEST * self._diagonal
        if not terms.is_smooth:
            np.multiply(self._diagonal, self._flattest_seen / 100, out=floor, where=terms.l1 > 0)
        np.maximum(floor, terms.l2 + 1e-300, out=floor)
        floor[0] = self._diagonal[0] / 100 + 1e-300
        return 0.5 * float(np.vdot(residual, np.divide(residual, floor, out=floor)))
