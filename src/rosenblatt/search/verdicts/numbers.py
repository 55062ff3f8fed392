"""The numbers in a formula that were fitted or searched for, and its slope by each of them.

Every term has a coefficient, even where that is 1 and is not written. In a·(b·x + c·y) the scale
is there twice, so a sum within a term has one number fewer than it has terms.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.expression import Call, Column, Constant, Expression, Formula, Power, Product
from rosenblatt.expression.derivative import slope_by_child
from rosenblatt.expression.evaluation import evaluate
from rosenblatt.expression.nodes import children, terms_of
from rosenblatt.expression.text import as_fraction, is_sum
from rosenblatt.search.verdicts.rounding import fine_rounding

Path: TypeAlias = tuple[tuple[Expression, int], ...]
"""The way down from the root: each node that is no sum, and which of its children comes next."""


class _Term(NamedTuple):
    """A term with a coefficient of its own."""

    node: Expression
    path: Path


class _ColumnPower(NamedTuple):
    node: Expression
    path: Path
    column: str
    exponent: float


class Slopes(NamedTuple):
    """What `judge` needs to know of a formula, with one line for each row."""

    fitted: Floats
    """By a relative change in each coefficient, and by each exponent that is no simple fraction."""
    chosen: Floats
    """By each exponent that is a simple fraction."""
    rounding: Floats
    """How far the rounding of the inputs can move the formula's value."""


def fitted_numbers(formula: Formula) -> int:
    """Count the coefficients and the exponents that are no simple fraction."""
    terms, powers = _parts(formula)
    return len(terms) + sum(as_fraction(exponent) is None for _, exponent in _exponents(powers))


def searched_numbers(formula: Formula) -> int:
    """Count the simple exponents too, since a search picks them to suit the rows."""
    terms, powers = _parts(formula)
    return len(terms) + len(_exponents(powers))


def slopes_of(formula: Formula, X: Floats) -> Slopes:
    """An exponent of a column counts once, however many terms share it."""
    terms, powers = _parts(formula)
    table = {formula.names[j]: X[:, j] for j in formula.used}
    chain = _ChainRule(table, len(X))
    fitted = [chain.relative_slope(term.node, term.path) for term in terms]

    by_exponent = {key: np.zeros(len(X)) for key in _exponents(powers)}
    by_log_of_column = {name: np.zeros(len(X)) for name in table}
    for node, path, column, exponent in powers:
        slope = chain.relative_slope(node, path)
        by_exponent[column, exponent] += slope * np.log(np.abs(table[column]))
        by_log_of_column[column] += slope * exponent

    chosen = []
    is_polynomial = all(_is_in_polynomial(power.path) for power in powers)
    for (_, exponent), slope in by_exponent.items():
        if as_fraction(exponent) is None:
            fitted.append(slope)
        elif exponent != 1 or not is_polynomial:  # A line needs no choice.
            chosen.append(slope)
    moved = [np.abs(by_log_of_column[name] * fine_rounding(x) / x) for name, x in table.items()]
    rows = len(X)
    return Slopes(_matrix(fitted, rows), _matrix(chosen, rows), _matrix(moved, rows).sum(axis=1))


class _ChainRule:
    """Backpropagation, with each link of a path evaluated once."""

    def __init__(self, table: dict[str, Floats], rows: int) -> None:
        self.table, self.rows = table, rows
        self.links: dict[tuple[int, int], Floats] = {}

    def relative_slope(self, node: Expression, path: Path) -> Floats:
        """The formula's slope by a relative change in the value of one node."""
        slope = evaluate(node, self.table, self.rows)
        for parent, place in path:
            key = id(parent), place
            if key not in self.links:
                self.links[key] = evaluate(slope_by_child(parent, place), self.table, self.rows)
            slope *= self.links[key]
        return np.where(np.isfinite(slope), slope, 0.0)  # A root is vertical at 0.


def _parts(formula: Formula) -> tuple[list[_Term], list[_ColumnPower]]:
    parts = list(_parts_of_sum(formula.expression, (), has_scale=False))
    terms = [part for part in parts if isinstance(part, _Term)]
    return terms, [part for part in parts if isinstance(part, _ColumnPower)]


def _parts_of_sum(node: Expression, path: Path, has_scale: bool) -> Iterator[_Term | _ColumnPower]:
    """`has_scale` says that a coefficient further up already scales the whole sum."""
    for place, term in enumerate(terms_of(node)):
        if place > 0 or not has_scale:
            yield _Term(term, path)
        yield from _parts_of_factor(term, path)


def _parts_of_factor(node: Expression, path: Path) -> Iterator[_Term | _ColumnPower]:
    match node:
        case Column(name) | Call("abs", Column(name)):
            yield _ColumnPower(node, path, name, 1.0)
        case Power(Column(name) | Call("abs", Column(name)), Constant(exponent)):
            yield _ColumnPower(node, path, name, exponent)
        case Product(factors):
            for place, factor in enumerate(factors):
                yield from _parts_of_factor(factor, (*path, (node, place)))
        case Power(inside, Constant()) | Call("abs" | "sign", inside):
            yield from _parts_of_sum(inside, (*path, (node, 0)), has_scale=True)
        case Power() | Call():
            for place, inside in enumerate(children(node)):
                yield from _parts_of_sum(inside, (*path, (node, place)), has_scale=False)
        case _ if is_sum(node):
            yield from _parts_of_sum(node, path, has_scale=True)


def _exponents(powers: list[_ColumnPower]) -> list[tuple[str, float]]:
    """Each column with each of its exponents."""
    return sorted({(power.column, power.exponent) for power in powers})


def _is_in_polynomial(path: Path) -> bool:
    """Whether a node stands under no root or function, and in no denominator."""
    return all(isinstance(parent, Product) for parent, _ in path)


def _matrix(vectors: list[Floats], rows: int) -> Floats:
    """Side by side. They have no value only where a column, and with it their term, is 0."""
    matrix = np.array(vectors).reshape(len(vectors), rows).T
    return np.where(np.isfinite(matrix), matrix, 0.0)
