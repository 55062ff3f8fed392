"""A table's typed cells, as the leaves of an expression read them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Floats
from rosenblatt.model.categories import Values, is_blank, label

_EPOCH, _DAY = np.datetime64("1970-01-01"), np.timedelta64(1, "D")
THURSDAY = 3  # The weekday of the epoch.
# Runs of Chinese, Japanese and Thai, which put no spaces between words.
UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+)")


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


def date_part(days: Floats, part: str) -> Floats:
    """The "weekday" (Monday is 0), "month" (January is 1) or "hour" of days since 1970."""
    known = np.isfinite(days)
    # To the second, or 13:00 could be a rounding error short of its hour.
    seconds = np.rint(np.where(known, days, 0).astype(float) * 86_400).astype(np.int64)
    if part == "hour":
        values = seconds // 3_600 % 24
    elif part == "weekday":
        values = (seconds // 86_400 + THURSDAY) % 7
    else:
        values = seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    return np.where(known, values, np.nan)


def as_labels(cells: Any, known: Iterable[str] | None = None) -> list[Any]:
    """Cells as text, with "" for a missing one; or else as the `known` values, with None if new."""
    if hasattr(cells, "__array__") and np.asarray(cells).dtype == "M8[ns]":
        cells = np.asarray(cells, "M8[us]")  # Or they would become whole numbers.
    labels = [label(cell) for cell in np.asarray(cells, dtype=object).tolist()]
    return labels if known is None else list(map(cache(Values(known).find), labels))


def words_in(text: str, *, pairs: bool = False) -> set[str]:
    """The runs of letters and digits, in lower case, and each sign of a currency.

    With `pairs`, a run in a script without spaces gives each two neighbours in place of itself.
    """
    text = unicodedata.normalize("NFC", text).lower().translate(_SPACED)
    if not pairs:
        return set(text.split())
    runs = UNSPACED.findall(text)
    neighbours = {run[i : i + 2] for run in runs for i in range(max(len(run) - 1, 1))}
    return neighbours | set(UNSPACED.sub(" ", text).split())


class _Spaced(dict[int, str]):
    """What each character becomes, so that spaces part the words."""

    def __missing__(self, code: int) -> str:
        character, category = chr(code), unicodedata.category(chr(code))
        if category[0] in "LMN":
            self[code] = character
        else:
            self[code] = f" {character} " if category == "Sc" else " "
        return self[code]


_SPACED = _Spaced()


def _typed(array: NDArray[Any]) -> NDArray[Any]:
    """Python's own values, or text, as an array of numbers or else of dates."""
    cells = [None if is_blank(cell) else cell for cell in array.tolist()]
    try:
        return np.array(cells, dtype=float)
    except (TypeError, ValueError):
        return np.array(cells, dtype="datetime64[us]")
