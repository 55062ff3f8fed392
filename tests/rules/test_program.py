"""The compiled evaluator against NumPy and the tree's own derivatives."""

import numpy as np
import pytest

from rosenblatt.inference.problem import Problem
from rosenblatt.inference.program import Program
from rosenblatt.model.expression import derivative, evaluate, parse
from rosenblatt.model.expression.nodes import FUNCTIONS, with_values

TEXTS = [
    *(
        f"a*{name}(b*x + {1 + (name == 'arccosh')}) - c".replace("+ 1", "+ 0.1")
        for name in FUNCTIONS
    ),
    "a*x^b/(c^b + x^b)",
    "sqrt(a + x)/(b - 3*x)^3 + (c - x)^-2 + (x - a)^17",
    "a^x + sin(1e5*b*x) + cos(c/x)",
    "1/x/a/b/c",
]


@pytest.mark.parametrize("text", TEXTS)
def test_values_and_slopes(rng, text):
    x, values = rng.uniform(0.1, 0.6, 300), dict(zip("abc", rng.uniform(0.5, 1, 3), strict=True))
    tree = with_values(parse(text, ["x"]), values)
    program, f = Program.of(tree), evaluate(tree, {"x": x}, 300)
    problem = Problem(program, x[:, None], np.zeros(300), 2.0, program.limits)
    *slopes, residual = problem.linearised(program.values)

    np.testing.assert_allclose(residual, 2 * f, rtol=1e-8, atol=1e-12)
    for name, slope in zip(program.parameters, slopes, strict=True):
        expected = 2 * evaluate(derivative(tree, name), {"x": x}, 300)
        np.testing.assert_allclose(slope, expected, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("text", ["a*x^b", "a/(1 + (b/x)^b)", "a*sqrt(b*x)", "a*exp(-b/x)"])
def test_a_row_at_zero_has_its_limit(text):
    program = Program.of(with_values(parse(text, ["x"]), {"a": 2, "b": 1.5}))
    problem = Problem(program, np.zeros((1, 1)), np.zeros(1), 1.0, program.limits)
    np.testing.assert_allclose(problem.linearised(program.values), 0, atol=1e-200)


@pytest.mark.parametrize(
    ("text", "linear"),
    [("a*exp(-b*x) + c", "ac"), ("a*b*x", "a"), ("a*(x + b + c*x^2)", "bc"), ("x/(a + b)", "")],
)
def test_the_linear_parameters_are_found(text, linear):
    program = Program.of(parse(text, ["x"]))
    damped = dict(zip(program.parameters, program.limits[2], strict=True))
    assert "".join(name for name in damped if not damped[name]) == linear
