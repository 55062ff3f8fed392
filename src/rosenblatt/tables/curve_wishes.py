"""What a user asks of the additive model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from rosenblatt.reading import Kind, Schema
from rosenblatt.tables.learners import ADDITIVE, AUTO, Learner
from rosenblatt.tables.narrowing import input_for
from rosenblatt.wording import quoted

_DIRECTIONS = {"up": 1, "down": -1, 1: 1, -1: -1}


@dataclass(frozen=True)
class CurveWishes:
    """The parameters of `TableModel` that are only for the additive model."""

    pairs: int | None = None
    monotone: Mapping[Any, Any] | None = None

    def __post_init__(self) -> None:
        if self.pairs is not None and not (isinstance(self.pairs, Integral) and self.pairs >= 0):
            raise ValueError(f"--pairs takes a whole number from 0, not {self.pairs!r}.")
        if not isinstance(self.monotone, Mapping | None):
            raise ValueError(f'monotone is a dict like {{"age": "up"}}, not {self.monotone!r}.')
        for column, direction in (self.monotone or {}).items():
            if direction not in list(_DIRECTIONS):
                raise ValueError(f"--monotone takes up or down for {column!r}, not {direction!r}.")

    def models(self, named: Sequence[str]) -> Sequence[str]:
        """What `auto` stands for. Another model could win, and break a promised direction."""
        if self.pairs is None and not self.monotone:
            return named
        if list(named) == [AUTO]:
            return [ADDITIVE]
        if self.monotone and set(named) != {ADDITIVE}:
            raise ValueError(f"--monotone is for the {ADDITIVE} model. Name no other.")
        if ADDITIVE not in named:
            raise ValueError(f"--pairs is for the {ADDITIVE} model, and another was named.")
        return named

    def applied_to(self, learner: Learner, schema: Schema) -> Learner:
        if not learner.has_terms:
            return learner
        if self.pairs is not None:
            learner = learner.with_params(max_pairs=int(self.pairs))
        return replace(learner, monotone=self._directions(schema))

    def _directions(self, schema: Schema) -> dict[str, int]:
        if self.monotone and len(schema.classes) > 2:
            raise ValueError(
                f"--monotone is for numbers or two classes, and the target has "
                f"{len(schema.classes)} classes."
            )
        directions = {}
        for given, direction in (self.monotone or {}).items():
            column = input_for("--monotone", schema, given)
            if column.kind not in (Kind.NUMBER, Kind.DATE):
                raise ValueError(
                    f"--monotone takes a number or a date, and {quoted(column.name)} is read as "
                    f"{column.kind}, which has no order."
                )
            directions[column.name] = _DIRECTIONS[direction]
        return directions
