"""What `print` and pyplot make of results. `test_notebooks.py` tries a real kernel."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from rosenblatt import TableModel, classics, plot, study
from rosenblatt.cli import main

MARKUP = "<img src=x> $5 & [red]$"


def command(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    assert not stop.value.code


def text_of(html):
    """What a browser shows. No other element than ours may be in it."""
    root = ElementTree.fromstring(html)
    assert {element.tag for element in root.iter()} <= {"div", "pre", "span"}
    return "".join("".join(block.itertext()).removeprefix("\n") for block in root)


@pytest.fixture
def table(rng):
    x = rng.uniform(1, 5, 40)
    return pd.DataFrame({MARKUP: x, "y": 3 * x + 2 + rng.normal(0, 0.1, 40)})


def test_a_report_reads_the_same_from_the_command_from_print_and_as_html(table, tmp_path, capsys):
    table.to_csv(tmp_path / "t.csv", index=False)
    command("fit", tmp_path / "t.csv", "--model", "linear")
    printed = capsys.readouterr().out
    model = TableModel(model="linear").fit(tmp_path / "t.csv")
    assert MARKUP in printed
    assert f"{model.report_}\n" == printed
    assert text_of(model._repr_mimebundle_()["text/html"]) == printed
    assert str(pickle.loads(pickle.dumps(model)).report_) == str(model.report_)
    assert not capsys.readouterr().out


def test_parameters_and_reasons_show_themselves_and_are_still_a_dict_and_a_list(table):
    model = TableModel(formula=f"a*`{MARKUP}` + b").fit(table)
    assert isinstance(model.parameters_, dict)
    for line in text_of(model.parameters_._repr_html_()).splitlines():
        assert line in str(model.report_)
    reasons = model.explain({MARKUP: 2})
    assert reasons == list(reasons)
    assert MARKUP in reasons[0].text
    assert text_of(reasons._repr_html_()).splitlines() == [reason.text for reason in reasons]


def test_a_study_shows_as_the_command_prints_it(capsys):
    command("study", "multiply", "--runs", 64)
    assert text_of(study.multiplication(runs=64)._repr_html_()) == capsys.readouterr().out


def test_pyplot_has_a_picture_to_show_even_after_it_is_saved(tmp_path):
    ax = plot.coefficients(classics.multiply(steps=5))
    plot.save(ax, tmp_path / "a.svg")
    assert [pyplot.figure(number) for number in pyplot.get_fignums()] == [ax.figure]


def test_saved_pictures_do_not_pile_up_and_other_figures_stay(tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)  # For speed.
    run = classics.multiply(steps=5)
    own, unsaved, saved = pyplot.figure(), plot.coefficients(run).figure, weakref.WeakSet()
    for _ in range(12):
        figure = plot.coefficients(run).figure
        figure.savefig(tmp_path / "a.png")
        saved.add(figure)
    gc.collect()
    assert len(saved) == 9
    assert np.isin([own.number, unsaved.number], pyplot.get_fignums()).all()


def test_neither_the_command_nor_another_thread_leaves_a_figure_open(tmp_path):
    command("study", "multiply", "--runs", 64, "--rate", "1,2", "--plot", tmp_path / "a.svg")
    with ThreadPoolExecutor() as pool:
        assert pool.submit(plot.coefficients, classics.multiply(steps=5)).result().lines
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("program", ["multiply", "moons", "xor", "divide"])
def test_a_classic_run_shows_as_the_command_prints_it(program, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(plot, "save", lambda *_: None)  # For speed.
    command("demo", program, "--steps", 40, "--out", tmp_path)
    run = getattr(classics, program)(steps=40)
    assert len(str(run).splitlines()) > 3
    assert f"{run}\n" in capsys.readouterr().out
    assert text_of(run._repr_html_()) == f"{run}\n"
