"""One sheet of an xlsx workbook, with every cell as the text that a CSV file would hold."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.tables.options import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_width
from rosenblatt.tables.wording import listed, quoted

NUMBER = r"^-?(0|[1-9]\d*)(\.\d*[1-9])?(e[-+]?\d+)?$"
"""How a cell that holds a number is spelt."""

_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]+)(\d+)["'][^>/]*>""")
_ERRORS = {
    "Div0": "#DIV/0!",
    "NA": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
    "Value": "#VALUE!",
}


def read_sheet(path: Path, wanted: str | int | None) -> tuple[str, pa.Table]:
    """Return a sheet's name and its cells, from its first row on."""
    with _readable():
        _check_size(path)
        book = fastexcel.read_excel(path.read_bytes())
        name = _only_filled(book) if wanted is None else _named(book.sheet_names, str(wanted))
        texts, errors = _load(book, name, "string").to_arrow_with_errors()
        numbers = _load(book, name, "float").to_arrow()
    columns = list(map(_as_typed, texts.columns, numbers.columns))
    # fastexcel leaves a gap where a formula failed.
    mended: dict[int, list[str | None]] = {}
    for error in errors.errors if errors else ():
        i, j = error.offset_position
        if j not in mended:
            mended[j] = columns[j].to_pylist()
        kind = re.search(r"Error\((\w+)\)", error.detail)
        mended[j][i] = _ERRORS.get(kind[1] if kind else "", "#ERROR!")
    return name, pa.table({f"c{j}": mended.get(j, cells) for j, cells in enumerate(columns)})


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, schema_sample_rows=None, dtypes=kind)


def _as_typed(texts: pa.Array, numbers: pa.Array) -> pa.Array:
    """As text, fastexcel rounds a number to nine decimals, and gives each date a time."""
    shown = pc.if_else(pc.match_substring_regex(texts, NUMBER), texts, None).cast(pa.float64())
    rounded = pc.not_equal(shown, numbers).fill_null(False)
    texts = pc.if_else(rounded, numbers.cast(pa.string()), texts)
    return pc.replace_substring_regex(texts, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")


def _only_filled(book: fastexcel.ExcelReader) -> str:
    names = book.sheet_names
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


def _named(names: list[str], wanted: str) -> str:
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"There is no sheet {quoted(wanted)}. The sheets are {listed(names, 12)}.")


def _check_size(path: Path) -> None:
    """A sheet is loaded whole, with room for every cell up to its last row and column."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError(
                "The file is an archive, but no xlsx workbook. Unpack it, or save the table as "
                "xlsx or CSV."
            )
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise ValueError(
                f"Unpacked, the workbook is larger than the limit of {MAX_WORKBOOK_BYTES:,} "
                "bytes. Save the sheet as CSV, which may be of any size."
            )
        # Reading each part to its end also checks the size that it claims.
        for part in archive.infolist():
            rows = width = 0
            with archive.open(part) as stream:
                tail = b""
                while block := stream.read(1 << 22):
                    if found := _FILLED_CELL.findall(tail + block):
                        letters, digits = map(set, zip(*found, strict=True))
                        rows = max(rows, *map(int, digits))
                        width = max(width, *map(_column_number, letters))
                    tail = block[-200:]
            if rows * width > MAX_SHEET_CELLS:
                raise ValueError(
                    f"A sheet reaches to row {rows:,} and column {width:,}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Clear any stray cell, or save the sheet as CSV."
                )
            check_width(width)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**i for i, letter in enumerate(letters.upper()[:-8:-1]))


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,  # What zipfile raises for a password or an unknown compression.
    ) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"The workbook is damaged or cannot be read: {cause}") from None
