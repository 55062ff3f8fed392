"""A formula with parameters, fitted to a sample and scored as a network is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from math import inf, log, pi

import numpy as np

from rosenblatt.arrays import ROOT_OF_TINY, Floats
from rosenblatt.formulas.minimum import FULLY, global_minimum
from rosenblatt.formulas.search import simplicity
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.formulas.search.snapping import PRECISE_IN_ONE_COLUMN, standard_errors_allowed
from rosenblatt.inference.problem import Problem
from rosenblatt.inference.program import Program
from rosenblatt.inference.verdicts.residuals import span
from rosenblatt.inference.verdicts.verdict import Verdict, judge_formula
from rosenblatt.model.expression import (
    Call,
    Constant,
    Expression,
    Formula,
    Parameter,
    Power,
    Product,
    substitute,
)
from rosenblatt.model.expression.nodes import walk, with_values
from rosenblatt.model.expression.text import PI_MULTIPLES, is_sum

_STEPS = 100
_TERM_ROUNDING = 1e-15  # Of each part of a formula: a few last digits.
_NEARLY_EXACT = 1e8  # Times an exact fit's variance. Beyond it, no cancelling is an excuse.
_LEAST_ERROR = 1e-11  # Of an inner number. Rounding moves it further than its standard error says.
# Whoever measures a curve picks a range that shows its bends, so they are known within this ratio.
_RATIO_IN_A_CURVE = 1.0
_FULL_LEVERAGE = 1 - 1e-6
_OPTIONS_TRIED = 2  # For one number.


class Role(Enum):
    """What an inner number does, which sets the simple values that it may take."""

    RATE = "rate"
    PHASE = "phase"
    CENTRE = "centre"
    EXPONENT = "exponent"
    OTHER = "other"


# For each role, the simple values and their costs in nats, and the cost of staying free.
_RATES = {1.0: 0.7, 2.0: 2.2, 0.5: 2.2, 3.0: 3.5, 4.0: 4.0, 1.5: 4.5, 5.0: 5.0, 10.0: 5.0}
_RATES |= {1 / rate: cost + 0.5 for rate, cost in _RATES.items() if 1 / rate not in _RATES}
_RATES |= {
    rate: 3.0 if max(top, under) <= 2 else 5.0 for rate, (top, under, _) in PI_MULTIPLES.items()
}
SIMPLE: dict[Role, dict[float, float]] = {
    Role.RATE: _RATES | {-rate: cost for rate, cost in _RATES.items()},
    Role.PHASE: {turn * pi / 2: 0.3 for turn in range(-4, 5)},
    Role.CENTRE: {0.0: 1.0},
    Role.EXPONENT: {
        float(e): float(cost)
        for e, cost in zip(simplicity.EXPONENTS, simplicity.EXPONENT_COSTS, strict=True)
        if e
    },
    Role.OTHER: {},
}
_FREE = {Role.RATE: 1.5, Role.PHASE: 1.5, Role.CENTRE: 0.5, Role.EXPONENT: 1.5, Role.OTHER: 0.0}


@dataclass(frozen=True, eq=False)
class Law:
    """`cost` is in nats. It covers the shape, and each number but the `inner` ones."""

    tree: Expression
    sample: Sample
    names: tuple[str, ...]
    cost: float
    inner: Mapping[str, Role] = field(default_factory=dict)
    error: float = inf
    gained: float = 0.0
    """The nats of misfit that its last descent saved."""
    fixed: Mapping[str, float] = field(default_factory=dict)
    """The inner numbers that were snapped."""

    @cached_property
    def program(self) -> Program:
        return Program.of(self._behind_link(self.tree))

    @cached_property
    def problem(self) -> Problem:
        """In the units of a network's residuals, so that the two have one measure."""
        sample, program = self.sample, self.program
        rows, size = sample.padded_rows, sample.summary.target_size
        X = sample.X[:, [self.names.index(name) for name in program.columns]]
        y, weight = rows.target[: len(sample)], rows.root_weight[: len(sample)]
        if rows.link_scale:
            return Problem(program, X, y, weight, program.limits)
        return Problem(program, X, sample.y, weight / size, program.limits)

    @property
    def values(self) -> dict[str, float]:
        return dict(zip(self.program.parameters, self.program.values.tolist(), strict=True))

    @property
    def spare(self) -> int:
        return len(self.sample) - len(self.program.parameters)

    @property
    def is_curve(self) -> bool:
        return len(self.program.columns) == 1

    @property
    def is_network(self) -> bool:
        """Whether the plain search could find it: it has no function, nor a sum's fitted power."""
        for part in walk(self.tree):
            match part:
                case Call(function) if function not in ("abs", "sign"):
                    return False
                case Power(base, Parameter()) if is_sum(base):
                    return False
        return True

    def values_of(self, part: Expression) -> Floats:
        """On the sample's rows."""
        return Formula(self.names, part).evaluate(self.sample.X)

    def fitted(self, steps: int = _STEPS) -> "Law":
        """At the nearest minimum."""
        [values], [error] = self.problem.fit(self.program.values[None], steps, FULLY)
        before = np.sum(self.problem.linearised(self.program.values)[-1] ** 2)
        least = self.sample.rounding_variance * len(self.sample)
        gained = len(self.sample) / 2 * np.log((before + least) / (error + least))
        return self._with(values, error, float(gained))

    def searched(self, effort: float) -> "Law":
        """At the global minimum. The parameters that have values start from them."""
        given = {p: v for p, v in enumerate(self.program.values.tolist()) if not np.isnan(v)}
        guide = problem = self.problem
        if scale := self.sample.family.floor:  # Nothing is linear behind the link.
            program, y = Program.of(self.tree), self.sample.y
            weight = problem.root_weight / np.hypot(y, scale)
            guide = Problem(program, problem.X, y, weight, program.limits)
        fit = global_minimum(problem, given, effort, guide)
        return self._with(fit.values, fit.deviance)

    def on(self, sample: Sample) -> "Law":
        """Refitted to other rows, or under another loss. More rows narrow each number further."""
        others = len(self.program.parameters) - len(self.inner)
        narrowing = others * log(len(sample) / len(self.sample)) / 2
        return replace(self, sample=sample, cost=self.cost + narrowing).fitted()

    @cached_property
    def exact(self) -> bool:
        if self.spare < 1:
            return False
        variance, allowed = self.error / self.spare, self.sample.rounding_variance
        if allowed < variance < _NEARLY_EXACT * allowed:
            allowed += np.mean((_TERM_ROUNDING * self.problem.gross(self.program.values)) ** 2)
        return bool(variance <= allowed)

    @property
    def variance(self) -> float:
        least = self.sample.rounding_variance
        return least if self.exact else max(self.error / max(self.spare, 1), least)

    @cached_property
    def misfit(self) -> float:
        if self.spare < 1 or not self.error < inf:
            return inf
        return (len(self.sample) * log(self.variance) + self.spare) / 2

    @cached_property
    def score(self) -> float:
        """As for a network: each inner number costs the log of how much the data narrows it."""
        if self.misfit == inf or not self.inner:
            return self.misfit + self.cost
        widths = np.diagonal(np.linalg.qr(self._spread[:, self._inner_places]).R)
        narrowing = -float(np.log(np.abs(widths)).sum())
        # A rate has a unit. With one column it is seldom simple, so it is no surprise if it is not.
        roles = [role for role in self.inner.values() if role is not Role.RATE or not self.is_curve]
        score = self.misfit + self.cost + narrowing + sum(_FREE[role] for role in roles)
        return score if abs(score) < inf else inf

    @property
    def explained(self) -> float:
        """R², under the sample's loss."""
        rows, n = self.sample.padded_rows, len(self.sample)
        target, weight = rows.target[:n], rows.root_weight[:n]
        total = np.sum((weight * (target - np.average(target, weights=weight**2))) ** 2)
        return float(1 - self.error / total)

    @property
    def leaves_only_noise(self) -> bool:
        formula, sample = Formula(self.names, self.tree), self.sample
        fitted = formula.evaluate(sample.X)
        if self.score == inf or not np.isfinite(fitted).all():
            return False
        reason = judge_formula(
            formula, sample.X, sample.y, fitted, weight=sample.weight, family=sample.family
        )
        return reason.verdict is Verdict.FITS

    @property
    def memorises_a_row(self) -> bool:
        """Whether some number serves one row alone, as a narrow spike at an outlier does."""
        slopes = self._slopes[self._slopes.any(axis=1)].T
        if not np.isfinite(slopes).all():
            return True
        leverages = np.sum(span(slopes) ** 2, axis=1) if slopes.size else np.zeros(1)
        return bool(leverages.max() > _FULL_LEVERAGE)

    def snapped(self) -> "Law":
        """Fix inner numbers at simple values, one at a time, while the score improves."""
        law = self
        while law.score < inf:
            trials = (law._with_fixed(*option) for option in law._options())
            better = next((trial for trial in trials if trial.score < law.score), None)
            if better is None:
                return law
            law = better
        return law

    def errors(self) -> dict[str, float]:
        """The standard error of each parameter."""
        errors = np.linalg.norm(self._spread, axis=0) * self._ranges
        return dict(zip(self.program.parameters, errors.tolist(), strict=True))

    def _behind_link(self, tree: Expression) -> Expression:
        scale = self.sample.family.floor
        return Call("arcsinh", Product((Constant(1 / scale), tree))) if scale else tree

    def _with(self, values: Floats, error: float, gained: float = 0.0) -> "Law":
        tree = with_values(self.tree, dict(zip(self.program.parameters, values, strict=True)))
        law = replace(self, tree=tree, error=float(error), gained=gained)
        vars(law)["program"] = self.program.with_values(self._behind_link(tree), values)
        return law

    def _with_fixed(self, name: str, value: float, cost: float) -> "Law":
        inner = {other: role for other, role in self.inner.items() if other != name}
        tree = substitute(self.tree, {name: Constant(value)})
        return replace(
            self, tree=tree, cost=self.cost + cost, inner=inner, fixed={**self.fixed, name: value}
        ).fitted()

    def _options(self) -> Iterator[tuple[str, float, float]]:
        """The simple values that are within reach, the likeliest first."""
        errors = self.errors()
        limit, found = standard_errors_allowed(self.spare), []
        for name, role in self.inner.items():
            value, error = self.values[name], max(errors[name], _LEAST_ERROR)
            if role is Role.RATE and self.is_curve and error > PRECISE_IN_ONE_COLUMN * abs(value):
                continue
            odds = sorted(
                (cost + ((value - simple) / error) ** 2 / 2, simple, cost)
                for simple, cost in SIMPLE[role].items()
                if abs(value - simple) < limit * error
            )
            found += [(odd, name, simple, cost) for odd, simple, cost in odds[:_OPTIONS_TRIED]]
        return ((name, simple, cost) for _, name, simple, cost in sorted(found))

    @cached_property
    def _inner_places(self) -> list[int]:
        return [self.program.parameters.index(name) for name in self.inner]

    @cached_property
    def _slopes(self) -> Floats:
        return self.problem.linearised(self.program.values)[:-1]

    @cached_property
    def _ranges(self) -> Floats:
        """How widely each parameter was believed to range, before the data.

        That is by a ratio about its value, or so far as to change the curve by the target's spread.
        """
        rows, n = self.sample.padded_rows, len(self.sample)
        spread = np.std(rows.target[:n]) * np.mean(rows.root_weight[:n])
        by_effect = spread / (np.hypot.reduce(self._slopes, axis=1) / np.sqrt(n) + ROOT_OF_TINY)
        ratio = _RATIO_IN_A_CURVE if self.is_curve else simplicity.RATIO_RANGE
        ranges = np.maximum(ratio * np.abs(self.program.values), by_effect)
        for p, role in zip(self._inner_places, self.inner.values(), strict=True):
            if role is Role.PHASE:
                ranges[p] = pi
            elif role is Role.CENTRE and self.program.columns:
                ranges[p] = max(np.ptp(self.problem.X[:, 0]), by_effect[p])
        return ranges

    @cached_property
    def _spread(self) -> Floats:
        """S, for which SᵀS is the parameters' covariance in units of their prior ranges."""
        J = self._slopes * (self._ranges / np.sqrt(self.variance))[:, None]
        if not np.isfinite(J).all():
            return np.zeros((len(J), len(J)))
        _, lengths, axes = np.linalg.svd(J.T, full_matrices=False)
        return axes / np.hypot(lengths, 1)[:, None]
