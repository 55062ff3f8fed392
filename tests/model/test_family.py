"""The deviance against its integral, and the choice of a family on scatter of a known kind."""

import numpy as np
import pytest
from scipy import integrate, stats

from rosenblatt.model.family import LOSSES, Family


@pytest.mark.parametrize("power", LOSSES)
@pytest.mark.parametrize("floor", [0.01, 2.0])
def test_the_deviance_is_its_integral(power, floor, rng):
    y = np.append(rng.normal(0, 5, 30), [0, 3, 0, 7])
    mean = np.append(rng.normal(0, 5, 30), [2, 0, 0, 7 + 1e-9])

    def deviance(y, mean):
        kink = [0] if y * mean < 0 else None
        return integrate.quad(
            lambda t: 2 * (y - t) / (abs(t) + floor) ** power, mean, y, points=kink, epsabs=0
        )[0]

    expected = np.sign(y - mean) * np.sqrt(list(map(deviance, y, mean)))
    assert Family(power, floor).residuals(y, mean) == pytest.approx(expected, rel=1e-5, abs=0)


def test_least_squares_has_the_normal_likelihood(rng):
    y, weight = rng.normal(size=50), rng.uniform(0.1, 10, 50)
    deviation = np.sqrt(np.mean(weight * y**2) / weight)
    expected = stats.norm.logpdf(y, 0, deviation).sum()
    assert Family().log_likelihood(y, 0 * y, weight) == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1e-150, 1, 1e150])
def test_the_likeliest_family_is_the_one_that_scattered_the_rows(unit, rng):
    mean = np.geomspace(3, 300, 500)
    draws = {
        "squared": rng.normal(mean, 2),
        "poisson": rng.poisson(mean),
        "relative": rng.gamma(5, mean / 5),
    }
    for loss, y in draws.items():
        assert Family.likeliest(unit * y, unit * mean)[0].loss == loss


def test_a_blank_reading_gets_a_floor(rng):
    mean = np.append(np.zeros(5), np.geomspace(1, 1000, 60))
    family, _ = Family.likeliest(rng.normal(mean, 0.05 * (mean + 4)), mean, powers=[2])
    assert 1 < family.floor < 16


@pytest.mark.parametrize("power", LOSSES)
def test_targets_have_the_residuals_that_were_asked_for(power, rng):
    family, mean, residuals = Family(power, 0.5), rng.normal(0, 5, 50), rng.normal(size=50)
    assert family.residuals(family.targets(residuals, mean), mean) == pytest.approx(residuals, 1e-5)
