"""Which character stands between the cells of a text file."""

import re
from collections import Counter

from lineal.tables.files.aligned import is_aligned

NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
NONE = "\x1f"  # for a file of one column
_QUOTED = re.compile(r'(?<![^,;\t| \n])"[^"]*"(?![^,;\t| \n])')


def by_name(given: str) -> str:
    separator = {name: char for char, name in NAMES.items()}.get(given, given).replace("\\t", "\t")
    if len(separator.encode()) != 1 or separator in '"\n':
        raise ValueError(f"--separator takes one character or a name such as tab: {given!r}")
    return separator


def find(lines: list[str]) -> str:
    """Judge by the first lines of a file, whose later half is clear of any titles."""
    lines = [line for line in lines if line.strip()]
    bare = _QUOTED.sub("q", "\n".join(lines)).split("\n")
    body = bare[len(bare) // 2 :]
    common = [char for char in ",;|\t" if sum(char in line for line in body) > len(body) / 2]
    if _are_mere_marks(common, bare, body) and is_aligned(body):
        return " "
    # A separator comes as often in the header as in the rows, which a decimal comma does not.
    evenness = {char: _lines_with_usual_count(char, bare) for char in common}
    best = [char for char in common if evenness[char] == max(evenness.values())]
    if len(best) < 2 or "\t" in best:
        return best[-1] if best else NONE
    from clevercsv import Detector  # slow to import, and seldom needed

    sample = "\n".join(line[:2_000] for line in lines[-30:])
    dialect = Detector().detect(sample, delimiters=best)
    return str(dialect.delimiter) if dialect and dialect.delimiter else best[-1]


def _lines_with_usual_count(char: str, lines: list[str]) -> int:
    return Counter(line.count(char) for line in lines if char in line).most_common(1)[0][1]


def _are_mere_marks(common: list[str], lines: list[str], body: list[str]) -> bool:
    """Whether the commas only stand within numbers, or the tabs among columns set off by spaces."""
    if common == [","]:
        return "," not in lines[0] and not any(re.search(r"\D,|,\D", line) for line in body)
    if common == ["\t"]:
        return all(re.search(r"\d  +[-\d]", line) for line in body)
    return not common
