"""What fastexcel does not tell of a workbook: whether it fits in memory, and its merged cells."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TypeAlias
from xml.etree import ElementTree
from zipfile import ZipFile

from rosenblatt.reading.options import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_width

_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]+)(\d+)["'][^>/]*>""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_USE_OF_TEXT = re.compile(rb""" t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Za-z]{1,3})(\d{1,7}):[A-Za-z]+(\d{1,7})""")
_BLOCK = 1 << 22

Ranges: TypeAlias = list[tuple[int, int, int]]
"""The first column, the first row and the last row of each, from 0."""


def merged_ranges(path: Path) -> dict[str, Ranges]:
    """By the sheet's name. A workbook that is too large to load whole is refused on the way."""
    with ZipFile(path) as archive:
        parts = {PurePosixPath(name).name.lower(): name for name in archive.namelist()}
        if "workbook.xml" not in parts:
            raise ValueError(
                "The file is an archive, but no xlsx workbook. Unpack it, or save the table as "
                "xlsx or CSV."
            )
        _check_bytes(sum(part.file_size for part in archive.infolist()))
        # Reading each part to its end also checks the size that it claims.
        uses, merged = Counter[bytes](), dict[str, Ranges]()
        for name in archive.namelist():
            _survey(_blocks(archive, name), uses, merged.setdefault(PurePosixPath(name).name, []))
        if "sharedstrings.xml" in parts:  # A text is stored once, and unpacked for each cell.
            texts = _SHARED_TEXT.split(archive.read(parts["sharedstrings.xml"]))[1:]
            _check_bytes(sum(len(text) * uses[b"%d" % i] for i, text in enumerate(texts)))
        if not any(merged.values()) or "workbook.xml.rels" not in parts:
            return {}
        links = ElementTree.fromstring(archive.read(parts["workbook.xml.rels"]))
        sheets = ElementTree.fromstring(archive.read(parts["workbook.xml"])).iterfind(".//{*}sheet")
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
    return {
        sheet.get("name", ""): merged.get(files.get(link, ""), [])
        for sheet in sheets
        for attribute, link in sheet.items()
        if attribute.endswith("}id")
    }


def _check_bytes(size: int) -> None:
    if size > MAX_WORKBOOK_BYTES:
        raise ValueError(
            f"Unpacked, the workbook is larger than the limit of {MAX_WORKBOOK_BYTES:,} bytes. "
            "Save the sheet as CSV, which may be of any size."
        )


def _survey(blocks: Iterator[bytes], uses: Counter[bytes], merged: Ranges) -> None:
    """Gather the uses of shared texts and the merged cells, and check a sheet's rectangle."""
    rows = width = 0
    for block in blocks:
        uses.update(_USE_OF_TEXT.findall(block))
        for column, top, foot in _MERGED.findall(block):
            merged.append((_column_number(column) - 1, int(top) - 1, int(foot) - 1))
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


def _blocks(archive: ZipFile, name: str) -> Iterator[bytes]:
    """Cut a part where a cell starts, or else any element."""
    with archive.open(name) as stream:
        carried = b""
        while more := stream.read(_BLOCK):
            block = carried + more
            cut = block.rfind(b"<c " if b"<c " in block[-1000:] else b"<", -1000)
            block, carried = (block[:cut], block[cut:]) if cut >= 0 else (block, b"")
            yield block
        yield carried


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**i for i, letter in enumerate(letters.upper()[:-8:-1]))
