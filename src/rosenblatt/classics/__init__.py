"""The two classic programs and their sequel, as `rosenblatt demo` runs them."""

import warnings
from dataclasses import dataclass
from functools import partial
from math import ceil
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.arrays import Floats
from rosenblatt.classics.text import print_division, print_moons, print_multiplication, print_xor
from rosenblatt.datasets import make_arithmetic, make_double_moon
from rosenblatt.estimators.inputs import check_number
from rosenblatt.layout import Printed
from rosenblatt.linear.perceptron.estimator import Perceptron
from rosenblatt.model.expression import Formula
from rosenblatt.networks.square.estimator import SquareNetwork
from rosenblatt.networks.square.passes import Trajectory
from rosenblatt.study.double_moon import check_moons
from rosenblatt.study.outcome import Outcome, outcome

if TYPE_CHECKING:
    from rosenblatt.formulas.product import ProductRegressor

MOST_STEPS = 1_000_000
XOR_PASSES = 6  # The cycle starts within three, so it is seen to repeat.


@dataclass(frozen=True)
class MultiplicationRun(Printed):
    network: SquareNetwork
    trajectory: Trajectory
    outcome: Outcome
    read_out: tuple[float, float, float]
    """The coefficients of a², b² and ab."""

    def _print(self) -> None:
        print_multiplication(self)


@dataclass(frozen=True)
class MoonsRun(Printed):
    perceptron: Perceptron
    X: Floats
    y: NDArray[np.int64]
    updates: int
    errors: int
    """The points on the wrong side of the line after the first pass."""
    passes_needed: int
    """The passes after which the same rule separates the moons, or else all that it made."""
    separator: Perceptron
    """The rule after those passes. `perceptron` has made only the first."""
    errors_left: int
    """The points that `separator` misplaces."""

    @property
    def separable(self) -> bool:
        """Whether any line has each of these points on its side, which is a linear program."""
        from scipy.optimize import linprog

        signed = self.y[:, None] * np.column_stack([self.X, np.ones(len(self.y))])
        return bool(
            linprog(np.zeros(3), -signed, -np.ones(len(signed)), bounds=(None, None)).success
        )

    def _print(self) -> None:
        print_moons(self)


@dataclass(frozen=True)
class XorRun(Printed):
    """Three models on one truth table. Each has recorded its steps."""

    X: Floats
    """(0, 0), (0, 1), (1, 0) and (1, 1)."""
    y_and: NDArray[np.int64]
    y_xor: NDArray[np.int64]
    and_perceptron: Perceptron
    xor_perceptron: Perceptron
    cycle: tuple[int, int]
    """The first two passes that `xor_perceptron` starts with the same weights."""
    network: SquareNetwork
    """Taught XOR."""
    read_out: tuple[float, float, float]
    """Its coefficients of a², b² and ab. Those of (a − b)² are 1, 1 and −2."""

    @property
    def solved(self) -> bool:
        """Whether the network is (a − b)², as nearly as a converged one is a·b."""
        return bool(np.allclose(self.read_out, (1, 1, -2), rtol=0, atol=0.01))

    def _print(self) -> None:
        print_xor(self)


@dataclass(frozen=True)
class Attempt:
    """A network that was taught a/b, and its relative error (root mean square) on fresh rows."""

    network: "SquareNetwork | ProductRegressor"
    error_inside: float
    error_beyond: float


@dataclass(frozen=True)
class DivisionRun(Printed):
    square: Attempt
    product: Attempt
    inside: tuple[float, float]
    """The range of a and b in training."""
    beyond: tuple[float, float]

    @property
    def attempts(self) -> dict[str, Attempt]:
        return {"Square units": self.square, "Product units": self.product}

    @property
    def formulas(self) -> dict[str, Formula]:
        """What each attempt learnt, in terms of a and b."""
        networks = {name: attempt.network for name, attempt in self.attempts.items()}
        return {name: network.formula_.renamed(("a", "b")) for name, network in networks.items()}

    def _print(self) -> None:
        print_division(self)


def multiply(
    recipe: str = "classic",
    *,
    seed: int = 0,
    rate: float | tuple[float, float] = 1.0,
    steps: int = 500,
    hidden_init: ArrayLike | None = None,
    output_init: ArrayLike | None = None,
) -> MultiplicationRun:
    """Teach two square units a·b, with a fresh (a, b) from (−1, 1)² at each step.

    `rate` is one number for both layers, or (hidden, output). `hidden_init` (2, 2) and
    `output_init` (2,) are a start for W and v in place of the recipe's.

    >>> print(multiply("safe").outcome)
    converged
    """
    _check_settings(seed, steps, rate)
    network = SquareNetwork(
        2, rate, recipe, max_iter=1, shuffle=False, random_state=seed, record_weights=True
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(*make_arithmetic(steps, random_state=seed), hidden_init, output_init)
    return MultiplicationRun(
        network,
        network.trajectory_,
        outcome(network.hidden_weights_, network.output_weights_),
        _read_out(network),
    )


def moons(
    *,
    seed: int = 0,
    rate: float = 1.0,
    steps: int = 2000,
    gap: float = 2.0,
    order: str = "class",
    epochs: int = 1000,
    record_weights: bool = False,
) -> MoonsRun:
    """Make one pass of w ← w + η (d − o) x over `steps` points: the upper moon, then the lower.

    If that misplaces some, more passes follow, up to `epochs` in all. The lower moon hangs `gap`
    below the upper, and below 0 they interlock. With `order="shuffled"`, each pass takes the
    points in a new order. `record_weights` is for `history_.records()`.
    """
    _check_settings(seed, steps, rate, by_layer=False)
    check_moons(gap, order)
    check_number("epochs", epochs, 1, MOST_STEPS, whole=True)
    X, y = make_double_moon(steps, lower_centre=(7.0, -gap), random_state=seed)
    rule = partial(
        _classic_rule, rate, shuffle=order == "shuffled", random_state=seed,
        record_weights=record_weights,
    )  # fmt: skip
    perceptron = rule(max_iter=1).fit(X, y)
    separator = rule(max_iter=epochs, n_iter_no_change=epochs + 1).fit(X, y)
    errors = int(np.count_nonzero(perceptron.predict(X) != y))
    left = int(np.count_nonzero(separator.predict(X) != y))
    mistakes = separator.history_.mistakes
    needed = int(np.count_nonzero(mistakes))
    return MoonsRun(perceptron, X, y, int(mistakes[0]), errors, needed, separator, left)


def xor(*, seed: int = 0, rate: float | tuple[float, float] = 1.0, steps: int = 1000) -> XorRun:
    """Teach AND and XOR to Rosenblatt's perceptron, and XOR to two square units.

    The settings are the square network's, and `steps` is rounded up to whole passes. The
    perceptron starts from zero, so nothing in it is random and its rate only scales its weights.

    >>> run = xor()
    >>> print(run.and_perceptron.stop_reason_, run.cycle, run.solved)
    separated (3, 4) True
    """
    _check_settings(seed, steps, rate)
    X = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    y_and, y_xor = np.array([0, 0, 0, 1]), np.array([0, 1, 1, 0])
    and_perceptron = _classic_rule(1.0, record_weights=True).fit(X, y_and)
    xor_perceptron = _classic_rule(1.0, record_weights=True, max_iter=XOR_PASSES, tol=None)
    xor_perceptron.fit(X, y_xor)
    network = SquareNetwork(
        2, rate, max_iter=ceil(steps / 4), shuffle=False, random_state=seed, record_weights=True
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(X, y_xor)
    cycle = _first_repeat(xor_perceptron)
    return XorRun(
        X, y_and, y_xor, and_perceptron, xor_perceptron, cycle, network, _read_out(network)
    )


def _classic_rule(rate: float, **settings: Any) -> Perceptron:
    """w ← w + η (d − o) x, on the rows in their order. Where d and o differ, d − o is 2d."""
    classic = Perceptron(eta0=2 * rate, update_on_tie=False, shuffle=False, pocket=False)
    classic.set_params(**settings)
    return classic


def _first_repeat(perceptron: Perceptron) -> tuple[int, int]:
    """Two passes that start alike. The rows keep their order, so all that follows repeats too."""
    seen: dict[tuple[float, ...], int] = {}
    for step in perceptron.history_.steps():
        if step["row"] == 0:
            weights = (*step["weights_before"], step["bias_before"])
            if weights in seen:
                return seen[weights], step["pass"]
            seen[weights] = step["pass"]
    raise ValueError("No two passes start with the same weights.")


def _read_out(network: SquareNetwork) -> tuple[float, float, float]:
    c = network.formula_.coefficient
    return c("x0", "x0"), c("x1", "x1"), c("x0", "x1")


def divide(
    *, seed: int = 0, rate: float | tuple[float, float] = 1.0, steps: int = 500
) -> DivisionRun:
    """Teach a/b to square units and to product units, on `steps` rows from [1, 2)².

    >>> print(divide().product.network.formula_)
    x0/x1
    """
    from rosenblatt.formulas.product import ProductRegressor

    _check_settings(seed, steps, rate)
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


def _check_settings(seed: int, steps: int, rate: Any, *, by_layer: bool = True) -> None:
    """If `by_layer`, the rate may be a pair. A layer whose rate is 0 stays still."""
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise ValueError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed}.")
    if not isinstance(steps, Integral) or not 2 <= steps <= MOST_STEPS:
        raise ValueError(f"The number of steps must be from 2 to {MOST_STEPS:,}, not {steps}.")
    rates = list(rate) if by_layer and np.iterable(rate) else [rate, rate]
    in_range = all(isinstance(one, Real) and 0 <= float(one) <= 1e6 for one in rates)
    if not (len(rates) == 2 and in_range and any(rates)):
        pair = ", or a pair (hidden, output)" if by_layer else ""
        raise ValueError(f"The rate must be above 0 and at most 1,000,000{pair}, not {rate!r}.")
