"""The table with some units as further columns, and perhaps a function undone on the target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from math import inf, pi, remainder
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.formulas.search.fitting import FittedNetwork
from rosenblatt.formulas.search.functions.arguments import Argument
from rosenblatt.formulas.search.functions.laws import Law, Role
from rosenblatt.formulas.search.functions.plausible import is_imitation
from rosenblatt.formulas.search.functions.units import EXP, LEAST_TURN, SIN, Unit
from rosenblatt.formulas.search.readout import Inputs, read_out
from rosenblatt.formulas.search.sample import Sample, Summary
from rosenblatt.inference.naming import with_parameters
from rosenblatt.model.expression import (
    Call,
    Constant,
    Expression,
    Formula,
    Power,
    Product,
    Variable,
    columns_of,
    multiply,
    parse,
    power,
    substitute,
)
from rosenblatt.model.expression.centres import far_from_zero, round_number_near
from rosenblatt.model.expression.nodes import (
    centred,
    parameters_of,
    walk,
    with_children,
    with_parameters_renamed,
    with_values,
)
from rosenblatt.model.expression.simplify import arranged

_LARGEST = 1e250  # Of a unit's values, either way up.
_UNIT_ROUNDING = 1e-13  # A function magnifies the rounding of its argument.
_OF_AN_ANGLE = 2.5  # Nats for a sine or cosine with no rate and no phase.
_OF_A_POWER = 0.8  # Nats for an argument that is squared, or under a root.
_UNIT = "\0"  # Starts the name of a unit's column, which no real one has.


class Outer(NamedTuple):
    """y = function(network), for a target within `reach`. The network is fitted under `loss`."""

    function: str
    undo: Callable[[Floats], Floats]
    reach: tuple[float, float]
    loss: str
    cost: float


OUTERS = (
    Outer("exp", np.log, (0.0, inf), "squared", 3.0),
    Outer("log", np.exp, (-500.0, 500.0), "relative", 3.0),
    Outer("arcsin", np.sin, (-1.9, 1.9), "squared", 4.0),  # Noise takes it beyond ±π/2.
    Outer("arccos", np.cos, (-0.5, pi + 0.5), "squared", 4.0),
)


class Derived(NamedTuple):
    """A unit as a tree over the real columns, with its cost in nats."""

    tree: Expression
    cost: float


@dataclass(frozen=True, eq=False)
class View:
    """`bases` are the real rows under each loss. The real columns in `hidden` get no exponents."""

    bases: tuple[Sample, ...]
    names: tuple[str, ...]
    outer: Outer | None = None
    derived: tuple[Derived, ...] = ()
    roles: Mapping[str, Role] = field(default_factory=dict)
    hidden: frozenset[int] = frozenset()

    @property
    def trees(self) -> list[Expression]:
        """Of all the columns, the hidden ones too."""
        return [*map(Variable, self.names), *(one.tree for one in self.derived)]

    @cached_property
    def X(self) -> Floats:
        """Their values, shaped (columns, rows)."""
        return np.vstack([self.bases[0].X.T, *(self._values(one.tree) for one in self.derived)])

    @cached_property
    def y(self) -> Floats:
        return self.outer.undo(self.bases[0].y) if self.outer else self.bases[0].y

    @property
    def losses(self) -> tuple[str, ...]:
        return (self.outer.loss,) if self.outer else tuple(base.loss for base in self.bases)

    @property
    def is_angle(self) -> bool:
        """Whether the target is taken for one."""
        is_inverse = self.outer is not None and self.outer.function.startswith("arc")
        return is_inverse and np.ptp(self.bases[0].y) > LEAST_TURN

    @cached_property
    def shown(self) -> list[int]:
        return [j for j in range(len(self.X)) if j not in self.hidden]

    @property
    def is_sound(self) -> bool:
        """Whether each new column is finite and varies, and none is an imitation."""
        new = np.vstack([self.X[len(self.names) :], self.y])
        sizes = np.abs(new).max(axis=1)
        varies = np.ptp(new, axis=1) > 1e-9 * sizes
        if any(is_imitation(one.tree, self._values) for one in self.derived):
            return False
        return bool((varies & (sizes < _LARGEST) & (sizes > 1 / _LARGEST)).all())

    @cached_property
    def sample(self) -> Sample:
        X, base = self.X[self.shown].T, self.bases[0]
        rounding = max(base.summary.rounding, _UNIT_ROUNDING)
        return Sample(X, self.y, base.weight, Summary.of(X, self.y, rounding))

    def with_unit(self, unit: Unit, hiding: bool) -> "View":
        """If `hiding`, the argument's columns appear only inside the unit, as an angle does."""
        argument, columns, shift = unit.argument, self.trees, 0.0
        is_one_column = len(argument.factors) == 1 == len(argument.columns) and argument.is_plain
        if is_one_column and unit.kind in (EXP, SIN) and unit.power == 1:
            [j] = argument.columns
            low, high = self.X[j].min(keepdims=True), self.X[j].max(keepdims=True)
            if j < len(self.names) and far_from_zero(low, high)[0]:  # exp(k·year) would overflow.
                centre = round_number_near(low[0], high[0])
                columns[j], shift = centred(self.names[j], centre), unit.rate * centre
        rate, phase, ratio = self._new_names("w" if unit.kind is SIN else "k", "phi", "r")
        u = argument.tree(columns, ratio)
        numbers = {"k": unit.rate, "phi": remainder(unit.phase + shift, 2 * pi)}
        tree = with_values(parse(unit.kind.text, ["u"]), numbers)
        tree = with_parameters_renamed(
            substitute(tree, {"u": Variable(_UNIT)}), {"k": rate, "phi": phase}
        )
        cost = unit.kind.cost + argument.cost(len(self.X))
        if abs(unit.power) != 1:
            cost += _OF_A_POWER
        new = [Derived(substitute(tree, {_UNIT: _raised(u, unit.power)}), cost)]
        if argument.pair and argument.factors and unit.kind is SIN:  # As in sin(u)/u.
            new.append(Derived(u, 0.0))
        return replace(
            self,
            derived=(*self.derived, *new),
            roles={**self.roles, rate: Role.RATE, phase: Role.PHASE, ratio: Role.RATE},
            hidden=self.hidden | argument.columns if hiding else self.hidden,
        )

    def with_angles(
        self, angles: Sequence[Argument], waves: Sequence[str] = ("sin", "cos")
    ) -> "View":
        """With the sine and cosine of each, and without the columns that they are made of."""
        new = [
            Derived(Call(wave, angle.tree(self.trees, "")), _OF_AN_ANGLE + angle.cost(len(self.X)))
            for angle in angles
            for wave in waves
        ]
        hidden = self.hidden.union(*(angle.columns for angle in angles))
        return replace(self, derived=(*self.derived, *new), hidden=hidden)

    def with_numbers(self, values: Mapping[str, float]) -> "View":
        derived = [
            one._replace(tree=with_values(one.tree, parameters_of(one.tree) | dict(values)))
            for one in self.derived
        ]
        return replace(self, derived=tuple(derived))

    def law_of(self, fit: FittedNetwork) -> Law:
        """A network on this view as a formula in the real columns, with every number refitted."""
        own = [*self.names, *(f"{_UNIT}{i}" for i in range(len(self.derived)))]
        names = tuple(own[j] for j in self.shown)
        formula, exponents = read_out(
            fit, Inputs(names, np.arange(len(names)), np.zeros(len(names)))
        )
        tree = arranged(formula.expression, names, keep_terms=bool(exponents))

        cost, units = fit.score - fit.misfit, {}
        for name, one in zip(own[len(self.names) :], self.derived, strict=True):
            if name in columns_of(tree):
                tree, units[name] = _with_power_taken_in(tree, name, one.tree)
                cost += one.cost
        tree = substitute(with_parameters(tree, [*self.names, *self.roles], tied=True), units)
        inner = {name: self.roles[name] for name in parameters_of(tree) if name in self.roles}
        base = next((one for one in self.bases if one.loss == fit.sample.loss), self.bases[0])
        if self.outer:
            if len(numbers := parameters_of(tree)) == len(inner) + 1:  # The scale is a rate.
                inner = dict.fromkeys(numbers, Role.RATE) | inner
            tree, cost = Call(self.outer.function, tree), cost + self.outer.cost
            laws = (Law(tree, one, self.names, cost, inner).fitted() for one in self.bases)
            law = min(laws, key=lambda law: law.misfit)
        else:
            law = Law(tree, base, self.names, cost, inner).fitted()
        if not law.exact and is_imitation(law.tree, self._values):
            return replace(law, error=inf)
        # The network's numbers were charged by its own errors. Smaller ones narrow each further.
        narrowing = (len(law.values) - len(inner)) * law.gained / len(base)
        return replace(law, cost=cost + narrowing) if narrowing > 0 else law

    def _values(self, tree: Expression) -> Floats:
        return Formula(self.names, tree).evaluate(self.bases[0].X)

    def _new_names(self, *stems: str) -> Iterator[str]:
        for stem in stems:
            tried = (f"{stem}{n}" if n > 1 else stem for n in count(1))
            yield next(name for name in tried if name not in self.roles and name not in self.names)


def _raised(u: Expression, exponent: float) -> Expression:
    """(a/b)² as a²/b², where that cannot lose a sign."""
    if isinstance(u, Product) and exponent % 1 == 0:
        return multiply(*(power(factor, exponent) for factor in u.factors))
    return power(u, exponent)


def _with_power_taken_in(
    tree: Expression, name: str, unit: Expression
) -> tuple[Expression, Expression]:
    """exp(k·u)^e is exp(e·k·u), where the rows cannot tell k from e. So the first e becomes ±1."""
    if not (isinstance(unit, Call) and unit.function == "exp"):
        return tree, unit
    first = 1.0
    for part in walk(tree):
        match part:
            case Power(Variable(own), Constant(e)) if own == name:
                first = abs(e)
                break
            case Variable(own) if own == name:
                break

    def rebased(node: Expression) -> Expression:
        match node:
            case Power(Variable(own), Constant(e)) if own == name:
                return power(Variable(name), e / first)
            case Variable(own) if own == name:
                return power(node, 1 / first)
        return with_children(node, rebased)

    values = parameters_of(unit)
    rate = next(iter(values))
    return rebased(tree), with_values(unit, values | {rate: first * values[rate]})
