import numpy as np
import pytest
from scipy.optimize import least_squares

from rosenblatt.compiled import elementary
from rosenblatt.formulas.search.fitting import Fitter
from rosenblatt.formulas.search.network import Network
from rosenblatt.formulas.search.rule import RESIDUAL
from rosenblatt.formulas.search.sample import Sample, Summary
from rosenblatt.formulas.search.snap import choose


def test_exp_and_log_are_right_to_rounding():
    x = np.random.default_rng(0).normal(size=500) * np.repeat([1e-3, 1, 10, 50, 100], 100)
    np.testing.assert_allclose([elementary.exp(each) for each in x], np.exp(x), rtol=5e-16)
    assert np.isnan(elementary.exp(np.nan))
    assert elementary.exp(-1e9) == pytest.approx(np.exp(-700), rel=1e-15, abs=0)
    y = np.exp(x)
    np.testing.assert_allclose([elementary.log(each) for each in y], np.log(y), rtol=1e-15)


@pytest.mark.parametrize("loss", ["squared", "relative"])
@pytest.mark.parametrize("power", [1, 2])
def test_the_network_is_its_equation_and_descent_finds_its_least_error(power, loss):
    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (300, 2)) * np.where(random.random((300, 2)) < [0.5, 0], -1, 1)
    a, b = X.T
    y = ((a**2 * b + 0.3 * a) / (1 + b**2)) ** (1 / power) * np.exp(0.01 * random.normal(size=300))
    sample = Sample(X, y, np.ones(300), Summary.of(X, y, 1e-12), loss)
    E = np.array([[2, 1], [1, 0], [0, 0], [0, 2]], float)
    odd = (E == 1) & [True, False]
    network = Network.of([1, 0.1, 0.4, 1], E, odd, 2, power).loosened(sample.summary)

    def residual(numbers):
        theta = network.theta.copy()
        theta[network.free] = numbers
        T = np.prod((abs(X) / np.exp(sample.summary.mean_log)) ** theta[:, None, 1:], axis=2)
        T[2] *= np.sign(a)
        c, data = theta[:, 0], sample.padded_rows
        f = c[0] * (T[0] * (c[1:3] @ T[1:3]) / (c[3:] @ T[3:])) ** (1 / power)
        linked = np.arcsinh(f / data.link_scale) if data.link_scale else f
        return data.root_weight[:300] * (linked - data.target[:300])

    start = network.theta[network.free]
    _, sums, J = network.linearised(sample)
    np.testing.assert_allclose(sums[RESIDUAL], residual(start), atol=1e-12)
    slopes = [(residual(start + h) - residual(start - h)) / 2e-6 for h in 1e-6 * np.eye(len(start))]
    np.testing.assert_allclose(J, slopes, atol=1e-7)
    fit = Fitter()(network, sample, steps=500, least_gain=1e-9)
    assert fit.error == pytest.approx(2 * least_squares(residual, start).cost, rel=1e-4)


def test_fixing_one_estimate_moves_the_others_as_a_normal_distribution_does():
    estimate, covariance = np.array([1.01, 0.4]), np.array([[1e-4, 8e-5], [8e-5, 1e-4]])
    values, order = np.array([[0.0, 1], [0, 1]]), np.empty(2, np.intp)
    assert choose(estimate, covariance, values, np.ones((2, 2)), np.ones(2), 3.0, order) == 1
    assert estimate == pytest.approx([1, 0.4 - 0.8 * 0.01])
