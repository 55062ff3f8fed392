"""The multiplication perceptron as a scikit-learn regressor."""

from dataclasses import replace
from math import ceil
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from rosenblatt.arrays import Floats
from rosenblatt.estimators import inputs
from rosenblatt.estimators.regression import DenseRegressor
from rosenblatt.model.expression import Formula
from rosenblatt.model.fields import Saved
from rosenblatt.networks.square.network import RowsSeen, Squares
from rosenblatt.networks.square.passes import RECIPES, Trajectory
from rosenblatt.networks.square.training import (
    SquareHistory,
    SquareReplay,
    SquareStop,
    TrainingState,
)
from rosenblatt.warning import warn

MAX_COLUMNS = 2000


class SquareNetwork(DenseRegressor):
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
        Keep the weights at every step in `trajectory_`, and the rows, for `history_.records()`.

    Attributes
    ----------
    hidden_weights_ : array of shape (units, inputs), in the units of X and y
    output_weights_ : array of shape (units,)
        Both are read-only. To start from weights of your own, give them to `fit`.
    stop_reason_ : SquareStop
    n_iter_ : int
    history_ : SquareHistory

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

    stop_reason_: Annotated[SquareStop, Saved()]
    n_iter_: Annotated[int, Saved("passes")]
    _squares: Annotated[Squares, Saved(flat=True)]  # Its "training" is a part of the next.
    _state: Annotated[TrainingState, Saved("training")]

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
        rates, safe = self._check_params(), self.recipe == "safe"
        X, y, _, names = self._read_all(X, y, None, MAX_COLUMNS)
        state, trail = self._start(X, y, hidden_init, output_init)
        limit = self.max_iter or (max(1000, 2_000_000 // len(y)) if safe else 1)
        state, reason = self._train(state, X, y, rates, limit, bool(self.shuffle), trail)
        inputs.keep_columns(self, X.shape[1], names)
        self._keep(state, trail, reason, ceil(state.steps / len(y)))
        if safe and reason is SquareStop.MAX_ITER:
            message = f"The network was still learning after max_iter={limit} passes."
            warn(message, ConvergenceWarning)
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Take one step for each row, in the order given."""
        rates, first = self._check_params(), not hasattr(self, "_state")
        rows, y, _, names = self._read_all(X, y, None, MAX_COLUMNS)
        if first:
            state, trail = self._start(rows, y, None, None)
        else:
            inputs.check_columns(self, X, rows, names)
            state, trail = self._resume(rows, y), self._trail
        state, _ = self._train(state, rows, y, rates, 1, False, trail)
        if first:
            inputs.keep_columns(self, rows.shape[1], names)
        reason = SquareStop.DIVERGED if state.diverged else SquareStop.MAX_ITER
        self._keep(state, trail, reason, 1)
        return self

    def predict(self, X: Any) -> Floats:
        """Σ vₖ (wₖ·x)² for each row. Raises ValueError if training diverged."""
        X = self._read_rows(X)
        self._refuse_if_diverged()
        out = self.function_(X)[:, 0]
        if not np.isfinite(out).all():
            assert_all_finite(X, input_name="X")
        return out

    @property
    def hidden_weights_(self) -> Floats:
        return self._squares.hidden_weights

    @property
    def output_weights_(self) -> Floats:
        return self._squares.output_weights

    @property
    def function_(self) -> Squares:
        return self._squares

    @property
    def formula_(self) -> Formula:
        """The network multiplied out. The safe recipe omits terms that are only rounding error."""
        names = self._column_names()
        return self._squares.formula(names)

    @property
    def trajectory_(self) -> Trajectory:
        """The weights at every step, up to the one on which a run diverged."""
        check_is_fitted(self)
        if not self._trail:
            raise AttributeError("trajectory_ needs a fit with record_weights=True.")
        hidden = np.concatenate([piece.hidden for piece in self._trail])
        output = np.concatenate([piece.output for piece in self._trail])
        return Trajectory(hidden, output)

    def _start(
        self, X: Floats, y: Floats, hidden: Any, output: Any
    ) -> tuple[TrainingState, list[Trajectory]]:
        width = X.shape[1]
        units = self.n_units or (2 * width if self.recipe == "safe" else 2)
        if output is not None:
            output = check_array(output, dtype=float, ensure_2d=False, input_name="output_init")
            units = self.n_units or len(output)
        if hidden is not None:
            hidden = check_array(hidden, dtype=float, input_name="hidden_init")
            units = self.n_units or len(hidden)
        for name, given, shape in ("hidden", hidden, (units, width)), ("output", output, (units,)):
            if given is not None and given.shape != shape:
                raise ValueError(f"{name}_init must have shape {shape}, not {given.shape}.")
        key = int(check_random_state(self.random_state).randint(2**63 - 1, dtype=np.int64))
        state = TrainingState.new(X, y, int(units), self.recipe, key)
        if hidden is not None:
            W = state.safe.whitening.from_user(hidden.T) if state.safe else hidden.T
            state = replace(state, W=W)
        if output is not None:
            state = replace(state, v=output)
        start = Trajectory(state.in_user_units(state.W[None]), state.v[None].copy())
        return state, [start] if self.record_weights else []

    def _train(
        self, start: TrainingState, X: Floats, y: Floats, rates: tuple[float, float], passes: int,
        shuffle: bool, trail: list[Trajectory],
    ) -> tuple[TrainingState, SquareStop]:  # fmt: skip
        earlier, replay = len(trail), None
        state, reason = start.trained(X, y, rates, passes, shuffle, trail)
        if trail:
            replay = SquareReplay(X.copy(), y.copy(), shuffle, start, trail[earlier:])
        self.history_ = SquareHistory(replay)
        return state, reason

    def _resume(self, X: Floats, y: Floats) -> TrainingState:
        self._refuse_if_diverged()
        recipe, units = "safe" if self._state.safe else "classic", len(self._state.v)
        if self.recipe != recipe or self.n_units not in (None, units):
            raise ValueError("recipe and n_units cannot change during training. Call fit instead.")
        return self._state.having_seen(X, y)

    def _keep(
        self, state: TrainingState, trail: list[Trajectory], reason: SquareStop, passes: int
    ) -> None:
        self._state, self._trail = state, trail
        seen = RowsSeen(state.safe.moments if state.safe else None)
        self._squares = Squares(state.in_user_units(state.W), state.v.copy(), seen)
        self.stop_reason_, self.n_iter_ = reason, passes
        if state.diverged:
            warn(self._divergence(), ConvergenceWarning)

    def _refuse_if_diverged(self) -> None:
        if self._state.diverged:
            raise ValueError(self._divergence())

    def _divergence(self) -> str:
        cure = "a lower learning_rate" + (' or recipe="safe"' if self.recipe == "classic" else "")
        return f"The network diverged at step {self._state.steps}. Fit it again with {cure}."

    def _check_params(self) -> tuple[float, float]:
        """Check them all, and return the two learning rates."""
        if self.recipe not in list(RECIPES):
            raise ValueError(f'recipe must be "safe" or "classic", not {self.recipe!r}.')
        inputs.check_number("n_units", self.n_units, 1, whole=True, also=[None])
        inputs.check_number("max_iter", self.max_iter, 1, whole=True, also=[None])
        given: Any = self.learning_rate
        rates = list(given) if np.iterable(given) else [given, given]
        numbers = len(rates) == 2 and all(isinstance(rate, Real) for rate in rates)
        if not (numbers and all(0 <= rate < np.inf for rate in rates) and any(rates)):
            raise ValueError(
                f"learning_rate must be a positive number or (hidden, output), not {given!r}."
            )
        return float(rates[0]), float(rates[1])

    @property
    def _trajectory(self) -> Annotated[Trajectory | None, Saved()]:
        return self.trajectory_ if self._trail else None

    @_trajectory.setter
    def _trajectory(self, whole: Trajectory | None) -> None:
        self._trail = [whole] if whole else []

    def _after_loading(self) -> None:
        if not len(self._state.v):
            raise ValueError("the network has no units")
        self.history_ = SquareHistory()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # scikit-learn scores it on a linear target.
        return tags
