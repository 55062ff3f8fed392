"""What a user may ask of a model. Each adapter says which of these it obeys."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from rosenblatt.wording import quoted

DIRECTIONS = {"up": 1, "down": -1, 1: 1, -1: -1}
_LOSSES = "auto", "squared", "relative"
_FOR_NUMBERS = {
    "formula", "by", "sigma", "pick", "loss", "max_terms", "snap", "functions", "time_limit",
}  # fmt: skip
_EQUATION = re.compile(r"\s*(?:`([^`]+)`|(\w+))\s*[=~](.*)", re.DOTALL)
_FUNCTION_ON_LEFT = re.compile(r"\s*\w+\(.*\)\s*[=~]")


@dataclass(frozen=True)
class Options:
    """The parameters of `TableModel` with these names."""

    passes: int | None = None
    balanced: bool = False
    pairs: int | None = None
    monotone: Mapping[Any, Any] | None = None
    formula: Sequence[str] = ()
    by: str | int | None = None
    share: Sequence[str] = ()
    sigma: str | int | None = None
    pick: int | None = None
    loss: str | None = None
    max_terms: int | None = None
    snap: bool = True
    functions: Sequence[str] | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        for name, least in ("passes", 1), ("pairs", 0), ("pick", 1):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise ValueError(f"{flag(name)} takes a whole number from {least}, not {value!r}.")
        if (limit := self.time_limit) is not None and not (isinstance(limit, Real) and limit > 0):
            raise ValueError(f"--time-limit takes a number of seconds above 0, not {limit!r}.")
        if not isinstance(self.monotone, Mapping | None):
            raise ValueError(f'monotone is a dict like {{"age": "up"}}, not {self.monotone!r}.')
        for column, direction in (self.monotone or {}).items():
            if direction not in list(DIRECTIONS):
                raise ValueError(f"--monotone takes up or down for {column!r}, not {direction!r}.")
        if not all(isinstance(formula, str) for formula in self.formula):
            raise ValueError('A formula is given as text, such as "a*x + b".')
        for formula in self.formula:
            if _FUNCTION_ON_LEFT.match(formula):
                raise ValueError(
                    f"The left side of {quoted(formula)} must be a column alone. In place of a fit "
                    'to logarithms, write the law itself, as "y = a*x^b", with --loss relative.'
                )
        if self.share and self.by is None:
            raise ValueError(
                "--share holds a parameter in common between groups, so it needs --by."
            )
        if self.formula and (self.pick or 0) > len(self.formula):
            raise ValueError(f"--pick takes one of your formulas, 1 to {len(self.formula)}.")
        if self.loss not in (None, *_LOSSES):
            raise ValueError(f"--loss is one of {', '.join(_LOSSES)}, not {self.loss!r}.")
        if self.sigma is not None and self.loss == "relative":
            raise ValueError("--sigma gives each row's error, so --loss relative has no use.")

    def given(self) -> list[str]:
        """The names of those that differ from their defaults."""
        return [
            one.name for one in fields(self) if getattr(self, one.name) not in (one.default, {})
        ]

    @property
    def asks_for_numbers(self) -> bool:
        return not _FOR_NUMBERS.isdisjoint(self.given())

    @property
    def fixes_shape(self) -> bool:
        """Whether the model is a formula whose shape is settled before its numbers are fitted."""
        return bool(self.formula) or self.by is not None

    @property
    def left_sides(self) -> set[str]:
        """The targets that the formulas name, as in "y = a*x"."""
        return {one[1] or one[2] for one in map(_EQUATION.fullmatch, self.formula) if one}

    @property
    def right_sides(self) -> list[str]:
        return [found[3] if (found := _EQUATION.fullmatch(one)) else one for one in self.formula]

    @property
    def loss_or_default(self) -> str:
        """A search that is compared with the user's formulas is fitted on their terms."""
        return self.loss or ("squared" if self.formula else "auto")


def flag(option: str) -> str:
    """As the command spells it."""
    return "--no-snap" if option == "snap" else "--" + option.replace("_", "-")
