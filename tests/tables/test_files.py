"""Each file here is the same small table, saved another way."""

import gzip
import io
import zipfile
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from lineal.tables import limits
from lineal.tables.files.formats import Reading
from lineal.tables.files.sources import read_table
from lineal.tables.notes import Notes
from lineal.tables.options import ReadOptions

HEADER = "town,area,price\n"
ROWS = "Oslo,12.5,300\nLima,7.25,150\nOslo,3.5,80\nBern,40.75,1200\n"
CLEAN = HEADER + ROWS
VALUES = {
    "town": ["Oslo", "Lima", "Oslo", "Bern"],
    "area": [12.5, 7.25, 3.5, 40.75],
    "price": [300, 150, 80, 1200],
}
SAME = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "aligned": "".join("{:<8}{:>7}{:>9}\n".format(*row.split(",")) for row in CLEAN.split()),
    "aligned under a title": "Prices of some flats\n\n" + CLEAN.replace(",", "   "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator in the header": HEADER.replace("\n", ",\n") + ROWS,
    "leading empty column": "".join(f",{row}\n" for row in CLEAN.split()),
    "spaces in names": " town , area,price \n" + ROWS,
    "stray case": CLEAN.replace("Oslo,3", " oslo ,3"),
    "padded with NULs": CLEAN.replace("Oslo,3", "Oslo\0,3") + " " * 200,
    "numpy's header": "# " + CLEAN.replace(",", " "),
    "code fence": f"```csv\n{CLEAN}```\n",
}
SAME_AND_SAID = {
    "title": ("Flats\n\n" + CLEAN, "2 rows above"),
    "padded title": ("Flats,,\n,,\n" + CLEAN, "2 rows above"),
    "export details": ("Exported,2024-01-05\nBy,Kim\n" + CLEAN, "2 rows above"),
    "details that pass for data": ("By,37.5,1\n\n" + CLEAN, "2 rows above"),
    "many comments": ("# a note\n" * 4 + CLEAN, "4 rows above"),
    "comments": ("# one, two, three\n" + CLEAN, "1 row above"),
    "group names": ("Place,Measures,\n" + CLEAN, "1 row above"),
    "units": (HEADER + ",m2,EUR\n" + ROWS, "units in row 2"),
    "units in brackets": (HEADER + "(name),(m²),(€)\n" + ROWS, "units in row 2"),
    "empty rows": (HEADER + "\n" + ROWS.replace("Lima", ",,\n  \nLima") + "\n", "4 empty rows"),
    "total": (CLEAN + "Total,64,1730\n", "Total 64 1730"),
    "korean total on top": (HEADER + "합계,64,1730\n" + ROWS, "합계"),
    "unlabelled total": (CLEAN + ",64,1730\n", "64 1730"),
    "footnote": (CLEAN + "\nSource: the registry\n", "Source"),
    "repeated header": (CLEAN.replace("Bern", HEADER + "Bern"), "1 repeated header"),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_table(read, name):
    assert read(SAME[name]).values == VALUES


@pytest.mark.parametrize("name", SAME_AND_SAID)
def test_skipped_rows_are_reported(read, name):
    content, words = SAME_AND_SAID[name]
    table = read(content)
    assert table.values == VALUES
    assert words in table.said


@pytest.mark.parametrize("last", ["Total,9.5,70", "Average,9.5,70", "Lima,,", ",9.5,70"])
def test_a_row_that_only_resembles_a_total_stays(read, last):
    assert len(read(f"{CLEAN}{last}\n").values["town"]) == 5


def test_a_total_and_an_average(read):
    table = read(HEADER + ROWS * 3 + "Total:,192,5190\nAverage,16,432.5\n")
    assert table.values["price"] == VALUES["price"] * 3


def test_spaces_and_a_tab_in_one_line(read):
    table = read('18.0   8   307.0\t"ford torino"\n15.0   6   98.5\t"vw"\n')
    assert [values[0] for values in table.values.values()] == [18, 8, 307, "ford torino"]


def test_all_rows_keeps_a_total(read):
    assert read(CLEAN + "Total,64,1730\n", all_rows=True).values["price"][-1] == 1730


def test_a_damaged_first_row_is_still_data(read):
    table = read(HEADER + "Rome,about 12,90\n" + ROWS)
    assert table.values["price"] == [90, *VALUES["price"]]
    assert "'about 12'" in table.said


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp949", "지역,가격\n서울특별시,1\n똠방각하,2\n"),
        ("cp1252", "côté,prix\nélève,1\nœuvre,2\n"),
    ],
)
def test_legacy_encodings(read, encoding, text):
    assert read(text.encode(encoding)).values == read(text).values


def test_encoding_flag(read):
    data = "miasto,cena\nŁódź,1\n".encode("cp1250")
    assert read(data, encoding="cp1250").values["miasto"] == ["Łódź"]
    with pytest.raises(ValueError, match="--encoding"):
        read(data, encoding="utf-8")


def test_no_header(read):
    assert read(ROWS).values == dict(
        zip(["column_1", "column_2", "column_3"], VALUES.values(), strict=True)
    )
    assert list(read("a,x\nb,y\na,y\nb,x\n").values) == ["column_1", "column_2"]
    assert len(read("ham\tsee you, Jo\nspam\twin, now\nham\tok, fine\n").values["column_2"]) == 3
    assert list(read(ROWS, header_row=1).values) == ["Oslo", "12.5", "300"]


def test_headers_that_are_numbers(read):
    assert read("land,2019,2020\nA,1.5,2\nB,3.5,4\n").values["2020"] == [2, 4]
    assert read("0,1,2\n5,1.5,2\n6,3.5,4\n").values["1"] == [1.5, 3.5]


def test_unnamed_and_repeated_names(read):
    assert list(read(",x,x\n0,1,2\n1,3,4\n").values) == ["column_1", "x", "x_3"]


@pytest.mark.parametrize("separator", ", ")
def test_row_names_from_r(read, separator):
    table = read('"x","y"\n"1",5,6\n"2",7,8\n"3",9,1\n'.replace(",", separator))
    assert table.values == {"column_1": [1, 2, 3], "x": [5, 7, 9], "y": [6, 8, 1]}


def test_loose_quotes(read):
    table = read('n,what,size\n1, "p, q",2\n2,5" pipe,3\n3,"say ""hi""\nagain",4\n4,"open,5\n')
    assert table.values["what"] == ["p, q", '5" pipe', 'say "hi"\nagain', '"open']
    assert table.values["size"] == [2, 3, 4, 5]


def test_aligned_columns_keep_spaces_and_gaps(read):
    table = read("town       area  price\nNew York   12.5    300\nLima               150\n")
    assert table.values == {"town": ["New York", "Lima"], "area": [12.5, None], "price": [300, 150]}


def test_a_short_row_is_reported(read):
    table = read(CLEAN + "Rome,5.")
    assert table.values["price"][-1] is None
    assert "Fewer than 3 fields in 1 row, such as row 6" in table.said


@pytest.mark.parametrize("rows_above", [1, 200])
def test_a_row_with_too_many_fields_is_an_error(read, rows_above):
    content = HEADER + ROWS * rows_above + "Rome, Italy,5.5,90\n" + ROWS
    with pytest.raises(ValueError, match=f"Row {4 * rows_above + 2} has"):
        read(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        (HEADER, "no rows"),
        (bytes(range(256)) * 4, "binary"),
        (gzip.compress(CLEAN.encode())[:-9], "gzip file is damaged"),
        (b"PK\x03\x04 and no more", "not a readable Excel workbook"),
        (b"PAR1 and no more", "(?i)parquet"),
        ("a b c\n" + "1 22 3\n333 4 5\n" * 5 + "66 7\n", "Line 12 has 2 values"),
    ],
)
def test_unreadable_files(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(index, 1, row)
    return file.getvalue()


def test_workbook(read):
    rows = [["Flats"], [], list(VALUES), *zip(*VALUES.values(), strict=True), ["Sum", 64, 1730]]
    data = workbook(About=[["notes"], ["none"]], Data=rows)
    assert read(data).values == VALUES
    assert read(data, sheet="about").values == {"notes": ["none"]}
    with pytest.raises(ValueError, match="only 'About', 'Data'"):
        read(data, sheet="Other")


def test_workbook_keeps_digits_codes_and_dates(read):
    rows = [["x", "code", "day"], [1.23456789012e-9, "007", date(2024, 2, 1)]]
    assert read(workbook(Data=rows)).values == {
        "x": [1.23456789012e-9],
        "code": ["007"],
        "day": [datetime(2024, 2, 1)],
    }


def test_parquet(read):
    file = io.BytesIO()
    pl.DataFrame(VALUES).write_parquet(file)
    assert read(file.getvalue()).values == VALUES


def test_pandas_columns_of_every_sort():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None], dtype="Int64"),
            "mixed": [1, "a"],
            "level": pd.Categorical(["x", None]),
            "flag": [True, False],
            "when": pd.to_datetime(["2024-01-02", None]),
        }
    )
    assert read_table(frame, Reading(ReadOptions()), Notes()).cells.rows(named=True) == [
        {"0": 1, "mixed": "1", "level": "x", "flag": "True", "when": datetime(2024, 1, 2)},
        {"0": None, "mixed": "a", "level": None, "flag": "False", "when": None},
    ]


def test_limits(read, monkeypatch):
    with pytest.raises(ValueError, match="100,000 columns"):
        read("1," * 100_001 + "\n")
    with pytest.raises(ValueError, match=r"bytes in one cell.*'town'"):
        read(CLEAN + "x" * 1_000_001 + ",1,2\n")
    with pytest.raises(ValueError, match="used range"):
        read(workbook(Data={0: ["a"], 1_000_000: [None] * 500 + [1]}))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.UNPACKED_BYTES._replace(most=10_000))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("xl/sharedStrings.xml", b" " * 20_000)
    for packed in (gzip.compress(CLEAN.encode() * 1_000), archive.getvalue()):
        with pytest.raises(ValueError, match="bytes unpacked"):
            read(packed)
