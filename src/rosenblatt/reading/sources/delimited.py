"""Delimited text, parsed by DuckDB under settings that let no row be lost, merged or rounded."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb

from rosenblatt.reading.options import MAX_ROW_BYTES, ReadOptions, check_width
from rosenblatt.reading.sources.layout import Record, find_layout
from rosenblatt.reading.sources.pieces import Piece, Shortcut, Source
from rosenblatt.reading.sources.restarts import UNQUOTED, Corrections, StartOver
from rosenblatt.reading.sources.scratch import Scratch
from rosenblatt.reading.sources.separators import find_separator, split_at_gaps, whole_rows
from rosenblatt.reading.sources.sql import literal, literals, path_literal
from rosenblatt.reading.sources.text import TextFile, count_lines, lines_in
from rosenblatt.wording import counted

_HEAD_LINES = 1_000
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs or spaces", "|": "bars"}
_USUAL_GAPS = ("", "NA", "?", "N/A", "#N/A", "null", "NULL", "\\N")
_DIGIT_GROUPS = re.compile(rb"_(?<=\d_)\d")  # DuckDB would take 1_000 for a number.


class DelimitedFile(Source):
    """`known` are column names to expect, which help to find the header."""

    def __init__(
        self,
        text: TextFile,
        scratch: Scratch,
        options: ReadOptions,
        known: Sequence[str],
        corrections: Corrections,
    ) -> None:
        self.text, self.scratch = text, scratch
        found = find_separator(text, scratch, options)
        self.aligned, self.separator = found == " ", found.replace(" ", "\t")
        self.quote = "" if self.separator == "\t" and UNQUOTED in corrections else '"'
        with self.retrying_unquoted():
            layout = find_layout(self._head(options.skip or 0), options, known)
        self.header, self.width = layout.header, layout.width
        self.lines_above, self.skip = layout.notes, layout.skip
        named = _SEPARATORS.get(self.separator, repr(self.separator))
        self.format = f"separated by {named}, {'with a' if self.header else 'no'} header"

    def pieces(self, size: int) -> Iterator[Piece]:
        blocks, above = self.text.blocks(size, self.skip), self.skip
        if self.aligned:
            blocks = ("".join(map(split_at_gaps, lines_in(block))).encode() for block in blocks)
        for block in whole_rows(blocks, self.separator) if self.quote else blocks:
            yield _Block(self, block, above)
            above += count_lines(block)

    def records(self, lines: Iterable[str], above: int) -> Iterator[Record]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        quoting: Any = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.separator, quoting=quoting, skipinitialspace=True)
        done = above
        try:
            for cells in reader:
                yield Record(done + 1, above + reader.line_num, tuple(map(str.strip, cells)))
                done = above + reader.line_num
        except csv.Error:
            raise _QuoteError(done + 1) from None

    @contextmanager
    def retrying_unquoted(self) -> Iterator[None]:
        """Tab-separated files often use no quoting, so a quote in them is only a character."""
        try:
            yield
        except _QuoteError:
            if self.separator == "\t" and self.quote:
                raise StartOver({UNQUOTED: True}) from None
            raise

    def _head(self, skip: int) -> list[Record]:
        lines = self.text.lines(skip)
        head: list[Record] = []
        for record in self.records(map(split_at_gaps, lines) if self.aligned else lines, skip):
            check_width(len(record.cells))
            if record.filled and not (record.line == 1 and record.cells[0].startswith("sep=")):
                head.append(record)
            if len(head) >= max(100, min(_HEAD_LINES, 50_000 // (len(record.cells) + 1))):
                break
        return head


class _Block(Piece):
    """Whole rows of a file, below its first `above` lines."""

    def __init__(self, file: DelimitedFile, block: bytes, above: int) -> None:
        self.file, self.block, self.above, self.size = file, block, above, len(block)

    def load(self, db: duckdb.DuckDBPyConnection, shortcut: Shortcut) -> None:
        """Read every cell as text, or straight as a number where the shortcut holds."""
        path = self.file.scratch.new_path()
        path.write_bytes(self.block)
        try:
            with self.file.retrying_unquoted():
                if not self._took_shortcut(db, path, shortcut):
                    try:
                        self._parse(db, path, Shortcut())
                    except duckdb.InvalidInputException as error:
                        raise self._fault(str(error)) from None
                self._refuse_merged_rows(db)
        finally:
            path.unlink()

    def where(self, row: int) -> str:
        return f"Line {self._line_of(row)}"

    def _line_of(self, row: int) -> int:
        rows = (record for record in self._records() if record.cells or self.file.width == 1)
        return next(islice(rows, row, None)).line

    def _records(self) -> Iterator[Record]:
        return self.file.records(lines_in(self.block), self.above)

    def _took_shortcut(self, db: duckdb.DuckDBPyConnection, path: Path, shortcut: Shortcut) -> bool:
        if not shortcut.numbers or shortcut.mark == self.file.separator:
            return False
        if b"_" in self.block and _DIGIT_GROUPS.search(self.block):
            return False
        for gaps in (_USUAL_GAPS[:1], _USUAL_GAPS):  # Looking for more marks slows each cell.
            with suppress(duckdb.ConversionException, duckdb.InvalidInputException):
                self._parse(db, path, shortcut, gaps)
                return True
        return False

    def _parse(
        self,
        db: duckdb.DuckDBPyConnection,
        path: Path,
        shortcut: Shortcut,
        gaps: Sequence[str] = ("",),
    ) -> None:
        """Beware of parallel=false, under which the rows after an unclosed quote vanish."""
        file = self.file
        types = ("DOUBLE" if j in shortcut.numbers else "VARCHAR" for j in range(file.width))
        columns = ", ".join(f"c{j}: '{kind}'" for j, kind in enumerate(types))
        db.execute(
            f"CREATE OR REPLACE TEMP TABLE piece AS FROM read_csv({path_literal(path)}, "
            f"auto_detect=false, header=false, delim={literal(file.separator)}, "
            f"quote={literal(file.quote)}, escape={literal(file.quote)}, comment='', "
            f"new_line='\\n', strict_mode=true, hive_partitioning=false, nullstr={literals(gaps)}, "
            f"decimal_separator={literal(shortcut.mark)}, max_line_size={MAX_ROW_BYTES}, "
            f"columns={{{columns}}})"
        )

    def _fault(self, reason: str) -> ValueError:
        """Find the line that DuckDB refused, since it counts rows and not lines."""
        width = self.file.width
        if "Maximum line size" in reason:
            return ValueError(f"A row is longer than the limit of {MAX_ROW_BYTES:,} bytes.")
        for record in self._records():
            if record.cells and (len(record.cells) < width or record.reach > width):
                if record.last_line > record.line:
                    return _QuoteError(record.line)
                if "quote" in reason.partition("Possible fixes")[0]:
                    break
                return ValueError(
                    f"Line {record.line} has {counted(len(record.cells), 'cell')} where the table "
                    f"has {counted(width, 'column')}. Mend or remove that line."
                )
        found = re.search(r"Line: (\d+)", reason)
        row = int(found[1]) - 1 if found else 0
        return _QuoteError(next(islice(self._records(), max(row, 0), None), record).line)

    def _refuse_merged_rows(self, db: duckdb.DuckDBPyConnection) -> None:
        """Two stray quotes can turn whole rows into one cell."""
        width, separator = self.file.width, literal(self.file.separator)
        fewest = 2 if self.file.separator == "\t" else 3
        if not self.file.quote or width < fewest or b'"' not in self.block:
            return
        texts = [j for j, kind in enumerate(db.table("piece").types) if kind.id == "varchar"]
        suspect = [f"(contains(c{j}, chr(10)) AND contains(c{j}, {separator}))" for j in texts]
        cells = ", ".join(f"coalesce(c{j}, '')" if j in texts else "''" for j in range(width))
        [(found,)] = db.execute(
            f"SELECT min(rowid) FROM piece WHERE CASE WHEN {' OR '.join(suspect) or 'false'} THEN "
            f"list_bool_and(list_transform(string_split(concat_ws({separator}, {cells}), chr(10)), "
            f"lambda line: len(string_split(line, {separator})) = {width})) END"
        ).fetchall()
        if found is not None:
            raise _QuoteError(self._line_of(found))


class _QuoteError(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__(
            f'Line {line} has a quote (") that does not close at the end of its cell. '
            'Inside a quoted cell, a quote is written twice ("").'
        )
