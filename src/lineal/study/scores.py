"""Scores and their 95% intervals.

Every score is a smooth function of sums over rows, so its standard error follows from each row's
influence on it (for the AUC, this is DeLong's method). Rows of one group count as one draw.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from lineal.study.records import Intervals, Outputs, Scores
from lineal.tables.columns.dataset import Dataset
from lineal.tables.table import Floats

_SMALLEST_PROBABILITY = np.finfo(float).eps


class _Estimate(NamedTuple):
    value: float
    influence: Floats
    trials: float | None = None  # for a proportion, the most rows that it can be said to rest on


def score(data: Dataset, outputs: Outputs) -> Scores:
    return _values(_estimates(data, outputs))


def score_with_intervals(data: Dataset, outputs: Outputs) -> tuple[Scores, Intervals]:
    estimates = _estimates(data, outputs)
    found = {name: _interval(name, each, data) for name, each in estimates.items() if each}
    return _values(estimates), {name: interval for name, interval in found.items() if interval}


def leading_metric(n_classes: int) -> str:
    """The one score that a verdict, a curve or a comparison goes by."""
    return "r2" if not n_classes else "roc_auc" if n_classes == 2 else "accuracy"


def score_sample(sample: Dataset, outputs: Outputs, scores: Scores, n_rows: int) -> Intervals:
    """Intervals for the `scores` of `n_rows` rows, from the spread in a random sample of them.

    More rows of the same groups need not narrow an interval, so with groups it is the sample's.
    """
    share = len(sample) / n_rows if sample.groups is None else 1.0
    found = {}
    for name, estimate in _estimates(sample, outputs).items():
        if estimate and (value := scores[name]) is not None:
            trials = estimate.trials and estimate.trials / share
            estimate = _Estimate(value, estimate.influence * share**0.5, trials)
            found[name] = _interval(name, estimate, sample)
    return {name: interval for name, interval in found.items() if interval}


def auc_of_bins(bins: Floats) -> float | None:
    """From weights by ranked class, by whether a row is of that class, and by bin of margin."""
    size = bins.shape[2]
    positive, ranks = np.arange(2 * size) >= size, np.tile(np.arange(float(size)), 2)
    aucs = [auc.value for own in bins if (auc := _auc(positive, ranks, own.ravel()))]
    return float(np.mean(aucs)) if aucs else None


def mean_scores(folds: list[Scores]) -> Scores:
    known = {name: [s for fold in folds if (s := fold[name]) is not None] for name in folds[0]}
    return {name: float(np.mean(values)) if values else None for name, values in known.items()}


def constant_of(data: Dataset) -> list[float]:
    """What a model without inputs knows: the mean, or each class's share."""
    if not data.n_classes:
        return [float(np.average(data.y, weights=data.weights))]
    totals = np.bincount(data.y, data.weights, minlength=data.n_classes)
    return list(map(float, totals / totals.sum()))


def constant_outputs(constant: list[float], n_rows: int) -> Outputs:
    if len(constant) == 1:
        return Outputs(np.full(n_rows, constant[0]))
    shares = np.broadcast_to(constant, (n_rows, len(constant)))
    return Outputs(np.full(n_rows, np.argmax(constant)), shares, shares)


def _estimates(data: Dataset, outputs: Outputs) -> dict[str, _Estimate | None]:
    weights = data.weights_or_ones
    if not weights.any():
        raise ValueError("Every row to be scored has a weight of zero.")
    measure = _regression if outputs.margins is None else _classification
    return measure(data.y, outputs, weights / weights.sum())


def _values(estimates: dict[str, _Estimate | None]) -> Scores:
    return {name: estimate and estimate.value for name, estimate in estimates.items()}


def _mean(values: NDArray[Any], shares: Floats) -> _Estimate:
    mean = float(shares @ values)
    return _Estimate(mean, shares * (values - mean))


def _regression(y: Floats, outputs: Outputs, shares: Floats) -> dict[str, _Estimate | None]:
    errors = y - outputs.predicted
    mse, variance = _mean(errors**2, shares), _mean((y - shares @ y) ** 2, shares)
    rmse, r2 = float(np.sqrt(mse.value)), None
    if np.ptp(y[shares > 0]):
        ratio = mse.value / variance.value
        r2 = _Estimate(1 - ratio, (ratio * variance.influence - mse.influence) / variance.value)
    return {
        "r2": r2,
        "rmse": _Estimate(rmse, mse.influence / (2 * rmse or 1)),
        "mae": _mean(np.abs(errors), shares),
    }


def _classification(
    y: NDArray[Any], outputs: Outputs, shares: Floats
) -> dict[str, _Estimate | None]:
    assert outputs.margins is not None
    log_loss = None
    if outputs.probabilities is not None:
        of_truth = outputs.probabilities[np.arange(len(y)), y]
        log_loss = _mean(-np.log(of_truth.clip(_SMALLEST_PROBABILITY)), shares)
    n_classes = outputs.margins.shape[1]
    ranked = [1] if n_classes == 2 else range(n_classes)
    aucs = [auc for k in ranked if (auc := _auc(y == k, outputs.margins[:, k], shares))]
    accuracy = _mean(outputs.predicted == y, shares)
    return {
        "accuracy": accuracy._replace(value=min(accuracy.value, 1.0), trials=len(y)),
        "log_loss": log_loss,
        "roc_auc": _average(aucs) if aucs else None,
    }


def _average(estimates: list[_Estimate]) -> _Estimate:
    values, influences, trials = zip(*estimates, strict=True)
    return _Estimate(float(np.mean(values)), np.mean(influences, axis=0), min(trials))


def _auc(positive: NDArray[np.bool_], margins: Floats, shares: Floats) -> _Estimate | None:
    """The chance that a positive row outranks a negative one, with ties as a half."""
    ups, downs = shares * positive, shares * ~positive
    if not (ups.any() and downs.any()):
        return None
    ups, downs = ups / ups.sum(), downs / downs.sum()
    _, rank = np.unique(margins, return_inverse=True)

    def below(mass: Floats) -> Floats:
        at_rank = np.bincount(rank, mass)
        return np.asarray(at_rank.cumsum() - at_rank / 2)[rank]

    beaten = below(downs)
    auc = min(float(ups @ beaten), 1.0)
    influence = ups * (beaten - auc) + downs * (1 - below(ups) - auc)
    return _Estimate(auc, influence, min(int(positive.sum()), int((~positive).sum())))


def _interval(name: str, estimate: _Estimate, data: Dataset) -> tuple[float, float] | None:
    value, influence, trials = estimate
    if data.groups is not None:
        _, groups = np.unique(data.groups, return_inverse=True)
        influence = np.bincount(groups, influence).astype(np.float64)
    if (draws := len(influence)) < 3:
        return None
    variance = float(influence @ influence) * draws / (draws - 1)
    t = float(stdtrit(draws - 1, 0.975))
    if trials is not None:
        informative = variance > 1e-20
        return _wilson(value, value * (1 - value) / variance if informative else trials, t)
    # A loss is positive and skewed, so its interval is symmetric in the logarithm.
    loss = 1 - value if name == "r2" else value
    factor = float(np.exp(t * np.sqrt(variance) / loss)) if loss > 0 else 1.0
    return (
        (1 - loss * factor, 1 - loss / factor) if name == "r2" else (loss / factor, loss * factor)
    )


def _wilson(share: float, trials: float, t: float) -> tuple[float, float]:
    centre = (trials * share + t**2 / 2) / (trials + t**2)
    reach = t * (trials * share * (1 - share) + t**2 / 4) ** 0.5 / (trials + t**2)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)
