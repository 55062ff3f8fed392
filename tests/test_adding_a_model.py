"""The model in docs/architecture.md works in every verb, from one new folder and one line."""

import re
import textwrap
from pathlib import Path

import pandas as pd
import pytest

import rosenblatt
from rosenblatt.adapters import ADAPTERS
from rosenblatt.cli import main

PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")


def run(*words):
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, words)))


def test_one_folder_and_one_line_add_a_model(monkeypatch, tmp_path, capsys):
    (folder := tmp_path / "best").mkdir()
    programs = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    for name, program in zip(["estimator.py", "adapter.py"], programs, strict=True):
        (folder / name).write_text(textwrap.dedent(program))
    monkeypatch.setattr(rosenblatt, "__path__", [*rosenblatt.__path__, str(tmp_path)])
    monkeypatch.setitem(ADAPTERS, *re.search(r'Add `"(\w+)": "(.*?)"`', PAGE).groups())

    table = pd.DataFrame({"noise": [3, 1, 4, 1, 5, 9, 2, 6], "x": range(8)})
    table.assign(y=2.5 * table.x + 1).to_csv(tmp_path / "t.csv", index=False)
    saved, picture = tmp_path / "t.model", tmp_path / "t.png"
    run("fit", tmp_path / "t.csv", "--model", "best", "--out", saved, "--plot", picture)
    fitted = capsys.readouterr().out
    run("show", saved)

    assert capsys.readouterr().out == fitted
    assert "y = 2.5*x + 1" in fitted
    assert "Best column by its correlation name x" in " ".join(fitted.split())
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert rosenblatt.load(saved).predict(table) == pytest.approx(2.5 * table.x + 1)
    run("export", saved, "--to", "sql")
    assert "SELECT" in capsys.readouterr().out
