"""An expression as plain text, which `parse` reads back."""

import json
import re
from fractions import Fraction
from math import isfinite, pi

from rosenblatt.expression.nodes import (
    FUNCTIONS,
    Call,
    Column,
    Constant,
    Expression,
    Filled,
    Lookup,
    Parameter,
    Power,
    Product,
    Sum,
    WeightedSum,
    Words,
    multiply,
    split_coefficient,
    split_fraction,
)

ALL_DIGITS = 17
RESERVED = frozenset({"pi", "inf", "nan", "sqrt", "filled", "lookup", "words", *FUNCTIONS})
_PLAIN_NAME = re.compile(r"[^\W\d]\w*")
_FINEST_FRACTION = 12  # Halves, thirds, quarters, sixths and twelfths print as fractions.


def to_text(expression: Expression, digits: int = ALL_DIGITS) -> str:
    """With numbers rounded to so many significant digits."""
    match expression:
        case Constant(value):
            return number_text(value, digits)
        case Column(name) | Parameter(name):
            return quoted(name)
        case Sum(terms):
            return _sum(terms, digits)
        case Power(base, exponent) if not (isinstance(exponent, Constant) and exponent.value < 0):
            return _power(base, exponent, digits)
        case Product() | Power():
            return _product(expression, digits)
        case Call(function, argument):
            return f"{function}({to_text(argument, digits)})"
        case WeightedSum():
            return to_text(expression.spelt_out(), digits)
        case Filled(column, fill):
            return f"filled({quoted(column)}, {number_text(fill, digits)})"
        case Lookup(column, values, scores, default):
            entries = _entries(values, scores, digits)
            return f"lookup({quoted(column)}, {number_text(default, digits)}{entries})"
        case Words(column, words, scores):
            return f"words({quoted(column)}{_entries(words, scores, digits)})"


def number_text(value: float, digits: int) -> str:
    """The shortest text of the rounded number: 0.1, 40490, 1.7e9."""
    if abs(value) == pi:
        return "pi" if value > 0 else "-pi"
    text = repr(float(f"{value:.{digits}g}")).removesuffix(".0")
    if isfinite(value) and abs(value) >= 1e6:
        significant = len(text.partition("e")[0].strip("-0").replace(".", ""))
        text = min(text, f"{float(text):.{significant - 1}e}".replace("e+0", "e"), key=len)
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def quoted(name: str) -> str:
    """Put backticks round a name that could be read as anything but one column."""
    if _PLAIN_NAME.fullmatch(name) and name not in RESERVED:
        return name
    return "`" + visible(name.replace("\\", "\\\\").replace("`", "\\`")) + "`"


def visible(text: str) -> str:
    """Spell out line breaks and other control characters."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def as_fraction(number: float) -> Fraction | None:
    """The simple fraction that is exactly this number, if there is one."""
    if not abs(number) < 1e6:
        return None
    fraction = Fraction(round(number * _FINEST_FRACTION), _FINEST_FRACTION)
    return fraction if float(fraction) == number else None


def signed(term: Expression) -> tuple[bool, Expression]:
    """Whether a term is written after a minus sign, and the term without it."""
    is_negative = split_coefficient(term)[0] < 0
    return is_negative, multiply(-1, term) if is_negative else term


def is_sum(expression: Expression) -> bool:
    return isinstance(expression, Sum | WeightedSum)


def _sum(terms: tuple[Expression, ...], digits: int) -> str:
    parts = []
    for is_negative, term in map(signed, terms):
        text = _operand(term, digits) if is_negative else to_text(term, digits)
        if text.startswith("-"):  # A sum within the sum.
            text = f"({text})"
        parts += [" - " if is_negative else " + ", text]
    parts[0] = "-" if parts[0] == " - " else ""
    return "".join(parts)


def _product(expression: Expression, digits: int) -> str:
    coefficient, factors = split_coefficient(expression)
    above, below = ([_operand(one, digits) for one in side] for side in split_fraction(factors))
    size = number_text(abs(coefficient), digits)
    if size != "1" or not above:
        above.insert(0, size)
    text = ("-" if coefficient < 0 else "") + "*".join(above)
    if len(below) > 1:
        return f"{text}/({'*'.join(below)})"
    return f"{text}/{below[0]}" if below else text


def _operand(factor: Expression, digits: int) -> str:
    text = to_text(factor, digits)
    return f"({text})" if is_sum(factor) else text


def _power(base: Expression, exponent: Expression, digits: int) -> str:
    if exponent == Constant(0.5):
        return f"sqrt({to_text(base, digits)})"
    fraction = as_fraction(exponent.value) if isinstance(exponent, Constant) else None
    if fraction is not None and fraction.denominator > 1:
        return f"{_tight(base, digits)}^({fraction})"
    by = _tight(exponent, digits)
    # A free exponent may round to 1.
    return _operand(base, digits) if by == "1" else f"{_tight(base, digits)}^{by}"


def _tight(expression: Expression, digits: int) -> str:
    """In brackets, unless it binds more tightly than a power."""
    text = to_text(expression, digits)
    loose = isinstance(expression, Sum | WeightedSum | Product | Power) or text.startswith("-")
    return f"({text})" if loose else text


def _entries(keys: tuple[str, ...], scores: tuple[float, ...], digits: int) -> str:
    return "".join(
        f", {json.dumps(key, ensure_ascii=not key.isprintable())}: {number_text(score, digits)}"
        for key, score in zip(keys, scores, strict=True)
    )
