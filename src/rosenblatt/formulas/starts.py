"""Draw starting values that put each part of a formula at the scale of the data.

In exp(−k·t), k·t should change by about 1 over the rows. In Km + conc, Km should be like conc. So
the tree is walked from the top, each node with a size to aim at, and a parameter takes the value
that meets the aim. Nothing depends on the units of the columns.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.inference.problem import Problem
from rosenblatt.inference.projection import HIGH, LOW
from rosenblatt.model.expression import (
    Call,
    Column,
    Constant,
    Expression,
    Parameter,
    Power,
    Product,
    Sum,
    add,
    columns_of,
    evaluate,
    multiply,
    substitute,
)
from rosenblatt.model.expression.walking import parameters_of

_ROWS = 12  # They stand for all: enough for the range and the spacing of a column.
_MOSTLY_POSITIVE = 0.7  # People write a formula so that its parameters are positive.
_WAVES = "sin", "cos", "tan"
_MOST_CYCLES = 200
# Powers of ten: of an argument's change over the rows, of an exponent, and of a ratio of terms.
_ARGUMENT, _EXPONENT, _RATIO = (-1.3, 2.0), (-0.8, 0.9), (-2.0, 2.0)


class _Aim(NamedTuple):
    """A `size` for each draw. It is that of the node's `change` over the rows, or of its value."""

    size: Floats
    change: bool = False


def draw_starts(problem: Problem, count: int, random: np.random.Generator) -> Floats:
    """Shaped (count, parameters), and within the bounds."""
    program = problem.program
    order = np.argsort(problem.X[:, 0] if program.columns else problem.y, kind="stable")
    rows = order[np.linspace(0, len(order) - 1, _ROWS).round().astype(int)]
    columns = dict(zip(program.columns, problem.X[rows].T, strict=True))
    inputs = len(np.unique(problem.X[:, :1])) if len(columns) == 1 else len(problem) / 2
    drawer = _Drawer(columns, count, min(inputs / 2, _MOST_CYCLES), random)
    with np.errstate(all="ignore"):
        drawer.assign(program.expression, _Aim(drawer.somewhere(np.abs(problem.y[rows]))))
    starts = np.column_stack([drawer.values[name] for name in program.parameters])
    starts = np.where(np.isfinite(starts), starts, 1.0)
    return _within(starts, problem.limits[LOW], problem.limits[HIGH], random)


def _within(starts: Floats, low: Floats, high: Floats, random: np.random.Generator) -> Floats:
    """A draw outside its bounds gives way to its mirror image, or to any value between them."""
    with np.errstate(invalid="ignore"):
        between = low + random.random(starts.shape) * (high - low)
    beyond = np.where(np.isfinite(low), low + np.abs(starts), high - np.abs(starts))
    for other in -starts, between, beyond:
        starts = np.where((low <= starts) & (starts <= high), starts, other)
    return starts


class _Drawer:
    def __init__(
        self, columns: dict[str, Floats], count: int, cycles: float, random: np.random.Generator
    ) -> None:
        self.columns, self.count, self.most_cycles, self.random = columns, count, cycles, random
        self.values: dict[str, Floats] = {}

    def assign(self, node: Expression, aim: _Aim) -> None:
        """Give values to the node's parameters that have none yet."""
        if self._is_known(node):
            return
        match node:
            case Parameter(name):
                self.values[name] = aim.size * self._signs()
            case Sum(terms):
                self._assign_sum(terms, aim)
            case Product(factors):
                self._assign_product(factors, aim)
            case Power(base, exponent) if columns_of(exponent) and not columns_of(base):
                self._assign_growth(base, exponent)
            case Power(base, exponent):
                self.assign(exponent, _Aim(self._between(_EXPONENT)))
                root = 1 / self._on_rows(exponent).mean(axis=1)
                self.assign(base, _Aim(aim.size**root, aim.change))
            case Call("abs", argument):
                self.assign(argument, aim)
            case Call(function, argument) if function in _WAVES:
                # Half of the draws favour slow waves, and half cover the fast ones evenly.
                slow = self._between((-1.5, np.log10(self.most_cycles + 1)))
                fast = self.most_cycles * self.random.random(self.count)
                self.assign(argument, _Aim(2 * np.pi * self._either(slow, fast), change=True))
            case Call(_, argument):
                self.assign(argument, _Aim(self._between(_ARGUMENT), change=True))

    def somewhere(self, values: Floats) -> Floats:
        """For each draw, a value between those of two neighbouring rows."""
        values = np.broadcast_to(values, (self.count, _ROWS))
        draws, place = np.arange(self.count), self.random.uniform(0, _ROWS - 1, self.count)
        left = place.astype(int)
        return values[draws, left] + (place - left) * (
            values[draws, left + 1] - values[draws, left]
        )

    def _assign_sum(self, terms: tuple[Expression, ...], aim: _Aim) -> None:
        """Each term is made to compete with the earlier ones. Those with no column come last."""
        done = [term for term in terms if self._is_known(term)]
        waiting = [term for term in terms if not self._is_known(term)]
        for term in sorted(waiting, key=lambda term: not columns_of(term)):
            if not done or (aim.change and columns_of(term)):
                self.assign(term, aim)
            elif columns_of(term):
                rival = np.abs(self.somewhere(self._on_rows(add(*done))))
                self.assign(term, _Aim(rival * self._between(_RATIO)))
            else:
                self._assign_offset(term, add(*done), aim)
            done.append(term)

    def _assign_offset(self, term: Expression, others: Expression, aim: _Aim) -> None:
        """It may cancel the others on some row, as a centre does, or be anything of their size."""
        rival = self.somewhere(self._on_rows(others))
        unknown = [name for name in parameters_of(term) if name not in self.values]
        size = np.abs(rival) * self._either(np.ones(self.count), self._between(_RATIO))
        self.assign(term, _Aim(size))
        if unknown and columns_of(others):
            cancels = self._on_rows(term)[:, 0] * rival < 0
            is_centre = (size == np.abs(rival)) & (
                self.random.random(self.count) < _MOSTLY_POSITIVE
            )
            self.values[unknown[-1]] *= np.where(is_centre & ~cancels, -1, 1)

    def _assign_product(self, factors: tuple[Expression, ...], aim: _Aim) -> None:
        """Factors that have a scale of their own go first. The last one meets the aim."""
        *first, last = sorted((f for f in factors if not self._is_known(f)), key=_freedom)
        for factor in first:
            self.assign(factor, _Aim(self._between((-1, 1))))
        if self._is_known(last):
            return
        others = self._on_rows(multiply(*(factor for factor in factors if factor is not last)))
        others = np.where(np.isfinite(others), others, np.nan)
        size = np.abs(self.somewhere(others))
        if aim.change and not columns_of(last):
            change = np.fmax.reduce(others, axis=1) - np.fmin.reduce(others, axis=1)
            # A column that spans decades may matter on its small rows alone.
            by_change = self.random.random(self.count) < _MOSTLY_POSITIVE
            size = np.where((change > 0) & by_change, change, size)
        self.assign(last, _Aim(aim.size / size, aim.change))

    def _assign_growth(self, base: Expression, exponent: Expression) -> None:
        """bᵗ is exp(t · log b)."""
        self.assign(exponent, _Aim(self._between(_ARGUMENT), change=True))
        rate = self._between(_ARGUMENT) / np.ptp(self._on_rows(exponent), axis=1)
        self.assign(base, _Aim(np.exp(rate * self.random.choice([-1, 1], self.count))))

    def _is_known(self, node: Expression) -> bool:
        return parameters_of(node).keys() <= self.values.keys()

    def _on_rows(self, node: Expression) -> Floats:
        """Shaped (draws, rows)."""
        names = parameters_of(node)
        table = self.columns | {name: self.values[name][:, None] for name in names}
        tree = substitute(node, {name: Column(name) for name in names})
        return evaluate(tree, table, (self.count, _ROWS))

    def _between(self, powers_of_ten: tuple[float, float]) -> Floats:
        return 10 ** self.random.uniform(*powers_of_ten, self.count)

    def _either(self, one: Floats, other: Floats) -> Floats:
        return np.where(self.random.random(self.count) < 0.5, one, other)

    def _signs(self) -> Floats:
        return np.where(self.random.random(self.count) < _MOSTLY_POSITIVE, 1.0, -1.0)


def _freedom(factor: Expression) -> int:
    """How freely a factor can take any size: a function or a sum with a known term cannot."""
    match factor:
        case Parameter():
            return 3
        case Power(base, Constant()):
            return _freedom(base)
        case Power(base, _):
            return min(_freedom(base), 2) if parameters_of(base) else 0
        case Sum(terms):
            return 2 if all(map(parameters_of, terms)) else 1
        case Product(factors):
            return max(map(_freedom, factors))
    return 0
