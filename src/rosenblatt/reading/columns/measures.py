"""Columns of numbers or dates: their values, and what their cells show of their format.

`read_measures` reads one chunk. `Evidence` gathers what all chunks show, and draws the conclusion.
"""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.model.categories import MISSING_NUMBER, TRUTHS
from rosenblatt.model.schema import PACKED, SERIAL, Column, Kind
from rosenblatt.reading.formats.dates import ORDERS, USUAL_LAST_YEAR, days_of, parse_dates
from rosenblatt.reading.formats.missing import SPACES, Ends, codes_in
from rosenblatt.reading.formats.numbers import MARKS, MINUTES, TIME, parse_numbers
from rosenblatt.reading.formats.shapes import Parsed, mask_of
from rosenblatt.reading.options import LARGEST, ReadOptions
from rosenblatt.reading.sources.chunk import (
    TEXT,
    Cells,
    Chunk,
    as_measures,
    as_text,
    is_date,
    is_time,
)
from rosenblatt.wording import quoted

_MOST_MARKS_ADVISED = 12
_SHORT_DATE = re.compile(r"\d\d[-/.]\d\d?[-/.]\d\d\b")
_MEANINGS = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
}
_ASK = {
    Kind.NUMBER: "name the decimal mark with --decimal . or --decimal ,",
    Kind.DATE: "say which comes first with --dates dmy or --dates mdy.",
}
_AGAINST = {".": "separator ;", ",": "separator ,"}  # Where the other decimal mark is usual.
_SCALED = "%", TIME, MINUTES  # Without one of these units, the same digits are another number.


@dataclass
class Measures:
    """`signs` has the first row that shows each thing, as in `Parsed.signs`. Two more are known:

    "not F"     the cell cannot be read under the format F, but can under the other
    "doubt F"   it has a value under each, and under F a smaller one
    """

    values: Floats
    unread: Booleans
    signs: dict[str, int]
    short_dates: set[tuple[int, int]]


def formats_of(column: Column, options: ReadOptions) -> tuple[str, ...]:
    """Those that a column may have. The first is the one that its cells are read by."""
    is_number = column.kind is Kind.NUMBER
    if given := options.decimal if is_number else options.dates:
        return (given,)
    if column.format == "ymd":
        return ("ymd",)
    return tuple(sorted(MARKS if is_number else ORDERS, key=lambda one: one != column.format))


def read_measures(
    cells: Cells, column: Column, options: ReadOptions, counted: Booleans
) -> Measures:
    """Only the `counted` rows show signs. A cell that one format alone can read is read by it."""
    formats = formats_of(column, options)
    found = Measures(np.empty(0), np.zeros(len(counted), bool), {}, set())
    for i, layer in enumerate(cells):
        parsed = _parse(layer, column, options, formats)
        values = _reconciled(parsed, formats)
        found.values = np.where(np.isnan(values), found.values, values) if i else values
        found.unread |= parsed.unread
        found.short_dates |= parsed.short_dates
        for sign, rows in parsed.signs.items():
            if (shown := rows & counted).any():
                found.signs.setdefault(sign, int(shown.argmax()))
    if column.codes:
        found.values = np.where(np.isin(found.values, column.codes), np.nan, found.values)
    return found


def _reconciled(parsed: Parsed, formats: tuple[str, ...]) -> Floats:
    """Choose each cell's value among its readings, and add the signs of how they differ."""
    first = formats[0]
    values = parsed.readings[first]
    for second in parsed.readings.keys() - {first}:
        other = parsed.readings[second]
        only_second = np.isnan(values) & ~np.isnan(other)
        if second not in formats:
            parsed.unread |= only_second
            continue
        size, other_size = np.abs(values), np.abs(other)
        parsed.signs |= {
            f"not {first}": only_second,
            f"not {second}": np.isnan(other) & ~np.isnan(values),
            f"doubt {first}": size < other_size,
            f"doubt {second}": other_size < size,
        }
        if only_second.any():
            values = np.where(only_second, other, values)
    return values


def _parse(
    layer: pa.Array, column: Column, options: ReadOptions, formats: tuple[str, ...]
) -> Parsed:
    if column.unit in (PACKED, SERIAL) and not is_date(layer):
        return _parse_numbered_dates(layer, column, options, formats)
    if layer.type == TEXT:
        missing = MISSING_NUMBER | options.marks
        if column.kind is Kind.NUMBER:
            return parse_numbers(
                _as_digits(layer) if column.is_flag else layer, missing, formats[0]
            )
        last_year = options.last_year or column.last_year or USUAL_LAST_YEAR
        return parse_dates(layer, missing, formats, last_year)
    values = as_measures(layer)
    if is_date(layer) != (column.kind is Kind.DATE):
        return Parsed({formats[0]: np.full(len(layer), np.nan)}, ~np.isnan(values))
    parsed = Parsed({formats[0]: values}, np.zeros(len(layer), bool))
    if is_time(layer):
        parsed.signs[f"unit {TIME}"] = mask_of(layer.is_valid())
    return parsed


def _parse_numbered_dates(
    layer: pa.Array, column: Column, options: ReadOptions, formats: tuple[str, ...]
) -> Parsed:
    """Any cell that is no such number may be written as other dates are."""
    parsed = _parse(layer, replace(column, unit=None), options, formats)
    numbers = numbers_in(layer, options)
    days = days_of(numbers, column.unit)
    is_read = ~np.isnan(days)
    parsed.readings = {one: np.where(is_read, days, own) for one, own in parsed.readings.items()}
    parsed.unread &= ~is_read & ~np.isin(numbers, codes_in(options.marks, Kind.NUMBER))
    return parsed


def numbers_in(layer: pa.Array, options: ReadOptions) -> Floats:
    """With NaN for any cell that is no number."""
    every = np.ones(len(layer), bool)
    return read_measures((layer,), Column("", Kind.NUMBER), options, every).values


def _as_digits(text: pa.Array) -> pa.Array:
    """Write 1 and 0 for the words of truth values."""
    words = pc.utf8_lower(pc.utf8_trim(text, SPACES))
    for truths in TRUTHS:
        text = pc.if_else(pc.is_in(words, pa.array(truths, TEXT)), truths[-1], text)
    return text


class Cell(NamedTuple):
    """A cell and where it stands, for a message."""

    place: str
    column: str
    text: str

    @classmethod
    def at(cls, chunk: Chunk, row: int, j: int, name: str) -> Self:
        column = name if name == f"column {j + 1}" else f"column {quoted(name)}"
        return cls(chunk.place(row), column, quoted(chunk.cell(row, j)))

    def __str__(self) -> str:
        return f"{self.place}, {self.column}: {self.text}"

    @property
    def short(self) -> str:
        """After another cell of its column."""
        return f"{self.text} ({self.place})"


def refuse_large(chunk: Chunk, j: int, column: Column, values: Floats) -> None:
    row = int(np.argmax(np.abs(values) > LARGEST))
    raise ValueError(f"{Cell.at(chunk, row, j, column.name)} is too large to learn from.")


def refuse_unread(chunk: Chunk, j: int, column: Column, unread: Booleans) -> None:
    rows = np.flatnonzero(unread).tolist()
    texts = as_text(chunk.columns[j]).filter(unread).unique().to_pylist()
    cells = list(dict.fromkeys(text.strip() for text in texts))
    others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
    advice = "Mend or empty the cell."
    are_marks = all(cell.isprintable() and cell in quoted(cell) for cell in cells)
    if are_marks and len(cells) <= _MOST_MARKS_ADVISED:
        advice = f"Mend it or, if it stands for a missing value, give {as_marks(cells)}."
    advice += f" If the column holds categories, fit with {_as_kind(column, j, Kind.CATEGORY)}."
    if column.unit in (PACKED, SERIAL):
        advice += f" If it holds numbers, fit with {_as_kind(column, j, Kind.NUMBER)}."
    elif column.kind is Kind.DATE and any(map(_SHORT_DATE.match, cells)):
        advice += " If the year comes first, give --dates ymd."
    raise ValueError(
        f"{Cell.at(chunk, rows[0], j, column.name)}{others} is not a {column.kind} like the "
        f"rest. {advice}"
    )


def refuse_far(column: Column, j: int, far: Collection[float]) -> None:
    cells = [repr(number).removesuffix(".0") for number in far]
    raise ValueError(
        f"In {quoted(column.name)}, {' and '.join(cells)} could be real or a code, being far "
        f"beyond the other numbers. For a missing value or an overload, give {as_marks(cells)}. "
        f"For a real number, give {_as_kind(column, j, Kind.NUMBER)}."
    )


def as_marks(cells: Collection[str]) -> str:
    return " ".join(f"--missing {shlex.quote(cell)}" for cell in cells)


def _as_kind(column: Column, j: int, kind: Kind) -> str:
    return f"--kind {column.name if column.name.isidentifier() else j + 1}={kind}"


@dataclass
class Evidence:
    """`first` has the first cell that shows each of the signs in `Measures`, for a message."""

    first: dict[str, Cell] = field(default_factory=dict)
    short_dates: set[tuple[int, int]] = field(default_factory=set)
    ends: Ends = field(default_factory=Ends)

    def absorb(self, later: "Evidence") -> None:
        for sign, cell in later.first.items():
            self.first.setdefault(sign, cell)
        self.short_dates |= later.short_dates
        self.ends += later.ends

    def showing(self, sort: str) -> dict[str, Cell]:
        """The signs that start with a word, by what follows it."""
        parts = ((sign.partition(" "), cell) for sign, cell in self.first.items())
        return {rest: cell for (word, _, rest), cell in parts if word == sort}

    def shown_format(self, column: Column, options: ReadOptions) -> str | None:
        """The one format that reads every cell, if the other does not."""
        against, formats = self.showing("not"), formats_of(column, options)
        if len(against) == 2:
            first, second = sorted(against, key=lambda one: one != column.format)
            raise ValueError(
                f"{against[first]} has {_MEANINGS[second]}, but {against[second].short} "
                f"has {_MEANINGS[first]}. Mend the cell that is wrong. To find all such, "
                + _ASK[column.kind]
            )
        left = [one for one in formats if one not in against]
        return left[0] if len(left) == 1 else None

    def settled(self, column: Column, options: ReadOptions, hints: Collection[str]) -> Column:
        """For fitting. `hints` are the formats that the other columns, or the separator, show."""
        chosen, doubts = self.shown_format(column, options) or "", self.showing("doubt")
        hinted = [one for one in formats_of(column, options) if one in hints]
        if doubts and not chosen:
            if len(hinted) == 1:
                chosen = hinted[0]
            elif list(doubts) == ["."] and not hinted and _AGAINST["."] not in hints:
                chosen = "."
            else:
                raise _doubt_error(column, doubts)
        self._check_years(column, options, chosen)
        if "credit" in self.first and "debit" not in self.first:
            raise ValueError(
                f"{self.first['credit']} could be above or below zero, since no cell has DR. "
                "Write the column with minus signs."
            )
        unit = column.unit if column.unit in (PACKED, SERIAL) else self._unit(None)
        is_flag = column.kind is Kind.NUMBER and self.ends.counts.keys() == {0, 1}
        return replace(
            column, format=chosen, unit=unit, last_year=options.last_year, is_flag=is_flag
        )

    def notes(self, column: Column) -> list[str]:
        """Say how cells were read that someone else might read otherwise."""
        if cell := self.first.get("two parts"):
            return [
                f"In {quoted(column.name)}, times such as {cell.text} are read as hours and "
                "minutes, and counted in seconds. Write minutes and seconds as 0:12:30."
            ]
        if column.unit in (PACKED, SERIAL):
            way = "as year, month and day" if column.unit == PACKED else "as a spreadsheet's dates"
            return [f"The numbers in {quoted(column.name)} are read {way}."]
        return []

    def check(self, column: Column, options: ReadOptions, hints: Collection[str]) -> None:
        """For predicting. New rows teach nothing, or one would change the meaning of another."""
        shown, doubts = self.shown_format(column, options), self.showing("doubt")
        used, *other = formats_of(column, options)
        if doubts and shown and shown != used and (column.format or used == "."):
            raise ValueError(
                f"{self.first[f'not {used}']} has {_MEANINGS[shown]}, where the model reads "
                f"{_MEANINGS[used]}, and {next(iter(doubts.values())).short} could have "
                f"either. Mend the cell that is wrong, or {_ASK[column.kind]}"
            )
        is_known = column.format or list(doubts) == ["."]
        is_hinted_against = not shown and any(one in hints for one in (*other, _AGAINST.get(used)))
        if doubts and (is_hinted_against or not is_known):
            raise _doubt_error(column, doubts)
        self._check_years(column, options, column.format or shown or used, not column.format)
        self._unit(column.unit)

    def _unit(self, in_training: str | None) -> str:
        """A currency's sign may be on some cells only. Any other two units are refused."""
        if {"three parts", "two long parts"} <= self.first.keys():
            raise ValueError(
                f"{self.first['two long parts']} could be minutes or hours, beside "
                f"{self.first['three parts'].short}. Give each time all three parts."
            )
        cells = self.showing("unit")
        units = [*cells] if in_training is None else [in_training, *cells.keys() - {in_training}]
        if not any(unit in _SCALED for unit in units):
            units = [unit for unit in units if unit]
        if len(units) > 1:
            usual, odd = units[:2]
            where = "training" if usual == in_training else cells[usual].short
            has = f"has no {usual} sign" if usual == "%" and not odd else f"is {_written(odd)}"
            raise ValueError(
                f"{cells[odd]} {has}, unlike {where}, which is {_written(usual)}. "
                "Write all the cells in one way."
            )
        return units[0] if units else ""

    def _check_years(
        self, column: Column, options: ReadOptions, order: str, is_open: bool = True
    ) -> None:
        if "century" in self.first and not (options.last_year or column.last_year):
            raise ValueError(
                f"{self.first['century']} could be in either of two centuries. Give the latest "
                "year that the dates can have, such as --last-year 2030 or --last-year 2068."
            )
        if is_open and self.short_dates and order == "dmy" and not options.dates:
            firsts, lasts = zip(*self.short_dates, strict=True)
            # Days vary more than years do, and dashes are usual with the year first.
            is_likely = max(firsts) - min(firsts) <= max(lasts) - min(lasts)
            if 1 <= min(lasts) <= max(lasts) <= 31 and (is_likely or "short date -" in self.first):
                raise ValueError(
                    f"{next(iter(self.showing('short').values()))} could have the day or the year "
                    "first. Say which with --dates dmy or --dates ymd."
                )


def _doubt_error(column: Column, doubts: dict[str, Cell]) -> ValueError:
    is_number = not doubts.keys().isdisjoint(MARKS)
    what = "a decimal mark or a thousands mark" if is_number else "the day or the month first"
    advice = _ASK[column.kind]
    return ValueError(
        f"{next(iter(doubts.values()))} could have {what}. {advice[0].upper()}{advice[1:]}"
    )


def _written(unit: str) -> str:
    return unit if unit == TIME else f"in {unit}" if unit else "a bare number"
