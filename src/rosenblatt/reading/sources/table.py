"""One or more files, or a data frame, as one table that is read a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from rosenblatt.reading.options import ReadOptions
from rosenblatt.reading.sources.chunk import Chunk, Member
from rosenblatt.reading.sources.delimited import DelimitedFile
from rosenblatt.reading.sources.heading import Heading
from rosenblatt.reading.sources.libsvm import SparseFile, is_libsvm
from rosenblatt.reading.sources.paths import files_in
from rosenblatt.reading.sources.pieces import Source, naming_file
from rosenblatt.reading.sources.restarts import Corrections
from rosenblatt.reading.sources.scratch import Scratch
from rosenblatt.reading.sources.text import TextFile
from rosenblatt.reading.sources.typed import TypedSource

T = TypeVar("T")

CHUNK_BYTES = 6_000_000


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
        corrections: Corrections,
        known: Sequence[str] = (),
        heading: Heading | None = None,
    ) -> None:
        self.files, self.scratch, self.options = files_in(source), scratch, options
        self.corrections, self._named = corrections, len(self.files) > 1 or heading is not None
        with naming_file(self._name(self.files[0])):
            self._first = self._open(self.files[0], heading.names if heading else known)
            self.heading = heading or Heading(self._first)
        self.needed: set[int] = set()
        """The columns that every file must have."""
        self.extra: dict[str, None] = {}
        """The names of columns that only later files have."""
        # Each chunk has a fixed cost for each column, so a wide table gets larger ones.
        self._chunk_bytes = CHUNK_BYTES * min(1 + len(self.heading.names) // 200, 3)
        self._rest = self._chunks()

    def heads(self) -> Iterator[Chunk]:
        """Yield loaded chunks from the top, until the caller has seen enough to plan the read."""
        empty, chunks = True, self._rest
        for i, chunk in enumerate(chunks):
            # As a rule the first chunk will do, and then `map` need not load it again.
            self._rest = self._chunks() if i else chain([chunk], chunks)
            if chunk.load().n_read:
                empty = False
                yield chunk
            chunk.db.close()
        if empty:
            raise ValueError("The table has no rows.")

    def map(self, read: Callable[[Chunk], T]) -> Iterator[T]:
        """Go through all the chunks once, several at a time, and answer in order."""

        def visit(chunk: Chunk) -> T:
            with chunk.db:
                return read(chunk)

        return self.scratch.map(visit, self._rest)

    def _chunks(self) -> Iterator[Chunk]:
        """Large files are cut up, and small ones are put together."""
        members: list[Member] = []
        size, is_first = 0, True
        for member in self._members():
            if size > 0.8 * self._chunk_bytes:  # Tidying line ends shrinks a piece a little.
                yield self._chunk(members, False)
                members, size, is_first = [], 0, False
            members.append(member)
            size += member.piece.size
        if members:
            yield self._chunk(members, is_first)

    def _chunk(self, members: list[Member], is_whole: bool) -> Chunk:
        db = self.scratch.db.cursor()
        return Chunk(db, members, self.heading, self.options, is_whole)

    def _members(self) -> Iterator[Member]:
        for i, file in enumerate(self.files):
            with naming_file(name := self._name(file)):
                source = self._open(file, self.heading.names) if i else self._first
                heading = Heading(source)
                if isinstance(source, SparseFile) != (self.heading.format == SparseFile.format):
                    raise ValueError("LIBSVM files cannot be mixed with other formats.")
                places = heading.places_of(self.heading, self.needed)
                spare = set(range(source.width)).difference(places)
                self.extra |= dict.fromkeys(heading.names[j] for j in sorted(spare))
                pieces = source.pieces(self._chunk_bytes)
                following, is_first = next(pieces, None), True
                while piece := following:
                    following = next(pieces, None)
                    yield Member(piece, name, source.separator, places, is_first, following is None)
                    is_first = False

    def _name(self, file: Any) -> str:
        return file if self._named else ""

    def _open(self, file: Any, known: Sequence[str]) -> Source:
        """The content decides the format, not the name."""
        if not isinstance(file, str):
            return TypedSource(file, self.scratch.db)
        path = self.scratch.rereadable(file)
        with path.open("rb") as stream:
            magic = stream.read(8)
        if magic[:4] == b"\xd0\xcf\x11\xe0":
            raise ValueError(
                "The file is an old xls workbook, or has a password. Save it as plain xlsx or CSV."
            )
        if magic[:4] == b"PK\x03\x04":
            from rosenblatt.reading.sources.sheet import Sheet  # Arrow is slow to import.

            return Sheet(path, self.options, known)
        if magic[:4] == b"PAR1" and b"\x15" in magic[4:]:
            return TypedSource(path, self.scratch.db)
        text = TextFile(path, self.scratch, self.options.encoding)
        if self.options.separator is None and is_libsvm(text):
            return SparseFile(text)
        return DelimitedFile(text, self.scratch, self.options, known, self.corrections)
