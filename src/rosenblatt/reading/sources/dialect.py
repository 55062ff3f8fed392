"""How a text file parts its cells, and its rows rewritten as strict CSV for Arrow to parse."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.reading.options import MAX_ROW_BYTES

SPACES = " "
NO_SEPARATOR = "\x1f"  # For a file of one column, whose cells may hold anything.

# #N/A, #DIV/0!, #NV and ##### are what a spreadsheet shows in a cell.
_HASH = r"#(?!N/A|[A-Z/0]+[!?]|(?:#+|[A-Z][A-Z/]{1,7})[,;|\n])"
_QUOTED_OR_GAP = re.compile(r'("[^"\n]*")|[ \t]+')
_NUMBERS_THEN_REMARK = re.compile(r"(\s*+(?:[-+.\d][-+.\deE]*+\s++){2,})#\s*[^\W\d]")
_NEVER_CLOSED = re.compile(r' *+"(?:[^"]++|"")*+\Z')

csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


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
        return self.separator if self.separator.isascii() else NO_SEPARATOR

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
