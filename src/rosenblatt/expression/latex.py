"""An expression as LaTeX, for maths mode, in the same arrangement as its text."""

import re

from rosenblatt.expression.nodes import (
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
    split_coefficient,
    split_fraction,
)
from rosenblatt.expression.text import as_fraction, is_sum, number_text, signed, visible

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
)
_OWN_COMMANDS = {"exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"}


def to_latex(expression: Expression, digits: int) -> str:
    match expression:
        case Constant(value):
            text = number_text(value, digits).replace("pi", r"\pi").replace("inf", r"\infty")
            return re.sub(r"e(-?\d+)", r" \\cdot 10^{\1}", text)
        case Column(name) | Parameter(name) | Filled(name):
            return _name(name)
        case Sum(terms):
            return _sum(terms, digits)
        case Power(base, exponent) if not (isinstance(exponent, Constant) and exponent.value < 0):
            return _power(base, exponent, digits)
        case Product() | Power():
            return _product(expression, digits)
        case Call("abs", argument):
            return rf"\left|{to_latex(argument, digits)}\right|"
        case Call(function, argument):
            name = f"\\{function}" if function in _OWN_COMMANDS else rf"\operatorname{{{function}}}"
            return name + _bracketed(to_latex(argument, digits))
        case WeightedSum():
            return to_latex(expression.spelt_out(), digits)
        case Lookup(column) | Words(column):
            return r"\operatorname{score}" + _bracketed(_name(column))


def _name(name: str) -> str:
    if short := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{short[1]}_{{{short[2]}}}" if short[2] else name
    text = rf"\text{{{visible(name).translate(_ESCAPES)}}}"
    return text if name.isidentifier() else f"[{text}]"


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)"


def _operand(expression: Expression, digits: int) -> str:
    text = to_latex(expression, digits)
    return _bracketed(text) if is_sum(expression) else text


def _sum(terms: tuple[Expression, ...], digits: int) -> str:
    parts = []
    for is_negative, term in map(signed, terms):
        parts += [" - " if is_negative else " + ", _operand(term, digits)]
    parts[0] = "-" if parts[0] == " - " else ""
    return "".join(parts)


def _product(expression: Expression, digits: int) -> str:
    coefficient, factors = split_coefficient(expression)
    above, below = split_fraction(factors)
    if number_text(abs(coefficient), digits) != "1" or not above:
        above.insert(0, Constant(abs(coefficient)))

    def side(parts: list[Expression]) -> str:
        if below and len(parts) == 1:  # The line of a fraction serves as brackets.
            return to_latex(parts[0], digits)
        return r" \cdot ".join(_operand(part, digits) for part in parts)

    text = rf"\frac{{{side(above)}}}{{{side(below)}}}" if below else side(above)
    return f"-{text}" if coefficient < 0 else text


def _power(base: Expression, exponent: Expression, digits: int) -> str:
    text = to_latex(base, digits)
    if exponent == Constant(0.5):
        return rf"\sqrt{{{text}}}"
    if not isinstance(base, Column | Parameter | Filled | Call):
        text = _bracketed(text)
    fraction = as_fraction(exponent.value) if isinstance(exponent, Constant) else None
    return f"{text}^{{{to_latex(exponent, digits) if fraction is None else fraction}}}"
