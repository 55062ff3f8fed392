"""A network of product units as a scikit-learn regressor, whose model is a formula."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.estimators import inputs
from rosenblatt.estimators.regression import read_sigma
from rosenblatt.formulas.regressor import CurveFit, CurveRegressor
from rosenblatt.formulas.search.finding import find_formula
from rosenblatt.formulas.search.results import Candidate, Exponent
from rosenblatt.formulas.search.searching import Settings
from rosenblatt.model.fields import Saved
from rosenblatt.model.functions import column_names
from rosenblatt.model.ranges import Ranges
from rosenblatt.warning import warn

MAX_COLUMNS = 1000
MAX_TERMS = 1000
FUNCTIONS = "exp", "log", "sin", "cos", "tan", "tanh", "arcsin", "arccos", "arctan"


class ProductRegressor(CurveRegressor):
    """Find the simplest formula that the data supports, among sums of terms

        c · Π xⱼ^eⱼ · Π f(u),    where each u is again such a sum, and f is a power or a function.

    Parameters
    ----------
    max_terms : int, optional
        The most terms above and below the line together. With 1, it fits a single power law.
    snap : bool
        Whether exponents and ratios of coefficients become simple fractions where the data allows.
    loss : "auto", "squared" or "relative"
        "relative" is for errors that grow with the value. "auto" takes the likelier.
    random_state : int, RandomState or None
        Picks the rows that a large table is first searched on.
    time_limit : float, optional
        Seconds after which the search returns the best so far. Without it the search stops after
        a fixed amount of work, a few seconds at most, and so is repeatable. With over 4, it does
        more work in proportion.
    pick : int, optional
        Take this one of `candidates_`, counted from 1, in place of the winner.
    functions : sequence of str, optional
        Those that a formula may hold, of exp, log, sin, cos, tan, tanh, arcsin, arccos and arctan;
        by default all. Either of sin and cos allows both. With `()` or "none" it has only powers.

    Attributes
    ----------
    formula_ : Formula
    verdict_ : Verdict, "exact", "fits", "approximate" or "undecided"
    parameters_ : dict from each fitted number's name to its value, error, low and high
    covariance_ : array of shape (parameters, parameters)
    uncertainty_ : Uncertainty, with the formula in those names, and the numbers that were snapped
    chi_squared_ : float, or None without `sigma`
    exponents_ : tuple of Exponent, those left free, with their standard errors
    candidates_ : tuple of Candidate, the winner and the runners-up by rising size
    family_ : Family, how the target scatters about the formula
    loss_ : "squared" or "relative", the family's name
    timed_out_ : bool

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(1, 2, (50, 3))
    >>> model = ProductRegressor().fit(X, 3 * X[:, 0] / np.sqrt(X[:, 2]))
    >>> print(model.formula_, model.verdict_)
    3*x0/sqrt(x2) exact
    """

    exponents_: Annotated[tuple[Exponent, ...], Saved()]
    candidates_: Annotated[tuple[Candidate, ...], Saved()]
    timed_out_: Annotated[bool, Saved()]

    def __init__(
        self,
        max_terms: int | None = None,
        snap: bool = True,
        loss: Literal["auto", "squared", "relative"] = "auto",
        random_state: Any = 0,
        time_limit: float | None = None,
        pick: int | None = None,
        functions: Sequence[str] | None = None,
    ) -> None:
        self.max_terms = max_terms
        self.snap = snap
        self.loss = loss
        self.random_state = random_state
        self.time_limit = time_limit
        self.pick = pick
        self.functions = functions

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None,
        dates: Sequence[int] = (),
    ) -> Self:  # fmt: skip
        """Learn from X, of shape (rows, inputs), with relative weights or with y's error bars.

        `dates` are the places of columns whose zero is arbitrary. They get no root, pole or log.
        """
        self._check_params()
        losses = self._losses(sigma, sample_weight)
        X, y, weight, names = self._read_all(X, y, sample_weight, MAX_COLUMNS)
        seed = inputs.random_key(self.random_state)
        bars = read_sigma(sigma, len(y))
        columns = column_names(names, X.shape[1])
        for place in dates:
            inputs.check_number("A place in dates", place, 0, len(columns) - 1, whole=True)
        settings = Settings(
            losses, self.max_terms, bool(self.snap), self.time_limit, seed, self.pick,
            self._functions(), np.isin(np.arange(len(columns)), dates),
        )  # fmt: skip
        weights = None if sample_weight is None else weight
        found = find_formula(X, y, weights, columns, settings, bars)
        inputs.keep_columns(self, X.shape[1], names)
        self._ranges = Ranges.of(X)
        self._result = CurveFit(
            found.formula, found.uncertainty, found.verdict, found.chi_squared, found.loss,
            found.family,
        )  # fmt: skip
        self.exponents_, self.candidates_ = found.exponents, found.candidates
        self.timed_out_ = found.timed_out
        if found.timed_out:
            message = f"The search stopped at time_limit={self.time_limit}, with the best so far."
            warn(message, ConvergenceWarning)
        return self

    def _functions(self) -> frozenset[str]:
        given = FUNCTIONS if self.functions is None else self.functions
        chosen = frozenset([given] if isinstance(given, str) else given) - {"none"}
        if unknown := chosen.difference(FUNCTIONS):
            raise ValueError(f"functions may hold {', '.join(FUNCTIONS)}, not {min(unknown)!r}.")
        if self.max_terms == 1:
            return frozenset()
        return chosen | {"sin", "cos"} if chosen & {"sin", "cos"} else chosen

    def _check_params(self) -> None:
        inputs.check_number("max_terms", self.max_terms, 1, MAX_TERMS, whole=True, also=[None])
        inputs.check_number("time_limit", self.time_limit, 0, open_ends=True, also=[None])
        inputs.check_number("pick", self.pick, 1, whole=True, also=[None])
        inputs.check_flags(self, "snap")
