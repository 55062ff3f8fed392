"""What a fit read, how well it does on held-out rows, and what it learnt."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from rosenblatt.tables.learners import CLASSIFIER
from rosenblatt.tables.options import Kind
from rosenblatt.tables.wording import quoted

if TYPE_CHECKING:
    from rosenblatt.tables.points import Points


@dataclass(frozen=True)
class ColumnReport:
    """One column of the table. `left_out` says why it gave no feature, if it gave none."""

    name: str
    kind: Kind | None
    features: int = 0
    values: int | None = None
    missing: int = 0
    fill: float | None = None
    left_out: str | None = None


@dataclass(frozen=True)
class Weight:
    """A weight toward the class `label`, per unit of a column or for holding `value`.

    `effect` is the weight times the feature's standard deviation, so effects can be compared.
    """

    label: str | None
    column: str
    value: str | None
    weight: float
    effect: float


@dataclass(frozen=True)
class Part:
    """A category's `value`, a word, or None for one unit of a number; `share` of the rows have it.

    `weights` say how far it moves the score of a class, or of None for a target of numbers.
    """

    value: str | None
    share: float | None
    weights: tuple[tuple[str | None, float], ...]


@dataclass(frozen=True)
class ColumnEffect:
    """The standard deviation of a whole column's part in the score, and its largest `parts`."""

    column: str
    effect: float
    parts: tuple[Part, ...]


class Standing(StrEnum):
    """How a model came out of a comparison."""

    CHOSEN = "chosen"
    TIED = "tied"
    """As good as the best, within sampling error, but no shorter than the chosen one."""
    WORSE = "worse"
    RULED_OUT = "ruled out"
    """As good as the best on held-out rows, but its formula misses what the training rows show."""
    UNDEFINED = "undefined"
    """It had no finite answer for some held-out rows."""


@dataclass(frozen=True)
class Entrant:
    """A model of `size` fitted numbers, with its R² and root mean square error on held-out rows.

    `relative_error` is there if the target spans decades, and then it decides the comparison.
    """

    model: str
    size: int
    score: float
    error: float
    relative_error: float | None
    undefined: int
    standing: Standing


@dataclass(frozen=True)
class FreeExponent:
    """An exponent that is no simple fraction, with its standard error if the rows give one."""

    term: int
    column: str
    value: float
    error: float | None


@dataclass(frozen=True)
class RunnerUp:
    """Another formula from the search, with its root mean square error on the training rows."""

    formula: str
    size: int
    error: float
    relative: bool


@dataclass(frozen=True)
class LargeTerm:
    """A term of a long formula. `effect` is its standard deviation over the rows."""

    term: str
    effect: float


@dataclass(frozen=True)
class Law:
    """What there is to say about a formula.

    `verdict` is "exact", "fits", "approximate" or "undecided". The `training_` figures are this
    formula's own, on the rows that it was fitted to. Models saved by the first release lack them.
    """

    verdict: str
    sentence: str
    terms: int
    largest_terms: tuple[LargeTerm, ...]
    exponents: tuple[FreeExponent, ...]
    runners_up: tuple[RunnerUp, ...]
    digits: int = 6
    training_rows: int | None = None
    training_score: float | None = None
    training_error: float | None = None
    training_relative_error: float | None = None


@dataclass(frozen=True)
class Report:
    """`score` is the `metric` on `held_out` rows, each scored by a model that never saw it.

    `baseline` is the same for always answering with the training rows' commonest class, or their
    mean. `confusion[i][j]` counts the held-out rows of class i that were taken for class j.
    `task` is "classes" or "numbers". For numbers, `error` is the root mean square on those rows.
    """

    model: str
    target: str
    task: str
    task_reason: str
    format: str
    rows: int
    rows_without_target: int
    blank_rows: int
    lines_above: int
    columns: tuple[ColumnReport, ...]
    metric: str
    score: float
    baseline: float
    error: float | None
    folds: int
    held_out: int
    classes: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]
    ranking: tuple[ColumnEffect, ...]
    weights: tuple[Weight, ...]
    formula: str | None
    law: Law | None
    comparison: tuple[Entrant, ...]
    notes: tuple[str, ...]
    points: "Points | None" = field(default=None, repr=False, compare=False)
    """For numbers, a sample to draw."""

    def part_name(self, column: str, part: Part) -> str:
        """Name a value or a word, where it is shown under its column."""
        kind = self._kind(column)
        if kind is Kind.SPARSE:
            return f"feature {part.value}"
        return f'"{part.value}"' if kind is Kind.TEXT else part.value or "missing"

    def unit(self, column: str) -> str:
        """What a weight on a column of numbers is for."""
        return "day" if self._kind(column) is Kind.DATE else "unit"

    @property
    def by_relative_error(self) -> bool:
        """Whether the target spans decades, so that relative error decided among the formulas."""
        return any(entrant.relative_error is not None for entrant in self.comparison)

    @property
    def moved(self) -> str:
        """What the weights add up to."""
        if not self.classes:
            return quoted(self.target)
        score = "log-odds" if self.model == CLASSIFIER else "score"
        of = quoted(self.classes[1]) if len(self.classes) == 2 else "a class"
        return f"the {score} of {of}"

    def _kind(self, name: str) -> Kind | None:
        return next(column.kind for column in self.columns if column.name == name)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, ready for JSON, without the points."""
        return {name: value for name, value in asdict(self).items() if name != "points"}
