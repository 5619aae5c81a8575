"""Every exact estimator's objective, evaluated and minimised in 100-digit arithmetic."""

from decimal import Decimal, localcontext
from typing import NamedTuple

import numpy as np

DIGITS = 100
# Dependent columns need some damping. This much is far below the square of any condition tested.
DAMPING = Decimal("1e-70")
# A decrement below this share of the objective at zero ends the search.
SETTLED = Decimal("1e-32")

exact = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])


class Verdict(NamedTuple):
    """`excess` is a coef's objective less the `optimum`, which is an infimum if `separated`."""

    excess: float
    optimum: float
    separated: bool


class Objective:
    """sum(weight * loss) + sum(l1 |b| + l2 b² / 2), where l1 and l2 have an entry per column."""

    def __init__(self, X, y, weight, l1, l2, *, classes, fit_intercept, positive):
        self.A = exact(np.column_stack([np.full(len(X), float(fit_intercept)), X]))
        self.classes, self.width = classes, classes if classes > 2 else 1
        self.y = exact(np.eye(classes)[y] if classes > 2 else y[:, None])
        self.weight = exact(weight)
        self.l1, self.l2 = (np.repeat(exact([0, *part]), self.width) for part in (l1, l2))
        self.positive = np.repeat([False] + [positive] * X.shape[1], self.width)

    def judge(self, coef):
        """`coef` has the intercepts in row 0 and a column per output."""
        with localcontext(prec=DIGITS, Emax=10**17, Emin=-(10**17)):
            b = exact(coef).ravel()
            assert (b[self.positive] >= 0).all()
            own, origin = self._evaluate(b)[0], self._evaluate(0 * b)[0]
            optimum, separated = self._minimise(b if own < origin else 0 * b, SETTLED * origin)
            return Verdict(float(own - optimum), float(optimum), separated)

    def _evaluate(self, b):
        """The objective and each row's predicted mean."""
        z = self.A @ b.reshape(-1, self.width)
        if not self.classes:
            losses, mean = (z - self.y)[:, 0] ** 2 / 2, z
        else:
            logits = z if self.width > 1 else np.column_stack([0 * z, z])
            top = logits.max(axis=1)
            odds = np.exp(logits - top[:, None])
            total = odds.sum(axis=1)
            losses = np.array([t.ln() for t in total]) + top - (z * self.y).sum(axis=1)
            mean = (odds / total[:, None])[:, -self.width :]
        return self.weight @ losses + self.l1 @ abs(b) + self.l2 @ b**2 / 2, mean

    def _hessian(self, mean):
        size, width = self.A.shape[1], self.width
        hessian = np.empty((size, width, size, width), dtype=object)
        for k in range(width):
            for m in range(k + 1):
                bend = mean[:, k] * (int(k == m) - mean[:, m]) if self.classes else 1
                hessian[:, k, :, m] = hessian[:, m, :, k] = self.A.T * (self.weight * bend) @ self.A
        hessian = hessian.reshape(size * width, -1) + np.diag(self.l2)
        return hessian + np.diag([DAMPING * (d or 1) for d in hessian.diagonal()])

    def _minimise(self, b, settled):
        """Proximal Newton. Long unpenalised steps that gain nothing mean separation."""
        value, mean = self._evaluate(b)
        for _ in range(500):
            gradient = (self.A.T * self.weight @ (mean - self.y)).ravel() + self.l2 * b
            step = self._minimise_model(self._hessian(mean), gradient, b) - b
            promise = self.l1 @ (abs(b) - abs(b + step)) - gradient @ step
            if promise <= settled:
                free = (step * ((self.l1 == 0) & (self.l2 == 0))).reshape(-1, self.width)
                reach = abs(self.A[:, 1:] @ free[1:]).max()
                return value, bool(self.classes and reach > 0.1)
            length = Decimal(1)
            while (trial := self._evaluate(b + length * step))[0] > value - length * promise / 100:
                length /= 4
            b, (value, mean) = b + length * step, trial
        raise AssertionError("The oracle did not converge.")

    def _minimise_model(self, hessian, gradient, start):
        """Search over sign patterns, admitting one coefficient at a time."""
        kinked = (self.l1 > 0) | self.positive
        b, sign = start.copy(), np.sign(start)
        while True:
            active = np.flatnonzero((sign != 0) | ~kinked)
            slope = gradient + hessian @ (b - start) + self.l1 * sign
            step = 0 * b
            step[active] = solve(hessian[np.ix_(active, active)], -slope[active])
            crossing = np.flatnonzero(kinked & (sign * (b + step) < 0))
            if len(crossing):
                length, first = min((-b[j] / step[j], j) for j in crossing)
                b = b + length * step
                b[first], sign[first] = Decimal(0), 0
                continue
            b = b + step
            slope = gradient + hessian @ (b - start)
            pull = np.where(self.positive, -slope, abs(slope)) - self.l1 * (1 + SETTLED)
            gain = np.where(kinked & (sign == 0) & (pull > 0), pull**2 / hessian.diagonal(), 0)
            if gain.max() <= DAMPING**2:
                return b
            sign[gain.argmax()] = -np.sign(slope[gain.argmax()])


def solve(matrix, right):
    """Gaussian elimination, which needs no pivoting for a positive definite matrix."""
    rows = np.column_stack([matrix, right])
    for j in range(len(rows)):
        rows[j + 1 :, j:] -= np.outer(rows[j + 1 :, j] / rows[j, j], rows[j, j:])
    solution = rows[:, -1]
    for j in reversed(range(len(rows))):
        solution[j] = (solution[j] - rows[j, j + 1 : -1] @ solution[j + 1 :]) / rows[j, j]
    return solution
