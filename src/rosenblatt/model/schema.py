"""What a table's columns are. A model saves this, and reads new rows by it."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, TypeAlias

Label: TypeAlias = str | int | float | bool
PAIRS = "pairs"  # The format of a text in a script without spaces, read by pairs of characters.
# The units of dates that are written as numbers: 20240213, and a spreadsheet's 45335.
PACKED, SERIAL = "yyyymmdd", "serial"
SERIAL_OF_1970 = 25_569


class Kind(StrEnum):
    """What a column holds, which decides the features that it becomes."""

    NUMBER = "number"
    DATE = "date"
    CATEGORY = "category"
    TEXT = "text"
    IDENTIFIER = "identifier"
    SPARSE = "sparse"
    """All the numbered features of a LIBSVM file."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    format: str = ""
    """The decimal mark, or the order of day and month, if the cells showed one."""
    values: tuple[str, ...] = ()
    """A category's values, with "" for a missing one; a text's words; or LIBSVM's indices."""
    spellings: tuple[tuple[str, str], ...] = ()
    """Each other spelling that a category's cells had, with the value that it stands for."""
    unit: str | None = None
    """What its numbers were written with, such as "%" or "$". None if that is not known."""
    codes: tuple[float, ...] = ()
    """Numbers that stand for a missing cell."""
    last_year: int | None = None
    """The latest year that two digits stand for, if that was given."""
    heading: str = field(default="", compare=False)
    """The name with the spacing that the table gave it, if that differs. A query needs it."""
    measured_in: str = ""
    """What a row of units gave for it, such as "mV"."""
    is_flag: bool = False
    """Whether its numbers were all 0 or 1, for which a new cell may say False or True."""


@dataclass(frozen=True)
class Schema:
    """A table's `target`, and the `inputs` to learn it from, in the order of the table."""

    names: tuple[str, ...]
    """All the table's columns, the unused ones too. A table with no header is matched by them."""
    inputs: tuple[Column, ...]
    target: Column
    classes: tuple[Any, ...] = ()
    """The target's `values` in the type that the table gave them. A target of numbers has none."""
    missing: tuple[str, ...] = ()
    """The marks for a missing cell that were given, beside the usual ones."""
    separator: str = ""
    """That of the training file, if it was text. Another hints at another decimal mark."""

    @cached_property
    def numbers(self) -> tuple[Column, ...]:
        """The inputs that are numbers or dates."""
        return self._of_kinds(Kind.NUMBER, Kind.DATE)

    @cached_property
    def categories(self) -> tuple[Column, ...]:
        return self._of_kinds(Kind.CATEGORY)

    @cached_property
    def texts(self) -> tuple[Column, ...]:
        """The inputs whose cells hold any number of words or, for LIBSVM, of indices."""
        return self._of_kinds(Kind.TEXT, Kind.SPARSE)

    @property
    def is_libsvm(self) -> bool:
        return any(column.kind is Kind.SPARSE for column in self.texts)

    @property
    def score_labels(self) -> tuple[str | None, ...]:
        """The class that each score is for. Two share the second's, and numbers have None."""
        labels = tuple(map(str, self.classes))
        return labels[1:] if len(labels) == 2 else labels or (None,)

    def with_unit(self, name: str) -> str:
        """A column's name for an axis, such as "height (cm)"."""
        units = (one.measured_in for one in (*self.inputs, self.target) if one.name == name)
        return f"{name} ({unit})" if (unit := next(units, "")) else name

    def _of_kinds(self, *kinds: Kind) -> tuple[Column, ...]:
        return tuple(column for column in self.inputs if column.kind in kinds)
