import re
import shlex

import numpy as np
import pandas as pd
import pytest

from rosenblatt.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    t, size = np.tile(np.arange(10.0), 2), np.repeat([80, 40], 10)
    counts = size * np.exp(-0.3 * t) + np.random.default_rng(1).normal(0, 1, 20)
    table = {"t": t, "counts": counts, "sem": 1.0, "source": np.repeat(["a", "b"], 10)}
    pd.DataFrame(table).to_csv("t.csv", index=False)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


def test_fit_show_and_predict_with_formulas(run):
    report = run(
        "fit t.csv --formula 'A - k*t' --formula 'A*exp(-k*t)' --by source --sigma sem "
        "--model linear --out m"
    ).out
    assert "counts = A*exp(-k*t)" in report
    assert "on 16 degrees of freedom" in report
    assert re.search(r"A +differs", report)
    assert re.search(r"k +no difference found", report)
    assert run("show m").out == report
    header, first, *_ = run("predict m t.csv --interval 0.95").out.splitlines()
    answer, low, high = map(float, first.split(","))
    assert header == "prediction,low,high"
    assert low < answer - 1.96 and answer + 1.96 < high
    assert "between 0 and 1" in run("predict m t.csv --interval 95", 1).err


def test_a_shared_parameter_is_rounded_to_its_error(run):
    report = run("fit t.csv --formula 'A*exp(-k*t)' --by source --share k --model linear").out
    assert re.search(r"k = 0\.\d{4} ± 0\.00\d\d ", report)


def test_faults_are_explained(run):
    assert "at character 6" in run("fit t.csv --formula 'A*t +* 2'", 1).err
    run("fit t.csv --out m")
    assert "no intervals" in run("predict m t.csv --interval 0.95", 1).err
