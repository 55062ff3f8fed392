"""Fit a formula whose shape is settled, with parameters for each group, and test if they differ."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import fdtrc

from rosenblatt.adapters.adapter import Fit
from rosenblatt.adapters.columns import bars_or_weights
from rosenblatt.arrays import Booleans, Floats
from rosenblatt.formulas.given import FormulaRegressor
from rosenblatt.model.expression import Expression, Parameter, Variable, add, multiply, substitute
from rosenblatt.model.expression.nodes import parameters_of
from rosenblatt.model.rows import Rows
from rosenblatt.report.facts import Difference

_CLEARLY_LOWER = 0.999  # Two sums of squares that are nearer than this are one minimum.


@dataclass(frozen=True)
class Measurements:
    """Rows as features with these `names`, and how their errors count."""

    X: Floats
    y: Floats
    sigma: Floats | None
    weight: Floats | None
    names: tuple[str, ...]
    loss: str

    @classmethod
    def of(cls, fit: Fit, rows: Rows, loss: str) -> Self:
        X, names = fit.plain_features(rows), fit.encoder.names()
        return cls(X, rows.target, *bars_or_weights(rows), names, loss)

    def where(self, chosen: Booleans) -> Self:
        sigma = None if self.sigma is None else self.sigma[chosen]
        weight = None if self.weight is None else self.weight[chosen]
        return replace(self, X=self.X[chosen], y=self.y[chosen], sigma=sigma, weight=weight)

    def fit(self, shape: Expression, start: Mapping[str, float] | None = None) -> FormulaRegressor:
        """From a `start` it only descends. Without one it looks for the global minimum."""
        estimator = FormulaRegressor(shape, start).set_params(loss=self.loss)
        return estimator.fit(self.X, self.y, self.weight, self.sigma, names=self.names)


def values_of(estimator: FormulaRegressor) -> dict[str, float]:
    return {name: float(one.value) for name, one in estimator.parameters_.items()}


@dataclass(frozen=True)
class Grouped:
    """A `shape` whose parameters, but for the `shared` ones, have a value in each group."""

    shape: Expression
    flags: Mapping[str, str]
    """For each group, the name of its 0/1 feature. Without groups it is empty."""
    shared: Collection[str] = ()

    @property
    def separate(self) -> list[str]:
        return [
            name for name in parameters_of(self.shape) if self.flags and name not in self.shared
        ]

    @property
    def meanings(self) -> dict[str, tuple[str, str | None]]:
        """For each parameter of the `tree`: its name in the shape, and its group."""
        found: dict[str, tuple[str, str | None]] = {}
        for name in parameters_of(self.shape):
            if name in self.separate:
                found |= {_in_group(name, group): (name, group) for group in self.flags}
            else:
                found[name] = name, None
        return found

    @property
    def tree(self) -> Expression:
        def by_group(name: str) -> Expression:
            flags = self.flags.items()
            return add(*(multiply(Parameter(_in_group(name, g)), Variable(f)) for g, f in flags))

        return substitute(self.shape, {name: by_group(name) for name in self.separate})

    def fit(self, measured: Measurements) -> FormulaRegressor:
        """Fit all rows as one, then each group alone, and from those starts all together."""
        pooled = measured.fit(self.shape)
        if not self.separate:
            return pooled
        own_loss = replace(measured, loss=pooled.loss_)
        together = dict.fromkeys(self.flags, values_of(pooled))
        alone = {group: self._alone(own_loss, group, together[group]) for group in self.flags}
        return self._best_descent(measured, alone, together)

    def differences(self, measured: Measurements, full: FormulaRegressor) -> tuple[Difference, ...]:
        """Share each parameter in turn, then all, and ask if chance explains the larger errors."""
        if not self.separate:
            return ()
        measured, values = replace(measured, loss=full.loss_), values_of(full)
        squares, freedom = full.uncertainty_.squares, full.uncertainty_.degrees_of_freedom
        fitted: dict[str, dict[str, float]] = {group: {} for group in self.flags}
        for own_name, (name, own_group) in self.meanings.items():
            for group in self.flags if own_group is None else [own_group]:
                fitted[group][name] = values[own_name]
        together = dict.fromkeys(self.flags, values_of(measured.fit(self.shape)))
        found = []
        tests: dict[str | None, list[str]] = {name: [name] for name in self.separate}
        if len(tests) > 1:
            tests[None] = self.separate
        for tested, names in tests.items():
            narrower = replace(self, shared=(*self.shared, *names))
            shared = narrower._best_descent(measured, fitted, together).uncertainty_
            fewer = shared.degrees_of_freedom - freedom
            if fewer < 1 or freedom < 1 or not squares:
                found.append(Difference(tested, None, None))
                continue
            f = max(shared.squares - squares, 0) / fewer / (squares / freedom)
            found.append(Difference(tested, float(f), float(fdtrc(fewer, freedom, f))))
        return tuple(found)

    def _alone(
        self, measured: Measurements, group: str, pooled: dict[str, float]
    ) -> dict[str, float]:
        """The pooled values lead where they can, so that twin terms keep their names in all."""
        own = measured.where(measured.X[:, measured.names.index(self.flags[group])] == 1)
        fits = []
        for start in (pooled, None) if len(own.y) > len(pooled) else ():
            with suppress(ValueError):
                fits.append(own.fit(self.shape, start))
        return values_of(_lowest(fits)) if fits else pooled

    def _best_descent(
        self, measured: Measurements, *starts: Mapping[str, Mapping[str, float]]
    ) -> FormulaRegressor:
        """Each start has values for each group. A shared parameter begins at their median."""
        fits, tree = [], self.tree
        for values in starts:
            start = {
                own_name: float(np.median([one[name] for one in values.values()]))
                if group is None
                else values[group][name]
                for own_name, (name, group) in self.meanings.items()
            }
            with suppress(ValueError):  # The formula may be undefined at such a mixture.
                fits.append(measured.fit(tree, start))
                measured = replace(measured, loss=fits[0].loss_)  # Only like squares compare.
        return _lowest(fits) if fits else measured.fit(tree)


def _in_group(name: str, group: str) -> str:
    return f"{name}[{group}]"


def _lowest(fits: list[FormulaRegressor]) -> FormulaRegressor:
    """The first of those with the least squares."""
    least = min(fit.uncertainty_.squares for fit in fits)
    return next(fit for fit in fits if _CLEARLY_LOWER * fit.uncertainty_.squares <= least)
