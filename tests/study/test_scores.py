import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from lineal.study.records import Outputs
from lineal.study.scores import score_with_intervals
from lineal.tables.columns.dataset import Dataset
from lineal.tables.table import Table


def rows(y, **parts):
    return Dataset(Table(), y, np.arange(len(y)), **parts)


def regression(rng, n):
    predicted = rng.normal(size=n)
    return predicted + rng.normal(size=n), Outputs(predicted)


def binary(rng, n):
    p = expit(rng.normal(scale=2, size=n)).round(2).clip(0.01, 0.99)
    both = np.column_stack([1 - p, p])
    return (rng.random(n) < p).astype(int), Outputs(both.argmax(axis=1), both, both)


def three_classes(rng, n):
    p = softmax(rng.normal(size=(n, 3)), axis=1)
    return rng.multinomial(1, p).argmax(axis=1), Outputs(p.argmax(axis=1), p, p)


@pytest.mark.parametrize("draw", [regression, binary, three_classes])
def test_weighted_scores_are_those_of_scikit_learn(draw):
    rng = np.random.default_rng(0)
    (y, outputs), w = draw(rng, 300), rng.random(300)
    if (p := outputs.probabilities) is None:
        expected = {
            "r2": metrics.r2_score(y, outputs.predicted, sample_weight=w),
            "rmse": metrics.root_mean_squared_error(y, outputs.predicted, sample_weight=w),
            "mae": metrics.mean_absolute_error(y, outputs.predicted, sample_weight=w),
        }
    else:
        margins = p[:, 1] if draw is binary else p
        expected = {
            "accuracy": metrics.accuracy_score(y, outputs.predicted, sample_weight=w),
            "log_loss": metrics.log_loss(y, p, sample_weight=w),
            "roc_auc": metrics.roc_auc_score(y, margins, sample_weight=w, multi_class="ovr"),
        }
    assert score_with_intervals(rows(y, weights=w), outputs)[0] == pytest.approx(expected)


@pytest.mark.parametrize("draw", [regression, binary, three_classes])
def test_intervals_cover_the_truth_nineteen_times_in_twenty(draw):
    rng = np.random.default_rng(1)
    y, outputs = draw(rng, 200_000)
    truth = score_with_intervals(rows(y), outputs)[0]
    samples = [draw(rng, 150) for _ in range(400)]
    intervals = [score_with_intervals(rows(y), outputs)[1] for y, outputs in samples]
    for name, value in truth.items():
        assert 0.91 < np.mean([each[name][0] < value < each[name][1] for each in intervals]) < 0.99


def test_copies_within_a_group_do_not_narrow_the_interval():
    y, outputs = regression(np.random.default_rng(2), 50)
    copies = rows(y.repeat(20), groups=np.arange(50).repeat(20))
    grouped = score_with_intervals(copies, Outputs(outputs.predicted.repeat(20)))[1]
    assert grouped["rmse"] == pytest.approx(score_with_intervals(rows(y), outputs)[1]["rmse"])


def test_a_perfect_score_on_few_rows_is_still_uncertain():
    y = np.array([0, 1] * 5)
    scores, intervals = score_with_intervals(rows(y), Outputs(y, np.eye(2)[y]))
    assert scores == pytest.approx({"accuracy": 1, "log_loss": None, "roc_auc": 1})
    assert intervals["accuracy"][0] < 0.8
    assert intervals["roc_auc"][0] < 0.8
