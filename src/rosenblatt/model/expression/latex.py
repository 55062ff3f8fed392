"""An expression as LaTeX, for maths mode, in the same arrangement as its text."""

import re
import unicodedata
from itertools import groupby

from rosenblatt.model.expression.nodes import (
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
    Variable,
    Words,
    split_coefficient,
    split_fraction,
    terms_of,
)
from rosenblatt.model.expression.text import (
    ALL_DIGITS,
    as_fraction,
    as_third,
    is_reciprocal,
    is_sum,
    joined_terms,
    number_text,
    rounded_number,
    visible,
)

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"`": "{}`"}  # After ? or !, it would turn that upside down.
)
# What pdflatex's text fonts lack, or would print as another sign. In maths mode it has them.
_SIGNS = {"<": "<", ">": ">", "|": "|", "−": "-", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq"}
_SIGNS |= {"≈": r"\approx", "∞": r"\infty", "√": r"\surd", "∂": r"\partial", "∆": r"\Delta"}
_SIGNS |= {"ħ": r"\hbar", "ℓ": r"\ell", "′": "'", "λ": r"\lambda", "Λ": r"\Lambda"}
_SIGNS |= {"°": r"{}^{\circ}", "±": r"\pm", "×": r"\times", "·": r"\cdot"}
_SIGNS |= {"ς": r"\varsigma", **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))}
_OWN_COMMANDS = {"exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"}


def to_latex(expression: Expression, digits: int) -> str:
    match expression:
        case Variable(name) | Parameter(name) | Filled(name):
            return _name(name)
        case Constant(value) if not as_third(value, digits):
            text = (
                number_text(value, digits)
                .replace("pi", r"\pi")
                .replace("inf", r"\infty")
                .replace("*", " ")
            )
            return re.sub(r"e(-?\d+)", r" \\cdot 10^{\1}", text)
        case Centred():
            return to_latex(expression.spelt_out(), ALL_DIGITS)
        case _ if is_sum(expression):
            return joined_terms([_term(term, digits) for term in terms_of(expression)])
        case Power(base, exponent) if not is_reciprocal(expression):
            return _power(base, exponent, digits)
        case Call("abs", argument):
            return rf"\left|{to_latex(argument, digits)}\right|"
        case Call(function, argument):
            name = f"\\{function}" if function in _OWN_COMMANDS else rf"\operatorname{{{function}}}"
            return name + _bracketed(to_latex(argument, digits))
        case Lookup(column) | Words(column):
            return r"\operatorname{score}" + _bracketed(_name(column))
        case Steps(axes):
            return "f" + _bracketed(", ".join(_name(axis.name) for axis in axes))
        case Clipped(argument, low, high):
            parts = (to_latex(one, digits) for one in (argument, Constant(low), Constant(high)))
            return r"\operatorname{clip}" + _bracketed(", ".join(parts))
    return _product(expression, digits)


def as_text(words: str) -> str:
    """For maths mode. Scripts other than Latin and Greek are left to the document's own fonts."""
    parts = []
    words = visible(unicodedata.normalize("NFC", words))
    for is_sign, run in groupby(words, lambda character: _sign(character) is not None):
        if is_sign:
            parts += [f"{{{_sign(character)}}}" for character in run]
        else:  # Two hyphens would become a dash.
            parts.append(rf"\text{{{re.sub('-(?=-)', '-{}', ''.join(run).translate(_ESCAPES))}}}")
    return "".join(parts) or r"\text{}"


def _sign(character: str) -> str | None:
    """Its form in maths mode, if it needs one. A Greek letter's command is its name."""
    plain = unicodedata.normalize("NFKC", character)  # The sign for micro is a mu.
    sign = _SIGNS.get(plain)
    if sign is None and re.fullmatch("[Α-Ωα-ω]", plain):
        name = unicodedata.name(plain).split()[-1]
        sign = "\\" + (name.lower() if plain.islower() else name.title())
    if script := re.match("<(sub|super)>", unicodedata.decomposition(character)):
        return f"{{}}{'_' if script[1] == 'sub' else '^'}{{{sign or plain}}}"
    return sign


def _name(name: str) -> str:
    if short := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{short[1]}_{{{short[2]}}}" if short[2] else name
    text = as_text(name)
    return text if name.isidentifier() else f"[{text}]"


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)"


def _term(term: Expression, digits: int) -> str:
    text = to_latex(term, digits)
    return _bracketed(text) if is_sum(term) else text


def _product(expression: Expression, digits: int) -> str:
    coefficient, factors = split_coefficient(expression)
    above, below = split_fraction(factors)
    size = abs(coefficient)
    if third := as_third(size, digits):
        size = third.numerator
        below.insert(0, Constant(third.denominator))
    if rounded_number(size, digits) != 1 or not above:
        above.insert(0, Constant(size))

    def side(parts: list[Expression]) -> str:
        if below and len(parts) == 1:  # The line of a fraction serves as brackets.
            return to_latex(parts[0], digits)
        return r" \cdot ".join(_factor(part, digits) for part in parts)

    text = rf"\frac{{{side(above)}}}{{{side(below)}}}" if below else side(above)
    return f"-{text}" if coefficient < 0 else text


def _factor(factor: Expression, digits: int) -> str:
    text = to_latex(factor, digits)
    return _bracketed(text) if is_sum(factor) or isinstance(factor, Product) else text


def _power(base: Expression, exponent: Expression, digits: int) -> str:
    text, raised = to_latex(base, digits), to_latex(exponent, digits)
    if raised == "1":
        return _factor(base, digits)
    if raised == "0.5":
        return rf"\sqrt{{{text}}}"
    if isinstance(exponent, Constant) and (fraction := as_fraction(exponent.value)) is not None:
        raised = str(fraction)
    is_plain_number = re.fullmatch(r"[0-9.]+|\\pi", text) is not None
    if not (is_plain_number or isinstance(base, Variable | Parameter | Filled | Call)):
        text = _bracketed(text)
    return f"{text}^{{{raised}}}"
