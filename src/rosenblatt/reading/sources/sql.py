"""The only ways in which text enters a query. Columns are always called c0, c1, …"""

import glob
from collections.abc import Iterable
from pathlib import Path


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return "[" + ", ".join(map(literal, texts)) + "]"


def path_literal(path: Path) -> str:
    """Name one file, though DuckDB takes a path for a pattern."""
    return literal(glob.escape(str(path.absolute())))


def trimmed(text: str) -> str:
    """Strip the spaces from an expression, the no-break ones too."""
    return f"trim({text}, ' \t\n\u00a0\u202f\u200b\ufeff')"


def is_missing(text: str, marks: Iterable[str]) -> str:
    return f"coalesce(list_contains({literals(marks)}, lower({trimmed(text)})), true)"
