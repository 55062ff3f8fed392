"""The distinct values of a category column, or the words of a text column."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables import values
from rosenblatt.tables.columns import Typed
from rosenblatt.tables.options import MISSING, Kind
from rosenblatt.tables.sql import is_missing
from rosenblatt.tables.table import Table


@dataclass(frozen=True)
class Vocabulary:
    """A column's values in their commonest spelling. "" stands for a missing one."""

    terms: tuple[str, ...]
    counts: tuple[int, ...]
    merged: tuple[tuple[str, str], ...]
    kept_apart: tuple[str, ...]


class Terms:
    """A column's spellings, numbered in DuckDB so that rows reach NumPy as whole numbers."""

    def __init__(self, table: Table, typed: Typed) -> None:
        self.table, self.type = table, f"terms{typed.index}"
        text = table.text(typed.index)
        if typed.column.kind is Kind.TEXT:
            cell = f"CASE WHEN NOT {is_missing(text, MISSING)} THEN {text} END"
            self.term = f"unnest({values.words(cell)})"
        else:
            self.term = f"coalesce({text}, '')"
        self.is_text = typed.column.kind is Kind.TEXT
        table.db.execute(
            f"CREATE OR REPLACE TABLE tally AS SELECT term, count(*) AS n FROM "
            f"(SELECT {self.term} AS term FROM used) GROUP BY ALL ORDER BY term;"
            f"CREATE OR REPLACE TYPE {self.type} AS ENUM (SELECT term FROM tally ORDER BY term)"
        )
        tally = table.db.execute("FROM tally ORDER BY term").fetchall()
        self.spellings: list[str] = [term if self.is_text else _tidy(term) for term, _ in tally]
        self.counts = np.array([n for _, n in tally], dtype=np.int64)

    def codes(self, rows: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the row and the spelling's number for each term in the rows that meet `rows`."""
        if not self.spellings:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        found = self.table.db.execute(
            f"SELECT row, enum_code(term::{self.type})::BIGINT AS code "
            f"FROM (SELECT row, {self.term} AS term FROM used WHERE {rows})"
        ).fetchnumpy()
        return np.asarray(found["row"]), np.asarray(found["code"])

    def codes_in_order(self) -> NDArray[np.int64]:
        """Return the number of each row's spelling, for a column with one term a row."""
        return self.codes("true")[1]

    def vocabulary(self) -> Vocabulary:
        """Merge the spellings that differ only in case, or that are the same number."""
        if self.is_text:
            return Vocabulary(tuple(self.spellings), tuple(self.counts.tolist()), (), ())
        groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for spelling, n in zip(self.spellings, self.counts.tolist(), strict=True):
            groups[_key(spelling)][spelling] += n
        counts: dict[str, int] = {}
        merged: list[tuple[str, str]] = []
        apart: list[str] = []
        for group in groups.values():
            if len(group) > 1 and any(map(_case_matters, group)):
                counts.update(group)
                apart += group
                continue
            usual = max(group, key=group.__getitem__)
            counts[usual] = group.total()
            merged += [(other, usual) for other in group if other != usual]
        terms = tuple(sorted(counts, key=_order))
        return Vocabulary(terms, tuple(counts[t] for t in terms), tuple(merged), tuple(apart))

    def positions(self, terms: Sequence[str]) -> NDArray[np.int64]:
        """Give each spelling its place among `terms`, or -1."""
        exact = {term: i for i, term in enumerate(terms)}
        found = np.array([exact.get(spelling, -1) for spelling in self.spellings], dtype=np.int64)
        if not self.is_text and (found < 0).any():
            alike = {_key(term): i for term, i in exact.items() if not _case_matters(term)}
            for i in np.flatnonzero(found < 0):
                found[i] = alike.get(_key(self.spellings[i]), -1)
        return found


def _tidy(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", cell).strip("\u200b\ufeff").split())
    return "" if text.lower() in MISSING else text


def _key(spelling: str) -> str:
    """Give "Spam" and "spam" one key, and "1", "+1" and "1.0" another. "01" is a code."""
    whole, point, rest = spelling.removeprefix("+").partition(".")
    if whole.removeprefix("-").isdecimal() and (not point or rest.isdecimal()):
        return whole + (point + rest).rstrip("0").rstrip(".")
    return spelling.casefold()


def _case_matters(spelling: str) -> bool:
    """Tell a code such as "Aa" or "AaBb" from a word."""
    if spelling.lower() in ("no", "ok") or spelling.lower() == spelling.upper():
        return False
    as_word = spelling in (spelling.lower(), spelling.upper(), spelling.title())
    return len(spelling) <= 2 or (len(spelling) <= 4 and not as_word)


def _order(term: str) -> tuple[bool, float, str]:
    """Sort numbers by size, then the rest by spelling."""
    if term.lstrip("+-").replace(".", "", 1).isdecimal() and term[1:2] not in ("+", "-"):
        return False, float(term), term
    return True, 0.0, term
