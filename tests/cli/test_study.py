import csv
import json
import sys

import pytest

from rosenblatt import study
from rosenblatt.cli import main


def run(*args):
    with pytest.raises(SystemExit) as stop:
        main(["study", *map(str, args)])
    return stop.value.code


def test_a_grid_as_json_and_csv(tmp_path, capsys):
    out = tmp_path / "grid.csv"
    options = "--runs=1e3", "--rate=0.5,1", "--recipe=classic,safe"
    assert run("multiply", *options, "--json", "--out", out) == 0
    results = json.loads(capsys.readouterr().out)["results"]
    assert [(r["learning_rate"], r["recipe"], r["runs"]) for r in results] == [
        (rate, recipe, 1000) for rate in (0.5, 1) for recipe in ("classic", "safe")
    ]
    assert results[2]["counts"] == study.multiplication(1000).counts
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert [int(row["trapped"]) for row in rows] == [r["counts"]["trapped"] for r in results]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["multiply"], "are trapped"),
        (["multiply", "--rate=1,3"], "commonest at learning_rate 3:\n"),
        (["multiply", "--start=0.5 0.5 0.5 -0.5 1 -1"], "No run failed"),
        (["multiply", "--start=[[0.5 0.5] [0.5 -0.5]] [1 -1]"], "No run failed"),
        (["moons", "--gap=-1,2"], "interlock"),
    ],
)
def test_the_main_cause_is_named(args, words, capsys):
    assert run(*args, "--runs=500") == 0
    assert words in capsys.readouterr().out


def test_ctrl_c_prints_what_was_counted(monkeypatch, capsys):
    def press(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("rich.progress.Progress.update", press)
    assert run("multiply", "--runs=1e8") == 130
    assert "(partial)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("--runs=1,000,000", "commas"),
        ("--runs=1e15", "runs"),
        ("--rate=1,-1", "rate"),
        ("--units=two", "units"),
        ("--start=1 2", "start"),
    ],
)
def test_nonsense_is_refused(bad, cause, capsys):
    assert run("multiply", bad) == 1
    assert cause in capsys.readouterr().err


def test_a_cluster_without_dask_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run("moons", "--scheduler=unused") == 1
    assert "pip install" in capsys.readouterr().err
