"""What every format provides: a source with columns, cut into pieces that fit in memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb
from scipy import sparse


@dataclass(frozen=True)
class Shortcut:
    """Columns to parse straight as numbers, which is quicker than as text, and their mark."""

    numbers: frozenset[int] = frozenset()
    mark: str = "."


class Piece(ABC):
    """Some rows of a source. `size` is roughly their bytes."""

    size: int
    matrix: sparse.csr_array | None = None
    """The features of a LIBSVM file, which are too many to be DuckDB's columns."""

    @abstractmethod
    def load(self, db: duckdb.DuckDBPyConnection, shortcut: Shortcut) -> None:
        """Create the temporary table `piece`, with columns c0, c1, …"""

    @abstractmethod
    def where(self, row: int) -> str:
        """Say where a row stands in the source, such as "Line 12"."""


class Source(ABC):
    """One file or frame. `lines_above` stand above its header."""

    header: tuple[str, ...] | None
    width: int
    format: str
    lines_above = 0
    separator = ""

    @abstractmethod
    def pieces(self, size: int) -> Iterator[Piece]:
        """Cut the rows, in order, into pieces of about `size` bytes."""


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Put a file's name, if there is one, before a message about its contents."""
    try:
        yield
    except ValueError as error:
        if name:
            raise ValueError(f"{name}: {error}") from None
        raise
