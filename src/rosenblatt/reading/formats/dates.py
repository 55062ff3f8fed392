"""Dates, with or without a time, as days since 1970."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from rosenblatt.arrays import Floats, Integers
from rosenblatt.model.schema import PACKED, SERIAL, SERIAL_OF_1970
from rosenblatt.reading.formats.missing import without_marks
from rosenblatt.reading.formats.numbers import CLOCK, seconds_of
from rosenblatt.reading.formats.shapes import Parsed, ShapeGroup, by_shape, mask_of

ORDERS = "dmy", "mdy"
USUAL_YEARS = range(1800, 2101)
USUAL_LAST_YEAR = 2068  # As in POSIX.
# With that, these years of two digits lie decades ahead, and are as likely to be years of birth.
_DOUBTFUL_YEARS = range(36, 69)

_DAY, _YEAR = r"(?P<day>99?)(?:st|nd|rd|th|er)?", "(?P<year>9999|99)"
_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DATES = (
    r"(?P<year>9999)[-/.](?P<month>99?)[-/.](?P<day>99?)",  # 2024-02-13
    r"(?P<year>9999) ?[年년] ?(?P<month>99?) ?[月월] ?(?P<day>99?) ?[日일]",
    rf"(?P<first>99?)(?P<mark>[-/])(?P<middle>99?)[-/]{_YEAR}",  # 13/2/24
    r"(?P<first>99?)(?P<mark>\.) ?(?P<middle>99?)\. ?(?P<year>9999)",  # 13.2.2024
    r"(?P<first>99)(?P<mark>\.)(?P<middle>99)\.(?P<year>99)",  # 1.2.24 would be a version.
    rf"{_DAY}\.?[-/ ]?(?:de |of )?{_NAME},?[-/ ]?(?:de )?{_YEAR}",  # 13Feb2024, 13. Februar 2024
    rf"{_NAME}[-/ ]{_DAY}(?:,? |[-/,]){_YEAR}",  # Feb 13, 2024
    rf"(?P<year>9999)[-/ ]{_NAME}[-/ ]{_DAY}",  # 2024-Feb-13
)
_WITHOUT_A_DAY = (
    r"(?P<year>9999)[-/M](?P<month>99)",  # 2024-02
    rf"{_NAME}[-/ ]?(?P<year>9999)",  # Feb 2024
    rf"{_NAME}-(?P<year>99)",  # Feb-24, as a spreadsheet shows it
    rf"(?P<year>9999)[-/ ]{_NAME}",  # 2024 Feb
    r"(?P<year>9999)[- ]?Q(?P<quarter>9)",  # 2024 Q1
)
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
# Hours ahead of UTC. Names that stand for several zones, such as IST, are not read.
_ZONES = {
    "Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_ZONE = (
    rf"(?: ?(?P<zone_name>{'|'.join(_ZONES)}))?"
    r"(?: ?(?P<zone>[-+])(?P<zone_hour>99)(?::?(?P<zone_minute>99))?)?"
)
_TIME = rf"(?:(?:T|:|,? +|,? at ){CLOCK.replace('):', ')[:.]', 1)}{_ZONE})?"
_WITH_A_TIME_INSIDE = (
    rf"(?P<year>9999)(?P<month>99)(?P<day>99)T(?P<hour>99):?(?P<minute>99):?(?P<second>99)?{_ZONE}",
    rf"{_WEEKDAY}{_NAME} +{_DAY} {CLOCK}{_ZONE} (?P<year>9999)",  # Tue Feb 13 15:00:00 2024
)
_STARTS_WITH_A_DATE = re.compile(
    r"(?:9999[-/.]99?[-/.]99?|99?[-/.]99?[-/.]9999)[ T]9\S*(?: \S+){0,2}$"
)
_PATTERNS = [re.compile(_WEEKDAY + date + _TIME) for date in _DATES]
_PATTERNS += map(re.compile, _WITH_A_TIME_INSIDE)
_PATTERNS += map(re.compile, _WITHOUT_A_DAY)

# In English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)


@lru_cache(4096)
def match_date(shape: str) -> re.Match[str] | None:
    for pattern in _PATTERNS:
        found = pattern.fullmatch(shape)
        if found and ("name" not in pattern.groupindex or _month_named(found["name"])):
            return found
    return None


def starts_with_a_date(shape: str) -> bool:
    """So that a time in an unknown form is pointed out, and not taken for words."""
    return bool(_STARTS_WITH_A_DATE.match(shape))


def has_day(found: re.Match[str]) -> bool:
    return not found.re.groupindex.keys().isdisjoint(("day", "first"))


def parse_dates(
    text: pa.Array, missing: frozenset[str], orders: Sequence[str], last_year: int
) -> Parsed:
    """A year of two digits is the latest that is not after `last_year`."""
    text = without_marks(text, missing)
    parsed = Parsed(
        {order: np.full(len(text), np.nan) for order in orders}, mask_of(text.is_valid())
    )
    for group in by_shape(text):
        if found := match_date(group.shape):
            for order, days in parsed.readings.items():
                days[group.rows] = _days(group, found, order, last_year)
            if len(found["year"]) == 2:
                _show_short_years(group, found, parsed)
    for days in parsed.readings.values():
        parsed.unread &= np.isnan(days)
    return parsed


def days_of(numbers: Floats, unit: str | None) -> Floats:
    """The dates that numbers stand for, or NaN. A serial number has five digits, as since 1927."""
    if unit == SERIAL:
        seconds = np.round((numbers - SERIAL_OF_1970) * 86_400, 3)
        return np.where((numbers >= 10**4) & (numbers < 10**5), seconds / 86_400, np.nan)
    assert unit == PACKED
    has_eight_digits = (numbers >= 10**7) & (numbers < 10**8) & (np.floor(numbers) == numbers)
    digits = np.where(has_eight_digits, numbers, 0).astype(np.int64)
    return _day_number(digits // 10_000, digits // 100 % 100, digits % 100)


def are_usual(days: Floats, unit: str) -> bool:
    """Whether all are days that a table is likely to hold. Serial ones start with 1970."""
    first, last = _first_day(12 * (np.array([USUAL_YEARS.start, USUAL_YEARS.stop]) - 1970))
    return bool(((days >= (first if unit == PACKED else 0)) & (days < last)).all())


def _days(group: ShapeGroup, found: re.Match[str], order: str, last_year: int) -> Floats:
    parts = found.groupdict()
    year, month, day = (group.whole(found, name) for name in ("year", "month", "day"))
    if "first" in parts:
        first, middle = group.whole(found, "first"), group.whole(found, "middle")
        fields = dict(zip(order, (first, middle, year), strict=True))
        year, month, day = fields["y"], fields["m"], fields["d"]
    elif "name" in parts:
        month += _month_named(found["name"])
    elif "quarter" in parts:
        month = 3 * group.whole(found, "quarter") - 2
    if len(found["year"]) == 2:
        year = last_year - (last_year - year) % 100
    if not has_day(found):
        day += 1

    seconds = seconds_of(group, found)
    seconds[seconds > 86_400] = np.nan
    ahead = 3600 * group.whole(found, "zone_hour") + 60 * group.whole(found, "zone_minute")
    seconds -= -ahead if parts.get("zone") == "-" else ahead
    seconds -= 3600 * _ZONES.get(parts.get("zone_name") or "", 0)
    return (_day_number(year, month, day) * 86_400 + seconds) / 86_400


def _day_number(year: Integers, month: Integers, day: Integers) -> Floats:
    """Since 1970, or NaN if the calendar has no such day."""
    months = 12 * (year - 1970) + month - 1
    start, end = _first_day(months), _first_day(months + 1)
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(valid, start + day - 1, np.nan)


def _first_day(months: Integers) -> Integers:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _show_short_years(group: ShapeGroup, found: re.Match[str], parsed: Parsed) -> None:
    year = group.whole(found, "year")
    if "first" in found.re.groupindex:
        first = group.whole(found, "first")
        if "ymd" in parsed.readings:
            year = first
        else:
            parsed.short_dates |= {divmod(n, 100) for n in np.unique(100 * first + year).tolist()}
            parsed.show(f"short date {found['mark']}", group.rows)
    parsed.show("century", group.rows[np.isin(year, _DOUBTFUL_YEARS)])


@lru_cache(4096)
def _month_named(name: str) -> int:
    """The month that a whole or shortened name stands for, or 0."""
    letters = unicodedata.normalize("NFKD", name.lower())
    plain = "".join(filter(str.isalpha, letters))
    months = [n for n, names in enumerate(_MONTH_NAMES, 1) if f" {plain}" in f" {names}"]
    return months[0] if len(months) == 1 else 0
