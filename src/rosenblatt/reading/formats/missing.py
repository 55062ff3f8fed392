"""The marks and codes that stand for a missing cell."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.arrays import Floats
from rosenblatt.model.schema import Kind

SPACES = " \t\n\u00a0\u202f\u200b\ufeff"

_RUNS = [float("9" * whole + "." + "9" * places) for whole in range(2, 13) for places in range(5)]
_CODES = [run for run in _RUNS if run >= 999] + [-run for run in _RUNS]  # 99.99 is a price.
# What instruments and surveys write in a column that must hold a number.
_RUNS_OF_NINES = frozenset(_CODES + np.array(_CODES, np.float32).tolist())
# How many times as far from zero as the other cells a run of nines must be to raise a doubt, and
# any number that is repeated. With less, an income that is capped at 99999 would, or a dose.
_FAR_FOR_NINES, _FAR_IF_REPEATED = 4, 100
_VALUES_AT_AN_END = 4
_SWAMPS = np.finfo(float).eps ** -0.5  # Beside such a multiple, a sum of squares loses the rest.


@dataclass(frozen=True)
class Ends:
    """The few lowest and highest of a column's distinct numbers, with their counts."""

    counts: dict[float, int] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Floats) -> "Ends":
        ordered, counts = np.sort(values), dict[float, int]()
        low, high = 0, int(ordered.searchsorted(np.nan))
        for _ in range(_VALUES_AT_AN_END if high else 0):
            lowest, highest = ordered.item(low), ordered.item(high - 1)
            above, below = ordered.searchsorted(lowest, "right"), ordered.searchsorted(highest)
            counts |= {lowest: int(above - low), highest: int(high - below)}
            if (low := int(above)) >= (high := int(below)):
                break
        return cls(counts)

    def __add__(self, other: "Ends") -> "Ends":
        values = sorted(self.counts | other.counts)
        del values[_VALUES_AT_AN_END:-_VALUES_AT_AN_END]
        return Ends({one: self.counts.get(one, 0) + other.counts.get(one, 0) for one in values})

    def codes(self) -> list[float]:
        """The negative runs of nines that no reading could be, in a column that leans positive."""
        rest = [value for value in self.counts if value > 0 or value not in _RUNS_OF_NINES]
        low, high = min(rest, default=0), max(rest, default=0)
        if high <= 0 or low == high:
            return []
        nearest = 0 if low >= 0 else _FAR_FOR_NINES * max(-low, high)
        return [value for value in self.counts if value not in rest and -value > nearest]

    def far_out(self) -> list[float]:
        """The numbers at either end that stand so far from the rest that they may be codes."""
        far: list[float] = []
        for inward in sorted(self.counts), sorted(self.counts, reverse=True):
            for cut in range(min(_VALUES_AT_AN_END - 1, len(inward) - 2), 0, -1):
                outer = inward[:cut]
                rest = [value for value in inward[cut:] if -value not in outer]
                if all(self._is_far(value, rest) for value in outer):
                    far += outer
                    break
        return far

    def _is_far(self, value: float, rest: list[float]) -> bool:
        if value in _RUNS_OF_NINES:
            return all(_FAR_FOR_NINES * other / value < 1 for other in rest)
        times = _FAR_IF_REPEATED if self.counts[value] > 1 else _SWAMPS
        return abs(value) > times * max(map(abs, rest), default=0) > 0


def without_marks(text: pa.Array, marks: frozenset[str]) -> pa.Array:
    """Trim the cells, and make those that hold a mark null."""
    text = pc.utf8_trim(text, SPACES)
    return with_nulls(text, pc.is_in(pc.utf8_lower(text), _as_array(marks)))


def without_usual_marks(text: pa.Array) -> pa.Array:
    """The same for the spellings that programs write, which needs no copy of the cells."""
    return with_nulls(
        text, pc.is_in(text, _as_array(frozenset({"NA", "?", "NULL", "null", "\\N"})))
    )


def with_nulls(text: pa.Array, unwanted: pa.Array) -> pa.Array:
    if not unwanted.true_count:
        return text
    text = pa.concat_arrays([text]) if text.offset else text
    valid = pc.and_not(text.is_valid(), unwanted)
    return pa.Array.from_buffers(text.type, len(text), [valid.buffers()[1], *text.buffers()[1:]])


def codes_in(marks: Collection[str], kind: Kind) -> tuple[float, ...]:
    """A mark such as -1 or 1900-01-01 also stands for its value, however that is stored."""
    codes: set[float] = set()
    for mark in marks:
        with suppress(ValueError), np.errstate(over="ignore"):
            if kind is Kind.NUMBER and not np.isnan(float(mark)):
                codes |= {float(mark), float(np.float32(mark))}
            elif kind is Kind.DATE:
                codes.add(float((date.fromisoformat(mark) - date(1970, 1, 1)).days))
    return tuple(sorted(codes))


@lru_cache
def _as_array(marks: frozenset[str]) -> pa.Array:
    return pa.array(sorted(marks), pa.large_string())
