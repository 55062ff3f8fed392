"""Rows on disk, in binary, from which any random share of the table can be read at full speed.

Each chunk is shuffled before it is written. A part takes the same slice of every chunk, so it is
a random share of all the rows, however the files were sorted.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.model.rows import Rows
from rosenblatt.reading.scratch import naming_a_full_disk

_ROWS_COMPARED = 1000
_HARMLESS_ROUNDING = 1e-5  # As a share of a column's range.


@dataclass(frozen=True)
class _StoredArray:
    """Where an array lies in the file. `row` is the shape of one of its rows."""

    offset: int
    dtype: np.dtype[Any]
    row: tuple[int, ...]

    @classmethod
    def write(cls, file: IO[bytes], array: NDArray[Any]) -> Self:
        offset = file.tell()
        file.write(np.ascontiguousarray(array).reshape(-1).data)
        return cls(offset, array.dtype, array.shape[1:])

    def read(self, file: Any, start: int, stop: int) -> NDArray[Any]:
        array = np.empty((stop - start, *self.row), self.dtype)
        if array.size:
            file.seek(self.offset + start * array.strides[0])
            if file.readinto(array.data) != array.nbytes:
                raise OSError(f"The temporary file {file.name} was cut short.")
        return array


@dataclass(frozen=True)
class _StoredMatrix:
    """A CSR matrix in the file. It has no `entries` if all are 1."""

    width: int
    starts: _StoredArray
    indices: _StoredArray
    entries: _StoredArray | None

    @classmethod
    def write(cls, file: IO[bytes], words: sparse.csr_array) -> Self:
        starts, indices = (
            _StoredArray.write(file, words.indptr),
            _StoredArray.write(file, words.indices),
        )
        entries = _StoredArray.write(file, words.data) if (words.data != 1).any() else None
        return cls(words.shape[1], starts, indices, entries)

    def read(self, file: Any, start: int, stop: int) -> sparse.csr_array:
        starts = self.starts.read(file, start, stop + 1)
        first, last = int(starts[0]), int(starts[-1])
        indices = self.indices.read(file, first, last)
        entries = self.entries.read(file, first, last) if self.entries else np.ones(last - first)
        return sparse.csr_array((entries, indices, starts - first), (stop - start, self.width))


@dataclass(frozen=True)
class _StoredRows:
    rows: int
    arrays: dict[str, _StoredArray]
    words: tuple[_StoredMatrix, ...]

    def read(self, file: Any, part: int, parts: int) -> Rows:
        start, stop = self.rows * part // parts, self.rows * (part + 1) // parts
        arrays = {name: array.read(file, start, stop) for name, array in self.arrays.items()}
        return Rows(**arrays, words=tuple(words.read(file, start, stop) for words in self.words))


class RowStore:
    def __init__(self, path: Path, seed: int, *, single_precision: bool) -> None:
        self.path, self.single_precision = path, single_precision
        self._random = np.random.default_rng(seed)
        self._chunks: list[_StoredRows] = []

    def add(self, rows: Rows) -> None:
        rows = rows.take(self._random.permutation(len(rows)))
        if self.single_precision:
            rows = in_single_precision(rows)
        with naming_a_full_disk(), self.path.open("ab") as file:
            arrays = {
                name: _StoredArray.write(file, array) for name, array in rows.arrays().items()
            }
            words = tuple(_StoredMatrix.write(file, words) for words in rows.words)
        self._chunks.append(_StoredRows(len(rows), arrays, words))

    def part(self, part: int, parts: int) -> Rows:
        """Read one of so many equal shares of the rows."""
        with self.path.open("rb") as file:
            return Rows.joined([chunk.read(file, part, parts) for chunk in self._chunks])


def in_single_precision(rows: Rows) -> Rows:
    """Round, unless a column is out of range or varies only in its last digits, as times do."""
    with np.errstate(all="ignore"):
        single, some = rows.numbers.astype(np.float32), rows.numbers[:_ROWS_COMPARED]
        lost = np.fmax.reduce(np.abs(single[:_ROWS_COMPARED] - some), axis=0, initial=0)
        spread = np.fmax.reduce(some, axis=0) - np.fmin.reduce(some, axis=0)
    if (lost > _HARMLESS_ROUNDING * spread).any() or np.isinf(single).any():
        return rows
    return replace(rows, numbers=single)
