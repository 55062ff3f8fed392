"""The judge, on given formulas. `benchmarks/verdicts.py` has the full calibration."""

import numpy as np
import pytest
from scipy import sparse

from rosenblatt.inference.verdicts import misfit
from rosenblatt.inference.verdicts.exactness import coarse_rounding, fine_rounding
from rosenblatt.inference.verdicts.numbers import jacobian_of
from rosenblatt.inference.verdicts.residuals import Residuals, orthogonal_part, span
from rosenblatt.inference.verdicts.verdict import Reason, Rival, judge, judge_formula
from rosenblatt.model.expression import Formula, WeightedSum


def judged(X, y, *terms, **options):
    """The judgement on a least-squares sum of these terms."""
    terms = np.column_stack([term + np.zeros(len(y)) for term in terms])
    terms = terms * np.linalg.lstsq(terms, y)[0]
    return judge(np.reshape(X, (len(y), -1)), y, terms.sum(axis=1), terms, **options)


NOISES = {
    "even": lambda rng, law: law + 0.1 * rng.normal(size=len(law)),
    "growing": lambda rng, law: law * rng.lognormal(0, 0.02, len(law)),
    "heavy tails": lambda rng, law: law + 0.1 * rng.standard_t(3, len(law)),
    "rounded": lambda rng, law: (2 * law).round() / 2,
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("rows", "columns"), [(20, 1), (30, 4), (300, 2)])
def test_the_true_formula_fits(rng, noise, rows, columns):
    found = []
    for X in rng.uniform(1, 5, (20, rows, columns)):
        law = X[:, 0] * X[:, -1]
        found.append(judged(X, NOISES[noise](rng, 1.3 * law), law).verdict)
    assert found.count("fits") >= 16
    assert found.count("approximate") <= 1


@pytest.mark.parametrize("shape", [np.square, np.sin, np.exp, lambda x: 1.0 * (x > 3)])
@pytest.mark.parametrize(("rows", "columns"), [(8, 1), (20, 2), (100, 6)])
def test_a_miss_of_three_times_the_noise_does_not_fit(rng, shape, rows, columns):
    found = []
    for X in rng.uniform(1.5, 5, (20, rows, columns)):
        miss = orthogonal_part(shape(X[:, -1]), span(np.column_stack([X[:, 0], np.ones(rows)])))
        y = 20 * X[:, 0] + 3 * miss / (miss.std() + 1e-9) + rng.normal(size=rows)
        found.append(judged(X, y, X[:, 0], 1).verdict)
    assert found.count("fits") <= 1
    assert rows < 20 or found.count("approximate") >= 16


def test_five_rows_decide_nothing(rng):
    x = np.arange(1.0, 6)
    found = [judged(x, x + rng.normal(0, 0.1, 5), x, 1).reason for _ in range(20)]
    assert found.count(Reason.FEW_ROWS) >= 19


def test_replicates_show_a_miss_of_no_shape(rng):
    x = np.repeat(np.arange(1.0, 9), 2)
    y = 10 * x + np.repeat([1, -1, 0, 2, -2, 1, 0, -1], 2) + rng.normal(0, 0.1, 16)
    assert judged(x, y, x, 1).reason is Reason.PATTERN
    assert judged(x[::2], y[::2], x[::2], 1).verdict != "approximate"


def test_a_rival_counts_if_it_is_closer_on_most_rows(rng):
    X, hidden = rng.uniform(1, 5, (40, 2)), rng.normal(size=40)
    y = 10 * X[:, 0] + hidden + 0.1 * rng.normal(size=40)
    rival = 10 * X[:, 0] + hidden
    assert judged(X, y, X[:, 0]).reason is Reason.NOISE
    assert judged(X, y, X[:, 0], rivals=[Rival(rival, 2)]).reason is Reason.OUTDONE
    assert judged(X, y, X[:, 0], rivals=[Rival(rival, 39)]).reason is Reason.NOISE
    outlier = 12.0 * (np.arange(40) == 7)
    chasing = Rival(10 * X[:, 0] + outlier, 2)
    assert judged(X, y + outlier, X[:, 0], rivals=[chasing]).verdict == "fits"


def test_the_right_shape_with_the_wrong_numbers_does_not_fit(rng):
    x = rng.uniform(1, 5, (40, 1))
    y = x[:, 0] + rng.normal(0, 0.1, 40)
    assert judge(x, y, 0.8 * x[:, 0], 0.8 * x).reason is Reason.OUTDONE


def test_a_constant_fits_noise_but_no_wave(rng):
    x = np.linspace(0, 1, 40)
    assert judged(x, rng.normal(size=40), 1).reason is Reason.NOISE
    for waves in 1, 5, 11, 17:
        assert judged(x, np.sin(2 * np.pi * waves * x + 1), 1).reason is Reason.PATTERN


def test_exact_is_for_each_row_at_its_own_size():
    x = 10.0 ** np.linspace(-3, 12, 30)
    assert judge(x[:, None], x**2, x**2, 1).reason is Reason.MATCHED
    assert judge(x[:, None], x**2 + 1, x**2, 1).verdict == "approximate"


def test_exact_needs_inputs_to_spare(rng):
    x, z = np.tile([1.0, 2, 3], 10), rng.uniform(1, 2, 30)
    X = np.column_stack([x, z])
    assert judged(x, np.exp(x), x * x, x, 1).reason is Reason.FEW_VALUES
    assert judged(X, np.exp(x) + z, x * x, x, 1, z).reason is Reason.FEW_VALUES
    assert judged(X, np.exp(x) * z, z * x * x, z * x, z).reason is Reason.FEW_VALUES
    assert judged(X, np.pi * x + z + 1, x, 1, z).reason is Reason.MATCHED
    switch = 1.0 * (x == 1)
    assert (
        judged(np.column_stack([switch, z]), 3 * switch + z + 1, switch, 1, z).reason
        is Reason.MATCHED
    )
    x = np.arange(-2.0, 3)
    assert judged(x, np.cos(x), x**4, x**2, 1).reason is Reason.FEW_VALUES
    x = np.arange(1.0, 5)
    assert judged(x, 2**x, x**3, x**2, x).reason is Reason.FEW_ROWS


def test_one_wrong_row_among_many_is_seen(rng):
    X = rng.uniform(1, 2, (20_000, 1))
    line, y = Formula.parse("2*x"), 2 * X[:, 0]
    assert judge_formula(line, X, y, y).reason is Reason.MATCHED
    wrong = y + 1e-6 * (np.arange(len(y)) == 12_345)
    assert judge_formula(line, X, wrong, y).verdict != "exact"


def test_a_sum_of_many_sparse_columns(rng):
    X = sparse.random_array((4000, 1200), density=0.01, random_state=rng, format="csr")
    weights = rng.normal(size=1200)
    names = tuple(map(str, range(1200)))
    formula, fitted = Formula(names, WeightedSum(names, tuple(weights))), X @ weights
    noise = rng.normal(0, 0.1, 4000)
    assert judge_formula(formula, X, fitted + noise, fitted).reason is Reason.NOISE
    assert judge_formula(formula, X, fitted + fitted**2 + noise, fitted).reason is Reason.PATTERN


def test_the_factor_is_a_ratio_of_likelihoods(rng):
    """Against the density of the residuals' direction, from the full covariance of the rows."""
    terms, ones = rng.normal(size=(3, 4, 12)), np.ones(12)
    residuals = Residuals.of(terms[0, 0] + rng.normal(size=12), span(ones[:, None]), ones)
    free = np.linalg.svd(residuals.basis)[0][:, 1:]
    r, ratios = residuals.clipped @ free, np.zeros(len(misfit.SIZES))
    for F in terms @ free:
        for k, size in enumerate(misfit.SIZES):
            covariance = np.eye(11) + size**2 * F.T @ F * 11 / np.sum(F**2)
            square = r @ np.linalg.solve(covariance, r)
            ratios[k] += np.linalg.det(covariance) ** -0.5 * square**-5.5 / 3
    np.testing.assert_allclose(np.exp(misfit.of_terms(terms, residuals)), ratios, rtol=1e-6)

    F = span(orthogonal_part(terms[0], residuals.basis).T).T
    by_share = misfit.of_share(np.sum((F @ residuals.clipped) ** 2), 4, 11)
    np.testing.assert_allclose(by_share, misfit.of_terms(F[None], residuals), atol=1e-6)


def test_error_bars_show_a_miss_and_its_absence_on_few_rows():
    x, scatter = np.arange(1.0, 7), np.array([0.1, -0.05, -0.1, 0.1, 0.05, -0.1])
    assert judged(x, x + scatter, x, 1).reason is Reason.FEW_ROWS
    assert judged(x, x + scatter, x, 1, sigma=np.full(6, 0.1)).reason is Reason.NOISE
    assert judged(x, x + scatter, x, 1, sigma=np.full(6, 0.02)).reason is Reason.BEYOND_BARS


def test_a_slip_is_measured_against_the_fit_to_the_other_rows(rng):
    x = rng.uniform(1, 5, 30)
    y, others = (
        1e5 + x + rng.uniform(-0.1, 0.1, 30) - 0.6 * (np.arange(30) == 4),
        np.arange(30) != 4,
    )
    A = np.vander(x, 2)
    line, [squares], *_ = np.linalg.lstsq(A[others], y[others])
    variance = squares / 27 * (1 + A[4] @ np.linalg.solve(A[others].T @ A[others], A[4]))
    found = judged(x, y, x, 1)
    assert found.slip == pytest.approx((4, (y[4] - A[4] @ line) / np.sqrt(variance)), rel=1e-3)
    assert judged(x, y - 5 * ~others, x, 1).reason is Reason.SLIP


@pytest.mark.parametrize("power", [1, 2])
def test_slopes_match_small_changes(rng, power):
    def formula(a, b, c, exponent):
        return Formula.parse(f"{a}*((2*u^{exponent} + {b}*v)/(0.7*u + {c}))^(1/{power})")

    X, numbers = rng.uniform(1, 2, (10, 2)), np.array([1.5, 0.7, 3.0, 1.37])
    steps = 1e-7 * np.diag([*numbers[:3], 1])
    changes = [(formula(*numbers + step)(X) - formula(*numbers)(X)) / 1e-7 for step in steps]
    np.testing.assert_allclose(jacobian_of(formula(*numbers), X)[0].T, changes, atol=1e-6)


def test_rounding_is_read_from_the_digits(rng):
    x = rng.uniform(1, 9, 50)
    assert not fine_rounding(x).any()
    assert not fine_rounding(x.round(3)).any()
    np.testing.assert_allclose(fine_rounding(x.round(8)), 1e-8)
    np.testing.assert_allclose(fine_rounding(x.astype("f4").astype(float)), 2.0**-23 * x, 1e-6)
    np.testing.assert_allclose(coarse_rounding((4 * x).round() / 4), 0.25)
