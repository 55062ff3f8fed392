"""Small pieces of the sentences in messages and reports."""

from collections.abc import Sequence
from datetime import date, timedelta

_LARGEST_WRITTEN_OUT = 1e12  # Beyond this, an exponent is easier to read than the zeros.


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
    return figure(number, 6) if abs(number) >= 10_000 else f"{number:.6g}"
