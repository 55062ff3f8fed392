"""One sheet of an xlsx workbook, with every cell as the text that a CSV file would hold."""

import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.reading.options import SHEET_ERRORS
from rosenblatt.reading.sources.workbook_size import check_size
from rosenblatt.wording import listed, quoted

NUMBER = r"^-?(0|[1-9]\d*)(\.\d*[1-9])?(e[-+]?\d+)?$"
"""How a cell that holds a number is spelt."""
_DAY_ZERO = "^(1899-12-31|1904-01-01) "  # In each of Excel's two calendars.

# Otherwise each sheet that is only a chart gets a line on standard error.
logging.getLogger("calamine").addHandler(logging.NullHandler())


def read_sheet(path: Path, wanted: str | int | None) -> tuple[str, pa.Table]:
    """Return a sheet's name and its cells, from its first row on."""
    with _readable():
        check_size(path)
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
        mended[j][i] = SHEET_ERRORS.get(kind[1] if kind else "", "#ERROR!")
    return name, pa.table({f"c{j}": mended.get(j, cells) for j, cells in enumerate(columns)})


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, schema_sample_rows=None, dtypes=kind)


def _as_typed(texts: pa.Array, numbers: pa.Array) -> pa.Array:
    """As text, fastexcel rounds to nine decimals, gives a date a time, and a time a date."""
    shown = pc.if_else(pc.match_substring_regex(texts, NUMBER), texts, None).cast(pa.float64())
    rounded = pc.not_equal(shown, numbers).fill_null(False)
    texts = pc.if_else(rounded, numbers.cast(pa.string()), texts)
    dated = texts.filter(pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d "))
    if pc.all(pc.match_substring_regex(dated, _DAY_ZERO)).as_py():
        return pc.replace_substring_regex(texts, _DAY_ZERO, "")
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
