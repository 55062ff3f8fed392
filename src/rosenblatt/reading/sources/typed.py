"""Parquet files and data frames, whose columns have types of their own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from rosenblatt.reading.options import MAX_ROW_BYTES
from rosenblatt.reading.sources.pieces import Piece, Shortcut, Source
from rosenblatt.reading.sources.sql import literal, path_literal
from rosenblatt.wording import quoted

_PLAIN = re.compile(r"\w*int(eger)?|float|double|decimal|boolean")
_CELL_BYTES = 8


class TypedSource(Source):
    format = "typed columns"

    def __init__(self, source: Any, db: duckdb.DuckDBPyConnection) -> None:
        self.source = source
        if isinstance(source, Path):
            with _readable():
                names = db.sql(_scan(source)).columns
                [(self.rows,)] = db.sql(f"SELECT count(*) {_scan(source)}").fetchall()
                [(unpacked,)] = db.sql(
                    "SELECT coalesce(sum(total_uncompressed_size), 0) "
                    f"FROM parquet_metadata({path_literal(source)})"
                ).fetchall()
        else:
            names, self.rows = getattr(source, "column_names", source.columns), len(source)
            unpacked = 0
        self.header, self.width = tuple(map(str, names)), len(names)
        self.row_bytes = max(_CELL_BYTES * self.width, unpacked // max(self.rows, 1), 1)

    def pieces(self, size: int) -> Iterator[Piece]:
        step = size // self.row_bytes + 1
        for start in range(0, self.rows, step):
            rows = min(step, self.rows - start)
            yield _Slice(self.source, start, start + rows, rows * self.row_bytes)


@dataclass
class _Slice(Piece):
    source: Any
    start: int
    stop: int
    size: int

    def load(self, db: duckdb.DuckDBPyConnection, shortcut: Shortcut) -> None:
        with _readable():
            if isinstance(self.source, Path):
                scan = f"{_scan(self.source)} LIMIT {self.stop - self.start} OFFSET {self.start}"
            else:
                scan = "FROM frame"
                rows = getattr(self.source, "iloc", self.source)[self.start : self.stop]
                db.register("frame", rows)
            relation = db.sql(scan)
            cells = ", ".join(map(_cell, count(), relation.columns, relation.types))
            db.execute(f"CREATE OR REPLACE TEMP TABLE piece AS SELECT {cells} {scan}")

    def where(self, row: int) -> str:
        return f"Row {self.start + row + 1}"


def _cell(j: int, name: str, kind: Any) -> str:
    """Keep numbers and truth values as they are, and read the rest as a text file's cells."""
    if kind.id in ("list", "array", "struct", "map", "blob"):
        raise ValueError(f"Column {quoted(name)} holds {kind.id}s, not single values.")
    if _PLAIN.fullmatch(kind.id):
        return f"#{j + 1} AS c{j}"
    text = f"#{j + 1}::VARCHAR"
    refusal = f"{quoted(name)} has a cell longer than the limit of {MAX_ROW_BYTES:,} bytes."
    return f"if(strlen({text}) > {MAX_ROW_BYTES}, error({literal(refusal)}), {text}) AS c{j}"


def _scan(path: Path) -> str:
    return f"FROM read_parquet({path_literal(path)}, hive_partitioning=false)"


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].removeprefix("Invalid Input Error: ")
        raise ValueError(f"The table cannot be read: {cause}") from None
