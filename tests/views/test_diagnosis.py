import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from lineal.study.diagnosis import diagnose
from lineal.study.fit import run_study
from lineal.study.options import Options


def study(table, target, **options):
    return run_study(table, None, Options(target=target, **options))


@pytest.fixture
def sales(homes):
    luck = 40 * np.random.default_rng(1).logistic(size=len(homes))
    return homes.with_columns(sold=pl.col("price") + luck > 370).drop("price")


def test_effects_are_in_the_users_units_against_the_commonest_level(homes):
    (terms,) = diagnose(study(homes, "price")).effects.terms
    found = {(term.column, term.change): term.effect for term in terms if term.column != "noise"}
    truth = {
        ("area", "+10"): 30,
        ("town", "west vs north"): 40,
        ("town", "east vs north"): -20,
        ("rooms", "3 vs 2"): 50,
        ("rooms", "1 vs 2"): -30,
    }
    assert found == pytest.approx(truth, abs=0.4)


def test_an_odds_ratio_is_what_the_saved_model_does(sales):
    run = study(sales, "sold")
    (term,) = (t for t in diagnose(run).effects.terms[0] if t.change == "west vs north")
    pair = sales[[0, 0]].with_columns(town=pl.Series(["west", "north"]))
    (no, yes) = run.model.predict_proba(pair).T
    assert np.exp(term.effect) == pytest.approx((yes / no)[0] / (yes / no)[1])


def test_intervals_go_with_their_terms(homes):
    (terms,) = diagnose(study(homes, "price", model="ols")).effects.terms
    assert all(np.mean(term.interval) == pytest.approx(term.effect) for term in terms)
    assert "west vs east" in [term.change for term in terms]


def test_importance_is_twice_a_columns_share_of_the_variance(homes):
    losses = diagnose(study(homes, "price")).importance.losses
    assert losses["area"] == pytest.approx(2 * 60**2 / homes["price"].var(), rel=0.2)
    assert losses.get("noise", 0) < 1e-3 < losses["town"]


def test_the_worst_row_is_found_by_its_place_in_the_table(homes):
    row = int(study(homes, "price").model.held_out.row_numbers[7])
    homes[row - 1, "price"] = 5_000.0
    worst = diagnose(study(homes, "price")).errors.worst[0]
    assert (worst.row, worst.actual) == (row, 5_000)


def test_thresholds_and_confusion_count_weights(sales):
    run = study(sales.with_columns(w=pl.col("rooms") - 1), "sold", weight="w", threshold=0.25)
    held, errors = run.model.held_out, diagnose(run).errors
    weighted = {"sample_weight": held.weights}
    for row in errors.thresholds:
        called = held.outputs.probabilities[:, 1] > row.probability
        scorers = metrics.precision_score, metrics.recall_score, metrics.accuracy_score
        assert row[2:] == pytest.approx([f(held.y, called, **weighted) for f in scorers])
    assert 0.25 in [row.probability for row in errors.thresholds]
    expected = metrics.confusion_matrix(held.y, held.outputs.predicted, **weighted)
    np.testing.assert_allclose(errors.confusion, expected)


def test_the_learning_curve_ends_at_the_verdict(sales):
    run = study(sales, "sold")
    curve = diagnose(run).learning.held_out
    assert (curve.x[-1], curve.y[-1]) == (480, pytest.approx(run.model.study.test["roc_auc"]))
    assert curve.y[0] < curve.y[-1]
