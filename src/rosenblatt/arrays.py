"""Names for arrays, by what they hold. They are for the reader: no precision is checked."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Booleans: TypeAlias = NDArray[Any]

TINY = 1e-300
"""Added to a size that may be zero, before it divides or has its logarithm taken."""
ROOT_OF_TINY = 1e-150
"""The same for a size that will be squared."""
