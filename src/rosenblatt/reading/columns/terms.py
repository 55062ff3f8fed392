"""The distinct values of a category column, the words of a text column, or LIBSVM's indices."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.reading.columns import values
from rosenblatt.reading.options import MISSING, Kind
from rosenblatt.reading.rows import Recoding, Renumbering
from rosenblatt.reading.schema import Schema
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.sql import is_missing

_MOST_COMPARED = 10_000
_MARKUP = re.compile(r"</?\w+>|&\w+;|\x1b\[[\d;]*m")  # HTML, and a terminal's colours.
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # Full-width forms of ASCII.


@dataclass(frozen=True)
class Vocabulary:
    """A column's values in their commonest spelling. "" stands for a missing one."""

    terms: tuple[str, ...]
    counts: tuple[int, ...]
    merged: tuple[tuple[str, str], ...]
    kept_apart: tuple[str, ...]


def read_terms(
    chunk: Chunk, j: int, kind: Kind, rows: NDArray[np.int64]
) -> tuple[list[Any], sparse.csr_array]:
    """Return a column's spellings, and a matrix of which of them each of the used `rows` holds."""
    if kind is Kind.SPARSE:
        X = chunk.matrix[rows]
        indices, codes = np.unique(X.indices, return_inverse=True)
        shape = len(rows), len(indices)
        return indices.tolist(), sparse.csr_array((X.data, codes, X.indptr), shape=shape)
    text = chunk.text(j)
    if kind is Kind.CATEGORY:
        cells = f"(SELECT row, coalesce({text}, '') AS term FROM {chunk.only(j)})"
    else:
        words = values.words(f"CASE WHEN NOT {is_missing(text, MISSING)} THEN {text} END")
        chunk.db.execute(
            f"CREATE OR REPLACE TEMP TABLE words AS SELECT row, unnest({words}) AS term FROM used"
        )
        cells = "words"
    # A join numbers the spellings ten times as fast as an ENUM does.
    chunk.db.execute(
        f"CREATE OR REPLACE TEMP TABLE spellings AS SELECT DISTINCT term FROM {cells} ORDER BY term"
    )
    spellings = chunk.db.sql("FROM spellings").fetchnumpy()["term"].tolist()
    found = chunk.db.sql(
        f"SELECT row::INTEGER AS row, spellings.rowid::INTEGER AS code FROM {cells} "
        "JOIN spellings USING (term)"
    ).fetchnumpy()
    at = found["row"], found["code"]
    held = sparse.csr_array((np.ones(len(at[0])), at), (chunk.n_read, len(spellings)))
    return spellings, held if len(rows) == chunk.n_read else held[rows]


def vocabulary(kind: Kind, tally: Mapping[Any, int]) -> Vocabulary:
    """Merge the spellings that differ only in case, or that are the same number."""
    if kind is not Kind.CATEGORY:
        ordered = sorted(tally)
        return Vocabulary(tuple(map(str, ordered)), tuple(tally[t] for t in ordered), (), ())
    counts: Counter[str] = Counter()
    for spelling in sorted(tally):
        counts[tidy(spelling)] += tally[spelling]
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for spelling in counts:
        groups[_key(spelling)].append(spelling)
    merged: list[tuple[str, str]] = []
    apart: list[str] = []
    for group in (group for group in groups.values() if len(group) > 1):
        if any(map(_case_matters, group)):
            apart += group
            continue
        usual = max(group, key=counts.__getitem__)
        merged += [(other, usual) for other in group if other != usual]
        counts[usual] = sum(counts.pop(spelling) for spelling in group)
    terms = tuple(sorted(counts, key=_order))
    if len(terms) <= _MOST_COMPARED:
        apart = list(dict.fromkeys(apart + _look_alikes(terms)))
    return Vocabulary(terms, tuple(counts[t] for t in terms), tuple(merged), tuple(apart))


class Lookup:
    """Finds spellings among the terms that are known for a column."""

    def __init__(self, kind: Kind, terms: Collection[Any]) -> None:
        self.kind, self.size = kind, len(terms)
        self._exact = {str(term): i for i, term in enumerate(terms)}

    @cached_property
    def _alike(self) -> dict[str, int]:
        return {_key(term): i for term, i in self._exact.items() if not _case_matters(term)}

    def renumbering(self, spellings: Sequence[Any]) -> Renumbering:
        """Give each spelling its place among the terms, or -1."""
        found = np.array([self._exact.get(str(s), -1) for s in spellings], dtype=np.int32)
        if self.kind is Kind.CATEGORY:
            for i in np.flatnonzero(found < 0).tolist():
                spelling = tidy(spellings[i])
                found[i] = self._exact.get(spelling, self._alike.get(_key(spelling), -1))
        return Renumbering(found, self.size)


class Glossary:
    """Finds spellings among the values of a schema's columns."""

    def __init__(self, schema: Schema) -> None:
        self._numbers = range(len(schema.numbers))
        self._categories = [Lookup(column.kind, column.values) for column in schema.categories]
        self._texts = [Lookup(column.kind, column.values) for column in schema.texts]
        self._classes = Lookup(Kind.CATEGORY, schema.target.values)

    def recoding(
        self, categories: Sequence[list[str]], texts: Sequence[list[Any]], labels: list[str]
    ) -> Recoding:
        """From rows whose codes, words and classes are places among these spellings."""
        return Recoding(
            self._numbers,
            dict(enumerate(map(Lookup.renumbering, self._categories, categories))),
            dict(enumerate(map(Lookup.renumbering, self._texts, texts))),
            self._classes.renumbering(labels) if labels else None,
        )


def tidy(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", cell).strip("\u200b\ufeff").split())
    return "" if text.lower() in MISSING else text


def _key(spelling: str) -> str:
    """Give "Spam", "spam" and "spam." one key, and "1", "+1" and "1.0" another. "01" is a code."""
    if not spelling.isascii():
        spelling = spelling.translate(_NARROW)
    whole, point, rest = spelling.removeprefix("+").partition(".")
    if whole.removeprefix("-").isdecimal() and (not point or rest.isdecimal()):
        return whole + (point + rest).rstrip("0").rstrip(".")
    stem = spelling.removesuffix(".")
    return (stem if stem[-1:].isalpha() else spelling).casefold()


def _look_alikes(terms: Sequence[str]) -> list[str]:
    """Find words that differ only in accents, spaces, punctuation or markup."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for term in terms:
        plain = unicodedata.normalize("NFKD", _MARKUP.sub("", term))
        letters = "".join(filter(str.isalnum, plain.casefold()))
        if len(letters) > 3 and letters.isalpha():
            groups[letters].append(term)
    return [term for group in groups.values() if len(group) > 1 for term in group]


def _case_matters(spelling: str) -> bool:
    """Tell a code such as "Aa" or "AaBb" from a word."""
    spelling = spelling.removesuffix(".")
    if spelling.lower() in ("no", "ok") or spelling.lower() == spelling.upper():
        return False
    as_word = spelling in (spelling.lower(), spelling.upper(), spelling.title())
    return len(spelling) <= 2 or (len(spelling) <= 4 and not as_word)


def _order(term: str) -> tuple[bool, float, str]:
    """Sort numbers by size, then the rest by spelling."""
    if term.lstrip("+-").replace(".", "", 1).isdecimal() and term[1:2] not in ("+", "-"):
        return False, float(term), term
    return True, 0.0, term
