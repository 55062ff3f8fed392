"""Cells of text, grouped by their shape: the text with each digit as a 9.

A column of a million dates has a handful of shapes. A pattern is matched once against each shape,
and then says where the digits stand in all the cells that share it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rosenblatt.arrays import Booleans, Floats, Integers

LONGEST_VALUE = 400  # In bytes. The largest float, written out, has 309 digits.
NINES = bytes.maketrans(b"012345678", b"999999999")


@dataclass
class Parsed:
    """What some cells of text say, with NaN where they say nothing."""

    readings: dict[str, Floats]
    """The values under each decimal mark, or each order of day and month."""
    unread: Booleans
    """The filled cells that no format reads."""
    signs: dict[str, Booleans] = field(default_factory=dict)
    """The cells that show something about the column, such as "unit %"."""
    short_dates: set[tuple[int, int]] = field(default_factory=set)
    """The first and last numbers of dates such as 24/01/15."""

    def show(self, sign: str, rows: Integers) -> None:
        if sign not in self.signs:
            self.signs[sign] = np.zeros(len(self.unread), bool)
        self.signs[sign][rows] = True


@dataclass(frozen=True)
class ShapeGroup:
    """The `rows` that have one `shape`, and their bytes as a matrix."""

    shape: str
    rows: Integers
    cells: NDArray[np.uint8]

    def part(self, found: re.Match[str], name: str) -> NDArray[np.uint8]:
        """The bytes of one group of a pattern, which has matched the shape."""
        start, stop = (len(self.shape[:end].encode()) for end in found.span(name))
        return self.cells[:, start:stop]

    def digits(self, found: re.Match[str], name: str) -> NDArray[np.uint8]:
        """The same without any byte that is no digit."""
        is_digit = np.frombuffer(found[name].encode(), np.uint8) == ord("9")
        return self.part(found, name)[:, is_digit]

    def whole(self, found: re.Match[str], name: str) -> Integers:
        """A group as a whole number, or 0 where the shape lacks it."""
        value = np.zeros(len(self.rows), np.int64)
        if found.groupdict().get(name):
            for digit in self.digits(found, name).T:
                value = 10 * value + (digit - ord("0"))
        return value


def shape_of(cell: str) -> str:
    return cell.encode().translate(NINES).decode()


def by_shape(text: pa.Array) -> Iterator[ShapeGroup]:
    """Pass over the cells that are missing, or that cannot be values."""
    shapes = translated(text, NINES).dictionary_encode()
    codes = shapes.indices.fill_null(-1).to_numpy()
    order = np.argsort(codes.astype(np.min_scalar_type(-len(shapes.dictionary) - 1)), kind="stable")
    ends = np.searchsorted(codes[order], np.arange(len(shapes.dictionary) + 1))
    starts, data = _starts(text), np.frombuffer(text.buffers()[2] or b"", np.uint8)
    for code, shape in enumerate(shapes.dictionary.to_pylist()):
        if "9" in shape and (length := len(shape.encode())) <= LONGEST_VALUE:
            rows = order[ends[code] : ends[code + 1]]
            windows = np.lib.stride_tricks.sliding_window_view(data, length)
            yield ShapeGroup(shape, rows, windows[starts[rows]])


def bytes_of(text: pa.Array) -> memoryview:
    """Those of all the cells, end to end."""
    starts = _starts(text)
    return memoryview(text.buffers()[2] or b"")[starts[0] : starts[-1]]


def translated(text: pa.Array, table: bytes) -> pa.Array:
    """Swap single bytes in all cells at once."""
    text = pa.concat_arrays([text]) if text.offset else text
    swapped = pa.py_buffer(bytes(bytes_of(text)).translate(table))
    return pa.Array.from_buffers(text.type, len(text), [*text.buffers()[:2], swapped])


def _starts(text: pa.Array) -> Integers:
    """Where each cell starts in the array's bytes, and where the last one ends."""
    if not len(text):
        return np.zeros(1, np.int64)
    return np.frombuffer(text.buffers()[1], np.int64, len(text) + 1, 8 * text.offset)


def as_floats(*parts: NDArray[np.uint8] | str) -> Floats:
    """Read each row of the parts, side by side, as a number. A text is the same in each row."""
    rows = next(len(part) for part in parts if not isinstance(part, str))
    cells = np.hstack(
        [
            np.tile(np.frombuffer(part.encode(), np.uint8), (rows, 1))
            if isinstance(part, str)
            else part
            for part in parts
        ]
    )
    starts = pa.py_buffer(np.arange(rows + 1, dtype=np.int64) * cells.shape[1])
    buffers = [None, starts, pa.py_buffer(cells.tobytes())]
    return floats_of(pa.Array.from_buffers(pa.large_string(), rows, buffers))


def floats_of(cells: pa.Array) -> Floats:
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def mask_of(flags: pa.Array) -> Booleans:
    return np.asarray(pc.fill_null(flags, False).to_numpy(zero_copy_only=False))
