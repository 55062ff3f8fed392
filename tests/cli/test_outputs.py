"""What the command writes: over which files, and on a terminal."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest

from rosenblatt import TableModel, save
from rosenblatt.cli import main

VERBS = {
    "model": ["fit", "table.csv", "--model", "linear"],
    "answers.csv": ["predict", "m", "table.csv", "--keep", "x", "--interval", "0.9"],
    "answers.parquet": ["predict", "m", "table.csv", "--reasons", "1"],
    **{
        to: ["export", "m", "--to", to]
        for to in ("sql", "python", "excel", "onnx", "latex", "json")
    },
}


def status(*words):
    with pytest.raises(SystemExit) as stop:
        main(list(words))
    return stop.value.code


def test_only_an_earlier_output_of_the_same_kind_is_replaced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"prediction": [3, 1, 4, 1, 5], "x": range(5), "y": [0.5, 2, 4, 7, 8]})
    table.to_csv("table.csv", index=False)
    table.to_csv("data.csv", index=False)
    table.to_parquet("data.parquet")
    table.to_excel("data.xlsx")
    table.to_json("data.json")
    save(TableModel(model="linear").fit(table), "m")
    for name, words in VERBS.items():
        assert status(*words, "--out", name) == status(*words, "--out", name) == 0
    for name, words in VERBS.items():
        for other in *VERBS, "data.csv", "data.parquet", "data.xlsx", "data.json":
            if other.split(".")[0] != name.split(".")[0]:
                before = shutil.copy(tmp_path / other, tmp_path / "out").read_bytes()
                capsys.readouterr()
                assert status(*words, "--out", "out") == 1, (name, other)
                assert "would replace a file that is not" in capsys.readouterr().err
                assert (tmp_path / "out").read_bytes() == before


def on_a_terminal(*words):
    pty = pytest.importorskip("pty", reason="needs a POSIX terminal")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "rosenblatt", *words]
    with subprocess.Popen(command, stdout=terminal) as process, os.fdopen(screen, "rb", 0) as file:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # As Linux says that the other end was closed.
            while more := file.read(4096):
                shown += more
    assert process.returncode == 0
    return shown.decode().replace("\r\n", "\n")


def test_control_characters_stay_text(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    name, value = "a\x1b[31m\x07\x9b\u202eb", "p\x1b]0;title\x07"
    table = pd.DataFrame({name: rng.normal(size=40), "c": rng.choice([value, "q"], 40)})
    model = TableModel(model="linear").fit(table.assign(y=table[name] + (table.c == "q")))
    save(model, "m")
    table.to_csv("table.csv", index=False)
    predict = "predict", "m", "table.csv", "--reasons", "2"
    assert status(*predict, "--out", "answers.csv") == 0
    for text in (
        on_a_terminal(*predict, "--keep", "c", "--out", "/dev/stdout"),
        on_a_terminal("export", "m", "--to", "sql"),
        on_a_terminal("export", "m", "--to", "sql", "--out", "/dev/stdout"),
        (tmp_path / "answers.csv").read_text(encoding="utf-8"),
    ):
        assert r"a\x1b[31m\x07\x9b\u202eb" in text
        assert text.replace("\n", "").isprintable()
