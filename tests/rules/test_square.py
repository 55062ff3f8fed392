import numpy as np
import pytest

from rosenblatt.rules.compiled import compiled_exactly
from rosenblatt.rules.square import step
from rosenblatt.rules.square_run import Outcome, outcome, start, start_one, train

LANES = 16


@pytest.mark.parametrize("normalised", [False, True])
def test_the_step_is_the_equation(normalised):
    random = np.random.default_rng(0)
    W, v = random.uniform(-1, 1, (5, 3)), random.uniform(-1, 1, 5)
    X, y = random.uniform(-1, 1, (40, 3)), random.uniform(-1, 1, 40)
    flat, output = W.T.flatten(), v.copy()
    train(flat, output, X, y, (0.1, 0.03), normalised, (0, 1), False, 0, np.empty((0, 0)))
    for x, target in zip(X, y, strict=True):
        z = W @ x
        e, slope_W, slope_v = v @ z**2 - target, np.outer(2 * v * z, x), z**2
        if normalised:
            e /= 1 + 0.1 * np.sum(slope_W**2) + 0.03 * np.sum(slope_v**2)
        W, v = W - 0.1 * e * slope_W, v - 0.03 * e * slope_v
    np.testing.assert_allclose(flat.reshape(3, 5).T, W, rtol=1e-10)
    np.testing.assert_allclose(output, v, rtol=1e-10)


@compiled_exactly
def side_by_side(X, normalised):
    W, v, z = np.empty(4 * LANES), np.empty(2 * LANES), np.empty(2 * LANES)
    for lane in range(LANES):
        start(W, v, lane, False, False, (2, 2, LANES), lane)
    for x in X:
        for lane in range(LANES):
            y = x[lane] * x[LANES + lane]
            step(W, v, z, x, y, (0.4, 0.4), normalised, (2, 2, LANES), lane)
    return W, v


@pytest.mark.parametrize("normalised", [False, True])
def test_a_lane_and_its_replay_agree_to_the_last_bit(normalised):
    X = np.random.default_rng(0).uniform(-1, 1, (200, 2 * LANES))
    all_W, all_v = side_by_side(X, normalised)
    for lane in range(LANES):
        W, v, rows = np.empty(4), np.empty(2), X[:, lane::LANES].copy()
        start_one(W, v, lane, False, False)
        y, no_trail = rows.prod(axis=1), np.empty((0, 0))
        train(W, v, rows, y, (0.4, 0.4), normalised, (0, 1), False, 0, no_trail)
        assert [*W, *v] == [*all_W[lane::LANES], *all_v[lane::LANES]]


@pytest.mark.parametrize(
    ("v", "expected"),
    [
        ([0.25, -0.25], Outcome.CONVERGED),
        ([0.25, -0.23], Outcome.UNFINISHED),
        ([-0.25, -0.25], Outcome.TRAPPED),
        ([1e6, 1.0], Outcome.DIVERGED),
        ([np.nan, 1.0], Outcome.DIVERGED),
    ],
)
def test_outcomes(v, expected):
    assert outcome([[1, 1], [1, -1]], v) is expected
