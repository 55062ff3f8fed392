"""A text file, gzipped or not, as blocks of whole lines in UTF-8 with one kind of line end."""

import codecs
import gzip
import io
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

import numpy as np

from rosenblatt.reading.options import MAX_ROW_BYTES
from rosenblatt.reading.sources.scratch import Scratch

_PEEK = 1 << 16
_BLANK_LINE = re.compile(rb"\n[ \t]+(?=\n)")


class TextFile:
    def __init__(self, path: Path, scratch: Scratch, encoding: str) -> None:
        self.path, self.encoding = path, encoding
        with self._open() as stream:
            start = stream.read(_PEEK)
        if codecs.lookup(encoding).name != "utf-8" or (b"\r" in start and b"\n" not in start):
            copy = scratch.new_path()
            with self._open() as stream, copy.open("w", encoding="utf-8", newline="\n") as file:
                shutil.copyfileobj(io.TextIOWrapper(stream, encoding), file)
            self.path = copy

    def blocks(self, size: int, skip: int = 0) -> Iterator[bytes]:
        """Yield about `size` bytes at a time, from below the first `skip` lines."""
        with self._open() as stream:
            if stream.read(3) != codecs.BOM_UTF8:
                stream.seek(0)
            while block := stream.read(size):
                rest = stream.readline(MAX_ROW_BYTES)
                if len(rest) == MAX_ROW_BYTES:
                    raise ValueError(f"A line is longer than the limit of {MAX_ROW_BYTES:,} bytes.")
                block += rest
                if b"\0" in block:
                    raise _nul_error(stream)
                block = _tidy(block)
                if skip:
                    *above, block = block.split(b"\n", skip)
                    skip -= len(above)
                if block:
                    yield block

    def lines(self, skip: int = 0) -> Iterator[str]:
        for block in self.blocks(_PEEK, skip):
            yield from lines_in(block)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file:
                packed = file.peek(2).startswith(b"\x1f\x8b")
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file
        except UnicodeError:
            raise ValueError(
                f"The file is not {self.encoding} text. Name its encoding with --encoding: "
                "cp1252 is usual from Windows, and utf-16 for Excel's Unicode text."
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise ValueError("The gzip file is damaged or cut short.") from None


def lines_in(block: bytes) -> Iterator[str]:
    return map(bytes.decode, io.BytesIO(block))


def count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _nul_error(stream: IO[bytes]) -> ValueError:
    """UTF-16 and UTF-32 have a NUL in nearly every character. In other text it is damage."""
    stream.seek(0)
    if (start := stream.read(8)).count(0) > 2 or start[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return UnicodeError()
    stream.seek(0)
    lines = iter(partial(stream.readline, MAX_ROW_BYTES), b"")
    line = next(n for n, text in enumerate(lines, 1) if b"\0" in text)
    return ValueError(
        f"Line {line} has a NUL byte, so the file is damaged or is not text. "
        "Mend or remove that line."
    )


def _tidy(block: bytes) -> bytes:
    """Each step first looks for one byte, which is many times quicker than the step."""
    if not block.isascii():
        block.decode()
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not block.endswith(b"\n"):
        block += b"\n"
    if (b" " in block or b"\t" in block) and (block[:1].isspace() or _BLANK_LINE.search(block)):
        block = _BLANK_LINE.sub(b"\n", b"\n" + block)[1:]
    return block
