"""An expression as plain text, which `parse` reads back, and its numbers as they are printed."""

import json
import re
from fractions import Fraction
from math import isfinite, pi

from rosenblatt.model.expression.nodes import (
    FUNCTIONS,
    Call,
    Centred,
    Clipped,
    Constant,
    Expression,
    Filled,
    Lookup,
    Parameter,
    Power,
    Product,
    Steps,
    Sum,
    Variable,
    WeightedSum,
    Words,
    power,
    split_coefficient,
    split_fraction,
    terms_of,
    walk,
    with_children,
)

RESERVED = frozenset({"pi", "inf", "nan", "sqrt", "filled", "lookup", "words", *FUNCTIONS})
_PLAIN_NAME = re.compile(r"[^\W\d]\w*")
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


def to_text(expression: Expression, digits: int = ALL_DIGITS) -> str:
    """With numbers rounded to so many significant digits."""
    match expression:
        case Variable(name) | Parameter(name):
            return quoted(name)
        case Constant(value):
            return number_text(value, digits)
        case Centred():
            return to_text(expression.spelt_out(), ALL_DIGITS)
        case _ if is_sum(expression):
            return joined_terms([_term(term, digits) for term in terms_of(expression)])
        case Power(base, exponent) if not is_reciprocal(expression):
            return _power(base, exponent, digits)
        case Call(function, argument):
            return f"{function}({to_text(argument, digits)})"
        case Filled(column, fill, codes):
            numbers = [number_text(fill, digits), *map(repr, codes)]
            return f"filled({quoted(column)}, {', '.join(numbers)})"
        case Lookup(column, values, scores, default):
            entries = _entries(values, scores, digits)
            return f"lookup({quoted(column)}, {number_text(default, digits)}{entries})"
        case Words(column, words, scores, pairs):
            function = "pairs" if pairs else "words"
            return f"{function}({quoted(column)}{_entries(words, scores, digits)})"
        case Steps(axes):  # Its hundreds of numbers are for a picture, or for `to_data`.
            return f"steps({', '.join(quoted(axis.name) for axis in axes)})"
        case Clipped(argument, low, high):
            ends = number_text(low, digits), number_text(high, digits)
            return f"clip({to_text(argument, digits)}, {', '.join(ends)})"
    return _product(expression, digits)


def quoted(name: str) -> str:
    """Put backticks round a name that could be read as anything but one column."""
    if _PLAIN_NAME.fullmatch(name) and name not in RESERVED:
        return name
    return "`" + visible(name.replace("\\", "\\\\").replace("`", "\\`")) + "`"


def visible(text: str) -> str:
    """Spell out line breaks and other control characters."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def is_sum(expression: Expression) -> bool:
    """Whether it is printed as one."""
    match expression:
        case Sum() | WeightedSum() | Centred() | Product((Variable(), WeightedSum())):
            return True
    return False


def is_reciprocal(expression: Expression) -> bool:
    """Whether it is a power that is printed below the line."""
    match expression:
        case Power(_, Constant(exponent)):
            return exponent < 0
    return False


def joined_terms(terms: list[str]) -> str:
    """A term's own minus sign takes the place of the plus before it."""
    if not terms:
        return "0"
    later = (f" - {term[1:]}" if term.startswith("-") else f" + {term}" for term in terms[1:])
    return terms[0] + "".join(later)


def _term(term: Expression, digits: int) -> str:
    text = to_text(term, digits)
    return f"({text})" if is_sum(term) else text


def _product(expression: Expression, digits: int) -> str:
    coefficient, factors = split_coefficient(expression)
    above, below = ([_factor(one, digits) for one in side] for side in split_fraction(factors))
    size, _, divisor = number_text(abs(coefficient), digits).partition("/")
    if size == "0.5" and below and any(isinstance(one, Parameter) for one in walk(expression)):
        size, divisor = "1", "2"  # As in the exponent of a bell curve.
    if size != "1" or not above:
        above.insert(0, size)
    if divisor:
        below[:0] = divisor.strip("()").split("*")
    text = ("-" if coefficient < 0 else "") + "*".join(above)
    if len(below) > 1:
        return f"{text}/({'*'.join(below)})"
    return f"{text}/{below[0]}" if below else text


def _factor(factor: Expression, digits: int) -> str:
    """In brackets, unless it binds more tightly than a product."""
    if isinstance(factor, Power) and not is_reciprocal(factor):
        return to_text(factor, digits)
    return _tight(factor, digits)


def _power(base: Expression, exponent: Expression, digits: int) -> str:
    if not isinstance(exponent, Constant):
        return f"{_tight(base, digits)}^{_tight(exponent, digits)}"
    shown = rounded_number(exponent.value, digits)  # A fitted exponent may round to 1 or ½.
    if shown == 1:
        return _factor(base, digits)
    if shown == 0.5:
        return f"sqrt({to_text(base, digits)})"
    fraction = as_fraction(exponent.value)
    if fraction is not None and fraction.denominator > 1:
        return f"{_tight(base, digits)}^({fraction})"
    return f"{_tight(base, digits)}^{_tight(exponent, digits)}"


def _tight(expression: Expression, digits: int) -> str:
    """In brackets, unless it binds more tightly than a power."""
    text = to_text(expression, digits)
    if isinstance(expression, Constant):
        is_loose = text.startswith("-") or "/" in text or "*" in text
    else:
        is_loose = isinstance(expression, Sum | WeightedSum | Centred | Product | Power)
    return f"({text})" if is_loose else text


def _entries(keys: tuple[str, ...], scores: tuple[float, ...], digits: int) -> str:
    return "".join(
        f", {json.dumps(key, ensure_ascii=not key.isprintable())}: {number_text(score, digits)}"
        for key, score in zip(keys, scores, strict=True)
    )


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
