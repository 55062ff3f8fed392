"""A table's typed cells, as the leaves of an expression read them."""

import unicodedata
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Floats

_EPOCH, _DAY = np.datetime64("1970-01-01"), np.timedelta64(1, "D")


def as_numbers(cells: Any) -> Floats:
    """Numbers, with NaN for a missing one. Dates become days since 1970, and durations seconds."""
    array = np.asarray(cells)
    if array.dtype.kind in "OU":
        array = _typed(array)
    if array.dtype.kind == "M":
        return np.asarray((array - _EPOCH) / _DAY)
    if array.dtype.kind == "m":
        return np.asarray(array / np.timedelta64(1, "s"))
    return array.astype(float, copy=False)


def as_labels(cells: Any) -> list[str]:
    """A category's values as text, with "" for a missing one."""
    return [_label(cell) for cell in np.asarray(cells, dtype=object).tolist()]


def words_in(text: str) -> set[str]:
    """The runs of letters and digits, in lower case, and each sign of a currency."""
    words: set[str] = set()
    for kind, run in groupby(unicodedata.normalize("NFC", text).lower(), _kind_of_character):
        if kind == "word":
            words.add("".join(run))
        elif kind == "currency":
            words.update(run)
    return words


def _kind_of_character(character: str) -> str:
    category = unicodedata.category(character)
    return "word" if category[0] in "LMN" else "currency" if category == "Sc" else "other"


def _typed(array: NDArray[Any]) -> NDArray[Any]:
    """Python's own values, or text, as an array of numbers or else of dates."""
    cells = [None if _is_missing(cell) else cell for cell in array.tolist()]
    try:
        return np.array(cells, dtype=float)
    except (TypeError, ValueError):
        return np.array(cells, dtype="datetime64[us]")


def _is_missing(cell: Any) -> bool:
    # pandas' NA is known by its type's name, so that pandas need not be loaded.
    return cell is None or type(cell).__name__ == "NAType" or cell != cell or cell == ""


def _label(cell: Any) -> str:
    if _is_missing(cell):
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
