"""What a fit read, how well it does on held-out rows, and what it learnt, as plain data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass
from enum import StrEnum
from types import UnionType
from typing import Any, Self, get_args, get_origin

from rosenblatt.reading import Kind
from rosenblatt.tables.formula_report import Hypothesis, Law

MOST_SHORT_TERMS = 15  # A longer formula is not read at a glance.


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
    """The standard deviation of a whole column's part in the score, and its largest `parts`.

    An additive model has one for each term. The main ones have a `shape`, such as "peaks near 17".
    """

    column: str
    effect: float
    parts: tuple[Part, ...]
    shape: str | None = None


@dataclass(frozen=True)
class FirstTerms:
    """On some training `rows`, the `score` of the first `terms` alone, and the `whole` model's.

    Where a class is rare, they are AUCs.
    """

    terms: int
    rows: int
    score: float
    whole: float


class Standing(StrEnum):
    """How a model came out of a comparison."""

    CHOSEN = "chosen"
    TIED = "tied"
    """As good as the best, within sampling error, but no smaller than the chosen one."""
    PASSED_OVER = "passed over"
    """It would have been chosen, but one of the user's formulas was."""
    WORSE = "worse"
    RULED_OUT = "ruled out"
    """As good as the best on held-out rows, but its formula misses what the training rows show."""
    UNDEFINED = "undefined"
    """It had no finite answer for some held-out rows."""


@dataclass(frozen=True)
class Entrant:
    """A model's accuracy, or its R² and root mean square error, on held-out rows.

    `size` counts its fitted numbers, if it has a readable form. `relative_error` is there if the
    target spans decades, and `log_loss` if classifiers with probabilities were compared. Where
    they are, they decide.
    """

    model: str
    size: int | None
    score: float
    error: float | None
    relative_error: float | None
    undefined: int
    standing: Standing
    log_loss: float | None = None
    auc: float | None = None


class Scheme(StrEnum):
    """Which rows a score is for."""

    ROWS = "rows"
    """Held out at random."""
    GROUPS = "groups"
    LATEST = "latest"
    TEST = "test"
    """Those of another table."""
    TRAINING = "training"
    """Its own, for a truth table."""


@dataclass(frozen=True)
class SplitScore:
    """The chosen model's figures on one kind of held-out row, as the `Report` names them.

    `column` holds the groups or the times. The models were compared on the one that `decided`.
    """

    scheme: Scheme
    column: str | None
    folds: int
    held_out: int
    score: float
    baseline: float
    decided: bool
    error: float | None = None
    relative_error: float | None = None
    auc: float | None = None
    log_loss: float | None = None


@dataclass(frozen=True)
class ClassFigures:
    """One class on the held-out rows. It has no `precision` if it was never the answer."""

    label: str
    rows: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class ClassCurves:
    """For a class that has this `share` of the held-out rows, two curves.

    Groups of rows whose mean probability is `predicted` have the class as often as `observed`. To
    answer with it from one of the `thresholds` on gives that precision and that recall.
    """

    label: str
    share: float
    predicted: tuple[float, ...] = ()
    observed: tuple[float, ...] = ()
    thresholds: tuple[float, ...] = ()
    precisions: tuple[float, ...] = ()
    recalls: tuple[float, ...] = ()


@dataclass(frozen=True)
class Report:
    """`score` is the `metric` on `held_out` rows, each scored by a model that never saw it.

    `baseline` is the same for always answering with the training rows' commonest class, or their
    mean. `confusion[i][j]` counts the held-out rows of class i that were taken for class j.
    `task` is "classes" or "numbers". For numbers, `error` is the root mean square on those rows.
    These figures are those of the first of the `splits`.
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
    effect_on: str
    """What the effects in `ranking` move, such as "the log-odds of 'yes'"."""
    splits: tuple[SplitScore, ...]
    why_it_leads: str | None = None
    lines_below: int = 0
    remarks: int = 0
    hypotheses: tuple[Hypothesis, ...] = ()
    by: str | None = None
    sigma: str | None = None
    multiplies: bool = False
    """Whether the effects are logs of factors."""
    first_terms: FirstTerms | None = None
    weight: str | None = None
    auc: float | None = None
    log_loss: float | None = None
    by_class: tuple[ClassFigures, ...] = ()
    class_curves: tuple[ClassCurves, ...] = ()
    rarest_class: str | None = None
    has_rare_class: bool = False
    balanced: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, ready for JSON."""
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Read what `to_dict` gave, also after it has been through JSON."""
        return _from_plain(cls, data)


def _from_plain(kind: Any, value: Any) -> Any:
    """Build a value of the type that a field is annotated with."""
    if kind is int:  # A confusion table may have a million of them.
        return int(value)
    options = get_args(kind)
    if isinstance(kind, UnionType):  # Always "something | None".
        return None if value is None else _from_plain(options[0], value)
    if get_origin(kind) is tuple:
        kinds = options[:1] * len(value) if options[-1] is ... else options
        return tuple(_from_plain(*pair) for pair in zip(kinds, value, strict=True))
    if isinstance(kind, type) and is_dataclass(kind):
        given = (field for field in fields(kind) if field.name in value)
        return kind(**{field.name: _from_plain(field.type, value[field.name]) for field in given})
    return kind(value)
