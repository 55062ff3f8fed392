"""The table on a sheet, which is laid out as a text file's is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.reading.options import MISSING, ReadOptions
from rosenblatt.reading.sources.layout import Record, find_layout
from rosenblatt.reading.sources.pieces import Piece, Shortcut, Source
from rosenblatt.reading.sources.workbook import NUMBER, read_sheet
from rosenblatt.wording import counted, quoted

_HEAD_ROWS = 200


class Sheet(Source):
    """`known` are column names to expect, which help to find the header."""

    def __init__(self, path: Path, options: ReadOptions, known: Sequence[str]) -> None:
        name, cells = read_sheet(path, options.sheet)
        filled = (record for record in _records(cells, options.skip or 0) if record.filled)
        layout = find_layout(list(islice(filled, _HEAD_ROWS)), options, known)
        self.header, self.width = layout.header, layout.width
        self.lines_above, self.skip = layout.notes, layout.skip
        self.format = f"sheet {quoted(name)}, {'with a' if self.header else 'no'} header"
        columns = cells.slice(self.skip).columns
        for beside in columns[self.width :]:
            if (row := pc.index(beside.is_valid(), True).as_py()) >= 0:
                raise ValueError(
                    f"Row {self.skip + row + 1} has {quoted(beside[row].as_py())} beside the "
                    f"table's {counted(self.width, 'column')}. Clear that cell."
                )
        self.rows = pa.table({f"c{j}": _typed(columns[j]) for j in range(self.width)})

    def pieces(self, size: int) -> Iterator[Piece]:
        step = size * len(self.rows) // (self.rows.nbytes + 1) + 1
        for start in range(0, len(self.rows), step):
            rows = self.rows.slice(start, step)
            yield _Rows(rows, self.skip + start, rows.nbytes)


@dataclass
class _Rows(Piece):
    rows: pa.Table
    above: int
    size: int

    def load(self, db: duckdb.DuckDBPyConnection, shortcut: Shortcut) -> None:
        db.register("sheet", self.rows)
        db.execute("CREATE OR REPLACE TEMP TABLE piece AS FROM sheet")

    def where(self, row: int) -> str:
        return f"Row {self.above + row + 1}"


def _records(cells: pa.Table, skip: int) -> Iterator[Record]:
    for start in range(skip, len(cells), _HEAD_ROWS):
        rows = zip(*cells.slice(start, _HEAD_ROWS).to_pydict().values(), strict=True)
        for line, row in enumerate(rows, start + 1):
            yield Record(line, line, tuple((cell or "").strip() for cell in row))


def _typed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Hand fractions on as numbers, so that 1.234 is never taken for over a thousand."""
    filled = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)), None, cells)
    numbers = pc.all(pc.match_substring_regex(filled, NUMBER)).as_py()
    fractions = numbers and pc.any(pc.match_substring(filled, ".")).as_py()
    return filled.cast(pa.float64()) if fractions else cells
