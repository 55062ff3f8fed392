"""What a table's columns are. A model saves this, and reads new rows by it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from rosenblatt.reading.options import Kind

Label: TypeAlias = str | int | float | bool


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


@dataclass(frozen=True)
class Schema:
    """A table's `target`, and the `inputs` to learn it from, in the order of the table."""

    names: tuple[str, ...]
    """All the table's columns, the unused ones too. A table with no header is matched by them."""
    inputs: tuple[Column, ...]
    target: Column
    classes: tuple[Label, ...] = ()
    """The target's `values` in the type that the table gave them. A target of numbers has none."""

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

    def _of_kinds(self, *kinds: Kind) -> tuple[Column, ...]:
        return tuple(column for column in self.inputs if column.kind in kinds)
