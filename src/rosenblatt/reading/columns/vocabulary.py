"""Categories and words: a chunk's spellings, the values that they merge into, and their places."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc

from rosenblatt.arrays import Integers
from rosenblatt.model.categories import MISSING, Values, case_matters, key, tidy
from rosenblatt.model.expression.cells import words_in
from rosenblatt.model.rows import Recoding, Renumbering
from rosenblatt.model.schema import Kind, Schema
from rosenblatt.reading.formats.missing import without_marks
from rosenblatt.reading.sources.chunk import TEXT, Cells, as_text

if TYPE_CHECKING:  # A table with no text needs no SciPy, which is slow to import.
    from scipy.sparse import csr_array

_MOST_COMPARED = 10_000
_FRACTION = re.compile(r"-?\d+\.\d+")  # As codes, 1.1 and 1.10 are two.
_MARKUP = re.compile(r"</?\w+>|&\w+;|\x1b\[[\d;]*m")  # HTML, and a terminal's colours.


def read_category(cells: Cells) -> tuple[list[str], Integers]:
    """A missing cell is spelt ""."""
    coded = (cells[0] if len(cells) == 1 else as_text(cells)).dictionary_encode("encode")
    spellings = coded.dictionary if coded.dictionary.type == TEXT else as_text([coded.dictionary])
    return [one or "" for one in spellings.to_pylist()], coded.indices.to_numpy()


def read_words(cells: Cells, missing: frozenset[str], pairs: bool) -> tuple[list[str], "csr_array"]:
    """Arrow cuts at the spaces, and only each distinct piece is then searched for words."""
    split = pc.utf8_split_whitespace(without_marks(as_text(cells), missing))
    pieces = split.flatten().dictionary_encode()
    found = [words_in(piece, pairs=pairs) for piece in pieces.dictionary.to_pylist()]
    places: dict[str, int] = {}
    codes = [places.setdefault(word, len(places)) for word in chain.from_iterable(found)]
    lengths = pc.list_value_length(split).fill_null(0).to_numpy()
    in_rows = _marking(pieces.indices.to_numpy(), lengths, len(found))
    in_pieces = _marking(np.array(codes, np.int32), np.array([*map(len, found)]), len(places))
    return list(places), (in_rows @ in_pieces).astype(float)


def read_indices(matrix: "csr_array") -> tuple[list[int], "csr_array"]:
    """LIBSVM's indices are treated as words are."""
    from scipy.sparse import csr_array

    indices, codes = np.unique(matrix.indices, return_inverse=True)
    shape = matrix.shape[0], len(indices)
    return indices.tolist(), csr_array((matrix.data, codes, matrix.indptr), shape=shape)


def _marking(codes: Integers, lengths: Integers, width: int) -> "csr_array":
    from scipy.sparse import csr_array

    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return csr_array((np.ones(len(codes), bool), codes, starts), (len(lengths), width))


@dataclass(frozen=True)
class Vocabulary:
    """A column's values in their commonest spelling. "" stands for a missing one."""

    terms: tuple[str, ...]
    counts: tuple[int, ...]
    merged: tuple[tuple[str, str], ...]
    kept_apart: tuple[str, ...]


def vocabulary(kind: Kind, tally: Mapping[Any, int], marks: frozenset[str]) -> Vocabulary:
    """Merge the spellings that differ only in case, or that are the same whole number."""
    if kind is not Kind.CATEGORY:
        ordered = sorted(tally)
        return Vocabulary(tuple(map(str, ordered)), tuple(tally[t] for t in ordered), (), ())
    counts: Counter[str] = Counter()
    code = na_as_a_code(tally, marks)
    for spelling in sorted(tally):
        value = code if code and spelling.strip() == code else tidy(spelling, MISSING | marks)
        counts[value] += tally[spelling]
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for spelling in counts:
        groups[key(spelling)].append(spelling)
    merged: list[tuple[str, str]] = []
    apart: list[str] = []
    for group in (group for group in groups.values() if len(group) > 1):
        if any(map(case_matters, group)) or _FRACTION.fullmatch(key(group[0])):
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

    def __init__(self, kind: Kind, terms: Collection[Any], marks: frozenset[str]) -> None:
        self._place_of: dict[str | None, int] = {str(term): i for i, term in enumerate(terms)}
        self._find = Values(terms, MISSING | marks).find if kind is Kind.CATEGORY else str

    def renumbering(self, spellings: Sequence[Any]) -> Renumbering:
        """Give each spelling its place among the terms, or -1."""
        found = [self._place_of.get(self._find(spelling), -1) for spelling in spellings]
        return Renumbering(np.array(found, np.int32), len(self._place_of))


class Glossary:
    """Finds spellings among the values of a schema's columns."""

    def __init__(self, schema: Schema, marks: frozenset[str]) -> None:
        self._numbers = range(len(schema.numbers))
        self._categories = [Lookup(one.kind, one.values, marks) for one in schema.categories]
        self._texts = [Lookup(one.kind, one.values, marks) for one in schema.texts]
        self._classes = Lookup(Kind.CATEGORY, schema.target.values, marks)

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


def na_as_a_code(spellings: Collection[str], marks: frozenset[str]) -> str | None:
    """Beside EU and AS, NA is North America. Beside K and Li, Na is sodium."""
    for code, others_are in ("NA", "[A-Z]{2}"), ("Na", "[A-Z][a-z]?"):
        if "na" not in marks and any(spelling.strip() == code for spelling in spellings):
            others = {tidy(spelling, MISSING | marks) for spelling in spellings} - {""}
            are_answers = {other.upper() for other in others} <= {"NO", "OK", "SI", "Y", "N"}
            if not are_answers and all(re.fullmatch(others_are, other) for other in others):
                return code
    return None


def _look_alikes(terms: Sequence[str]) -> list[str]:
    """Find words that differ only in accents, spaces, punctuation or markup."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for term in terms:
        plain = unicodedata.normalize("NFKD", _MARKUP.sub("", term))
        letters = "".join(filter(str.isalnum, plain.casefold()))
        if len(letters) > 3 and letters.isalpha():
            groups[letters].append(term)
    return [term for group in groups.values() if len(group) > 1 for term in group]


def _order(term: str) -> tuple[bool, float, str]:
    """Sort numbers by size, then the rest by spelling."""
    if term.lstrip("+-").replace(".", "", 1).isdecimal() and term[1:2] not in ("+", "-"):
        return False, float(term), term
    return True, 0.0, term
