"""A formula in matplotlib's mathtext. Names stay text, whatever they hold."""

import re

from matplotlib.mathtext import MathTextParser

from rosenblatt.model.expression import Column, Expression, to_text
from rosenblatt.model.expression.latex import to_latex
from rosenblatt.model.expression.text import quoted
from rosenblatt.model.expression.walking import columns_of, parameters_of
from rosenblatt.report.style import plain

_HARMLESS = re.compile(r"[\w .,=()/%+-]{1,40}")  # No such name can be read as a command.


def equation(target: str, expression: Expression, digits: int) -> str:
    """Typeset where mathtext can, and otherwise as plain text."""
    names = target, *columns_of(expression), *parameters_of(expression)
    if all(map(_HARMLESS.fullmatch, names)):
        latex = f"{to_latex(Column(target), digits)} = {to_latex(expression, digits)}"
        # Only the first line of a fraction is set at full size, unless it is asked for.
        text = f"${latex}$" if "^{" in latex else f"${latex}$".replace(r"\frac", r"\dfrac")
        try:
            MathTextParser("path").parse(text)
        except ValueError:
            pass
        else:
            return text
    return plain(f"{quoted(target)} = {to_text(expression, digits)}")
