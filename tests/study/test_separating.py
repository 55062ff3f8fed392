import numpy as np
import pytest
from scipy import stats
from sklearn.svm import SVC

from rosenblatt import study
from rosenblatt.datasets import make_double_moon


def test_one_pass_usually_separates():
    by_class, shuffled = study.sweep(study.moons, runs=5000, order=["class", "shuffled"])
    assert by_class.shares["separated"].value == pytest.approx(0.78, abs=0.05)
    assert shuffled.shares["separated"].value == pytest.approx(0.89, abs=0.05)


@pytest.mark.parametrize("order", ["class", "shuffled"])
@pytest.mark.parametrize(("gap", "epochs"), [(2, 1), (0.3, 4), (-2, 2)])
def test_counts_are_those_of_the_perceptron(order, gap, epochs):
    result = study.moons(40, 301, order, epochs, gap)
    replays = [result.replay(run) for run in range(40)]
    assert sum(replay.outcome == "separated" for replay in replays) == result.counts["separated"]
    updates = [len(replay.perceptron.history_.rows) for replay in replays]
    assert result.figures["mean_updates"] == pytest.approx(np.mean(updates))


def test_the_points_and_the_test_error_are_the_double_moons():
    result = study.moons(60, gap=-1)
    X, y = make_double_moon(lower_centre=(7, 1), random_state=0)
    drawn = result.replay(0)
    assert np.array_equal(drawn.y, y)
    for ours, theirs in zip(drawn.X.T, X.T, strict=True):
        assert stats.ks_2samp(ours, theirs).pvalue > 1e-3
    errors = [1 - result.replay(run).perceptron.score(X, y) for run in range(60)]
    assert result.test_error == pytest.approx(np.mean(errors), abs=0.02)
    assert (result.counts["separated"], result.novikoff_bound) == (0, np.inf)


def test_novikoffs_bound_holds_and_uses_the_widest_margin():
    result = study.moons(300, steps=20_000, epochs=1000, gap=1)
    assert result.failures == 0
    assert result.updates.quantile(1) < result.novikoff_bound
    angle = np.linspace(0, np.pi, 101)
    rim = np.column_stack([6 * np.cos(angle), 6 * np.sin(angle), np.ones(101)])
    signed = np.vstack([rim, -(rim * [1, -1, 1] + [7, -1, 0])])
    widest = SVC(kernel="linear", C=1e6).fit([*signed, *-signed], np.repeat([1, 0], len(signed)))
    bound = (signed**2).sum(1).max() * (widest.coef_**2).sum()
    assert result.novikoff_bound == pytest.approx(bound, rel=0.01)


def test_the_cause_agrees_with_the_counts():
    slight, deep = (study.moons(40, gap=gap, epochs=30) for gap in (-0.2, -3))
    assert 0 < slight.counts["separated"] < 40
    assert f"{slight.counts['separated']} of the 40 runs" in slight.cause
    assert not deep.counts["separated"]
    assert "no run" in deep.cause
    past = study.moons(40, gap=-12)  # The lower moon is now above the upper one.
    assert past.failures
    assert "A line can separate" in past.cause
    assert past.novikoff_bound < np.inf
