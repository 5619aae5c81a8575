from datetime import datetime

import pytest


@pytest.fixture
def column(read):
    def column(*cells, **flags):
        table = read("n;x\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells)), **flags)
        table.values = table.values["x"]
        return table

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "12"], [1234.5, 12]),
        (["1\u00a0234,5", "1,250"], [1234.5, 1.25]),
        (["1'234.5", "1,23,456"], [1234.5, 123456]),
        (["1,250", "980"], [1250, 980]),
        (["1.250", "980"], [1250, 980]),
        (["1,250", "1,000,000"], [1250, 1e6]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,5E-3", "2"], [0.0015, 2]),
        (["$1,200.50", "-$3", "($4)", "$-5", "6"], [1200.5, -3, -4, -5, 6]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["₩1,200", "₩300"], [1200, 300]),
        (["1,200원", "300원"], [1200, 300]),
        (["12.5%", "3 %"], [12.5, 3]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["−1.5", "2.5-", "(3)", "+4", " 5 ", "\uff11\uff12"], [-1.5, -2.5, -3, 4, 5, 12]),
        (["1", "NA", "n/a", "?", "-", "#DIV/0!", "NULL", "NaN", " "], [1] + [None] * 8),
    ],
)
def test_numbers(column, cells, values):
    assert column(*cells).values == values


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012", "120"],
        ["5 kg", "300 g", "2 kg", "40 g"],
        ["1.2k", "500", "3k", "40"],
        ["0", "1", "3+", "2"] * 3 + ["0", "1", "2"] * 9,
        ["NA", "None", "EU"],
    ],
)
def test_what_only_resembles_numbers_or_gaps_stays_text(column, cells):
    assert column(*cells).values == cells


def test_the_whole_file_settles_a_doubtful_mark(read):
    assert read("a;b\n1,250;2,5\n3,125;1\n").values["a"] == [1.25, 3.125]
    assert read("a;b\n1,250;2.5\n3,125;1\n").values["a"] == [1250, 3125]
    assert read("a;b\n" + "1,125;1\n" * 5_000 + "2,5;1\n").values["a"][0] == 1.125


def test_a_mark_that_nothing_settles_needs_the_flag(column):
    with pytest.raises(ValueError, match=r"'1,250'.*--decimal"):
        column("1,250", "3,125")
    assert column("1,250", "3,125", decimal="comma").values == [1.25, 3.125]
    assert column("1,250", "3,125", decimal="point").values == [1250, 3125]


@pytest.mark.parametrize("odd", ["about 5", "inf", "5 kg"])
def test_an_unreadable_number_is_reported(column, odd):
    table = column(*range(20), odd)
    assert table.values == [*range(20), None]
    assert f"1 value with no readable number, such as '{odd}'" in table.said


def test_missing_value_codes(read, column):
    table = read("a,b,c\n1,900,-5000\n-200,-200,-200\n2,1800,4000\n-200,1300,70\n")
    assert table.values == {
        "a": [1, None, 2, None],
        "b": [900, None, 1800, 1300],
        "c": [-5000, -200, 4000, 70],
    }
    assert "-200 means missing (3 values)" in table.said
    assert column(1, 2, 9999, 9999).values == [1, 2, None, None]
    assert column(1, 2, 9999, 9999, not_na=["9999"]).values == [1, 2, 9999, 9999]
    assert column(199, 499, 999, 999).values == [199, 499, 999, 999]
    assert column(1, 0, "lost", na=["0", "LOST"]).values == [1, None, None]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y. %m. %d.", "%Y년 %m월 %d일", "%Y%m%d"),
        *("%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y"),
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_dates(column, spelling):
    hour = 15 if "%M" in spelling else 0
    days = [datetime(2024, 2, 1, hour), datetime(2023, 12, 25, hour)]
    assert column(*(day.strftime(spelling) for day in days), "").values == [*days, None]


def test_spreadsheet_serials_need_a_telling_name(read):
    table = read("order date,pay\n45322,45322\n45323.5,45000\n").values
    assert table["order date"] == [datetime(2024, 1, 31), datetime(2024, 2, 1, 12)]
    assert table["pay"] == [45322, 45000]


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%d/%m/%y", "%y.%m.%d", "%d.%m.%y"])
def test_a_two_digit_year_is_the_part_that_varies_least(column, spelling):
    days = [datetime(2024, 3, day) for day in (2, 14, 28)]
    assert column(*(day.strftime(spelling) for day in days)).values == days


def test_korean_afternoon(column):
    assert column("2024-03-02 오후 3:05").values == [datetime(2024, 3, 2, 15, 5)]


def test_day_and_month_are_never_guessed(read, column):
    with pytest.raises(ValueError, match=r"'01/02/2024'.*--date-order"):
        column("01/02/2024", "03/04/2024")
    assert column("01/02/2024", date_order="day-first").values == [datetime(2024, 2, 1)]
    assert read("a,b\n01/02/2024,12/25/2024\n").values["a"] == [datetime(2024, 1, 2)]
    late = column(*["01/02/2024"] * 3_000, "25/12/2024")
    assert late.values[0] == datetime(2024, 2, 1)
