import base64
import html
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image, ImageSequence

from rosenblatt import Perceptron, SquareNetwork, classics, plot, study
from rosenblatt.plot.animation.player import scenes_of
from rosenblatt.plot.animation.scene import MOST_MOMENTS, moments, render


def test_moments_are_bounded_and_keep_the_start_and_the_end():
    for last in [*range(200), *np.random.default_rng(0).integers(200, 10**6, 200), 10**6]:
        chosen = moments(last)
        assert len(chosen) == min(last + 1, MOST_MOMENTS)
        assert chosen == sorted(set(chosen))
        assert chosen[:6] == list(range(min(last + 1, 6)))
        assert chosen[-1] == last


def test_the_page_holds_the_frames_of_the_gif_and_asks_for_nothing(tmp_path):
    run = classics.moons(steps=4)
    plot.animate(run, tmp_path / "a.gif")
    plot.animate(run, str(tmp_path / "a.html"))
    page = (tmp_path / "a.html").read_text("utf-8")
    shots = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert len(shots) == 1 + 5 * run.separator.n_iter_
    with Image.open(tmp_path / "a.gif") as gif:
        for shot, frame in zip(shots, ImageSequence.Iterator(gif), strict=True):
            png = base64.b64decode(shot["source"].removeprefix("data:image/png;base64,"))
            assert np.array_equal(Image.open(io.BytesIO(png)).convert("RGB"), frame.convert("RGB"))
            assert frame.convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    assert re.findall(r'(?:src|href)="(.*?)"', page) == ["data:,"]
    assert "://" not in page


def test_a_player_keeps_its_page_in_a_frame_of_its_own():
    X, y = pd.DataFrame({"</script>": [0, 1], "$a^$": [1, 0]}), ['"><b>', "$x_$"]
    player = plot.animate(Perceptron(record_weights=True).fit(X, y), X=X, y=y)
    page = re.fullmatch(r'<iframe [^<>]* srcdoc="([^<>"]*)"></iframe>', player._repr_html_())[1]
    assert html.unescape(page) == player.page
    assert player.page.count("</script>") == 2
    assert "<b>" not in player.page
    assert "give plot.animate a path" in repr(player)


def texts(scene, frame):
    scene.pose(frame)
    return [artist.get_text() for artist in scene.moving if isinstance(artist, Text)]


def test_the_surface_closes_on_the_product_and_the_start_does_not_tell():
    run = classics.multiply("safe", steps=5000)
    (scene,) = scenes_of(run)
    surface, _, _, _, *lines = scene.moving
    scene.figure.draw_without_rendering()
    assert texts(scene, 0)[1] == "Safe recipe, rate 1"
    assert len(np.unique(surface.get_facecolor(), axis=0)) > 5
    assert {len(line.get_xdata()) for line in lines} == {1}
    assert texts(scene, MOST_MOMENTS - 1) == [
        "out = 0.00 a² + 0.00 b² + 1.00 ab",
        "Safe recipe, rate 1: converged",
    ]
    assert len(np.unique(surface.get_facecolor(), axis=0)) == 1
    last = np.append(run.network.hidden_weights_, run.network.output_weights_)
    assert np.allclose([line.get_ydata()[-1] for line in lines], last)


def test_a_network_is_read_out_in_the_units_of_its_own_rows():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (50, 2)) * [1000, 1], columns=[*"mv"])
    y = 0.0005 * X.m**2 + 300 * X.v**2
    network = SquareNetwork(random_state=0, record_weights=True).fit(X, y)
    (scene,) = scenes_of(network, X, y)
    scene.figure.draw_without_rendering()
    formula, names, _ = texts(scene, len(scene.captions) - 1)[0].splitlines()
    assert (formula, names) == ("out = 0.00050 a² + 300 b² + 0.00 ab", "a is m, b is v")
    W, v = network.trajectory_.hidden[3], network.trajectory_.output[3]
    misses = [v @ (W @ x) ** 2 - target for x, target in zip(X.to_numpy(), y, strict=True)]
    assert texts(scene, 3)[0].endswith(f"error {np.sqrt(np.mean(np.square(misses))):.3g}")


def test_a_diverged_run_stays_at_its_end_while_another_goes_on():
    (scene,) = scenes_of([classics.multiply(rate=1e6), classics.multiply("safe", steps=4)])
    frames = render(scene)
    assert scene.captions == [f"Step {step}" for step in range(5)]
    assert texts(scene, 4)[0].endswith("(cut off)")
    upper, lower = np.s_[:, 60:400], np.s_[:, 480:]
    last = np.stack(frames[-2:])
    assert np.array_equal(*last[upper])
    assert not np.array_equal(*last[lower])


def test_the_replays_of_both_studies_end_as_they_were_counted():
    replay = study.multiplication(runs=2, steps=5).replay(1)
    (scene,) = scenes_of(replay)
    scene.figure.draw_without_rendering()
    assert texts(scene, len(scene.captions) - 1)[1].endswith(replay.outcome)
    replay = study.moons(runs=2, steps=40, order="shuffled", epochs=30).replay(1)
    (scene,) = scenes_of(replay)
    assert replay.outcome == "separated"
    assert "All 40 points get the right answer." in texts(scene, len(scene.captions) - 1)


def test_what_cannot_be_animated_is_refused_with_a_remedy(tmp_path):
    run, path = classics.multiply(steps=2), tmp_path / "a.gif"
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2

    def fitted(X=X, y=y, record_weights=True, **settings):
        return Perceptron(max_iter=2, record_weights=record_weights, **settings).fit(X, y)

    frame, rows = pd.DataFrame(X, columns=["p", "q"]), {"X": X, "y": y}
    for thing, given, words in [
        ([run] * 5, {}, "At most 4"),
        ([], {}, "cannot be animated"),
        ("moons", {}, "cannot be animated"),
        (run, rows, "Leave out X and y"),
        (run.network, {}, "Give X and y"),
        (Perceptron(), rows, "not fitted"),
        (SquareNetwork(random_state=0).fit(X, X[:, 0] ** 2), rows, "record_weights=True"),
        (fitted(record_weights=False), rows, "record_weights=True"),
        (fitted(X=X[:, :1]), rows, "Fit it on two columns"),
        (fitted(y=np.arange(30) % 3), rows, "or on y == 0"),
        (fitted(penalty="l2"), rows, "penalty=None"),
        (fitted(early_stopping=True), rows, "early_stopping=False"),
        (fitted(X=frame), {"X": frame[["q", "p"]], "y": y}, "the model's two columns"),
        (fitted(), {"X": X[::-1], "y": y[::-1]}, "in the same order"),
        (fitted(), {"X": X[:5], "y": y[:5]}, "in the same order"),
        (fitted(), {"X": 2 * X, "y": y}, "in the same order"),
        (fitted(), {"X": X, "y": 1 - y}, "in the same order"),
    ]:
        with pytest.raises(ValueError, match=words):
            plot.animate(thing, path, **given)
    with pytest.raises(ValueError, match=r"\.gif or \.html"):
        plot.animate(run, tmp_path / "a.png")
    with pytest.raises(ValueError, match="X=X, y=y"):
        plot.animate(fitted(), X)
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    def interrupted(image, path, *args, **options):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(Image.Image, "save", interrupted)
    (tmp_path / "a.gif").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        plot.animate(classics.moons(steps=2), tmp_path / "a.gif")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
