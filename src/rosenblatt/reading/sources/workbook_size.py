"""Refuse a workbook that would not fit in memory, before fastexcel tries to load it whole."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from rosenblatt.reading.options import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_width

_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]+)(\d+)["'][^>/]*>""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_USE_OF_TEXT = re.compile(rb""" t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")
_BLOCK = 1 << 22


def check_size(path: Path) -> None:
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in (names := archive.namelist()):
            raise ValueError(
                "The file is an archive, but no xlsx workbook. Unpack it, or save the table as "
                "xlsx or CSV."
            )
        _check_bytes(sum(part.file_size for part in archive.infolist()))
        # Reading each part to its end also checks the size that it claims.
        uses = sum((_survey(_blocks(archive, name)) for name in names), Counter[bytes]())
        # A text is stored once, and unpacked for each cell that holds it.
        for name in (name for name in names if name.lower() == "xl/sharedstrings.xml"):
            texts = _SHARED_TEXT.split(archive.read(name))[1:]
            _check_bytes(sum(len(text) * uses[b"%d" % i] for i, text in enumerate(texts)))


def _check_bytes(size: int) -> None:
    if size > MAX_WORKBOOK_BYTES:
        raise ValueError(
            f"Unpacked, the workbook is larger than the limit of {MAX_WORKBOOK_BYTES:,} bytes. "
            "Save the sheet as CSV, which may be of any size."
        )


def _survey(blocks: Iterator[bytes]) -> Counter[bytes]:
    """Count the uses of each shared text, and check the rectangle that a sheet is loaded into."""
    rows, width, uses = 0, 0, Counter[bytes]()
    for block in blocks:
        uses.update(_USE_OF_TEXT.findall(block))
        if found := _FILLED_CELL.findall(block):
            letters, digits = map(set, zip(*found, strict=True))
            rows = max(rows, *map(int, digits))
            width = max(width, *map(_column_number, letters))
        if rows * width > MAX_SHEET_CELLS:
            raise ValueError(
                f"A sheet reaches to row {rows:,} and column {width:,}, past the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Clear any stray cell, or save the sheet as CSV."
            )
        check_width(width)
    return uses


def _blocks(archive: ZipFile, name: str) -> Iterator[bytes]:
    """Cut a part where a cell starts."""
    with archive.open(name) as stream:
        carried = b""
        while more := stream.read(_BLOCK):
            block = carried + more
            cut = block.rfind(b"<c ", -1000)
            block, carried = (block[:cut], block[cut:]) if cut >= 0 else (block, b"")
            yield block
        yield carried


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**i for i, letter in enumerate(letters.upper()[:-8:-1]))
