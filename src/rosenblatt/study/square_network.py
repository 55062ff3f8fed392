"""How often the multiplication perceptron learns a·b, and how it fails.

Many networks learn at once, one in each lane of the processor's vectors. A run's start and inputs
follow from its key alone, so it is the same in any lane, on any thread. Weights for all the runs
have the shapes W (2·units, runs), v (units, runs).
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from math import nan, sqrt
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.compiled.random import bits, odd, scrambled
from rosenblatt.compiled.vectors import on_stack
from rosenblatt.networks.square.passes import DIVERGED_AT, Recipe, Trajectory, train
from rosenblatt.networks.square.rule import step
from rosenblatt.study.experiment import (
    MOST_RUNS,
    MOST_STEPS,
    NO_RUN,
    Experiment,
    Tally,
    checked_rate,
)
from rosenblatt.study.outcome import CONVERGED, Outcome, has_both_signs, judge, multiplies, outcome
from rosenblatt.study.results import Histogram, Share, Study

MOST_UNITS = 64

_BINS = 4000
_GRAIN = 2**40  # Sums are kept as whole numbers of 1 / _GRAIN, which add up in any order.
_CAUSES = {
    "diverged": "diverge: one step overshoots, and each later one overshoots by more. "
    "A lower rate or the normalised step prevents it.",
    "trapped": "are trapped: all output weights have one sign, but a*b takes both.",
    "unfinished": "are unfinished: they have output weights of both signs, "
    "but have not settled in {steps:,} steps.",
}

LANES = 32
CHECK_EVERY = 10  # Steps between two looks at whether a run has converged.

BIN = 0.001  # The width of a bin of weights or of drift. The last bin takes all that is larger.


@dataclass(frozen=True, eq=False)
class Multiplication(Experiment):
    """The settings of `study.multiplication`."""

    runs: int
    steps: int
    learning_rate: Any
    n_units: int
    recipe: Any
    seed: int
    hidden_init: Any
    output_init: Any

    def __post_init__(self) -> None:
        self._whole("runs", 1, MOST_RUNS)
        self._whole("n_units", 1, MOST_UNITS)
        # Ctrl-C has to wait for the end of a run.
        self._whole("steps", 1, min(MOST_STEPS, 20 * MOST_STEPS // self.n_units))
        self._whole("seed", 0, 2**63 - 1)
        rate, units = self.learning_rate, self.n_units
        is_pair = isinstance(rate, tuple | list) and len(rate) == 2
        checked = {
            "learning_rate": tuple(map(checked_rate, rate)) if is_pair else checked_rate(rate),
            "recipe": Recipe.named(str(self.recipe)),
            "hidden_init": _weights("hidden_init", self.hidden_init, (units, 2)),
            "output_init": _weights("output_init", self.output_init, (units,)),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def rates(self) -> tuple[float, float]:
        rate = self.learning_rate
        return rate if isinstance(rate, tuple) else (rate, rate)

    @property
    def cost(self) -> float:
        return (self.steps + 50) * self.n_units * 0.4

    @property
    def chunk(self) -> int:
        return max(super().chunk, LANES)

    def start(self, first: int, runs: int) -> tuple[Integers, Floats, Floats]:
        keys = keys_of(self.seed, first, runs)
        W, v = self.recipe.start(keys, 2, self.n_units)
        if self.hidden_init is not None:
            W[:] = self.hidden_init.T.reshape(-1, 1)
        if self.output_init is not None:
            v[:] = self.output_init[:, None]
        return keys, W, v

    def count(self, first: int, runs: int) -> Tally:
        keys, W0, v0 = self.start(first, runs + -runs % LANES)
        W, v, last_wrong = W0.copy(), v0.copy(), np.full(len(keys), -1)
        train_runs = trainer(self.n_units, self.recipe.normalised_step)
        train_runs(keys, W, v, self.steps, self.rates, last_wrong)

        shapes = (2, 4), self.steps // CHECK_EVERY + 2, _BINS, _BINS, _BINS
        bins, examples = _Bins(*(np.zeros(shape, np.int64) for shape in shapes)), np.full(4, NO_RUN)
        ratio = self.rates[0] / self.rates[1]
        sums = _count_runs(runs, W0, v0, W, v, last_wrong, ratio, bins, examples)
        exact = np.array([round(part * _GRAIN) for part in sums], dtype=object)
        return Tally(runs, bins._asdict() | {"conserved": exact}, first + examples)

    def to_dict(self) -> dict[str, Any]:
        starts = {"hidden_init": self.hidden_init, "output_init": self.output_init}
        return {
            "steps": self.steps,
            "learning_rate": self.learning_rate,
            "n_units": self.n_units,
            "recipe": str(self.recipe),
            "seed": self.seed,
            **{name: start.tolist() for name, start in starts.items() if start is not None},
        }


@dataclass(frozen=True, eq=False)
class Replay:
    """One run: the inputs (steps, 2) that it met, and its weights until it ended or diverged."""

    outcome: Outcome
    inputs: Floats = field(repr=False)
    trajectory: Trajectory = field(repr=False)


class MultiplicationStudy(Study):
    """What became of many networks. The distributions cover the runs that converged."""

    settings: Multiplication

    @property
    def counts(self) -> dict[str, int]:
        return _named(self._tally.sums["outcomes"].sum(0))

    @property
    def by_signs(self) -> dict[str, dict[str, int]]:
        """The counts of the runs whose output weights started with the same sign, or not."""
        same, opposite = self._tally.sums["outcomes"]
        return {"same": _named(same), "opposite": _named(opposite)}

    @property
    def steps_to_converge(self) -> Histogram:
        """The step from which a run stayed converged, rounded up to a multiple of 10."""
        counts = self._tally.sums["steps"]
        steps = np.minimum(np.arange(len(counts)) * float(CHECK_EVERY), self.settings.steps)
        return Histogram(steps, counts)

    @property
    def hidden_weights(self) -> Histogram:
        """The size of each final hidden weight."""
        return self._sizes("hidden")

    @property
    def output_weights(self) -> Histogram:
        """The size of each final output weight."""
        return self._sizes("output")

    @property
    def drift(self) -> Histogram:
        """How far each unit's ‖w‖² − 2v² moved. Unequal rates weight v² by η₀ / η₁."""
        return self._sizes("drift")

    @property
    def conservation(self) -> float:
        """The correlation of that quantity at the start with the same at the end."""
        n = self.counts["converged"] * self.settings.n_units * _GRAIN
        p, q, pp, qq, pq = self._tally.sums["conserved"]
        spread = min(n * pp - p * p, n * qq - q * q)
        if spread <= 1e-9 * n * max(pp, qq):
            return nan
        return (n * pq - p * q) / sqrt(n * pp - p * p) / sqrt(n * qq - q * q)

    @property
    def figures(self) -> dict[str, float]:
        from_signs = {
            f"converged_from_{signs}_signs": Share(counts["converged"], sum(counts.values())).value
            for signs, counts in self.by_signs.items()
        }
        return from_signs | {
            "median_steps": self.steps_to_converge.median,
            "median_hidden_weight": self.hidden_weights.median,
            "median_output_weight": self.output_weights.median,
            "median_drift": self.drift.median,
            "conservation": self.conservation,
        }

    @property
    def cause(self) -> str:
        if not self.failures:
            return "No run failed."
        worst = max(_CAUSES, key=self.counts.__getitem__)
        reason = _CAUSES[worst].format(steps=self.settings.steps)
        return f"{self.counts[worst] / self.failures:.0%} of the failed runs {reason}"

    def replay(self, run: int) -> Replay:
        settings, units = self.settings, self.settings.n_units
        keys, W, v = settings.start(self._checked(run), 1)
        X, trail = np.empty((settings.steps, 2)), np.empty((settings.steps + 1, 3 * units))
        trail[0] = np.append(W, v)
        draw_inputs(keys[0], X)
        one_pass, shuffled, unused_key = (0, 1), False, 0
        steps, _, _ = train(
            W.ravel(), v.ravel(), X, X[:, 0] * X[:, 1], settings.rates,
            settings.recipe.normalised_step, one_pass, shuffled, unused_key, trail[1:],
        )  # fmt: skip
        hidden, output = np.split(trail[: steps + 1], [2 * units], axis=1)
        hidden = hidden.reshape(-1, 2, units).swapaxes(1, 2)
        return Replay(outcome(hidden[-1], output[-1]), X, Trajectory(hidden, output))

    def _sizes(self, name: str) -> Histogram:
        return Histogram(((np.arange(_BINS) + 0.5) * BIN).round(6), self._tally.sums[name])


def _named(counts: Any) -> dict[str, int]:
    return dict(zip(map(str, Outcome), counts.tolist(), strict=True))


def _weights(name: str, given: Any, shape: tuple[int, ...]) -> Floats | None:
    if given is None:
        return None
    weights = np.array(given, dtype=float)
    if weights.shape != shape:
        raise ValueError(f"{name} has shape {weights.shape}, but {shape[0]} units need {shape}.")
    if not (abs(weights) < DIVERGED_AT).all():
        raise ValueError(f"{name} must hold finite numbers below {DIVERGED_AT:,.0f} in size.")
    return weights


@compiled_exactly
def keys_of(seed: int, first: int, runs: int) -> Integers:
    """The keys of the runs numbered from `first`."""
    keys, study = np.empty(runs, np.uint64), bits(seed, 0)
    for run in range(runs):
        keys[run] = bits(study, first + run)
    return keys


@compiled_exactly
def draw_inputs(key: np.uint64, X: Floats) -> None:
    """Fill X with the inputs that a run meets, one row a step."""
    for t in range(len(X)):
        X[t, 0], X[t, 1] = _inputs(key, t)


@cache
def trainer(units: int, normalised: bool) -> Callable[..., None]:
    """Compile for one number of units, so that the weights can stay in registers."""
    weights = 2 * units

    @compiled_exactly
    def train_runs(
        keys: Integers, hidden: Floats, output: Floats, steps: int, rates: tuple[float, float],
        last_wrong: Integers,
    ) -> None:  # fmt: skip
        """Train whole blocks of runs in place, noting the last check that each one failed."""
        # W holds a vector for each weight, and each_W is the same memory as single numbers.
        (W, each_W), (v, each_v) = on_stack(weights, LANES), on_stack(units, LANES)
        (x, each_x), (z, _) = on_stack(2, LANES), on_stack(units, LANES)
        for first in range(0, len(keys), LANES):
            key, wrong = keys[first : first + LANES], last_wrong[first : first + LANES]
            _copy(hidden, first, each_W, True)
            _copy(output, first, each_v, True)
            for checked in range(0, steps, CHECK_EVERY):
                for lane in range(LANES):
                    right = multiplies(each_W, each_v, units, LANES, lane)
                    wrong[lane] = wrong[lane] if right else checked
                for t in range(checked, min(checked + CHECK_EVERY, steps)):
                    for lane in range(LANES):
                        each_x[lane], each_x[LANES + lane] = _inputs(key[lane], t)
                    step(W, v, z, x, x[0] * x[1], rates, normalised, 2, units)
            _copy(hidden, first, each_W, False)
            _copy(output, first, each_v, False)

    return train_runs


@inlined
def _inputs(key: np.uint64, t: int) -> tuple[float, float]:
    return scrambled(key, odd(2 * t)), scrambled(key, odd(2 * t + 1))


@inlined
def _copy(runs: Floats, first: int, block: Floats, inward: bool) -> None:
    for i in range(len(runs)):
        part = runs[i, first : first + LANES]
        for lane in range(LANES):
            if inward:
                block[i * LANES + lane] = part[lane]
            else:
                part[lane] = block[i * LANES + lane]


class _Bins(NamedTuple):
    """All but the first count converged runs only."""

    outcomes: Integers  # (2, 4): whether v started with both signs, by outcome.
    steps: Integers
    hidden: Integers
    output: Integers
    drift: Integers


@compiled_exactly
def _count_runs(
    runs: int, W0: Floats, v0: Floats, W: Floats, v: Floats, last_wrong: Integers, ratio: float,
    bins: _Bins, examples: Integers,
) -> tuple[float, float, float, float, float]:  # fmt: skip
    """Count the first `runs` runs. `ratio` is η₀ / η₁, and `examples` gets each outcome's first.

    Returns the sums of p, q, p², q² and pq, for the conserved quantity at the start and the end.
    """
    units = len(v)
    sum_p = sum_q = sum_pp = sum_qq = sum_pq = 0.0
    for run in range(runs):
        outcome = judge(W[:, run], v[:, run])
        bins.outcomes[int(has_both_signs(v0[:, run])), outcome] += 1
        examples[outcome] = min(examples[outcome], run)
        if outcome == CONVERGED:
            bins.steps[last_wrong[run] // CHECK_EVERY + 1] += 1
            for k in range(units):
                p, q = _conserved(W0, v0, k, run, ratio), _conserved(W, v, k, run, ratio)
                sum_p, sum_q = sum_p + p, sum_q + q
                sum_pp, sum_qq, sum_pq = sum_pp + p * p, sum_qq + q * q, sum_pq + p * q
                bins.drift[_bin(q - p, len(bins.drift))] += 1
                bins.hidden[_bin(W[k, run], len(bins.hidden))] += 1
                bins.hidden[_bin(W[units + k, run], len(bins.hidden))] += 1
                bins.output[_bin(v[k, run], len(bins.output))] += 1
    return sum_p, sum_q, sum_pp, sum_qq, sum_pq


@inlined
def _conserved(W: Floats, v: Floats, k: int, run: int, ratio: float) -> float:
    """‖wₖ‖² − 2 (η₀ / η₁) vₖ², which small steps leave as it is."""
    a, b = W[k, run], W[len(v) + k, run]
    return a * a + b * b - 2 * ratio * v[k, run] * v[k, run]


@inlined
def _bin(value: float, bins: int) -> int:
    return int(min(abs(value) * (1 / BIN), bins - 1.0))
