"""SQL that turns a cell's text into a number or a count of days, or NULL if it is neither."""

from rosenblatt.reading.sources.sql import literal, literals, trimmed

_GAP = "[ '’\u00a0\u202f\u2009]"
_CURRENCY = r"\p{Sc}"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_NAMED_MONTHS = ("%d/%b/%y", "%d/%b/%Y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y")
_MONTH = "[A-Za-zÀ-ӿ]{3,9}"  # Latin, Greek and Cyrillic. All of \pL is slow to compile.
_NAMED = rf"(?:\d{{1,2}}[- ]{_MONTH}\.?[- ]\d{{2,4}}|{_MONTH}\.? \d{{1,2}},? \d{{4}})"
_DAY_AND_MONTH = r"(?:\d{1,2}[-/]\d{1,2}[-/]\d\d(?:\d\d)?|\d{1,2}\.\d{1,2}\.\d{4}|\d\d\.\d\d\.\d\d)"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
_DATE = f"{_YEAR_FIRST}|{_DAY_AND_MONTH}|{_NAMED}"


def number(text: str, decimal: str) -> str:
    """Read 1,234.5 or 1.234,5, with a currency sign or as a percentage.

    A thousands mark counts only between groups of three digits, so that "1,5" is never 15.
    """
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = (
        rf"\d+|[1-9]\d{{0,2}}(?:(?:{group}|{_GAP})\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    )
    digits = rf"(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    pattern = (
        rf"(?:[-+−]?(?:{_CURRENCY}{_GAP}?)?|{_CURRENCY}-){digits}(?:{_GAP}?(?:%|{_CURRENCY}))?"
    )
    bare = f"regexp_replace({text}, {literal(f'{group}|{_GAP}|%|{_CURRENCY}')}, '', 'g')"
    value = (
        f"translate({bare}, ',−', '.-') || CASE WHEN contains({text}, '%') THEN 'e-2' ELSE '' END"
    )
    return (
        f"CASE WHEN regexp_full_match({trimmed(text)}, {literal(pattern)}) "
        f"THEN try_cast({value} AS DOUBLE) END"
    )


def currency(text: str) -> str:
    return f"nullif(regexp_extract({text}, {literal(_CURRENCY)}), '')"


def has_unit(text: str) -> str:
    return f"regexp_full_match({text}, {literal(r'[-+<>~(]? ?[0-9][0-9.,]* ?[^0-9]{1,8}')})"


def looks_like_date(text: str) -> str:
    return f"regexp_full_match({text}, {literal(f'(?:{_DATE})(?:[ T].*)?')})"


def days(text: str, order: str) -> str:
    """Count days from 1970. `order` is "dmy" or "mdy", for dates that leave it open."""
    cell = trimmed(text)
    date = f"regexp_extract({cell}, {literal(f'^(?:{_DATE})')})"
    tidy = f"regexp_replace({date}, '[-/., ]+', '/', 'g') || substr({cell}, length({date}) + 1)"
    first = "%d/%m" if order == "dmy" else "%m/%d"
    dates = (f"{first}/%y", f"{first}/%Y", *_NAMED_MONTHS)
    formats = literals(date + time for date in dates for time in _TIMES)
    return (
        # A bare ISO date is the usual one in large files, and needs no tidying.
        f"epoch(CASE WHEN {text} LIKE '____-__-__' AND try_cast({text} AS DATE) IS NOT NULL "
        f"THEN try_cast({text} AS DATE)::TIMESTAMP "
        f"WHEN regexp_matches({cell}, {literal('^' + _YEAR_FIRST)}) "
        f"THEN try_cast(replace({date}, '.', '-') || regexp_replace(substr({cell}, "
        f"length({date}) + 1), '^([ T]\\d\\d?:\\d\\d)$', '\\1:00') AS TIMESTAMPTZ)::TIMESTAMP "
        f"ELSE try_strptime({tidy}, {formats}) END) / 86400"
    )


def words(text: str) -> str:
    """List a cell's distinct words, in lower case."""
    pattern = literal(rf"[\pL\pM\pN]+|{_CURRENCY}")
    return f"list_distinct(regexp_extract_all(lower(nfc_normalize({text})), {pattern}))"
