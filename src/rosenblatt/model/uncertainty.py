"""How sure a formula's numbers are, and the intervals that follow. It needs no rows.

    variance of the curve at x = j(x)ᵀ · covariance · j(x)

j is the formula's Jacobian: its derivative by each parameter. An interval holds the values whose
residual from the curve, under the fit's `Family`, is within Student's t standard deviations.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from rosenblatt.arrays import TINY, Booleans, Floats, ReadOnlyArrays, read_only
from rosenblatt.layout import Printed, print_grid, section
from rosenblatt.model.expression import Expression, Formula, Parameter, evaluate
from rosenblatt.model.expression.evaluation import slope_by_child
from rosenblatt.model.expression.nodes import children, parameters_of, with_parameters_renamed
from rosenblatt.model.expression.text import quoted
from rosenblatt.model.family import SQUARED, Family
from rosenblatt.model.fields import Saved
from rosenblatt.wording import interval_text, with_error

LEVEL = 0.95
INVOLVED = 1e-5
"""A parameter's least part in a direction that the rows leave open."""
_IN_STEP = 0.999  # Parameters that are so correlated, and unsure of their signs, are one.
_ROWS_AT_ONCE = 8192
_NAME = re.compile(r"`(?:[^`\\]|\\.)*`|\w+")


@dataclass(frozen=True)
class Estimate:
    """A fitted number, its standard error, and the ends of its 95% confidence interval."""

    value: float
    error: float
    low: float
    high: float

    def __getitem__(self, field: str) -> float:
        return float(vars(self)[field])


class Estimates(Printed, dict[str, Estimate]):
    """By the parameters' names. They show as a table, each rounded to its error."""

    def _print(self) -> None:
        rows = [
            [f"{name} = {with_error(one.value, one.error)}",
             interval_text(one.low, one.high, one.error)]
            for name, one in self.items()
        ]  # fmt: skip
        section("Parameters", "± one standard error" if rows else "none were fitted", first=True)
        print_grid(["", ""], *rows)


class Snapped(NamedTuple):
    """A simple `value` that the search chose, and what the rows give if it is left `free`."""

    what: str
    value: float
    free: Estimate


class Noise(NamedTuple):
    """On a row with no weight or bar, a residual has the standard deviation size · |f|^growth."""

    size: float
    growth: float = 0.0
    link_scale: float = 0.0
    """Above 0 only in a file of format 2, which may have been fitted to asinh(y / link_scale)."""


@dataclass(frozen=True, eq=False)
class Uncertainty(ReadOnlyArrays):
    """`formula` has its fitted numbers as parameters, which are in the order of reading."""

    formula: Formula
    spread: Floats
    """The covariance is spread · spreadᵀ, in the directions that the rows determine."""
    open_directions: Floats
    """As columns: those in which the parameters can move and leave the rows' values alone."""
    bounds: Floats
    degrees_of_freedom: Annotated[int, Saved("spare")]
    squares: float
    """The weighted deviance, in the target's units. With error bars, it is χ²."""
    is_noise_known: bool
    """Whether the standard errors rest on error bars alone."""
    noise: Noise
    family: Family = SQUARED
    noise_at_unit_weight: float | None = None
    """If the rows had weights: a residual's standard deviation where the weight is 1."""
    noise_over_bars: float | None = None
    """If the rows had error bars: √(χ² / degrees of freedom)."""
    is_never_negative: bool = False
    """Whether intervals stop at 0, as the target did, under a variance that falls toward it."""
    rivals: tuple[tuple[float, "Uncertainty"], ...] = ()
    """Other formulas that a search found, each with the probability that it is the right one."""
    _snapped: tuple[tuple[str, float, float, float, float, float], ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        count, determined = len(self._values), self.spread.shape[-1]
        shapes = self.spread.shape, self.open_directions.shape, self.bounds.shape
        if shapes != ((count, determined), (count, count - determined), (2, count)):
            raise ValueError("the errors do not fit the formula's parameters")

    @property
    def covariance(self) -> Floats:
        """Infinite for a parameter that the rows do not determine."""
        with np.errstate(all="ignore"):
            covariance = self.spread @ self.spread.T
        covariance[self._is_open] = covariance[:, self._is_open] = np.inf
        return read_only(np.where(np.isnan(covariance), np.inf, covariance))

    @property
    def parameters(self) -> dict[str, Estimate]:
        spread = np.where(np.isnan(self.spread), np.inf, self.spread)
        errors = np.where(self._is_open, np.inf, np.hypot.reduce(spread, axis=1, initial=0))
        found, quantile = Estimates(), self._quantile(LEVEL)
        for (name, value), error, low, high in zip(
            self._values.items(), errors.tolist(), *self.bounds.tolist(), strict=True
        ):
            reach = quantile * error
            found[name] = Estimate(value, error, max(value - reach, low), min(value + reach, high))
        return found

    @cached_property
    def inseparable(self) -> tuple[tuple[str, ...], ...]:
        """Groups of parameters that the data cannot tell apart. One alone has no effect at all."""
        from scipy.sparse.csgraph import connected_components  # Slow to import.

        names = np.array([*self._values], object)
        moves = (self.open_directions != 0).astype(float)
        is_unsure = np.array([abs(one.value) < one.error for one in self.parameters.values()], bool)
        with np.errstate(all="ignore"):
            axes = self.spread / np.hypot.reduce(self.spread, axis=1, initial=0, keepdims=True)
            in_step = (np.abs(axes @ axes.T) > _IN_STEP) & is_unsure & is_unsure[:, None]
        _, labels = connected_components(in_step | (moves @ moves.T > 0))
        groups = (labels == label for label in dict.fromkeys(labels.tolist()))
        return tuple(
            tuple(names[one]) for one in groups if one.sum() > 1 or self._is_open[one].any()
        )

    @property
    def snapped(self) -> tuple[Snapped, ...]:
        return tuple(Snapped(what, value, Estimate(*free)) for what, value, *free in self._snapped)

    def with_snapped(self, snapped: Iterable[Snapped]) -> Self:
        flat: Any = tuple((what, value, *astuple(free)) for what, value, free in snapped)
        return replace(self, _snapped=flat)

    def interval(
        self, X: Floats, level: float = LEVEL, kind: str = "prediction", sigma: Any = None,
        weight: Any = None,
    ) -> tuple[Floats, Floats]:  # fmt: skip
        """(low, high) for a new measurement on each row, or for the curve itself.

        `sigma` and `weight` are those of the new measurements, in the units that they had in
        training. Where one is missing, or not above 0, the row is like those in training.
        """
        if kind not in ("prediction", "confidence"):
            raise ValueError(f'kind must be "prediction" or "confidence", not {kind!r}.')
        if not 0 < level < 1:
            raise ValueError(f"The level must be between 0 and 1, such as 0.95, not {level!r}.")
        with np.errstate(all="ignore"):
            f, error = self._curve(X)
            variance = error**2 * (1 - sum(belief for belief, _ in self.rivals))
            for belief, rival in self.rivals:  # The law of total variance, about the winner.
                other, own = rival._curve(X)
                added = own**2 + self._scatter.residuals(other, f) ** 2
                variance += belief * np.where(np.isfinite(added), added, error**2)
            if kind == "prediction":
                variance += self._noise_on(f, sigma, weight) ** 2
            reach = self._quantile(level) * np.sqrt(variance)
            low, high = self._scatter.targets(np.array([-reach, reach]), f)
        if self.is_never_negative:  # A formula that itself goes below 0 stays within its interval.
            low = np.where(f < 0, low, np.maximum(low, 0))
        return low, high

    def renamed(self, names: Iterable[str], target: str | None = None) -> Self:
        """With other names for the columns. A parameter named like a column gets an underscore."""
        names = tuple(names)
        clashes = {one: f"{one}_" for one in self._values if one in (*names, target)}
        tree = with_parameters_renamed(self.formula.expression, clashes)
        formula = replace(self.formula, expression=tree)
        rivals = tuple((belief, rival.renamed(names, target)) for belief, rival in self.rivals)
        words = dict(zip(map(quoted, formula.names), map(quoted, names), strict=True))
        return replace(self, formula=formula.renamed(names), rivals=rivals).with_snapped(
            one._replace(what=_NAME.sub(lambda found: words.get(found[0], found[0]), one.what))
            for one in self.snapped
        )

    @cached_property
    def _values(self) -> dict[str, float]:
        return parameters_of(self.formula.expression)

    @property
    def _is_open(self) -> Booleans:
        return np.asarray(self.open_directions.any(axis=1))

    @property
    def _scatter(self) -> Family:
        return _Arcsinh(floor=self.noise.link_scale) if self.noise.link_scale else self.family

    def _quantile(self, level: float) -> float:
        """Few rows cannot show that error bars are too small, so they never narrow an interval."""
        from scipy.special import ndtri, stdtrit  # Slow to import.

        share = (1 + level) / 2
        t = float(stdtrit(self.degrees_of_freedom, share)) if self.degrees_of_freedom else np.inf
        if not self.is_noise_known:
            return t
        return max(float(ndtri(share)), t * self.noise_over_bars if self.noise_over_bars else 0.0)

    def _noise_on(self, f: Floats, sigma: Any, weight: Any) -> Floats:
        """The standard deviation of each new measurement's residual."""
        noise = self.noise.size * np.abs(f) ** self.noise.growth
        at_unit_weight = self.noise_at_unit_weight or noise
        if sigma is not None:
            stretch = 1.0 if self.is_noise_known else self.noise_over_bars or 1.0
            bars = stretch * np.asarray(sigma, float) / self._scatter.deviation(f)
            noise = np.where(bars > 0, bars, noise)
            at_unit_weight = np.where(bars > 0, bars, at_unit_weight)
        if weight is not None:
            weight = np.asarray(weight, float)
            noise = np.where(weight > 0, at_unit_weight / np.sqrt(weight), noise)
        return noise

    def _curve(self, X: Floats) -> tuple[Floats, Floats]:
        """Its values, and their standard errors in the units of a residual."""
        formula, f, error = self.formula, self.formula.evaluate(X), np.empty(len(X))
        places = {name: p for p, name in enumerate(self._values)}
        for first in range(0, len(X), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            table = {formula.names[j]: X[rows, j] for j in formula.used}
            J = np.zeros((len(f[rows]), len(places)), order="F")
            by_f = 1 / self._scatter.deviation(f[rows])
            for name, derivative in _backpropagated(formula.expression, by_f, table):
                J[:, places[name]] += derivative
            error[rows] = np.hypot.reduce(J @ self.spread, axis=1, initial=0)
            # A row may depend on what the training rows left open.
            moved, gross = J @ self.open_directions, abs(J) @ abs(self.open_directions)
            error[rows][(np.abs(moved) > 100 * INVOLVED * gross + TINY).any(axis=1)] = np.inf
        return f, np.where(np.isnan(error) & np.isfinite(f), np.inf, error)


def _backpropagated(
    node: Expression, by_node: Floats, table: Mapping[str, Floats]
) -> Iterator[tuple[str, Floats]]:
    """The derivative by each parameter, once for each place in which it stands."""
    if isinstance(node, Parameter):
        # 0·∞, as for the derivative of 0ᵇ by b, comes of a row that the parameter cannot move.
        yield node.name, np.where(np.isfinite(by_node), by_node, 0.0)
    for place, child in enumerate(children(node)):
        if parameters_of(child):
            link = evaluate(slope_by_child(node, place), table, len(by_node))
            yield from _backpropagated(child, by_node * link, table)


class _Arcsinh(Family):
    """The scatter that format 2 called relative. Its files keep their intervals."""

    def deviation(self, mean: Floats) -> Floats:
        return np.hypot(mean, self.floor)

    def residuals(self, y: Floats, mean: Floats) -> Floats:
        return np.arcsinh(y / self.floor) - np.arcsinh(mean / self.floor)

    def targets(self, residuals: Floats, mean: Floats) -> Floats:
        return self.floor * np.sinh(np.arcsinh(mean / self.floor) + residuals)
