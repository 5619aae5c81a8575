"""A second opinion on a fit whose loss has stopped falling: the bottom, or a slow valley?

A few quasi-Newton steps on all the rows look for a lower objective. Any that they find proves the
fit short by at least that much. Their weights are thrown away.
"""

import numpy as np
from scipy.optimize import Bounds, minimize

from lineal.engine import threads
from lineal.engine.arrays import Floats
from lineal.engine.matrices.scaling import Stored
from lineal.engine.solvers.descent.automatic import geometry
from lineal.engine.solvers.descent.baseline import yardstick
from lineal.engine.solvers.descent.batch_loss import loss_and_slopes
from lineal.engine.solvers.descent.records import Neuron, Settings

# With a gradient this small, only a valley a million times flatter than the rest hides much.
_SEARCH = {"maxfun": 20, "maxcor": 5, "ftol": 0.0, "gtol": 2e-4}


@threads.using(1)
def shortfall(neuron: Neuron, X: Stored, y: Floats, weight: Floats, settings: Settings) -> float:
    """A lower bound on the objective's excess over the optimum, as a share of a constant's loss."""
    unit = yardstick(settings.loss, y, weight)
    if unit == 0 or neuron.moments is None:
        return 0.0
    (shift, scale, _), curvature, _ = geometry(neuron.moments, neuron.target, settings)
    rows, weight = (X.shifted(shift) if shift.any() else X).loaded(), weight / weight.sum()
    # In these units the objective is near 1, and curves by about 1 along each column.
    reach, outputs = np.sqrt(unit / curvature), len(neuron.intercept)
    scale = reach * scale[:, None]
    # Under L1 each weight is a positive part less a negative part, which makes the penalty smooth.
    signs = np.array([1.0, -1.0] if settings.l1 else [1.0])[:, None, None]
    intercept = neuron.intercept + neuron.coef @ shift

    def objective(point: Floats) -> tuple[float, Floats]:
        parts = point[outputs:].reshape(len(signs), -1, outputs) * scale
        coef = (signs * parts).sum(axis=0)
        z = rows.times(coef) + intercept + reach * point[:outputs]
        value, slopes = loss_and_slopes(settings.loss, y, weight, z.T)
        value += settings.l1 * parts.sum() + settings.l2 * np.sum(coef**2) / 2
        gradient = settings.l2 * coef
        rows.add_transposed_times(np.ascontiguousarray(slopes.T), gradient)
        by_intercept = reach * settings.fit_intercept * slopes.sum(axis=1)
        return value / unit, np.append(
            by_intercept, (signs * gradient + settings.l1) * scale
        ) / unit

    least = 0.0 if settings.l1 else -np.inf
    start = np.append(np.zeros(outputs), np.maximum(signs * neuron.coef.T / scale, least))
    bounds = (
        Bounds(np.where(np.arange(len(start)) < outputs, -np.inf, least)) if settings.l1 else None
    )
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=_SEARCH)
    return objective(start)[0] - float(found.fun)
