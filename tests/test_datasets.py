import numpy as np
import pytest

from rosenblatt.datasets import make_arithmetic, make_double_moon


def test_the_classic_moons():
    X, y = make_double_moon(random_state=0)
    assert y.tolist() == [1] * 1000 + [-1] * 1000
    for moon, side in (X[:1000], 1), (X[1000:] - (7, -2), -1):
        radii = np.hypot(*moon.T)
        assert (radii.min(), radii.max()) == pytest.approx((4, 6), abs=0.02)
        assert (side * moon[:, 1] >= 0).all()
        assert np.std(moon[:, 0] / radii) == pytest.approx(3**-0.5, abs=0.03)


def test_noise_has_the_deviation_asked_for():
    X, y = make_arithmetic(5000, n_features=4, noise=0.5, random_state=0)
    assert np.std(y - X[:, 0] * X[:, 1]) == pytest.approx(0.5, rel=0.05)


@pytest.mark.parametrize(
    ("make", "bad"),
    [
        (make_double_moon, {"n_samples": 1}),
        (make_double_moon, {"radii": (6, 4)}),
        (make_double_moon, {"lower_centre": (np.nan, 0)}),
        (make_arithmetic, {"noise": -1}),
        (make_arithmetic, {"operation": "add"}),
        (make_arithmetic, {"low": 2}),
    ],
)
def test_bad_settings_are_named(make, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make(**bad)
