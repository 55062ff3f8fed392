"""Read a chunk's column of numbers or dates, and note what its cells show of its format."""

import shlex
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.model.schema import Column, Kind
from rosenblatt.reading.formats.dates import ORDERS, USUAL_LAST_YEAR, parse_dates
from rosenblatt.reading.formats.missing import MISSING_NUMBER, RUNS_OF_NINES
from rosenblatt.reading.formats.numbers import MARKS, TIME, parse_numbers
from rosenblatt.reading.formats.shapes import Parsed, mask_of
from rosenblatt.reading.options import LARGEST, ReadOptions
from rosenblatt.reading.sources.chunk import TEXT, Cells, Chunk, as_measures, is_date, is_time
from rosenblatt.wording import quoted

_MOST_MARKS_ADVISED, _LONGEST_MARK, _CELLS_LOOKED_AT = 12, 30, 1000
_NINES = sorted(RUNS_OF_NINES)


@dataclass
class Extent:
    """The range of a column's numbers, apart from the runs of nines, which are counted."""

    low: float = np.inf
    high: float = -np.inf
    nines: Counter[float] = field(default_factory=Counter)

    @classmethod
    def of(cls, values: Floats) -> "Extent":
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        if low not in RUNS_OF_NINES and high not in RUNS_OF_NINES:  # Others cannot be far outside.
            return cls(float(low), float(high))
        is_nines = np.isin(values, _NINES)
        return cls.of(values[~is_nines]) + cls(nines=Counter(values[is_nines].tolist()))

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(
            min(self.low, other.low), max(self.high, other.high), self.nines + other.nines
        )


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
    if layer.type == TEXT:
        missing = MISSING_NUMBER | options.marks
        if column.kind is Kind.NUMBER:
            return parse_numbers(layer, missing, formats[0])
        last_year = options.last_year or column.last_year or USUAL_LAST_YEAR
        return parse_dates(layer, missing, formats, last_year)
    values = as_measures(layer)
    if is_date(layer) != (column.kind is Kind.DATE):
        return Parsed({formats[0]: np.full(len(layer), np.nan)}, ~np.isnan(values))
    parsed = Parsed({formats[0]: values}, np.zeros(len(layer), bool))
    if is_time(layer):
        parsed.signs[f"unit {TIME}"] = mask_of(layer.is_valid())
    return parsed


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
    cells = list(dict.fromkeys(chunk.cell(row, j) for row in rows[:_CELLS_LOOKED_AT]))
    others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
    advice = "Mend or empty the cell."
    are_marks = all(cell.isprintable() and len(cell) <= _LONGEST_MARK for cell in cells)
    if are_marks and len(cells) <= _MOST_MARKS_ADVISED:
        marks = " ".join(f"--missing {shlex.quote(cell)}" for cell in cells)
        advice = f"Mend it or, if it stands for a missing value, give {marks}."
    name = column.name if column.name.isidentifier() else j + 1
    advice += f" If the column holds categories, fit with --kind {name}=category."
    if column.kind is Kind.DATE:
        advice += " If the year comes first, give --dates ymd."
    if rows[0] == 0 and chunk.starts_file:
        advice += " If that row holds units, remove it. If it holds the names, give --skip."
    raise ValueError(
        f"{Cell.at(chunk, rows[0], j, column.name)}{others} is not a {column.kind} like the "
        f"rest. {advice}"
    )
