"""The helpers of an exported Python file, which holds a copy of those that it calls.

They may use only the standard library, and the few names of ours that are imported here.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Any

from rosenblatt.model.categories import (
    MISSING,
    MISSING_NUMBER,
    PLAIN_NUMBER,
    is_blank,
    label,
    seconds_in,
)
from rosenblatt.model.expression.cells import words_in
from rosenblatt.model.expression.evaluation import CANCELLED

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Row(dict[Any, Any]):
    """A column is also found under a name with other spacing."""

    def __missing__(self, name: str) -> Any:
        for key, cell in self.items():
            if " ".join(str(key).split()) == name:
                return cell
        raise ValueError(f"The row lacks the column {name!r}. Give None for a missing cell.")


def number(row: Row, name: str, codes: Sequence[float] = (), plain_text: bool = True) -> float:
    """NaN for a missing cell, or for one of the `codes`. A time counts its seconds."""
    cell = row[name]
    if type(cell) not in (float, int):
        if is_blank(cell, MISSING_NUMBER):
            return math.nan
        if isinstance(cell, time):
            cell = datetime.combine(EPOCH, cell, UTC) - EPOCH
        if isinstance(cell, timedelta):
            cell = cell.total_seconds()
        is_plain = plain_text and isinstance(cell, str) and PLAIN_NUMBER.fullmatch(cell.strip())
        is_number = hasattr(cell, "__float__") and not type(cell).__name__.endswith(
            ("datetime64", "timedelta64", "str_")
        )
        if not (is_plain or is_number):
            raise ValueError(f"The column {name!r} takes a number, not {cell!r}.")
    if abs(value := float(cell)) > 1e150:
        raise ValueError(f"The column {name!r} has {cell!r}, which is too large.")
    return math.nan if value in codes else value


def days(row: Row, name: str, codes: Sequence[float] = (), unit: str = "") -> float:
    """A date as the days since 1970 in UTC, or NaN for a missing one.

    With the `unit` "yyyymmdd" it may be 20240213, and with "serial" a spreadsheet's 45335.
    """
    cell = row[name]
    if is_blank(cell, MISSING_NUMBER):
        return math.nan
    if unit and PLAIN_NUMBER.fullmatch(digits := label(cell).strip()):
        if unit == "yyyymmdd" and len(digits := digits.removesuffix(".0")) == 8:
            cell = f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"
        elif unit == "serial" and 10**4 <= float(digits) < 10**5:
            cell = EPOCH + timedelta(seconds=round((float(digits) - 25_569) * 86_400, 3))
    if math.isnan(seconds := seconds_in(label(cell))):
        raise ValueError(f"The column {name!r} takes a date such as 2024-02-13, not {cell!r}.")
    return math.nan if seconds / 86_400 in codes else seconds / 86_400


def date_part(day: float, part: str) -> float:
    """The "weekday" (Monday is 0), "month" (January is 1) or "hour"."""
    if math.isnan(day):
        return day
    moment = EPOCH + timedelta(seconds=round(day * 86_400))
    return {"weekday": moment.weekday(), "month": moment.month, "hour": moment.hour}[part]


def words(cell: Any, pairs: bool) -> list[str]:
    return [] if is_blank(cell, MISSING) else sorted(words_in(label(cell), pairs=pairs))


def filled(x: float, fill: float) -> float:
    return fill if math.isnan(x) else x


def bin_of(x: float, edges: Sequence[float]) -> int:
    """An edge belongs to the bin below it. One more bin, the last, is for a missing cell."""
    return len(edges) + 1 if math.isnan(x) else bisect_left(edges, x)


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def power(base: float, exponent: float) -> float:
    """Infinity or NaN where Python would raise an error."""
    if -math.inf < base < 0 and exponent % 1:
        return math.nan
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def root(x: float, size: float) -> float:
    """A sum whose terms have this `size` may be below zero by rounding alone."""
    return 0.0 if -CANCELLED * size < x < 0 else power(x, 0.5)


def call(function: Callable[[float], float], x: float) -> float:
    """Infinity or NaN where the function would raise an error."""
    try:
        return function(x)
    except OverflowError:
        return math.copysign(math.inf, x) if function is math.sinh else math.inf
    except ValueError:
        if function is math.atanh and abs(x) == 1:
            return x * math.inf
        return -math.inf if function in (math.log, math.log10) and x == 0 else math.nan


def sign(x: float) -> float:
    return x if math.isnan(x) else float((x > 0) - (x < 0))


def clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


def highest(scores: list[float]) -> int:
    """The place of the highest score, and of the first among equals."""
    if any(map(math.isnan, scores)):
        raise ValueError("The row has a missing number, which this model cannot take.")
    return scores.index(max(scores))


def softmax(scores: list[float]) -> list[float]:
    top = scores[highest(scores)]
    odds = [math.exp(score - top) for score in scores]
    total = sum(odds)
    return [one / total for one in odds]
