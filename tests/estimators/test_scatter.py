"""Formulas under a `Family`: predictions are means, and intervals cover."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import rosenblatt
from rosenblatt import Formula, FormulaRegressor, ProductRegressor
from rosenblatt.inference.uncertainty import uncertainty_of
from rosenblatt.model.fields import from_fields, to_fields
from rosenblatt.model.functions import OneFormula
from rosenblatt.model.uncertainty import Uncertainty

# Factors with a mean of 1.
NOISES = {
    "gamma": lambda rng, rows: rng.gamma(4, 1 / 4, rows),
    "exponential": lambda rng, rows: rng.exponential(1, rows),
    "lognormal": lambda rng, rows: rng.lognormal(-0.18, 0.6, rows),
}


def share_within(ends, values):
    return np.mean((ends[0] <= values) & (values <= ends[1]))


def gamma_regression(A, y):
    """With a log link every row has the same weight, so each step is ordinary least squares."""
    beta = np.linalg.lstsq(A, np.log(y))[0]
    for _ in range(200):
        pearson = y / np.exp(A @ beta) - 1
        beta += np.linalg.lstsq(A, pearson)[0]
    dispersion = pearson @ pearson / (len(y) - len(beta))
    return beta, np.sqrt(dispersion * np.linalg.inv(A.T @ A).diagonal())


def test_the_relative_loss_is_a_gamma_regression(rng):
    X = rng.uniform(0, 3, (300, 2))
    y = np.exp(1 + 0.5 * X[:, 0] - 0.7 * X[:, 1]) * NOISES["gamma"](rng, 300)
    found = FormulaRegressor("exp(a + b*x0 + c*x1)", loss="relative").fit(X, y).parameters_
    values, errors = gamma_regression(np.column_stack([np.ones(300), X]), y)
    assert [one.value for one in found.values()] == pytest.approx(values, rel=1e-4)
    assert [one.error for one in found.values()] == pytest.approx(errors, rel=1e-4)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_on_a_long_tail_every_formula_predicts_the_mean(rng, unit):
    X = rng.uniform(1, 9, (3000, 1))
    y = unit * X[:, 0] ** 1.37 * rng.lognormal(0, 1.2, 3000)
    searched = ProductRegressor().fit(X, y)
    given = FormulaRegressor("a*x0^n", loss="auto").fit(X, y)
    assert searched.loss_ == given.loss_ == "relative"
    for formula in given.formula_, *(one.formula for one in searched.candidates_):
        assert np.mean(y / formula(X)) == pytest.approx(1, abs=0.01)


def test_a_free_exponent_is_that_of_the_refitted_formula(rng):
    X = np.geomspace(1, 1e4, 2000)[:, None]
    y = 2 * X[:, 0] ** -1.37 * NOISES["gamma"](rng, 2000)
    [exponent] = ProductRegressor().fit(X, y).exponents_
    n = FormulaRegressor("a*x0^n", loss="relative").fit(X, y).parameters_["n"]
    assert (exponent.value, exponent.error) == pytest.approx((n.value, n.error), rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("blank", [0.1, 0.0, -0.1])
def test_a_blank_reading_does_not_hide_a_rise_and_fall(seed, blank):
    t = np.append(0, np.geomspace(0.25, 24, 11))[:, None]
    curve = 30 * (np.exp(-0.2 * t[:, 0]) - np.exp(-1.5 * t[:, 0]))
    y = curve * np.random.default_rng(seed).normal(1, 0.05, 12)
    y[0] = blank
    true, line = (
        FormulaRegressor(text, loss="relative").fit(t, y)
        for text in ("a*(exp(-k*x0) - exp(-q*x0))", "a + b*x0")
    )
    assert true.predict(t) == pytest.approx(curve, rel=0.1, abs=0.3)
    likelihoods = [one.family_.log_likelihood(y, one.predict(t)) for one in (true, line)]
    assert likelihoods[0] > likelihoods[1] + 10


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("rows", [15, 200])
def test_intervals_on_skewed_noise_cover_and_stay_above_zero(rng, noise, rows):
    X, hits = np.geomspace(1, 100, rows)[:, None], []
    curve = 3 * X[:, 0] ** 0.8
    for _ in range(200):
        model = FormulaRegressor("a*x0^n", {"a": 3, "n": 0.8}, loss="relative")
        model.fit(X, curve * NOISES[noise](rng, rows))
        ends, n = model.predict_interval(X), model.parameters_["n"]
        assert ends[0].min() >= 0
        new = curve * NOISES[noise](rng, rows)
        on_curve = share_within(model.predict_interval(X, kind="confidence"), curve)
        hits.append([share_within(ends, new), on_curve, n.low < 0.8 < n.high])
    new, *others = np.mean(hits, axis=0)
    assert new == pytest.approx(0.95, abs=0.015)
    assert others == pytest.approx([0.95] * 2, abs=0.045)


def test_costs_with_zeros_get_no_interval_below_zero(rng):
    X = rng.uniform(1, 9, (500, 1))
    y = X[:, 0] * rng.exponential(1, 500) * (rng.random(500) < 0.6)
    model = FormulaRegressor("a*x0", loss="relative").fit(X, y)
    assert np.mean(y / model.predict(X)) == pytest.approx(1, rel=0.02)
    assert model.predict_interval(X)[0].min() == 0


def line_by_hand(X, y, sigma=None, sample_weight=None):
    slope, level = np.polyfit(X[:, 0], y, 1, w=sample_weight**0.5 if sigma is None else 1 / sigma)
    formula = Formula.parse(f"{slope:.17g}*x0 + {level:.17g}")
    return uncertainty_of(formula, X, y, weight=sample_weight, sigma=sigma)


FITS = {
    "given": lambda X, y, **bars: FormulaRegressor().fit(X, y, **bars).uncertainty_,
    "any formula": line_by_hand,
}


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("rows", [6, 40])
@pytest.mark.parametrize("too_small_by", [1, 1.5, 3, "weights"])
def test_intervals_cover_with_bars_that_are_too_small_and_with_weights(
    rng, fit, rows, too_small_by
):
    X, hits = np.linspace(1, 5, rows)[:, None], []
    line = 2 * X[:, 0] + 9
    for _ in range(400):
        sigma, new_sigma = 10 ** rng.uniform(-1.5, -0.5, (2, rows))
        y, new = rng.normal(line, sigma), rng.normal(line, new_sigma)
        if too_small_by == "weights":
            found, own = FITS[fit](X, y, sample_weight=7 / sigma**2), {"weight": 7 / new_sigma**2}
        else:
            found = FITS[fit](X, y, sigma=sigma / too_small_by)
            own = {"sigma": new_sigma / too_small_by}
        slope = found.parameters["a"]
        hits.append([
            share_within(found.interval(X, **own), new),
            share_within(found.interval(X, kind="confidence"), line),
            slope.low < 2 < slope.high,
            share_within(found.interval(X), new),
        ])  # fmt: skip
    *shares, without_own_bars = np.mean(hits, axis=0)
    # Bars that are right cannot be told from ones a little too small, so they cover a little more.
    assert all(0.925 < share < (0.99 if too_small_by == 1 else 0.975) for share in shares)
    assert without_own_bars > 0.88


@pytest.mark.parametrize("how", ["sigma", "sample_weight"])
def test_a_searched_formula_takes_the_bars_or_weights_of_new_rows(rng, how):
    X = rng.uniform(1, 5, (3000, 1))
    sigma = 10 ** rng.uniform(-1.5, -0.5, 3000)
    y, stated = rng.normal(2 * X[:, 0] ** 2, sigma), sigma / 3 if how == "sigma" else sigma**-2
    model = ProductRegressor(loss="squared").fit(X[:1000], y[:1000], **{how: stated[:1000]})
    ends = model.predict_interval(X[1000:], **{how: stated[1000:]})
    for rows in sigma[1000:] < 0.1, sigma[1000:] > 0.1:
        assert share_within(np.array(ends)[:, rows], y[1000:][rows]) == pytest.approx(
            0.95, abs=0.025
        )


def test_a_relative_fit_of_format_2_keeps_its_interval_in_the_arcsinh():
    X = np.array([[1.0], [2], [40]])
    new = FormulaRegressor("a*x0").fit(X, 3 * X[:, 0]).uncertainty_
    kept = "formula", "open_directions", "bounds", "squares", "is_noise_known", "snapped", "rivals"
    saved = {name: to_fields(new)[name] for name in kept}
    saved |= {"spread": np.array([[0.3]]), "spare": 9, "noise": [0.2, 0.0, 5.0]}
    f = 3 * X[:, 0]
    reach = stats.t.ppf(0.975, 9) * np.hypot(0.2, 0.3 * X[:, 0] / np.hypot(f, 5))
    expected = 5 * np.sinh(np.arcsinh(f / 5) + np.array([-reach, reach]))
    np.testing.assert_allclose(from_fields(Uncertainty, saved).interval(X), expected)


@pytest.mark.parametrize("model", [FormulaRegressor("a*x0^n"), ProductRegressor()])
def test_every_copy_gives_the_same_answers_and_refuses_edits(rng, model, tmp_path):
    X = rng.uniform(1, 9, (50, 1))
    model.set_params(loss="relative").fit(X, X[:, 0] ** 2 * NOISES["gamma"](rng, 50))
    rosenblatt.save(model, tmp_path / "model")
    copies = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    for one in model, *copies, rosenblatt.load(tmp_path / "model"):
        assert one.family_ == model.family_ == one.uncertainty_.family
        np.testing.assert_array_equal(one.predict_interval(X), model.predict_interval(X))
        function = from_fields(OneFormula, to_fields(one))
        for values in function(X), one.function_(X):
            np.testing.assert_array_equal(values[:, 0], model.predict(X))
        for name in "formula_", "function_", "uncertainty_", "family_", "loss_", "parameters_":
            with pytest.raises(AttributeError):
                setattr(one, name, None)
        for array in one.uncertainty_.spread, one.covariance_:
            with pytest.raises(ValueError, match="read-only"):
                array[:] = 0


def test_intervals_need_neither_numba_nor_scikit_learn(rng):
    X = rng.uniform(1, 9, (20, 1))
    found = FormulaRegressor("a*x0^n", loss="relative").fit(X, X[:, 0] + rng.random(20))
    program = (
        "import pickle, sys, numpy; found = pickle.load(sys.stdin.buffer);"
        "found.interval(numpy.ones((1, 1))), found.parameters, found.inseparable;"
        "print(*sys.modules)"
    )
    given = pickle.dumps(found.uncertainty_)
    loaded = subprocess.check_output([sys.executable, "-c", program], input=given).split()
    assert not {b"numba", b"sklearn"} & set(loaded)
