"""The two classic programs and their sequel, as `rosenblatt demo` runs them."""

import warnings
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.arrays import Floats
from rosenblatt.datasets import make_arithmetic, make_double_moon
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.square import SquareNetwork
from rosenblatt.rules.square.run import Trajectory
from rosenblatt.study.outcome import Outcome, outcome

if TYPE_CHECKING:
    from rosenblatt.estimators.product import ProductRegressor

MOST_STEPS = 1_000_000


@dataclass(frozen=True)
class MultiplicationRun:
    network: SquareNetwork
    trajectory: Trajectory
    outcome: Outcome
    read_out: tuple[float, float, float]
    """The coefficients of a², b² and ab."""


@dataclass(frozen=True)
class MoonsRun:
    perceptron: Perceptron
    X: Floats
    y: NDArray[np.int64]
    updates: int
    errors: int
    """The points on the wrong side of the line after the first pass."""
    passes_needed: int
    """The passes after which the same rule separates the moons."""
    separator: Perceptron
    """The rule after those passes. `perceptron` has made only the first."""


@dataclass(frozen=True)
class Attempt:
    """A network that was taught a/b, and its relative error (root mean square) on fresh rows."""

    network: "SquareNetwork | ProductRegressor"
    error_inside: float
    error_beyond: float


@dataclass(frozen=True)
class DivisionRun:
    square: Attempt
    product: Attempt
    inside: tuple[float, float]
    """The range of a and b in training."""
    beyond: tuple[float, float]


def multiply(
    recipe: str = "classic",
    *,
    seed: int = 0,
    rate: float | tuple[float, float] = 1.0,
    steps: int = 500,
) -> MultiplicationRun:
    """Teach two square units a·b, with a fresh (a, b) from (−1, 1)² at each step.

    `rate` is one number for both layers, or (hidden, output).

    >>> print(multiply("safe").outcome)
    converged
    """
    check_settings(seed, steps)
    check_rate(rate, by_layer=True)
    network = SquareNetwork(
        2, rate, recipe, max_iter=1, shuffle=False, random_state=seed, record_weights=True
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(*make_arithmetic(steps, random_state=seed))
    c = network.formula_.coefficient
    return MultiplicationRun(
        network,
        network.trajectory_,
        outcome(network.hidden_weights_, network.output_weights_),
        (c("x0", "x0"), c("x1", "x1"), c("x0", "x1")),
    )


def moons(*, seed: int = 0, rate: float = 1.0, steps: int = 2000) -> MoonsRun:
    """Make one pass of w ← w + η (d − o) x over `steps` points: the upper moon, then the lower.

    If that misplaces some, more passes follow.
    """
    check_settings(seed, steps)
    check_rate(rate, by_layer=False)
    X, y = make_double_moon(steps, random_state=seed)
    rule = partial(Perceptron, eta0=2 * rate, update_on_tie=False, shuffle=False, pocket=False)
    perceptron = rule(max_iter=1).fit(X, y)
    errors = int(np.count_nonzero(perceptron.predict(X) != y))
    separator = rule(n_iter_no_change=1000).fit(X, y)
    mistakes = separator.history_.mistakes
    needed = int(np.count_nonzero(mistakes))
    return MoonsRun(perceptron, X, y, int(mistakes[0]), errors, needed, separator)


def divide(
    *, seed: int = 0, rate: float | tuple[float, float] = 1.0, steps: int = 500
) -> DivisionRun:
    """Teach a/b to square units and to product units, on `steps` rows from [1, 2)².

    >>> print(divide().product.network.formula_)
    x0/x1
    """
    from rosenblatt.estimators.product import ProductRegressor

    check_settings(seed, steps)
    check_rate(rate, by_layer=True)
    inside, beyond, random = (1.0, 2.0), (2.0, 6.0), np.random.default_rng(seed)
    taught, *tests = (
        make_arithmetic(rows, "divide", low=low, high=high, random_state=random)
        for rows, (low, high) in ((steps, inside), (1000, inside), (1000, beyond))
    )

    def attempt(network: "SquareNetwork | ProductRegressor") -> Attempt:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(*taught)
        errors = (np.sqrt(np.mean((network.formula_(X) / y - 1) ** 2)) for X, y in tests)
        return Attempt(network, *map(float, errors))

    square = attempt(SquareNetwork(learning_rate=rate, random_state=seed))
    return DivisionRun(square, attempt(ProductRegressor(random_state=seed)), inside, beyond)


def check_settings(seed: int, steps: int) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise ValueError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed}.")
    if not isinstance(steps, Integral) or not 2 <= steps <= MOST_STEPS:
        raise ValueError(f"The number of steps must be from 2 to {MOST_STEPS:,}, not {steps}.")


def check_rate(rate: Any, *, by_layer: bool) -> None:
    """Refuse anything but a rate or, if `by_layer`, a pair. A layer whose rate is 0 stays still."""
    rates = list(rate) if by_layer and np.iterable(rate) else [rate, rate]
    in_range = all(isinstance(one, Real) and 0 <= float(one) <= 1e6 for one in rates)
    if not (len(rates) == 2 and in_range and any(rates)):
        pair = ", or a pair (hidden, output)" if by_layer else ""
        raise ValueError(f"The rate must be above 0 and at most 1,000,000{pair}, not {rate!r}.")
