"""The multiplication perceptron as a scikit-learn regressor."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from math import ceil
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rosenblatt.formula import Formula
from rosenblatt.rules.square import Floats
from rosenblatt.rules.square_learner import Learner
from rosenblatt.rules.square_run import RECIPES, Trajectory

# Both are shares of the target's root mean square: an error, and the size of a term.
EXACT = 1e-13
NEGLIGIBLE = 1e-11


class SquareStop(StrEnum):
    """Why training stopped."""

    EXACT = "exact"
    """The error is down to rounding."""
    SETTLED = "settled"
    """Smaller steps no longer help: the data is noisy, or not a form that these units can take."""
    MAX_ITER = "max_iter"
    DIVERGED = "diverged"


class SquareNetwork(RegressorMixin, BaseEstimator):
    """A network without biases whose hidden units square their input: y = Σ vₖ (wₖ·x)².

    Parameters
    ----------
    n_units : int, optional
        By default two for each input, enough for any quadratic form; 2 in the classic recipe.
    learning_rate : float or (hidden, output)
    recipe : "safe" or "classic"
        The classic is plain gradient descent from weights uniform in (−1, 1). The safe recipe
        whitens the inputs, starts with units of both signs, normalises each step, and slows down
        on noisy data.
    max_iter : int, optional
        Passes over the rows. By default the classic makes one, and the safe recipe as many as it
        needs, up to 1,000 passes or two million steps, whichever is more.
    shuffle : bool
        Whether `fit` takes the rows in a new order on each pass.
    random_state : int, RandomState or None
    record_weights : bool
        Keep the weights at every step in `trajectory_`.

    Attributes
    ----------
    hidden_weights_ : array of shape (units, inputs), in the units of X and y
    output_weights_ : array of shape (units,)
    stop_reason_ : SquareStop
    n_iter_ : int

    Examples
    --------
    >>> from rosenblatt.datasets import make_arithmetic
    >>> X, y = make_arithmetic(low=10, high=20, random_state=0)
    >>> network = SquareNetwork(random_state=0).fit(X, y)
    >>> print(network.formula_)
    x0*x1
    >>> network.predict([[6, 7]]).round(6)
    array([42.])
    """

    def __init__(
        self,
        n_units: int | None = None,
        learning_rate: float | tuple[float, float] = 1.0,
        recipe: str = "safe",
        max_iter: int | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        record_weights: bool = False,
    ) -> None:
        self.n_units = n_units
        self.learning_rate = learning_rate
        self.recipe = recipe
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.record_weights = record_weights

    def fit(self, X: Any, y: Any, hidden_init: Any = None, output_init: Any = None) -> Self:
        """Train from a new start, or from the weights given, shaped like the fitted ones."""
        with self._unchanged_on_failure():
            rates = self._check_parameters()
            X, y = self._check_rows(X, y, reset=True)
            learner = self._start(X, y, hidden_init, output_init)
            rows, safe = learner.scaled(X, y), self.recipe == "safe"
            exact = EXACT**2 * max(float(np.mean(rows[1] ** 2)), 1e-6)
            limit = self.max_iter or (max(1000, 2_000_000 // len(y)) if safe else 1)
            stride = ceil(learner.round_length / len(y))
            reason = SquareStop.MAX_ITER
            for first in range(0, limit, stride):
                passes = (first, min(first + stride, limit))
                learner, trail = learner.trained(
                    rows, rates, passes, bool(self.shuffle), bool(self._trails)
                )
                self._record(trail)
                if learner.pace.last_error <= exact:
                    reason = SquareStop.EXACT
                elif learner.pace.has_settled:
                    reason = SquareStop.SETTLED
                if learner.diverged or reason is not SquareStop.MAX_ITER:
                    break
            self._keep(learner, reason, ceil(learner.steps / len(y)))
        if safe and self.stop_reason_ is SquareStop.MAX_ITER:
            message = f"The network was still learning after max_iter={limit} passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Take one step for each row, in the order given."""
        with self._unchanged_on_failure():
            rates, first = self._check_parameters(), not hasattr(self, "_learner")
            X, y = self._check_rows(X, y, reset=first)
            learner = self._start(X, y, None, None) if first else self._resume(X, y)
            learner, trail = learner.trained(
                learner.scaled(X, y), rates, (0, 1), shuffle=False, record=bool(self._trails)
            )
            self._keep(learner, SquareStop.MAX_ITER, 1)
            self._record(trail)
        return self

    def predict(self, X: Any) -> Floats:
        """Σ vₖ (wₖ·x)² for each row. Raises ValueError if training diverged."""
        self._refuse_if_diverged()
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.square(X @ self.hidden_weights_.T) @ self.output_weights_

    @property
    def formula_(self) -> Formula:
        """The network multiplied out. The safe recipe omits terms that are only rounding error."""
        check_is_fitted(self)
        with np.errstate(all="ignore"):  # The weights of a diverged run may overflow.
            form = self.hidden_weights_.T * self.output_weights_ @ self.hidden_weights_
            if (spread := self._learner.spread) is not None:
                sizes = np.abs(form) * np.outer(spread.column_sizes, spread.column_sizes)
                form[sizes < NEGLIGIBLE * (spread.target_size or np.inf)] = 0.0
            names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(len(form))])
            return Formula.quadratic(form, names)

    @property
    def trajectory_(self) -> Trajectory:
        """The weights at every step, up to the one on which a run diverged."""
        check_is_fitted(self)
        if not self._trails:
            raise AttributeError("trajectory_ needs a fit with record_weights=True.")
        return Trajectory(*map(np.concatenate, zip(*self._trails, strict=True)))

    def _start(self, X: Floats, y: Floats, hidden: Any, output: Any) -> Learner:
        inputs = X.shape[1]
        units = self.n_units or (2 * inputs if self.recipe == "safe" else 2)
        if output is not None:
            output = check_array(output, dtype=float, ensure_2d=False, input_name="output_init")
            units = self.n_units or len(output)
        if hidden is not None:
            hidden = check_array(hidden, dtype=float, input_name="hidden_init")
            units = self.n_units or len(hidden)
        for name, given, shape in ("hidden", hidden, (units, inputs)), ("output", output, (units,)):
            if given is not None and given.shape != shape:
                raise ValueError(f"{name}_init must have shape {shape}, not {given.shape}.")
        key = int(check_random_state(self.random_state).randint(2**63 - 1, dtype=np.int64))
        learner = Learner.new(X, y, int(units), self.recipe, key)
        if hidden is not None:
            W = hidden.T if learner.scale is None else learner.scale.from_user(hidden.T)
            learner = replace(learner, W=W)
        if output is not None:
            learner = replace(learner, v=output)
        start = (learner.in_user_units(learner.W[None]), learner.v[None].copy())
        self._trails = [start] if self.record_weights else []
        return learner

    def _resume(self, X: Floats, y: Floats) -> Learner:
        self._refuse_if_diverged()
        recipe, units = "classic" if self._learner.scale is None else "safe", len(self._learner.v)
        if self.recipe != recipe or self.n_units not in (None, units):
            raise ValueError("recipe and n_units cannot change during training. Call fit instead.")
        return self._learner.having_seen(X, y)

    def _record(self, trail: tuple[Floats, Floats]) -> None:
        if self._trails:
            self._trails.append(trail)

    def _keep(self, learner: Learner, reason: SquareStop, passes: int) -> None:
        self._learner = learner
        self.hidden_weights_ = learner.in_user_units(learner.W)
        self.output_weights_ = learner.v.copy()
        self.stop_reason_ = SquareStop.DIVERGED if learner.diverged else reason
        self.n_iter_ = passes
        if learner.diverged:
            warnings.warn(self._divergence(), ConvergenceWarning, stacklevel=3)

    def _refuse_if_diverged(self) -> None:
        check_is_fitted(self)
        if self._learner.diverged:
            raise ValueError(self._divergence())

    def _divergence(self) -> str:
        cure = "a lower learning_rate" + (' or recipe="safe"' if self.recipe == "classic" else "")
        return f"The network diverged at step {self._learner.steps}. Fit it again with {cure}."

    @contextmanager
    def _unchanged_on_failure(self) -> Iterator[None]:
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _check_rows(self, X: Any, y: Any, reset: bool) -> tuple[Floats, Floats]:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, reset=reset)
        return X, check_array(y.astype(float), ensure_2d=False, input_name="y")

    def _check_parameters(self) -> tuple[float, float]:
        """Check them all, and return the two learning rates."""
        if self.recipe not in list(RECIPES):
            raise ValueError(f'recipe must be "safe" or "classic", not {self.recipe!r}.')
        for name, value in ("n_units", self.n_units), ("max_iter", self.max_iter):
            if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
                raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}.")
        given: Any = self.learning_rate
        rates = list(given) if np.iterable(given) else [given, given]
        numbers = len(rates) == 2 and all(isinstance(rate, Real) for rate in rates)
        if not (numbers and all(0 <= rate < np.inf for rate in rates) and any(rates)):
            raise ValueError(
                f"learning_rate must be a positive number or (hidden, output), not {given!r}."
            )
        return float(rates[0]), float(rates[1])

    def _check_state(self) -> None:
        """Raise ValueError if the fitted arrays disagree, as in a damaged file."""
        if not hasattr(self, "_learner"):
            return
        learner, inputs, units = self._learner, self.n_features_in_, np.size(self._learner.v)
        expected: list[Any] = [
            (learner.W, (inputs, units)),
            (self.hidden_weights_, (units, inputs)),
        ]
        expected += [(learner.v, (units,)), (self.output_weights_, (units,))]
        if learner.scale is not None and learner.spread is not None:
            squares = learner.scale.forward, learner.scale.backward, learner.spread.root
            expected += [(square, (inputs, inputs)) for square in squares]
            expected += [(learner.spread.sums, (inputs,))]
        fits = all(
            isinstance(array, np.ndarray) and array.dtype == np.float64 and array.shape == shape
            for array, shape in expected
        )
        if not (fits and inputs and units and (learner.scale is None) == (learner.spread is None)):
            raise ValueError("The network's weights disagree in shape or type.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # scikit-learn scores it on a linear target.
        return tags
