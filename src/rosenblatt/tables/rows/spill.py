"""Rows on disk, in binary, from which any random share of the table can be read at full speed.

Each chunk is shuffled before it is written. A part takes the same slice of every chunk, so it is
a random share of all the rows, however the files were sorted.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.tables.columns.batch import Batch


@dataclass(frozen=True)
class _Array:
    """Where an array lies in the file. `row` is the shape of one of its rows."""

    offset: int
    dtype: np.dtype[Any]
    row: tuple[int, ...]

    @classmethod
    def write(cls, file: IO[bytes], array: NDArray[Any]) -> "_Array":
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
class _Run:
    """One chunk. Its terms are in CSR form, with no `starts` if it has none, or `values` if 1s."""

    rows: int
    numbers: _Array
    y: _Array
    starts: _Array | None
    terms: _Array
    values: _Array | None


class Spill:
    """With `rough`, numbers are kept in single precision unless that would blur a column."""

    def __init__(self, path: Path, *, rough: bool) -> None:
        self.path, self.rough, self.width = path, rough, 0
        self._runs: list[_Run] = []

    def add(self, batch: Batch, y: NDArray[Any]) -> None:
        """Append rows that are in random order."""
        numbers, terms = _single(batch.numbers) if self.rough else batch.numbers, batch.terms
        self.width = max(self.width, terms.shape[1])
        with self.path.open("ab") as file:
            run = _Run(
                rows=len(y),
                numbers=_Array.write(file, numbers),
                y=_Array.write(file, y),
                starts=_Array.write(file, terms.indptr) if terms.nnz else None,
                terms=_Array.write(file, terms.indices),
                values=_Array.write(file, terms.data) if (terms.data != 1).any() else None,
            )
        self._runs.append(run)

    def part(self, i: int, parts: int) -> tuple[Batch, NDArray[Any]]:
        """Read one of so many equal shares of the rows."""
        numbers, y, lengths, terms, values = [], [], [np.zeros(1, np.int32)], [], []
        with self.path.open("rb") as file:
            for run in self._runs:
                start, stop = run.rows * i // parts, run.rows * (i + 1) // parts
                numbers.append(run.numbers.read(file, start, stop))
                y.append(run.y.read(file, start, stop))
                if run.starts is None:
                    lengths.append(np.zeros(stop - start, np.int32))
                    continue
                starts = run.starts.read(file, start, stop + 1)
                span = int(starts[0]), int(starts[-1])
                lengths.append(np.diff(starts))
                terms.append(run.terms.read(file, *span))
                values.append(
                    run.values.read(file, *span) if run.values else np.ones(len(terms[-1]))
                )
        shape = sum(map(len, y)), self.width
        held = sparse.csr_array(shape)
        if terms:
            ends = np.cumsum(np.concatenate(lengths), dtype=np.int32)
            held = sparse.csr_array((np.concatenate(values), np.concatenate(terms), ends), shape)
        return Batch(np.concatenate(numbers), held), np.concatenate(y)


def _single(numbers: NDArray[np.float64]) -> NDArray[Any]:
    """Round, unless a column is out of range or varies only in its last digits, as times do."""
    with np.errstate(all="ignore"):
        single, some = numbers.astype(np.float32), numbers[:1000]
        lost = np.fmax.reduce(np.abs(single[:1000] - some), axis=0, initial=0)
        spread = np.fmax.reduce(some, axis=0) - np.fmin.reduce(some, axis=0)
    return numbers if (lost > 1e-5 * spread).any() or np.isinf(single).any() else single
