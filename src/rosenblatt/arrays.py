"""Names for arrays, by what they hold. They are for the reader: no precision is checked."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Booleans: TypeAlias = NDArray[Any]
