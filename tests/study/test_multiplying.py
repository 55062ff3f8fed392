import os
import signal
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from rosenblatt import SquareNetwork, study

GOOD = {
    "hidden_init": [[-0.06001642, -0.80560397], [-0.85252436, 0.14216594]],
    "output_init": [-0.01316071, 0.03798114],
}


def everything(result):
    histograms = result.steps_to_converge, result.hidden_weights, result.drift
    return result.to_dict(), result.by_signs, [part.counts.tolist() for part in histograms]


def test_the_classic_shares():
    shares = study.multiplication(200_000).shares
    known = {"converged": 0.513, "diverged": 0.157, "trapped": 0.301, "unfinished": 0.028}
    assert {name: share.value for name, share in shares.items()} == pytest.approx(known, abs=0.005)


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({"recipe": "safe"}, 1),
        ({"recipe": "normalised-step"}, 0.66),
        ({"recipe": "opposite-signs+small-start"}, 0.67),
        (GOOD, 0.57),
    ],
)
def test_recipes_and_a_fixed_start(options, share):
    result = study.multiplication(50_000, **options)
    assert result.shares["converged"].value == pytest.approx(share, abs=0.015 * (share < 1))


@pytest.mark.parametrize(
    ("units", "recipe"), [(2, "classic"), (3, "normalised-step"), (21, "safe")]
)
def test_every_figure_follows_from_the_replays(units, recipe):
    result = study.multiplication(150, steps=203, n_units=units, recipe=recipe, seed=5)
    replays = [result.replay(run) for run in range(150)]
    assert Counter(replay.outcome for replay in replays) == +Counter(result.counts)
    for outcome, run in result.examples.items():
        assert [replay.outcome for replay in replays].index(outcome) == run
    mixed = [r.outcome for r in replays if len(set(np.sign(r.trajectory.output[0]))) == 2]
    assert Counter(mixed) == +Counter(result.by_signs["opposite"])

    W, v = (
        np.array([getattr(r.trajectory, part) for r in replays if r.outcome == "converged"])
        for part in ("hidden", "output")
    )
    sizes = np.bincount(np.minimum(abs(W[:, -1]).ravel() * 1000, 3999).astype(int), minlength=4000)
    assert np.array_equal(sizes, result.hidden_weights.counts)
    conserved = (W**2).sum(-1) - 2 * v**2
    start, end = conserved[:, 0].ravel(), conserved[:, -1].ravel()
    assert result.conservation == pytest.approx(np.corrcoef(start, end)[0, 1])
    assert result.drift.quantile(1) == pytest.approx(min(abs(end - start).max(), 4), abs=1e-3)
    form = np.einsum("rtk,rtki,rtkj->rtij", v, W, W)[:, :203:10]
    wrong = abs(form * [[1, 2], [2, 1]] - [[0, 1], [1, 0]]).max((2, 3)) >= 0.01
    settled = [np.flatnonzero(row)[-1] + 1 for row in wrong]
    assert np.array_equal(np.bincount(settled, minlength=22), result.steps_to_converge.counts)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_replay_is_the_square_network_bit_for_bit():
    result = study.multiplication(100, learning_rate=(1.0, 0.5))
    for run in result.examples.values():
        replay = result.replay(run)
        path, X = replay.trajectory, replay.inputs
        network = SquareNetwork(2, (1.0, 0.5), "classic", 1, False, record_weights=True)
        network.fit(X, X.prod(1), hidden_init=path.hidden[0], output_init=path.output[0])
        assert np.array_equal(network.trajectory_.hidden, path.hidden)


def test_inputs_are_uniform_and_unrelated():
    result = study.multiplication(3000, steps=3000)
    one = result.replay(7).inputs
    across = np.array([study.multiplication(1, 2, seed=s).replay(0).inputs for s in range(400)])
    for sample in one, np.column_stack([one[1:, 0], one[:-1, 1]]), across[:, 0], across[:, :, 1]:
        cells, _, _ = np.histogram2d(*sample.T, bins=5, range=[(-1, 1)] * 2)
        assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_small_steps_conserve_the_quantity():
    result = study.multiplication(2000, steps=5000, learning_rate=0.1)
    assert result.conservation > 0.995


def test_threads_change_nothing_and_seeds_do():
    one, two, other = (
        everything(study.multiplication(70_001, seed=seed, n_jobs=threads))
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    assert one == two
    assert one[0]["counts"] != other[0]["counts"]


def test_a_cluster_counts_the_same_though_a_worker_is_killed(cluster):
    victims = list(cluster.run(os.getpid).values())[:1]

    def kill(share):
        if share > 0.2 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    spread = study.multiplication(1_000_000, client=cluster.scheduler.address, progress=kill)
    assert not victims
    assert everything(spread) == everything(study.multiplication(1_000_000))
    assert study.moons(500, client=cluster).to_dict() == study.moons(500).to_dict()


def test_ctrl_c_keeps_the_first_runs():
    def press(share):
        raise KeyboardInterrupt

    with pytest.raises(study.Interrupted) as stop:
        study.multiplication(10**8, progress=press)
    (result,) = stop.value.counted
    assert result.partial
    assert result.counts == study.multiplication(result.runs).counts


def test_ctrl_c_before_any_run_leaves_an_empty_table():
    assert repr(study.Sweep([])) == "runs"


def test_memory_does_not_grow_with_the_runs():
    def peak(runs):
        tracemalloc.start()
        study.multiplication(runs, steps=5, n_jobs=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(5_000_000) < 1.5 * peak(500_000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"runs": 0}, "runs"),
        ({"runs": 10**12}, "runs"),
        ({"runs": 10**10, "steps": 10**6}, "hours"),
        ({"steps": 2.5}, "steps"),
        ({"learning_rate": float("nan")}, "rate"),
        ({"n_units": 1000}, "n_units"),
        ({"recipe": "quick"}, "recipe"),
        ({"hidden_init": [1, 2]}, "shape"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_nonsense_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        study.multiplication(**options)


@pytest.mark.parametrize(("count", "runs"), [(0, 10), (3, 10), (10, 10), (513_000, 10**6)])
def test_wilson_interval(count, runs):
    share = study.Share(count, runs)
    assert (share.low, share.high) == pytest.approx(
        tuple(stats.binomtest(count, runs).proportion_ci(method="wilson"))
    )
