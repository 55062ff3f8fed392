"""What a table's columns are. A model saves this, and reads new rows by it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Self, TypeAlias

Label: TypeAlias = str | int | float | bool
PAIRS = "pairs"  # The format of a text in a script without spaces, read by pairs of characters.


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

    def to_saved(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "kind": self.kind.value,
            "format": self.format,
            "values": list(self.values),
            "spellings": [list(pair) for pair in self.spellings],
            "unit": self.unit,
            "codes": list(self.codes),
            "last_year": self.last_year,
        } | ({"heading": self.heading} if self.heading else {})

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        values = tuple(saved["values"])
        spellings = tuple((other, value) for other, value in saved["spellings"])
        numbers = saved["unit"], tuple(map(float, saved["codes"])), saved["last_year"]
        name, kind = saved["name"], Kind(saved["kind"])
        heading = str(saved.get("heading", ""))
        return cls(name, kind, saved["format"], values, spellings, *numbers, heading)


@dataclass(frozen=True)
class Schema:
    """A table's `target`, and the `inputs` to learn it from, in the order of the table."""

    names: tuple[str, ...]
    """All the table's columns, the unused ones too. A table with no header is matched by them."""
    inputs: tuple[Column, ...]
    target: Column
    classes: tuple[Label, ...] = ()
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

    def to_saved(self) -> dict[str, Any]:
        return {
            "names": list(self.names),
            "inputs": [column.to_saved() for column in self.inputs],
            "target": self.target.to_saved(),
            "classes": list(self.classes),
            "missing": list(self.missing),
            "separator": self.separator,
        }

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        inputs = tuple(map(Column.from_saved, saved["inputs"]))
        target = Column.from_saved(saved["target"])
        classes, missing = tuple(saved["classes"]), tuple(saved["missing"])
        return cls(tuple(saved["names"]), inputs, target, classes, missing, saved["separator"])

    def _of_kinds(self, *kinds: Kind) -> tuple[Column, ...]:
        return tuple(column for column in self.inputs if column.kind in kinds)
