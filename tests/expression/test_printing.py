"""Formulas are written as a person would write them."""

import numpy as np
import pytest

from rosenblatt.model.expression import Formula, parse, to_text
from rosenblatt.model.expression.centres import about_round_centres, round_number_near
from rosenblatt.model.expression.simplify import arranged


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("(3*x - x^2 - y + 4)/(1/x + 1)", "x*(4 - x - y/(1 + x))"),
        ("1/(1/x^2 + 3)", "x^2/(1 + 3*x^2)"),
        ("z/sqrt(1 - x^2/y^2)", "z/sqrt(1 - x^2/y^2)"),
        ("x^2 - 2*x*y + y^2 + z^2", "(x - y)^2 + z^2"),
        ("2*x^1.37 + 3*x^1.37*y", "x^1.37*(2 + 3*y)"),
        ("0.5*z*x^2 + 0.5*z*y^2", "0.5*z*(x^2 + y^2)"),
        ("1.00024*x + 2.00048*y", "1.00024*(x + 2*y)"),
        ("-x^3/3 + x/3 + y", "x/3 + y - x^3/3"),
        ("-2*x^2 + 3*x + 4", "4 + 3*x - 2*x^2"),
        ("-x*z - y*z", "-z*(x + y)"),
        ("6.28*x^0.5/y^0.5", "6.28*sqrt(x/y)"),
        ("(x^2 - y^2)/(x - y)", "x + y"),
        ("z*(x/y - y/x)/(x + y)", "z/y - z/x"),
        ("9*x^2 - 6*x*y + y^2", "(3*x - y)^2"),
        ("(x*y - 0.075*x*y^2 - 0.075*y^2)/(x + 1)", "y*(x/(1 + x) - 0.075*y)"),
        ("sqrt((x^2 - 2*x*y + y^2)/(z + 2))", "abs(x - y)/sqrt(z + 2)"),
        ("3*sqrt(1/(x^3 + 2*x))", "3/sqrt(x^3 + 2*x)"),
    ],
)
def test_arranged(given, written):
    assert to_text(arranged(parse(given), "xyz"), 6) == written


def test_the_arrangement_does_not_depend_on_the_names():
    short, long = "a*b + a*c", "altitude*b + altitude*c"
    assert to_text(arranged(parse(short), "abc")) == "a*(b + c)"
    assert to_text(arranged(parse(long), ["altitude", "b", "c"])) == "altitude*(b + c)"


@pytest.mark.parametrize(
    ("given", "text", "latex"),
    [
        ("x^1.00000001/y^0.49999999", "x/sqrt(y)", r"\frac{x}{\sqrt{y}}"),
        ("2^(-x)", "2^(-x)", "2^{-x}"),
        ("(-2)^x", "(-2)^x", r"\left(-2\right)^{x}"),
        ("0.66666667*x/y", "2*x/(3*y)", r"\frac{2 \cdot x}{3 \cdot y}"),
        ("x^(2/3) - 1/3", "x^(2/3) - 1/3", r"x^{2/3} - \frac{1}{3}"),
        ("0.333*x1", "0.333*x1", r"0.333 \cdot x_{1}"),
        ("1700000000*x + 0.00001", "1.7e9*x + 1e-5", r"1.7 \cdot 10^{9} \cdot x + 1 \cdot 10^{-5}"),
    ],
)
def test_text_and_latex(given, text, latex):
    formula = Formula.parse(given)
    assert (str(formula), formula.to_latex()) == (text, latex)


@pytest.mark.parametrize(
    ("given", "low", "high", "written"),
    [
        ("0.5*t - 980", 1990, 2020, "0.5*(t - 2000) + 20"),
        ("0.5*t + 980", -2020, -1990, "0.5*(t + 2000) - 20"),
        ("t^2 - 4010*t + 4020026", 1990, 2020, "(t - 2005)^2 + 1"),
        ("t*u - 1950*u + 3", 1947, 1962, "u*(t - 1950) + 3"),
        ("0.5*t + 980", 1990, 2020, "0.5*t + 980"),
        ("t - 2000*u", 1990, 2020, "t - 2000*u"),
        ("4e6/t - 1990", 1990, 2020, "4e6/t - 1990"),
        ("0.5*t - 80", 150, 200, "0.5*t - 80"),
    ],
)
def test_a_polynomial_whose_terms_cancel_gets_a_round_centre(given, low, high, written):
    X = np.column_stack([np.linspace(low, high, 30), 1.5 + np.cos(np.arange(30))])
    formula = Formula.parse(given, "tu")
    centred = about_round_centres(formula, X)
    assert str(centred) == written
    np.testing.assert_allclose(centred(X), formula(X), atol=1e-9)
    assert centred.coefficients == pytest.approx(formula.coefficients)


def test_a_centre_keeps_all_its_digits():
    X = 1712345600 + np.arange(30.0)[:, None]
    formula = about_round_centres(Formula.parse("0.125*t - 214043193"), X)
    assert formula.to_text(2) == "0.12*(t - 1712345600) + 7"
    assert float(formula.to_sympy(3).subs("t", 1712345608)) == pytest.approx(8, abs=0.01)


def test_a_round_number_is_near_its_range():
    random = np.random.default_rng(0)
    for low, share in 10 ** random.uniform([-200, -14], [200, -1], (500, 2)):
        width = low * share
        assert abs(round_number_near(low, low + width) - low - width / 2) < 1.6 * width


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("2 x", "operator .* character 3"),
        ("k(x + 1)", "no function 'k'"),
        ("(x + 1", r"'\)' is expected"),
        ("`x + 1", "never closed"),
        ("x +", "A number, a name"),
        ("", "A number, a name"),
        ("x; import os", "operator"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, problem):
    with pytest.raises(ValueError, match=problem):
        parse(text)
