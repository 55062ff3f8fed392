"""The table is found whatever stands above or below it, and nothing is lost in silence."""

import bz2
import errno
import io
import os
import signal
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

from rosenblatt import TableModel
from rosenblatt.tables import ReadOptions

ROWS = [(i / 4, round(4.9 * (i / 4) ** 2, 3) + 0.0005) for i in range(1, 11)]
NOTES = {
    "prose": "".join(f"The rig was checked{', and cleaned' * (i % 2)} today.\n" for i in range(40)),
    "one comma": "".join(f"Note {i}, as written down\n" for i in range(40)),
    "settings": "".join(f"setting_{i},{i / 3}\n" for i in range(40)) + "\n",
    "remarks": "# drop rig\n#\n# by the lab, 2024\n",
    "a lone quote": '"Drop tests\n\n',
}


def body(separator):
    return "".join(f"{t}{separator}{h}\n" for t, h in ROWS)


@pytest.fixture
def read(tmp_path, table_of):
    def read(text, classifies=False, **options):
        (tmp_path / "t").write_bytes(text.encode() if isinstance(text, str) else text)
        return table_of(tmp_path / "t", classifies=classifies, **options)

    return read


def assert_whole(found, names=("t", "h")):
    assert found.schema.names[-2:] == names
    assert list(zip(*found.cells.values(), strict=True)) == ROWS


@pytest.mark.parametrize("separator", [",", ";", "\t", "   "])
@pytest.mark.parametrize("notes", NOTES)
def test_notes_above(read, notes, separator):
    found = read(NOTES[notes] + f"t{separator}h\n" + body(separator))
    assert_whole(found)
    assert found.lines_above == NOTES[notes].count("\n")


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize(
    "foot", ["\nt,time in seconds\nh,height\n", "Source: the lab\n", "\n\nn = 10\n", ",\nBy us,\n"]
)
def test_notes_below(read, foot, separator):
    found = read(f"t{separator}h\n" + body(separator) + foot.replace(",", separator))
    assert_whole(found)
    assert found.lines_below == sum(any(map(str.isalnum, line)) for line in foot.split("\n"))


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_as_numpy_saves_it(read, separator):
    file = io.StringIO()
    np.savetxt(file, ROWS, header="drop rig 4\nt h", footer="the end", delimiter=separator)
    assert_whole(read(file.getvalue()))


def test_a_remark_of_another_width_is_no_header(read):
    found = read("# drop rig\n" + "".join(f"{i} {t} {h}\n" for i, (t, h) in enumerate(ROWS)))
    assert (found.schema.names[0], found.lines_above) == ("column 1", 1)


def test_a_row_that_is_switched_off(read):
    found = read("t,h\n#0.1,9\n" + body(",").replace("1.0,", '# a 5" gap\n1.0,'))
    assert_whole(found)
    assert found.remarks == 2


def test_a_hash_may_start_a_value(read):
    found = read('colour,note,y\n#ff0000,"a\n# b",p\n#00ff00,c,q\n', classifies=True)
    assert (found.cells["colour"], found.cells["note"]) == (["#ff0000", "#00ff00"], ["a # b", "c"])


def test_a_reference_file_with_certified_values(read):
    top = "Dataset Name:  Drop\n\nData:   1 Response  (h)\n   10 Observations\n\n"
    top += "  b1 =   500   250   2.3E+02  2.7E+00\n  b2 =   0.1   0.5   5.5E-04  7.2E-06\n\n"
    assert_whole(read(top + "Degrees of Freedom:   8\n\nData:   t     h\n" + body("     ")))


@pytest.mark.parametrize("quote", ['"', ""])
def test_as_r_saves_it(read, quote):
    rows = "".join(f"'{i}' {t} {h}\n" for i, (t, h) in enumerate(ROWS, 1))
    found = read(("'t' 'h'\n" + rows).replace("'", quote))
    assert_whole(found)
    assert found.left_out[0][1] == "identifier"


def test_quotes_escaped_by_a_backslash(read):
    found = read('x,y\n"a \\"b\\", c",p\n"5\\"",q\n"d:\\",p\n', classifies=True)
    assert found.cells["x"] == ['a "b", c', '5"', "d:\\"]


def test_packed_files(read):
    assert_whole(read(bz2.compress(("t,h\n" + body(",")).encode())))


def test_a_libsvm_index_past_the_limit(read):
    with pytest.raises(ValueError, match="Line 2 has the index 3000000000, above the limit"):
        read("1 1:2\n0 3000000000:1\n")


@pytest.fixture
def line():
    table = pd.DataFrame({"a": [1.0, 2, 4, 3, 7, 5], "b": [2.0, 1, 1, 5, 3, 4]})
    return table.assign(y=table.a + table.b)


@pytest.mark.filterwarnings("ignore")
def test_each_row_of_a_frame_has_an_answer(line, tmp_path):
    model = TableModel(model="linear").fit(line)
    for last in line.sum(), line.sum() * np.nan:
        longer = pd.concat([line, last.to_frame().T])
        longer.to_parquet(tmp_path / "t")
        assert len(model.predict(longer)) == len(model.predict(tmp_path / "t")) == 7


def test_an_empty_first_row_keeps_its_place(line, tmp_path):
    line.to_csv(tmp_path / "t", index=False, header=False)
    model = TableModel(model="linear").fit(tmp_path / "t")
    (tmp_path / "t").write_text(",\n1,2\n3,4\n")
    with pytest.warns(UserWarning, match="1 row of empty cells"):
        assert model.predict(tmp_path / "t")[1:] == pytest.approx([3, 7])


def test_a_needed_column_that_is_empty(line):
    model = TableModel(model="linear").fit(line)
    with pytest.raises(ValueError, match="no value in a column that the model needs: 'b'"):
        model.predict(line.assign(b=np.nan))
    with pytest.warns(UserWarning, match="'b' is missing"):
        assert len(model.predict(line[:1].assign(b=np.nan))) == 1


@pytest.mark.parametrize("header", [True, False])
def test_one_column_of_sentences(tmp_path, header):
    cells = [f"{['win a prize', 'see you soon'][i % 2]} at stop {i}" for i in range(30)]
    table = pd.DataFrame({"text": cells, "y": ["spam", "ham"] * 15})
    table.to_csv(tmp_path / "t", index=False, header=header)
    model = TableModel().fit(tmp_path / "t")
    asked = 'win, a prize\nsee you soon\n"see you, soon"\n#1 win a "prize\n'
    (tmp_path / "t").write_text("text\n" * header + asked)
    assert model.predict(tmp_path / "t").tolist() == ["spam", "ham", "ham", "spam"]


def test_a_full_temporary_folder_is_named(monkeypatch, table_of):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", fail)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x,y")))
    with pytest.raises(OSError, match="TMPDIR"):
        table_of("-")


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs POSIX signals")
def test_a_hang_up_removes_temporary_files(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (folder := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "rosenblatt", "fit", tmp_path / "pipe"]
    environment = os.environ | {"TMPDIR": str(folder)}

    def heed_hang_ups():  # The tests themselves may run under nohup.
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with (
        subprocess.Popen(command, env=environment, preexec_fn=heed_hang_ups) as process,
        (tmp_path / "pipe").open("w"),  # This waits until the command reads.
    ):
        assert list(folder.iterdir())
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 129
    assert not list(folder.iterdir())


def test_output_is_utf_8(tmp_path):
    (tmp_path / "t").write_text("x,y\n" + "1,Łódź\n2,Kraków\n" * 5, "utf-8")
    command = [sys.executable, "-m", "rosenblatt", "fit", tmp_path / "t"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Łódź" in printed.decode()


@pytest.mark.parametrize(
    ("asked", "answers"),
    [
        (["a,b\n1,7,\n2,8,\n"], [8, 10]),
        (["a;b\n1;1\n#NV;0\n"], [2, 22 / 6]),
        (["a,b\n1,1\n,\n", "a,b\n3,1\n"], [2, 38 / 6, 4]),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_answers_stay_with_their_rows_and_columns(line, tmp_path, asked, answers):
    for i, text in enumerate(asked):
        (tmp_path / str(i)).write_text(text)
    model = TableModel(model="linear").fit(line)
    assert model.predict(tmp_path, ReadOptions(missing="#NV")) == pytest.approx(answers)


def test_a_cell_too_many_is_no_row_name(read):
    with pytest.raises(ValueError, match="Line 1 has 2 cells"):
        read("n,y\n1,3,1\n2,4,7\n3,5,2\n")


@pytest.mark.parametrize("cells", [["1,5", "2,5"], ["1 000", "2 000"]])
def test_one_named_column_is_never_split(line, tmp_path, cells):
    model = TableModel(model="linear").fit(line[["a"]].assign(y=line.a))
    (tmp_path / "t").write_text("a\n" + "\n".join(cells))
    expected = [float(cell.replace(",", ".").replace(" ", "")) for cell in cells]
    with warnings.catch_warnings(action="ignore"):
        assert model.predict(tmp_path / "t") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("2020,2021\n", ("2020", "2021")),
        ("2024-01,2024-02\n", ("2024-01", "2024-02")),
        ("t,h\n----+----\n", ("t", "h")),
        ("#t h\n#s m/s\n", ("t", "h")),
    ],
)
def test_other_headers(read, top, names):
    assert_whole(read(top + body(",")), names)


def test_notes_with_the_shape_of_a_table_of_words(read):
    rows = "colour,buy\n" + "red,yes\nblue,no\n" * 6
    found = read(f"Buyers, spring\n\n{rows}\nSource: our survey, spring\n", classifies=True)
    assert (found.rows, found.schema.classes) == (12, ("no", "yes"))
