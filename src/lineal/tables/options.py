"""The user's say in how a table is read. Each option is the command-line flag of that name."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal, get_args

Mark = Literal[".", ","]
DateOrder = Literal["day-first", "month-first", "year-first"]
_MARKS: dict[str, Mark] = {"point": ".", "comma": ","}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How a file is spelt. `None` leaves a choice to lineal."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    all_rows: bool = False
    decimal: Literal["point", "comma"] | None = None
    date_order: DateOrder | None = None
    na: Sequence[str] = ()
    not_na: Sequence[str] = ()
    stream: bool = False
    no_stream: bool = False
    scheduler: str | None = None

    @property
    def decimal_mark(self) -> Mark | None:
        return self.decimal and _MARKS[self.decimal]

    def __post_init__(self) -> None:
        if self.decimal not in (None, *_MARKS):
            raise ValueError("--decimal is point or comma.")
        if self.date_order not in (None, *get_args(DateOrder)):
            raise ValueError("--date-order is day-first, month-first or year-first.")
        if (self.header_row or 0) < 0:
            raise ValueError("--header-row counts from 1, with 0 for no header.")
        if self.no_stream and (self.stream or self.scheduler is not None):
            raise ValueError("--no-stream goes with neither --stream nor --scheduler.")
        # An option that repeats also takes one value alone.
        for option in fields(self):
            if option.default == ():
                given = getattr(self, option.name)
                values = [given] if isinstance(given, str | int | float) else given or ()
                object.__setattr__(self, option.name, tuple(map(str, values)))


@dataclass(frozen=True, kw_only=True)
class TableOptions(ReadOptions):
    """What the columns mean."""

    target: str | None = None
    task: Literal["regression", "classification"] | None = None
    positive: str | None = None
    weight: str | None = None
    time: str | None = None
    group: str | None = None
    id: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    date: Sequence[str] = ()
    degree: int = 1
