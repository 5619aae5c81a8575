import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, is_classifier
from sklearn.linear_model import Ridge as ForeignRidge
from sklearn.model_selection import KFold

import lineal
from lineal.store import model_file
from lineal.store.atomic import write_atomically
from lineal.store.values import from_json, to_json

PUBLIC = [getattr(lineal, name) for name in lineal.__all__ if name[0].isupper()]
ESTIMATORS = [each for each in PUBLIC if issubclass(each, BaseEstimator)]
FORMATS = Path(__file__).with_name("formats")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(80, 3)), columns=["a", "b", "가"])
Y = X["a"] - 2 * X["b"] + RNG.normal(size=80)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("cls", ESTIMATORS, ids=lambda cls: cls.__name__)
def test_every_estimator_loads_with_identical_predictions(cls, path):
    y = np.where(Y > 0, "yes", "no") if is_classifier(cls()) else Y
    model = cls().fit(X, y)
    lineal.save(model, path)
    loaded = lineal.load(path)
    assert (type(loaded), loaded.get_params()) == (cls, model.get_params())
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(model, method):
            np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_table_model_loads_whole(path):
    table = pl.DataFrame(
        {
            "x": X["a"].mask(X["b"] > 1).to_numpy(),
            "town": RNG.choice(["서울", "Lima"], 80),
            "day": [f"{1 + i % 28}/{1 + i % 12}/2024" for i in range(80)],
            "note": [" ".join(RNG.choice(["aa", "bb", "cc", "dd"], 6)) for _ in range(80)],
            "y": Y.to_numpy(),
        }
    )
    model = lineal.fit_table(table, "y", degree=2, time="day")
    lineal.save(model, path)
    loaded = lineal.load(path)
    assert (loaded.study, loaded.schema, loaded.recipe) == (model.study, model.schema, model.recipe)
    np.testing.assert_array_equal(loaded.predict(table), model.predict(table))


def test_values_survive_json_exactly():
    value = {
        "floats": [0.1 + 0.2, float("inf"), 1e-320],
        "weights": {0: 1.0, "$float": (1, 2)},
        "arrays": [np.asfortranarray(RNG.normal(size=(2, 3))), np.float32([0.1, np.nan])],
        "labels": [np.array(["a", "bc"]), np.array([1, "a"], dtype=object), np.zeros((0, 2), int)],
    }
    back = from_json(json.loads(json.dumps(to_json(value), allow_nan=False)))
    np.testing.assert_equal(back, value)
    assert repr(back) == repr(value)


def test_a_splitter_is_left_out_with_a_warning(path):
    model = lineal.RidgeCV(cv=KFold(3)).fit(X, Y)
    with pytest.warns(UserWarning, match="'cv' is a KFold"):
        lineal.save(model, path)
    np.testing.assert_array_equal(lineal.load(path).predict(X), model.predict(X))


def test_only_fitted_lineal_models_save(path):
    with pytest.raises(ValueError, match="not fitted"):
        lineal.save(lineal.Ridge(), path)
    with pytest.raises(TypeError, match="lineal's own"):
        lineal.save(ForeignRidge().fit(X, Y), path)
    assert not path.exists()


def test_a_failed_write_leaves_the_earlier_file(path):
    def interrupted():
        with write_atomically(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(each, each.read_text()) for each in path.parent.iterdir()] == [(path, "earlier")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data.replace(b'"coef_"', b'"coeff_"'), "damaged"),
        (lambda data: data.replace(b'"version":1', b'"version":99'), "newer.*Upgrade"),
        (lambda data: b'{"weights": [1, 2]}', "not a lineal model"),
        (lambda data: b"[" * 100_000, "not a lineal model"),
        (lambda data: pickle.dumps(data[200:]), "not a lineal model"),
        (lambda data: b"", "not a lineal model"),
    ],
)
def test_bad_files(path, change, cause):
    lineal.save(lineal.Ridge().fit(X, Y), path)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=cause):
        lineal.load(path)


@pytest.mark.parametrize(
    "change", [{"name": "os.system"}, {"name": "load"}, {"fitted": {"__class__": 1, "predict": 1}}]
)
def test_a_file_can_name_nothing_but_an_estimator_and_its_state(path, change):
    lineal.save(lineal.Ridge().fit(X, Y), path)
    document = json.loads(path.read_bytes())
    document["estimator"] |= change
    document["sha256"] = model_file._checksum({"estimator": document["estimator"]})
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"not one of lineal's estimators|misnamed"):
        lineal.load(path)


@pytest.mark.parametrize("version", range(1, model_file.VERSION + 1))
def test_every_format_version_still_loads(version):
    """Each file is least squares on rows where price = 10 + 3 area + 40 in Oslo, exactly."""
    model = lineal.load(FORMATS / f"version-{version}.json")
    new = pl.DataFrame({"town": ["Oslo", "Lima"], "area": ["20,5", "30"]})
    assert model.predict(new) == pytest.approx([111.5, 100])


def test_replacing_a_private_file_keeps_it_private(tmp_path):
    path = tmp_path / "model.json"
    path.touch(mode=0o600)
    before = path.stat().st_mode
    with write_atomically(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode) == (b"new", before)
