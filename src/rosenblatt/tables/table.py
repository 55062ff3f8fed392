"""A file or a data frame, opened as one DuckDB table that spills to disk when it is large."""

import difflib
import io
import os
import shutil
import sys
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import duckdb

from rosenblatt.tables.delimited import DelimitedFile
from rosenblatt.tables.layout import numbered
from rosenblatt.tables.options import MAX_COLUMNS, ReadOptions
from rosenblatt.tables.sql import path_literal
from rosenblatt.tables.wording import listed, quoted

_NUMERIC = ("INT", "FLOAT", "DOUBLE", "DECIMAL")
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs or spaces", "|": "bars"}


class Table:
    """Cells as they were saved. The view `used` has columns c0, c1, … and each row's number."""

    def __init__(
        self,
        db: duckdb.DuckDBPyConnection,
        header: Sequence[str] | None,
        options: ReadOptions,
        file: DelimitedFile | None = None,
    ) -> None:
        self.db, self.options, self.file = db, options, file
        self.types = [str(kind) for kind in db.table("cells").types]
        self.has_header = header is not None
        self.header = tuple(" ".join(name.split()) for name in header or ())
        places = numbered(len(self.types))
        given = self.header or places
        self.names = tuple(name or place for name, place in zip(given, places, strict=True))
        if twice := [name for name, n in Counter(self.names).items() if n > 1]:
            raise ValueError(
                f"More than one column is named {listed(twice)}. Rename one or, if the first "
                "row is data, give --no-header."
            )
        self.n_read = self.one("SELECT count(*) FROM cells")[0]
        if not self.n_read:
            raise ValueError("The table has no rows.")
        self.keep("true")

    def one(self, query: str) -> tuple[Any, ...]:
        """Run a query that gives one row."""
        return self.db.execute(query).fetchall()[0]

    def keep(self, condition: str) -> None:
        """Use only the rows that meet a condition."""
        self.n_rows: int = self.one(f"SELECT count(*) FROM cells WHERE {condition}")[0]
        where = "" if self.n_rows == self.n_read else f"WHERE {condition}"
        self.db.execute(f"CREATE OR REPLACE VIEW used AS SELECT rowid AS row, * FROM cells {where}")

    @property
    def blank(self) -> str:
        """The condition that a row has nothing in it."""
        cells = ", ".join(f"nullif(trim({self.text(j)}), '')" for j in range(len(self.names)))
        return f"(coalesce({cells}) IS NULL)"

    def is_numeric(self, j: int) -> bool:
        """Say whether the source itself stores a column as numbers."""
        return self.types[j] != "VARCHAR" and self.types[j] != "BOOLEAN"

    def text(self, j: int) -> str:
        return f"c{j}" if self.types[j] == "VARCHAR" else f"c{j}::VARCHAR"

    def place(self, row: int, j: int) -> str:
        """Say where a cell is, for a message."""
        where = f"Line {self.file.line_of(row)}" if self.file else f"Row {row + 1}"
        name = self.names[j]
        return f"{where}, {name if name == f'column {j + 1}' else f'column {quoted(name)}'}"

    def matching(self, name: str) -> int | None:
        """Find a column by its name: as it is spelt, or else whatever its case and spacing."""
        if name in self.names:
            return self.names.index(name)
        alike = [j for j, other in enumerate(self.names) if _loosely(other) == _loosely(name)]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str | int) -> int:
        """Find a column by its name or its number, counted from 1."""
        name = str(name)
        if (j := self.matching(name)) is not None:
            return j
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if not self.has_header:
            raise ValueError(
                f"There is no column {quoted(name)}. The table was read without a header, so its "
                f"columns go by number, 1 to {len(self.names)}. If it has one, give --header."
            )
        spelt = {_loosely(other): other for other in self.names}
        nearest = difflib.get_close_matches(_loosely(name), spelt, 3, 0.5)
        hint = "The nearest names are" if nearest else "The columns are"
        names = [spelt[other] for other in nearest] or self.names
        raise ValueError(f"There is no column {quoted(name)}. {hint} {listed(names, 12)}.")

    def format(self) -> str:
        """Say in a few words how the source was read."""
        if self.file is None:
            return "typed columns"
        separator = _SEPARATORS.get(self.file.separator, quoted(self.file.separator))
        return f"separated by {separator}, {'with a' if self.has_header else 'no'} header"


def _loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


@contextmanager
def open_table(
    source: Any, options: ReadOptions | None = None, known: Sequence[str] = ()
) -> Iterator[Table]:
    """Open a path, "-" for standard input, or a pandas, Polars or Arrow frame.

    `known` are the column names that a model was fitted on, which help to find the header.
    """
    with tempfile.TemporaryDirectory(prefix="rosenblatt-") as folder, ExitStack() as stack:
        config: dict[str, Any] = {"temp_directory": folder, "autoinstall_known_extensions": False}
        db = stack.enter_context(duckdb.connect(config=config))
        try:
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield _load(db, source, Path(folder), options or ReadOptions(), known)
        except (duckdb.InterruptException, RuntimeError) as error:
            if "interrupted" in str(error).lower():
                raise KeyboardInterrupt from None
            raise
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.IOException as error:
            raise OSError(str(error).splitlines()[0]) from None


def _load(
    db: duckdb.DuckDBPyConnection,
    source: Any,
    scratch: Path,
    options: ReadOptions,
    known: Sequence[str],
) -> Table:
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "columns"):
            raise ValueError(f"A table is a path or a data frame, not a {type(source).__name__}.")
        db.register("frame", source)
        names = getattr(source, "column_names", source.columns)
        return _load_typed(db, "frame", options, [str(name) for name in names])
    path = Path(source)
    with ExitStack() as stack:
        opened = sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb"))
        stream = cast(io.BufferedReader, opened)
        magic = stream.peek(4)[:4]
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ValueError(f"{path} is a workbook or an archive. Save the table as CSV.")
        if magic == b"PAR1" and b"\x15" in stream.peek(8)[4:8]:
            if source == "-" or not path.is_file():
                path = scratch / "table.parquet"
                with path.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
            scan = f"read_parquet({path_literal(path)}, hive_partitioning=false)"
            return _load_typed(db, scan, options)
        file = DelimitedFile(stream, scratch, options)
    file.load(db, known)
    return Table(db, file.layout.header, options, file)


def _load_typed(
    db: duckdb.DuckDBPyConnection, scan: str, options: ReadOptions, names: Sequence[str] = ()
) -> Table:
    """Keep numbers and truth values as they are, and read the rest as a text file's cells."""
    try:
        relation = db.sql(f"FROM {scan}")
        if len(relation.columns) > MAX_COLUMNS:
            raise ValueError(f"The table has more than the limit of {MAX_COLUMNS:,} columns.")
        cells = []
        for j, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True)):
            if kind.id in ("list", "array", "struct", "map", "blob"):
                raise ValueError(f"Column {quoted(name)} holds {kind.id}s, not single values.")
            plain = kind.id == "boolean" or any(word in kind.id.upper() for word in _NUMERIC)
            cells.append(
                f"#{j + 1}{'' if plain and kind.id != 'interval' else '::VARCHAR'} AS c{j}"
            )
        db.execute(f"CREATE TABLE cells AS SELECT {', '.join(cells)} FROM {scan}")
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        raise ValueError(f"The table cannot be read: {str(error).splitlines()[0]}") from None
    return Table(db, names or relation.columns, options)
