from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares

from rosenblatt.compiled import elementary
from rosenblatt.formulas.search import rule
from rosenblatt.formulas.search.archive import refit
from rosenblatt.formulas.search.parts import KINDS, prior_of
from rosenblatt.formulas.search.sample import Sample, columns_of


def test_exp_and_log_are_right_to_rounding():
    x = np.random.default_rng(0).normal(size=500) * np.repeat([1e-3, 1, 10, 50, 100], 100)
    np.testing.assert_allclose([elementary.exp(each) for each in x], np.exp(x), rtol=5e-16)
    assert np.isnan(elementary.exp(np.nan))
    assert elementary.exp(-1e9) == pytest.approx(np.exp(-700), rel=1e-15, abs=0)
    y = np.exp(x)
    np.testing.assert_allclose([elementary.log(each) for each in y], np.log(y), rtol=1e-15)


def sample_of(X, y, loss="squared"):
    columns = columns_of(X, ("a", "b"), np.arange(2), np.zeros(2, bool))
    return replace(Sample.of(X, y, np.ones(len(y)), columns, 1e-12), loss=loss)


def by_the_equation(nodes, x, i=0):
    """A term is its number times its powers and its factors. A factor is a function of a sum."""
    below = [by_the_equation(nodes, x, k) for k in range(i + 1, len(nodes)) if nodes[k, 0] == i]
    kind, number = nodes[i, rule.KIND], nodes[i, rule.NUMBER]
    if kind == rule.TERM:
        return number * np.prod([*(x ** nodes[i, rule.EXPONENTS :: 2]).T, *below], axis=0)
    functions = {KINDS[name]: getattr(np, name) for name in KINDS}
    functions |= {rule.ROOT: lambda u: number * u, rule.POWER: lambda u: u**number}
    with np.errstate(invalid="ignore"):  # SciPy's descent may try a step beyond an arcsine's end.
        return functions[kind](sum(below))


@pytest.mark.parametrize("loss", ["squared", "relative"])
@pytest.mark.parametrize("kind", [rule.POWER, *KINDS.values()])
def test_the_network_is_its_equation_and_descent_finds_its_least_error(kind, loss):
    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (100, 2)) * np.where(random.random((100, 2)) < [0.5, 0], -1, 1)
    x = X / np.exp(np.log(abs(X)).mean(axis=0))
    # 2·(b^1.3 · f(0.4·b^−0.6 + 0.1·a) + 3·a²). A 1 follows each number that is fitted.
    nodes = np.array([
        [0, rule.ROOT, 2, 1, 0, 0, 0, 0],
        [0, rule.TERM, 1, 0, 0, 0, 1.3, 1],
        [1, kind, 0.7, kind == rule.POWER, 0, 0, 0, 0],
        [2, rule.TERM, 0.4, kind != rule.POWER, 0, 0, -0.6, 1],
        [2, rule.TERM, 0.1, 1, 1, 0, 0, 0],
        [0, rule.TERM, 3, 1, 2, 0, 0, 0],
    ])  # fmt: skip
    y = by_the_equation(nodes, x) * np.exp(0.003 * random.normal(size=100))
    sample = sample_of(X, y, loss)
    table, is_free = sample.table, np.roll(nodes == 1, -1, axis=1)
    is_free[:, [0, 1, 3, 5, 7]] = False
    nodes[0, rule.NUMBER] /= sample.unit

    def residual(numbers):
        trial = nodes.copy()
        trial[is_free] = numbers
        f = by_the_equation(trial, x)
        linked = np.arcsinh(f / table.link_scale) if table.link_scale else f
        return table.weight[:100] * (linked - table.target[:100])

    start, room = nodes[is_free], sample.room(len(nodes), 10)
    count = rule.linearise(nodes, table, room)
    slopes = [(residual(start + h) - residual(start - h)) / 2e-6 for h in 1e-6 * np.eye(count)]
    np.testing.assert_allclose(room.jacobian[count, :100], residual(start), atol=1e-12)
    np.testing.assert_allclose(room.jacobian[:count, :100], slopes, atol=1e-7)
    fit = refit(nodes, sample, prior_of(2, 10), least_gain=1e-9).fit
    assert fit.error == pytest.approx(2 * least_squares(residual, start).cost, rel=1e-3)


@pytest.mark.parametrize(("exponent", "is_simple"), [(1.5, True), (1.42, False)])
def test_an_exponent_is_snapped_only_if_the_rows_allow_it(exponent, is_simple):
    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (100, 2))
    sample = sample_of(X, X[:, 0] ** exponent + 0.01 * random.normal(size=100))
    nodes = np.array([[0, rule.ROOT, 1, 1, 0, 0, 0, 0], [0, rule.TERM, 1, 0, 1.1, 1, 0.2, 1]])
    of_a, is_free, of_b, _ = refit(nodes, sample, prior_of(2, 10), np.inf).fit.nodes[1, 4:]
    assert (of_a, is_free, of_b) == (pytest.approx(exponent, abs=0.01), not is_simple, 0)
