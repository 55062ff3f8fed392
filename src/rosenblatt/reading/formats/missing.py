"""The marks and codes that stand for a missing cell."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.model.schema import Kind

SPACES = " \t\n\u00a0\u202f\u200b\ufeff"

_RUNS = [float("9" * whole + "." + "9" * places) for whole in range(2, 13) for places in range(5)]
_CODES = [run for run in _RUNS if run >= 999] + [-run for run in _RUNS]  # 99.99 is a price.
# What instruments and surveys write in a column that must hold a number.
RUNS_OF_NINES = frozenset(_CODES + np.array(_CODES, np.float32).tolist())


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
