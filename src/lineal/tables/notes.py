"""What was decided on the user's behalf, and what they should know."""

from collections.abc import Sequence

from msgspec import Struct, field


class Decision(Struct, frozen=True):
    """One guess, the columns that it concerns and the flag that overrides it."""

    text: str
    flag: str = ""
    columns: tuple[str, ...] = ()


class Notes(Struct):
    """Collects decisions and warnings as a job goes along."""

    decisions: list[Decision] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def decide(self, text: str, flag: str = "", column: str | None = None) -> None:
        self.decisions.append(Decision(text, flag, () if column is None else (column,)))

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def merged_decisions(self) -> list[Decision]:
        """The decisions, with one entry for all the columns that were treated alike."""
        columns: dict[tuple[str, str], list[str]] = {}
        for decision in self.decisions:
            columns.setdefault((decision.text, decision.flag), []).extend(decision.columns)
        return [Decision(text, flag, tuple(names)) for (text, flag), names in columns.items()]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(value: object) -> str:
    """A user's value, short enough to stand in a message."""
    text = str(value)
    return repr(text if len(text) <= 50 else text[:49] + "…")


def listing(values: Sequence[object], most: int = 6) -> str:
    shown = ", ".join(map(quote, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
