"""Whether a column is a number, a date, a category, text or an identifier."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.model.categories import MISSING_NUMBER
from rosenblatt.model.expression.cells import UNSPACED
from rosenblatt.model.schema import PACKED, PAIRS, SERIAL, Column, Kind
from rosenblatt.reading.columns.labels import names_a_label
from rosenblatt.reading.columns.measures import numbers_in
from rosenblatt.reading.formats.dates import (
    are_usual,
    days_of,
    has_day,
    match_date,
    starts_with_a_date,
)
from rosenblatt.reading.formats.missing import codes_in, without_marks
from rosenblatt.reading.formats.numbers import is_number
from rosenblatt.reading.formats.shapes import LONGEST_VALUE, NINES, shape_of, translated
from rosenblatt.reading.options import KIND_CHOICES, ReadOptions
from rosenblatt.reading.sources.chunk import TEXT, Chunk, as_text, is_date
from rosenblatt.reading.sources.heading import Heading
from rosenblatt.wording import quoted

_CELLS_JUDGED = 2_000  # From all through the first rows. Every row is checked as it is read.
_MANY = 20  # Distinct cells, which no longer look like a short list of codes.
_WORDS_IN_A_SENTENCE, _MOST_LONG_CATEGORIES = 4, 100
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+")
_DECIMALS = r"[.,]\d*[1-9]"
_NAMES_ROWS = re.compile(
    r"(?i:|id|.*[ _.-]id|id[ _.-].*|uuid|row[ _.]?(names?|number|id)|unnamed: \d+"
    r"|__index_level_\d+__)|.*[a-z]I[dD]"
)
# In a short table, an "order number" may be a quantity, as that of a spectrum's line is.
_NUMBERS_RECORDS = re.compile(
    r"(?i)(?:order|invoice|receipt|ticket|booking|transaction|application|contract|account|loan"
    r"|policy|claim|case|record|serial)[ _.-]?(?:no|nr|num|number|#)\.?"
)
_NAMES_A_DATE = re.compile(r"(?i:(?<![a-z])(?:date|datum|fecha|day$|timestamp))|Date")
_NUMBERED_DATE = re.compile(r"\d{5}")
_WITH_UNIT = re.compile(r"[-+~(]? ?9[9.,]* ?[^9]{1,8}")
_BEYOND_A_LIMIT = re.compile(r"[<>≤≥]=? ?[-+9.,eE]+")


def given_kinds(heading: Heading, kinds: Mapping[str, str] | None) -> dict[int, Kind]:
    """Check a caller's choice of kinds, and key it by position."""
    for kind in (kinds or {}).values():
        if kind not in KIND_CHOICES:
            choices = ", ".join(KIND_CHOICES)
            raise ValueError(f"A column's kind is one of {choices}, not {quoted(kind)}.")
    return {heading.find(name): Kind(kind) for name, kind in (kinds or {}).items()}


class Survey:
    """The filled cells of a column in the table's first rows."""

    def __init__(self, chunks: Iterable[Chunk], j: int, options: ReadOptions) -> None:
        layers = (layer for chunk in chunks for layer in chunk.columns[j])
        missing = MISSING_NUMBER | options.marks
        tidy = (without_marks(layer, missing) if layer.type == TEXT else layer for layer in layers)
        self.layers = [layer.drop_null() for layer in tidy if layer.null_count < len(layer)]
        self.filled, self._options = sum(map(len, self.layers)), options

    def column(self, name: str, kind: Kind | None = None, header: str | None = None) -> Column:
        """The cells decide the kind, unless it is given. A `header` may show a label."""
        is_given = kind is not None
        kind = kind or (self._kind() if header is None else self._kind_under(header))
        may_be_dates = kind is Kind.DATE if is_given else kind is Kind.NUMBER
        if may_be_dates and (unit := self._date_unit(name, is_given=is_given)):
            return Column(name, Kind.DATE, unit=unit)
        has_pairs = kind is Kind.TEXT and any(map(UNSPACED.search, self._some_text().to_pylist()))
        return Column(name, kind, PAIRS if has_pairs else "")

    def _date_unit(self, name: str, *, is_given: bool) -> str | None:
        """How its numbers stand for dates, if they do. A serial one looks like any other number."""
        firsts = (str(layer[0]) for layer in self.layers)
        if not (is_given or any(map(_NUMBERED_DATE.match, firsts))):
            return None
        some = [layer.take(np.arange(0, len(layer), self._step)) for layer in self.layers]
        numbers = np.concatenate([[], *(numbers_in(layer, self._options) for layer in some)])
        is_mark = np.isin(numbers, codes_in(self._options.marks, Kind.NUMBER))
        numbers = numbers[~np.isnan(numbers) & ~is_mark]
        for unit in (PACKED, SERIAL) if is_given or _NAMES_A_DATE.search(name) else (PACKED,):
            days = days_of(numbers, unit)
            fits = 2 * np.isfinite(days).sum() > len(days) if is_given else are_usual(days, unit)
            if len(days) and fits:
                return unit
        return None

    def distinct(self) -> int:
        texts = pa.chunked_array([as_text([layer]) for layer in self.layers], TEXT)
        return int(pc.count_distinct(texts).as_py())

    def _kind_under(self, header: str) -> Kind:
        kind = self._kind()
        names_rows = _NAMES_ROWS.fullmatch(header) and (header or kind is not Kind.DATE)
        is_label = kind is Kind.NUMBER and names_a_label(header) and self._has_whole_numbers()
        numbers_records = self.filled > _MANY and _NUMBERS_RECORDS.fullmatch(header)
        if (names_rows or is_label or numbers_records) and self.distinct() == self.filled:
            return Kind.IDENTIFIER
        return Kind.CATEGORY if is_label else kind

    def _has_whole_numbers(self) -> bool:
        texts = (as_text([layer]) for layer in self.layers)
        return not any(pc.any(pc.match_substring_regex(one, _DECIMALS)).as_py() for one in texts)

    @property
    def _step(self) -> int:
        return self.filled // _CELLS_JUDGED + 1

    def _some_text(self) -> pa.Array:
        texts = pa.chunked_array([layer for layer in self.layers if layer.type == TEXT], TEXT)
        return texts.take(np.arange(0, len(texts), self._step)).combine_chunks()

    def _sorts(self, some: pa.Array) -> Counter[str]:
        """Count the cells that are judged, by what they look like."""
        sorts = Counter[str]()
        for shape in translated(some, NINES).value_counts().to_pylist():
            sorts[_sort_of(shape["values"])] += shape["counts"]
        for layer in self.layers:
            if layer.type != TEXT:
                sorts[_sort_of_typed(layer)] += ceil(len(layer) / self._step)
        return sorts

    def _are_readings(self, cells: set[str], distinct: int) -> bool:
        """Many different numbers among a few marks. Fewer will do if they have fractions."""
        marks = sum(_sort_of(shape_of(cell)) not in ("number", "limit") for cell in cells)
        typed = any(pa.types.is_floating(layer.type) for layer in self.layers)
        has_fractions = typed or any(map(_FRACTION.fullmatch, cells))
        judged = distinct if typed else len(cells)
        return judged - marks > _MANY / (4 if has_fractions else 2) and _are_few(marks, judged)

    def _kind(self) -> Kind:
        some = self._some_text()
        sorts = self._sorts(some)

        def mostly(*some: str) -> bool:
            return _are_few(sorts.total() - sum(sorts[sort] for sort in some), sorts.total())

        if mostly("number"):
            return Kind.NUMBER
        if mostly("date"):
            return Kind.DATE
        cells, distinct = set(some.to_pylist()), self.distinct()
        if sorts["number"] and self._are_readings(cells, distinct):
            return Kind.NUMBER
        if distinct > _MANY and mostly("number", "limit", "with unit"):
            return Kind.NUMBER
        if distinct > _MANY and sorts["month"] == sorts.total():
            return Kind.DATE
        if _are_sentences(cells, distinct, self.filled):
            return Kind.TEXT
        return Kind.IDENTIFIER if distinct == self.filled > _MANY else Kind.CATEGORY


def _are_few(odd: int, judged: int) -> bool:
    """A few cells that do not fit are faults to point out. Many make a column of codes."""
    return odd <= 0.1 * judged or (odd < judged / 2 and odd <= 2)


def _are_sentences(cells: set[str], distinct: int, filled: int) -> bool:
    def words(cell: str) -> float:
        return max(len(cell.split()), sum(map(len, UNSPACED.findall(cell))) / 2)

    usual = sum(map(words, cells)) / max(len(cells), 1)
    varied = distinct > filled / 2
    if usual >= _WORDS_IN_A_SENTENCE:
        return varied or distinct > _MOST_LONG_CATEGORIES
    return usual >= 2 and varied and distinct > _MANY


def _sort_of_typed(layer: pa.Array) -> str:
    if is_date(layer):
        return "date"
    return "word" if layer.type == pa.bool_() else "number"


def _sort_of(shape: str) -> str:
    if "9" not in shape or len(shape) > LONGEST_VALUE:
        return "word"
    if is_number(shape):
        return "number"
    if found := match_date(shape):
        return "date" if has_day(found) else "month"
    if starts_with_a_date(shape):
        return "date"
    if _BEYOND_A_LIMIT.fullmatch(shape):
        return "limit"
    return "with unit" if _WITH_UNIT.fullmatch(shape) else "word"
