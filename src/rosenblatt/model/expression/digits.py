"""Numbers to so many significant digits, alone and throughout a tree."""

import re
from fractions import Fraction
from math import isfinite, pi

from rosenblatt.model.expression.nodes import (
    Call,
    Centred,
    Column,
    Constant,
    Expression,
    Parameter,
    Power,
    WeightedSum,
    power,
)
from rosenblatt.model.expression.walking import walk, with_children

FEWEST_DIGITS = 6  # Those of a report, unless terms cancel.
ALL_DIGITS = 17  # Enough to read back any double.
_FINEST_FRACTION = 12  # Halves, thirds, quarters, sixths and twelfths are the simple fractions.
_LARGEST_THIRD = 10  # A larger number is seldom part of a law, and reads better as a decimal.
_LARGEST_PLAIN = 1e6  # From here on, a number may be written with a power of ten.
# Each simple multiple of π or of 1/π: its numerator, its denominator, and whether π is above.
PI_MULTIPLES = {
    top * pi / under if is_above else top / (under * pi): (top, under, is_above)
    for top, under in ((1, 1), (2, 1), (1, 2), (4, 1), (1, 4), (3, 2), (2, 3), (1, 3), (1, 6))
    for is_above in (True, False)
}


def nearest_fraction(number: float) -> float:
    """The nearest simple fraction to a finite number."""
    return round(number * _FINEST_FRACTION) / _FINEST_FRACTION


def as_fraction(number: float) -> Fraction | None:
    """The simple fraction that is exactly this number, if there is one."""
    if not abs(number) < _LARGEST_PLAIN or nearest_fraction(number) != number:
        return None
    return Fraction(round(number * _FINEST_FRACTION), _FINEST_FRACTION)


def tidy_exponent(exponent: float) -> float:
    """Undo the rounding in a sum of simple fractions, such as 1/3 + 1."""
    if abs(exponent) < _LARGEST_PLAIN and abs(nearest_fraction(exponent) - exponent) < 1e-14:
        return nearest_fraction(exponent)
    return exponent


def as_third(number: float, digits: int) -> Fraction | None:
    """The third, sixth or twelfth that has the same digits: 2/3 for 0.666667.

    Fewer than six digits could agree by chance.
    """
    if digits < FEWEST_DIGITS or not abs(number) < _LARGEST_THIRD:
        return None
    twelfths = round(number * _FINEST_FRACTION)
    if twelfths % 3 and _cut(twelfths / _FINEST_FRACTION, digits) == _cut(number, digits):
        return Fraction(twelfths, _FINEST_FRACTION)
    return None


def rounded_number(number: float, digits: int) -> float:
    """What `number_text` reads back as."""
    if abs(number) in PI_MULTIPLES:
        return number
    return float(as_third(number, digits) or _cut(number, digits))


def number_text(number: float, digits: int) -> str:
    """The shortest text of the rounded number: 0.1, 2/3, 40490, 1.7e9."""
    if abs(number) in PI_MULTIPLES:
        return "-" * (number < 0) + _pi_text(*PI_MULTIPLES[abs(number)])
    if third := as_third(number, digits):
        return str(third)
    cut = _cut(number, digits)
    text = repr(cut).removesuffix(".0")
    if isfinite(cut) and abs(cut) >= _LARGEST_PLAIN and "e" not in text:
        significant = text.replace(".", "").strip("-0")
        scientific = _short_power(f"{cut:.{len(significant) - 1}e}")
        return min(text, scientific, key=len)
    return _short_power(text) if "e" in text else text


def rounded(expression: Expression, digits: int) -> Expression:
    """With its numbers as they are printed."""
    match expression:
        case Constant(value):
            return Constant(rounded_number(value, digits))
        case Parameter(name, value):
            return Parameter(name, rounded_number(value, digits))
        case WeightedSum(columns, weights, intercept):
            weights = tuple(rounded_number(weight, digits) for weight in weights)
            return WeightedSum(columns, weights, rounded_number(intercept, digits))
        case Power(base, Constant(exponent)) if as_fraction(exponent) is not None:
            return power(rounded(base, digits), exponent)
    return with_children(expression, lambda child: rounded(child, digits))


def _pi_text(top: int, under: int, is_above: bool) -> str:
    if is_above:
        return ("pi" if top == 1 else f"{top}*pi") + ("" if under == 1 else f"/{under}")
    return f"{top}/pi" if under == 1 else f"{top}/({under}*pi)"


def _cut(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def _short_power(text: str) -> str:
    """Write 1e9 for 1e+09."""
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def has_inner_numbers(expression: Expression) -> bool:
    """Whether it is more than sums of powers of columns, and so may have rates or phases."""
    for part in walk(expression):
        match part:
            case Call(function) if function not in ("abs", "sign"):
                return True
            case Power(Column() | Centred() | Call("abs", Column() | Centred()), Constant()):
                continue
            case Power(_, exponent):
                if not isinstance(exponent, Constant) or as_fraction(exponent.value) is None:
                    return True
    return False
