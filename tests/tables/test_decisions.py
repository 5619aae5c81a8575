"""From typed columns to features: roles, targets, and the frozen recipe."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import PolynomialFeatures

from lineal.tables.columns.settle import settle
from lineal.tables.features.recipe import learn_recipe
from lineal.tables.files.formats import Reading
from lineal.tables.files.sources import read_table
from lineal.tables.notes import Notes
from lineal.tables.options import TableOptions
from lineal.tables.surprises import Surprises

N = 200
RNG = np.random.default_rng(0)
WORDS = ["good", "bad", "slow", "film", "plot", "actor", "music", "long"]
FRAME = pl.DataFrame(
    {
        "counter": RNG.permutation(N) + 1,
        "customerID": RNG.choice(10**9, N, replace=False),
        "code": [f"K-{i * 7919}" for i in range(N)],
        "constant": ["x"] * N,
        "store_id": RNG.integers(100, 130, N),
        "salary": RNG.choice(10**6, N, replace=False),
        "stars": RNG.integers(1, 6, N),
        "colour": RNG.choice(["red", "green", "blue"], N),
        "review": [" ".join(RNG.choice(WORDS, 6)) for _ in range(N)],
        "day": [f"2024-{1 + i % 12:02}-{1 + i % 28:02}" for i in range(N)],
        "y": RNG.normal(size=N),
    }
)


def table_of(frame):
    return read_table(pl.DataFrame(frame), Reading(TableOptions()), Notes())


def decide(frame, **flags):
    options, notes = TableOptions(target="y", **flags), Notes()
    surprises = Surprises()
    settled = settle(table_of(frame), options, notes, surprises)
    notes.warnings += surprises.warnings()
    return settled.schema, settled.data, notes


def kinds(frame, **flags):
    return {field.name: field.kind for field in decide(frame, **flags)[0].fields}


def features(frame, new=None, **settings):
    schema, data, notes = decide(frame)
    recipe, surprises = learn_recipe(schema, data.inputs, notes, **settings), Surprises()
    table = table_of(frame if new is None else new)
    X = recipe.matrix(schema.parse(table, surprises), surprises)
    columns = (X.toarray() if sparse.issparse(X) else X).T.tolist()
    names = [feature.name for feature in recipe.features()]
    return dict(zip(names, columns, strict=True)), surprises.warnings()


def test_roles():
    assert kinds(FRAME) == {
        **dict.fromkeys(["counter", "customerID", "code", "constant"], "dropped"),
        "store_id": "category",
        "salary": "number",
        "stars": "number",
        "colour": "category",
        "review": "text",
        "day": "date",
    }


def test_flags_override_roles():
    flags = {"keep": ["COUNTER"], "categorical": "stars", "drop": "day", "numeric": "store_id"}
    found = kinds(FRAME, text="colour", **flags)
    names = ["counter", "stars", "day", "store_id", "colour"]
    assert [found[name] for name in names] == ["number", "category", "dropped", "number", "text"]


def test_a_lone_counter_is_kept():
    assert kinds(FRAME["counter", "y"]) == {"counter": "number"}


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["yes", "no", "yes"], ("no", "yes")),
        (["sick", "well", "well"], ("well", "sick")),
        ([1, 0, 1], ("0", "1")),
        (["b", "B ", "B ", "a", "c"], ("a", "B", "c")),
        (["yes", "no", "NA"], ("no", "yes")),
        (["EU", "NA", "APAC"], ("APAC", "EU", "NA")),
        (["None", "mild", "severe"], ("mild", "None", "severe")),
        ([1, 2, 3], ()),
    ],
)
def test_classes(labels, classes):
    schema, *_ = decide({"x": RNG.normal(size=4 * len(labels)), "y": labels * 4})
    assert schema.target.classes == classes


def test_only_a_missing_target_drops_a_row():
    _, data, notes = decide({"x": [None, 1.0, 2.0, 4.0], "y": [1.5, None, 2.5, 0.5]})
    assert data.row_numbers.tolist() == [1, 3, 4]
    assert notes.warnings == ["Left out 1 row whose target is missing."]


def test_numbers_and_levels_on_new_rows():
    training = {"x": [1.0, 2.0, None, 9.0], "c": ["a", "b", None, "a"], "y": [1.5, 2.5, 3, 4]}
    found, warnings = features(training, {"x": [None, 500.0, 3.0], "c": ["B ", "z", None]})
    assert found == {
        "x": [2, 500, 3],
        "x[missing]": [1, 0, 0],
        "c[a]": [0, 0, 0],
        "c[b]": [1, 0, 0],
        "c[missing]": [0, 0, 1],
    }
    assert warnings == [
        "Column 'x': 1 value far outside the training range, such as '500.0'.",
        "Column 'c': 1 value with a level not seen in training, such as 'z'.",
    ]


def test_integer_codes_get_dummies_only_under_a_penalty():
    frame = FRAME["stars", "colour", "y"]
    found, _ = features(frame)
    assert found["stars"] == FRAME["stars"].to_list()
    assert found["stars[4]"] == (FRAME["stars"] == 4).to_list()
    assert list(features(frame, full_rank=True)[0]) == ["stars", "colour[green]", "colour[red]"]


def test_dates():
    found, _ = features(FRAME["day", "y"], {"day": ["2024-07-01"]})
    assert {name for name, (value,) in found.items() if value == 1} == {
        "day month[7]",
        "day weekday[1]",
    }
    assert found["day (years)"] == pytest.approx([2024.5], abs=0.01)


def test_prose_is_tf_idf():
    oracle = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    expected = oracle.fit_transform(FRAME["review"]).toarray()
    found, _ = features(FRAME["review", "y"])
    np.testing.assert_allclose(np.transpose(list(found.values())), expected)


def test_degree():
    X = RNG.normal(size=(30, 2))
    found, _ = features({"a": X[:, 0], "b": X[:, 1], "y": X.sum(axis=1)}, degree=3)
    expected = PolynomialFeatures(3, include_bias=False).fit_transform(X)
    np.testing.assert_allclose(np.transpose(list(found.values())), expected)
    assert list(found)[2:7] == ["a^2", "a × b", "b^2", "a^3", "a^2 × b"]
    with pytest.raises(ValueError, match=r"polynomial features.*--degree"):
        features({**{f"x{i}": X[:, 0] for i in range(40)}, "y": X[:, 1]}, degree=9)


def test_many_levels_stay_sparse_and_chunks_are_independent():
    schema, data, notes = decide(FRAME)
    recipe = learn_recipe(schema, data.inputs, notes)
    whole = recipe.matrix(data.inputs, Surprises())
    chunks = table_of(FRAME).chunks(67)
    parts = [recipe.matrix(schema.parse(chunk, Surprises()), Surprises()) for chunk in chunks]
    assert sparse.issparse(whole)
    assert (sparse.vstack(parts) != whole).nnz == 0
