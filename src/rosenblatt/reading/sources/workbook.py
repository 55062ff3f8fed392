"""The table on one sheet of an xlsx workbook, which is laid out as a text file's is.

fastexcel reads the cells. The archive's XML tells whether they fit in memory, and which are merged.
"""

import logging
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import TypeAlias
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.model.categories import MISSING_NUMBER
from rosenblatt.reading.formats.shapes import mask_of
from rosenblatt.reading.options import (
    MAX_SHEET_CELLS,
    MAX_WORKBOOK_BYTES,
    SHEET_ERRORS,
    ReadOptions,
    check_width,
)
from rosenblatt.reading.sources.chunk import (
    LABEL_COLUMNS,
    TEXT,
    Cells,
    Chunk,
    Piece,
    Source,
    as_measures,
)
from rosenblatt.reading.sources.layout import Block, Record, Top
from rosenblatt.wording import counted, listed, quoted

_END_ROWS = 300  # Searched for the table's top, and for its foot.
_NUMBER = r"^-?(0|[1-9]\d*)(\.\d*[1-9])?$"  # How fastexcel shows a cell that holds a number.
_TYPED_AS_TEXT = r"^-?[\d.]+,\d+$|^-?\d+\.\d\d0$"
_DATE = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
# fastexcel shows a duration as a date, counted from 1900 or 1904. A column is one of durations if
# no cell is more than so many seconds from there.
_LONGEST_DURATION, _LATEST_YEAR_OF_ONE = 1_000 * 86_400, "1907"

# Otherwise each sheet that is only a chart gets a line on standard error.
logging.getLogger("calamine").addHandler(logging.NullHandler())

_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]+)(\d+)["'][^>/]*>""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_USE_OF_TEXT = re.compile(rb""" t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Za-z]{1,3})(\d{1,7}):[A-Za-z]+(\d{1,7})""")
_BLOCK = 1 << 22

Ranges: TypeAlias = list[tuple[int, int, int]]
"""The first column, the first row and the last row of each, from 0."""


class Sheet(Source):
    """`known` are column names to expect, which help to find the header."""

    def __init__(self, path: Path, options: ReadOptions, known: Sequence[str]) -> None:
        with _readable():
            merged = _merged_ranges(path)
            book = fastexcel.read_excel(path.read_bytes())
            name = _chosen(book, options.sheet)
            sheet = _load(book, name, "string")
            self._texts = _with_errors(sheet)

        @cache
        def cells_as(kind: fastexcel.DType) -> pa.RecordBatch:
            with _readable():
                return _load(book, name, kind).to_arrow()

        self._cells_as, self._missing = cells_as, MISSING_NUMBER | options.marks
        self._find_rows(options, known)
        self.format = f"sheet {quoted(name)}, {self.heading_text}"
        left = sheet.selected_columns[0].absolute_index
        self._merged = [(j - left, top, foot) for j, top, foot in merged.get(name, ())]
        self._column = cache(self._typed)

    def pieces(self, size: int, wanted: Sequence[int]) -> Iterator[Piece]:
        row_bytes = sum(text.nbytes for text in self._texts) // len(self._texts[0]) + 1
        step, columns = size // row_bytes + 1, {j: self._column(j) for j in wanted}
        for start in range(self._start, self._stop, step):
            rows = slice(start, min(start + step, self._stop))
            yield Piece(row_bytes * (rows.stop - start), partial(self._load, columns, rows))

    def _load(self, columns: dict[int, Cells], rows: slice) -> Chunk:
        return Chunk(
            rows.stop - rows.start,
            {j: tuple(layer[rows] for layer in cells) for j, cells in columns.items()},
            lambda row: f"Row {rows.start + row + 1}",
            [text[rows] for text in self._texts[:LABEL_COLUMNS]],
        )

    def _find_rows(self, options: ReadOptions, known: Sequence[str]) -> None:
        is_filled = [mask_of(text.is_valid()) for text in self._texts]
        filled = np.flatnonzero(np.any(is_filled, axis=0))
        filled = filled[filled >= (options.skip or 0)]
        records = self._records(filled[:_END_ROWS])
        if not (block := Block.heaviest(records)):
            raise ValueError("The table is empty.")
        layout = Top(records, block, {}, options, known).layout()
        self.header, self.width, self._start = layout.header, layout.width, layout.skip
        self.units = layout.units

        body = filled[filled >= self._start]
        foot = block.foot(self._records(body[-_END_ROWS:]))
        rows = body if foot is None else body[body + 1 < foot]
        self._stop = int(rows[-1]) + 1 if len(rows) else self._start
        self.passed = Counter(above=layout.above, below=len(body) - len(rows))
        for j in range(self.width, len(is_filled)):
            if len(beside := rows[is_filled[j][rows]]):
                raise ValueError(
                    f"Row {beside[0] + 1} has {quoted(self._texts[j][beside[0]].as_py())} beside "
                    f"the table's {counted(self.width, 'column')}. Clear that cell."
                )

    def _records(self, rows: np.ndarray) -> list[Record]:
        columns = (text.take(rows).to_pylist() for text in self._texts)
        texts = (
            tuple((cell or "").strip().removesuffix(" 00:00:00") for cell in cells)
            for cells in zip(*columns, strict=True)
        )
        return [
            Record(line, line, cells, missing=self._missing)
            for line, cells in zip((rows + 1).tolist(), texts, strict=True)
        ]

    def _typed(self, j: int) -> Cells:
        """fastexcel gives a column one type at a time, and turns other cells into that type."""
        text = self._texts[j]
        body = text[self._start : self._stop]
        layers = []
        if _has(body, _NUMBER):
            numbers = self._cells_as("float").column(j)
            is_number = pc.match_substring_regex(text, _NUMBER)
            if _has(body, _TYPED_AS_TEXT):  # Then 1.125 may be text too. No text has a truth value.
                is_number = pc.and_(is_number, self._cells_as("boolean").column(j).is_valid())
            layers.append(pc.if_else(is_number, numbers, None))
        dates = body.filter(pc.match_substring_regex(body, _DATE))
        if len(dates) and pc.max(dates).as_py() < _LATEST_YEAR_OF_ONE:
            durations = self._cells_as("duration").column(j)
            seconds = as_measures(durations[self._start : self._stop])
            if np.fmax.reduce(seconds, initial=0) < _LONGEST_DURATION:
                layers.append(durations)
        for layer in layers:
            text = pc.if_else(layer.is_valid(), None, text)
        layers.append(pc.replace_substring_regex(text, " 00:00:00$", "") if len(dates) else text)

        # A value that is merged down several rows is stored in the first alone.
        source_row = np.arange(len(text))
        for column, top, foot in self._merged:
            if column == j and top >= self._start:
                source_row[top : foot + 1] = top
        return tuple(layer.take(source_row) for layer in layers)


def _has(text: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(text, pattern).true_count)


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, schema_sample_rows=None, dtypes=kind)


def _with_errors(sheet: fastexcel.ExcelSheet) -> list[pa.Array]:
    """The cells as text. fastexcel leaves a gap where a formula failed."""
    texts, errors = sheet.to_arrow_with_errors()
    mended: dict[int, list[str | None]] = {}
    for error in errors.errors if errors else ():
        i, j = error.offset_position
        if j not in mended:
            mended[j] = texts.column(j).to_pylist()
        kind = re.search(r"Error\((\w+)\)", error.detail)
        mended[j][i] = SHEET_ERRORS.get(kind[1] if kind else "", "#ERROR!")
    if not texts.num_columns:
        raise ValueError("The table is empty.")
    columns = (pa.array(mended[j]) if j in mended else text for j, text in enumerate(texts.columns))
    return [pc.if_else(pc.equal(text, ""), None, text).cast(TEXT) for text in columns]


def _chosen(book: fastexcel.ExcelReader, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        for name in names:
            if name.strip().casefold() == str(wanted).strip().casefold():
                return name
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        raise ValueError(
            f"There is no sheet {quoted(str(wanted))}. The sheets are {listed(names, 12)}."
        )
    if len(names) > 1:
        sheets = (_load(book, name, "string") for name in names)
        names = [sheet.name for sheet in sheets if sheet.width and sheet.visible == "visible"]
    if not names:
        raise ValueError("The workbook is empty.")
    if len(names) > 1:
        raise ValueError(
            f"The workbook has several filled sheets: {listed(names, 12)}. Name one with --sheet."
        )
    return names[0]


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,  # A damaged archive leads to places outside the file.
        UnicodeError,
        ParseError,
        RuntimeError,  # What zipfile raises for a password or an unknown compression.
    ) as error:
        cause = str(error).partition("\n")[0]
        if failure := re.search(r"cell error value '(#.*)'", cause):
            raise ValueError(
                f"A formula in the workbook has failed with {failure[1]}. Mend or clear that cell."
            ) from None
        raise ValueError(f"The workbook is damaged or cannot be read: {cause}") from None


def _merged_ranges(path: Path) -> dict[str, Ranges]:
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
            _scan_part(
                _blocks(archive, name), uses, merged.setdefault(PurePosixPath(name).name, [])
            )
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


def _scan_part(blocks: Iterator[bytes], uses: Counter[bytes], merged: Ranges) -> None:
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
