"""Random tables, written in random conventions, read back as the same values."""

import csv
import gzip
import io
import random
from datetime import datetime, timedelta

import pytest

LEVELS = {
    "cp949": ["서울특별시", "부산 해운대", "대구, 경북", "제주도"],
    "cp1252": ["crème brûlée", "pâté, maison", 'le "vrai"', "thé"],
    "utf-8": ["서울", "two\nlines", "a;b|c", "=1+1", '5" pipe'],
    "utf-8-sig": ["naïve", "東京", "x, y"],
    "utf-16": ["서울", "Zürich", "None"],
}
NAMES = {
    "cp949": ["지역", "가격", "수량", "날짜"],
    "cp1252": ["catégorie", "coût", "unités", "journée"],
}
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y"]


def random_table(rng, encoding):
    n = rng.randint(8, 60)
    start = datetime(2021, 3, 25)  # proves which part is the day
    columns = [
        [rng.choice(LEVELS[encoding]) for _ in range(n)],
        [round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 6), 2) for _ in range(n)],
        [rng.randint(0, 10 ** rng.randint(1, 7)) for _ in range(n)],
        [start + timedelta(days=rng.randint(0, 900) * bool(row)) for row in range(n)],
    ]
    for values in columns[1:]:
        for row in rng.sample(range(1, n), rng.randint(0, 2)):
            values[row] = None
    named = list(zip(NAMES.get(encoding, ["kind", "cost", "units", "seen"]), columns, strict=True))
    rng.shuffle(named)
    return dict(named)


def random_speller(rng):
    decimal, group = rng.choice([(".", ""), (".", ","), (",", ""), (",", "."), (",", " ")])
    marks = str.maketrans({",": group, ".": decimal})
    money, dates = rng.choice(["{}", "${}", "{} %", "{} EUR"]), rng.choice(DATES)
    gap, brackets = rng.choice(["", "NA", "n/a", "?", "NULL", "-"]), rng.random() < 0.3

    def spell(value):
        if value is None or isinstance(value, str):
            return value or gap
        if isinstance(value, datetime):
            return value.strftime(dates)
        if isinstance(value, int):
            return f"{value:,}".translate(marks)
        text = money.format(f"{abs(value):,.2f}".translate(marks))
        return text if value >= 0 else f"({text})" if brackets else f"-{text}"

    return spell


def write(rng, table, encoding):
    spell, text = random_speller(rng), io.StringIO()
    writer = csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    padding = [""] * rng.randint(0, 2)
    writer.writerows(rng.choice([[], [["Sales report"], []], [["Report", "", "", "", *padding]]]))
    writer.writerow([*table, *padding])
    for row in zip(*table.values(), strict=True):
        writer.writerow([*map(spell, row), *padding])
        writer.writerows([[]] * (rng.random() < 0.03))
    data = text.getvalue().encode(encoding)
    return gzip.compress(data) if rng.random() < 0.2 else data


@pytest.mark.parametrize("seed", range(100))
def test_round_trip(read, seed):
    rng = random.Random(seed)
    encoding = rng.choice(list(LEVELS))
    table = random_table(rng, encoding)
    assert read(write(rng, table, encoding)).values == table
