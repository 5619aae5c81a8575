"""Numbers as people write them: `1.234,5`, `$1,250`, `(12)`, `12 %`, `3 kg`."""

import re

import polars as pl

from lineal.tables.names import INVISIBLE
from lineal.tables.options import Mark
from lineal.tables.values.cells import per_distinct

# CP949 and CP932 save the won and yen signs as a backslash.
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|\\|USD|EUR|GBP|KRW|JPY|CHF|CNY|INR"
_UNIT = r"[\p{L}\p{Sc}%‰°][\p{L}\p{Sc}%°/.]{0,7}[23]?"
_PARTS = (
    rf"^(?<open>\()?(?<sign>[+-])? ?(?<prefix>{_CURRENCY})? ?(?<inner>[+(-])?"
    r"(?<digits>[0-9](?:[0-9.,' ]*[0-9])?\.?|[.,][0-9]+)(?<exponent>[eE][+-]?[0-9]+)?"
    rf" ?(?<suffix>{_UNIT})?(?<close>[)-])?$"
)
# Beside bare numbers these change the size, so they cannot be set aside as a unit.
_MULTIPLIERS = r"(?i)^(k|m|b|mn|bn|mio|thousand|million|billion|[천만억조].*)$"
OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}


def parse_numbers(cells: pl.Series, decimal: Mark, unit: str = "") -> pl.Series:
    """Each cell's value, or null where it is no finite number in this convention and unit."""
    bare = cells
    if decimal == ",":
        bare = cells.str.replace_many([",", "."], [".", ","])
    values = bare.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        values = values.fill_null(bare.str.strip_chars().cast(pl.Float64, strict=False))
        rows = (values.is_null() & cells.is_not_null()).arg_true()
        dressed = per_distinct(cells.gather(rows), lambda rest: _undress(rest, decimal, unit))
        values = values.scatter(rows, dressed)
    return finite(values)


def finite(values: pl.Series) -> pl.Series:
    usable = values.is_finite()
    return values if usable.all() else values.set(~usable, None)


def looks_numeric(cells: pl.Series) -> pl.Series:
    """Whether each cell has the shape of a number, in any convention and with any unit."""
    return _normalised(cells).str.contains(_PARTS)


def common_unit(sample: pl.Series) -> str:
    """The currency of these cells, or the unit that most of them carry, or ''."""
    if not sample.cast(pl.Float64, strict=False).has_nulls():
        return ""
    parts = _parts(sample).drop_nulls("digits")
    units = parts["unit"].drop_nulls()
    if units.is_empty():
        return ""
    unit = units.mode().sort().head(1)
    share = (units == unit).sum() / parts.height
    needed = 1.0 if unit.str.contains(_MULTIPLIERS)[0] else 0.5
    return str(unit[0]) if share >= needed or is_currency(unit[0]) else ""


def is_currency(unit: str) -> bool:
    return bool(pl.Series([unit]).str.contains(_CURRENCY)[0])


def proven_mark(cells: pl.Series) -> Mark | None:
    """The decimal mark that the cells prove, as `2,5` does and `1,250` does not."""
    first = "\n".join(cell for cell in cells.head(50).to_list() if cell)
    votes: dict[Mark, float] = {mark: len(re.findall(_proof(mark), first)) for mark in OTHER_MARK}
    if not any(votes.values()):
        votes = {mark: float(cells.str.contains(_proof(mark)).sum()) for mark in OTHER_MARK}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def doubtful_cells(cells: pl.Series) -> pl.Series:
    """The cells whose value depends on the decimal mark, where no mark is proven."""
    return cells.filter(cells.str.contains(r"\d[.,]\d"))


def mark_by_trailing_zeros(cells: pl.Series) -> Mark | None:
    """`980` beside `1,250` shows thousands: a writer who omits `,000` would omit that zero too."""
    if cells.str.contains(r"^\D*\d+\D*$").any():
        for mark, other in OTHER_MARK.items():
            if cells.str.contains(rf"\{other}\d\d0").any():
                return mark
    return None


def _proof(mark: Mark) -> str:
    point, group = f"\\{mark}", f"\\{OTHER_MARK[mark]}"
    not_a_group = rf"{point}(\d\d?(\D|$)|\d{{4}}|\d+[eE][+-]?\d)"
    not_a_lead = rf"(^|[^\w.,])0?{point}\d|(\d{{4}}|\d[ '\xa0]\d{{3}}){point}\d"
    return rf"{not_a_group}|{not_a_lead}|{group}\d{{3}}[.,]\d"


def _normalised(cells: pl.Series) -> pl.Series:
    text = cells.str.replace_all(INVISIBLE, "").str.normalize("NFKC").str.strip_chars()
    text = text.str.replace(rf"^({_CURRENCY}) *-$", "${1}0")  # the accounting format's zero
    return text.str.replace_many(["−", "–", "\u2019"], ["-", "-", "'"])


def _parts(cells: pl.Series) -> pl.DataFrame:
    parts = _normalised(cells).str.extract_groups(_PARTS).struct.unnest()
    return parts.with_columns(unit=pl.coalesce("suffix", "prefix"))


def _undress(cells: pl.Series, decimal: Mark, unit: str) -> pl.Series:
    point, group = f"\\{decimal}", f"[{OTHER_MARK[decimal]}' ]"
    # Groups of two are Indian lakhs and crores.
    grouped = rf"^(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})({point}\d*)?$"
    digits = pl.col("digits").str.replace_all(group, "").str.replace(",", ".")
    size = (digits + pl.col("exponent").fill_null("")).cast(pl.Float64, strict=False)
    signs = pl.concat_str("open", "sign", "inner", "close", ignore_nulls=True)
    valid = pl.col("digits").str.contains(grouped) & (pl.col("unit").fill_null(unit) == unit)
    value = (
        pl.when(valid & signs.is_in(["", "+"]))
        .then(size)
        .when(valid & signs.is_in(["-", "()"]))
        .then(-size)
    )
    return _parts(cells).select(value).to_series()
