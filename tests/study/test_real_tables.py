"""Public files as they were published, against a careful scikit-learn pipeline's scores."""

import numpy as np
import polars as pl
import pytest

import lineal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# file, target, columns to drop, usable rows, metric, the pipeline's mean less one SD, seeds
FILES = [
    ("tables/telco_churn.csv", "Churn", [], 7_043, "roc_auc", 0.836, 3),
    ("tables/bank-additional.csv", "y", ["duration"], 4_119, "roc_auc", 0.746, 3),
    ("tables/adult.data", "last", [], 32_561, "roc_auc", 0.904, 2),
    ("tables/breast_cancer_kaggle.csv", "diagnosis", [], 569, "roc_auc", 0.989, 3),
    ("tables/penguins_raw.csv", "Species", [], 344, "accuracy", 0.991, 3),
    ("tables/ames_train.csv", "SalePrice", [], 1_460, "r2", 0.67, 2),
    ("tables/bike_hour.csv", "cnt", ["casual", "registered"], 17_379, "r2", 0.673, 3),
    ("tables/AirQualityUCI.csv", "CO(GT)", [], 7_674, "r2", 0.908, 3),
    ("tables/ENB2012_data.xlsx", "Y1", ["Y2"], 768, "r2", 0.904, 3),
    ("tables/kr_seoul_temperature.csv", "평균기온(℃)", [], 42_026, "r2", 0.9965, 1),
    ("tables/kr_apt_presale_price.csv", "분양가격(㎡)", [], 4_330, "r2", 0.859, 3),
    ("sparse/a9a_all", None, [], 48_842, "roc_auc", 0.902, 2),
    ("books/Default.csv", "default", [], 10_000, "roc_auc", 0.93, 2),
]


@pytest.mark.parametrize("case", FILES, ids=lambda case: case[0])
def test_rows_and_score(reference_data, case):
    file, target, drop, rows, metric, floor, seeds = case
    path = reference_data / file
    studies = [lineal.fit_table(path, target, drop=drop, seed=seed).study for seed in range(seeds)]
    assert studies[0].rows == rows
    assert np.mean([study.test[metric] for study in studies]) >= floor
    assert not any("leak" in warning for study in studies for warning in study.warnings)


def test_prose(reference_data, tmp_path):
    parts = [
        pl.DataFrame({"review": text.decode("cp1252").split("\n")[:-1], "side": side})
        for side in ("pos", "neg")
        for text in [(reference_data / f"sparse/rt-polarity.{side}").read_bytes()]
    ]
    (tmp_path / "reviews.csv").write_bytes(pl.concat(parts).write_csv().encode("cp1252"))
    study = lineal.fit_table(tmp_path / "reviews.csv", "side").study
    assert (study.rows, study.columns) == (10_662, {"review": "text"})
    assert study.test["roc_auc"] > 0.84


def test_the_bike_leak_is_reported(reference_data):
    study = lineal.fit_table(reference_data / "tables/bike_hour.csv", "cnt", alpha=1).study
    assert "'casual' and 'registered'" in study.warnings[0]


def test_labels_with_a_full_stop_are_an_error_that_shows_both(reference_data):
    model = lineal.fit_table(reference_data / "tables/adult.data", "last", C=1)
    assert len(model.predict(reference_data / "tables/adult.test")) == 16_281
    with pytest.raises(ValueError, match=r"'<=50K\.'.*'<=50K'"):
        model.evaluate(reference_data / "tables/adult.test")
