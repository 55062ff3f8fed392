"""What new parts of a network are made of: small products of columns, factors, and usual curves."""

from functools import cache, lru_cache
from itertools import combinations, product
from math import comb, inf
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.lines import padded
from rosenblatt.formulas.search import rule
from rosenblatt.formulas.search.description import Prior
from rosenblatt.formulas.search.drawing import Stock
from rosenblatt.formulas.search.network import hashes
from rosenblatt.formulas.search.rule import EXPONENTS, FLAG, FREE, NUMBER, POWER, ROOT, TERM
from rosenblatt.formulas.search.sample import Sample, padded_copy
from rosenblatt.model.expression import Call, Constant, Expression, Power, Product, Variable, parse
from rosenblatt.model.expression.nodes import Parameter, terms_of

KINDS = {
    "log": rule.LOG, "sin": rule.SIN, "cos": rule.COS, "tan": rule.TAN, "tanh": rule.TANH,
    "arcsin": rule.ARCSIN, "arccos": rule.ARCCOS, "arctan": rule.ARCTAN, "exp": rule.EXP,
}  # fmt: skip
# A list of products is scanned many times, so it has about as many cells as a cache holds.
_MOST_CELLS, _MOST_PRODUCTS = 1_200_000, 1500
# Exponents for products of one column, two, …. A tier is taken whole or not at all, simplest first.
_TIERS: list[list[tuple[float, ...]]] = [
    [(1,)],
    [(-1,), (2,)],
    [(1, 1), (1, -1), (-1, 1)],
    [(-2,), (0.5,), (-0.5,), (3,), (-3,), (4,)],
    [(-1, -1), (2, -2), (-2, 2), (2, 2)],
    [pair for pair in product((1, -1, 2, -2), repeat=2) if abs(pair[0] * pair[1]) == 2],
    list(product((1, -1), repeat=3)),
    [three for three in product((1, -1, 2, -2), repeat=3) if sum(map(abs, three)) == 4],
    list(product((1, -1), repeat=4)),
]
# x and z stand for any two products. The first ten are drawn as often as all the others.
_FACTORS: tuple[str, ...] = 3 * (
    "exp(a*x)", "log(a*x)", "sin(a*x)", "cos(a*x)", "1/(a*x + b)", "(a*x + b)^n", "tanh(a*x)",
    "log(a*x + b)", "sin(a*x + b)", "(1 - exp(a*x))^1",
) + (
    "log(a*x + b*z)", "sin(a*x + b*z)", "cos(a*x + b*z)", "(1 + b*cos(a*x))^1", "sin(a*x)^2",
    "1/sin(a*x)", "tan(a*x)", "arcsin(a*x)", "arccos(a*x)", "arctan(a*x)", "1/(a*x + b*z)",
    "(a*x + b*z)^1", "(a*x + b*z)^2", "(a*x + b*z)^0.5", "(a*x + b*z)^-0.5", "1/(1 + exp(a*x))",
    "1/(exp(a*x) - 1)", "1/(1 + exp(a*x + b*z))", "exp(a*x + b*z)", "exp(k*(a*x + b*z)^2)",
    "exp(k*z*log(a*x))", "exp(k*z*log(1 + a*x))", "sin(a*x)/x", "tanh(a*x)/x", "log(1 + a*x)/x",
    "(1 - exp(a*x))/x", "x/(exp(a*x) - 1)", "1/(exp(a*x) + b*exp(k*x))",
)  # fmt: skip


_EACH_NUMBER = 0.6  # Nats, for each that a usual curve fits beside its height.


class Curve(NamedTuple):
    """A term that is common in nature. Its prices are minus the log of how common, in nats."""

    written: str
    """As its users write it, or empty if it has no usual names."""
    network: str
    alone: float
    as_a_part: float = inf


CURVES = (
    # Lines and powers need no help to be found, but must be no dearer than their mimics.
    Curve("", "1", 0, 1.2),
    Curve("", "x", 0.5, 3.5),
    Curve("", "x^2", 1.5, 3.5),
    Curve("", "x^n", 1.2),
    Curve("", "log(x)", 2),
    Curve("a*log(x) + b", "log(a*x)", 1.5),
    Curve("a*(1 + k*x)^n", "(a*x + b)^n", 4),
    # Saturation.
    Curve("a*x/(K + x)", "x/(a*x + b)", 1.5),
    Curve("a/(K + x)", "1/(a*x + b)", 3),
    Curve("a*x^n/(K^n + x^n)", "1/(a*x^n + b)", 2.5),
    Curve("a*tanh(k*x)", "tanh(a*x)", 3.5),
    # Growth and decay.
    Curve("a*exp(-k*x)", "exp(a*x)", 1, 2.5),
    Curve("a*(1 - exp(-k*x))", "(1 - exp(a*x))^1", 1.5),
    Curve("a*(exp(-k*x) - exp(-k2*x))", "(exp(a*x) - exp(b*x))^1", 1),
    Curve("a*x*exp(-k*x)", "x*exp(a*x)", 2.5),
    Curve("a*x^n*exp(-k*x)", "x^n*exp(a*x)", 2.5),
    Curve("a*exp(-(x/T)^n)", "exp(a*x^n)", 3),
    Curve("a*(1 - exp(-(x/T)^n))", "(1 - exp(a*x^n))^1", 3),
    Curve("a*exp(-E/x)", "exp(a/x)", 2.5),
    Curve("a*exp(-E/(x + T))", "exp(k/(a*x + b))", 3.5),
    # S-curves: logistic, Gompertz's and Richards's.
    Curve("a/(1 + exp(-k*(x - m)))", "1/(1 + exp(a*x + b))", 0),
    Curve("a*exp(-exp(-k*(x - m)))", "exp(-exp(a*x + b))", 2),
    Curve("a/(1 + exp(-k*(x - m)))^n", "(1 + exp(a*x + b))^n", 3.5),
    # Peaks and waves.
    Curve("a*exp(-(x - m)^2/(2*s^2))", "exp(k*(a*x + b)^2)", 2, 4),
    Curve("a/(1 + ((x - m)/s)^2)", "1/(1 + k*(a*x + b)^2)", 3.5, 5),
    Curve("a/(exp(-k*(x - m)) + exp(k2*(x - m)))", "1/(a*exp(k*x) + b*exp(q*x))", 3.5),
    Curve("a*sin(w*x + phi)", "sin(a*x + b)", 1, 3),
    Curve("a*exp(-k*x)*sin(w*x + phi)", "exp(k*x)*sin(a*x + b)", 1.5),
)


def prior_of(columns: int, most_terms: int) -> Prior:
    prices = np.array([(one.alone, one.as_a_part) for one in CURVES], float)
    numbers = [_curve(one.network)[1:, NUMBER + FREE :: 2].sum(keepdims=True) for one in CURVES]
    return Prior(columns, most_terms, curve_hashes(), prices + _EACH_NUMBER * np.vstack(numbers))


@cache
def curve_hashes() -> Integers:
    return np.array([hashes(_curve(one.network), np.zeros(2, np.int64), True)[1] for one in CURVES])


@cache
def _curve(text: str) -> Floats:
    """A sum under a power has one number fewer than its text shows, since one is its anchor."""
    nodes = _network(text).copy()
    for parent in np.flatnonzero(nodes[:, rule.KIND] == POWER):
        inside = np.flatnonzero(nodes[:, rule.PARENT] == parent)
        nodes[inside[0], NUMBER + FREE] *= not nodes[inside, NUMBER + FREE].all()
    return nodes


def stock_of(sample: Sample, functions: frozenset[str], curve: int | None = None) -> Stock:
    """For any part; or with a `curve`, for the usual curves in that column."""
    kinds, texts = sample.kinds, _FACTORS
    exponents = _exponents(len(kinds), min(_MOST_CELLS // len(sample), _MOST_PRODUCTS))
    is_root_or_pole = (exponents % 1 != 0) & (kinds >= rule.SIGNED)
    is_root_or_pole |= (exponents < 0) & np.isin(kinds, (rule.WITH_ZERO, rule.CENTRED, FLAG))
    exponents = exponents[~(is_root_or_pole | ((exponents > 1) & (kinds == FLAG))).any(axis=1)]
    if curve is not None:
        exponents = np.array([np.zeros(len(kinds)), np.arange(len(kinds)) == curve])
        texts = tuple(one.network for one in CURVES if one.network != "log(x)")
    cost = 0.6 * (np.abs(exponents) + (exponents != 0)).sum(axis=1)
    allowed = (POWER, POWER, *(kind for name, kind in KINDS.items() if name in functions))
    return Stock(
        np.column_stack([exponents, cost]), padded_copy(sample.products(exponents)),
        _shapes(texts, allowed), np.array(allowed), padded(0, len(sample)), 0, curve is not None,
    )  # fmt: skip


@lru_cache(16)
def _shapes(texts: tuple[str, ...], allowed: tuple[int, ...]) -> Floats:
    networks = [
        one for one in map(_network, texts) if {*one[:, rule.KIND]} <= {ROOT, TERM, *allowed}
    ]
    most = max(map(len, networks))
    return np.array([np.pad(one, ((0, most - len(one)), (0, 0))) for one in networks])


@lru_cache(16)
def _exponents(columns: int, most: int) -> Floats:
    """Those of the product 1, of each column, and of every tier that fits within `most`."""
    blocks = [np.zeros((1, columns))]
    for tier in _TIERS:
        factors = len(tier[0])
        count = comb(columns, factors) * len(tier)
        if count > most and factors > 1:
            continue
        most -= count
        places = np.array(list(combinations(range(columns), factors)), np.intp).reshape(-1, factors)
        for powers in tier:
            block = np.zeros((len(places), columns))
            np.put_along_axis(block, places, np.array([powers]), axis=1)
            blocks.append(block)
    return np.vstack(blocks)


@cache
def _network(text: str) -> Floats:
    """Of one term in the columns x and z. Its parameters are free, and start at 1."""
    rows = [[0, ROOT, 1, 1, 0, 0, 0, 0.0]]

    def add_terms(expression: Expression, parent: int) -> None:
        for term in terms_of(expression):
            place, row = len(rows), [parent, TERM, 1, 0, 0, 0, 0, 0.0]
            rows.append(row)
            for factor in term.factors if isinstance(term, Product) else (term,):
                base, by = (
                    (factor.base, factor.exponent) if isinstance(factor, Power) else (factor, None)
                )
                number = [by.value, 0] if isinstance(by, Constant) else [1, by is not None]
                match base:
                    case Constant(value):
                        row[NUMBER] *= value
                    case Parameter():
                        row[NUMBER + FREE] = 1
                    case Variable(name):
                        cell = EXPONENTS + 2 * "xz".index(name)
                        row[cell : cell + 2] = number
                    case Call(function, argument) if by is None:
                        rows.append([place, KINDS[function], 1, 0, 0, 0, 0, 0])
                        add_terms(argument, len(rows) - 1)
                    case _:
                        rows.append([place, POWER, *number, 0, 0, 0, 0])
                        add_terms(base, len(rows) - 1)

    # A sum to the power 1 would be read as several terms.
    tree = parse(text.removesuffix("^1"), ["x", "z"])
    add_terms(Product((Power(tree, Constant(1.0)),)) if text.endswith("^1") else tree, 0)
    return np.array(rows, float)
