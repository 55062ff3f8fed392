"""A network of product units as a scikit-learn regressor, whose model is a formula."""

import time
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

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
from rosenblatt.formulas.search.finding import find_formula
from rosenblatt.formulas.search.readout import Exponent
from rosenblatt.formulas.search.results import Candidate
from rosenblatt.formulas.search.stages import Settings
from rosenblatt.inference.uncertainty import Uncertainty
from rosenblatt.inference.verdicts.verdict import Verdict
from rosenblatt.model.expression import Formula
from rosenblatt.model.ranges import Ranges
from rosenblatt.warning import warn

MAX_COLUMNS = 1000
MAX_TERMS = 1000
FUNCTIONS = "exp", "log", "sin", "cos", "tanh", "arcsin", "arccos"


class ProductRegressor(Explains, CurveRegressor):
    """Find the simplest formula that the data supports, among

        y = N / D    and    y = √(N / D),    where N and D are sums of terms c · Π xⱼ^eⱼ.

    A term may also hold exponentials, logarithms and waves.

    Parameters
    ----------
    max_terms : int, optional
        The most terms in N and D together; a lone D of 1 does not count. By default up to 8 are
        grown one by one, and whole polynomials are tried too.
    snap : bool
        Whether exponents and ratios of coefficients become simple fractions where the data allows.
    loss : "auto", "squared" or "relative"
        "relative" is for errors that grow with the value. "auto" takes the likelier.
    random_state : int, RandomState or None
        Picks the rows that a large table is first searched on.
    time_limit : float, optional
        Seconds after which the search returns the best so far. Without it the search stops after
        a fixed amount of work, a few seconds at most, and so is repeatable.
    pick : int, optional
        Take this one of `candidates_`, counted from 1, in place of the winner.
    functions : sequence of str, optional
        Those that a formula may hold, of exp, log, sin, cos, tanh, arcsin and arccos; by default
        all. Either of sin and cos allows both. With `()` or "none" it has only powers.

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
    loss_ : "squared" or "relative"
    timed_out_ : bool

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(1, 2, (50, 3))
    >>> model = ProductRegressor().fit(X, 3 * X[:, 0] / np.sqrt(X[:, 2]))
    >>> print(model.formula_, model.verdict_)
    3*x0/sqrt(x2) exact
    """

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
        deadline = time.monotonic() + (self.time_limit or np.inf)
        X, y, weight, names = self._read_all(X, y, sample_weight, MAX_COLUMNS)
        seed = inputs.random_key(self.random_state)
        bars = read_error_bars(sigma, sample_weight, self.loss, len(y))
        losses = LOSSES[self.loss if bars is None else "squared"]
        columns = column_names(names, X.shape[1])
        for place in dates:
            inputs.check_number("A place in dates", place, 0, len(columns) - 1, whole=True)
        settings = Settings(
            losses, self.max_terms, bool(self.snap), deadline, seed, self.pick, self._functions(),
            dates=frozenset(columns[place] for place in dates),
        )  # fmt: skip
        found = find_formula(X, y, weight, columns, settings, bars)
        inputs.keep_columns(self, X.shape[1], names)
        self._ranges = Ranges.of(X)
        self.formula_, self.exponents_ = found.formula, found.exponents
        self.verdict_, self.candidates_ = found.verdict, found.candidates
        self.loss_, self.timed_out_ = found.loss, found.timed_out
        self.uncertainty_, self.chi_squared_ = found.uncertainty, found.chi_squared
        if found.timed_out:
            message = f"The search stopped at time_limit={self.time_limit}, with the best so far."
            warn(message, ConvergenceWarning)
        return self

    def _functions(self) -> frozenset[str]:
        given = FUNCTIONS if self.functions is None else self.functions
        chosen = frozenset([given] if isinstance(given, str) else given) - {"none"}
        if unknown := chosen.difference(FUNCTIONS):
            raise ValueError(f"functions may hold {', '.join(FUNCTIONS)}, not {min(unknown)!r}.")
        return chosen | {"sin", "cos"} if chosen & {"sin", "cos"} else chosen

    def _check_params(self) -> None:
        if self.max_terms is not None:
            inputs.check_number("max_terms", self.max_terms, 1, MAX_TERMS, whole=True)
        if self.time_limit is not None:
            inputs.check_number("time_limit", self.time_limit, 0, open_ends=True)
        if self.pick is not None:
            inputs.check_number("pick", self.pick, 1, whole=True)
        check_loss(self.loss)
        inputs.check_flags(self, "snap")

    def _to_saved(self) -> dict[str, Any]:
        return super()._to_saved() | {
            "formula": self.formula_.to_dict(),
            "verdict": self.verdict_.value,
            "loss": self.loss_,
            "timed_out": bool(self.timed_out_),
            "uncertainty": self.uncertainty_ and self.uncertainty_.to_saved(),
            "chi_squared": self.chi_squared_,
            "exponents": [
                {"term": one.term, "column": one.column, "value": one.value, "error": one.error}
                for one in self.exponents_
            ],
            "candidates": [
                {"formula": one.formula.to_dict(), "size": int(one.size), "error": one.error}
                for one in self.candidates_
            ],
        }

    def _from_saved(self, saved: Saved) -> None:
        super()._from_saved(saved)
        self.formula_ = Formula.from_dict(saved["formula"])
        if len(self.formula_.names) != self.n_features_in_:
            raise ValueError("the formula does not fit the model's columns")
        self.verdict_ = Verdict(saved["verdict"])
        self.loss_, self.timed_out_ = saved["loss"], saved["timed_out"]
        self.uncertainty_ = saved["uncertainty"] and Uncertainty.from_saved(saved["uncertainty"])
        self.chi_squared_ = saved["chi_squared"]
        self.exponents_ = tuple(
            Exponent(one["term"], one["column"], one["value"], one["error"])
            for one in saved["exponents"]
        )
        self.candidates_ = tuple(
            Candidate(Formula.from_dict(one["formula"]), one["size"], one["error"])
            for one in saved["candidates"]
        )
