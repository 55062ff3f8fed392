"""Any formula as a list of operations, with the Jacobian of its residual by backpropagation.

One evaluator runs every list, so a new formula compiles nothing. Operation k is a row of `code`:
what to do, its two arguments, and whether it depends on a parameter. It fills line k of V, a block
of rows at a time. No result is used twice, so going backward each line of G is written once.

`data` has a line for each column, then the target, then the root of each row's weight. Copies of
the last row, with no weight, fill its last vector. `numbers` has the parameters, then constants.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_in_place, inlined
from rosenblatt.compiled.elementary import absolute, exp, if_below, log, sine, sqrt
from rosenblatt.compiled.lines import LANES, get, put
from rosenblatt.compiled.vectors import broadcast, fused
from rosenblatt.model.expression import (
    Call,
    Centred,
    Constant,
    Expression,
    Parameter,
    Power,
    Product,
    Sum,
    Variable,
    WeightedSum,
    add,
    columns_of,
    multiply,
    power,
)
from rosenblatt.model.expression.nodes import ONE, children, parameters_of, split_fraction

# The second argument of WHOLE_POWER is the exponent, and that of RARE a place in `RARE_ONES`.
COLUMN, NUMBER, ADD, MULTIPLY, DIVIDE, POWER = range(6)
WHOLE_POWER, SQRT, EXP, LOG, SIN, COS, RARE = range(6, 13)
RARE_ONES = (
    "abs", "sign", "tan", "arcsin", "arctan", "sinh", "tanh", "arcsinh", "arccosh", "arctanh",
)  # fmt: skip
# Below this, exp counts as 0 in a squared error. Processors are slow with its tiny square.
_NEGLIGIBLE = -340.0

MAX_PARAMETERS = 200

_FUNCTIONS = {"exp": EXP, "log": LOG, "sin": SIN, "cos": COS}
_LARGEST_MULTIPLIED = 16  # A higher power goes through the logarithm.


@compiled_in_place
def linearise(
    code: Integers, numbers: Floats, data: Floats, first: int, rows: int,
    V: Floats, G: Floats, J: Floats,
) -> None:  # fmt: skip
    """Fill J with the Jacobian of the residual, root_weight · (f − target), and last with that."""
    _forward(code, numbers, data, first, rows, V, G)
    last, P = len(code) - 1, len(J) - 1
    for i in range(0, rows, LANES):
        f, weight = get(V, last, i), get(data, len(data) - 1, first + i)
        put(J, P, i, weight * fused(get(data, len(data) - 2, first + i), -1.0, f))
        put(G, last, i, weight)
        for p in range(P):
            put(J, p, i, broadcast(J, 0.0))
    _backward(code, rows, V, G, J)


@inlined
def _forward(
    code: Integers, numbers: Floats, data: Floats, first: int, rows: int, V: Floats, G: Floats
) -> None:
    """An operation of one argument also leaves its slope in that argument's line of G."""
    for k in range(len(code)):
        operation, a, b = code[k, 0], code[k, 1], code[k, 2]
        if operation == RARE:
            for i in range(rows):
                V[k, i], G[a, i] = _rare(b, V[a, i])
            continue
        for i in range(0, rows, LANES):
            if operation == COLUMN:
                value = get(data, a, first + i)
            elif operation == NUMBER:
                value = broadcast(V, numbers[a])
            elif operation == ADD:
                value = get(V, a, i) + get(V, b, i)
            elif operation == MULTIPLY:
                value = get(V, a, i) * get(V, b, i)
            elif operation == DIVIDE:
                value = get(V, a, i) / get(V, b, i)
            elif operation == POWER:
                base, exponent = get(V, a, i), get(V, b, i)
                logarithm = _log(base)
                power = if_below(0.0, absolute(exponent), exponent * logarithm, exponent)
                value = _exp(power)
                put(G, a, i, exponent * value / base)
                put(G, b, i, value * logarithm)
            else:
                value, slope = _function(operation, b, get(V, a, i))
                put(G, a, i, slope)
            put(V, k, i, value)


@inlined
def _backward(code: Integers, rows: int, V: Floats, G: Floats, J: Floats) -> None:
    for k in range(len(code) - 1, -1, -1):
        operation, a, b = code[k, 0], code[k, 1], code[k, 2]
        for i in range(0, rows if code[k, 3] else 0, LANES):
            slope = get(G, k, i)
            if operation == NUMBER:
                # 0·∞, as for the slope of 0ᵇ by b, comes of a row that the parameter cannot move.
                put(J, a, i, get(J, a, i) + if_below(absolute(slope), np.inf, slope, 0.0))
            elif operation == ADD:
                put(G, a, i, slope)
                put(G, b, i, slope)
            elif operation == MULTIPLY:
                put(G, a, i, slope * get(V, b, i))
                put(G, b, i, slope * get(V, a, i))
            elif operation == DIVIDE:
                slope = slope / get(V, b, i)
                put(G, a, i, slope)
                put(G, b, i, slope * get(V, k, i) * -1.0)
            else:
                put(G, a, i, slope * get(G, a, i))
                if operation == POWER:
                    put(G, b, i, slope * get(G, b, i))


@inlined
def _function(operation: int, exponent: int, u: Any) -> tuple[Any, Any]:
    """The value and the slope."""
    if operation == WHOLE_POWER:
        lower = u
        for _ in range(exponent - 2):
            lower = lower * u
        return lower * u, lower * float(exponent)
    if operation == SQRT:
        return sqrt(u), 0.5 / sqrt(u)
    if operation == EXP:
        value = _exp(u)
        return value, value
    if operation == LOG:
        return _log(u), 1.0 / u
    sin, cos = sine(u, 0.0), sine(u, 0.5)
    return (sin, cos) if operation == SIN else (cos, sin * -1.0)


@inlined
def _exp(u: Any) -> Any:
    value = exp(if_below(u, _NEGLIGIBLE, 0.0, u))
    return if_below(u, _NEGLIGIBLE, 0.0, value)


@inlined
def _log(u: Any) -> Any:
    not_positive = if_below(u, 0.0, np.nan, u + -np.inf)
    return if_below(0.0, u, if_below(u, 1e308, log(u), np.inf), not_positive)


@inlined
def _rare(which: int, u: float) -> tuple[float, float]:
    """The value and the slope of one of `RARE_ONES`, which are not worth vectors."""
    sign = 1.0 if u > 0 else -1.0 if u < 0 else u
    if which == 0:
        return abs(u), sign
    if which == 1:
        return sign, 0.0
    if which == 2:
        return math.tan(u), 1 + math.tan(u) ** 2
    if which == 3:
        return math.asin(u), 1 / np.sqrt(1 - u * u)
    if which == 4:
        return math.atan(u), 1 / (1 + u * u)
    if which == 5:
        return math.sinh(u), math.cosh(u)
    if which == 6:
        return math.tanh(u), 1 - math.tanh(u) ** 2
    if which == 7:
        return math.asinh(u), 1 / np.sqrt(u * u + 1)
    if which == 8:
        return math.acosh(u), 1 / np.sqrt(u * u - 1)
    return math.atanh(u), 1 / (1 - u * u)


@dataclass(frozen=True, eq=False)
class Program:
    """`numbers` has the `parameters`' values as the tree holds them, and then its constants."""

    expression: Expression
    columns: tuple[str, ...]
    parameters: tuple[str, ...]
    code: Integers
    numbers: Floats
    limits: Floats
    """As `Problem` takes them, with no bounds."""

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
            case Variable(name):
                return self._add(COLUMN, self.column_places[name], 0, varies=False)
            case Parameter(name):
                return self._add(NUMBER, self.parameter_places[name], 0, varies=True)
            case Constant(value):
                self.numbers.append(value)
                return self._add(NUMBER, len(self.numbers) - 1, 0, varies=False)
            case Centred() | WeightedSum():
                return self.write(node.spelt_out())
            case Sum(terms):
                return self._chain(ADD, self.write(terms[0]), terms[1:])
            case Product(factors):
                above, below = split_fraction(factors)
                first, *others = above or [ONE]
                return self._chain(DIVIDE, self._chain(MULTIPLY, self.write(first), others), below)
            case Power(base, Constant(exponent)):
                return self._power(base, exponent)
            case Power(base, exponent):
                return self._chain(POWER, self.write(base), [exponent])
            case Call(function, argument):
                return self._call(function, argument)
        raise ValueError(f"A formula to fit cannot hold a {type(node).__name__}.")

    def _power(self, base: Expression, exponent: float) -> int:
        if exponent < 0:
            return self._chain(DIVIDE, self.write(ONE), [power(base, -exponent)])
        if exponent == 0.5:
            return self._apply(SQRT, base)
        if exponent % 1 == 0 and 2 <= exponent <= _LARGEST_MULTIPLIED:
            return self._apply(WHOLE_POWER, base, int(exponent))
        if exponent % 1 == 0:  # The base may be negative.
            even = self._chain(
                POWER, self.write(Call("abs", base)), [Constant(exponent - exponent % 2)]
            )
            return self._chain(MULTIPLY, even, [base] if exponent % 2 else [])
        return self._chain(POWER, self.write(base), [Constant(exponent)])

    def _call(self, function: str, u: Expression) -> int:
        if function in _FUNCTIONS:
            return self._apply(_FUNCTIONS[function], u)
        if function in RARE_ONES:
            return self._apply(RARE, u, RARE_ONES.index(function))
        in_other_terms = {
            "log10": multiply(1 / math.log(10), Call("log", u)),
            "arccos": add(math.pi / 2, multiply(-1, Call("arcsin", u))),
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
