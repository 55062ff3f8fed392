"""What every format provides: a source with columns, cut into chunks that fit in memory."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.arrays import Floats, Integers
from rosenblatt.reading.formats.shapes import floats_of, mask_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TEXT = pa.large_string()
LABEL_COLUMNS = 3  # A row of totals has its label in one of the first so many.

Cells: TypeAlias = tuple[pa.Array, ...]
"""A column as one array for each type that its cells have, which is null at the other cells."""


@dataclass(frozen=True)
class Chunk:
    """Some rows of one file or frame. `where` says where a row stands, such as "Line 12"."""

    rows: int
    columns: Mapping[int, Cells]
    where: Callable[[int], str]
    labels: Sequence[pa.Array] = ()
    """The text that could name a row of totals. Only text files and sheets have such rows."""
    matrix: "csr_array | None" = None
    """The features of a LIBSVM file."""
    file: str = ""
    """The file's name, if the table has several."""
    ends_file: bool = False

    def place(self, row: int) -> str:
        return f"{self.file}: {self.where(row)}" if self.file else self.where(row)

    def cell(self, row: int, j: int) -> str:
        return (
            as_text([layer[row : row + 1] for layer in self.columns[j]])[0].as_py() or ""
        ).strip()

    def blank_among(self, rows: Integers) -> Integers:
        for cells in self.columns.values():
            for layer in cells:
                if not len(rows) or not layer.null_count:
                    return rows[:0]
                rows = rows[mask_of(layer.is_null())[rows]]
        return rows[:0] if self.matrix is not None else rows


class Piece(NamedTuple):
    """Rows that are not parsed yet, so that threads can share that work. `size` is their bytes."""

    size: int
    load: Callable[[], Chunk]


class Source(ABC):
    """One file or frame."""

    header: tuple[str, ...] | None
    units: tuple[str, ...] = ()
    width: int
    format: str
    separator = ""
    has_types = False
    """Whether each column has a type of its own, in which its labels are given back."""
    categorical: frozenset[int] = frozenset()
    notes: tuple[str, ...] = ()
    ends_table = True
    passed: Counter[str]
    """The lines "above" and "below" the table, its "remarks", and "blank" rows at its end."""

    @property
    def heading_text(self) -> str:
        return f"with a header{' and units' if self.units else ''}" if self.header else "no header"

    @abstractmethod
    def pieces(self, size: int, wanted: Sequence[int]) -> Iterator[Piece]:
        """Cut the rows, in order, into pieces of about `size` bytes. It may be asked again."""


def one_array(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()  # That would copy.


def as_text(cells: Sequence[pa.Array]) -> pa.Array:
    """For a category, a message, or a copy beside the answers."""
    return pc.coalesce(*map(_as_text, cells)) if len(cells) > 1 else _as_text(cells[0])


def _as_text(layer: pa.Array) -> pa.Array:
    if pa.types.is_duration(layer.type):
        layer = pa.array(as_measures(layer), from_pandas=True)
    elif pa.types.is_floating(layer.type):
        layer = pc.if_else(pc.is_nan(layer), None, layer)
        whole = pc.and_(pc.equal(pc.floor(layer), layer), pc.less(pc.abs(layer), 2.0**63))
        as_whole = layer.cast(pa.int64(), safe=False).cast(TEXT)  # 10¹⁵ would be 1e+15.
        return pc.if_else(whole, as_whole, layer.cast(TEXT))
    text = layer.cast(TEXT)
    if pa.types.is_timestamp(layer.type) or pa.types.is_time(layer.type):
        return pc.replace_substring_regex(text, r"( 00:00:00)?(\.0+)?$", "", max_replacements=1)
    return text


def is_date(layer: pa.Array) -> bool:
    return bool(pa.types.is_timestamp(layer.type) or pa.types.is_date(layer.type))


def is_time(layer: pa.Array) -> bool:
    return bool(pa.types.is_duration(layer.type) or pa.types.is_time(layer.type))


def as_measures(layer: pa.Array) -> Floats:
    """Typed cells as floats: dates in days since 1970, and times and durations in seconds."""
    if not (is_date(layer) or is_time(layer)):
        return floats_of(layer)
    if pa.types.is_date(layer.type):
        layer = layer.cast(pa.timestamp("s"))
    ticks = layer.view(pa.int64() if layer.type.bit_width == 64 else pa.int32()).cast(pa.int64())
    in_a_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[layer.type.unit]
    whole, rest = np.divmod(ticks.fill_null(0).to_numpy(), in_a_second)
    seconds = np.where(mask_of(layer.is_null()), np.nan, whole + rest / in_a_second)
    return seconds / 86_400 if is_date(layer) else seconds


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Put a file's name, if there is one, before a message about its contents."""
    try:
        yield
    except ValueError as error:
        if name:
            raise ValueError(f"{name}: {error}") from None
        raise
