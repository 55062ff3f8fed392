"""Random trees keep their values through every change of form."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import sympy

from rosenblatt.model.expression import (
    Call,
    Centred,
    Constant,
    Filled,
    Formula,
    Lookup,
    Parameter,
    Power,
    Product,
    Sum,
    Variable,
    WeightedSum,
    Words,
    add,
    columns_of,
    derivative,
    evaluate,
    multiply,
    parse,
    parsing,
    plain_data,
    power,
    substitute,
    terms_of,
    to_text,
)
from rosenblatt.model.expression.nodes import FUNCTIONS
from rosenblatt.model.expression.simplify import arranged

NAMES = (
    "x", "µ", "lambda", "pi", "sqrt", "ln", "e5", "2nd", "", " ", "a b", "a`b", "a\\", "\\n",
    "a\nb", "\x1b[31m", "\u202e", "\ud800", '"', "x²", "-x", "1/2", "__import__('os')", "$\\frac{",
    "😀",
)  # fmt: skip
NUMBERS = (1, -1, 2, -3, 0.5, 1 / 3, -2 / 3, 5 / 12, np.pi, 0.1234567890123, -1.75)
EXPONENTS = (1, -1, 2, -2, 3, 0.5, -0.5, 1 / 3, 1.37, 1.0000001, -0.9999999)
ROWS = 20


def pick(random, options):
    return options[random.integers(len(options))]


def random_tree(random, depth, raw=False):
    """Built from bare nodes, as a file may hold them. `raw` allows the leaves of raw columns."""

    def number():
        return float(pick(random, NUMBERS))

    def some(count):
        return tuple(NAMES[j] for j in random.permutation(len(NAMES))[:count])

    def child():
        return random_tree(random, depth - 1, raw)

    name, scores = pick(random, NAMES), (number(), number())
    makers = [
        lambda: Constant(number()),
        lambda: Variable(name),
        lambda: Variable(name),
        lambda: Centred(name, 1.23456789),
        lambda: WeightedSum(some(2), scores, number()),
    ]
    if raw:
        makers += [
            lambda: Filled(name, number()),
            lambda: Lookup("kind", some(2), scores, number()),
            lambda: Words("kind", ("x", "b"), scores),
        ]
    if depth and random.random() < 0.8:
        makers = [
            lambda: Sum((child(), child(), child())),
            lambda: Product((child(), child())),
            lambda: Product((child(), child(), child())),
            lambda: Power(child(), Constant(float(pick(random, EXPONENTS)))),
            lambda: Power(child(), Constant(float(pick(random, EXPONENTS)))),
            lambda: Power(pick(random, (Variable(name), Constant(2.0))), child()),
            lambda: Call(pick(random, list(FUNCTIONS)), child()),
        ]
    return pick(random, makers)()


def cases(count, raw=False):
    """Trees, each with the rows on which its value is defined and not swayed by rounding."""
    random = np.random.default_rng(0)
    while count:
        tree = random_tree(random, 3, raw)
        table = {name: random.uniform(0.2, 2, ROWS) for name in NAMES}
        nudged = {name: x * (1 + 1e-9 * random.normal(size=ROWS)) for name, x in table.items()}
        table["kind"] = nudged["kind"] = random.choice(np.array(NAMES, object), ROWS)
        values, others = evaluate(tree, table, ROWS), evaluate(tree, nudged, ROWS)
        rows = np.isclose(values, others, 1e-7, 0) & (abs(values) > 1e-6) & (abs(values) < 1e6)
        if rows.any():
            count -= 1
            yield tree, {name: x[rows] for name, x in table.items()}, values[rows]


def assert_gives(tree, table, values, tolerance=1e-10):
    found = evaluate(tree, table, len(values))
    np.testing.assert_allclose(found, values, tolerance, err_msg=ascii(to_text(tree)))


def test_text_parses_back_to_the_same_values():
    for tree, table, values in cases(600, raw=True):
        text = to_text(tree)
        assert text.isprintable()
        assert_gives(parse(text), table, values)


def test_rounded_numbers_are_those_of_the_text():
    for tree, table, values in cases(300):
        formula = Formula(NAMES, tree).rounded(17)
        expected = evaluate(formula.rounded(6).expression, table, len(values))
        assert_gives(parse(formula.to_text(6)), table, expected, 1e-8)


def test_json_gives_back_the_same_tree():
    for tree, _, _ in cases(300, raw=True):
        formula = Formula((*NAMES, "kind"), tree, 9, on_table=tree)
        assert Formula.from_dict(json.loads(json.dumps(formula.to_dict()))) == formula


def test_json_holds_the_numbers_of_a_diverged_network():
    formula = Formula.quadratic([[np.inf, np.nan], [0, -np.inf]], "ab")
    copy = Formula.from_dict(json.loads(json.dumps(formula.to_dict(), allow_nan=False)))
    assert str(copy) == "inf*a^2 - inf*b^2 + nan*a*b"
    assert copy.coefficient("b", "b") == -np.inf


def test_sympy_gives_the_same_values():
    for tree, table, values in cases(100):
        row = {sympy.Symbol(name): sympy.Float(table[name][0]) for name in NAMES}
        found = Formula(NAMES, tree).to_sympy().xreplace(row)
        assert complex(found) == pytest.approx(values[0], rel=1e-9)


def test_latex_has_balanced_brackets_and_no_raw_name():
    for tree, _, _ in cases(300, raw=True):
        latex = Formula((*NAMES, "kind"), tree).to_latex()
        bare = latex.replace(r"\{", "").replace(r"\$", "")
        assert latex.isprintable()
        assert "$" not in bare
        assert bare.count("{") == bare.count("}")
        assert latex.count(r"\left") == latex.count(r"\right")


def test_derivatives_match_finite_differences():
    for tree, table, values in cases(400):
        for name in columns_of(tree)[:2]:
            step, rows = 1e-6, len(values)
            up, down = (
                evaluate(tree, table | {name: table[name] + h}, rows) for h in (step, -step)
            )
            slope = evaluate(derivative(tree, name), table, rows)
            np.testing.assert_allclose(
                slope, (up - down) / (2 * step), 1e-4, 1e-7 * (1 + abs(values).max())
            )


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_function_has_its_slope_by_a_parameter(function):
    x = np.array([0.3, 0.6]) + (function == "arccosh")
    tree = parse(f"{function}(k*x)", columns=["x"])
    assert tree == Call(function, Product((Parameter("k"), Variable("x"))))

    def at(expression, k):
        return evaluate(substitute(expression, {"k": Constant(k)}), {"x": x}, 2)

    expected = (at(tree, 1.1 + 1e-6) - at(tree, 1.1 - 1e-6)) / 2e-6
    np.testing.assert_allclose(at(derivative(tree, "k"), 1.1), expected, atol=1e-8)


@pytest.mark.parametrize("keep_terms", [False, True])
def test_arranging_any_tree_keeps_its_values(keep_terms):
    for tree, table, values in cases(200):
        assert_gives(arranged(tree, NAMES, keep_terms), table, values, 1e-7)


def test_arranging_a_ratio_keeps_its_values():
    """Ratios are drawn so that squares, shared factors and whole quotients are common."""
    random = np.random.default_rng(0)
    table = dict(zip("abc", random.uniform(0.5, 2, (3, ROWS)), strict=True))

    def polynomial():
        def term():
            powers = (
                power(Variable(name), pick(random, (0, 0, 0, 1, 1, -1, 0.5))) for name in "abc"
            )
            return multiply(pick(random, NUMBERS), *powers)

        return add(term(), term())

    for _ in range(150):
        below = add(power(polynomial(), 2), 1)
        above = add(multiply(polynomial(), below), polynomial())
        for tree in multiply(above, power(below, -1)), power(below, -0.5):
            assert_gives(arranged(tree, "abc"), table, evaluate(tree, table, ROWS), 1e-8)


def test_renaming_may_swap_names():
    for tree, table, values in cases(100):
        formula = Formula(NAMES, tree).renamed(NAMES[::-1])
        X = np.column_stack([table[name] for name in NAMES])
        np.testing.assert_allclose(formula(X), values, 1e-10)


def test_the_deepest_text_allowed_goes_through_everything():
    levels = parsing.MAX_DEPTH - 1
    formula = Formula.parse("1 + 2/cos(" * levels + "x" + ")^2" * levels)
    value = formula([[0.5]])
    assert Formula.parse(formula.to_text(17))([[0.5]]) == value
    assert Formula.from_dict(json.loads(json.dumps(formula.to_dict()))) == formula
    assert formula.to_latex().count("cos") == levels
    assert np.isfinite(formula.derivative("x")([[0.5]]))


@pytest.mark.parametrize("opening", ["(", "-", "exp(", "x^"])
def test_deeper_text_is_refused(opening):
    with pytest.raises(ValueError, match="nested deeper"):
        parse(opening * 100_000 + "x")


def test_deeper_data_is_refused():
    data = 1.0
    for _ in range(10_000):
        data = {"call": "exp", "argument": data}
    with pytest.raises(ValueError, match="nested deeper"):
        plain_data.from_data(data)


def test_a_product_of_many_sums_is_not_multiplied_out_for_ever():
    text = "*".join(f"({' + '.join(f'x{i}_{j}' for j in range(50))})" for i in range(10))
    with pytest.raises(ValueError, match="too many terms"):
        _ = Formula.parse(text).coefficients


def through_everything(terms):
    formula = Formula.parse(" + ".join(f"{j % 7 + 2}*x{j}" for j in range(terms)))
    copy = Formula.from_dict(formula.to_dict())
    assert len(terms_of(arranged(copy.expression, copy.names))) == len(copy.coefficients) == terms
    assert str(copy.derivative("x1")) == "3"
    assert str(copy).count("+") == copy.to_latex().count("+") == terms - 1
    assert replace(copy, digits=3)(np.ones((1, terms))) == sum(j % 7 + 2 for j in range(terms))


def calls_made(function, *arguments):
    """A measure of time that does not depend on the machine."""
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += event in ("call", "c_call")

    sys.setprofile(count)
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    "job", [through_everything, lambda n: to_text(parse("*".join(f"x{j}" for j in range(n))))]
)
def test_work_grows_with_the_length(job):
    assert calls_made(job, 1000) < 11 * calls_made(job, 100)


def test_a_sum_of_100_000_terms():
    text = " - ".join(f"x{j}" for j in range(100_000))
    formula = Formula.parse(text)
    assert str(formula) == text
    assert formula(np.ones((1, 100_000))) == 1 - 99_999
