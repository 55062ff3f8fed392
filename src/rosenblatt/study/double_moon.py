"""How often Rosenblatt's rule separates the double moon, and at what cost in updates.

Each run's moons are drawn from its key. Points lie column by column, so that a block of them is
scored in a few vector steps. Mistakes are rare, and only a block with one goes through the rule.
"""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf, nan, sqrt
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.compiled.random import bits, odd, scrambled, shuffle
from rosenblatt.linear.perceptron.rule import correct
from rosenblatt.study.experiment import (
    MOST_RUNS,
    MOST_STEPS,
    NO_RUN,
    Experiment,
    Tally,
    checked_rate,
)
from rosenblatt.study.results import Histogram, Study

if TYPE_CHECKING:
    from rosenblatt.linear.perceptron.estimator import Perceptron

INNER, OUTER, LOWER_X = 4.0, 6.0, 7.0
BLOCK = 32
ORDERS = ("class", "shuffled")
MOST_VISITS = 50_000_000  # In one run, which Ctrl-C has to wait for.
# Below this gap the lower moon has risen past the upper one, and their outer circles part.
_PAST = -sqrt((2 * OUTER) ** 2 - LOWER_X**2)

# Whole numbers: each of the first hundreds, then steps of 0.5%.
_VALUES = np.unique(np.append(0, np.geomspace(1, MOST_VISITS, 3600).round()))


def check_moons(gap: Any, order: Any) -> None:
    if order not in ORDERS:
        raise ValueError(f"The order must be class or shuffled, not {order!r}.")
    if not isinstance(gap, Real) or not -12 <= float(gap) <= 1000:
        raise ValueError(f"The gap must be a number from -12 to 1,000, not {gap!r}.")


@dataclass(frozen=True)
class Moons(Experiment):
    """The settings of `study.moons`."""

    runs: int
    steps: int
    order: str
    epochs: int
    gap: float
    learning_rate: float
    seed: int

    def __post_init__(self) -> None:
        self._whole("runs", 1, MOST_RUNS)
        self._whole("steps", 2, MOST_STEPS)
        self._whole("epochs", 1, MOST_VISITS // self.steps)
        self._whole("seed", 0, 2**63 - 1)
        check_moons(self.gap, self.order)
        object.__setattr__(self, "gap", float(self.gap))
        object.__setattr__(self, "learning_rate", checked_rate(self.learning_rate))

    @property
    def cost(self) -> float:
        return (self.steps + 50) * (self.epochs + 1) * (2 if self.order == "shuffled" else 1)

    def count(self, first: int, runs: int) -> Tally:
        ends, eta = np.empty((runs, 3), np.int64), 2 * self.learning_rate
        shuffled = self.order == "shuffled"
        _train_runs(self.seed, first, self.steps, self.gap, eta, self.epochs, shuffled, ends)
        updates, errors, test_errors = ends.T
        which = [np.flatnonzero(errors == 0), np.flatnonzero(errors)]
        sums = {
            "outcomes": np.array([len(part) for part in which]),
            "totals": ends.sum(0),
            "updates": np.bincount(_VALUES.searchsorted(updates), minlength=len(_VALUES)),
            "test_errors": np.bincount(_VALUES.searchsorted(test_errors), minlength=len(_VALUES)),
        }
        return Tally(runs, sums, np.array([first + at[0] if len(at) else NO_RUN for at in which]))

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "runs"}


@dataclass(frozen=True, eq=False)
class MoonsReplay:
    """One run: its points, and a `Perceptron` whose `history_` holds every update."""

    outcome: str
    X: Floats = field(repr=False)
    y: Integers = field(repr=False)
    perceptron: "Perceptron"


class MoonsStudy(Study):
    """What became of many perceptrons, each on moons of its own."""

    settings: Moons

    @property
    def counts(self) -> dict[str, int]:
        separated, not_separated = self._tally.sums["outcomes"].tolist()
        return {"separated": separated, "not_separated": not_separated}

    @property
    def updates(self) -> Histogram:
        """The updates in each run, rounded up by at most 0.5%."""
        return Histogram(_VALUES, self._tally.sums["updates"])

    @property
    def test_errors(self) -> Histogram:
        """Each run's error rate on as many new points as it learnt from."""
        return Histogram(_VALUES / self.settings.steps, self._tally.sums["test_errors"])

    @property
    def test_error(self) -> float:
        """The mean of those error rates."""
        return self._mean(2) / self.settings.steps

    @cached_property
    def novikoff_bound(self) -> float:
        """(R / γ)², the most updates that any run can make. Infinite where the moons touch.

        With the bias as a weight on 1, R is the length of the longest point, and γ the distance
        from the origin to the hull of the points times their labels.
        """
        from scipy.optimize import nnls

        if _PAST <= (gap := self.settings.gap) <= 0:
            return inf
        angle = np.linspace(0, np.pi, 2001)
        x, y, one = OUTER * np.cos(angle), OUTER * np.sin(angle), np.ones_like(angle)
        rims = np.hstack([[x, y, one], [-LOWER_X - x, gap + y, -one]])
        mix, _ = nnls(np.vstack([rims, np.ones(rims.shape[1])]), [0, 0, 0, 1])
        nearest = rims @ mix / mix.sum()
        return float((rims**2).sum(0).max() / (nearest @ nearest))

    @property
    def figures(self) -> dict[str, float]:
        return {
            "test_error": self.test_error,
            "mean_updates": self._mean(0),
            "most_updates": self.updates.quantile(1),
            "novikoff_bound": self.novikoff_bound,
        }

    @property
    def cause(self) -> str:
        if not self.failures:
            return "No run failed."
        if _PAST < self.settings.gap < 0:
            separated = self.counts["separated"]
            if not separated:
                return "The moons interlock, and no run found a line that separates its points."
            return (
                f"The moons interlock, yet {separated:,} of the {self.runs:,} runs drew points "
                "that a line can separate, and found it. In the others, either the points overlap "
                "or the passes ran out."
            )
        if self.settings.order == "class":
            return (
                "A line can separate the moons, but the passes ran out: the lower moon comes "
                "last, and its updates push the line into the upper one."
            )
        return (
            "A line can separate the moons, but the passes ran out: a late update moves the line "
            "across points that it had already passed."
        )

    def replay(self, run: int) -> MoonsReplay:
        from rosenblatt.linear.perceptron.estimator import Perceptron

        settings = self.settings
        key, points = _key_of(settings.seed, self._checked(run)), np.empty((3, settings.steps))
        _draw(key, _shared_numbers(settings.steps)[0], settings.gap, points)
        X, y = points[:2].T.copy(), points[2].astype(int)
        perceptron = Perceptron(
            eta0=2 * settings.learning_rate, update_on_tie=False, max_iter=settings.epochs,
            n_iter_no_change=settings.epochs + 1, shuffle=settings.order == "shuffled",
            random_state=key, pocket=False, record_weights=True,
        ).fit(X, y)  # fmt: skip
        separated = np.array_equal(perceptron.predict(X), y)
        return MoonsReplay("separated" if separated else "not_separated", X, y, perceptron)

    def _mean(self, column: int) -> float:
        return float(self._tally.sums["totals"][column] / self.runs) if self.runs else nan


@compiled_exactly
def _key_of(seed: int, run: int) -> int:
    """It has 63 bits, so that it can seed a `Perceptron` too."""
    return int(np.int64(bits(bits(seed, 0), run) >> np.uint64(1)))


@compiled_exactly
def _shared_numbers(size: int) -> Integers:
    """Two random numbers for each point: shape (2, 2, size), for training and then for testing."""
    shared = np.empty(4 * size, np.uint64)
    for i in range(len(shared)):
        shared[i] = odd(i)
    return shared.reshape(2, 2, size)


@compiled_exactly
def _draw(key: int, shared: Integers, gap: float, points: Floats) -> None:
    """Write the x, y and label of each point: the upper moon, then the lower."""
    x, y, label, own = points[0], points[1], points[2], np.uint64(key) << np.uint64(1)
    for t in range(len(x)):
        across, along = scrambled(own, shared[0, t]), scrambled(own, shared[1, t])
        r = (OUTER + INNER) / 2 + (OUTER - INNER) / 2 * across
        height, is_upper = r * np.sqrt(1 - along * along), 2 * t < len(x)
        x[t] = r * along + (0.0 if is_upper else LOWER_X)
        y[t] = height if is_upper else -gap - height
        label[t] = 1.0 if is_upper else -1.0


@inlined
def _errors(points: Floats, start: int, stop: int, W: Floats, b: Floats) -> int:
    wrong = 0
    for t in range(np.uint64(start), np.uint64(stop)):
        wrong += (_score(points, t, W, b) > 0) != (points[2, t] > 0)
    return wrong


@compiled_exactly
def _train_runs(
    seed: int, first: int, size: int, gap: float, eta: float, epochs: int, shuffled: bool,
    ends: Integers,
) -> None:  # fmt: skip
    """Fill a row of `ends` for each run: its updates, its errors, and its errors on new points."""
    shared, order = _shared_numbers(size), np.empty(size, np.uint32)
    drawn, W, b = np.empty((3, size)), np.empty((1, 2)), np.empty(1)
    points = np.empty((3, size)) if shuffled else drawn
    X = points[:2].T
    for run in range(len(ends)):
        key, updates, wrong = _key_of(seed, first + run), 0, 0
        W[0, 0] = W[0, 1] = b[0] = 0.0
        _draw(key, shared[0], gap, drawn)
        for epoch in range(epochs):
            if shuffled:
                shuffle(order, bits(key, epoch))
                for t in range(size):
                    for part in range(3):
                        points[part, t] = drawn[part, order[t]]
            for start in range(0, size, BLOCK):
                stop = min(start + BLOCK, size)
                if _errors(points, start, stop, W, b):
                    for t in range(start, stop):
                        s = _score(points, t, W, b)
                        updates += correct(X, t, points[2, t], s, W, b, 0, eta, 1.0, False)
            wrong = _errors(points, 0, size, W, b)
            if not wrong:
                break
        _draw(key, shared[1], gap, drawn)
        ends[run, 0], ends[run, 1], ends[run, 2] = updates, wrong, _errors(drawn, 0, size, W, b)


@inlined
def _score(points: Floats, t: int, W: Floats, b: Floats) -> float:
    return W[0, 0] * points[0, t] + W[0, 1] * points[1, t] + b[0]
