"""Names for arrays, by what they hold, and the few sums that all models need."""

from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# These are for the reader: no precision is checked.
Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Booleans: TypeAlias = NDArray[Any]

TINY = 1e-300
"""Added to a size that may be zero, before it divides or has its logarithm taken."""
ROOT_OF_TINY = 1e-150
"""The same for a size that will be squared."""


def rms(values: Floats, weight: Floats | None = None) -> float:
    """The root mean square, also of values whose squares would overflow."""
    largest = np.abs(values).max()
    if not largest:
        return 0.0
    return float(largest * np.sqrt(np.average((values / largest) ** 2, weights=weight)))


def read_only(array: Floats) -> Floats:
    """The same array, which from now on refuses any edit."""
    array.setflags(write=False)
    return array


class ReadOnlyArrays:
    """For a frozen dataclass, whose arrays then refuse any edit, also once copied or pickled."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                object.__setattr__(self, name, read_only(value.view()))

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


def or_ones(weight: Floats | None, rows: int) -> Floats:
    return np.ones(rows) if weight is None else weight
