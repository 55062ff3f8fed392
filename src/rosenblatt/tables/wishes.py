"""What a user asks of a formula, beyond the choice of a model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from rosenblatt.model.expression import columns_of, parse
from rosenblatt.reading import Heading, Kind, Request
from rosenblatt.tables.error_bars import is_named_as_error
from rosenblatt.tables.learners import ADDITIVE, AUTO, COMPARE, Learner
from rosenblatt.wording import listed, quoted

_LOSSES = "auto", "squared", "relative"
_SEARCH = "product"
_EQUATION = re.compile(r"\s*(?:`([^`]+)`|(\w+))\s*[=~](.*)", re.DOTALL)
_FUNCTION_ON_LEFT = re.compile(r"\s*\w+\(.*\)\s*[=~]")
_NAME = re.compile(r"`[^`]*`|[^\W\d]\w*")


@dataclass(frozen=True)
class Wishes:
    """The parameters of `TableModel` that are only for a target of numbers."""

    formulas: Sequence[str] = ()
    by: str | int | None = None
    share: Sequence[str] = ()
    sigma: str | int | None = None
    pick: int | None = None
    loss: str | None = None
    max_terms: int | None = None
    snap: bool = True
    functions: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(formula, str) for formula in self.formulas):
            raise ValueError('A formula is given as text, such as "a*x + b".')
        for formula in self.formulas:
            if _FUNCTION_ON_LEFT.match(formula):
                raise ValueError(
                    f"The left side of {quoted(formula)} must be a column alone. In place of a fit "
                    'to logarithms, write the law itself, as "y = a*x^b", with --loss relative.'
                )
        if self.share and self.by is None:
            raise ValueError(
                "--share holds a parameter in common between groups, so it needs --by."
            )
        if self.pick is not None and not (isinstance(self.pick, Integral) and self.pick > 0):
            raise ValueError(f"--pick takes a whole number from 1, not {self.pick!r}.")
        if self.formulas and (self.pick or 0) > len(self.formulas):
            raise ValueError(f"--pick takes one of your formulas, 1 to {len(self.formulas)}.")
        if self.loss not in (None, *_LOSSES):
            raise ValueError(f"--loss is one of {', '.join(_LOSSES)}, not {self.loss!r}.")
        if self.sigma is not None and self.loss == "relative":
            raise ValueError("--sigma gives each row's error, so --loss relative has no use.")

    @property
    def right_sides(self) -> list[str]:
        return [found[3] if (found := _EQUATION.fullmatch(one)) else one for one in self.formulas]

    @property
    def fits_shapes(self) -> bool:
        """Whether the model is a formula whose shape is settled before its numbers are fitted."""
        return bool(self.formulas) or self.by is not None

    @property
    def loss_or_default(self) -> str:
        """A search that is compared with the user's formulas is fitted on their terms."""
        return self.loss or ("squared" if self.formulas else "auto")

    @property
    def search_params(self) -> dict[str, Any]:
        return {
            "loss": self.loss_or_default, "max_terms": self.max_terms, "snap": self.snap,
            "functions": self.functions,
        }  # fmt: skip

    def models(self, named: Sequence[str]) -> Sequence[str]:
        """What `auto` stands for."""
        if list(named) != [AUTO] or self == Wishes():
            return named
        needs_search = self.pick or self.max_terms or self.loss == "relative"
        return [_SEARCH if self.fits_shapes or needs_search else COMPARE]

    def applied_to(self, learners: list[Learner]) -> list[Learner]:
        if self == Wishes():
            return learners
        learners = [one for one in learners if not (one.has_terms and one.classifies)]
        if self.fits_shapes and any(learner.has_terms for learner in learners):
            raise ValueError(f"--formula and --by fit a formula, and the {ADDITIVE} model is none.")
        if any(learner.classifies for learner in learners):
            raise ValueError(
                "--formula, --by, --sigma and the search's options are for a target of numbers, "
                "and a classifier was named."
            )
        picks = self.pick is not None and not self.fits_shapes
        if picks and [learner.name for learner in learners] != [_SEARCH]:
            raise ValueError(f"--pick takes a formula from the {_SEARCH} model. Name no other.")
        is_narrowed = self.max_terms is not None or self.functions is not None
        tunes_search = is_narrowed or not self.snap or self.loss == "relative"
        if tunes_search and not (self.fits_shapes or any(one.searches for one in learners)):
            raise ValueError(
                f"--functions, --loss, --max-terms and --no-snap are for the {_SEARCH} model."
            )
        params = self.search_params | ({"pick": self.pick} if picks else {})
        return [one.with_params(**params) if one.searches else one for one in learners]

    def reading(self, request: Request) -> Request:
        """Groups are a category even if they are numbered, and an equation names its target."""
        if not self.fits_shapes and self.sigma is None:
            return request
        roles: dict[Any, str] = {self.by: Kind.CATEGORY, self.sigma: Kind.NUMBER}
        roles.pop(None, None)
        if request.target in roles:
            raise ValueError(
                f"{request.target!r} is the target, so --by or --sigma cannot take it."
            )
        equations = filter(None, map(_EQUATION.fullmatch, self.formulas))
        targets = {found[1] or found[2] for found in equations}
        if len(targets) > 1:
            raise ValueError(f"The formulas have different targets: {listed(sorted(targets))}.")
        target = targets.pop() if targets and request.target is None else request.target
        kinds = {**(request.kinds or {}), **roles}
        return replace(request, target=target, kinds=kinds, choose_target=self._choose_target)

    def _choose_target(self, heading: Heading, numbers: list[int]) -> int:
        """Of the columns of numbers that have no other part to play: the last, or the only one."""
        names = heading.names
        words = (word for text in self.right_sides for word in _NAME.findall(text))
        mentioned = {name for word in set(words) for name in columns_of(parse(word))}
        taken = {heading.find(one) for one in (self.by, self.sigma) if one is not None}
        free = [j for j in numbers if j not in taken and names[j] not in mentioned]
        free = [j for j in free if not is_named_as_error(names[j], [names[i] for i in free])]
        last = max(set(range(len(names))) - taken, default=None)
        if len(free) == 1 or last in free:
            return free[-1]
        choices = f", such as {listed([names[j] for j in free])}" if free else ""
        raise ValueError(f"Name the column to predict with --target{choices}.")
