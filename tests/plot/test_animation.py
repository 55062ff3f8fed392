import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image, ImageSequence

from rosenblatt import classics, plot
from rosenblatt.plot import animation
from rosenblatt.plot.animation_moons import moons_scene
from rosenblatt.plot.animation_scene import MOST_MOMENTS, film, moments
from rosenblatt.plot.animation_surface import surface_scene


def test_moments_are_bounded_and_keep_the_start_and_the_end():
    for last in [*range(200), *np.random.default_rng(0).integers(200, 10**6, 200), 10**6]:
        chosen = moments(last)
        assert len(chosen) == min(last + 1, MOST_MOMENTS)
        assert chosen == sorted(set(chosen))
        assert chosen[:6] == list(range(min(last + 1, 6)))
        assert chosen[-1] == last


def test_the_page_holds_the_frames_of_the_gif_and_asks_for_nothing(tmp_path):
    run = classics.moons(steps=40)
    plot.animate(run, tmp_path / "a.gif")
    plot.animate(run, str(tmp_path / "a.html"))
    page = (tmp_path / "a.html").read_text("utf-8")
    shots = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert len(shots) == run.updates + 2
    with Image.open(tmp_path / "a.gif") as gif:
        for shot, frame in zip(shots, ImageSequence.Iterator(gif), strict=True):
            png = base64.b64decode(shot["source"].removeprefix("data:image/png;base64,"))
            assert np.array_equal(Image.open(io.BytesIO(png)).convert("RGB"), frame.convert("RGB"))
            assert frame.convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    assert re.findall(r'(?:src|href)="(.*?)"', page) == ["data:,"]
    assert "://" not in page


@pytest.mark.parametrize("seed", range(3))
def test_each_mistake_of_a_naive_pass_is_ringed_named_and_moves_the_line(seed):
    run = classics.moons(seed=seed, steps=300)
    scene = moons_scene(run)
    lower, upper, *seen, before, after, rings = scene.moving
    w, frame = np.zeros(3), 0
    for step, (x, label) in enumerate(zip(run.X, run.y, strict=True), 1):
        if (1 if w @ [*x, 1] > 0 else -1) == label:
            continue
        old, w, frame = w, w + 2 * label * np.array([*x, 1]), frame + 1
        scene.pose(frame)
        assert scene.captions[frame].startswith(f"Step {step}: mistake {frame} of")
        assert np.array_equal(rings.get_xydata(), [x])
        assert sum(len(dots.get_xdata()) for dots in seen) == step
        assert np.allclose(after.get_xydata() @ w[:2], -w[2])
        assert np.allclose(before.get_xydata() @ old[:2], -old[2])
        above = run.X @ w[:2] + w[2] > 0
        assert np.array_equal(upper.get_path().contains_points(run.X), above)
        assert np.array_equal(lower.get_path().contains_points(run.X), ~above)
    assert (len(scene.captions) > frame + 2) == (run.errors > 0)
    scene.pose(frame + 1)
    assert len(rings.get_xdata()) == run.errors
    scene.pose(len(scene.captions) - 1)
    assert np.array_equal(upper.get_path().contains_points(run.X), run.y > 0)


def test_the_surface_closes_on_the_product_as_the_cursor_moves():
    scene = surface_scene([classics.multiply("safe", steps=5000)])
    surface, _, read_out, *cursors = scene.moving
    scene.figure.draw_without_rendering()
    scene.pose(0)
    assert len(np.unique(surface.get_facecolor(), axis=0)) > 5
    scene.pose(MOST_MOMENTS - 1)
    assert len(np.unique(surface.get_facecolor(), axis=0)) == 1
    assert read_out.get_text() == "out = 0.00 a² + 0.00 b² + 1.00 ab"
    assert [cursor.get_xdata()[0] for cursor in cursors] == [5000] * 3


def test_a_diverged_run_stays_at_its_end_while_another_goes_on():
    diverged = classics.multiply(rate=1e6)
    scene = surface_scene([diverged, classics.multiply("safe", steps=4)])
    frames = film(scene)
    assert scene.captions == [f"Step {step} of 4" for step in range(5)]
    assert scene.moving[2].get_text().endswith("(cut off)")
    upper, lower = np.s_[:, 50:400], np.s_[:, 450:]
    last = np.stack(frames[-2:])
    assert np.array_equal(*last[upper])
    assert not np.array_equal(*last[lower])


def test_what_cannot_be_animated_is_refused(tmp_path):
    run = classics.multiply(steps=2)
    with pytest.raises(ValueError, match=r"\.gif or \.html"):
        plot.animate(run, tmp_path / "a.png")
    with pytest.raises(ValueError, match="At most 4"):
        plot.animate([run] * 5, tmp_path / "a.gif")
    for other in run.network, [], "moons":
        with pytest.raises(ValueError, match="Only a run"):
            plot.animate(other, tmp_path / "a.gif")
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    def interrupted(scene, frames, path):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(animation, "_write_gif", interrupted)
    (tmp_path / "a.gif").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        plot.animate(classics.moons(steps=2), tmp_path / "a.gif")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
