"""Look through a tree, or make a changed copy of it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from rosenblatt.model.expression.nodes import (
    ZERO,
    Call,
    Centred,
    Clipped,
    Column,
    Constant,
    Expression,
    Filled,
    Lookup,
    Parameter,
    Power,
    Product,
    Steps,
    Sum,
    WeightedSum,
    Words,
    add,
    multiply,
    power,
)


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
            case Column(name) | Centred(name) | Filled(name) | Lookup(name) | Words(name):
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
            case Product((Column() as column, WeightedSum() as weighted)):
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
        case Column(name) | Parameter(name):
            return replacements.get(name, expression)
        case Centred(name, centre) if name in replacements:
            new = replacements[name]
            return Centred(new.name, centre) if isinstance(new, Column) else add(new, -centre)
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
        case Column(name):
            return Column(new_names[name])
        case WeightedSum(columns):
            return replace(expression, columns=tuple(new_names[name] for name in columns))
        case Centred(column) | Filled(column) | Lookup(column) | Words(column):
            return replace(expression, column=new_names[column])
        case Steps(axes, scores):
            return Steps(tuple(replace(one, column=new_names[one.column]) for one in axes), scores)
    return with_children(expression, lambda child: renamed(child, new_names))
