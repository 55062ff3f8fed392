"""Propose units for the commonest kind of law: one product of columns, times or over one unit.

Added noise swamps the logs of small values, and a free exponent trades off against a unit's rate.
So this test works on the target itself, and lets every exponent be only a half or a whole number.
"""

from itertools import product

import numpy as np

from rosenblatt.arrays import TINY, Floats
from rosenblatt.formulas.search.functions.arguments import Argument, LogTable
from rosenblatt.formulas.search.functions.units import BENDS, EXP, LINE, Unit, best_rate, gain_of

_KINDS = EXP, *(kind for kind in BENDS if kind is not LINE)
_POWERS_OUTSIDE = np.arange(-3.0, 4.0)  # Of the argument, beside the unit.
_DEGREE = 4  # Of the polynomial that stands in for the unit.
_ROWS = 400


def whole_units(table: LogTable, argument: Argument, functions: frozenset[str]) -> list[Unit]:
    """Each kind of unit, with each power of the argument, at its best rate."""
    u = argument.values(table.X)
    if argument.logged is not None or not (np.isfinite(u).all() and u.all()):
        return []
    outside = _product_outside(table, argument, u)[:_ROWS]
    u, y = u[:_ROWS], table.y[:_ROWS] / np.abs(table.y).max()
    products = outside * u ** _POWERS_OUTSIDE[:, None]
    products /= np.abs(products).max(axis=1, keepdims=True)

    def error_left(logs: Floats) -> Floats:
        """For each line of a unit's logs, the least error of any product times or over it."""
        both = np.stack([logs, -logs])
        units = np.exp(both - both.max(axis=2, keepdims=True))
        explained = (units @ (products * y).T) ** 2 / (units**2 @ (products**2).T + TINY)
        return y @ y - np.nan_to_num(explained, posinf=0).max(axis=(0, 2))

    [before] = error_left(np.zeros((1, len(y))))
    found = []
    for kind, power in product(_KINDS, (1, -1, 2)):
        if kind.function in functions and (power != 2 or kind is EXP):
            rate, left = best_rate(error_left, kind, u**power)
            gain = gain_of(left, before, len(table.y))
            found.append(Unit(kind, argument, power, rate, gain=gain))
    return found


def _product_outside(table: LogTable, argument: Argument, u: Floats) -> Floats:
    """The columns' simple powers, where a polynomial in u takes care of the rest."""
    t = u if argument.pair else np.log(np.abs(u))
    t = (t - np.median(t)) / (np.std(t) + TINY)
    columns = list(range(len(table.X)))
    if not argument.pair:  # Its first column's exponent follows from the power of u.
        columns.remove(argument.factors[0][0])
    design = np.vstack([table.logs[columns], *(t**n for n in range(_DEGREE + 1))])
    weight = table.weights[-1]
    solution = np.linalg.lstsq((design * weight).T, table.logs[-1] * weight)[0]
    exponents = np.round(2 * solution[: len(columns)]) / 2
    return np.prod(table.X[columns] ** exponents[:, None], axis=0)
