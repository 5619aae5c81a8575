"""Column names, matched as people type them."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from lineal.tables.notes import listing, quote

# Text copied from the web brings zero-width spaces and direction marks, DOS a final Ctrl-Z, and
# fixed-width exports NULs.
INVISIBLE = "[\x00\x1a\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]"
# polars takes such a name for a pattern that picks columns.
_POLARS_SELECTOR = re.compile(r"\*|\^.*\$")


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", re.sub(INVISIBLE, "", name)).split())


def fold(name: str) -> str:
    """The same key for spellings that differ only in case, spacing or Unicode form."""
    return tidy(unicodedata.normalize("NFKC", name).casefold())


def words_of(name: str) -> list[str]:
    """`customerID` and `customer_id` both give ['customer', 'id']."""
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def by_position(index: int) -> str:
    return f"column_{index + 1}"


def distinct_names(cells: Iterable[str | None]) -> list[str]:
    """A name for every column: its own, numbered if repeated, or else its position."""
    names: dict[str, None] = {}
    for index, cell in enumerate(cells):
        name = tidy(cell or "") or by_position(index)
        while name in names or _POLARS_SELECTOR.fullmatch(name):
            name = f"{name}_{index + 1}"
        names[name] = None
    return list(names)


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """The present spelling of each wanted name that has one. An exact match comes first."""
    asked, exact = dict.fromkeys(wanted), set(present)
    loose = {fold(name): name for name in reversed(present) if name not in asked}
    found = {name: name if name in exact else loose.get(fold(name)) for name in asked}
    return {name: spelling for name, spelling in found.items() if spelling is not None}


def is_position(name: str) -> bool:
    return name in ("first", "last") or name.isdigit()


def find_column(name: str, present: Sequence[str], flag: str) -> str:
    """The column that a flag means, by name, by position from 1, or as `first` or `last`."""
    if found := match_names([name], present):
        return found[name]
    positions = {"first": 0, "last": -1} | {str(i + 1): i for i in range(len(present))}
    if name in positions:
        return present[positions[name]]
    raise ValueError(f"{flag}: there is no column {quote(name)}. {suggestion(name, present)}")


def suggestion(name: str, present: Sequence[str]) -> str:
    folded = {fold(other): other for other in present}
    if nearest := difflib.get_close_matches(fold(name), folded, n=1):
        return f"Did you mean {quote(folded[nearest[0]])}?"
    return f"The columns are {listing(present, 15)}."
