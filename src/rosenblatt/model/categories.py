"""Which value of a category a cell stands for, however it is typed or spelt.

This needs only the standard library, since the export to Python holds a copy of it.
"""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

# Both in lower case. "None" or "-" may be a real category, but never a real number.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "?", "\\n"})
DASHES_AND_DOTS = frozenset({"-", "--", "---", "–", "—", ".", "..", "...", "…"})
MISSING_NUMBER = MISSING | {"none", "nat", "n.a."} | DASHES_AND_DOTS

# What databases take for a Boolean. The first of each is the label of one.
TRUTHS = ("true", "t", "yes", "y", "on", "1"), ("false", "f", "no", "n", "off", "0")
PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d([.]\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?)?")
NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # Full-width forms of ASCII.


class Span(NamedTuple):
    """The numbers, or the seconds since 1970, that stand for a value."""

    low: float
    high: float
    value: str


class Values:
    """A category's known values, of which "" stands for a missing cell and for the `marks`.

    >>> answers, doses = Values(["no", "yes"]), Values(["0.1", "007"])
    >>> [answers.find(cell) for cell in (" YES", True, 0.0, "f", "maybe")]
    ['yes', 'yes', 'no', 'no', None]
    >>> [doses.find(cell) for cell in ("1e-1", 0.10000000149011612, 7)]
    ['0.1', '0.1', '007']
    """

    def __init__(self, values: Iterable[str], marks: frozenset[str] = MISSING) -> None:
        self.values, self.marks = dict.fromkeys(values), marks

    def find(self, cell: Any) -> str | None:
        """By its own spelling, or else by its key, or else as the same number or date."""
        if (text := label(cell)) in self.values or (text := tidy(text, self.marks)) in self.values:
            return text
        its_key = key(label(cell.total_seconds()) if isinstance(cell, timedelta) else text)
        return self.by_key[its_key] if its_key in self.by_key else self.by_size(its_key)

    def by_size(self, text: str) -> str | None:
        for spans, size in (self.numbers, number_in(text)), (self.dates, seconds_in(text)):
            below = bisect_right(spans, size, key=lambda span: span.low)
            if below and size <= spans[below - 1].high:
                return spans[below - 1].value
        return None

    @cached_property
    def by_key(self) -> dict[str, str]:
        keys = {value: key(tidy(value)) for value in self.values}
        found = dict.fromkeys(map(key, sorted(self.marks)), "") if "" in keys else {}
        for value, its_key in reversed(keys.items()):
            if not case_matters(value):
                found[its_key] = value
            if re.fullmatch(r"\d\d:\d\d", value):  # A typed time has its seconds.
                found.setdefault(f"{value}:00", value)
        # Beside other values, "f" or 0 need not mean no. A Boolean still does.
        is_flag = set(keys.values()) <= {"", *TRUTHS[0], *TRUTHS[1]}
        for words in TRUTHS:
            owners = [value for value in keys if keys[value] in words]
            if len({found.get(keys[value], value) for value in owners}) == 1:
                found = dict.fromkeys(words if is_flag else words[:1], owners[0]) | found
        return found

    @cached_property
    def numbers(self) -> list[Span]:
        """A 64-bit whole number may be a code, and is exact. Any other may come as a float32."""
        spans = []
        for text, value in self.by_key.items():
            if math.isfinite(x := number_in(text)):
                slack = 0 if x.is_integer() and abs(x) < 2**63 else abs(x) * 2**-23
                spans.append(Span(x - slack, x + slack, value))
        return without_overlaps(spans)

    @cached_property
    def dates(self) -> list[Span]:
        """To the millisecond, as a spreadsheet has them."""
        moments = [(seconds_in(text), value) for text, value in self.by_key.items()]
        spans = [Span(x - 5e-4, x + 5e-4, value) for x, value in moments if not math.isnan(x)]
        return without_overlaps(spans)


def is_blank(cell: Any, marks: Collection[str] = ("",)) -> bool:
    if isinstance(cell, str):
        return cell.strip().lower() in marks
    # pandas' NA is known by its type's name, so that pandas need not be loaded.
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def label(cell: Any) -> str:
    """A cell as text, with "" for a missing one."""
    if isinstance(cell, str):
        return cell.strip()
    if is_blank(cell):
        return ""
    if type(cell).__name__ in ("bool", "bool_"):
        return str(cell).lower()
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def tidy(text: str, marks: Collection[str] = ()) -> str:
    """With composed accents and single spaces, or "" for one of the `marks`."""
    text = " ".join(unicodedata.normalize("NFC", text).strip("\u200b\ufeff").split())
    return "" if text.lower() in marks else text


def key(text: str) -> str:
    """Give "Spam", "spam" and "spam." one key, and "1", "+1" and "1.0" another. "01" is a code."""
    if not text.isascii():
        text = text.translate(NARROW)
    whole, point, rest = text.removeprefix("+").partition(".")
    if whole.removeprefix("-").isdecimal() and (not point or rest.isdecimal()):
        return whole + (point + rest).rstrip("0").rstrip(".")
    text = text.removesuffix(" 00:00:00")
    stem = text.removesuffix(".")
    return (stem if stem[-1:].isalpha() else text).casefold()


def case_matters(text: str) -> bool:
    """Tell a code such as "Aa" or "AaBb" from a word."""
    text = text.removesuffix(".")
    if text.lower() in ("no", "ok") or text.lower() == text.upper():
        return False
    as_word = text in (text.lower(), text.upper(), text.title())
    return len(text) <= 2 or (len(text) <= 4 and not as_word)


def number_in(text: str) -> float:
    """NaN for other text, and for a code with more digits than a float holds."""
    x = float(text) if PLAIN_NUMBER.fullmatch(text) else math.nan
    return math.nan if text.isdecimal() and f"{x:.0f}" != (text.lstrip("0") or "0") else x


def seconds_in(text: str) -> float:
    """Those since 1970 of an ISO date, which is in UTC if it has no zone. NaN for other text."""
    if not ISO_DATE.fullmatch(text := text.upper()):
        return math.nan
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def without_overlaps(spans: list[Span]) -> list[Span]:
    """In order. Where training kept "07" and "007" apart, 7 is neither."""
    spans = sorted(set(spans))
    shared = {i for i in range(1, len(spans)) if spans[i].low <= spans[i - 1].high}
    return [span for i, span in enumerate(spans) if i not in shared and i + 1 not in shared]
