"""Small pieces of the sentences in messages and reports."""

from collections.abc import Sequence
from datetime import date, timedelta
from math import floor, isfinite, log10

_LARGEST_WRITTEN_OUT = 1e12  # Beyond this, an exponent is easier to read than the zeros.
_TWO_DIGITS_BELOW = 3.55  # An error whose first digits are lower keeps two of them.
_MOST_DIGITS = 12


def counted(n: int, noun: str, plural: str | None = None) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def quoted(text: str) -> str:
    """Quote a user's text, cut to a length that suits a message."""
    return repr(text if len(text) <= 60 else text[:59] + "…")


def listed(texts: Sequence[str], most: int = 5) -> str:
    """Quote the first few texts and count the rest."""
    shown = ", ".join(quoted(str(text)) for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def r_squared_text(score: float) -> str:
    """Show enough nines that only a perfect score reads as 1."""
    if score < -100:
        return figure(score, 2)
    texts = (f"{score:.{places}f}" for places in range(4, 13))
    return next((text for text in texts if float(text) < 1), "1.0000")


def percent(share: float) -> str:
    return f"{figure(100 * share, 3)}%"


def figure(number: float, digits: int = 4) -> str:
    """Round to so many significant digits, as people write numbers: 40,490 and 0.0312."""
    text = f"{number:.{digits}g}"
    if 1_000 <= abs(rounded := float(text)) < _LARGEST_WRITTEN_OUT:
        return f"{rounded:,}".removesuffix(".0")
    return f"{rounded:g}" if "e+" in text and abs(rounded) < 1_000 else text


def cell_text(number: float, *, as_date: bool) -> str:
    """Show a number from a column. A date counts the days since 1970."""
    if as_date:
        return str(date(1970, 1, 1) + timedelta(number))
    # Four digits may be a year, which takes no thousands mark.
    return figure(number, 6) if abs(number) >= 10_000 else f"{number:z.6g}"


def with_error(value: float, error: float | None) -> str:
    """A value, rounded to its error.

    >>> with_error(0.06412, 0.00828), with_error(212.68, 6.95), with_error(3.1416e-7, 1.2e-9)
    ('0.064 ± 0.008', '213 ± 7', '(3.142 ± 0.012)e-7')
    >>> with_error(0.002093, 0.00003)
    '0.002093 ± 0.000030'
    """
    if error is None or not isfinite(error):
        return f"{value:.6g} (not determined)"
    if error <= abs(value) * 10.0**-_MOST_DIGITS:
        return f"{value:.{_MOST_DIGITS}g}"
    if power := _power_of_ten(value, error):
        return f"({with_error(value / 10.0**power, error / 10.0**power)})e{power}"
    return f"{_to_decimals(value, error)} ± {_to_decimals(error, error)}"


def to_its_error(value: float, error: float) -> str:
    if error <= abs(value) * 10.0**-_MOST_DIGITS:
        return f"{value:.{_MOST_DIGITS}g}"
    if power := _power_of_ten(value, error):
        return f"{to_its_error(value / 10.0**power, error / 10.0**power)}e{power}"
    return _to_decimals(value, error)


def interval_text(low: float | None, high: float | None, error: float | None) -> str:
    """Nothing, if the number is exact or is not determined."""
    if low is None or high is None or not error or not all(map(isfinite, (low, high, error))):
        return ""
    ends = to_its_error(low, error), to_its_error(high, error)
    return "" if ends[0] == ends[1] else f"95% interval {ends[0]} to {ends[1]}"


def _to_decimals(value: float, error: float) -> str:
    first = floor(log10(error))
    places = -first + (error / 10.0**first < _TWO_DIGITS_BELOW)
    return f"{round(value, places) + 0:,.{max(places, 0)}f}"


def _power_of_ten(value: float, error: float) -> int:
    """0 for a number that is easier to read without one."""
    power = floor(log10(max(abs(value), error)))
    return 0 if -4 <= power < 7 else power
