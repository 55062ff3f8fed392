import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rosenblatt import Perceptron, classics
from rosenblatt.plot.animation.frames import perceptron_run, storyboard
from rosenblatt.plot.animation.player import scenes_of

TABLE, AND, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1], [0, 1, 1, 0]


def frames_of(X, y, fit=None, **settings):
    model = Perceptron(record_weights=True, **settings).fit(X, y, **fit or {})
    return model, storyboard(perceptron_run(model, X, y))


def value(text):
    """Work out a sum as it is written."""
    text = text.replace("−", "-").replace("×", "*")
    return eval(re.sub(r"\(([^()]*,[^()]*)\)", r"np.array([\1])", text))


def check_sum(text, recorded):
    left, sign, right = re.split(r" ([=≈]) ", text)
    size = max(abs(float(n)) for n in re.findall(r"[\d.]+(?:e[-+]\d+)?", text.replace("−", "-")))
    slack = (1e-11 if sign == "=" else 3e-4) * max(size, size**2)
    assert np.allclose(value(left), value(right), rtol=0, atol=slack)
    assert np.allclose(value(right), recorded, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_every_sum_holds_and_ends_at_the_recorded_weights(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([4, 9, 40])
    X = random.normal(size=(rows, 2)).round(random.choice([0, 1, 9]))
    y = np.array(["no", "yes"])[random.permutation(rows) % 2]
    shuffle, tie, intercept, weighted, started = random.random(5) < [0.5, 0.5, 0.8, 0.3, 0.3]
    fit = {"sample_weight": random.integers(1, 4, rows)} if weighted else {}
    fit |= {"coef_init": [1.0, -2.0], "intercept_init": [0.5]} if started else {}
    model, frames = frames_of(
        X, y, fit, shuffle=shuffle, update_on_tie=tie, fit_intercept=intercept, max_iter=12,
        eta0=random.choice([0.1, 1, 2]),
    )  # fmt: skip
    steps = {(step["pass"], step["row"]): step for step in model.history_.records()}
    checked = 0
    for frame in frames:
        if found := re.search(r"Pass (\d+), row (\d+): (no )?update", frame.caption):
            step = steps[int(found[1]), int(found[2])]
            point, score, *rest = frame.working
            assert np.allclose(value(point[4:].split(",  ")[0]), step["inputs"], rtol=1e-4)
            assert point.endswith("+1 (label yes)" if step["target"] > 0 else "−1 (label no)")
            check_sum(score.removeprefix("score = "), step["score"])
            assert step["updated"] == (not found[3])
            if step["updated"]:
                check_sum(f"{rest[2][4:]} {rest[3].strip()}", step["weights_after"])
                if intercept:
                    check_sum(rest[4][4:], step["bias_after"])
                checked += 1
        elif found := re.search(r"End of pass (\d+): (\d+) update", frame.caption):
            own = [step for step in steps.values() if step["pass"] == int(found[1])]
            assert int(found[2]) == sum(step["updated"] for step in own)
            last = [*own[-1]["weights_after"], own[-1]["bias_after"]]
            assert np.allclose(value(frame.passes[-1][2]), last, rtol=1e-4)
    assert checked >= min(20, len(model.history_.rows))
    assert np.allclose(frames[-1].after, np.append(model.coef_, model.intercept_))
    assert np.array_equal(frames[-1].ringed, np.flatnonzero(model.predict(X) != y))


def test_each_step_of_and_has_a_frame_and_nothing_is_called_a_cycle():
    _, frames = frames_of(TABLE, AND, shuffle=False, tol=None, max_iter=30)
    assert len(frames) == 1 + 9 * 5
    assert frames[-1].caption == "End of pass 9: 0 updates"
    assert not any(frame.conclusion for frame in frames)


def test_the_cycle_of_xor_is_named_once_it_has_been_seen():
    _, frames = frames_of(TABLE, XOR, shuffle=False, tol=None, max_iter=5000)
    assert len(frames) < 110
    assert not any(frame.conclusion for frame in frames[:4])
    assert frames[5].conclusion.startswith("Pass 1 ended where it began")
    assert [frame.working for frame in frames[1:5]] == [frame.working for frame in frames[6:10]]
    assert frames[-1].caption == "Later… End of pass 5,000: 4 updates"


def test_shuffled_xor_is_not_said_to_repeat():
    _, frames = frames_of(TABLE, XOR, max_iter=20)
    conclusions = {frame.conclusion for frame in frames}
    assert conclusions == {"", "The weights came back, so no\nline divides the classes."}


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame, pl.DataFrame])
def test_the_boundary_and_its_sides_are_those_of_the_weights(kind):
    points = np.random.default_rng(0).normal(size=(30, 2)) * [1e5, 1]
    X, y = kind(points), points @ [1e-5, 1] > 0
    model, frames = frames_of(X, y, max_iter=2)
    (scene,) = scenes_of(model, X, y)
    lower, upper, before, after, *_ = scene.moving
    for place, frame in enumerate(frames[1:], 1):
        scene.pose(place)
        above = points @ frame.after[:2] + frame.after[2] > 0
        assert np.array_equal(upper.get_path().contains_points(points), above)
        assert np.array_equal(lower.get_path().contains_points(points), ~above)
        for line, weights in (after, frame.after), (before, frame.before):
            terms = line.get_xydata() * weights[:2]
            assert np.allclose(terms.sum(1), -weights[2], atol=1e-9 * abs(terms).max())


def test_a_perceptron_needs_no_rows_and_xor_has_three_acts():
    run = classics.xor(steps=8)
    acts = scenes_of(run)
    assert [act.captions[0].split(".")[0] for act in acts] == ["AND", "XOR", "XOR by square units"]
    (alone,) = scenes_of(run.xor_perceptron)
    assert [f"XOR. {caption}" for caption in alone.captions] == acts[1].captions
