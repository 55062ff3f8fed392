"""Tables as people save them, each taken through the command from file to report."""

import json
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from rosenblatt.cli import main
from rosenblatt.tables import answers

ROWS = [
    f"{i * 7 % 30}.5,{990 + i * 11 % 30},{['red', 'blüe'][i % 2]},{'ab'[i % 3 > 0]}\n"
    for i in range(30)
]
HEADER, BODY = "size,x,colour,Price \n", "".join(ROWS)
CLEAN = HEADER + BODY


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, table=CLEAN, status=0):
        Path("data[1].csv").write_bytes(table.encode() if isinstance(table, str) else table)
        Path("data1.csv").write_text("what the name matches as a pattern")
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings(action="always"):
            main([*words, "data[1].csv"])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


@pytest.fixture
def fit(run):
    return lambda table, *words: json.loads(run("fit", "--json", *words, table=table).out)


def learnt(report):
    return report["rows"], report["confusion"], [w["weight"] for w in report["weights"]]


def beside(name, cells):
    return f"{name},{HEADER}" + "".join(f"{c},{row}" for c, row in zip(cells, ROWS, strict=True))


def test_as_the_clean_file(fit):
    clean = learnt(fit(CLEAN))
    for table in [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "  ", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\n\n", ",\n")),
        *(top + CLEAN for top in ("\ufeff", "A survey\nBy us, 2024\n\n")),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(";10", ";1,0"),
        BODY,
    ]:
        assert learnt(fit(table)) == clean, table
    assert learnt(fit(CLEAN.encode("cp1252"), "--encoding", "cp1252")) == clean
    assert learnt(fit(CLEAN, "--target", "price")) == clean
    assert fit(BODY)["target"] == "column 4"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('x,y\n"1,234",a\n"2,345",b\n', ["column 'x'", "--decimal"]),
        (CLEAN + "12 kg,1,red,a\n", ["Line 32", "column 'size'"]),
        (CLEAN + "1,#DIV/0!,red,a\n", ["Line 32", "column 'x'"]),
        (HEADER + "ERR,,,a\n" + BODY, ["Line 2", "column 'size'"]),
        (CLEAN + "1,2\n" + BODY, ["Line 32", "2 cells"]),
        ("x,y\n01/02/2024,a\n03/04/2024,b\n", ["column 'x'", "--dates"]),
        (CLEAN.encode("cp1252"), ["--encoding"]),
    ],
    ids=["1,234", "12 kg", "#DIV/0!", "one word", "ragged", "dates", "cp1252"],
)
def test_refused_with_place_and_remedy(run, table, words):
    message = run("fit", table=table, status=1).err
    assert all(word in message for word in words), message


def test_an_absent_name_gets_the_nearest(run):
    assert "nearest names are 'Price'" in run("fit", "--target", "pricee", status=1).err


def test_gaps_are_counted(fit):
    gaps = "".join(f"{mark},1,red,a\n" for mark in ("", "NA", "?", "#N/A"))
    report = fit(CLEAN + gaps + "1,2,red,\n")
    assert (report["rows"], report["rows_without_target"]) == (34, 1)
    assert (report["columns"][0]["missing"], report["columns"][0]["fill"]) == (4, 15)


def test_a_late_decimal_is_exact(fit):
    report = fit("x,y\n" + "0,a\n" * 99_999 + "0.25,b\n")
    assert report["columns"][0]["fill"] == pytest.approx(0.25 / 100_000)


def test_spellings_are_merged_and_codes_are_not(fit):
    report = fit(beside("kind", ["Spam", "Spam", "Spam", "spam", "spam "] * 6))
    assert report["columns"][0]["values"] == 1
    assert "'spam' as 'Spam'" in report["notes"][0]
    report = fit(beside("gene", ["AA", "Aa", "aa"] * 10))
    assert report["columns"][0]["values"] == 3
    assert "kept apart" in report["notes"][0]


@pytest.mark.parametrize("name", ["id", "rownames", "PassengerId", "", "n"])
def test_identifiers_go_and_counts_stay(fit, name):
    column = fit(beside(name, range(1, 31)))["columns"][0]
    assert (column["kind"], column["features"]) == (
        ("number", 1) if name == "n" else ("identifier", 0)
    )


def test_dates_are_days(fit):
    column = fit(beside("day", [f"{day}/01/1970" for day in range(1, 31)]))["columns"][0]
    assert (column["kind"], column["fill"]) == ("date", 14.5)


def test_sentences_with_stray_quotes(fit):
    quote = '"'
    rows = (f"{'ab'[i % 2]}\t{quote * (i % 7 == 0)}this is note {i % 25}\n" for i in range(40))
    report = fit("".join(rows), "--target", "1")
    assert (report["rows"], report["columns"][0]["kind"]) == (40, "text")


def test_predict_matches_columns_by_name(run):
    run("fit", "--out", "m")
    plain = run("predict", "m", table="size,x,colour\n3,999,red\n25,1015,green\n")
    moved = run("predict", "m", table="colour,more,x,size\nred,?,999,3\ngreen,?,1015,25\n")
    assert moved.out == plain.out
    assert "In 1 row, 'colour'" in moved.err
    assert "needs: 'x'" in run("predict", "m", table="size,colour\n3,red\n", status=1).err


def test_text_stays_text(run):
    labels = "=1+1", "[red]", "$a$"
    table = '"a""; drop",y\n' + "".join(f"{i // 9},{labels[i // 9]}\n" for i in range(27))
    report = run("fit", "--out", "m", table=table).out
    assert all(text in report for text in (*labels, 'a"; drop'))
    assert {*run("predict", "m", table=table).out.split()} == {"prediction", "'=1+1", *labels[1:]}


@pytest.mark.parametrize("name", ["old.csv", "old.parquet"])
@pytest.mark.parametrize(("fault", "status"), [(KeyboardInterrupt, 130), (OSError(28, "Full"), 1)])
def test_an_earlier_file_stays_whole(run, monkeypatch, name, fault, status):
    def fail(self):
        raise fault

    run("fit", "--out", "m")
    assert "replace an input" in run("predict", "m", "--out", "data[1].csv", status=1).err
    Path(name).write_text(earlier := "prediction\nearlier")
    before = sorted(Path().iterdir())
    monkeypatch.setattr(answers.Answers, "columns", fail)
    run("predict", "m", "--out", name, status=status)
    assert (Path(name).read_text(), sorted(Path().iterdir())) == (earlier, before)


@pytest.mark.skipif(not hasattr(signal, "SIGPIPE"), reason="needs POSIX pipes")
def test_a_closed_pipe_ends_quietly(run):
    run("fit", "--out", "m")
    command = [sys.executable, "-m", "rosenblatt", "predict", "m", "data[1].csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)
