"""What a fit read, how well it does on held-out rows, and what it learnt, as plain data."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Annotated, Any, Self

from rosenblatt.layout import Printed
from rosenblatt.model.fields import UNSAVED, to_fields
from rosenblatt.model.schema import Kind
from rosenblatt.report.sections import Section, print_sections

MOST_RANKED = 12  # Columns or terms that a report shows.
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
    """As good as the best on held-out rows, but not on the evidence of the training rows."""
    FALSE_ZEROS = "false zeros"
    """As good as the best, but it answered 0 for some held-out rows that were above it."""
    UNDEFINED = "undefined"
    """It had no finite answer for some held-out rows."""


@dataclass(frozen=True)
class ComparedModel:
    """A model's accuracy, or its R² and root mean square error, on held-out rows.

    `size` counts its fitted numbers, if it has a readable form. `log_loss` is there if classifiers
    with probabilities were compared, and the mean `deviance` if the scatter grows with the value.
    Where they are, they decide. `relative_error` is there if it grows in proportion.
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
    deviance: float | None = None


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
class FreeExponent:
    """An exponent that is no simple fraction, with its standard error if the rows give one."""

    term: int
    column: str
    value: float
    error: float | None


@dataclass(frozen=True)
class RunnerUp:
    """Another formula from the search, with its root mean square error on the training rows.

    `pick` takes it by its `number`.
    """

    formula: str
    size: int
    error: float
    relative: bool
    number: int | None = None


@dataclass(frozen=True)
class FittedNumber:
    """A parameter, in one `group` or in all, with its standard error and its 95% interval.

    They are None if the rows do not determine it.
    """

    name: str
    group: str | None
    value: float
    error: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class SnappedNumber:
    """A number that the search set to a `simple` value, and its estimate when it is set free."""

    what: str
    simple: float
    value: float
    error: float | None


@dataclass(frozen=True)
class Difference:
    """The F-test of one value of a parameter for all groups, against one for each.

    With no `name`, it is the test of one curve for all groups.
    """

    name: str | None
    f: float | None
    p: float | None


@dataclass(frozen=True)
class Hypothesis:
    """A formula that was given, or with no `number`, the best of a model that it is compared with.

    `aicc` is Akaike's criterion above that of the best given formula, if the rows are enough for
    one. `error` is the root mean square on held-out rows, of the kind that was fitted.
    """

    number: int | None
    model: str
    formula: str
    size: int
    aicc: float | None
    error: float
    verdict: str
    same_curve: bool
    """Whether it has the values of the chosen formula."""


@dataclass(frozen=True)
class Law:
    """What there is to say about a formula.

    `verdict` is "exact", "fits", "approximate" or "undecided". The `training_` figures are this
    formula's own, on the rows that it was fitted to. `shape` is the formula with the names of its
    `parameters`, and `spare` counts the degrees of freedom that they leave.
    """

    verdict: str
    sentence: str
    terms: int
    exponents: tuple[FreeExponent, ...]
    runners_up: tuple[RunnerUp, ...]
    digits: int
    training_rows: int | None
    training_score: float | None
    training_error: float | None
    training_relative_error: float | None
    training_weighted_error: float | None = None
    shape: str | None = None
    parameters: tuple[FittedNumber, ...] = ()
    inseparable: tuple[tuple[str, ...], ...] = ()
    snapped: tuple[SnappedNumber, ...] = ()
    spare: int | None = None
    chi_squared: float | None = None
    differences: tuple[Difference, ...] = ()


@dataclass(frozen=True)
class Report(Printed):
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
    comparison: tuple[ComparedModel, ...]
    notes: tuple[str, ...]
    effect_on: str
    """What the effects in `ranking` move, such as "the log-odds of 'yes'"."""
    splits: tuple[SplitScore, ...]
    confusion: tuple[tuple[int, ...], ...] = ()
    ranking: tuple[ColumnEffect, ...] = ()
    weights: tuple[Weight, ...] = ()
    formula: str | None = None
    law: Law | None = None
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
    loss: str | None = None
    """For numbers, the loss that the model was fitted with: "squared", "poisson", "tweedie" or
    "relative"."""
    floor: float | None = None
    """What that loss adds to each value, if it is more than a trifle."""
    compared_by: str | None = None
    """Likewise the loss on which the models were compared."""
    sections: Annotated[tuple[Section, ...], UNSAVED] = field(default=(), compare=False, repr=False)
    """The same in words and grids, as it is printed."""

    @property
    def chosen(self) -> ComparedModel:
        return next(one for one in self.comparison if one.model == self.model)

    @property
    def deciding(self) -> SplitScore:
        """The split that the models were compared on."""
        return next(one for one in self.splits if one.decided)

    def kind_of(self, name: str) -> Kind | None:
        return next(column.kind for column in self.columns if column.name == name)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, ready for JSON."""
        return to_fields(self)

    def _print(self) -> None:
        print_sections(self.sections)
