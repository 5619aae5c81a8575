"""Tables as spreadsheets, statistics offices and frames hand them over."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import lineal
from lineal.tables.columns.settle import settle
from lineal.tables.files.formats import Reading
from lineal.tables.files.sources import read_table
from lineal.tables.notes import Notes
from lineal.tables.options import TableOptions
from lineal.tables.surprises import Surprises
from lineal.tables.values.words import positions_in

OPTIONS = TableOptions(target="y")
EAST, WEST = "E,a,10,1.5\nE,b,25,2.5\nE,c,7,3.5\n", "W,a,3,4.5\nW,b,40,5.5\n"
BODY = "a,1,2,3,4\nb,5,6,7,8\na,9,1,2,3\nb,4,5,6,7\n"


def decide(source):
    return settle(read_table(source, Reading(OPTIONS), Notes()), OPTIONS, Notes(), Surprises())[:2]


def parse_new(schema, source):
    table = read_table(source, schema.reading(OPTIONS), Notes())
    table, schema = schema.adopt(table, OPTIONS, Notes())
    return schema.parse(table, Surprises()).cells


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Sales,,Cost,\ntown,q1,q2,q1,q2\n", "town,Sales q1,Sales q2,Cost q1,Cost q2"),
        ("town,Sales,,Cost,\n,q1,q2,q1,q2\n", "town,Sales q1,Sales q2,Cost q1,Cost q2"),
        ("지역,2020,2020,2021,2021\n지역,남,여,남,여\n", "지역,2020 남,2020 여,2021 남,2021 여"),
        ("town,size,,age,price\n,width,height,,\n", "town,width,height,age,price"),
    ],
)
def test_two_header_rows(read, header, names):
    values = read(header + BODY).values
    assert list(values) == names.split(",")
    assert list(values.values())[1] == [1, 5, 9, 4]


@pytest.mark.parametrize(
    "rows",
    [
        f"{EAST}E Total,,42,2.5\n{WEST}W Total,,43,5\nGrand Total,,85,3.5\n",
        f"E,소계,42,2.5\n{EAST}W,소계,43,5\n{WEST}",
        f"전국,전체,85,3.5\nE,계,42,2.5\n{EAST}W,계,43,5\n{WEST}",
        f"전국,a,85,3.5\n{EAST}{WEST}",
        f"{EAST}{WEST}Total,,85,17.5\nMax,,40,5.5\nMin,,3,1.5\n",
    ],
)
def test_totals_among_the_rows(read, rows):
    table = read("area,kind,n,rate\n" + rows)
    assert table.values["n"] == [10, 25, 7, 3, 40]
    assert "total" in table.said


def test_levels_named_like_totals_stay(read):
    rng = np.random.default_rng(0)
    names = [*rng.choice(["Total", "Shell", "BP", "All"], 300), "Max"]
    rows = [f"{name},{rng.integers(4)},2\n" for name in names]
    assert read("brand,n,two\n" + "".join(rows)).values["brand"] == names


@pytest.mark.parametrize("row", ["Rome,soon,9", "Rome,tbd,tbd", "-,-,-"])
def test_an_odd_first_row_is_not_units(read, row):
    assert read(f"town,x,y\n{row}\n" + "a,1,2\nb,3,4\n" * 3).values["x"] == [None, *[1, 3] * 3]


def test_a_numbered_last_row_is_not_a_comment(read):
    assert read("id,x\n#1,5\n#2,6\n#3,7\n#4,\n").values["x"] == [5, 6, 7, None]


@pytest.mark.parametrize("line", ["{0},{1}\n", "{1},{0}\n"])
def test_ditto_marks_swallow_no_rows(read, line):
    cells = zip(["c", "a", '"', '"', '"\nb, c\n"'], ["x", 1, 2, 3, 4], strict=True)
    values = read("".join(line.format(*pair) for pair in cells)).values
    assert values == {"c": ["a", '"', '"', "b, c"], "x": [1, 2, 3, 4]}


def test_unquoted_thousands_in_most_rows_are_refused(read):
    with pytest.raises(ValueError, match="Row 2 has more fields"):
        read("town,x,y\na,1,250,7\nb,2,500,8\nc,980,9\nd,3,100,6\n")


def test_year_first_dates_in_mixed_dress(read):
    cells = ["2024-01-05", "2024/1/5", "2024. 1. 5.", "2024년 1월 5일 (금)", "2024-01-04 24:00"]
    table = read("day,x\n" + "".join(f"{cell},1\n" for cell in [*cells, "2024.01.05 07"]))
    assert table.values["day"] == [datetime(2024, 1, 5)] * 5 + [datetime(2024, 1, 5, 7)]


def test_accounting_zero_and_the_won_of_cp949(read):
    table = read('a,b\n $ -   ,"\\1,200"\n $ 5.50 ,\\300\n')
    assert table.values == {"a": [0, 5.5], "b": [1200, 300]}


def test_fractions_among_percentages_are_reported(read):
    assert "fractions such as '0.25'" in read("p,x\n12%,1\n30%,2\n0.25,3\n").said


def test_invisible_characters(read):
    table = read("\u200bx,c\n\u200e1,a\n2,a\u200b\n3,a\n")
    assert table.values == {"x": [1, 2, 3], "c": ["a"] * 3}


def test_names_that_polars_takes_for_patterns(read):
    assert read("^a$,*\n1,b\n2,c\n").values == {"^a$_1": [1, 2], "*_2": ["b", "c"]}


@pytest.mark.parametrize("dtype", ["str", "Int64"])
def test_long_ids_stay_apart(dtype):
    ids = [1234567890123456780 + i % 3 for i in range(30)]
    _, data = decide(
        pd.DataFrame({"shop": pd.array([*ids, None], "Int64").astype(dtype), "y": range(31)})
    )
    assert data.inputs.cells["shop"].to_list() == [*map(str, ids), None]


@pytest.mark.parametrize("name", ["zip", "PostalCode", "법정동코드"])
def test_postcodes_are_categories(name):
    schema, _ = decide(pl.DataFrame({name: [13007, 90210, 41200] * 5, "y": range(15)}))
    assert schema.fields[0].kind == "category"


def test_codes_that_lost_their_zeros_still_match():
    new = pl.Series(["1230", "7"], dtype=pl.Enum(["1230", "7"]))
    assert positions_in(new, ["007", "01230"]).to_list() == [1, 0]
    assert positions_in(new, ["007", "07", "1230"]).to_list() == [2, -1]


def test_pandas_types_keep_their_meaning():
    frame = pd.DataFrame(
        {
            ("code", ""): pd.Categorical([10, 20] * 3),
            ("time", "of"): np.arange(6).astype("datetime64[s]"),
            ("time", "taken"): pd.to_timedelta(range(6), unit="min"),
            ("y", ""): pd.Categorical([0, 1] * 3),
        }
    )
    schema, data = decide(frame)
    assert data.inputs.cells.row(1, named=True) == {
        "code": "20",
        "time of": datetime(1970, 1, 1, 0, 0, 1),
        "time taken": 60,
    }
    assert schema.target.typed_classes().tolist() == [0, 1]


def test_a_decimal_comma_holds_only_where_it_can(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("p;y\n1,5;1\n2,25;2\n0,75;4\n")
    schema, _ = decide(path)
    for text, value in [("p;z\n1.125;3\n", 1125), ("p,z\n1.125,3\n", 1.125)]:
        path.write_text(text)
        assert parse_new(schema, path).item() == value
    for cell in ("1.125", "1,125"):
        assert parse_new(schema, pl.DataFrame({"p": [cell]})).item() == 1.125


def test_a_lone_class_is_named_as_the_table_spells_it():
    frame = pl.DataFrame({"x": np.sin(range(31)), "y": ["a", "b"] * 15 + ["rare"]})
    with pytest.warns(UserWarning, match=".") as caught:
        lineal.fit_table(frame, "y")
    assert any("Class 'rare' has only one row" in str(each.message) for each in caught)
