"""A text file, packed or not, as blocks of whole lines with one kind of line end."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any

from rosenblatt.reading.options import MAX_ROW_BYTES

TOP_BYTES = 64_000
_PACKINGS: dict[bytes, Callable[..., IO[Any]]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_ENCODINGS = "cp1252 is usual from Windows, and utf-16 for Excel's Unicode text."


class TextFile:
    """`start` holds the file's first bytes."""

    def __init__(self, path: Path, start: bytes, encoding: str) -> None:
        self.path, self.encoding = path, encoding
        self._open = next(
            (how for magic, how in _PACKINGS.items() if start.startswith(magic)), open
        )

    def top(self) -> str:
        """The first lines, which show the format."""
        with closing(self.blocks(TOP_BYTES)) as blocks:
            return next(blocks, "")

    def blocks(self, size: int, skip: int = 0) -> Generator[str]:
        """Yield about `size` characters at a time, from below the first `skip` lines."""
        is_utf_8 = codecs.lookup(self.encoding).name == "utf-8"
        try:
            with self._open(
                self.path, "rt", encoding="utf-8-sig" if is_utf_8 else self.encoding
            ) as file:
                for _ in islice(iter(lambda: _rest_of_line(file), ""), skip):
                    pass
                while block := file.read(size):
                    block += _rest_of_line(file)
                    if "\0" in block:
                        raise _nul_error(file)
                    yield block if block.endswith("\n") else block + "\n"
        except UnicodeError:
            raise ValueError(
                f"The file is not {self.encoding} text. Name its encoding with --encoding: "
                + _ENCODINGS
            ) from None
        except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
            if getattr(error, "errno", None):  # The disk failed, not the unpacking.
                raise
            raise ValueError("The compressed file is damaged or cut short.") from None


def _rest_of_line(file: IO[str]) -> str:
    rest = file.readline(MAX_ROW_BYTES)
    if len(rest) == MAX_ROW_BYTES:
        raise ValueError(f"A line is longer than the limit of {MAX_ROW_BYTES:,} bytes.")
    return rest


def _nul_error(file: IO[str]) -> ValueError:
    file.seek(0)
    lines = iter(lambda: file.readline(MAX_ROW_BYTES), "")
    line = next(n for n, text in enumerate(lines, 1) if "\0" in text)
    return ValueError(
        f"Line {line} has a NUL byte, so the file is damaged, is not text, or needs --encoding: "
        + _ENCODINGS
    )
