"""An expression as plain text, which `parse` reads back."""

import json
import re

from rosenblatt.model.expression.digits import ALL_DIGITS, as_fraction, number_text, rounded_number
from rosenblatt.model.expression.nodes import (
    FUNCTIONS,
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
    split_coefficient,
    split_fraction,
)
from rosenblatt.model.expression.walking import terms_of, walk

RESERVED = frozenset({"pi", "inf", "nan", "sqrt", "filled", "lookup", "words", *FUNCTIONS})
_PLAIN_NAME = re.compile(r"[^\W\d]\w*")


def to_text(expression: Expression, digits: int = ALL_DIGITS) -> str:
    """With numbers rounded to so many significant digits."""
    match expression:
        case Column(name) | Parameter(name):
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
        case Sum() | WeightedSum() | Centred() | Product((Column(), WeightedSum())):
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
