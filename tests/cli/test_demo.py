import subprocess
import sys

import numpy as np
import pytest

from rosenblatt import classics
from rosenblatt.cli import main
from rosenblatt.plot.demos import lines


def run(*args):
    with pytest.raises(SystemExit) as stop:
        main(["demo", *map(str, args)])
    return stop.value.code


def test_both_programs_report_and_draw(tmp_path, capsys):
    assert run("--seed", 3, "--out", tmp_path) == 0
    classic, safe = capsys.readouterr().out.split("Safe recipe")
    assert "trapped" in classic
    assert "It converged" in safe
    for name in "graph_mul.png", "graph_moons.png":
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "bad", ["--rate=0", "--rate=nan", "--steps=0", "--steps=9999999999", "--seed=-1"]
)
def test_nonsense_is_refused(bad, tmp_path, capsys):
    assert run(bad, "--out", tmp_path) == 1
    assert bad[2:6] in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_product_units_divide_and_square_units_do_not(tmp_path, capsys):
    assert run("divide", "--seed", 5, "--steps", 50, "--out", tmp_path) == 0
    square, product = capsys.readouterr().out.split("Product units")
    assert "It has not learnt to divide" in square
    assert "y = a/b\n" in product
    assert "It has learnt to divide" in product
    assert [path.name for path in tmp_path.iterdir()] == ["graph_div.png"]


@pytest.mark.parametrize(
    ("program", "name", "start"),
    [("moons", "a.GIF", b"GIF"), ("multiply", "a.html", b"<!doctype"), ("xor", "a.gif", b"GIF")],
)
def test_an_animation_may_go_into_the_new_folder(program, name, start, tmp_path, capsys):
    out = tmp_path / "new"
    assert run(program, "--steps", 3, "--out", out, "--animate", out / name) == 0
    assert (out / name).read_bytes().startswith(start)
    assert len(list(out.iterdir())) == 2
    assert f"Wrote {out / name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("program", "name", "cause"),
    [
        ([], "a.gif", "needs one program"),
        (["divide"], "a.gif", "cannot show divide"),
        (["moons"], "a.mp4", "must end in .gif or .html"),
        (["moons"], "missing/a.gif", "a folder that exists"),
    ],
)
def test_an_animation_that_cannot_be_is_refused_first(program, name, cause, tmp_path, capsys):
    assert run(*program, "--out", tmp_path, "--animate", tmp_path / name) == 1
    printed = capsys.readouterr()
    assert cause in printed.err
    assert not printed.out
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a screen cannot be hidden.")
def test_show_says_that_there_is_no_screen(tmp_path, monkeypatch):
    for name in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MPLBACKEND", "TkAgg")
    command = [sys.executable, "-m", "rosenblatt", "demo", "moons", "--show", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "There is no screen" in done.stderr
    assert (tmp_path / "graph_moons.png").exists()


def test_show_hands_each_picture_to_a_window(tmp_path, monkeypatch):
    from matplotlib import pyplot

    demo, shown = sys.modules["rosenblatt.cli.demo"], []
    pyplot.switch_backend("agg")
    assert not demo._has_screen()
    monkeypatch.setattr(demo, "_has_screen", lambda: True)
    monkeypatch.setattr(
        pyplot, "show", lambda: shown.extend(map(pyplot.figure, pyplot.get_fignums()))
    )
    assert run("--steps", 5, "--show", "--out", tmp_path) == 0
    pyplot.close("all")
    assert len(shown) == 2
    assert all(figure.axes for figure in shown)


def test_the_moons_end_separated_and_the_picture_has_both_lines(tmp_path, capsys):
    assert run("moons", "--out", tmp_path) == 0
    first, later = capsys.readouterr().out.split("The rule goes on")
    assert "misplaces" in first
    assert "separates the moons" in later

    moons = classics.moons()
    ax = lines(moons)
    assert {"boundary", "after one pass"} < {text.get_text() for text in ax.get_legend().texts}
    assert moons.perceptron.decision_function(ax.lines[0].get_xydata()) == pytest.approx(
        [0, 0], abs=1e-8
    )


def test_xor_ties_the_two_programs_together(tmp_path, capsys):
    assert run("xor", "--out", tmp_path) == 0
    printed = capsys.readouterr().out
    for words in "It has learnt AND", "pass 4 starts with the same weights as pass 3", "learnt XOR":
        assert words in printed
    assert (tmp_path / "graph_xor.png").exists()
    assert run("xor", "--steps", 4, "--out", tmp_path) == 0
    assert "has not reached (a - b)^2" in capsys.readouterr().out


def test_a_trace_has_a_line_for_each_step(tmp_path, capsys):
    assert run("moons", "--steps", 10, "--epochs", 1, "--trace", "--out", tmp_path) == 0
    table = [line.split() for line in capsys.readouterr().out.splitlines()[3:13]]
    records = classics.moons(steps=10, record_weights=True).perceptron.history_.records()
    for cells, step in zip(table, records, strict=True):
        assert cells.pop(6) == ("yes" if step["updated"] else "no")
        expected = [1, step["row"], *step["inputs"], step["label"], step["score"]]
        expected += [*step["weights_before"], step["bias_before"]]
        expected += [*step["weights_after"], step["bias_after"]]
        assert list(map(float, cells)) == pytest.approx(expected, abs=1e-3)


def test_a_start_and_a_rate_for_each_layer(tmp_path, capsys):
    options = "--start", "[[0.1, −0.2], [0.3, 0.4]] [0.5, -0.6]", "--output-rate", 0
    assert run("multiply", *options, "--steps", 3, "--trace", "--out", tmp_path) == 0
    classic = capsys.readouterr().out.split("Safe recipe")[0]
    assert "first  W = [[ 0.1000 -0.2000] [ 0.3000  0.4000]]" in classic
    assert classic.count("v = [ 0.5000 -0.6000]") == 2
    assert classic.count("before") == 3


def test_a_classic_trace_can_be_checked_by_hand_and_a_safe_one_says_why_not(tmp_path, capsys):
    assert run("multiply", "--steps", 5, "--rate", 0.5, "--trace", "--out", tmp_path) == 0
    classic, safe = capsys.readouterr().out.split("Safe recipe")
    before, slope, after = (
        np.array([line.split()[-6:] for line in classic.splitlines() if word in line], float)
        for word in ("before", "slope", "after")
    )
    assert slope.shape == (5, 6)
    assert after == pytest.approx(before - 0.5 * slope, abs=2e-4)
    assert "in 5 steps. It is trapped for as long as" in classic  # It gets out, given more.
    assert "whitened" in safe
    assert "whitened" not in classic


@pytest.mark.parametrize("output", [(1, -1), (1, 1)])
def test_a_start_at_zero_is_not_said_to_need_more_steps(output):
    still = classics.multiply(hidden_init=np.zeros((2, 2)), output_init=output)
    assert "no weight moves" in str(still)


def test_the_answers_to_the_lesson():
    def ending(size, rate):
        hidden, output = size * np.array([[1, 1], [1, -1]]), np.array([1, -1]) / (4 * size**2)
        return classics.multiply(rate=rate, hidden_init=hidden, output_init=output).outcome

    assert (ending(0.5, 1), ending(1, 1), ending(1, 0.1)) == ("converged", "diverged", "converged")
    passes = [classics.moons(gap=0.1, order=order).passes_needed for order in ("class", "shuffled")]
    assert passes == [2, 1]


@pytest.mark.parametrize(
    ("options", "ending"),
    [(["--gap=-4", "--order=shuffled", "--epochs=3"], "No line"), (["--epochs=1"], "Some line")],
)
def test_moons_that_are_not_separated_say_why(options, ending, tmp_path, capsys):
    assert run("moons", *options, "--out", tmp_path) == 0
    printed = capsys.readouterr().out
    assert f"{ending} separates these points" in printed
    assert "The line separates" not in printed


@pytest.mark.parametrize(
    "bad",
    ["multiply --gap=1", "multiply --start=1,2", "moons --order=any", "moons --epochs=0",
     "moons --gap=nan", "divide --trace"],
)  # fmt: skip
def test_an_option_that_does_not_fit_is_refused(bad, tmp_path, capsys):
    assert run(*bad.split(), "--out", tmp_path) == 1
    assert bad.split("--")[1].split("=")[0] in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
