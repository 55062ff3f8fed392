"""Read a formula that the user gives, and fit its parameters with no starting values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.estimators import inputs
from rosenblatt.estimators.regression import read_sigma
from rosenblatt.formulas.minimum import Minimum, global_minimum, nearest_minimum, with_fitted_floor
from rosenblatt.formulas.regressor import CurveFit, CurveRegressor
from rosenblatt.formulas.search.sample import evenly_spaced
from rosenblatt.inference.problem import HIGH, LOW, Problem
from rosenblatt.inference.program import MAX_PARAMETERS, Program
from rosenblatt.inference.uncertainty import uncertainty_at
from rosenblatt.inference.verdicts.verdict import Verdict, judge_formula
from rosenblatt.model.expression import (
    Expression,
    Filled,
    Formula,
    Lookup,
    Words,
    columns_of,
    parse,
)
from rosenblatt.model.expression.nodes import parameters_of, walk, without_parameters
from rosenblatt.model.expression.text import quoted
from rosenblatt.model.family import Family
from rosenblatt.model.functions import column_names
from rosenblatt.model.ranges import Ranges
from rosenblatt.model.uncertainty import Uncertainty
from rosenblatt.wording import counted, listed

MAX_COLUMNS = 10_000
_ROWS_FOR_DIGITS = 2_000

MAX_LENGTH = 5_000
# A name is a near miss if it shares this much with a column's: "conc" and "cnoc", but not "b1" and
# "x1". Names under three letters differ in case on purpose, as T and t do.
_ALIKE, _SHORTEST_COMPARED = 0.75, 3


class FormulaRegressor(CurveRegressor):
    """Find the parameters of y = formula(x; parameters) that give the least deviance.

    Parameters
    ----------
    formula : str
        Names that are columns (x0, x1, … for an array) are inputs, and the others parameters.
    start : dict from a parameter to a value, optional
        With all of them, it only descends from there. Otherwise it looks for the global minimum.
    bounds : dict from a parameter to (low, high), optional
        Either end may be None.
    loss : "squared", "relative" or "auto"
        "relative" is for errors that grow with the value. "auto" takes the likelier.

    Attributes
    ----------
    parameters_ : dict from each parameter's name to its value, error, low and high
    covariance_ : array of shape (parameters, parameters), in the same order
    formula_ : Formula, with the numbers put in
    verdict_ : Verdict, "exact", "fits", "approximate" or "undecided"
    uncertainty_ : Uncertainty, which also lists the parameters that are `inseparable`
    chi_squared_ : float, or None without `sigma`
    family_ : Family, how the target scatters about the formula
    loss_ : "squared" or "relative", the family's name

    Examples
    --------
    >>> conc = np.array([[0.02], [0.06], [0.11], [0.22], [0.56], [1.1]])
    >>> model = FormulaRegressor("Vmax*x0/(Km + x0)").fit(conc, [61, 102, 131, 155, 196, 203])
    >>> Km = model.parameters_["Km"]
    >>> print(f"{Km.value:.3f} ± {Km.error:.3f}")
    0.064 ± 0.008
    """

    def __init__(
        self,
        formula: str | Expression = "a*x0 + b",
        start: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        loss: Literal["squared", "relative", "auto"] = "squared",
    ) -> None:
        self.formula = formula
        self.start = start
        self.bounds = bounds
        self.loss = loss

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None,
        names: Sequence[str] | None = None,
    ) -> Self:  # fmt: skip
        """Learn with relative weights, or with y's error bars. `names` are an array's columns'."""
        losses = self._losses(sigma, sample_weight)
        X, y, weight, own_names = self._read_all(X, y, sample_weight, MAX_COLUMNS)
        bars = read_sigma(sigma, len(y))
        names = column_names(own_names, X.shape[1]) if names is None else tuple(names)
        if len(names) != X.shape[1]:
            raise ValueError(f"There are {len(names)} names for {X.shape[1]} columns.")
        program = _program_of(self.formula, names)
        limits, start = self._limits(program), self._start(program)
        if sample_weight is None:
            X, y, weights = np.array(X, float, order="F"), y.copy(), None
        else:
            used = weight > 0
            X, y, weights = X[used].astype(float), y[used], weight[used]
        if len(y) < len(program.parameters):
            raise ValueError(
                f"The formula has {counted(len(program.parameters), 'parameter')}, more than "
                f"{counted(len(y), 'sample')} can determine."
            )

        fits = []
        for loss in losses:
            family = Family.before_fitting(y, loss)
            problem = Problem.of(program, names, X, y, weights, bars, family)
            problem = problem if limits is None else replace(problem, limits=limits)
            fits.append(with_fitted_floor(_minimum(problem, start)))
        fit = max(fits, key=_evidence) if len(fits) > 1 else fits[0]
        if fit.deviance == np.inf:
            raise ValueError(
                "No parameters were found for which the formula has a value on every row. Look "
                "for a logarithm or a root of a negative number, or a division by zero."
            )
        inputs.keep_columns(self, len(names), own_names)
        self._ranges, self._result = Ranges.of(X), _DeferredFit(fit, names, X, weights, bars)
        return self

    if TYPE_CHECKING:

        @property
        def uncertainty_(self) -> Uncertainty:
            """A given formula is never too long to have one."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # The formula decides what it can follow.
        return tags

    def _start(self, program: Program) -> dict[int, float]:
        start = {
            _place(program, name, "start"): float(v) for name, v in _items(self.start, "start")
        }
        if not all(abs(value) < np.inf for value in start.values()):
            raise ValueError("start must hold finite numbers.")
        return start

    def _limits(self, program: Program) -> Floats | None:
        if not self.bounds:
            return None
        limits = program.limits.copy()
        for name, ends in _items(self.bounds, "bounds"):
            p = _place(program, name, "bounds")
            if not isinstance(ends, tuple | list | np.ndarray) or len(ends) != 2:
                raise ValueError(f"The bounds of {name!r} must be (low, high), not {ends!r}.")
            limits[LOW, p] = -np.inf if ends[0] is None else ends[0]
            limits[HIGH, p] = np.inf if ends[1] is None else ends[1]
            if not limits[LOW, p] < limits[HIGH, p]:
                raise ValueError(
                    f"The lower bound of {name!r} must be below the upper. To fix a parameter, "
                    "write its value in the formula."
                )
        return limits


class _DeferredFit(CurveFit):
    """The errors and the verdict take far longer than a small fit.

    So it keeps the rows, and works each part out when first asked. A pickle has no rows.
    """

    def __init__(
        self, fit: Minimum, names: tuple[str, ...], X: Floats, weight: Floats | None,
        sigma: Floats | None,
    ) -> None:  # fmt: skip
        self.fit, self.names, self.X, self.weight, self.sigma = fit, names, X, weight, sigma
        self.family, self.loss = fit.problem.family, fit.problem.family.loss
        self.chi_squared = None if sigma is None else fit.deviance

    def __reduce__(self) -> tuple[Any, ...]:
        return CurveFit, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def formula(self) -> Formula:  # type: ignore[override]
        formula = Formula(self.names, without_parameters(self.fit.formula(self.names).expression))
        return formula.precise_on(self.X[evenly_spaced(len(self.X), _ROWS_FOR_DIGITS)])

    @cached_property
    def uncertainty(self) -> Uncertainty:  # type: ignore[override]
        return uncertainty_at(self.fit.problem, self.fit.values, self.fit.formula(self.names))

    @cached_property
    def verdict(self) -> Verdict:  # type: ignore[override]
        formula, X, y = self.fit.formula(self.names), self.X, self.fit.problem.y
        fitted = formula.evaluate(X)
        return judge_formula(
            formula, X, y, fitted, weight=self.weight, family=self.family, sigma=self.sigma
        ).verdict


@lru_cache(256)
def _program_of(formula: str | Expression, names: tuple[str, ...]) -> Program:
    if isinstance(formula, str):
        formula = parse_hypothesis(formula, names)
    elif not isinstance(formula, Expression):
        raise ValueError(f"formula must be text such as 'a*x0 + b', not {formula!r}.")
    return Program.of(formula)


def _items(given: Any, what: str) -> Any:
    if given is not None and not isinstance(given, Mapping):
        raise ValueError(f"{what} must be a dict with the parameters' names as its keys.")
    return given.items() if given else ()


def _place(program: Program, name: str, what: str) -> int:
    if name not in program.parameters:
        raise ValueError(
            f"{what} has {name!r}, but the parameters are {listed(program.parameters, 12)}."
        )
    return program.parameters.index(name)


def _minimum(problem: Problem, start: dict[int, float]) -> Minimum:
    """A start at which the formula has no value is only a hint."""
    if len(start) == len(problem.program.parameters):
        fit = nearest_minimum(problem, [start[p] for p in range(len(start))])
        if fit.deviance < np.inf or not start:
            return fit
    return global_minimum(problem, start)


def _evidence(fit: Minimum) -> float:
    return fit.problem.likeliest_family(fit.values)[1]


def parse_hypothesis(text: str, columns: Collection[str]) -> Expression:
    """The text is read, never run. `y = …` is refused with the reason."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"The formula is longer than the limit of {MAX_LENGTH:,} characters.")
    try:
        expression = parse(text, columns)
    except ValueError as error:
        if "=" in text or "~" in text:
            raise ValueError(f"Give only the right-hand side of the formula. {error}") from None
        raise
    if any(isinstance(part, Filled | Lookup | Words) for part in walk(expression)):
        raise ValueError("A formula to fit cannot hold filled, lookup, words or pairs.")
    used, parameters = columns_of(expression), parameters_of(expression)
    unused = [name for name in columns if name not in used]
    for name in parameters:
        if meant := next((column for column in unused if _is_near_miss(name, column)), None):
            raise ValueError(
                f"The formula has {name!r}, which is no column, and lacks the column {meant!r}. "
                f"Write {quoted(meant)} or, if it is a parameter, give it another name."
            )
    if len(parameters) > 1 and not used:
        raise ValueError(f"The formula uses no column. The columns are {listed([*columns], 12)}.")
    if len(parameters) > MAX_PARAMETERS:
        raise ValueError(f"The formula has more than the limit of {MAX_PARAMETERS} parameters.")
    return expression


def _is_near_miss(name: str, column: str) -> bool:
    own, other = ("".join(filter(str.isalnum, one.casefold())) for one in (name, column))
    if max(len(own), len(other)) < _SHORTEST_COMPARED:
        return own == other and (len(own) > 1 or name.casefold() != column.casefold())
    return own == other or SequenceMatcher(None, own, other).ratio() >= _ALIKE
