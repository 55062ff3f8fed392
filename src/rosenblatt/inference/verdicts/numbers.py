"""The numbers in a formula that were fitted or searched for, and its slope by each of them.

Every term has a coefficient, even where that is 1 and is not written. In a·(b·x + c·y) the scale
is there twice, so a sum within a term has one number fewer than it has terms.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.inference.naming import with_parameters
from rosenblatt.inference.problem import Problem
from rosenblatt.inference.program import Program
from rosenblatt.inference.verdicts.exactness import LAST_DIGITS, fine_rounding
from rosenblatt.model.expression import (
    Call,
    Centred,
    Constant,
    Expression,
    Formula,
    Power,
    Product,
    Variable,
)
from rosenblatt.model.expression.evaluation import derivative, evaluate, slope_by_child
from rosenblatt.model.expression.nodes import children, columns_of, parameters_of, terms_of
from rosenblatt.model.expression.polynomials import has_inner_numbers
from rosenblatt.model.expression.text import as_fraction, is_sum

Path: TypeAlias = tuple[tuple[Expression, int], ...]
"""The way down from the root: each node that is no sum, and which of its children comes next."""


class _Term(NamedTuple):
    """A term with a coefficient of its own."""

    node: Expression
    path: Path


class _ColumnPower(NamedTuple):
    node: Expression
    path: Path
    variable: Variable | Centred
    exponent: float

    @property
    def number(self) -> tuple[Expression, float]:
        """The same for powers that share one exponent, as x^2.6 and x^3.6 = x·x^2.6 do."""
        if self.is_fitted:
            return self.variable, float(np.float32(self.exponent % 1))
        return self.variable, self.exponent

    @property
    def is_fitted(self) -> bool:
        return as_fraction(self.exponent) is None


class Jacobian(NamedTuple):
    """What `judge` needs to know of a formula, with one line for each row."""

    fitted: Floats
    """By a relative change in each coefficient, and by each exponent that is no simple fraction."""
    exponents: Floats
    """By each exponent, fitted or chosen. The rows must settle those, if it is to be exact."""
    rounding: Floats
    """How far the rounding of the inputs can move the formula's value."""


def fitted_numbers(formula: Formula) -> int:
    """Count the coefficients and the exponents that are no simple fraction, or the parameters."""
    if parameters := parameters_of(_named(formula).expression):
        return len(parameters)
    terms, powers = _parts(formula)
    return len(terms) + len({power.number for power in powers if power.is_fitted})


def searched_numbers(formula: Formula) -> int:
    """Count the simple exponents too, since a search picks them to suit the rows."""
    terms, powers = _parts(formula)
    if has_inner_numbers(formula.expression):
        simple = {power.number for power in powers if not power.is_fitted}
        return fitted_numbers(formula) + len(simple)
    return len(terms) + len({power.number for power in powers})


def jacobian_of(formula: Formula, X: Floats) -> Jacobian:
    """An exponent of a column counts once, however many terms share it."""
    rows, table = len(X), {formula.names[j]: X[:, j] for j in formula.used}
    if parameters_of((named := _named(formula)).expression):
        return _jacobian_by_parameters(named, table, rows)
    terms, powers = _parts(formula)
    chain = _ChainRule(table, rows)
    by_coefficient = [chain.relative_slope(term.node, term.path) for term in terms]

    by_fitted: dict[Hashable, Floats] = defaultdict(lambda: np.zeros(rows))
    by_exponent: dict[Hashable, Floats] = defaultdict(lambda: np.zeros(rows))
    by_column: dict[str, Floats] = defaultdict(lambda: np.zeros(rows))
    is_polynomial = all(_is_in_polynomial(power.path) for power in powers)
    for power in powers:
        slope, x = chain.relative_slope(power.node, power.path), chain.value(power.variable)
        by_column[columns_of(power.variable)[0]] += slope * power.exponent / x
        if power.is_fitted:
            by_fitted[power.number] += slope * np.log(np.abs(x))
        if power.exponent != 1 or not is_polynomial:  # A line needs no choice.
            by_exponent[power.number] += slope * np.log(np.abs(x))
    moved = [np.abs(slope * _rounding(table[name])) for name, slope in by_column.items()]
    return Jacobian(
        fitted=_matrix([*by_coefficient, *by_fitted.values()], rows),
        exponents=_matrix([*by_exponent.values()], rows),
        rounding=_matrix(moved, rows).sum(axis=1),
    )


def _named(formula: Formula) -> Formula:
    """With parameters, if its numbers cannot be read off as coefficients and exponents."""
    if not has_inner_numbers(formula.expression):
        return formula
    return Formula(formula.names, with_parameters(formula.expression, formula.names))


def _jacobian_by_parameters(formula: Formula, table: dict[str, Floats], rows: int) -> Jacobian:
    tree = formula.expression
    program = Program.of(tree)
    X = np.array([table[name] for name in program.columns]).reshape(-1, rows).T
    problem = Problem(program, X, np.zeros(rows), 1.0, program.limits)
    sizes = np.where(program.values, program.values, 1)
    jacobian = problem.linearised(program.values)[:-1].T * sizes
    # The arithmetic inside a function rounds too, as in exp(u) − 1 for a small u.
    moved = [np.finfo(float).eps * problem.gross(program.values)]
    for name, x in table.items():
        slope = evaluate(derivative(tree, name), table, rows)
        moved.append(np.abs(slope) * _rounding(x))
    return Jacobian(jacobian, np.empty((rows, 0)), _matrix(moved, rows).sum(axis=1))


def _rounding(x: Floats) -> Floats:
    return fine_rounding(x) + LAST_DIGITS * np.abs(x)


class _ChainRule:
    """Backpropagation, with each link of a path evaluated once."""

    def __init__(self, table: dict[str, Floats], rows: int) -> None:
        self.table, self.rows = table, rows
        self.links: dict[tuple[int, int], Floats] = {}

    def value(self, node: Expression) -> Floats:
        return evaluate(node, self.table, self.rows)

    def relative_slope(self, node: Expression, path: Path) -> Floats:
        """The formula's slope by a relative change in the value of one node."""
        slope = self.value(node)
        for parent, place in path:
            key = id(parent), place
            if key not in self.links:
                self.links[key] = self.value(slope_by_child(parent, place))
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
        case _ if variable := _variable(node):
            yield _ColumnPower(node, path, variable, 1.0)
        case Power(base, Constant(exponent)) if variable := _variable(base):
            yield _ColumnPower(node, path, variable, exponent)
        case _ if is_sum(node):
            yield from _parts_of_sum(node, path, has_scale=True)
        case Product(factors):
            for place, factor in enumerate(factors):
                yield from _parts_of_factor(factor, (*path, (node, place)))
        case Power(inside, Constant()) | Call("abs" | "sign", inside):
            yield from _parts_of_sum(inside, (*path, (node, 0)), has_scale=True)
        case Power() | Call():
            for place, inside in enumerate(children(node)):
                yield from _parts_of_sum(inside, (*path, (node, place)), has_scale=False)


def _variable(node: Expression) -> Variable | Centred | None:
    """The column that a node is, or is the size of."""
    match node:
        case Variable() | Centred():
            return node
        case Call("abs", Variable() | Centred() as column):
            return column
    return None


def _is_in_polynomial(path: Path) -> bool:
    """Whether a node stands under no root or function, and in no denominator."""
    return all(isinstance(parent, Product) for parent, _ in path)


def _matrix(vectors: list[Floats], rows: int) -> Floats:
    """Side by side. They have no value only where a column, and with it their term, is 0."""
    matrix = np.array(vectors).reshape(len(vectors), rows).T
    return np.where(np.isfinite(matrix), matrix, 0.0)
