import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

import lineal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def flats(n=300, seed=0):
    rng = np.random.default_rng(seed)
    area, age = rng.uniform(20, 120, n), rng.uniform(0, 50, n)
    town = rng.choice(["Bern", "Lima", "Oslo"], n)
    price = 3 * area - age + 40 * (town == "Oslo") + rng.normal(scale=20, size=n)
    return pl.DataFrame({"area": area, "age": age, "town": town, "price": price})


def sales(n=300, seed=0):
    table = flats(n, seed)
    sold = np.where(table["price"] + np.random.default_rng(9).logistic(0, 30, n) < 170, "yes", "no")
    return table.drop("price").with_columns(sold=sold)


def leaks(table, target):
    return [w for w in lineal.fit_table(table, target).study.warnings if "leak" in w]


def test_a_path_and_both_kinds_of_frame_give_one_model(tmp_path):
    table = sales()
    table.write_csv(tmp_path / "sales.csv")
    sources = [table, tmp_path / "sales.csv", pd.DataFrame(table.to_dict(as_series=False))]
    first, *others = (lineal.fit_table(source, "sold") for source in sources)
    assert first.classes_.tolist() == ["no", "yes"]
    assert np.mean(first.predict(table) == table["sold"].to_numpy()) > 0.8
    for other, source in zip(others, sources[1:], strict=True):
        np.testing.assert_array_equal(other.predict_proba(source), first.predict_proba(table))


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [-1.5, 2.5]])
def test_labels_keep_their_type(labels):
    table = sales().with_columns(
        sold=pl.Series(labels).gather((sales()["sold"] == "yes").cast(int))
    )
    predicted = lineal.fit_table(table, "sold", C=1).predict(table)
    assert predicted.dtype == np.array(labels).dtype
    assert set(predicted) == set(labels)


def test_test_rows_do_not_shape_the_scored_model():
    table = flats()
    first = lineal.fit_table(table, "price")
    tested = first.held_out.row_numbers - 1
    changed = table.with_columns(
        table["price"].scatter(tested, 1e4),
        table["area"].scatter(tested[1:], 1e3),
        table["town"].scatter(tested[1:], "Rome"),
    )
    second = lineal.fit_table(changed, "price")
    assert second.study.tuning == first.study.tuning
    assert second.held_out.outputs.predicted[0] == first.held_out.outputs.predicted[0]
    assert not np.allclose(second.estimator.coef_, first.estimator.coef_)


def test_rows_of_a_test_file_never_join_the_refit():
    one, other = (lineal.fit_table(flats(), "price", test=flats(50, seed)) for seed in (1, 2))
    assert (one.study.rows, one.study.train_rows, one.study.test_rows) == (300, 300, 50)
    np.testing.assert_array_equal(one.estimator.coef_, other.estimator.coef_)
    assert one.study.test == pytest.approx(one.evaluate(flats(50, 1)).test, rel=1e-4)


def test_testing_on_the_training_rows_is_reported():
    study = lineal.fit_table(flats(), "price", test=flats().reverse(), alpha=1).study
    assert "holds the training rows" in study.warnings[0]


def test_pure_noise_scores_no_better_than_chance():
    def noise(seed, n=1_000):
        rng = np.random.default_rng(seed)
        levels = {f"c{k}": [f"L{v}" for v in rng.integers(0, k, n)] for k in (20, 150, 400)}
        ids = {"id": np.arange(n), "code": [f"u{v}" for v in rng.permutation(n)]}
        return pl.DataFrame({**ids, **levels, "x": rng.normal(size=n), "y": rng.normal(size=n)})

    fits = [lineal.fit_table(noise(seed), "y").study for seed in range(3)]
    assert np.mean([study.test["r2"] for study in fits]) < 0.01
    assert all("not clearly better" in " ".join(study.warnings) for study in fits)
    tables = [noise(seed).with_columns(pl.col("y") > 0) for seed in range(4)]
    assert np.mean([lineal.fit_table(table, "y").study.test["roc_auc"] for table in tables]) < 0.54


def test_weighted_least_squares_matches_statsmodels():
    table = flats().with_columns(w=np.random.default_rng(1).uniform(0.1, 3, 300))
    summary = lineal.fit_table(table, "price", model="ols", weight="w").summary
    frame = pd.DataFrame(table.to_dict(as_series=False))
    oracle = smf.wls("price ~ area + age + town", frame, weights=frame["w"]).fit()
    order = ["Intercept", "area", "age", "town[T.Lima]", "town[T.Oslo]"]
    assert list(summary.terms)[1:] == ["area", "age", "town[Lima]", "town[Oslo]"]
    np.testing.assert_allclose(summary.coef, oracle.params[order])
    np.testing.assert_allclose(summary.std_error, oracle.bse[order])


def test_degree_finds_a_curve():
    table = flats().with_columns(price=(pl.col("area") - 70) ** 2 + pl.col("price") / 5)
    assert lineal.fit_table(table, "price").study.test["r2"] < 0.2
    assert lineal.fit_table(table, "price", degree=2).study.test["r2"] > 0.99


def test_threshold_and_class_weight_move_the_predictions():
    def yeses(**flags):
        return np.sum(lineal.fit_table(sales(), "sold", C=1, **flags).predict(sales()) == "yes")

    assert yeses(threshold=0.9) < yeses() < yeses(class_weight="yes=10")
    assert yeses(threshold=0.9, positive="no") > yeses()


def test_the_one_standard_error_rule_penalises_more():
    least, strong = (
        lineal.fit_table(flats(), "price", model="lasso", rule=rule, folds=4).study
        for rule in ("min", "1se")
    )
    assert strong.parameters["alpha"] > least.parameters["alpha"]
    assert len(least.tuning.losses) == 4


def test_a_flag_takes_a_position():
    table = flats().with_columns(pl.col("age") // 10)
    assert "age[1]" in lineal.fit_table(table, "price", alpha=1).feature_names
    assert "age[1]" not in lineal.fit_table(table, "price", alpha=1, numeric=2).feature_names


def test_a_fold_without_weight_is_not_scored():
    table = flats().with_columns(w=(pl.col("age") > 15).cast(int))
    study = lineal.fit_table(table, "price", alpha=1, time="age", weight="w").study
    assert study.cv["r2"] == pytest.approx(study.test["r2"], abs=0.05)


def test_a_test_file_without_the_weights_is_reported():
    study = lineal.fit_table(
        flats().with_columns(w=1), "price", weight="w", test=flats(50, 1)
    ).study
    assert study.warnings == ["In the test file: There is no column 'w', so rows weigh alike."]


@pytest.mark.parametrize("drop", [[], ["age"]])
def test_time_holds_out_the_latest_rows(drop):
    model = lineal.fit_table(flats(), "price", time="age", test_size=0.1, drop=drop)
    assert ("age" in model.feature_names) != bool(drop)
    assert set(model.held_out.row_numbers - 1) == set(flats()["age"].arg_sort()[-30:])


def test_leaks():
    table, tax = flats(), np.random.default_rng(1).uniform(1, 90, 300)
    assert not leaks(table, "price")
    assert not leaks(sales(), "sold")
    assert "'cents'" in leaks(table.with_columns(cents=pl.col("price") * 100), "price")[0]
    parts = table.with_columns(tax=tax, net=table["price"] - tax)
    assert "'tax' and 'net'" in leaks(parts, "price")[0]
    assert (
        "'area' and 'tax'"
        in leaks(table.with_columns(tax=tax, price=tax * table["area"]), "price")[0]
    )
    buyer = pl.when(pl.col("sold") == "yes").then(pl.lit("known"))
    assert "'buyer'" in leaks(sales().with_columns(buyer=buyer), "sold")[0]


def test_separation_is_reported_by_name():
    table = sales().with_columns(offer=pl.col("sold") == "yes")
    warnings = lineal.fit_table(table, "sold", no_penalty=True).study.warnings
    assert any("separated by" in each and "'offer[true]'" in each for each in warnings)


def test_warnings_reach_python_callers():
    model = lineal.fit_table(flats(), "price", alpha=1)
    with pytest.warns(UserWarning, match="not seen in training, such as 'Rome'"):
        model.predict(flats(3).with_columns(town=pl.lit("Rome")))


def test_a_row_alone_gets_the_same_prediction_as_in_a_batch():
    model = lineal.fit_table(flats(), "price", alpha=1)
    assert model.predict(flats()[7, ::-1]) == pytest.approx(model.predict(flats())[7])
