"""One or more files, or a data frame, as one table that is read a chunk at a time."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, AnyStr, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.reading.options import MAX_ROW_BYTES, ReadOptions
from rosenblatt.reading.scratch import Scratch
from rosenblatt.reading.sources.chunk import TEXT, Chunk, Piece, Source, naming_file
from rosenblatt.reading.sources.delimited import DelimitedFile
from rosenblatt.reading.sources.heading import Heading
from rosenblatt.reading.sources.libsvm import SparseFile, is_libsvm
from rosenblatt.reading.sources.paths import files_in, partition_of
from rosenblatt.reading.sources.text import TextFile
from rosenblatt.reading.sources.typed import Frame, ParquetFile
from rosenblatt.wording import listed, quoted

T = TypeVar("T")

CHUNK_BYTES = 2_000_000
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an old xls workbook, or has a password. Save it as plain xlsx or CSV",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    rb"%PDF-": "a PDF document, and no table",
}
_OTHER_FORMATS = {
    rb"ARROW1": "Arrow's Feather format",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\0\x01]": "Stata's format",
    rb"\$FL[23]@": "SPSS's format",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*": "SAS's format",
    rb"MATLAB \d": "MATLAB's format",
    rb"\x93NUMPY": "NumPy's format",
    rb"\x89HDF": "HDF5",
    rb"SQLite format": "SQLite's format",
}
# Looked for once a file is unpacked and decoded. One line of JSON may be a note above a table.
_MARKUPS = {
    r'\s*(\[\s*[\[{]|\{\s*".*\n\s*([\[{}"]|\Z))': "JSON or JSON lines",
    r"(?i)\s*<(!doctype|html|head>|body|table|meta|style|div)": "HTML",
    r"\s*<\?xml": "XML",
}


class _File:
    """A source, with the columns of its folders before its own."""

    def __init__(self, source: Source, given: Any, name: str) -> None:
        self.source, self.name = source, name
        has_folders = (
            isinstance(given, str) and source.header and not isinstance(source, SparseFile)
        )
        folders = partition_of(given) if has_folders else {}
        own = source.header or ()
        self.constants = [(key, cell) for key, cell in folders.items() if key not in own]
        header = source.header and (*(key for key, _ in self.constants), *own)
        units = dict(enumerate(source.units, len(self.constants)))
        self.heading = Heading(header, len(self.constants) + source.width, units)

    def pieces(self, size: int, places: dict[int, int]) -> Iterator[Piece]:
        """`places` has the place here of each wanted column of the table."""
        own = sorted(j - len(self.constants) for j in places.values() if j >= len(self.constants))
        pieces = self.source.pieces(size, own)
        following = next(pieces, None)
        while piece := following:
            following = next(pieces, None)
            yield Piece(piece.size, partial(self._load, piece, places, not following))

    def _load(self, piece: Piece, places: dict[int, int], ends: bool) -> Chunk:
        with naming_file(self.name):
            chunk, columns = piece.load(), {}
            for j, place in places.items():
                if place < len(self.constants):
                    columns[j] = (pa.repeat(pa.scalar(self.constants[place][1], TEXT), chunk.rows),)
                    continue
                columns[j] = chunk.columns[place - len(self.constants)]
                if any(map(_is_too_long, columns[j])):
                    raise ValueError(
                        f"{quoted(self.heading.names[place])} has a cell longer than the limit of "
                        f"{MAX_ROW_BYTES:,} bytes."
                    )
        return replace(chunk, columns=columns, file=self.name, ends_file=ends)


def _is_too_long(layer: pa.Array) -> bool:
    if layer.type != TEXT or layer.get_total_buffer_size() <= MAX_ROW_BYTES:
        return False
    return (pc.max(pc.binary_length(layer)).as_py() or 0) > MAX_ROW_BYTES


class Table:
    """A path, "-" for standard input, a folder, a list of paths, or a frame.

    `known` are the column names that a model was fitted on, which help to find the header.
    `heading` is that of a larger table, if these files are only a share of it.
    """

    def __init__(
        self,
        source: Any,
        scratch: Scratch,
        options: ReadOptions,
        known: Sequence[str] = (),
        heading: Heading | None = None,
    ) -> None:
        self.files, self.scratch, self.options = files_in(source), scratch, options
        self._named = len(self.files) > 1 or heading is not None
        self._first = self._open(self.files[0], heading.names if heading else known)
        self.source, self.heading = self._first.source, heading or self._first.heading
        self.passed: Counter[str] = Counter()
        """What the last pass has passed over, as in `Source.passed`."""
        self.notes: dict[str, None] = {}
        self.needed: Collection[int] = ()
        """The columns to read, which are to be chosen first."""
        self._head: list[Chunk] = []
        self.is_whole = False
        """Whether the head holds all the rows."""

    @property
    def categorical(self) -> set[int]:
        """The columns that their source declares to be categories."""
        return {len(self._first.constants) + j for j in self.source.categorical}

    def head(self) -> list[Chunk]:
        """Enough of the first rows to show the columns' kinds. They are loaded only once."""
        if self._head:
            return self._head
        size = 0
        with closing(self._pieces()) as pieces:
            for piece in pieces:
                if size > 2.5 * CHUNK_BYTES:
                    return self._head
                self._head.append(piece.load())
                size += piece.size
        self.is_whole = True
        return self._head

    def map(self, read: Callable[[Chunk], T]) -> Iterator[T]:
        """Go through all the chunks, several at a time, and answer in order."""
        if self.is_whole:
            return map(read, self._head)
        rest = islice(self.scratch.closing(self._pieces()), len(self._head), None)
        loaded = (partial(read, chunk) for chunk in self._head)
        return self.scratch.run(chain(loaded, (partial(_read, piece, read) for piece in rest)))

    def _pieces(self) -> Generator[Piece]:
        # Each chunk has a fixed cost for each column, so a wide table gets larger ones.
        size = CHUNK_BYTES * min(1 + len(self.needed) // 100, 8)
        self.passed = Counter()
        for i, given in enumerate(self.files):
            file = self._open(given, self.heading.names) if i else self._first
            file.source.ends_table = i + 1 == len(self.files)
            with naming_file(file.name):
                if isinstance(file.source, SparseFile) != isinstance(self.source, SparseFile):
                    raise ValueError("LIBSVM files cannot be mixed with other formats.")
                places = file.heading.places_of(self.heading, self.needed)
                yield from file.pieces(size, {j: places[j] for j in self.needed})
            self.passed += file.source.passed
            self.notes |= dict.fromkeys(file.source.notes)
            if extra := sorted(set(range(len(file.heading.names))) - set(places.values())):
                names = listed([file.heading.names[j] for j in extra])
                self.notes[f"Columns that the first file lacks were left out: {names}."] = None

    def _open(self, given: Any, known: Sequence[str]) -> _File:
        with naming_file(name := given if self._named else ""):
            return _File(self._source_of(given, known), given, name)

    def _source_of(self, given: Any, known: Sequence[str]) -> Source:
        """The content decides the format, not the name."""
        if not isinstance(given, str):
            return Frame(given, known)
        path = self.scratch.rereadable(given)
        with path.open("rb") as stream:
            start = stream.read(16)
        for magic, what in _REFUSED.items():
            if re.match(magic, start):
                raise ValueError(f"The file is {what}.")
        _refuse_format(_OTHER_FORMATS, start)
        if start.startswith(b"PK\x03\x04"):
            from rosenblatt.reading.sources.workbook import Sheet  # fastexcel is slow to import.

            return Sheet(path, self.options, known)
        if start.startswith(b"PAR1") and b"\x15" in start[4:8]:
            return ParquetFile(path, known)
        text = TextFile(path, start, self.options.encoding)
        if self.options.separator is None and self.options.skip is None:
            _refuse_format(_MARKUPS, text.top())
        if self.options.separator is None and is_libsvm(text):
            return SparseFile(text)
        return DelimitedFile(text, self.options, known)


def _refuse_format(formats: Mapping[AnyStr, str], start: AnyStr) -> None:
    for pattern, name in formats.items():
        if re.match(pattern, start):
            raise ValueError(
                f"The file is in {name}, which is not read. Save it as CSV or Parquet."
            )


def _read(piece: Piece, read: Callable[[Chunk], T]) -> T:
    return read(piece.load())
