"""A sum of usual curves, written with the names that their users know."""

from math import pi, remainder

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.formulas.minimum import global_minimum
from rosenblatt.formulas.search.archive import Found
from rosenblatt.formulas.search.network import hashes
from rosenblatt.formulas.search.parts import CURVES, curve_hashes
from rosenblatt.formulas.search.readout import Reader
from rosenblatt.formulas.search.rule import PARENT
from rosenblatt.formulas.search.sample import evenly_spaced
from rosenblatt.inference.problem import Problem
from rosenblatt.inference.program import Program
from rosenblatt.model.expression import Expression, Formula, Variable, add, parse, substitute
from rosenblatt.model.expression.nodes import parameters_of, with_parameters_renamed, with_values
from rosenblatt.model.family import SQUARED

_PLAIN = {"1": "c", "x": "b*x", "x^2": "d*x^2", "x^n": "b*x^n", "log(x)": "b*log(x)"}
_FALLING = {"a*x^n/(K^n + x^n)": "a/(1 + (x/K)^n)"}
_ROWS, _EFFORT = 100, 0.5  # Of the fit that finds a term's numbers under their usual names.
_SAME = 1e-7


def with_usual_names(found: Found, names: tuple[str, ...]) -> Formula | None:
    """With its parameters; or None, unless each term is a usual curve and one of them has names."""
    nodes, sample = found.fit.nodes, found.sample
    if len(found.used) != 1:
        return None
    known = dict(zip(curve_hashes().tolist(), CURVES, strict=True))
    own, tops = hashes(nodes, sample.kinds, True), np.flatnonzero(nodes[1:, PARENT] == 0) + 1
    curves = [known.get(int(own[i])) for i in tops]
    if not any(curve and curve.written for curve in curves):
        return None

    column, X = sample.columns[found.used[0]], sample.X[evenly_spaced(len(sample), _ROWS)]
    reader, terms, taken = Reader(nodes, sample, names, X), [], {*names}
    for i, curve in zip(tops.tolist(), curves, strict=True):
        if curve is None:
            return None
        text, values = curve.written or _PLAIN[curve.network], reader.values_of_term(i)
        # A curve that has a centre of its own needs no round one.
        x = Variable(column.name) if "m" in text else column.variable
        forms = (_matched(one, x, names, X, values) for one in (text, _FALLING.get(text)) if one)
        if (term := next(filter(None, forms), None)) is None:
            return None
        terms.append((text != "c", not curve.written, -abs(parameters_of(term).get("k", 0)), term))

    written = []
    for *_, term in sorted(terms, key=lambda one: one[:3]):
        new = {}
        for name in parameters_of(term):
            stem = name.rstrip("2")
            tried = (name, *"b" * (stem == "a"), *(f"{stem}{n}" for n in range(2, 99)))
            new[name] = next(one for one in tried if one not in taken)
            taken.add(new[name])
        written.append(with_parameters_renamed(term, new))
    return Formula(names, add(*written))


def _matched(
    text: str, x: Expression, names: tuple[str, ...], X: Floats, values: Floats
) -> Expression | None:  # fmt: skip
    """The text in x, with the numbers that give these values, and with the usual signs."""
    seen, tree = Formula(names, x).evaluate(X)[:, None], parse(text, ["x"])
    problem = Problem.of(Program.of(tree), ("x",), seen, values, None, None, SQUARED)
    fit = global_minimum(problem, effort=_EFFORT).formula(("x",))
    if not np.allclose(fit.evaluate(seen), values, 0, _SAME * np.abs(values).max()):
        return None
    numbers = parameters_of(fit.expression)
    if ("K^n" in text and numbers["n"] < 0) or numbers.get("K", 0) < 0:
        return None
    if "s" in numbers:
        numbers["s"] = abs(numbers["s"])
    if "phi" in numbers:
        a, w, phi = numbers["a"], numbers["w"], numbers["phi"]
        phi = (pi - phi if w < 0 else phi) + (pi if a < 0 else 0)
        numbers |= {"a": abs(a), "w": abs(w), "phi": remainder(phi, 2 * pi)}
    return substitute(with_values(tree, numbers), {"x": x})
