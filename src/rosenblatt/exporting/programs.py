"""What the printers of programs share: names, notes for the reader, and parts of trees."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from rosenblatt.model.expression import Call, Constant, Expression, Levels, Lookup, Steps
from rosenblatt.model.expression.evaluation import gross
from rosenblatt.model.expression.nodes import split_coefficient, split_fraction, walk
from rosenblatt.model.expression.text import visible
from rosenblatt.model.model import Model
from rosenblatt.model.schema import PACKED, SERIAL, Column, Kind

_LONGEST_NAME = 40  # With a number after it, well within PostgreSQL's 63.


class Names:
    """Gives out distinct identifiers that recall a user's text and hold none of its signs."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in reserved}

    def new(self, text: str) -> str:
        letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
        stem = "_".join(re.findall("[a-z0-9]+", letters))[:_LONGEST_NAME]
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


def notes(model: Model) -> list[str]:
    """Lines for a comment: what is predicted, and from what."""
    lines = [f"Predicts {model.schema.target.name}. Exported by rosenblatt."]
    if threshold := model.threshold:
        label, least = model.classes[threshold.positive], threshold.probability
        lines.append(f"It answers {label!r} wherever that has a probability of at least {least}.")
    lines += ["", "It reads these columns:"]
    lines += [f"  {column.name}: {_described(column)}" for column in model.inputs] or ["  none"]
    return [visible(line) for line in lines]


def _described(column: Column) -> str:
    if column.unit == "%":
        return "number, with 45% as 0.45"
    if column.unit in (PACKED, SERIAL):
        return f"date, with 2024-02-13 as {20240213 if column.unit == PACKED else 45335}"
    return "time or duration" if is_time(column) else column.kind.value


def is_time(column: Column) -> bool:
    """Whether its numbers are seconds that were written as a time."""
    return column.kind is Kind.NUMBER and column.unit in ("a time", "minutes and seconds")


def refuse_words(model: Model, who: str, instead: str = "python") -> None:
    for column in model.inputs:
        if column.kind is Kind.TEXT:
            raise ValueError(
                f"{who} cannot split the text of {column.name!r} into words as the model does. "
                f"Export to {instead}, or fit again without that column."
            )


def parts(model: Model) -> Iterator[Any]:
    """The nodes of its trees, with the axes of any steps."""
    for node in (node for tree in model.plain_trees for node in walk(tree)):
        yield from node.axes if isinstance(node, Steps) else (node,)


def known_values(column: Column, model: Model) -> tuple[str, ...]:
    """Without a schema, they are those that the trees name."""
    tables = (part for part in parts(model) if isinstance(part, Lookup | Levels))
    named = (value for table in tables if table.column == column.name for value in table.values)
    return column.values or tuple(dict.fromkeys(named))


def entries(table: Lookup | Levels, column: Column) -> dict[str, float]:
    """Each value's score or place. Other spellings are merged when the cell is read."""
    numbers = table.scores if isinstance(table, Lookup) else table.places
    by_value: dict[str, float] = dict(zip(table.values, numbers, strict=True))
    return {value: by_value[value] for value in column.values or by_value if value in by_value}


def fraction(tree: Expression) -> tuple[list[Expression], list[Expression]]:
    """The factors above the line, which are at least a 1, and those below it."""
    coefficient, factors = split_coefficient(tree)
    above, below = split_fraction(factors)
    return above if coefficient == 1 and above else [Constant(coefficient), *above], below


def may_cancel(tree: Expression) -> bool:
    """Whether rounding can leave it just below zero, where `evaluate` still gives it a root."""
    return gross(tree) != Call("abs", tree)
