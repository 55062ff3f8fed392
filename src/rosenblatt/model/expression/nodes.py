"""The nodes of an expression, and how to build, search and change a tree of them.

There is no node for minus or for division: a − b is a + (−1)·b, and a / b is a · b⁻¹.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf, isnan, nan, prod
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

    def __eq__(self, other: object) -> bool:
        """Two that are not fitted are equal, though NaN is not NaN."""
        return isinstance(other, Parameter) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[str, float | None]:
        return self.name, None if isnan(self.value) else self.value


@dataclass(frozen=True, slots=True)
class Variable:
    """A column of numbers. A date counts the days since 1970."""

    name: str


@dataclass(frozen=True, slots=True)
class Centred:
    """column − centre, as in `year - 2000`. The centre is never rounded or multiplied out."""

    column: str
    centre: float

    def spelt_out(self) -> "Expression":
        return add(Variable(self.column), -self.centre)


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
        _check_table(self.columns, self.weights)

    def spelt_out(self) -> "Expression":
        """The same as a `Sum`, without the columns that have no weight."""
        return add(*self.terms())

    def terms(self, *factors: "Expression") -> list["Expression"]:
        """Each term that is not zero, times the `factors`."""
        pairs = zip(self.weights, self.columns, strict=True)
        terms = [scaled(weight, (*factors, Variable(name))) for weight, name in pairs if weight]
        if self.intercept:
            terms.append(scaled(self.intercept, factors))
        return terms


@dataclass(frozen=True, slots=True)
class Filled:
    """A column of numbers, with `fill` where a cell is missing or holds one of the `codes`."""

    column: str
    fill: float
    codes: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Lookup:
    """The score of a category's value, or `default` for any other. A missing value is ""."""

    column: str
    values: tuple[str, ...]
    scores: tuple[float, ...]
    default: float = 0.0

    def __post_init__(self) -> None:
        _check_table(self.values, self.scores)


@dataclass(frozen=True, slots=True)
class Words:
    """The sum of the scores of the distinct words in a cell of text, as `words_in` finds them."""

    column: str
    words: tuple[str, ...]
    scores: tuple[float, ...]
    pairs: bool = False

    def __post_init__(self) -> None:
        _check_table(self.words, self.scores)


@dataclass(frozen=True, slots=True)
class Bins:
    """A number's place is the count of the `edges` below it, so an edge belongs to the lower bin.

    One more place, the last, is for a cell that is missing or holds one of the `codes`. With a
    `part`, the number is a date's "weekday" (Monday is 0), "month" (January is 1) or "hour".
    """

    column: str
    edges: tuple[float, ...]
    codes: tuple[float, ...] = ()
    part: str | None = None

    @property
    def name(self) -> str:
        return f"{self.column} ({self.part})" if self.part else self.column

    def __post_init__(self) -> None:
        if self.part not in (None, "weekday", "month", "hour"):
            raise ValueError(f"A date has no part {self.part!r}.")
        if not all(low < high for low, high in pairwise((-inf, *self.edges, inf))):
            raise ValueError(f"The edges of {self.column!r} must be finite and rise.")

    def __len__(self) -> int:
        return len(self.edges) + 2


@dataclass(frozen=True, slots=True)
class Levels:
    """Each of a category's `values` has one of the `places`. Any other has one more, the last."""

    column: str
    values: tuple[str, ...]
    places: tuple[int, ...]

    @property
    def name(self) -> str:
        return self.column

    def __post_init__(self) -> None:
        _check_table(self.values, self.places)
        if min(self.places, default=0) < 0:
            raise ValueError(f"A value of {self.column!r} has a place below 0.")

    def __len__(self) -> int:
        return max(self.places, default=-1) + 2


Axis: TypeAlias = Bins | Levels


@dataclass(frozen=True, slots=True)
class Steps:
    """A score for each place on one axis, or for each cell of a grid of two, row by row."""

    axes: tuple[Axis, ...]
    scores: tuple[float, ...]

    def __post_init__(self) -> None:
        if not self.axes or len(self.scores) != prod(map(len, self.axes)):
            raise ValueError(f"There are {len(self.scores)} scores, which do not fit the bins.")


@dataclass(frozen=True, slots=True)
class Clipped:
    """The argument, but at least `low` and at most `high`. Either may be infinite."""

    argument: "Expression"
    low: float
    high: float


Expression: TypeAlias = (
    Constant | Parameter | Variable | Centred | Sum | Product | Power | Call
    | WeightedSum | Filled | Lookup | Words | Steps | Clipped
)  # fmt: skip

ZERO, ONE = Constant(0.0), Constant(1.0)
_NUMBERS = float, int, np.number


def _check_table(names: tuple[str, ...], numbers: tuple[float, ...]) -> None:
    if len(names) != len(numbers):
        raise ValueError(f"There are {len(numbers)} numbers for {len(names)} names.")
    if len(set(names)) < len(names):
        raise ValueError(f"{Counter(names).most_common(1)[0][0]!r} has more than one number.")


def node(value: Expression | float) -> Expression:
    return Constant(float(value)) if isinstance(value, _NUMBERS) else value


def centred(name: str, centre: float) -> Expression:
    return Centred(name, centre) if centre else Variable(name)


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
    return scaled(coefficient, tuple(others))


def scaled(coefficient: float, factors: tuple[Expression, ...]) -> Expression:
    """Join what `split_coefficient` parts."""
    if not coefficient or not factors:
        return Constant(float(coefficient))
    if coefficient != 1:
        factors = Constant(float(coefficient)), *factors
    return Product(factors) if len(factors) > 1 else factors[0]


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
        case Call(_, argument) | Clipped(argument):
            return (argument,)
    return ()


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node, in the order of reading."""
    yield expression
    for child in children(expression):
        yield from walk(child)


def columns_of(expression: Expression) -> tuple[str, ...]:
    """The columns that it depends on, in the order of reading."""
    found: list[str] = []
    for part in walk(expression):
        match part:
            case Variable(name) | Centred(name) | Filled(name) | Lookup(name) | Words(name):
                found.append(name)
            case Steps(axes):
                found += [axis.column for axis in axes]
            case WeightedSum(columns, weights):
                found += [name for name, weight in zip(columns, weights, strict=True) if weight]
    return tuple(dict.fromkeys(found))


def parameters_of(expression: Expression) -> dict[str, float]:
    """Each parameter's value by its name, in the order of reading."""
    return {part.name: part.value for part in walk(expression) if isinstance(part, Parameter)}


def with_values(expression: Expression, values: Mapping[str, float]) -> Expression:
    """The same tree with other values in its parameters."""
    return _with_parameters(expression, lambda p: Parameter(p.name, float(values[p.name])))


def without_parameters(expression: Expression) -> Expression:
    """With each parameter's value in its place."""
    return _with_parameters(expression, lambda parameter: Constant(parameter.value))


def with_parameters_renamed(expression: Expression, names: Mapping[str, str]) -> Expression:
    return _with_parameters(expression, lambda p: replace(p, name=names.get(p.name, p.name)))


def _with_parameters(node: Expression, change: Callable[[Parameter], Expression]) -> Expression:
    if isinstance(node, Parameter):
        return change(node)
    return with_children(node, lambda child: _with_parameters(child, change))


def terms_of(expression: Expression) -> tuple[Expression, ...]:
    """The terms as they are printed. Zero has none, and anything else that is no sum has one.

    A `WeightedSum` gives a term for each weight. So does a column times one, which is how a wide
    quadratic is held.
    """
    terms: list[Expression] = []
    for term in expression.terms if isinstance(expression, Sum) else (expression,):
        match term:
            case WeightedSum():
                terms += term.terms()
            case Product((Variable() as column, WeightedSum() as weighted)):
                terms += weighted.terms(column)
            case _ if term != ZERO:
                terms.append(term)
    return tuple(terms)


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
        case Clipped(argument, low, high):
            return Clipped(change(argument), low, high)
    return expression


def substitute(expression: Expression, replacements: Mapping[str, Expression]) -> Expression:
    """Put other expressions in the place of columns of numbers or parameters, by their names."""
    match expression:
        case Variable(name) | Parameter(name):
            return replacements.get(name, expression)
        case Centred(name, centre) if name in replacements:
            new = replacements[name]
            return Centred(new.name, centre) if isinstance(new, Variable) else add(new, -centre)
        case WeightedSum(columns) if not replacements.keys().isdisjoint(columns):
            return substitute(expression.spelt_out(), replacements)
    return with_children(expression, lambda child: substitute(child, replacements))


def without_centres(expression: Expression) -> Expression:
    """With each `Centred` column as an ordinary sum, which can be multiplied out."""
    if isinstance(expression, Centred):
        return expression.spelt_out()
    return with_children(expression, without_centres)


def renamed(expression: Expression, new_names: Mapping[str, str]) -> Expression:
    """The same tree over columns with other names. `new_names` has every column of the tree."""
    match expression:
        case Variable(name):
            return Variable(new_names[name])
        case WeightedSum(columns):
            return replace(expression, columns=tuple(new_names[name] for name in columns))
        case Centred(column) | Filled(column) | Lookup(column) | Words(column):
            return replace(expression, column=new_names[column])
        case Steps(axes, scores):
            return Steps(tuple(replace(one, column=new_names[one.column]) for one in axes), scores)
    return with_children(expression, lambda child: renamed(child, new_names))
