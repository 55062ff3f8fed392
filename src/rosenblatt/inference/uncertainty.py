"""Standard errors and intervals, from the formula's slopes J at its fitted numbers.

    covariance = s² (J Jᵀ)⁻¹        variance of the curve at x = j(x)ᵀ · covariance · j(x)

s² is the residuals' variance. With error bars it is 1, unless they are clearly too small.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc, stdtrit

from rosenblatt.arrays import TINY, Booleans, Floats, Integers
from rosenblatt.inference.naming import with_parameters
from rosenblatt.inference.problem import Problem
from rosenblatt.inference.program import MAX_PARAMETERS, Program
from rosenblatt.inference.projection import HIGH, LOW
from rosenblatt.layout import Printed, print_grid, section
from rosenblatt.model.expression import Formula, terms_of
from rosenblatt.model.expression.text import quoted
from rosenblatt.model.expression.walking import parameters_of, with_parameters_renamed
from rosenblatt.wording import interval_text, with_error

LEVEL = 0.95
_DEPENDENT = 1e-10  # Slopes that differ by a smaller share differ only by rounding.
_INVOLVED = 1e-5  # A parameter's least part in a direction that the rows leave open.
_IN_STEP = 0.999  # Parameters that are so correlated, and unsure of their signs, are one.
_TOO_SMALL = 0.01  # A χ² that is less likely shows the error bars to be too small.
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
        print_grid([["", ""], *rows])


class Snapped(NamedTuple):
    """A simple `value` that the search chose, and what the rows give if it is left `free`."""

    what: str
    value: float
    free: Estimate


class Noise(NamedTuple):
    """The standard deviation of a new measurement is size · |f|^growth, or relative with a link."""

    size: float
    growth: float = 0.0
    link_scale: float = 0.0


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`formula` has its fitted numbers as parameters, which are in the order of reading."""

    formula: Formula
    spread: Floats
    """The covariance is spread · spreadᵀ, in the directions that the rows determine."""
    open_directions: Floats
    """As columns: those in which the parameters can move and leave the rows' values alone."""
    bounds: Floats
    spare: int
    """The degrees of freedom."""
    squares: float
    """The sum of the squared, weighted residuals. With error bars, it is χ²."""
    is_noise_known: bool
    noise: Noise
    snapped: tuple[Snapped, ...] = ()
    rivals: tuple[tuple[float, "Uncertainty"], ...] = ()
    """Other formulas that a search found, each with the probability that it is the right one."""

    @classmethod
    def of(cls, problem: Problem, values: Floats, formula: Formula, sigma: Floats | None) -> Self:
        """`formula` is the problem's, with these values. With `sigma`, the weights are 1 / σ²."""
        R = problem.root_of_gram(values)
        sizes = np.hypot.reduce(R[:, :-1], axis=0)
        sizes[sizes == 0] = 1
        _, lengths, axes = np.linalg.svd(R[:-1, :-1] / sizes)
        is_real = lengths > _DEPENDENT * lengths.max(initial=0)
        spare, length = len(problem) - int(is_real.sum()), float(np.hypot.reduce(R[:, -1]))
        is_known = sigma is not None and not (spare and chdtrc(spare, length**2) < _TOO_SMALL)
        s = 1.0
        if not is_known:
            s = length / np.sqrt(spare) if spare else np.inf

        unit = problem.unit
        noise = Noise(s * unit, link_scale=problem.link_scale)
        if sigma is not None:
            noise = _noise_like(s * sigma, problem.y)
        with np.errstate(invalid="ignore"):
            spread = s * axes[is_real].T / lengths[is_real] / sizes[:, None]
        open_directions = np.where(np.abs(axes) > _INVOLVED, axes, 0)[~is_real].T / sizes[:, None]
        squares = (length * unit) ** 2
        bounds = problem.limits[[LOW, HIGH]]
        return cls(formula, spread, open_directions, bounds, spare, squares, is_known, noise)

    @classmethod
    def of_formula(
        cls, formula: Formula, X: Floats, y: Floats, sigma: Floats | None = None,
        relative: bool = False, weight: Floats | None = None,
    ) -> Self | None:  # fmt: skip
        """For any formula that was fitted to these rows, unless it has too many numbers."""
        if len(terms_of(formula.expression)) > MAX_PARAMETERS:
            return None
        tree = with_parameters(formula.expression, formula.names)
        if len(parameters_of(tree)) > MAX_PARAMETERS:
            return None
        named, program = replace(formula, expression=tree, on_table=None), Program.of(tree)
        problem = Problem.of(program, formula.names, X, y, weight, sigma, relative)
        return cls.of(problem, program.values, named, sigma)

    def clustered(self, X: Floats, y: Floats, weight: Floats | None, groups: Integers) -> Self:
        """For rows whose errors are alike within `groups`, numbered from 0: the sandwich estimate.

        Each group pulls on the parameters by (J Jᵀ)⁻¹ J r, summed over its own rows. Their
        covariance is the sum of the pulls' squares, times G / (G − 1) for G groups.
        """
        program, relative = Program.of(self.formula.expression), bool(self.noise.link_scale)
        problem = Problem.of(program, self.formula.names, X, y, weight, None, relative)
        count, directions = int(groups.max()) + 1, self.spread.shape[1]
        gram, sums = np.zeros((directions, directions)), np.zeros((count, directions))
        for rows in problem.blocks():
            linearised = problem.take(rows).linearised(program.values)
            slopes, residuals = linearised[:-1].T @ self.spread, linearised[-1]
            gram += slopes.T @ slopes
            np.add.at(sums, groups[rows], slopes * residuals[:, None])
        pulls = sums @ np.linalg.pinv(gram) * np.sqrt(count / (count - 1))
        _, lengths, axes = np.linalg.svd(pulls, full_matrices=False)
        return replace(self, spread=self.spread @ axes.T * lengths, spare=count - 1)

    @cached_property
    def covariance(self) -> Floats:
        """Infinite for a parameter that the rows do not determine."""
        with np.errstate(all="ignore"):
            covariance = self.spread @ self.spread.T
        covariance[self._is_open] = covariance[:, self._is_open] = np.inf
        return np.where(np.isnan(covariance), np.inf, covariance)

    @cached_property
    def parameters(self) -> dict[str, Estimate]:
        values = parameters_of(self.formula.expression)
        errors = np.hypot.reduce(
            np.where(np.isnan(self.spread), np.inf, self.spread), axis=1, initial=0
        )
        errors[self._is_open] = np.inf
        found = Estimates()
        for (name, value), error, low, high in zip(
            values.items(), errors, *self.bounds, strict=True
        ):
            reach = self._quantile(LEVEL) * error
            ends = float(max(value - reach, low)), float(min(value + reach, high))
            found[name] = Estimate(value, float(error), *ends)
        return found

    @cached_property
    def inseparable(self) -> tuple[tuple[str, ...], ...]:
        """Groups of parameters that the data cannot tell apart. One alone has no effect at all."""
        names = np.array([*self.parameters], object)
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

    def interval(
        self, X: Floats, level: float = LEVEL, kind: str = "prediction", sigma: Any = None
    ) -> tuple[Floats, Floats]:
        """For a new measurement, whose error bar may be given, or for the curve itself."""
        if kind not in ("prediction", "confidence"):
            raise ValueError(f'kind must be "prediction" or "confidence", not {kind!r}.')
        if not 0 < level < 1:
            raise ValueError(f"The level must be between 0 and 1, such as 0.95, not {level!r}.")
        with np.errstate(all="ignore"):
            f, deviation = self._curve(X)
            centre, (size, growth, scale) = self._linked(f), self.noise
            variance = deviation**2 * (1 - sum(belief for belief, _ in self.rivals))
            for belief, rival in self.rivals:  # The law of total variance, about the winner.
                other, own = rival._curve(X)
                added = own**2 + (self._linked(other) - centre) ** 2
                variance += belief * np.where(np.isfinite(added), added, deviation**2)
            if kind == "prediction":
                usual = size * np.abs(f) ** growth
                if sigma is not None:
                    given = np.asarray(sigma, float) / (np.hypot(f, scale) if scale else 1)
                    usual = np.where(given > 0, given, usual)
                variance = variance + usual**2
            reach = self._quantile(level) * np.sqrt(variance)
            low, high = centre - reach, centre + reach
            return (scale * np.sinh(low), scale * np.sinh(high)) if scale else (low, high)

    def renamed(self, names: Iterable[str], target: str | None = None) -> Self:
        """With other names for the columns. A parameter named like a column gets an underscore."""
        names = tuple(names)
        taken = {*names, target}
        values = parameters_of(self.formula.expression)
        tree = with_parameters_renamed(
            self.formula.expression, {one: f"{one}_" for one in values if one in taken}
        )
        formula = replace(self.formula, expression=tree)
        rivals = tuple((belief, rival.renamed(names, target)) for belief, rival in self.rivals)
        words = dict(zip(map(quoted, formula.names), map(quoted, names), strict=True))
        snapped = tuple(
            one._replace(what=_NAME.sub(lambda found: words.get(found[0], found[0]), one.what))
            for one in self.snapped
        )
        return replace(self, formula=formula.renamed(names), snapped=snapped, rivals=rivals)

    def to_saved(self) -> dict[str, Any]:
        return {
            "formula": self.formula.to_dict(),
            "spread": self.spread,
            "open_directions": self.open_directions,
            "bounds": self.bounds,
            "spare": self.spare,
            "squares": float(self.squares),
            "is_noise_known": bool(self.is_noise_known),
            "noise": list(map(float, self.noise)),
            "snapped": [[what, value, *astuple(free)] for what, value, free in self.snapped],
            "rivals": [[belief, rival.to_saved()] for belief, rival in self.rivals],
        }

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        formula = Formula.from_dict(saved["formula"])
        arrays = [
            np.asarray(saved[name], float) for name in ("spread", "open_directions", "bounds")
        ]
        count = len(parameters_of(formula.expression))
        widths = arrays[0].shape[-1], arrays[1].shape[-1]
        shapes = [(count, widths[0]), (count, count - widths[0]), (2, count)]
        if [array.shape for array in arrays] != shapes:
            raise ValueError("the errors do not fit the formula's parameters")
        return cls(
            formula, arrays[0], arrays[1], arrays[2], int(saved["spare"]), float(saved["squares"]),
            bool(saved["is_noise_known"]), Noise(*saved["noise"]),
            tuple(Snapped(what, value, Estimate(*free)) for what, value, *free in saved["snapped"]),
            tuple((float(belief), cls.from_saved(one)) for belief, one in saved["rivals"]),
        )  # fmt: skip

    @property
    def _is_open(self) -> Booleans:
        return np.asarray(self.open_directions.any(axis=1))

    def _quantile(self, level: float) -> float:
        spare = np.inf if self.is_noise_known else self.spare
        return float(stdtrit(spare, (1 + level) / 2)) if spare else np.inf

    def _linked(self, f: Floats) -> Floats:
        return np.arcsinh(f / self.noise.link_scale) if self.noise.link_scale else f

    def _curve(self, X: Floats) -> tuple[Floats, Floats]:
        """Its values, and their standard errors behind the link."""
        program, f = Program.of(self.formula.expression), self.formula.evaluate(X)
        columns = [self.formula.places[name] for name in program.columns]
        problem = Problem(program, X[:, columns], f, 1.0, program.limits, self.noise.link_scale)
        deviation = np.empty(len(X))
        for rows in problem.blocks():
            slopes = problem.take(rows).linearised(program.values)[:-1].T
            deviation[rows] = np.hypot.reduce(slopes @ self.spread, axis=1, initial=0)
            # A row may depend on what the training rows left open.
            moved, gross = slopes @ self.open_directions, abs(slopes) @ abs(self.open_directions)
            deviation[rows][(np.abs(moved) > 100 * _INVOLVED * gross + TINY).any(axis=1)] = np.inf
        return f, np.where(np.isnan(deviation) & np.isfinite(f), np.inf, deviation)


def _noise_like(sigma: Floats, y: Floats) -> Noise:
    """Error bars often grow with the value: as its root for counts, or in proportion."""
    growth = 0.0
    if (y.min() > 0 or y.max() < 0) and y.min() < y.max():
        growth = float(np.clip(np.polyfit(np.log(np.abs(y)), np.log(sigma), 1)[0], 0, 1))
    sizes = sigma / np.abs(y) ** growth
    return Noise(float(np.hypot.reduce(sizes) / np.sqrt(len(sizes))), growth)
