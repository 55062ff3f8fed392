"""The parts of a `Report` that only a formula has, as plain data."""

from dataclasses import dataclass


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
