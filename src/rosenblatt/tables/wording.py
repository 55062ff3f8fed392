"""Small pieces of the sentences in messages and reports."""

from collections.abc import Sequence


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
