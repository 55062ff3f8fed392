"""A model as LaTeX for maths mode: its formula, and its numbers with their standard errors."""

import re

from rosenblatt.exporting.programs import entries, parts
from rosenblatt.model.expression import (
    Axis,
    Expression,
    Lookup,
    Sum,
    Variable,
    Words,
    add,
    multiply,
)
from rosenblatt.model.expression.latex import as_text, to_latex
from rosenblatt.model.expression.nodes import terms_of, with_children
from rosenblatt.model.expression.text import FEWEST_DIGITS, joined_terms
from rosenblatt.model.links import Link
from rosenblatt.model.model import Groups, Model
from rosenblatt.wording import with_error

_TERMS_IN_A_LINE = 3


def to_text(model: Model) -> str:
    if any(isinstance(part, Axis | Words) for part in parts(model)):
        raise ValueError(
            "This model is a set of tables, with a score for each bin or word, and has no formula "
            "for LaTeX. Export it to json, or draw it with show --plot."
        )
    if model.threshold:
        raise ValueError("A threshold is for the formats that run, and LaTeX is for reading.")
    lines = _for_numbers(model) if model.link is Link.IDENTITY else _for_classes(model)
    # A bracket at the start of a line would be taken for an option of the line break.
    body = " \\\\\n".join(f"{{}}{line}" if line.startswith("[") else line for line in lines)
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n"


def _for_numbers(model: Model) -> list[str]:
    target = _name(model.schema.target.name)
    if model.formula is None:
        return _equation(target, _with_flags(model.plain_trees[0], model), FEWEST_DIGITS)
    if model.groups is not None:
        shape = _equation(target, model.groups.shape, model.formula.digits)
        return shape + _parameters_by_group(model.groups)
    lines = _equation(target, model.formula.expression, model.formula.digits)
    if model.uncertainty is not None and model.uncertainty.parameters:
        lines += _equation("", model.uncertainty.formula.expression, model.formula.digits)
        for name, estimate in model.uncertainty.parameters.items():
            lines.append(f"{_name(name)} &= {_with_error(estimate.value, estimate.error)}")
    return lines


def _parameters_by_group(groups: Groups) -> list[str]:
    """A line for each shared parameter, and a table of the others with a row for each group."""
    lines, rows = [], dict[str, dict[str, str]]()
    for (group, name), estimate in groups.estimates.items():
        if group is None:
            lines.append(f"{_name(name)} &= {_with_error(*estimate)}")
        else:
            rows.setdefault(group, {})[name] = _with_error(*estimate)
    if not rows:
        return lines
    names = list(next(iter(rows.values())))
    heading = " & ".join([as_text(groups.by), *map(_name, names)])
    body = " \\\\\n".join(
        " & ".join([as_text(group or "missing"), *cells.values()]) for group, cells in rows.items()
    )
    begin = rf"&\begin{{array}}{{l{'c' * len(names)}}}"
    return [*lines, "\n".join([begin, rf"{heading} \\ \hline", body, r"\end{array}"])]


def _for_classes(model: Model) -> list[str]:
    labels = [_name(str(label)) for label in model.classes]
    if len(model.plain_trees) > 1:
        names = [f"s_{{{label}}}" for label in labels]
        chance, winner = r"P(k) &= \frac{e^{s_k}}{\sum_j e^{s_j}}", r"\arg\max_k s_k"
    else:
        names = ["s"]
        chance = rf"P({labels[1]}) &= \frac{{1}}{{1 + e^{{-s}}}}"
        winner = rf"{labels[1]} \text{{ if }} s > 0 \text{{, else }} {labels[0]}"
    lines = [f"{_name(model.schema.target.name)} &= {winner}"]
    if model.has_probabilities:
        lines.append(chance)
    for name, tree in zip(names, model.plain_trees, strict=True):
        lines += _equation(name, _with_flags(tree, model), FEWEST_DIGITS)
    return lines


def _equation(left: str, tree: Expression, digits: int) -> list[str]:
    """A long sum goes on over several lines."""
    terms = terms_of(tree)
    lines = [terms[i : i + _TERMS_IN_A_LINE] for i in range(0, len(terms), _TERMS_IN_A_LINE)]
    first, *others = [to_latex(Sum(part), digits) for part in lines] or ["0"]
    return [f"{left} &= {first}", *(joined_terms([r"&\quad", other]) for other in others)]


def _with_flags(tree: Expression, model: Model) -> Expression:
    """A look-up as a sum of terms such as 2·[metal=tin], where the bracket is 1 or 0."""
    if isinstance(tree, Lookup):
        column = next(one for one in model.inputs if one.name == tree.column)
        terms = []
        for value, score in entries(tree, column).items():
            flag = f"{column.name}={value}" if value else f"{column.name} is missing"
            terms.append(multiply(score, Variable(flag)))
        return add(*terms)
    changed = with_children(tree, lambda child: _with_flags(child, model))
    return add(*(part for term in terms_of(changed) for part in terms_of(term)))


def _name(name: str) -> str:
    return to_latex(Variable(name), FEWEST_DIGITS)


def _with_error(value: float, error: float | None) -> str:
    text = with_error(value, error).replace("±", r"\pm").replace(",", "{,}")
    text = text.replace("(not determined)", r"\text{ (not determined)}")
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)
