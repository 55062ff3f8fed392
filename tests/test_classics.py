from collections import Counter

import numpy as np
import pytest

from rosenblatt import classics


def test_half_of_classic_runs_converge_and_all_safe_ones():
    classic = Counter(classics.multiply(seed=seed).outcome for seed in range(300))
    assert classic["converged"] / 300 == pytest.approx(0.513, abs=0.08)
    assert classic["diverged"] / 300 == pytest.approx(0.157, abs=0.06)
    assert {classics.multiply("safe", seed=seed).outcome for seed in range(100)} == {"converged"}


def test_moons_is_the_original():
    run = classics.moons(seed=1, rate=0.5)
    w, updates = np.zeros(3), 0
    for x, d in zip(np.column_stack([run.X, np.ones(2000)]), run.y, strict=True):
        o = 1 if w @ x > 0 else -1
        w, updates = w + 0.5 * (d - o) * x, updates + (o != d)
    np.testing.assert_allclose([*run.perceptron.coef_[0], *run.perceptron.intercept_], w)
    assert run.updates == updates


def test_more_passes_follow_until_the_moons_are_separated():
    runs = [classics.moons(seed=seed, steps=400) for seed in range(20)]
    assert any(run.errors for run in runs)
    for run in runs:
        assert run.separator.score(run.X, run.y) == 1
        assert (run.passes_needed > 1) == (run.errors > 0)


def test_each_layer_has_a_rate_of_its_own():
    usual, slow = (classics.multiply(rate=rate, steps=2).trajectory for rate in (1, (1, 0.5)))
    np.testing.assert_allclose(slow.hidden[1], usual.hidden[1])
    np.testing.assert_allclose(slow.output[1], usual.output[:2].mean(0))
    for bad in (1, -1), (0, 0), (1, 2, 3), "12", None:
        with pytest.raises(ValueError, match="rate"):
            classics.multiply(rate=bad)
    with pytest.raises(ValueError, match="rate"):
        classics.moons(rate=(1, 0.5))


def test_shuffled_moons_change_their_order_and_keep_their_gap():
    run = classics.moons(steps=50, gap=-3, order="shuffled", epochs=2, record_weights=True)
    rows = [step["row"] for step in run.separator.history_.records()]
    assert sorted(rows[:50]) == sorted(rows[50:]) == list(range(50))
    assert rows[:50] != rows[50:]
    np.testing.assert_allclose(run.X[25:], classics.moons(steps=50).X[25:] + np.array([0, 5]))


def test_the_perceptron_cycles_on_xor_and_square_units_learn_it():
    run = classics.xor(seed=1)
    assert list(run.and_perceptron.predict(run.X)) == [0, 0, 0, 1]
    steps = run.xor_perceptron.history_.records()
    weights = [(step["weights_after"], step["bias_after"]) for step in steps]
    first, again = (4 * (number - 1) for number in run.cycle)
    assert weights[again:] == weights[first : first - again]
    assert run.xor_perceptron.history_.mistakes.all()
    assert run.network.predict([[5, 2], [-1, 3]]) == pytest.approx([9, 16], abs=0.01)
