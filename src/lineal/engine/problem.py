"""A loss over some rows, seen through centred columns of unit variance.

Solvers work on `theta`, the coefficients of those standard columns, so raw data converges as well
as scaled data. X itself is never rescaled: the change of units is applied to the coefficients on
their way into a pass, and to its result on the way out. Like `coef`, which is in the user's
units, `theta` has the intercepts in row 0 and a column per output.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from lineal.engine import passes, standard
from lineal.engine.arrays import Floats, Indices, Mask, UnusableValuesError, reciprocal, writable
from lineal.engine.caching import cached
from lineal.engine.losses import Loss, Squared
from lineal.engine.matrices.rows import Block, Rows
from lineal.engine.moments import Moments, measure


@dataclass(frozen=True, eq=False)
class Problem:
    """`rows` is `raw_rows` less `shift` and `y_shift`, which are 0 unless far off centre."""

    loss: Loss
    fit_intercept: bool
    raw_rows: Rows
    rows: Rows
    shift: Floats
    y_shift: Floats
    moments: Moments
    deviation: Floats
    included: Mask

    @classmethod
    def measure(
        cls,
        rows: Rows,
        loss: Loss,
        fit_intercept: bool,
        with_gram: bool,
        included: Mask | None = None,
    ) -> "Problem":
        """Read the rows once, or twice if some column must be shifted to keep its digits."""
        return cls.from_moments(
            rows, loss, fit_intercept, lambda rows: rows.reduce(measure, loss, with_gram), included
        )

    @classmethod
    def from_moments(
        cls,
        rows: Rows,
        loss: Loss,
        fit_intercept: bool,
        take_moments: Callable[[Rows], Moments],
        included: Mask | None,
    ) -> "Problem":
        moments = take_moments(rows)
        _require_usable(moments)
        centred, spread = rows, moments.x
        shift, y_shift = moments.x.advisable_shift, moments.y.advisable_shift
        y_is_far = moments.y.is_off_centre and isinstance(loss, Squared)
        y_shift = y_shift if y_is_far else np.zeros(len(y_shift))
        if not fit_intercept:  # Nothing can absorb a shift, so it serves the deviations alone.
            if moments.x.is_off_centre:
                spread = rows.derive(_shifted, shift, y_shift).reduce(measure, loss, False).x
            shift, y_shift = 0 * shift, 0 * y_shift
        elif moments.x.is_off_centre or y_is_far:
            centred = rows.derive(_shifted, shift, y_shift)
            moments = take_moments(centred)
            spread = moments.x
        if included is None:
            included = np.ones(rows.n_columns, dtype=bool)
        deviation = spread.deviation
        return cls(loss, fit_intercept, rows, centred, shift, y_shift, moments, deviation, included)

    def reweighted(self, reweight: Callable[[Rows], Rows], moments: Moments) -> "Problem | None":
        """This problem under other weights, unless they would need a shift of their own."""
        if moments.x.weight == 0:
            return None
        for own, whole in (moments.x, self.moments.x), (moments.y, self.moments.y):
            if own.is_off_centre and own.advisable_shift[whole.deviation > 0].any():
                return None
        return self._with_rows(reweight, moments=moments, deviation=moments.x.deviation)

    def take_columns(self, columns: Indices) -> "Problem":
        return self._with_rows(
            lambda rows: rows.take_columns(columns),
            shift=self.shift[columns],
            moments=self.moments.take_columns(columns),
            deviation=self.deviation[columns],
            included=self.included[columns],
        )

    def excluding(self, columns: Indices) -> "Problem":
        if not len(columns):
            return self
        included = self.included.copy()
        included[columns] = False
        return replace(self, included=included)

    def take_target(self, target: int) -> "Problem":
        def own(block: Block) -> Block:
            return block._replace(y=block.y[:, [target]])

        return self._with_rows(
            lambda rows: rows.derive(own),
            y_shift=self.y_shift[[target]],
            moments=self.moments.take_target(target),
        )

    def detached(self) -> Callable[[Rows], "Problem"]:
        """Rebuilds this problem round a copy of its rows. Unlike the rows, it is small to send."""
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        del own["rows"], own["raw_rows"]
        return lambda rows: Problem(rows=rows, raw_rows=rows, **own)

    def _with_rows(self, change: Callable[[Rows], Rows], **others: Any) -> "Problem":
        rows = change(self.rows)
        raw_rows = rows if self.rows is self.raw_rows else change(self.raw_rows)
        return replace(self, rows=rows, raw_rows=raw_rows, **others)

    @cached
    def is_quadratic(self) -> bool:
        return isinstance(self.loss, Squared)

    @cached
    def weight(self) -> float:
        return self.moments.x.weight

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of `theta` and `coef`."""
        return 1 + self.rows.n_columns, len(self.y_shift)

    @cached
    def centre(self) -> Floats:
        return self.moments.x.mean if self.fit_intercept else np.zeros(len(self.shift))

    @cached
    def scale(self) -> Floats:
        """0 marks a column that is constant or excluded, and whose coefficient stays 0."""
        spread = self.deviation if self.fit_intercept else np.sqrt(self.moments.x.mean_square)
        return spread if np.count_nonzero(self.included) == len(spread) else spread * self.included

    @cached
    def units(self) -> Floats:
        """The size in the user's units of a unit step in each row of theta, as a column."""
        return standard.units(self.scale, self.fit_intercept)

    @cached
    def target_spread(self) -> Floats:
        """Each target's mean square about its best constant."""
        return self.moments.y.variance if self.fit_intercept else self.moments.y.mean_square

    @cached
    def null_objective(self) -> float:
        """The intercept-only loss: exact for squared loss, and of the right order for others."""
        return 0.5 * math.fsum(self.target_spread.tolist())

    @cached
    def has_outliers(self) -> bool:
        """Whether some value may be so many deviations out that one row can rule a column."""
        extent = self.moments.extent
        return extent is None or bool(
            (extent - np.abs(self.centre) > 10 * self.scale)[self.scale > 0].any()
        )

    @cached
    def null_theta(self) -> Floats:
        """The intercept-only model."""
        theta = np.zeros(self.shape)
        if self.fit_intercept:
            theta[0] = self.loss.link(self.moments.y.mean)
        return theta

    @cached
    def _is_shifted(self) -> bool:
        return bool(np.count_nonzero(self.shift) or np.count_nonzero(self.y_shift))

    def to_coef(self, theta: Floats) -> Floats:
        coef = self.for_rows(theta)
        if self._is_shifted:
            coef[0] += self.y_shift - self.shift @ coef[1:]
        if self.loss.outputs > 1:  # Only their differences matter, so they are made to sum to 0.
            coef[0] -= coef[0].mean()
        return coef

    def to_theta(self, coef: Floats) -> Floats:
        theta = coef * reciprocal(self.units)
        if self.fit_intercept:
            live = self.scale > 0
            theta[0] += ((self.shift + self.centre) * live) @ coef[1:] - self.y_shift
        return theta

    def for_rows(self, theta: Floats) -> Floats:
        """Coefficients that give theta's predictor on `rows`."""
        return standard.coefficients(theta, self.centre, self.units)

    def standard_gradient(self, total: Floats) -> Floats:
        """Turn [1 X]' times something into its mean over the standard columns, in place."""
        total = writable(total)
        standard.standardise_sums(total, self.centre, self.units, self.weight)
        return total

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        """The mean loss and its gradient. Several targets' losses add up."""
        if theta.shape[1] > self.loss.outputs:
            parts = [self.take_target(k).evaluate(theta[:, [k]]) for k in range(theta.shape[1])]
            return sum(loss for loss, _ in parts), np.hstack([gradient for _, gradient in parts])
        value, total = self.rows.reduce(passes.value_and_gradient, self.loss, self.for_rows(theta))
        return value / self.weight, self.standard_gradient(total)

    def evaluate_roughly(self, theta: Floats) -> tuple[float, Floats]:
        """The same at the best intercept, from the Gram matrix and with no pass if there is one."""
        if self.moments.products is None or not self.is_quadratic:
            return self.evaluate(theta)
        gram, cross = self.normal_equations
        gradient = gram @ theta[1:] - cross
        loss = 0.5 * float(self.target_spread.sum() + np.vdot(theta[1:], gradient - cross))
        return max(loss, 1e-15 * self.null_objective), np.vstack([0 * theta[0], gradient])

    def gradients(self, thetas: Floats) -> Floats:
        """The gradients of several thetas side by side, from one pass."""
        if thetas.shape == self.shape:
            return self.evaluate(thetas)[1]
        totals = self.rows.reduce(passes.gradients, self.loss, self.for_rows(thetas))
        return self.standard_gradient(totals)

    def hessian(self, theta: Floats, sample: "Problem | None" = None) -> Floats:
        """The Hessian of the mean loss in the flattened theta, or a rough one from a sample."""
        rows, weight = (sample or self).rows, (sample or self).weight
        coef, rough = self.for_rows(theta), sample is not None
        products = rows.reduce(passes.curvature_grams, self.loss, coef, rough)
        size, width = theta.shape
        if width == 1:
            return self._standardised(products[0], weight, size)[0]
        between = np.zeros((width, width, size, size))
        first, second = passes.class_pairs(width)
        between[first, second] = between[second, first] = [
            self._standardised(each, -weight, size)[0] for each in products
        ]
        # Each class's own block is what makes its row of blocks sum to 0.
        between.reshape(-1, size, size)[:: width + 1] = -between.sum(axis=1)
        return between.transpose(2, 0, 3, 1).reshape(theta.size, theta.size)

    def reach(self, theta: Floats, step: Floats, enough: float, rows: Rows | None = None) -> float:
        """How far `step` moves any row's predictor. A cheap bound serves if it is `enough`."""
        change = self.for_rows(step)
        if self.moments.extent is not None:
            sizes = np.abs(change)
            bound: float = max((sizes[0] + self.moments.extent.dot(sizes[1:])).tolist())
            if bound <= enough:
                return bound
        coef = self.for_rows(theta)
        return (rows or self.rows).reduce(passes.reach, self.loss, coef, change, combine=max)

    @cached
    def normal_equations(self) -> tuple[Floats, Floats]:
        """The means X'X and X'y of the standard columns, without the intercept."""
        products = self.moments.products
        if products is None:
            products = self.rows.reduce(measure, self.loss, True).products
        assert products is not None
        gram, cross = self._standardised(products, self.weight, len(products) - 1)
        if not self.is_quadratic:
            return gram, cross[:, :0]
        if np.count_nonzero(self.target_spread) < len(self.target_spread):
            cross *= self.target_spread > 0
        return gram, cross

    def _standardised(self, products: Floats, weight: float, order: int) -> tuple[Floats, Floats]:
        size, width = products.shape
        gram, cross = np.empty((order, order)), np.empty((size - 1, width - size))
        standard.standardise_products(products, self.centre, self.units, weight, gram, cross)
        return gram, cross


def _shifted(block: Block, shift: Floats, y_shift: Floats) -> Block:
    return block._replace(
        X=block.X.shifted(shift) if shift.any() else block.X,
        y=block.y - y_shift if y_shift.any() else block.y,
    )


def _require_usable(moments: Moments) -> None:
    if not moments.x.weight > 0:
        raise ValueError("No row has a positive weight.")
    for name, sums in ("X", moments.x), ("y", moments.y):
        if sums.unusable >= 0 and not np.isfinite(sums.squares).all():
            raise UnusableValuesError
        if sums.unusable >= 0:
            raise ValueError(
                f"Column {sums.unusable} of {name} holds values too small to square. Rescale it."
            )
