from itertools import product

import numpy as np
import pytest

from rosenblatt.networks.square.passes import Recipe, train
from rosenblatt.study.outcome import Outcome, outcome
from rosenblatt.study.square_network import LANES, draw_inputs, keys_of, trainer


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


@pytest.mark.parametrize("normalised", [False, True])
def test_a_lane_and_its_replay_agree_to_the_last_bit(normalised):
    keys = keys_of(0, 0, LANES)
    W, v = Recipe().start(keys, 2, 2)
    all_W, all_v, X = W.copy(), v.copy(), np.empty((203, 2))
    trainer(2, normalised)(keys, all_W, all_v, len(X), (0.1, 0.2), np.zeros(LANES, np.int64))
    for key, hidden, output, lane in zip(keys, W.T.copy(), v.T.copy(), range(LANES), strict=True):
        draw_inputs(key, X)
        train(hidden, output, X, X.prod(1), (0.1, 0.2), normalised, (0, 1), False, 0, X[:0])
        assert [*hidden, *output] == [*all_W[:, lane], *all_v[:, lane]]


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


def test_every_recipe_is_found_by_its_name():
    recipes = [Recipe(*parts) for parts in product([False, True], repeat=3)]
    assert [Recipe.named(str(recipe)) for recipe in recipes] == recipes
