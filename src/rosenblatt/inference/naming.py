"""Name the numbers of a formula that were fitted, and find those that were rounded instead."""

from collections.abc import Callable, Collection, Iterator
from itertools import count
from math import isclose, pi
from string import ascii_lowercase
from typing import NamedTuple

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
    multiply,
    power,
    terms_of,
)
from rosenblatt.model.expression.nodes import (
    children,
    parameters_of,
    split_coefficient,
    with_children,
)
from rosenblatt.model.expression.text import as_fraction, is_sum, nearest_fraction, to_text

_LARGEST_SIMPLE = 12


class Freed(NamedTuple):
    """A formula with one more parameter, `name`, in the place of a simple number."""

    expression: Expression
    name: str
    what: str
    """Such as "the exponent of r"."""


def fresh_names(taken: Collection[str]) -> Iterator[str]:
    """a, b, c, …, a2, b2, …, without those that look like constants or like a column."""
    lower = {name.casefold() for name in taken}
    for turn in count(1):
        names = (f"{letter}{turn if turn > 1 else ''}" for letter in ascii_lowercase)
        yield from (name for name in names if name[0] not in "eiloxy" and name not in lower)


def is_simple(number: float) -> bool:
    """A small fraction, either way up, or such a multiple of π."""
    if not 1e-3 < abs(number) < 1e3:
        return False
    forms = (form * by for form in (abs(number), 1 / abs(number)) for by in (1, pi, 1 / pi))
    return any(
        form <= _LARGEST_SIMPLE and isclose(nearest_fraction(form), form, rel_tol=1e-12)
        for form in forms
    )


def with_parameters(
    expression: Expression, taken: Collection[str], tied: bool = False
) -> Expression:
    """Each term's coefficient becomes a parameter, as does each inner number that is not simple.

    Inner numbers that are equal are one parameter, as the exponents in xⁿ/(K + xⁿ) are. If `tied`,
    so are coefficients in a simple ratio, which a search has snapped.
    """
    if parameters_of(expression):
        return expression
    names, known = fresh_names(taken), list[Parameter]()

    def named(value: float, may_share: bool) -> Expression:
        for other in known if may_share and value else ():
            ratio = value / other.value if other.value else 0.0
            if isclose(abs(ratio), 1, rel_tol=1e-12) or (tied and is_simple(ratio)):
                return multiply(_exactly(ratio), other)
        known.append(Parameter(next(names), value))
        return known[-1]

    def inner(node: Expression) -> Expression:
        match node:
            case Constant(value) if is_simple(value):
                return Constant(_exactly(value))
            case Constant(value) if value:
                return multiply(-1 if value < 0 else 1, named(abs(value), may_share=True))
            case Power(base, Constant(exponent)) if as_fraction(exponent) is not None:
                return power(inner(base), exponent)
            case Sum() | WeightedSum() | Product() if is_sum(node):
                return add(*map(inner, terms_of(node)))
        return with_children(node, inner)

    def outer(term: Expression) -> Expression:
        coefficient, factors = split_coefficient(term)
        if abs(coefficient) == 1 and any(map(_has_own_scale, factors)):
            return multiply(coefficient, *map(inner, factors))
        return multiply(named(coefficient, may_share=tied), *map(inner, factors))

    return add(*map(outer, terms_of(expression) or (Constant(0.0),)))


def _exactly(simple: float) -> float:
    """Without the rounding of the arithmetic that gave it."""
    if isclose(nearest_fraction(simple), simple, rel_tol=1e-12):
        return nearest_fraction(simple)
    if isclose(nearest_fraction(1 / simple) * simple, 1):
        return 1 / nearest_fraction(1 / simple)
    return simple


def _has_own_scale(factor: Expression) -> bool:
    """Whether it is a sum, or a power of one, with a fitted number in each term."""
    base = factor.base if isinstance(factor, Power) else factor
    coefficients = (split_coefficient(term)[0] for term in terms_of(base))
    return is_sum(base) and not any(map(is_simple, coefficients))


def each_freed(expression: Expression, taken: Collection[str]) -> Iterator[Freed]:
    """The formula with each simple exponent or inner coefficient in turn as a parameter."""
    name = next(fresh_names([*taken, *parameters_of(expression)]))
    is_one_product = not any(map(_holds_sum, terms_of(expression))) and not is_sum(expression)

    def search(node: Expression, put: Callable[[Expression], Expression]) -> Iterator[Freed]:
        match node:
            case Power(Variable() | Centred() as base, Constant(exponent)):
                if exponent != -1 or is_one_product:
                    freed = Power(base, Parameter(name, exponent))
                    yield Freed(put(freed), name, f"the exponent of {to_text(base)}")
                return
            case Power(Variable(), Parameter()):  # Its exponent is free already.
                return
            case Variable() if is_one_product:
                freed = Power(node, Parameter(name, 1.0))
                yield Freed(put(freed), name, f"the exponent of {to_text(node)}")
            case Product((Constant(value), *factors)) if abs(value) != 1:
                freed_term = multiply(Parameter(name, value), *factors)
                what = f"the coefficient of {to_text(multiply(*factors))}"
                yield Freed(put(freed_term), name, what)
        parts = children(node)
        for place, part in enumerate(parts):
            yield from search(part, _putting(put, node, place))

    return search(expression, lambda whole: whole)


def _holds_sum(node: Expression) -> bool:
    return is_sum(node) or isinstance(node, Call) or any(map(_holds_sum, children(node)))


def _putting(
    put: Callable[[Expression], Expression], parent: Expression, place: int
) -> Callable[[Expression], Expression]:
    """What builds the whole tree from a new child in one place of `parent`."""

    def put_child(new: Expression) -> Expression:
        places = count()
        return put(with_children(parent, lambda child: new if next(places) == place else child))

    return put_child
