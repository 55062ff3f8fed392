"""A tree with parameters, as the operations that `rules.program` runs."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import inf, log, pi
from typing import Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.inference import backpropagation as rule
from rosenblatt.model.expression import (
    Call,
    Centred,
    Column,
    Constant,
    Expression,
    Parameter,
    Power,
    Product,
    Sum,
    WeightedSum,
    add,
    columns_of,
    multiply,
    power,
)
from rosenblatt.model.expression.nodes import ONE, split_fraction
from rosenblatt.model.expression.walking import children, parameters_of

MAX_PARAMETERS = 200

_FUNCTIONS = {"exp": rule.EXP, "log": rule.LOG, "sin": rule.SIN, "cos": rule.COS}
_LARGEST_MULTIPLIED = 16  # A higher power goes through the logarithm.


@dataclass(frozen=True, eq=False)
class Program:
    """`numbers` has the `parameters`' values as the tree holds them, and then its constants."""

    expression: Expression
    columns: tuple[str, ...]
    parameters: tuple[str, ...]
    code: Integers
    numbers: Floats
    limits: Floats
    """As `rules.projection` takes them, with no bounds."""

    @classmethod
    def of(cls, expression: Expression) -> Self:
        parameters = parameters_of(expression)
        writer = _Writer(columns_of(expression), parameters)
        writer.write(expression)
        linear = _linear_parameters(expression, [*parameters])
        limits = np.array([(-inf, inf, name not in linear) for name in parameters]).reshape(-1, 3)
        code, numbers = np.array(writer.code), np.array(writer.numbers)
        return cls(expression, writer.columns, (*parameters,), code, numbers, limits.T.copy())

    def with_values(self, expression: Expression, values: Floats) -> Self:
        """For the same tree with these values in it."""
        numbers = np.concatenate([values, self.numbers[len(values) :]])
        return replace(self, expression=expression, numbers=numbers)

    @property
    def values(self) -> Floats:
        return self.numbers[: len(self.parameters)]


class _Writer:
    def __init__(self, columns: tuple[str, ...], parameters: dict[str, float]) -> None:
        self.columns, self.numbers = columns, [*parameters.values()]
        self.column_places = {name: j for j, name in enumerate(columns)}
        self.parameter_places = {name: p for p, name in enumerate(parameters)}
        self.code: list[tuple[int, int, int, int]] = []

    def write(self, node: Expression) -> int:
        """Add a node's operations, and return the place of the last."""
        match node:
            case Column(name):
                return self._add(rule.COLUMN, self.column_places[name], 0, varies=False)
            case Parameter(name):
                return self._add(rule.NUMBER, self.parameter_places[name], 0, varies=True)
            case Constant(value):
                self.numbers.append(value)
                return self._add(rule.NUMBER, len(self.numbers) - 1, 0, varies=False)
            case Centred() | WeightedSum():
                return self.write(node.spelt_out())
            case Sum(terms):
                return self._chain(rule.ADD, self.write(terms[0]), terms[1:])
            case Product(factors):
                above, below = split_fraction(factors)
                first, *others = above or [ONE]
                return self._chain(
                    rule.DIVIDE, self._chain(rule.MULTIPLY, self.write(first), others), below
                )
            case Power(base, Constant(exponent)):
                return self._power(base, exponent)
            case Power(base, exponent):
                return self._chain(rule.POWER, self.write(base), [exponent])
            case Call(function, argument):
                return self._call(function, argument)
        raise ValueError(f"A formula to fit cannot hold a {type(node).__name__}.")

    def _power(self, base: Expression, exponent: float) -> int:
        if exponent < 0:
            return self._chain(rule.DIVIDE, self.write(ONE), [power(base, -exponent)])
        if exponent == 0.5:
            return self._apply(rule.SQRT, base)
        if exponent % 1 == 0 and 2 <= exponent <= _LARGEST_MULTIPLIED:
            return self._apply(rule.WHOLE_POWER, base, int(exponent))
        if exponent % 1 == 0:  # The base may be negative.
            even = self._chain(
                rule.POWER, self.write(Call("abs", base)), [Constant(exponent - exponent % 2)]
            )
            return self._chain(rule.MULTIPLY, even, [base] if exponent % 2 else [])
        return self._chain(rule.POWER, self.write(base), [Constant(exponent)])

    def _call(self, function: str, u: Expression) -> int:
        if function in _FUNCTIONS:
            return self._apply(_FUNCTIONS[function], u)
        if function in rule.RARE_ONES:
            return self._apply(rule.RARE, u, rule.RARE_ONES.index(function))
        in_other_terms = {
            "log10": multiply(1 / log(10), Call("log", u)),
            "arccos": add(pi / 2, multiply(-1, Call("arcsin", u))),
            "cosh": multiply(0.5, add(Call("exp", u), Call("exp", multiply(-1, u)))),
        }
        return self.write(in_other_terms[function])

    def _apply(self, operation: int, argument: Expression, detail: int = 0) -> int:
        a = self.write(argument)
        return self._add(operation, a, detail, varies=self.code[a][3])

    def _chain(self, operation: int, a: int, others: Collection[Expression]) -> int:
        for other in others:
            b = self.write(other)
            a = self._add(operation, a, b, varies=self.code[a][3] | self.code[b][3])
        return a

    def _add(self, operation: int, a: int, b: int, varies: int) -> int:
        self.code.append((operation, a, b, int(varies)))
        return len(self.code) - 1


def _linear_parameters(expression: Expression, names: list[str]) -> set[str]:
    """Many in which the formula is linear, all at once. In a·b·x either is, but not both."""
    alone = [name for name in names if _degree(expression, {name}) == 1]
    if _degree(expression, set(alone)) <= 1:
        return set(alone)

    def greedy(order: list[str]) -> set[str]:
        chosen: set[str] = set()
        for name in order:
            if _degree(expression, chosen | {name}) == 1:
                chosen.add(name)
        return chosen

    return max(greedy(alone), greedy(alone[::-1]), key=len)


def _degree(node: Expression, names: set[str]) -> float:
    """As a polynomial in these parameters, or infinity if it is none."""
    if isinstance(node, Parameter):
        return node.name in names
    degrees = [_degree(child, names) for child in children(node)]
    if isinstance(node, Sum):
        return max(degrees)
    if isinstance(node, Product):
        return sum(degrees)
    return inf if any(degrees) else 0
