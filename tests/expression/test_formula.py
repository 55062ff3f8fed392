import numpy as np
import pandas as pd
import pytest
import sympy

from rosenblatt.model.expression import Formula, parse

RATIO = Formula.parse("sqrt((2.5*abs(N)^1.5/S^2 + 7)/(9 - sign(S)/abs(S)^0.37))")


def test_value_text_and_export_agree():
    N, S = np.array([-2.0, 3.0]), np.array([1.5, -0.5])
    expected = np.sqrt((2.5 * abs(N) ** 1.5 / S**2 + 7) / (9 - np.sign(S) * abs(S) ** -0.37))
    np.testing.assert_allclose(RATIO(pd.DataFrame({"S": S, "other": 0, "N": N})), expected)
    symbols = {name: sympy.Symbol(name) for name in RATIO.names}
    for expression in RATIO.to_sympy(), sympy.sympify(str(RATIO), symbols):
        np.testing.assert_allclose(sympy.lambdify([*symbols.values()], expression)(N, S), expected)


def test_a_wide_quadratic():
    random = np.random.default_rng(0)
    form, X = random.normal(size=(100, 100)), random.normal(size=(2500, 100))
    formula = Formula.quadratic(form, [f"x{j}" for j in range(100)])
    np.testing.assert_allclose(formula(X), np.sum(X @ form * X, axis=1), atol=1e-10)
    assert formula.coefficient("x7", "x3") == formula.coefficients["x3*x7"]
    assert formula.coefficient("x7", "x3") == form[3, 7] + form[7, 3]


def test_awkward_names():
    formula = Formula.quadratic(np.diag([-1, 2, 1]), ["2nd", "a`\n", "5% $"])
    assert str(formula) == r"-`2nd`^2 + 2*`a\`\n`^2 + `5% $`^2"
    assert r"\text{5\% \$}" in formula.to_latex()


def test_undefined_rows_are_counted():
    quotient = Formula.parse("sqrt(a)/b")
    with pytest.warns(RuntimeWarning, match="2 of 3 rows"):
        np.testing.assert_array_equal(quotient([[1, 0], [-1, 1], [4, 2]]), [np.inf, np.nan, 1])


def test_bad_input():
    with pytest.raises(ValueError, match="'S'"):
        RATIO({"N": [1]})
    with pytest.raises(ValueError, match="shape"):
        RATIO([[1, 2, 3]])
    with pytest.raises(ValueError, match="'n'"):
        RATIO.coefficient("n")
    with pytest.raises(ValueError, match="'S' must hold numbers"):
        RATIO({"N": [1], "S": ["tin"]})


@pytest.mark.parametrize(
    ("text", "coefficients"),
    [
        ("x*(4 - x - y/(1 + x))", {"x": 4, "x^2": 3, "x^3": -1, "x*y": -1}),
        ("3*y*sqrt((x - 2)^2/(1 + y))", {"x^2": 1, "x": -4, "1": 4}),
        ("3*sqrt(x/y)", {"sqrt(x/y)": 3}),
    ],
)
def test_coefficients_are_those_of_the_numerator_multiplied_out(text, coefficients):
    assert Formula.parse(text).coefficients == coefficients


def test_raw_columns_come_before_the_features_made_of_them():
    on_table = parse('filled(mass, 2)*lookup(metal, 0.5, "tin": 1, "": 3) + words(note, "hot": 10)')
    formula = Formula(("mass", "metal=tin"), parse("mass*`metal=tin`"), on_table=on_table)
    raw = {"mass": [4, None, 4], "metal": ["tin", "lead", None], "note": ["Hot, hot!", "", "shot"]}
    np.testing.assert_array_equal(formula(pd.DataFrame(raw)), [14, 1, 12])
    np.testing.assert_array_equal(formula({"mass": [4], "metal=tin": [1]}), [4])
