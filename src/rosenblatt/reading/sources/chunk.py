"""A few megabytes of a table's rows, held in DuckDB. A small table is one chunk."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import duckdb
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.reading.options import ReadOptions
from rosenblatt.reading.sources.heading import Heading
from rosenblatt.reading.sources.pieces import Piece, Shortcut, naming_file
from rosenblatt.reading.sources.totals import (
    LABEL_COLUMNS,
    MOST_PLACES_SHOWN,
    Span,
    find_totals,
    labelled_rows,
)
from rosenblatt.wording import quoted


@dataclass(frozen=True)
class Member:
    """A piece of a file, with the file's name if there are several.

    `places[j]` is the piece's column for the table's column j, or None if it lacks one.
    """

    piece: Piece
    file: str
    separator: str
    places: list[int | None]
    starts_file: bool
    ends_file: bool


class Chunk:
    """Once loaded, the view `used` has columns c0, c1, … and each row's number.

    `is_whole` says that the table has no other rows. `totals` says where rows of totals stood,
    which are now blank, and `doubtful` where rows stand that may be totals.
    """

    def __init__(
        self,
        db: duckdb.DuckDBPyConnection,
        members: list[Member],
        heading: Heading,
        options: ReadOptions,
        is_whole: bool,
    ) -> None:
        self.db, self.members, self.heading, self.options = db, members, heading, options
        self.names, self.is_whole = heading.names, is_whole
        self.types: list[str] = []
        self.n_read = self.n_rows = 0
        self.totals: list[str] = []
        self.doubtful: list[str] = []
        self._facts: dict[str, dict[Any, Any]] = {}

    def load(self, shortcut: Shortcut | None = None) -> Self:
        if not self.types:
            self._fill(shortcut or Shortcut())
            # The shortcut cannot tell a row of "NA" from an empty one.
            if shortcut and len(self.blank_rows()):
                self._fill(Shortcut())
            self._clear_totals()
        self.keep()
        return self

    def one(self, query: str) -> tuple[Any, ...]:
        """Run a query that gives one row."""
        return self.db.execute(query).fetchall()[0]

    def keep(self, condition: str | None = None) -> None:
        """Use only the rows that meet a condition, or all."""
        where, self.n_rows = "", self.n_read
        if condition:
            where = f"WHERE {condition}"
            [self.n_rows] = self.one(f"SELECT count(*) FROM cells {where}")
        self._where_used = where
        # A cache of queries on these rows: the first chunk is examined to plan, and again to read.
        self.facts = self._facts.setdefault(where, {})
        self.db.execute(
            f"CREATE OR REPLACE TEMP VIEW used AS SELECT rowid AS row, * FROM cells {where}"
        )

    def only(self, *indices: int) -> str:
        """Return SQL for some columns of `used`. On a wide table, naming the view is slow."""
        columns = "".join(f", c{j}" for j in indices)
        return f"(SELECT rowid AS row{columns} FROM cells {self._where_used})"

    def blank_rows(self) -> NDArray[np.int64]:
        """Find the rows with nothing in them."""
        numeric = [j for j in range(len(self.types)) if self.is_numeric(j)]
        if numeric and self.one(f"SELECT count(c{numeric[0]}) = count(*) FROM cells")[0]:
            return np.zeros(0, np.int64)
        cells = ", ".join(f"nullif(trim({self.text(j)}), '')" for j in range(len(self.types)))
        query = f"SELECT rowid FROM cells WHERE coalesce({cells}) IS NULL"
        return np.asarray(self.db.sql(query).fetchnumpy()["rowid"])

    @property
    def is_sparse(self) -> bool:
        return self.members[0].piece.matrix is not None

    @property
    def matrix(self) -> sparse.csr_array:
        """The features of LIBSVM files."""
        blocks: list[Any] = [member.piece.matrix for member in self.members]
        width = max(block.shape[1] for block in blocks)
        for block in blocks:
            block.resize(block.shape[0], width)
        return sparse.vstack(blocks, format="csr")

    def is_numeric(self, j: int) -> bool:
        """Say whether a column is already held as numbers."""
        return self.types[j] != "VARCHAR" and self.types[j] != "BOOLEAN"

    def text(self, j: int) -> str:
        return f"c{j}" if self.types[j] == "VARCHAR" else f"c{j}::VARCHAR"

    def place(self, row: int, j: int) -> str:
        """Say where a cell is, for a message."""
        name, own = self.names[j], f"column {j + 1}"
        return f"{self._where(row)}, {name if name == own else f'column {quoted(name)}'}"

    def _where(self, row: int) -> str:
        i = bisect_right(self._starts, row) - 1
        member = self.members[i]
        return f"{member.file}: " * bool(member.file) + member.piece.where(row - self._starts[i])

    def _places(self, rows: list[int]) -> list[str]:
        """Name only the first few, since finding a row's line means parsing all those above it."""
        return [self._where(row) if i < MOST_PLACES_SHOWN else "" for i, row in enumerate(rows)]

    def _clear_totals(self) -> None:
        texts = [j for j, kind in enumerate(self.types[:LABEL_COLUMNS]) if kind == "VARCHAR"]
        labelled, totals, doubtful = labelled_rows(self.db, texts), [], []
        bounds = pairwise([*self._starts, self.n_read])
        for member, (start, stop) in zip(self.members, bounds, strict=True):
            ends = member.starts_file, member.ends_file
            span = Span(self.db, range(start, stop), texts, self.options.decimal, *ends)
            own = labelled[bisect_left(labelled, start) : bisect_left(labelled, stop)]
            sure, unsure = find_totals(span, own)
            totals += sure
            doubtful += unsure
        self.totals, self.doubtful = self._places(totals), self._places(doubtful)
        if totals:
            cleared = ", ".join(f"c{j} = NULL" for j in range(len(self.types)))
            self.db.execute(f"UPDATE cells SET {cleared} WHERE rowid IN (FROM unnest({totals}))")

    def _fill(self, shortcut: Shortcut) -> None:
        self.db.execute("SET enable_progress_bar = false; DROP TABLE IF EXISTS cells")
        self._starts: list[int] = []
        self.n_read = 0
        for member in self.members:
            numbers = (member.places[j] for j in shortcut.numbers)
            own = Shortcut(frozenset(j for j in numbers if j is not None), shortcut.mark)
            with naming_file(member.file):
                member.piece.load(self.db, own)
            self._append(member.places)
            self._starts.append(self.n_read)
            self.n_read = self.one("SELECT count(*) FROM cells")[0]

    def _append(self, places: list[int | None]) -> None:
        """Add the table `piece` to `cells`. Where their types differ, a column becomes text."""
        found = [str(kind) for kind in self.db.table("piece").types]
        types = ["VARCHAR" if at is None else found[at] for at in places]
        cells = ("NULL::VARCHAR" if at is None else f"c{at}" for at in places)
        query = f"SELECT {', '.join(f'{cell} AS c{j}' for j, cell in enumerate(cells))} FROM piece"
        if not self._starts:
            self.types = types
            as_it_is = places == list(range(len(found)))
            rename = "ALTER TABLE piece RENAME TO cells"
            self.db.execute(rename if as_it_is else f"CREATE TEMP TABLE cells AS {query}")
            return
        for j, kind in enumerate(types):
            if self.types[j] not in (kind, "VARCHAR"):
                self.db.execute(f"ALTER TABLE cells ALTER c{j} TYPE VARCHAR")
                self.types[j] = "VARCHAR"
        self.db.execute(f"INSERT INTO cells {query}")
