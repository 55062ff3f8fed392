"""The square network for tables, as a scikit-learn regressor."""

from typing import Annotated, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rosenblatt.arrays import Floats
from rosenblatt.estimators import inputs
from rosenblatt.estimators.regression import TableRegressor
from rosenblatt.model.expression import Formula
from rosenblatt.model.fields import Saved
from rosenblatt.quadratic.choice import fit_quadratic
from rosenblatt.quadratic.polynomial import Polynomial
from rosenblatt.warning import warn

MAX_COLUMNS = 2500
_CANCELLING = 10  # A constant so many times the values is mostly cancelled by the other terms.


class QuadraticRegressor(TableRegressor):
    """A linear fit plus hidden units that square their input: y = b + w·x + Σ vₖ (wₖ·x)².

    It scales the columns, and picks the penalty and the number of units by the error on rows left
    out. With no units it is a ridge regression. On noiseless rows it gives the exact law.

    Parameters
    ----------
    random_state : int, RandomState or None
        Picks the rows that a wide table holds out. The default gives the same model every time.

    Attributes
    ----------
    intercept_ : float
    coef_ : array of shape (inputs,)
    hidden_weights_ : array of shape (units, inputs), the largest unit first
    output_weights_ : array of shape (units,), each 1 or −1
        These four are b, w, wₖ and vₖ, in the units of X and y. They are read-only.
    n_units_ : int
    n_iter_ : int
        Steps of the iterative solvers; 1 where the table was solved directly.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(1, 2, (30, 3))
    >>> model = QuadraticRegressor().fit(X, X[:, 0] * X[:, 1] + 3)
    >>> print(model.formula_)
    x0*x1 + 3
    >>> list(model.interactions_), model.n_units_
    ([('x0', 'x1')], 2)
    """

    n_iter_: Annotated[int, Saved("steps")]
    _polynomial: Annotated[Polynomial, Saved(flat=True)]
    _deviation: Annotated[Floats, Saved(shape=["columns"])]

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from X, of shape (rows, inputs). Only the ratios of the weights matter."""
        X, y, weight, names = self._read_all(X, y, sample_weight, MAX_COLUMNS)
        key = inputs.random_key(self.random_state)
        try:
            with np.errstate(over="raise"):
                polynomial, deviation, steps = fit_quadratic(X, y, weight, key)
                _, (hidden, _) = polynomial.about_zero, polynomial.units  # Either may overflow.
        except FloatingPointError:
            inputs.refuse_values(X)
        sizes = np.abs(hidden).max(axis=0, initial=0)
        if ((sizes > 1e153) | ((sizes < 1e-153) & (sizes > 0))).any():
            raise ValueError("The formula's coefficients would overflow or vanish. Rescale X or y.")

        inputs.keep_columns(self, X.shape[1], names)
        self._polynomial, self._ranges = polynomial, polynomial.ranges
        self._deviation, self.n_iter_ = deviation, steps
        return self

    def predict(self, X: Any) -> Floats:
        """The formula's value on each row."""
        matrix = self._read_rows(X)
        with np.errstate(all="ignore"):
            y = self._polynomial.values(matrix)
        if not np.isfinite(y).all():
            message = f"The formula overflows on {np.sum(~np.isfinite(y))} of {len(y)} rows."
            warn(message, RuntimeWarning)
        return y

    @property
    def function_(self) -> Polynomial:
        check_is_fitted(self)
        return self._polynomial

    @property
    def intercept_(self) -> Annotated[float, Saved()]:
        return self.function_.about_zero[0]

    @property
    def coef_(self) -> Annotated[Floats, Saved("weights", shape=["columns"])]:
        return self.function_.about_zero[1]

    @property
    def hidden_weights_(self) -> Annotated[Floats, Saved(shape=["units", "columns"])]:
        return self.function_.units[0]

    @property
    def output_weights_(self) -> Annotated[Floats, Saved(shape=["units"])]:
        return self.function_.units[1]

    @property
    def n_units_(self) -> int:
        return len(self.output_weights_)

    @property
    def formula_(self) -> Formula:
        """The network multiplied out: squares, products, linear terms, and the constant."""
        names, polynomial = self._column_names(), self._polynomial
        formula, level = polynomial.formula(names)
        steps = np.random.default_rng(0).uniform(-2, 2, (16, len(names)))
        typical = polynomial.mean + steps * self._deviation
        if abs(level) > _CANCELLING * np.abs(polynomial.values(typical)).max():
            # The rows are not kept, and some may have far smaller values than these.
            return formula.precise_on(typical, agreement=1e-10)
        return formula.precise_on(typical)

    @property
    def interactions_(self) -> dict[tuple[str, str], float]:
        """The coefficient of each product, by its columns' names; a square has its name twice.

        The largest effect comes first: the coefficient times both standard deviations.
        """
        names, form = self._column_names(), self._polynomial.form
        coefficients = np.triu(form) + np.triu(form, 1)
        first, second = np.nonzero(coefficients)
        found = coefficients[first, second]
        effects = np.abs(found) * self._deviation[first] * self._deviation[second]
        order = np.argsort(-effects, kind="stable")
        return {(names[first[k]], names[second[k]]): float(found[k]) for k in order}

    def _used(self) -> list[int]:
        return np.flatnonzero(self._polynomial.is_used).tolist()
