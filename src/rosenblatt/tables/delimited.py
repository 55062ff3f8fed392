"""Delimited text, parsed by DuckDB under settings that let no row be lost, merged or rounded.

Every cell is read as text. DuckDB's sniffer names the separator and nothing else, since it
passes over rows that do not fit its guess.
"""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import duckdb

from rosenblatt.tables.layout import Layout, Record, find_layout
from rosenblatt.tables.options import MAX_COLUMNS, MAX_ROW_BYTES, ReadOptions
from rosenblatt.tables.sql import literal, path_literal
from rosenblatt.tables.wording import counted

_HEAD_LINES = 1_000
_BLANK_LINE = re.compile(r"\n[ \t]+(?=\n)")
_QUOTED_OR_GAP = re.compile(r'("[^"\n]*")|[ \t]+')
_NUMBERS_THEN_REMARK = re.compile(r"(\s*(?:[-+.\d][-+.\deE]*\s+){2,})#\s*[^\W\d]")


class DelimitedFile:
    """A text file, copied to `scratch` as UTF-8 with one kind of line end."""

    def __init__(self, stream: io.BufferedReader, scratch: Path, options: ReadOptions) -> None:
        self.path, self.options = scratch / "table.txt", options
        self.separator, self.quote = ",", '"'
        self.layout = Layout(None, 0, 0, 0)
        self._has_quotes = False
        packed = stream.peek(2).startswith(b"\x1f\x8b")
        try:
            self._copy(gzip.GzipFile(fileobj=stream) if packed else stream)
        except UnicodeError:
            raise ValueError(
                f"The file is not {options.encoding} text. Name its encoding with --encoding: "
                "cp1252 is usual from Windows, and utf-16 for Excel's Unicode text."
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise ValueError("The gzip file is damaged or cut short.") from None

    def _copy(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        text = io.TextIOWrapper(stream, self.options.encoding)
        with self.path.open("w", encoding="utf-8", newline="\n") as copy:
            block = text.read(1 << 20).removeprefix("\ufeff")
            while block:
                rest = text.readline(MAX_ROW_BYTES)
                if len(rest) == MAX_ROW_BYTES:
                    raise ValueError(f"A line is longer than the limit of {MAX_ROW_BYTES:,} bytes.")
                if "\0" in block:
                    raise UnicodeError
                block += rest if (block + rest).endswith("\n") else rest + "\n"
                self._has_quotes |= '"' in block
                copy.write(_BLANK_LINE.sub("\n", "\n" + block)[1:])
                block = text.read(1 << 20)
        text.detach()

    def load(self, db: duckdb.DuckDBPyConnection, known: Sequence[str]) -> None:
        """Create the table `cells`, with a text column for each column of the file."""
        self.separator = self._find_separator(db)
        if self.separator == " ":
            self._turn_gaps_into_tabs()
        try:
            self._read(db, known)
            if not self._merged_rows(db):
                return
        except _QuoteError:
            if self.separator != "\t":
                raise
        # Tab-separated files often use no quoting, so a quote in them is only a character.
        self.quote = ""
        self._read(db, known)

    def line_of(self, row: int) -> int:
        """Return the line on which a row of `cells` starts."""
        records = self._records(self.layout.skip)
        rows = (record for record in records if record.cells or self.layout.width == 1)
        return next(islice(rows, row, None)).line

    def _find_separator(self, db: duckdb.DuckDBPyConnection) -> str:
        if given := self.options.separator:
            return {"tab": "\t", "space": " "}.get(given, given)
        with self.path.open(encoding="utf-8") as file:
            start = self.options.skip or 0
            lines = [line for line in islice(file, start, start + 100) if line.strip()]
        if lines and (declared := re.match(r'"?sep=(.)', lines[0])):
            return declared[1]
        sample = self.path.with_name("sample.txt")
        # Notes above the table mislead the sniffer, so it sees the later lines.
        sample.write_text("".join(lines[len(lines) // 2 if len(lines) > 8 else 0 :]), "utf-8")

        def sniff(settings: str) -> str | None:
            try:
                [(separator, width, skipped)] = db.execute(
                    f"SELECT Delimiter, len(Columns), SkipRows FROM sniff_csv("
                    f"{path_literal(sample)}, all_varchar=true, comment='', {settings})"
                ).fetchall()
            except duckdb.InvalidInputException:
                return None
            return separator if width > 1 and 2 * skipped < min(len(lines), 50) else None

        # A comma comes after the others, since it also stands inside numbers and sentences.
        rarer = [mark for mark in "\t;" if any(mark in line for line in lines)]
        for settings in (*(f"delim={literal(mark)}" for mark in rarer), "null_padding=false"):
            if found := sniff(settings):
                return found
        if found := sniff("null_padding=true"):
            return found if lines and sum(found in line for line in lines) > len(lines) / 2 else ","
        widths = [len(_split_at_gaps(line).split("\t")) for line in lines[-50:]]
        even = widths and 4 * widths.count(max(set(widths), key=widths.count)) >= 3 * len(widths)
        return " " if even and sorted(widths)[len(widths) // 2] > 1 else ","

    def _turn_gaps_into_tabs(self) -> None:
        """DuckDB takes each space for a separator, where aligned columns mean a run of them."""
        spaced, self.path = self.path, self.path.with_name("tabbed.txt")
        with (
            spaced.open(encoding="utf-8") as lines,
            self.path.open("w", encoding="utf-8", newline="\n") as copy,
        ):
            copy.writelines(_split_at_gaps(line) + "\n" for line in lines)
        spaced.unlink()
        self.separator = "\t"

    def _records(self, skip: int) -> Iterator[Record]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        with self.path.open(encoding="utf-8") as file:
            reader = csv.reader(
                islice(file, skip, None),
                delimiter=self.separator,
                quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
                skipinitialspace=True,
            )
            done = skip
            try:
                for cells in reader:
                    yield Record(done + 1, skip + reader.line_num, tuple(map(str.strip, cells)))
                    done = skip + reader.line_num
            except csv.Error:
                raise _QuoteError(done + 1) from None

    def _read(self, db: duckdb.DuckDBPyConnection, known: Sequence[str]) -> None:
        head: list[Record] = []
        for record in self._records(self.options.skip or 0):
            if len(record.cells) > MAX_COLUMNS:
                raise ValueError(f"The table has more than the limit of {MAX_COLUMNS:,} columns.")
            if record.filled and not (record.line == 1 and record.cells[0].startswith("sep=")):
                head.append(record)
            if len(head) >= max(100, min(_HEAD_LINES, 50_000 // (len(record.cells) + 1))):
                break
        self.layout = find_layout(head, self.options, known)
        # DuckDB counts skipped lines in its own way when they hold quotes, so they are blanked.
        with self.path.open("rb") as file:
            above = b"".join(islice(file, self.layout.skip))
        self._overwrite(b"\n" * len(above))
        try:
            db.execute(f"CREATE OR REPLACE TABLE cells AS {self._scan(self.quote, len(above))}")
            return
        except duckdb.InvalidInputException as error:
            reason = str(error)
        finally:
            self._overwrite(above)
        raise self._fault(reason, len(above))

    def _overwrite(self, start: bytes) -> None:
        with self.path.open("r+b") as file:
            file.write(start)

    def _scan(self, quote: str, skip: int) -> str:
        columns = ", ".join(f"c{j}: 'VARCHAR'" for j in range(self.layout.width))
        return (
            f"FROM read_csv({path_literal(self.path)}, auto_detect=false, header=false, "
            f"skip={skip}, delim={literal(self.separator)}, quote={literal(quote)}, "
            f"escape={literal(quote)}, comment='', new_line='\\n', strict_mode=true, "
            f"hive_partitioning=false, max_line_size={MAX_ROW_BYTES}, columns={{{columns}}})"
        )

    def _fault(self, reason: str, blanked: int) -> ValueError:
        """Find the line that DuckDB refused, since it counts rows and not lines."""
        width = self.layout.width
        if "Maximum line size" in reason:
            return ValueError(f"A row is longer than the limit of {MAX_ROW_BYTES:,} bytes.")
        for record in self._records(self.layout.skip):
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
        row = int(found[1]) - blanked - 1 if found else 0
        record = next(islice(self._records(self.layout.skip), max(row, 0), None), record)
        return _QuoteError(record.line)

    def _merged_rows(self, db: duckdb.DuckDBPyConnection) -> bool:
        """Say whether two stray quotes have turned whole rows into one cell."""
        width, separator = self.layout.width, literal(self.separator)
        if not self._has_quotes or width == 1:
            return False
        suspect = " OR ".join(
            f"(contains(c{j}, chr(10)) AND contains(c{j}, {separator}))" for j in range(width)
        )
        cells = ", ".join(f"coalesce(c{j}, '')" for j in range(width))
        found = db.execute(
            f"SELECT min(rowid) FROM cells WHERE ({suspect}) AND list_bool_and(list_transform("
            f"string_split(concat_ws({separator}, {cells}), chr(10)), "
            f"lambda line: len(string_split(line, {separator})) = {width}))"
        ).fetchall()[0][0]
        if found is not None and self.separator != "\t" and width > 2:
            raise _QuoteError(self.line_of(found))
        return found is not None and self.separator == "\t"


class _QuoteError(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__(
            f'Line {line} has a quote (") that does not close at the end of its cell. '
            'Inside a quoted cell, a quote is written twice ("").'
        )


def _split_at_gaps(line: str) -> str:
    if "#" in line and (remarked := _NUMBERS_THEN_REMARK.match(line)):
        line = remarked[1]
    return _QUOTED_OR_GAP.sub(lambda found: found[1] or "\t", line.strip())
