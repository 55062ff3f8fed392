import json
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from rosenblatt.cli import main

TABLE = '"a""; drop\x1b[2J",label\n' + "".join(
    f"{i},{'=1+1' if i > 50 else '[red]'}\n" for i in (*range(20), *range(80, 100))
)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


def test_fit_show_and_predict(run):
    report = run("fit t.csv --out m").out
    assert "Accuracy 100.0%" in report
    assert "[red]" in report
    assert "\x1b" not in report
    assert run("show m").out == report
    found = json.loads(run("fit t.csv --json --out m").out)
    assert [found[k] for k in ("model", "rows", "target", "score")] == ["averaged", 40, "label", 1]
    printed = run("predict m t.csv")
    assert printed.out.splitlines() == ["prediction", *["[red]"] * 20, *["'=1+1"] * 20]
    assert "100.0% on 40 rows" in printed.err
    run("predict m t.csv --probabilities --out p.csv")
    assert Path("p.csv").read_text().startswith("prediction,probability_=1+1,probability_[red]\n")


def test_no_file_is_lost(run):
    Path("notes").write_text("mine")
    run("fit t.csv")
    assert "replace an input" in run("fit t.csv --out ./t.csv", 1).err
    assert "not a model" in run("fit t.csv --out notes", 1).err
    assert "replace an input" in run("predict notes t.csv --out notes", 1).err
    assert {p.name: p.read_text() for p in Path().iterdir()} == {"t.csv": TABLE, "notes": "mine"}


def test_an_error_is_one_line(run):
    assert run("fit absent.csv", 1).err == "Error: absent.csv: No such file or directory.\n"


def test_standard_input():
    command = [sys.executable, "-m", "rosenblatt", "fit", "-", "--json"]
    done = subprocess.run(command, input=TABLE, text=True, capture_output=True, check=True)
    assert json.loads(done.stdout)["rows"] == 40


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "rosenblatt", "--help"]
    done = subprocess.run(command, text=True, capture_output=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "sklearn", "matplotlib", "pyarrow"}


def test_the_planets_give_keplers_third_law(run):
    Path("p.csv").write_text((Path(__file__).parents[2] / "examples/planets.csv").read_text())
    report = run("fit p.csv --out m").out
    assert "taken for numbers" in report
    assert re.search(r"period = ([\d.]+\*)?distance\^\(3/2\)\n", report)
    assert run("show m").out == report
    found = json.loads(run("show m --json").out)
    assert found["formula"] in report
    assert found["score"] > 0.9999
    assert found["law"]["verdict"] != "exact"
    Path("new.csv").write_text("distance,period\n39.48,247.9\n2.77,4.6\n-1,1\n")
    with warnings.catch_warnings(action="default"):
        printed = run("predict m new.csv")
    answers = [float(line) for line in printed.out.split()[1:]]
    assert answers == pytest.approx([247.9, 4.6, float("nan")], rel=0.005, nan_ok=True)
    assert "undefined on 1 of 3 rows" in printed.err
    assert re.search(r"R² 0\.99\d+ on 2 rows", printed.err)


def test_several_files_are_one_table(run):
    Path("more").mkdir()
    Path("more/u.csv").write_text(TABLE)
    assert json.loads(run("fit t.csv more --passes 2 --json --out m").out)["rows"] == 80
    assert len(run("predict m more t.csv").out.splitlines()) == 81
    assert "is an input" in run("predict m more --out more/u.csv", 1).err
    Path("more/v.csv").write_text(TABLE + "12 kg,[red]\n")
    printed = run("predict m more", 1)
    assert "v.csv: Line 42" in printed.err
    assert not printed.out


def test_columns_are_kept_as_typed_and_never_as_formulas(run):
    run("fit t.csv --out m")
    Path("new.csv").write_text('@id,"a""; drop\x1b[2J"\n007,1.50\n =2+2,NA\n,9e1\n-5,99\n')
    lines = run("predict m new.csv --keep @ID --keep 2").out.splitlines()
    assert lines[0].startswith("'@id,")
    assert [line.rpartition(",")[0] for line in lines[1:]] == [
        "007,1.50",
        "' =2+2,NA",
        ",9e1",
        "-5,99",
    ]
    run("predict m new.csv --keep 1 --probabilities --out p.parquet")
    written = pq.read_table("p.parquet").to_pydict()
    assert list(written) == ["@id", "prediction", "probability_=1+1", "probability_[red]"]
    assert written["@id"] == ["007", " =2+2", None, "-5"]
    assert written["prediction"][2:] == ["=1+1"] * 2
    assert "no column 'absent'" in run("predict m new.csv --keep absent", 1).err
    assert ".csv or .parquet" in run("predict m new.csv --out p.xlsx", 1).err


def test_slow_modules_are_imported_only_when_used(run):
    program = """
import sys
from contextlib import suppress
from rosenblatt.cli import main

for line in "fit t.csv --out m", "predict m t.csv --out p":
    with suppress(SystemExit):
        main(line.split())
assert "scipy.stats" not in sys.modules

from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
import pandas as pd

X, y = pd.DataFrame({"x": [0, 1, 8, 9]}), ["a", "a", "b", "b"]
for model in LogisticRegression(), KNeighborsClassifier(1):
    assert model.fit(X, y).predict_proba(X).argmax(axis=1).tolist() == [0, 0, 1, 1]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert Path("p").read_text().startswith("prediction")
