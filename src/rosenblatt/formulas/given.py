"""Fit the parameters of a formula that the user gives, with no starting values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.estimators import inputs
from rosenblatt.estimators.readable import Explains
from rosenblatt.estimators.regression import (
    LOSSES,
    CurveRegressor,
    check_loss,
    column_names,
    read_error_bars,
)
from rosenblatt.estimators.saving import Saved
from rosenblatt.formulas.hypothesis import parse_hypothesis
from rosenblatt.formulas.minimum import least_error, nearest_minimum
from rosenblatt.formulas.search.sample import evenly_spaced
from rosenblatt.inference.problem import Problem
from rosenblatt.inference.program import Program
from rosenblatt.inference.projection import HIGH, LOW
from rosenblatt.inference.uncertainty import Uncertainty
from rosenblatt.inference.verdicts.judging import judge_formula
from rosenblatt.inference.verdicts.verdict import Verdict
from rosenblatt.model.expression import Expression, Formula
from rosenblatt.model.expression.walking import with_values, without_parameters
from rosenblatt.model.ranges import Ranges
from rosenblatt.wording import counted, listed

MAX_COLUMNS = 10_000
_ROWS_FOR_DIGITS = 2_000


class FormulaRegressor(Explains, CurveRegressor):
    """Find the parameters of y = formula(x; parameters) that give the least squared error.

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
    loss_ : "squared" or "relative"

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
        check_loss(self.loss)
        X, y, weight, own_names = self._read_all(X, y, sample_weight, MAX_COLUMNS)
        bars = read_error_bars(sigma, sample_weight, self.loss, len(y))
        names = column_names(own_names, X.shape[1]) if names is None else tuple(names)
        if len(names) != X.shape[1]:
            raise ValueError(f"There are {len(names)} names for {X.shape[1]} columns.")
        program = _program_of(self.formula, names)
        limits, start = self._limits(program), self._start(program)
        if sample_weight is None:
            X, y, weights = np.array(X, float, order="F"), y.copy(), None
        else:
            used = weight > 0
            X, y, weights = X[used].astype(float), y[used], weight[used] / weight[used].mean()
        if len(y) < len(program.parameters):
            raise ValueError(
                f"The formula has {counted(len(program.parameters), 'parameter')}, more than "
                f"{counted(len(y), 'sample')} can determine."
            )

        fits = []
        for loss in LOSSES[self.loss if bars is None else "squared"]:
            problem = Problem.of(program, names, X, y, weights, bars, loss == "relative")
            problem = problem if limits is None else replace(problem, limits=limits)
            fits.append(_Fit(problem, *_minimum(problem, start), loss, names, X, weights, bars))
        fit = min(fits, key=_Fit.misfit) if len(fits) > 1 else fits[0]
        if fit.error == np.inf:
            raise ValueError(
                "No parameters were found for which the formula has a value on every row. Look "
                "for a logarithm or a root of a negative number, or a division by zero."
            )
        inputs.keep_columns(self, len(names), own_names)
        self._ranges, self.loss_ = Ranges.of(X), fit.loss
        self.chi_squared_ = None if bars is None else fit.error
        self._result = _Result(fit)
        return self

    @property
    def formula_(self) -> Formula:  # type: ignore[override]
        return self._result.formula()

    @property
    def uncertainty_(self) -> Uncertainty:  # type: ignore[override]
        return self._result.uncertainty()

    @property
    def verdict_(self) -> Verdict:
        return self._result.verdict()

    def __getstate__(self) -> dict[str, Any]:
        if hasattr(self, "_result"):
            self._result.finish()
        return super().__getstate__()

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

    def _to_saved(self) -> dict[str, Any]:
        return super()._to_saved() | {
            "formula": self.formula_.to_dict(),
            "uncertainty": self.uncertainty_.to_saved(),
            "verdict": self.verdict_.value,
            "loss": self.loss_,
            "chi_squared": self.chi_squared_,
        }

    def _from_saved(self, saved: Saved) -> None:
        super()._from_saved(saved)
        formula = Formula.from_dict(saved["formula"])
        if len(formula.names) != self.n_features_in_:
            raise ValueError("the formula does not fit the model's columns")
        uncertainty = Uncertainty.from_saved(saved["uncertainty"])
        self._result = _Result(None, formula, uncertainty, Verdict(saved["verdict"]))
        self.loss_, self.chi_squared_ = saved["loss"], saved["chi_squared"]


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


def _minimum(problem: Problem, start: dict[int, float]) -> tuple[Floats, float]:
    """A start at which the formula has no value is only a hint."""
    if len(start) == len(problem.program.parameters):
        values, error = nearest_minimum(problem, [start[p] for p in range(len(start))])
        if error < np.inf or not start:
            return values, error
    return least_error(problem, start)


@dataclass(frozen=True)
class _Fit:
    problem: Problem
    values: Floats
    error: float
    loss: str
    names: tuple[str, ...]
    X: Floats
    weight: Floats | None
    sigma: Floats | None

    def misfit(self) -> float:
        """Minus the log-likelihood of each row, which compares the two losses."""
        y, scale = self.problem.y, self.problem.link_scale
        unit = np.log(np.hypot(y, scale)).mean() if scale else np.log(self.problem.unit)
        return float(np.log(self.error + 1e-300) / 2 + unit)

    def named(self) -> Formula:
        program = self.problem.program
        values = dict(zip(program.parameters, self.values, strict=True))
        return Formula(self.names, with_values(program.expression, values))


@dataclass
class _Result:
    """What follows from a fit. Each part is worked out when it is first asked for.

    The errors and the verdict take far longer than a small fit. So the rows are kept for them,
    until the model is saved or pickled.
    """

    fit: _Fit | None
    _formula: Formula | None = None
    _uncertainty: Uncertainty | None = None
    _verdict: Verdict | None = None

    def formula(self) -> Formula:
        if self._formula is None and (fit := self.fit):
            formula = Formula(fit.names, without_parameters(fit.named().expression))
            self._formula = formula.precise_on(fit.X[evenly_spaced(len(fit.X), _ROWS_FOR_DIGITS)])
        assert self._formula
        return self._formula

    def uncertainty(self) -> Uncertainty:
        if self._uncertainty is None and (fit := self.fit):
            self._uncertainty = Uncertainty.of(fit.problem, fit.values, fit.named(), fit.sigma)
        assert self._uncertainty
        return self._uncertainty

    def verdict(self) -> Verdict:
        if self._verdict is None and (fit := self.fit):
            formula = fit.named()
            self._verdict = judge_formula(
                formula, fit.X, fit.problem.y, formula.evaluate(fit.X), weight=fit.weight,
                relative=fit.loss == "relative", sigma=fit.sigma,
            ).verdict  # fmt: skip
        assert self._verdict
        return self._verdict

    def finish(self) -> None:
        """Work everything out, and let go of the rows."""
        self.formula(), self.uncertainty(), self.verdict()
        self.fit = None
