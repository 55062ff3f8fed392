"""Rows as product units see them: the logs and signs of the columns, and one kind of error.

The search explores relative errors as differences of asinh(y / link_scale), which need no
reweighting. What it returns is fitted again under a `Family`, in `winner`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rosenblatt.arrays import TINY, Booleans, Floats, Integers
from rosenblatt.compiled.lines import padded
from rosenblatt.formulas.search.rule import (
    CENTRED,
    FLAG,
    LOG_OF_ZERO,
    POSITIVE,
    SIGNED,
    WITH_ZERO,
    Room,
    Table,
)
from rosenblatt.model.expression import Expression
from rosenblatt.model.expression.centres import far_from_zero, round_number_near
from rosenblatt.model.expression.nodes import centred
from rosenblatt.model.family import SQUARED, Family

ENOUGH_ROWS = 2000  # For a check that need not see every row.
_PROBES = 64
_BEYOND = 0.15  # Of the way from one row to another, but in the opposite direction.
_FAR = 10  # Widths of a column's range from zero. There all its powers are nearly in line.
_LARGEST_LOG = 150  # Of a product. Its fourth power does not overflow.
_LARGEST_TARGET = 1e70  # Over its unit. Its fourth power must not overflow.
# Errors are relative on every row of a target of one sign, if the link's scale is this share of its
# smallest value.
_BELOW_SMALLEST = 1e-3
_LARGEST_IN_LINK = 1e145  # The largest target over the link's scale. Its square must not overflow.


class Column(NamedTuple):
    """The search sees `sign · (x − origin)`, and its logs less their `centre`."""

    name: str
    place: int
    origin: float
    sign: float
    kind: int
    centre: float

    @classmethod
    def of(cls, name: str, place: int, x: Floats, origin: float | None = None) -> Self:
        x = x - (origin or 0.0)
        low, high, sizes = x.min(), x.max(), np.abs(x[x != 0])
        kind = SIGNED if low < 0 < high else WITH_ZERO if len(sizes) < len(x) else POSITIVE
        kind = FLAG if sizes.min() == sizes.max() else kind if origin is None else CENTRED
        sign = -1.0 if high <= 0 and kind <= WITH_ZERO else 1.0
        centre = np.log(sizes[evenly_spaced(len(sizes), ENOUGH_ROWS)]).mean()
        return cls(name, place, origin or 0.0, sign, kind, float(centre))

    @property
    def variable(self) -> Expression:
        return centred(self.name, self.origin)


def columns_of(
    X: Floats, names: tuple[str, ...], places: Integers, dates: Booleans
) -> list[Column]:
    """A date is taken from a round centre. Any other column that is far from zero is so as well."""
    columns = []
    for j in places.tolist():
        x = X[:, j]
        low, high = x.min(), x.max()
        if not dates[j]:
            columns.append(Column.of(names[j], j, x))
        if dates[j] or far_from_zero(low, high, _FAR):
            origin = 0.0 if low <= 0 <= high else round_number_near(float(low), float(high))
            columns.append(Column.of(names[j], j, x, origin))
    return columns


@dataclass(frozen=True, eq=False)
class Sample:
    """X and y as given, and `weight` with a mean of 1."""

    X: Floats
    y: Floats
    weight: Floats
    columns: list[Column]
    rounding: float  # Errors this small beside the target are only rounding.
    unit: float  # The search works on y divided by this.
    link_scale: float  # Relative errors turn absolute below so many units.
    loss: str = "squared"

    @classmethod
    def of(
        cls, X: Floats, y: Floats, weight: Floats, columns: list[Column], rounding: float
    ) -> Self:
        sizes = np.abs(y[y != 0])
        unit = float(max(np.median(sizes), sizes.max() / _LARGEST_TARGET))
        small = _BELOW_SMALLEST * sizes.min()
        if y.min() <= 0 <= y.max():
            small = Family.before_fitting(y, "relative").floor
        link_scale = float(max(small, sizes.max() / _LARGEST_IN_LINK) / unit)
        return cls(X, y, weight, columns, rounding, unit, link_scale)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Integers) -> "Sample":
        weight = self.weight[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weight=weight / weight.mean())

    @property
    def family(self) -> Family:
        """The one that is nearest to its loss."""
        return Family(2.0, self.link_scale * self.unit) if self.loss == "relative" else SQUARED

    @property
    def scaled_y(self) -> Floats:
        return self.y / self.unit

    @cached_property
    def crosses_zero(self) -> bool:
        return bool(self.y.min() < 0 < self.y.max())

    @cached_property
    def kinds(self) -> Integers:
        return np.array([one.kind for one in self.columns])

    @cached_property
    def values(self) -> Floats:
        """Shaped (columns, rows)."""
        return np.array([one.sign * (self.X[:, one.place] - one.origin) for one in self.columns])

    @property
    def logs(self) -> Floats:
        return self.table.lines[: len(self.columns), : len(self)]

    @property
    def signs(self) -> Floats:
        return self.table.lines[len(self.columns) :, : len(self)]

    def products(self, exponents: Floats) -> Floats:
        """Each row of exponents as a product of the columns, shaped (products, rows)."""
        logs = np.clip(exponents @ self.logs, -2 * _LARGEST_LOG, _LARGEST_LOG)
        values = np.exp(logs, out=logs)
        for j in np.flatnonzero(self.kinds >= SIGNED):
            values[exponents[:, j] % 2 == 1] *= self.signs[j]
        return values

    @cached_property
    def table(self) -> Table:
        target, weight, link_scale = self.scaled_y, np.sqrt(self.weight), 0.0
        size = float(self.weight @ target**2)
        if self.loss == "relative":
            link_scale = self.link_scale
            # Box and Cox's scaling, by a geometric mean, makes the two losses comparable.
            weight = weight * np.exp(np.log(np.hypot(target, link_scale)).mean())
            target, size = np.arcsinh(target / link_scale), float(weight @ weight)
        target, weight = padded_copy(np.array([target, weight]))
        weight[len(self) :] = 0
        lines, probes = self._lines(self.values), self._lines(self._probes())
        return Table(
            lines, probes, self._centres, self.kinds, target, weight, link_scale, len(self), size,
            self.rounding**2 * size + TINY,
        )  # fmt: skip

    @cached_property
    def spread(self) -> float:
        """The squared error of the best constant."""
        weight, target = self.table.weight**2, self.table.target
        return float(weight @ (target - np.average(target, weights=weight)) ** 2)

    def room(self, nodes: int, numbers: int) -> Room:
        """For networks of up to so many nodes and free numbers."""
        rows = max(len(self), _PROBES)
        lines = (padded(count, rows) for count in (nodes, nodes, nodes, nodes, numbers + 3))
        return Room._make([*lines, np.zeros(1)])

    @property
    def _centres(self) -> Floats:
        return np.array([one.centre for one in self.columns])

    def _lines(self, values: Floats) -> Floats:
        logs = np.where(values != 0, np.log(np.abs(values)) - self._centres[:, None], LOG_OF_ZERO)
        return padded_copy(np.vstack([logs, np.where(values < 0, -1.0, 1.0)]))

    def _probes(self) -> Floats:
        """Points between the rows, and just beyond those that have a column's extreme."""
        values, kinds = self.values, self.kinds[:, None]
        extremes = np.concatenate([values.argmin(axis=1), values.argmax(axis=1)])
        # The partners are taken by rank, so that the order of the rows does not matter.
        by_target = np.argsort(self.y[evenly_spaced(len(self), ENOUGH_ROWS)], kind="stable")
        first, second = by_target[
            np.random.default_rng(0).integers(len(by_target), size=(2, _PROBES))
        ]
        share = np.where(np.arange(_PROBES) < _PROBES // 4, 0.5, -_BEYOND)
        first[share < 0] = np.resize(extremes, (share < 0).sum())
        one, other = values[:, first], values[:, second]
        in_line = one + share * (other - one)
        in_logs = one * np.abs(other / one) ** share
        moved = np.where(kinds == WITH_ZERO, np.maximum(in_line, 0), in_line)
        moved = np.where((kinds == POSITIVE) & (in_logs > in_line) & (other > one), in_logs, moved)
        return np.where(kinds == FLAG, one, moved)


def evenly_spaced(rows: int, most: int) -> slice:
    """At most so many rows, from all through a table."""
    return slice(None, None, rows // most + 1)


def padded_copy(lines: Floats) -> Floats:
    """In whole vectors, as the compiled rules take it, filled out with the last row."""
    copy, rows = padded(*lines.shape), lines.shape[1]
    copy[:, :rows], copy[:, rows:] = lines, lines[:, -1:]
    return copy
