"""What a caller may settle about a table, and the limits on one."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rosenblatt.model.schema import Kind

MAX_COLUMNS = 10_000
MAX_CLASSES = 1_000
MAX_ROW_BYTES = 2_000_000
MAX_TERMS = 5_000_000
MAX_WORKBOOK_BYTES = 500_000_000
MAX_SHEET_CELLS = 20_000_000
LARGEST = 1e150  # Its square is still finite.

# What a spreadsheet shows where a formula failed, under fastexcel's names.
SHEET_ERRORS = {
    "Div0": "#DIV/0!",
    "NA": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
    "Value": "#VALUE!",
}


KIND_CHOICES = tuple(kind for kind in Kind if kind is not Kind.SPARSE)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"The table has more than the limit of {MAX_COLUMNS:,} columns.")


@dataclass(frozen=True)
class Request:
    """What a caller asks of a table that it will fit. Columns go by name, or by number from 1."""

    target: str | int | None = None
    ignore: Sequence[str | int] = ()
    kinds: Mapping[str, str] | None = None
    classifies: bool | None = None
    """Whether the target holds classes. With None, its cells decide."""
    single_precision: bool = False
    """Whether that will do for rows that do not fit in memory, if the target holds classes."""
    choose_target: Callable[[Any, list[int]], int] | None = None
    """In place of the last column. It is given the `Heading`, and the places of the numbers."""


@dataclass(frozen=True)
class ReadOptions:
    """Answers to what a file may leave open. `None` lets the file decide.

    `header` says whether the first row holds names, and `skip` how many lines stand above the
    table. `separator` is one character, "tab" or "space". `decimal` is "." or ",". `dates` is
    "dmy", "mdy" or "ymd". `encoding` is any that Python knows. `sheet` is the name of a workbook's
    sheet, or its number from 1. `missing` holds more marks for a missing cell. `totals` is "keep"
    or "drop", for rows with such a label. `last_year` is the latest that two digits can stand for.
    """

    header: bool | None = None
    skip: int | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str = "utf-8"
    sheet: str | int | None = None
    missing: Sequence[str] = ()
    totals: str | None = None
    last_year: int | None = None

    @cached_property
    def marks(self) -> frozenset[str]:
        """Those of `missing`, as cells are compared with them."""
        return frozenset(mark.strip().lower() for mark in self.missing)

    def __post_init__(self) -> None:
        marks = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, marks or ())))
        if self.totals not in (None, "keep", "drop"):
            raise ValueError("--totals takes 'keep' or 'drop'.")
        if self.last_year is not None and not 100 <= self.last_year <= 9999:
            raise ValueError("--last-year takes a whole year, such as 2030.")
        if self.skip is not None and self.skip < 0:
            raise ValueError("--skip takes a number of lines, 0 or more.")
        if self.separator not in (None, "tab", "space") and len(str(self.separator)) != 1:
            raise ValueError("--separator takes one character, 'tab' or 'space'.")
        if self.separator in ('"', "\n", "\r", "\0"):
            raise ValueError("--separator cannot be a quote or the end of a line.")
        if self.decimal not in (None, ".", ","):
            raise ValueError("--decimal takes '.' or ','.")
        if self.dates not in (None, "dmy", "mdy", "ymd"):
            raise ValueError("--dates takes 'dmy' (day first), 'mdy' (month first) or 'ymd'.")
        try:
            codecs.lookup(self.encoding)
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(
                f"--encoding {self.encoding!r} is not known. Common ones are cp1252 and utf-16."
            ) from None
