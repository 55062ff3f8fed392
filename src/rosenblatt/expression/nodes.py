"""The nodes of an expression, and how to build and walk one.

There is no node for minus or for division: a − b is a + (−1)·b, and a / b is a · b⁻¹.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import nan
from typing import TypeAlias

import numpy as np

FUNCTIONS = {
    "abs": np.abs,
    "sign": np.sign,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "arcsin": np.arcsin,
    "arccos": np.arccos,
    "arctan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "arcsinh": np.arcsinh,
    "arccosh": np.arccosh,
    "arctanh": np.arctanh,
}


@dataclass(frozen=True, slots=True)
class Constant:
    value: float


@dataclass(frozen=True, slots=True)
class Parameter:
    """A number with a name. Its `value` is NaN until it has been fitted."""

    name: str
    value: float = nan


@dataclass(frozen=True, slots=True)
class Column:
    """A column of numbers. A date counts the days since 1970."""

    name: str


@dataclass(frozen=True, slots=True)
class Sum:
    terms: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class Product:
    factors: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class Power:
    base: "Expression"
    exponent: "Expression"


@dataclass(frozen=True, slots=True)
class Call:
    """One of the `FUNCTIONS`, by its name."""

    function: str
    argument: "Expression"

    def __post_init__(self) -> None:
        if self.function not in FUNCTIONS:
            raise ValueError(f"There is no function {self.function!r}.")


@dataclass(frozen=True, slots=True)
class WeightedSum:
    """Σ weight · column + intercept, in one node however many columns there are."""

    columns: tuple[str, ...]
    weights: tuple[float, ...]
    intercept: float = 0.0

    def __post_init__(self) -> None:
        _check_lengths(self.columns, self.weights)

    def spelt_out(self) -> "Expression":
        """The same as a `Sum`, without the columns that have no weight."""
        pairs = zip(self.weights, self.columns, strict=True)
        return add(*(multiply(weight, Column(name)) for weight, name in pairs), self.intercept)


@dataclass(frozen=True, slots=True)
class Filled:
    """A column of numbers, with `fill` where a cell is missing."""

    column: str
    fill: float


@dataclass(frozen=True, slots=True)
class Lookup:
    """The score of a category's value, or `default` for any other. A missing value is ""."""

    column: str
    values: tuple[str, ...]
    scores: tuple[float, ...]
    default: float = 0.0

    def __post_init__(self) -> None:
        _check_lengths(self.values, self.scores)


@dataclass(frozen=True, slots=True)
class Words:
    """The sum of the scores of the distinct words in a cell of text."""

    column: str
    words: tuple[str, ...]
    scores: tuple[float, ...]

    def __post_init__(self) -> None:
        _check_lengths(self.words, self.scores)


Expression: TypeAlias = (
    Constant | Parameter | Column | Sum | Product | Power | Call
    | WeightedSum | Filled | Lookup | Words
)  # fmt: skip

ZERO, ONE = Constant(0.0), Constant(1.0)


def _check_lengths(names: tuple[str, ...], numbers: tuple[float, ...]) -> None:
    if len(names) != len(numbers):
        raise ValueError(f"There are {len(numbers)} numbers for {len(names)} names.")


def node(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else Constant(float(value))


def add(*terms: Expression | float) -> Expression:
    """The sum of the terms that are not zero. Their order is kept, and so is a sum among them."""
    kept = tuple(term for term in map(node, terms) if term != ZERO)
    if all(isinstance(term, Constant) for term in kept):
        return Constant(float(sum(term.value for term in kept if isinstance(term, Constant))))
    return Sum(kept) if len(kept) > 1 else kept[0]


def multiply(*factors: Expression | float) -> Expression:
    """One flat product, with all its constants gathered into the first factor."""
    coefficient = 1.0
    others: list[Expression] = []
    for factor in map(node, factors):
        for part in factor.factors if isinstance(factor, Product) else (factor,):
            if isinstance(part, Constant):
                coefficient *= part.value
            else:
                others.append(part)
    if not coefficient or not others:
        return Constant(coefficient)
    if coefficient != 1:
        others.insert(0, Constant(coefficient))
    return Product(tuple(others)) if len(others) > 1 else others[0]


def power(base: Expression | float, exponent: Expression | float) -> Expression:
    base, exponent = node(base), node(exponent)
    match base, exponent:
        case _, Constant(0):
            return ONE
        case _, Constant(1):
            return base
        case Constant(value), Constant(by):
            with np.errstate(all="ignore"):
                return Constant(float(np.float_power(value, by)))
        # Only a whole exponent passes through: (x²)^½ is not x.
        case Power(inner, first), Constant(by) if float(by).is_integer():
            return power(inner, multiply(by, first))
        case Product(factors), Constant(-1):
            return multiply(*(power(factor, -1) for factor in factors))
    return Power(base, exponent)


def split_coefficient(expression: Expression) -> tuple[float, tuple[Expression, ...]]:
    """A term as a number and the factors that it multiplies."""
    match expression:
        case Constant(value):
            return value, ()
        case Product((Constant(value), *others)):
            return value, tuple(others)
        case Product(factors):
            return 1.0, factors
    return 1.0, (expression,)


def split_fraction(factors: tuple[Expression, ...]) -> tuple[list[Expression], list[Expression]]:
    """The factors above the line, and those below it with their exponents turned round."""
    above, below = [], []
    for factor in factors:
        match factor:
            case Power(base, Constant(exponent)) if exponent < 0:
                below.append(power(base, -exponent))
            case _:
                above.append(factor)
    return above, below


def children(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case Sum(parts) | Product(parts):
            return parts
        case Power(base, exponent):
            return base, exponent
        case Call(_, argument):
            return (argument,)
    return ()


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node, in the order of reading."""
    yield expression
    for child in children(expression):
        yield from walk(child)


def with_children(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """The same node over changed children."""
    match expression:
        case Sum(terms):
            return add(*map(change, terms))
        case Product(factors):
            return multiply(*map(change, factors))
        case Power(base, exponent):
            return power(change(base), change(exponent))
        case Call(function, argument):
            return Call(function, change(argument))
    return expression


def substitute(expression: Expression, replacements: Mapping[str, Expression]) -> Expression:
    """Put other expressions in the place of columns or parameters, by their names."""
    match expression:
        case Column(name) | Parameter(name):
            return replacements.get(name, expression)
        case WeightedSum(columns) if not replacements.keys().isdisjoint(columns):
            return substitute(expression.spelt_out(), replacements)
    return with_children(expression, lambda child: substitute(child, replacements))


def renamed(expression: Expression, new_names: Mapping[str, str]) -> Expression:
    """The same tree over columns with other names. `new_names` has every column of the tree."""
    match expression:
        case Column(name):
            return Column(new_names[name])
        case WeightedSum(columns):
            return replace(expression, columns=tuple(new_names[name] for name in columns))
        case Filled(column) | Lookup(column) | Words(column):
            return replace(expression, column=new_names[column])
    return with_children(expression, lambda child: renamed(child, new_names))


def terms_of(expression: Expression) -> tuple[Expression, ...]:
    """What it is the sum of. Zero has no terms, and anything else that is no sum has one."""
    match expression:
        case Sum(terms):
            return tuple(inner for term in terms for inner in terms_of(term))
        case WeightedSum():
            return terms_of(expression.spelt_out())
    return () if expression == ZERO else (expression,)


def columns_of(expression: Expression) -> tuple[str, ...]:
    """The columns that it depends on, in the order of reading."""
    found: list[str] = []
    for part in walk(expression):
        match part:
            case Column(name) | Filled(name) | Lookup(name) | Words(name):
                found.append(name)
            case WeightedSum(columns, weights):
                found += [name for name, weight in zip(columns, weights, strict=True) if weight]
    return tuple(dict.fromkeys(found))
