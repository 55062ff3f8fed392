"""The model in docs/architecture.md gets a report, a picture and a file from its three steps."""

import re
import textwrap
from pathlib import Path

import pandas as pd
import pytest
from rosenblatt.tables.learners import LEARNERS, Learner

import rosenblatt
from rosenblatt.cli import main

PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")


def run(*words):
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, words)))


def test_three_steps_add_a_model(monkeypatch, tmp_path, capsys):
    names = {"Learner": Learner}
    exec(textwrap.dedent(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]), names)
    monkeypatch.setattr(rosenblatt, "BestColumn", names["BestColumn"], raising=False)
    monkeypatch.setattr(rosenblatt, "__all__", [*rosenblatt.__all__, "BestColumn"])
    monkeypatch.setitem(LEARNERS, "best", eval(re.search(r"`(Learner\(.*?)`", PAGE)[1], names))

    table = pd.DataFrame({"noise": [3, 1, 4, 1, 5, 9, 2, 6], "x": range(8)})
    table.assign(y=2.5 * table.x + 1).to_csv(tmp_path / "t.csv", index=False)
    saved, picture = tmp_path / "t.model", tmp_path / "t.png"
    run("fit", tmp_path / "t.csv", "--model", "best", "--out", saved, "--plot", picture)

    assert "y = 2.5*x + 1" in capsys.readouterr().out
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert rosenblatt.load(saved).predict(table) == pytest.approx(2.5 * table.x + 1)
