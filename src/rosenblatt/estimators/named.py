"""Rows that come as dicts of named numbers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from math import inf
from operator import itemgetter
from struct import Struct
from struct import error as StructError
from sys import float_info
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats

Packer = tuple[int, Callable[[Any], tuple[Any, ...]], Callable[..., bytes]]  # count, values, pack
CANNOT_PACK = (KeyError, TypeError, OverflowError, StructError)


@dataclass
class NamedColumns:
    """The place of each name.

    A stream that began with dicts is `open`: a name that a row lacks is 0, and a new name is a new
    column. Columns that came from a table are all needed, since there 0 would be a wrong value.
    """

    names: tuple[Hashable, ...]
    open: bool

    def __post_init__(self) -> None:
        self.places = {name: j for j, name in enumerate(self.names)}

    def __reduce__(self) -> tuple[Any, ...]:
        return NamedColumns, (self.names, self.open)

    def packer(self, dtype: np.dtype[Any]) -> Packer:
        """For the usual dict x, which has just these names: `pack(*values(x))` is its row as bytes.

        Compiled code reads them as an array, which would take longer to make in Python.
        """
        count, first = len(self.names), self.names[0]
        # With a single name, itemgetter would not give a tuple.
        values = itemgetter(*self.names) if count > 1 else lambda x: (x[first],)
        return count, values, Struct(f"{count}{dtype.char}").pack

    def row(self, x: Mapping[Any, Any]) -> Floats:
        """The values of the known names. Others are passed over."""
        if not self.open and (missing := [name for name in self.names if name not in x]):
            raise ValueError(f"x lacks the column {missing[0]!r}.")
        row, places = np.zeros(len(self.names)), self.places
        for name, value in x.items():
            if name in places:
                if not hasattr(value, "__float__") or float_info.max < abs(value) < inf:
                    raise ValueError(
                        f"x[{name!r}] is {value!r:.40}, not a number that a float holds."
                    )
                row[places[name]] = value
        return row

    def including(self, x: Mapping[Any, Any]) -> "NamedColumns":
        """With the new names in x, sorted, so that the order within x makes no difference."""
        new = sorted((name for name, _ in x.items() if name not in self.places), key=str)
        if new and not self.open:
            raise ValueError(f"The model has no column {new[0]!r}.")
        return NamedColumns((*self.names, *new), self.open) if new else self
