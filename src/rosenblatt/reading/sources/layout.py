"""Where the table stands in a text file or a sheet, and which line holds its names.

The table is the `Block` of rows that agree in shape, whatever stands above or below it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, groupby, pairwise, takewhile
from math import inf
from typing import Self

from rosenblatt.model.categories import DASHES_AND_DOTS, MISSING_NUMBER
from rosenblatt.reading.formats.dates import USUAL_YEARS, match_date
from rosenblatt.reading.formats.numbers import is_number
from rosenblatt.reading.formats.shapes import LONGEST_VALUE, shape_of
from rosenblatt.reading.options import ReadOptions
from rosenblatt.reading.sources.heading import loosely, numbered
from rosenblatt.wording import counted

# Notes can outnumber a table's rows, but are mostly words. So a number counts as ten lines of them,
# and rows with a header count four times.
_WEIGHT_OF_A_VALUE, _WEIGHT_OF_A_HEADER = 10, 4
_SUMMARY = re.compile(r"(?i)(?:source|notes?|legend):|(?:min|max)(?:imum)?$|(?:sd|std|count)$")
_RULE = re.compile(r"[-=+| ]{4,}")
_CAPTION = re.compile(r"\w+(?: \w+)?:|\*")

# What stands before the names in "# t h" and "Data: y x". "# of items" is a name.
_LEAD = re.compile(r"\s*(?:#+(?! of )|%|//|\w+:\s)\s*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S*[/°%^²³µμΩ]\S*|[pnumcdhkMG]?(?:[mgsAKVWJNLlCFT]|Hz|Pa|mol|eV|bar|Wh)[23]?"
    r"|[pnum]M|h|dB|pp[mb]|(?i:a\.?u\.?|deg.*|rad|rpm|psi|ft|in|lbs?|usd|eur|[$€£]"
    r"|(?:sec|second|min|minute|hr|hour|day|year|volt|amp|ohm|count|meter|metre)s?)"
)
_MOST_HEADING_LINES = 3  # The names, and two of units.
_SEPARATOR = r"[,;\t|]"


def is_value(cell: str) -> bool:
    """Tell a number, a time or a date from a name."""
    return len(cell) <= LONGEST_VALUE and _is_value(shape_of(cell))


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell))


@lru_cache(4096)
def _is_value(shape: str) -> bool:
    return "9" in shape and bool(is_number(shape) or match_date(shape))


@dataclass(frozen=True)
class Record:
    """A row at the top or the foot of a file, and the lines that it starts and ends on."""

    line: int
    last_line: int
    cells: tuple[str, ...]
    starts_with_quote: bool = False
    missing: frozenset[str] = MISSING_NUMBER

    @cached_property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @cached_property
    def reach(self) -> int:
        """Its width without the empty cells at its end."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1]), 0)

    @cached_property
    def values(self) -> frozenset[int]:
        return frozenset(j for j, cell in enumerate(self.cells) if is_value(cell))

    @cached_property
    def words(self) -> frozenset[int]:
        others = ((j, cell) for j, cell in enumerate(self.cells) if j not in self.values)
        return frozenset(j for j, cell in others if cell.lower() not in self.missing)

    @property
    def weight(self) -> float:
        return 1 + _WEIGHT_OF_A_VALUE * len(self.values) ** 2 / self.filled

    @property
    def is_rule(self) -> bool:
        """A line of dashes, as a database prints below the names."""
        return all(map(_RULE.fullmatch, self.cells))

    @property
    def is_in_units(self) -> bool:
        """Whether two of its words, or most, are spelt as units are. A ratio's unit may be 1."""
        words = [self.cells[j] for j in self.words]
        # A letter may well be a name. Of longer words, half is enough.
        units = sum(1 + (len(word) > 1) / 2 for word in words if is_unit(word))
        is_row = any(self.cells[j] != "1" for j in self.values)
        return not is_row and (units >= 2 or 2 * units > len(words))

    def follows(self, above: "Record") -> bool:
        return self.line == above.last_line + 1


@dataclass(frozen=True)
class Block:
    """Records in a row with the same number of cells. Its `usual` ones have the same `values`."""

    records: Sequence[Record]
    usual: Sequence[Record]

    @classmethod
    def heaviest(cls, records: Sequence[Record], narrowest: int = 1) -> Self | None:
        runs = (list(run) for _, run in groupby(records, lambda record: len(record.cells)))
        blocks = [cls._of(run) for run in runs if len(run[0].cells) >= narrowest]
        return max(reversed(blocks), key=lambda block: block.weight, default=None)

    @classmethod
    def _of(cls, run: Sequence[Record]) -> Self:
        weights: Counter[frozenset[int]] = Counter()
        for record in reversed(run):
            weights[record.values] += record.weight * record.filled  # type: ignore[assignment]
        [(values, _)] = weights.most_common(1)
        return cls(run, [record for record in run if record.values == values])

    @property
    def width(self) -> int:
        return len(self.records[0].cells)

    @property
    def values(self) -> frozenset[int]:
        """The columns of numbers or dates."""
        return self.usual[0].values

    @cached_property
    def reach(self) -> int:
        return max(record.reach for record in self.records if self.could_hold(record))

    @cached_property
    def rows(self) -> Sequence[Record]:
        """Its records without any notes at its top that happen to have its width."""
        if not self.values:
            return self.records
        fits = (self.could_hold(record) and bool(record.values) for record in self.records)
        first = next(i for i, is_row in enumerate(fits) if is_row)
        return self.records[max(first - 1, 0) :]

    @property
    def has_header(self) -> bool:
        return bool(self.values) and self.rows[0].words >= self.values

    @cached_property
    def weight(self) -> float:
        weight = sum(row.weight for row in self.rows)
        return _WEIGHT_OF_A_HEADER * weight if self.has_header else weight

    def outdoes(self, other: "Block") -> bool:
        """Compare two ways to split a file. Of two that find the same rows, one may find more."""
        lines = {record.line for record in self.rows}
        if any(record.line in lines for record in other.usual):
            if len(self.rows) == len(other.rows):  # 1,5 2,5 is two numbers, not three cells.
                return len(self.values) == self.width and len(other.values) < other.width
            loses_values = other.values and not self.values
            return len(self.rows) > len(other.rows) and not loses_values
        return self.weight > other.weight

    def could_hold(self, record: Record) -> bool:
        """Say whether it has no word where the rows have values."""
        return not record.words & self.values

    def has_width(self, record: Record) -> bool:
        return len(record.cells) >= self.reach and record.reach <= self.width

    def is_full(self, record: Record) -> bool:
        """Unlike a note that a spreadsheet has padded to the table's width."""
        return self.has_width(record) and 2 * record.filled > self.reach

    def is_usual(self, record: Record) -> bool:
        has_values = record.values >= self.values if self.values else not record.values
        return has_values and self.is_full(record)

    def is_note(self, record: Record) -> bool:
        """Tell a line of prose from a row with a fault in it."""
        first = next(j for j, cell in enumerate(record.cells) if cell)
        if first not in record.words or (self.has_width(record) and record.filled > 1):
            return False
        if first in self.values:
            return self.width > 1 or " " in record.cells[first]
        if self.has_width(record):
            return self.width > 1 and bool(_CAPTION.match(record.cells[first]))
        return not record.cells[first].isalnum()  # One word may be a row that was cut short.

    def foot(self, records: Sequence[Record]) -> int | None:
        """The first line of what stands below the table, among the last records of a file."""

        # A caption or a summary that stands apart may have the shape of a row.
        gaps = [i for i in range(1, len(records)) if not records[i].follows(records[i - 1])]
        labels = [record.cells[0] for record in records[gaps[-1] :]] if gaps else [""]
        is_summary = _SUMMARY.match(labels[0]) and len(set(labels)) == len(labels)
        heading = records[gaps[-1]].line if is_summary else inf

        def is_row(record: Record) -> bool:
            fits = self.has_width(record) and self.could_hold(record)
            return fits and record.line < heading and not self.is_note(record)

        sure = [i for i, r in enumerate(records) if is_row(r) and r.filled >= min(2, self.reach)]
        rest = records[sure[-1] :] if sure else []
        last_odd = max((record.line for record in rest if not is_row(record)), default=0)
        # A file is cut short only once. Several stubs are left by a run that ended early.
        stubs = [r for r in rest[1:] if not self.has_width(r) and 2 * r.filled <= self.reach]
        if len(stubs) == len(rest) - 1 > 1:
            return stubs[0].line
        for above, record in pairwise(rest):
            if record.line <= last_odd and (self.is_note(record) or not record.follows(above)):
                return record.line
        return None


@dataclass(frozen=True)
class Layout:
    """`above` lines stand above the table, and `skip` above its first row."""

    header: tuple[str, ...] | None
    width: int
    above: int
    skip: int
    units: tuple[str, ...] = ()


@dataclass(frozen=True)
class Top:
    """The first records of a file, and the block among them.

    `remarks` holds the text of lines that start with #, by their numbers. `known` are the names of
    the columns that a model was fitted on.
    """

    all_records: Sequence[Record]
    block: Block
    remarks: dict[int, str]
    options: ReadOptions
    known: Sequence[str]
    separator: str = ""

    @cached_property
    def records(self) -> list[Record]:
        return [record for record in self.all_records if record.filled and not record.is_rule]

    @cached_property
    def named(self) -> tuple[int, Record]:
        """The record with the most of the known names, and their number if it makes a header."""
        known = {loosely(name) for name in self.known if not is_value(name)}
        most, header = 0, self.records[0]
        for record in self.records if known else ():
            found = len(known.intersection(loosely(record.cells[j]) for j in record.words))
            if found > most and (2 * found >= len(known) or found == record.filled):
                most, header = found, record
            if most == len(known):
                break
        return most, header

    @property
    def expects_header(self) -> bool:
        return not self.known or tuple(self.known) != numbered(len(self.known))

    def layout(self) -> Layout:
        records, given = self.records, self.options.header
        names, named = self.named
        if names and self.options.skip is None and given is not False:
            return self._with_header(named)
        start = 0 if self.options.skip is not None else self._first_row()
        above = self._names_above(start)
        if above is not None and given is not False:
            return self._with_header(records[above])
        start = start if above is None else above
        if self.options.skip is None:  # The names may be years, which look like a row.
            top = next((r for r in records[start:] if self.block.is_full(r)), records[start])
        else:
            top = records[start]
        if given is None and (layout := self._names_in_a_remark(records[start])):
            return layout
        if given or (given is None and self._is_header(top)):
            return self._with_header(top)
        return self._without_header(start)

    def _first_row(self) -> int:
        block, records = self.block, self.records
        usual = [i for i, record in enumerate(records) if block.is_usual(record)]
        start = usual[0] if usual else records.index(block.usual[0])
        # Notes may have the shape of rows. A header below them stands apart.
        if not block.values:
            together = (i for i in usual if self._is_followed(i))
            start = next(together, start)
        elif self._names_above(self._climbed(start)) is None:
            headed = (i for i in usual[1:] if self._is_names(records[i - 1]))
            start = next((i for i in headed if not records[i - 1].follows(records[i - 2])), start)
        return self._climbed(start)

    def _is_followed(self, i: int) -> bool:
        """Say whether a row comes next, or the record is the header of rows that are spaced out."""
        below = self.records[i + 1 : i + 3]
        if len(below) < 2 or below[0].follows(self.records[i]):
            return True
        return not below[1].follows(below[0]) or self._repeated(below[0]) > 0

    def _climbed(self, start: int) -> int:
        """Go up through rows with gaps or faults, which must be read or refused."""
        block, records = self.block, self.records
        while start and not self._is_names(above := records[start - 1]):
            is_near = block.values or records[start].follows(above)
            mostly_values = len(above.values) > len(above.words)
            is_faulty = above.values or above.is_in_units
            is_under_names = start > 1 and is_faulty and self._is_names(records[start - 2])
            is_under_names = is_under_names and above.follows(records[start - 2])
            if not (is_near and (block.has_width(above) or mostly_values or is_under_names)):
                break
            start -= 1
        return start

    def _is_names(self, record: Record) -> bool:
        """Say whether a record has words above the block's values, and no cell that recurs."""
        block = self.block
        if self.lacks_row_names(record):
            return True
        over_values = block.is_full(record) and record.words & block.values
        return bool(over_values) and not record.values and not self._repeated(record)

    def lacks_row_names(self, record: Record) -> bool:
        """R writes no name above the names of the rows."""
        block = self.block
        if not (block.values and 0 < len(record.words) == len(record.cells) == block.reach - 1):
            return False
        firsts = [row.cells[0] for row in block.usual]
        if block.rows[0].words & block.values or len(set(firsts)) < len(firsts):
            return False
        if record.starts_with_quote and all(row.starts_with_quote for row in block.usual):
            return True
        # Without quotes, a comma too many is likelier to be a stray one, or a decimal mark.
        are_names = 0 not in block.values or all(c.isdecimal() and c[0] != "0" for c in firsts)
        is_near = block.records[0].follows(record)
        return are_names and is_near and self.separator in (" ", "\t") and record.filled > 1

    def _names_above(self, start: int) -> int | None:
        """The fullest line of words above the rows. A band or units have gaps or repeats."""
        records, top = self.records, start
        while top and start - top <= _MOST_HEADING_LINES:
            above = records[top - 1]
            if not (self._is_names(above) or (top < start and above.is_in_units)):
                break
            # A blank line ends the heading, unless the file has one below every line.
            is_apart = top < start and not records[top].follows(above)
            if is_apart and (
                records[top + 1].follows(records[top]) or not records[top].is_in_units
            ):
                break
            top -= 1
        if top == start:
            return None

        def fullness(i: int) -> tuple[int, int]:
            return len(records[i].words), len({records[i].cells[j] for j in records[i].words})

        lines = range(max(top, start - _MOST_HEADING_LINES), start)
        # Names such as m and g look like units too, but have more words than a band above them.
        are_units = (i for i in lines[1:] if fullness(i) <= fullness(i - 1))
        lines = range(lines[0], next((i for i in are_units if records[i].is_in_units), start))
        *uppers, lowest = (i for i in lines if fullness(i) == max(map(fullness, lines)))
        words, distinct = fullness(top)
        is_sentence = records[top].cells[-1].endswith(".")
        if uppers == [top] and words == distinct and not is_sentence:
            upper, lower = records[top].line, records[lowest].line
            raise ValueError(
                f"The columns' names could be in line {upper}, with units below, or in line "
                f"{lower}. Say which with --skip {upper - 1} or --skip {lower - 1}."
            )
        return lowest

    def _units_below(self, names: Record) -> list[Record]:
        """The lines that have only words above the columns of numbers, unlike any row."""
        first = self.records.index(names) + 1
        lines = self.records[first : first + _MOST_HEADING_LINES - 1]
        return list(takewhile(self._holds_units, lines))

    def _holds_units(self, record: Record) -> bool:
        words = {record.cells[j] for j in record.words & self.block.values}
        has_faulty_number = any(word[0] in "0123456789<>#" and not is_unit(word) for word in words)
        if not words or has_faulty_number or self._repeated(record):
            return False
        # One word beside a row's own labels is a reading that failed.
        is_alone = len(words) > 1 or not record.words & self.block.usual[0].words
        return record.is_in_units or (is_alone and not record.values)

    def _with_band(self, top: Record) -> tuple[str, ...]:
        """Names that repeat get the titles of their groups, from the line above."""
        uses = Counter(filter(None, top.cells))
        band = next((r for r in self.records if top.follows(r) and r.filled > 1), None)
        if not band or max(uses.values()) == 1:
            return top.cells
        cells = band.cells + ("",) * len(top.cells)
        titles: Iterable[str] = accumulate(cells, lambda left, own: own or left)
        return tuple(
            name if uses[name] == 1 else f"{title} {name}".strip()
            for title, name in zip(titles, top.cells[: top.reach], strict=False)
        )

    def _names_in_a_remark(self, first: Record) -> Layout | None:
        """Look in the nearest line above the rows that has words."""
        lines = {r.line: " ".join(r.cells) for r in self.records if r.line < first.line}
        lines |= {line: text for line, text in self.remarks.items() if line < first.line}
        worded = [line for line in lines if re.search(r"[^\W\d_eE]", lines[line])]
        if not (worded and self.block.values and self.expects_header):
            return None
        last = line = max(worded)
        if line - 1 in self.remarks and line - 1 in worded and _has_units(lines[line]):
            line -= 1
        layout, below = self._names_in(lines, line, last), self._names_in(lines, last, last)
        if layout and below and line < last:
            return replace(layout, units=_as_units(below.header or ()))
        return layout or below

    def _names_in(self, lines: dict[int, str], line: int, last: int) -> Layout | None:
        text = lines[line].strip()
        if not (lead := _LEAD.match(text)) and line not in self.remarks:
            return None
        names = text[lead.end() if lead else 0 :]
        ways = [re.split(gap, names) for gap in (_SEPARATOR, r"\s{2,}", r"\s+")]
        for cells in *ways, re.split(_SEPARATOR, text):  # A column may be named #.
            if len(cells) == self.block.reach and not any(map(is_value, cells)):
                return Layout(tuple(cell.strip(' "') for cell in cells), len(cells), line - 1, last)
        return None

    def _with_header(self, top: Record) -> Layout:
        names = ("", *top.cells) if self.lacks_row_names(top) else self._with_band(top)
        width = max(top.reach, min(self.block.reach, len(names)))
        last = (top, *(below := self._units_below(top)))[-1]
        units = _as_units(max(below, key=lambda line: line.is_in_units).cells) if below else ()
        rules = (record for record in self.all_records if record.follows(last) and record.is_rule)
        return Layout(names[:width], width, top.line - 1, next(rules, last).last_line, units)

    def _without_header(self, start: int) -> Layout:
        block, records = self.block, self.records
        while (
            self.options.skip is None and start + 1 < len(records) and block.is_note(records[start])
        ):
            start += 1
        first = records[start]
        if start and first.follows(above := records[start - 1]):
            is_short_header = len(above.words) > 1 and abs(len(above.cells) - block.reach) == 1
            if is_short_header:
                raise ValueError(
                    f"Line {above.line} has {counted(len(above.cells), 'cell')} where the rows "
                    f"below have {block.reach}. Mend it, or pass over it with --skip "
                    f"{above.last_line}."
                )
        if not start:  # A row of empty cells keeps its place among the answers.
            first = next(r for r in self.all_records if r is first or len(r.cells) == block.width)
        width = max(block.reach, min(block.width, len(self.known)))
        return Layout(None, width, first.line - 1, first.line - 1)

    def _below(self, top: Record) -> list[Record]:
        return [row for row in self.block.records if row.line > top.line and row.cells != top.cells]

    def _repeated(self, top: Record) -> int:
        """Count its words that stand below it too."""
        rows = [row for row in self._below(top) if row.values >= self.block.values]
        columns = (j for j in top.words if j < self.block.width)
        return sum(any(row.cells[j] == top.cells[j] for row in rows) for j in columns)

    def _heads_periods(self, top: Record, below: Sequence[Record]) -> bool:
        """Say whether it has years or dates, above numbers that are neither."""
        columns = [j for j in top.values if j < self.block.width]
        under = [row.cells[j] for row in below for j in columns if j in row.values]
        has_periods = len(columns) > 1 and all(_is_period(top.cells[j]) for j in columns)
        return has_periods and 2 * sum(map(_is_period, under)) < len(under)

    def _is_header(self, top: Record) -> bool:
        """Compare the top row with the rest."""
        below, repeated = self._below(top), self._repeated(top)
        names = sum(
            2 * sum(j in row.values for row in below)
            > sum(j in row.values | row.words for row in below)
            for j in top.words
        )
        values = [top.cells[j] for j in sorted(top.values)]
        heads_categories = sum(
            4 * len(cells := {row.cells[j] for row in below}) < len(below)
            and top.cells[j] not in cells
            for j in top.words
            if j < self.block.width
        )
        if not values and (not repeated or heads_categories > repeated):
            return bool(names) or self.expects_header
        if not repeated and self.expects_header and self._heads_periods(top, below):
            return True
        # Years, wavelengths or the positions that pandas writes can be names too.
        whole = [int(cell) for cell in values if cell.isdecimal()]
        rising = len(whole) == len(values) > 1 and whole == sorted(set(whole))
        if names and (names >= len(values) + repeated or (rising and not repeated)):
            return True
        if repeated:
            return False
        if not names:
            positions = rising and len(whole) > 2 and whole == list(range(len(whole)))
            if not (self.expects_header and (positions or (rising and heads_categories))):
                return False
            has_fractions = any("." in cell for row in below for cell in row.cells)
            if positions and (heads_categories or has_fractions):
                return True
        raise ValueError(
            f"Line {top.line} could be the columns' names or a row of data. "
            "Say which with --header or --no-header."
        )


def _as_units(cells: Sequence[str]) -> tuple[str, ...]:
    bare = (re.sub(r"^[(\[]([^()]*)[)\]]$", r"\1", cell) for cell in cells)
    return tuple("" if unit in DASHES_AND_DOTS else unit for unit in bare)


def _has_units(remark: str) -> bool:
    return Record(0, 0, tuple(remark.strip("#").split())).is_in_units


def _is_period(cell: str) -> bool:
    is_year = cell.isdecimal() and int(cell) in USUAL_YEARS
    return is_year or bool(match_date(shape_of(cell)))
