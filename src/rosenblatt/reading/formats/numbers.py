"""Numbers, with either decimal mark and any sign or unit; and times, as seconds."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rosenblatt.arrays import Booleans, Floats, Integers
from rosenblatt.reading.formats.missing import without_marks, without_usual_marks
from rosenblatt.reading.formats.shapes import (
    Parsed,
    ShapeGroup,
    as_floats,
    by_shape,
    bytes_of,
    floats_of,
    mask_of,
    translated,
)

MARKS = ".", ","
TIME = "a time"  # The unit of seconds that were written as a time.
MINUTES = "minutes and seconds"

_GAP = "[ '’\u00a0\u202f\u2009]"
_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|BRL|SEK|NOK|DKK|PLN|Rs\\.?|kr\\.?|zł"
_CURRENCY = f"(?:[A-Z]{{0,2}}[$¢-¥฿₠-⃀￥]|{_CODES})"
_MINUS = "[-−–]"
_AMOUNT = re.compile(
    rf"(?:\+|{_MINUS})?(?:(?P<before>{_CURRENCY}){_GAP}*+{_MINUS}?)?"
    rf"(?P<bracket>\()?(?:(?P<inside>{_CURRENCY}){_GAP}*+)?"
    rf"(?P<digits>[.,]?9(?:[9.,]|{_GAP}(?=9))*+)(?:[eEdD](?P<power>[-+]?9{{1,4}}))?"
    rf"(?:{_GAP}?(?P<after>%|{_CURRENCY}))?(?(bracket)\))"
    # A ledger's sign. With one digit, 2- is likelier a grade, and 12,- is a German price.
    rf"(?:(?P<debit>(?<=99){_MINUS}|{_GAP}?D[Rr]\.?)|(?P<credit>{_GAP}?C[Rr]\.?))?"
)
# A thousands mark counts only between groups of three digits, so that 1,5 is never 15. India puts
# two digits in the groups above the first.
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>9*|(?P<grouped>9{{1,3}}(?:(?:[{other}]|{_GAP})999)+"
        rf"|99?(?:[{other}]99)+[{other}]999))(?:[{mark}](?P<fraction>9*))?"
    )
    for mark, other in (".,", ",.")
}
_SECONDS = r"(?P<second>99)(?:[.,](?P<fraction>9{1,12}))?"
CLOCK = rf"(?P<hour>9{{1,6}}):(?P<minute>99)(?::{_SECONDS})?(?:\s?(?P<half>[AaPp])\.?[Mm]\.?)?"
_TIMES = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<minus>-)?{CLOCK}",  # 06:15, 26:01:05.5, 3:00 PM
        r"(?P<minute>99?):(?P<second>99)[.,](?P<fraction>9{1,12})",  # 1:59.25
        rf"(?P<back>-)?(?P<day>9{{1,6}}) days?(?:,? \+?{CLOCK})?",  # As Python and pandas write.
    )
]
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_FIRST_TRIED = 32  # Cells. Arrow is slow to refuse a column in which all cells are wrong.


@lru_cache(4096)
def is_number(shape: str) -> bool:
    if found := _AMOUNT.fullmatch(shape):
        return any(pattern.fullmatch(found["digits"]) for pattern in _DIGITS.values())
    return any(pattern.fullmatch(shape) for pattern in _TIMES)


def parse_numbers(text: pa.Array, missing: frozenset[str], expected: str) -> Parsed:
    """Arrow reads a column of bare numbers by itself. Any other goes by its shapes."""
    if bare := _bare(text, expected) or _bare(without_usual_marks(text), expected):
        return bare
    text = without_marks(text, missing)
    if bare := _bare(text, expected):
        return bare
    parsed = Parsed({mark: np.full(len(text), np.nan) for mark in MARKS}, mask_of(text.is_valid()))
    for group in by_shape(text):
        if found := _AMOUNT.fullmatch(group.shape):
            _read_amounts(group, found, parsed)
        elif found := next(filter(None, (time.fullmatch(group.shape) for time in _TIMES)), None):
            _read_times(group, found, parsed)
    parsed.unread &= np.isnan(parsed.readings["."]) & np.isnan(parsed.readings[","])
    return parsed


def _bare(text: pa.Array, expected: str) -> Parsed | None:
    first = text[:_FIRST_TRIED]
    for mark, other in (".,", ",.") if expected == "." else (",.", ".,"):
        try:
            first_values, values = (_with_mark(some, mark) for some in (first, text))
        except pa.ArrowInvalid:
            continue
        parsed = Parsed({mark: values}, np.zeros(len(text), bool), {"unit ": np.abs(values) > 0})
        against = np.isnan(_with_other_mark(first, first_values, mark)) & ~np.isnan(first_values)
        if mark == expected and against.any():  # Then no other cell can leave a doubt.
            parsed.show(f"not {other}", np.flatnonzero(against))
        else:
            parsed.readings[other] = _with_other_mark(text, values, mark)
        return parsed
    return None


def _with_mark(text: pa.Array, mark: str) -> Floats:
    return floats_of(text if mark == "." else translated(text, _SWAP_MARKS))


def _with_other_mark(text: pa.Array, values: Floats, mark: str) -> Floats:
    """If the point is no decimal mark, 12 is the same, 1.234 is 1234, and 1.5 is no number."""
    if mark.encode() not in bytes(bytes_of(text)):
        return values
    place = pc.find_substring(text, mark).fill_null(-1).to_numpy()
    has_three_places = pc.binary_length(text).fill_null(0).to_numpy() == place + 4
    is_grouped = has_three_places & (np.abs(values) >= 1) & (np.abs(values) < 1000)
    thousands = np.round(1000 * np.where(is_grouped, values, np.nan))
    return np.where(place < 0, values, thousands)


def _read_amounts(group: ShapeGroup, found: re.Match[str], parsed: Parsed) -> None:
    unit = "".join(found[place] or "" for place in ("before", "inside", "after"))
    has_minus = re.search(_MINUS, group.shape[: found.start("digits")])
    is_negative = has_minus or found["bracket"] or found["debit"]
    if found.lastgroup in ("debit", "credit"):
        parsed.show(found.lastgroup, group.rows)
    power = group.whole(found, "power") * (-1 if "-" in (found["power"] or "") else 1)
    power -= 2 * unit.endswith("%")  # Dividing by 100 would round a second time.
    exponent = _exponent(power)
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(group.shape, *found.span("digits")):
            whole = group.digits(digits, "whole")
            fraction = group.digits(digits, "fraction") if digits["fraction"] else ""
            values = as_floats("-0" if is_negative else "0", whole, ".", fraction, "e", exponent)
            if digits["grouped"]:  # No number starts 0,125 and means 125.
                values = np.where(whole[:, 0] == ord("0"), np.nan, values)
            parsed.readings[mark][group.rows] = values
            parsed.show(f"unit {unit}", group.rows[np.abs(values) > 0])


def _exponent(power: Integers) -> NDArray[np.uint8]:
    """As bytes: a sign and four digits."""
    sign = np.where(power < 0, ord("-"), ord("+"))
    digits = np.minimum(np.abs(power), 9999)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")
    return np.column_stack([sign, digits]).astype(np.uint8)


def _read_times(group: ShapeGroup, found: re.Match[str], parsed: Parsed) -> None:
    parts = found.groupdict()
    days = group.whole(found, "day") * (-1 if parts.get("back") else 1)
    seconds = seconds_of(group, found) * (-1 if parts.get("minus") else 1)
    for values in parsed.readings.values():
        values[group.rows] = 86_400 * days + seconds
    is_in_minutes = "hour" not in parts  # Elsewhere the same two parts would be hours and minutes.
    parsed.show(f"unit {MINUTES if is_in_minutes else TIME}", group.rows)
    if parts.get("hour") and parts["second"]:
        parsed.show("three parts", group.rows)
    elif parts.get("hour") and not parts["half"]:
        parsed.show("two parts", group.rows)
        parsed.show("two long parts", group.rows[group.whole(found, "hour") > 24])


def seconds_of(group: ShapeGroup, found: re.Match[str]) -> Floats:
    """The time in a match of `CLOCK`, or NaN where it is none."""
    hour, minute, second = (group.whole(found, name) for name in ("hour", "minute", "second"))
    parts = found.groupdict()
    valid: Booleans = (second <= 60) & ((minute < 60) | (not parts.get("hour")))
    if half := parts.get("half"):
        valid &= hour <= 12
        hour = hour % 12 + 12 * (half in "Pp")
    fraction = group.whole(found, "fraction") / 10 ** len(parts.get("fraction") or "")
    return np.where(valid, 3600 * hour + 60 * minute + second + fraction, np.nan)
