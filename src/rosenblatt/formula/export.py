"""Terms as SymPy expressions and LaTeX. SymPy is slow to import, so this loads on demand."""

import re
from typing import Any

import sympy

from rosenblatt.formula.terms import Factor, Sign, Term
from rosenblatt.formula.text import as_fraction, visible

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
)


def sum_expression(terms: tuple[Term, ...], names: tuple[str, ...], digits: int) -> Any:
    def power(factor: Factor) -> Any:
        x = sympy.Symbol(names[factor.column])
        fraction = as_fraction(factor.exponent)
        exponent = sympy.Float(factor.exponent, digits) if fraction is None else fraction
        size = (x if factor.sign is Sign.PLAIN else sympy.Abs(x)) ** exponent
        return sympy.sign(x) * size if factor.sign is Sign.ODD else size

    def coefficient(value: float) -> Any:
        rounded = float(f"{value:.{digits}g}")
        whole = rounded.is_integer() and abs(rounded) < 1e6
        return sympy.Integer(int(rounded)) if whole else sympy.Float(value, digits)

    return sympy.Add(
        *(sympy.Mul(coefficient(t.coefficient), *map(power, t.factors)) for t in terms)
    )


def latex(expression: Any) -> str:
    names = {symbol: _latex_name(symbol.name) for symbol in expression.free_symbols}
    return str(sympy.latex(expression, symbol_names=names, mul_symbol="dot"))


def _latex_name(name: str) -> str:
    if short := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{short[1]}_{{{short[2]}}}" if short[2] else name
    text = rf"\text{{{visible(name).translate(LATEX_ESCAPES)}}}"
    return text if name.isidentifier() else f"[{text}]"
