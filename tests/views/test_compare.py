import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsRegressor

import lineal as library
from lineal.study.compare import clearly_leads
from lineal.study.examples import Examples
from lineal.study.neighbours import Neighbours
from lineal.tables.columns.dataset import Dataset
from lineal.tables.table import Table


def examples(X, y):
    return Examples(X, Dataset(Table(), np.asarray(y), np.arange(len(y))))


def test_a_linear_truth_is_scored_on_the_folds_of_fit(lineal, homes):
    found = lineal("compare homes.csv --target price --json").json
    models = {entry["model"]: entry for entry in found["models"]}
    assert list(models) == ["baseline", "ols", "ridge", "lasso", "elastic-net", "knn", "mlp"]
    assert not found["nonlinear_wins"]
    assert models["baseline"]["training"] == pytest.approx(0, abs=1e-12)
    cv = library.fit_table(homes, "price").study.cv
    assert models["ridge"]["validation"] == pytest.approx(cv["r2"], abs=1e-12)


def test_the_test_rows_have_no_say(lineal, homes):
    def scores():
        models = lineal("compare homes.csv --target price --folds 2 --json").json["models"]
        return np.array([[entry["training"], *entry["folds"]] for entry in models])

    before, held_out = scores(), library.fit_table(homes, "price").held_out.row_numbers - 1
    spoilt = (homes[name].clone().scatter(held_out, 1.5) for name in ("price", "area"))
    homes.with_columns(spoilt).write_csv("homes.csv")
    np.testing.assert_allclose(scores(), before, atol=1e-9)


def test_xor_is_a_clear_win(lineal):
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    pl.DataFrame({"a": a, "b": b, "[red]y": a * b > 0}).write_csv("xor.csv")
    out = lineal("compare xor.csv --target [red]y").out
    assert "A non-linear model clearly wins" in out
    assert all(word in out for word in ("[red]y: AUC", "perceptron", "adaline", "logistic"))


def test_a_lead_must_be_both_steady_and_large():
    rival = [0.5] * 5
    assert clearly_leads([0.55, 0.56, 0.54, 0.55, 0.57], rival)
    assert not clearly_leads([0.9, 0.3, 0.8, 0.35, 0.6], rival)
    assert not clearly_leads([0.505] * 5, rival)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scaled", [True, False])
def test_neighbours_far_from_the_origin(store, scaled):
    X = np.zeros((3, 500))
    X[:, 0] = 1e9 + np.arange(3)
    model = Neighbours(examples(store(X), [10.0, 20.0, 30.0]), [scaled] * 500)
    X[:, 0] += [0.4, 0.4, -0.4]
    one, two = model.outputs(store(X), [1, 2])
    assert (list(one.predicted), list(two.predicted)) == ([10, 20, 30], [15, 25, 25])


def test_neighbours_match_a_tree_on_scaled_columns():
    rng = np.random.default_rng(0)
    (X, new), y = rng.normal(size=(2, 200, 3)) * [1, 100, 0.01], rng.normal(size=200)
    (found,) = Neighbours(examples(X, y), [True] * 3).outputs(new, [5])
    peer = KNeighborsRegressor(5, algorithm="kd_tree").fit(X / X.std(0), y)
    np.testing.assert_allclose(found.predicted, peer.predict(new / X.std(0)))
