"""Delimited text, parsed by Arrow so that no row is lost, merged or rounded.

A `Dialect` rewrites the rows as strict CSV. The one that shows a table best is the file's.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from rosenblatt.model.categories import MISSING_NUMBER
from rosenblatt.reading.options import MAX_ROW_BYTES, ReadOptions, check_width
from rosenblatt.reading.sources.chunk import LABEL_COLUMNS, TEXT, Chunk, Piece, Source, one_array
from rosenblatt.reading.sources.heading import numbered
from rosenblatt.reading.sources.layout import Block, Record, Top, is_value
from rosenblatt.reading.sources.text import TOP_BYTES, TextFile
from rosenblatt.wording import counted, quoted

SPACES = " "
NO_SEPARATOR = "\x1f"  # For a file of one column, whose cells may hold anything.

# #N/A, #DIV/0!, #NV and ##### are what a spreadsheet shows in a cell.
_HASH = r"#(?!N/A|[A-Z/0]+[!?]|(?:#+|[A-Z][A-Z/]{1,7})[,;|\n])"
_QUOTED_OR_GAP = re.compile(r'("[^"\n]*")|[ \t]+')
_NUMBERS_THEN_REMARK = re.compile(r"(\s*+(?:[-+.\d][-+.\deE]*+\s++){2,})#\s*[^\W\d]")
_NEVER_CLOSED = re.compile(r' *+"(?:[^"]++|"")*+\Z')

csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))

# The top and the foot of a file are searched this far for the table's ends.
_FEWEST_TOP_LINES, _MOST_TOP_LINES = 8, 1_000
_FOOT_BYTES = 16_000
# In a tie the earlier wins. A comma is late, since it also stands inside numbers and sentences.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", SPACES: "spaces"}


class Row(NamedTuple):
    """A row as strict CSV, and where it stood: its first `line`, and the `end` of its text."""

    text: str
    line: int
    end: int
    is_remark: bool = False
    has_stray_quote: bool = False


@dataclass(frozen=True)
class Dialect:
    """`width` is the table's, once known. Without `any_hash`, #ff0000 may start a row."""

    separator: str
    width: int = 0
    any_hash: bool = False

    @property
    def mark(self) -> str:
        """The separator after `prepared`. Arrow takes only one byte, and no run of them."""
        if self.separator == SPACES:
            return "\t"
        return self.separator if len(self.separator.encode()) == 1 else NO_SEPARATOR

    @property
    def needs_quotes(self) -> bool:
        """Where it does not, files often have none, and a stray one is only a character."""
        return self.separator not in ("\t", SPACES, NO_SEPARATOR)

    def prepared(self, block: str) -> str:
        if self.separator == SPACES:
            return "".join(map(_split_at_gaps, block.split("\n")[:-1]))
        return block if self.mark == self.separator else block.replace(self.separator, self.mark)

    def is_strict(self, block: str) -> bool:
        """Say whether `rows` would leave each line as it is."""
        if "#" in block and (block.startswith("#") or "\n#" in block):
            return False
        if '"' not in block:
            return True
        whole = pa.scalar(block.encode(), pa.large_binary())
        return bool(pc.match_substring_regex(whole, rf"\A(?:{self._strict.pattern})*\z").as_py())

    def rows(
        self, block: str, line: int, *, is_last: bool = True, in_runs: bool = False
    ) -> Iterator[Row]:
        """Unless the block `is_last`, stop at a row whose quoted cell may go on in the next.

        With `in_runs`, lines in a row that need no change come as one.
        """
        start = 0
        while start < len(block):
            end = block.index("\n", start) + 1
            if in_runs and (run := self._strict_run.match(block, start)):
                row = Row(run[0], line, run.end())
            elif block[start] == "#" and self._remark.match(block, start, end):
                row = Row(block[start:end], line, end, is_remark=True)
            elif block.find('"', start, end) < 0 or self._strict.fullmatch(block, start, end):
                row = Row(block[start:end], line, end)
            elif mended := self._mended(block, start, line, is_last):
                row = mended
            else:
                return
            yield row
            start, line = row.end, line + row.text.count("\n")

    def cells(self, text: str) -> list[str]:
        """Split a row of strict CSV."""
        return next(csv.reader([text], delimiter=self.mark))

    def joined(self, cells: list[str]) -> str:
        return self.mark.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"

    def _mended(self, block: str, start: int, line: int, is_last: bool) -> Row | None:
        cells, end, has_stray_quote = list[str](), start, False
        while not cells or block[end - 1] != "\n":
            found = self._cell.match(block, end)
            assert found  # The last form of a cell matches anything.
            if found["doubled"] is not None:
                cells.append(found["doubled"].replace('""', '"'))
            elif found["escaped"] is not None:
                cells.append(re.sub(r'\\(["\\])', r"\1", found["escaped"]))
            else:
                may_go_on = not is_last and len(block) - end < MAX_ROW_BYTES
                if may_go_on and _NEVER_CLOSED.match(block, end):
                    return None
                cells.append(found["plain"])
                has_stray_quote |= found["plain"].lstrip(" ").startswith('"')
            end = found.end()
        lines = block[start : end - 1].split("\n")
        if self._are_whole_rows(lines):
            cells, end, has_stray_quote = lines[0].split(self.mark), start + len(lines[0]) + 1, True
        return Row(self.joined(cells), line, end, has_stray_quote=has_stray_quote)

    def _are_whole_rows(self, lines: list[str]) -> bool:
        """Two stray quotes would make one cell of the rows between them."""
        narrowest = 3 if self.needs_quotes else 2  # A line of a sentence may well have one comma.
        has_width = (line.count(self.mark) + 1 == self.width for line in lines)
        return len(lines) > 1 and self.width >= narrowest and all(has_width)

    @cached_property
    def _escaped_mark(self) -> str:
        return f"\\x{ord(self.mark):02x}"

    @cached_property
    def _strict(self) -> re.Pattern[str]:
        """One line whose quotes all stand round whole cells. Arrow reads this pattern too."""
        cell = f'(?:"(?:[^"\\n]|"")*"|[^"\\n{self._escaped_mark}]*)'
        return re.compile(f"{cell}(?:{self._escaped_mark}{cell})*\\n")

    @cached_property
    def _strict_run(self) -> re.Pattern[str]:
        return re.compile(f'(?:(?!#)(?:[^"\\n]*+\\n|{self._strict.pattern}))++')

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        ends = f"{self._escaped_mark}\\n"
        doubled, escaped = r'(?P<doubled>(?:[^"]++|"")*+)', r'(?P<escaped>(?:[^"\\]++|\\.)*+)'
        cell = f'(?: *+"(?:{doubled}|{escaped})" *+|(?P<plain>[^{ends}]*+))[{ends}]'
        return re.compile(cell, re.DOTALL)

    @cached_property
    def _remark(self) -> re.Pattern[str]:
        if self.any_hash:
            return re.compile(_HASH)
        if self.separator == NO_SEPARATOR:
            return re.compile("(?!)")
        return re.compile(f"{_HASH}(?:[#\\s]|[^{self._escaped_mark}]*$)")


def _split_at_gaps(line: str) -> str:
    if line.lstrip().startswith("#"):
        return line.strip() + "\n"
    if "#" in line and (remarked := _NUMBERS_THEN_REMARK.match(line)):
        line = remarked[1]
    if '"' not in line:
        return "\t".join(line.split()) + "\n"
    return _QUOTED_OR_GAP.sub(lambda found: found[1] or "\t", line.strip()) + "\n"


class DelimitedFile(Source):
    """`known` are column names to expect, which help to find the header."""

    def __init__(self, text: TextFile, options: ReadOptions, known: Sequence[str]) -> None:
        self.text, self.options = text, options
        self.dialect, top = _find_table(text, options, known)
        self.block, layout = top.block, top.layout()
        self.header, self.width, self.skip = layout.header, layout.width, layout.skip
        self.dialect, self.units = replace(self.dialect, width=self.width), layout.units
        self.separator, self.passed = self.dialect.separator, Counter(above=layout.above)
        named = _SEPARATORS.get(self.separator, repr(self.separator))
        parting = "one column" if self.separator == NO_SEPARATOR else f"separated by {named}"
        self.format = f"{parting}, {self.heading_text}"

    def pieces(self, size: int, wanted: Sequence[int]) -> Iterator[Piece]:
        self.passed = Counter(above=self.passed["above"])
        blocks = self._without_foot(map(self.dialect.prepared, self.text.blocks(size, self.skip)))
        line, carried = self.skip + 1, ""
        for block, is_last in blocks:
            block, carried = carried + block, ""
            rows = None
            if not self.dialect.is_strict(block):
                rows = list(self.dialect.rows(block, line, is_last=is_last, in_runs=True))
                end = rows[-1].end if rows else 0
                block, carried = block[:end], block[end:]
                self.passed["remarks"] += sum(row.is_remark for row in rows)
            lines = block.count("\n")
            if lines:
                yield Piece(len(block), partial(self._load, block, line, lines, rows, wanted))
            line += lines

    def _without_foot(self, blocks: Iterable[str]) -> Iterator[tuple[str, bool]]:
        """Hold the last blocks back until the foot is seen. Also say which block is the last."""
        blank = f" \n{self.dialect.mark}"
        held: deque[tuple[str, int]] = deque()
        content = 0
        for block in blocks:
            held.append((block, len(block) if block.strip(blank) else 0))
            content += held[-1][1]
            while content - held[0][1] > 2 * _FOOT_BYTES:
                content -= held[0][1]
                yield held.popleft()[0], False
        end = self._end_of_rows("".join(block for block, _ in held), blank)
        for block, _ in held:
            yield block[:end], end <= len(block)
            if (end := end - len(block)) <= 0:
                return

    def _end_of_rows(self, text: str, blank: str) -> int:
        """Spreadsheets leave empty rows below a table, and people a legend."""
        end = _end_of_content(text, blank)
        start = text.rfind("\n", 0, max(end - _FOOT_BYTES, 0)) + 1
        rows = list(self.dialect.rows(text[start:end], 1))
        records = [record for record in _records(self.dialect, rows, self.options) if record.filled]
        if (foot := self.block.foot(records)) is not None:
            self.passed["below"] = sum(record.line >= foot for record in records)
            text = text[: start + max(row.end for row in rows if row.line < foot)]
            end = _end_of_content(text, blank)
        elif not self.ends_table:  # The next file's rows must stay in line with their answers.
            return len(text)
        self.passed["blank"] = sum(self.dialect.mark in line for line in text[end:].split("\n"))
        return end

    def _load(
        self, block: str, line: int, lines: int, mended: list[Row] | None, wanted: Sequence[int]
    ) -> Chunk:
        @cache
        def rows() -> list[Row]:
            kept = (row for row in self.dialect.rows(block, line) if not row.is_remark)
            return [row for row in kept if self.width == 1 or not self._is_empty(row)]

        if mended and self.dialect.needs_quotes:
            for row in mended:
                if row.has_stray_quote:
                    raise _quote_error(row.line)
        labels = range(min(LABEL_COLUMNS, self.width))
        read = sorted({*wanted, *labels})
        text = block if mended is None else "".join(r.text for r in mended if not r.is_remark)
        table = self._parse(text, max(self.width, self.block.width), read)
        if table is None:
            table = self._parse("".join(map(self._to_width, rows())), self.width, read)
        assert table is not None
        cells = {j: one_array(table[str(j)]) for j in read}
        count = len(table)

        def where(row: int) -> str:
            return f"Line {line + row if count == lines else rows()[row].line}"

        return Chunk(count, {j: (cells[j],) for j in wanted}, where, [cells[j] for j in labels])

    def _is_empty(self, row: Row) -> bool:
        return not row.text.strip(" \t\n".replace(self.dialect.mark, ""))

    def _parse(self, text: str, cells: int, read: list[int]) -> pa.Table | None:
        """Give nothing unless each row has so many cells, and none filled beyond the table's."""
        beyond = [str(j) for j in range(self.width, cells)]
        names = [*map(str, read), *beyond]
        data = text.encode()
        if not data:
            return pa.table({name: pa.array([], TEXT) for name in names})
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=len(data) + 1,
                    column_names=[str(j) for j in range(cells)],
                ),
                arrow_csv.ParseOptions(delimiter=self.dialect.mark, ignore_empty_lines=cells > 1),
                arrow_csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, TEXT),
                    null_values=[""],
                    strings_can_be_null=True,
                    include_columns=names,
                ),
            )
            if all(table[name].null_count == len(table) for name in beyond):
                return table
        return None

    def _to_width(self, row: Row) -> str:
        """Drop empty cells at a row's end, and refuse any other ragged row."""
        cells = self.dialect.cells(row.text) or [""]
        if not any(map(str.strip, cells)):
            cells = [""] * self.width
        if len(cells) >= self.width and not any(map(str.strip, cells[self.width :])):
            return self.dialect.joined(cells[: self.width])
        if row.text.count("\n") > 1:
            raise _quote_error(row.line)
        raise ValueError(
            f"Line {row.line} has {counted(len(cells), 'cell')} where the table has "
            f"{counted(self.width, 'column')}. Mend or remove that line."
        )


def _end_of_content(text: str, blank: str) -> int:
    content = len(text.rstrip(blank))
    return text.index("\n", content) + 1 if content else 0


def _quote_error(line: int) -> ValueError:
    return ValueError(
        f'Line {line} has a quote (") that does not close at the end of its cell. '
        'Inside a quoted cell, a quote is written twice ("").'
    )


def _records(dialect: Dialect, rows: Iterable[Row], options: ReadOptions) -> list[Record]:
    records, missing = [], MISSING_NUMBER | options.marks
    for row in rows:
        if not row.is_remark:
            cells = tuple(cell.strip() for cell in dialect.cells(row.text) or [""])
            last_line = row.line + row.text.count("\n") - 1
            records.append(Record(row.line, last_line, cells, row.text[0] == '"', missing))
    return records


def _find_table(text: TextFile, options: ReadOptions, known: Sequence[str]) -> tuple[Dialect, Top]:
    """Split the top of the file by each separator, and keep the way that shows a table best."""
    head, first_line = _head(text, options.skip or 0), (options.skip or 0) + 1
    separators = [mark for mark in _SEPARATORS if mark in head]
    if declared := re.match(r'"?sep=(.)"?[,;]*\n', head):
        separators, head, first_line = [declared[1]], head[declared.end() :], first_line + 1
    if given := options.separator:
        separators = [{"tab": "\t", "space": SPACES}.get(given, given)]

    def top_of(dialect: Dialect, narrowest: int) -> Top | None:
        rows = list(dialect.rows(dialect.prepared(head), first_line))
        records = _records(dialect, rows, options)
        block = Block.heaviest([record for record in records if record.filled], narrowest)
        remarks = {row.line: row.text for row in rows if row.is_remark}
        return Top(records, block, remarks, options, known, dialect.separator) if block else None

    best: tuple[Dialect, Top] | None = None
    for dialect in map(Dialect, separators):
        if best and best[1].block.has_header and len(best[1].block.rows) == len(best[1].records):
            break  # No other way can find more.
        top = top_of(dialect, 2)
        if top and (given or _may_part(top, dialect)) and (not best or _is_better(top, best[1])):
            best = dialect, top
    if not best or (known and _may_be_one_column(best[1])):
        if not (lines := top_of(Dialect(NO_SEPARATOR), 1)):
            raise ValueError("The table is empty.")
        if not best or lines.named[0]:
            best = Dialect(NO_SEPARATOR), lines
    if not given and ", " in head and re.search(r"\d,\d", head):
        spaced = top_of(Dialect(", "), 2)
        if spaced and _has_commas_in_numbers(spaced, top_of(Dialect(","), 2), options):
            best = Dialect(", "), spaced
    dialect, top = best
    if 0 in top.block.values:  # No number or date starts with #, so such a row is switched off.
        dialect = replace(dialect, any_hash=True)
        if any(record.cells[0].startswith("#") for record in top.records):
            top = top_of(dialect, top.block.width) or top
    check_width(top.block.reach)
    return dialect, top


def _has_commas_in_numbers(spaced: Top, tight: Top | None, options: ReadOptions) -> bool:
    """Say whether 300,37, 20,750 is two numbers. The file is split at ", ", and at any comma."""
    block = spaced.block
    inside = [cell for row in block.rows for cell in row.cells if "," in cell]
    if not (tight and inside and all(map(is_value, inside))) or tight.block.has_header:
        return False
    if len(block.rows) < len(tight.block.rows):
        return False
    if block.has_header or options.decimal == ",":
        return True
    raise ValueError(
        f"In {quoted(inside[0])}, the comma could be a decimal mark or part two cells. Say which "
        "with --decimal , or --separator ,"
    )


def _head(text: TextFile, skip: int) -> str:
    head = ""
    with closing(text.blocks(TOP_BYTES, skip)) as blocks:
        for block in blocks:
            head += block
            if len(re.findall(r"^[^#\n]", head, re.MULTILINE)) >= _FEWEST_TOP_LINES:
                break
    lines = re.finditer(r"^[^#\n]", head, re.MULTILINE)
    beyond = next((found for n, found in enumerate(lines) if n == _MOST_TOP_LINES), None)
    return head[: beyond.start()] if beyond else head


def _may_be_one_column(top: Top) -> bool:
    names, header = top.named
    return not names or (len(header.cells) == 1 and not top.lacks_row_names(header))


def _is_better(top: Top, other: Top) -> bool:
    own, others = top.named[0], other.named[0]
    return own > others if own != others else top.block.outdoes(other.block)


def _may_part(top: Top, dialect: Dialect) -> bool:
    """Sentences have commas and spaces too, but not the same number in nearly every line."""
    block = top.block
    if tuple(top.known) == numbered(2):  # A model of one input, which the file may hold alone.
        if block.width != 2 or (dialect.separator == SPACES and not block.values):
            return False
    elif len(block.values) * 2 >= block.width:
        return True
    below = [record for record in top.records if record.line >= block.records[0].line]
    agreeing = sum(map(block.has_width, below))
    return 2 * agreeing > len(below) and (bool(block.values) or 2 * agreeing > len(top.records))
