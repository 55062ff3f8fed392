"""A table gives the same rows and messages however it is cut into chunks and files."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from rosenblatt.reading import ReadOptions, Request, Rows, read_new_rows, read_table

pytestmark = pytest.mark.usefixtures("nothing_is_left_behind")


def write(path, rows, header="x,y", separator=","):
    with open(path, "w") as file:  # noqa: PTH123
        file.write(
            header + "\n" + "".join(f"{r}{separator}{'ab'[i % 2]}\n" for i, r in enumerate(rows))
        )
    return path


def test_every_way_of_cutting_gives_the_same_rows(frame, table_of, chunks_of, tmp_path):
    frame.to_csv("t.csv", index=False, na_rep="NA")
    whole = table_of("t.csv")
    np.testing.assert_array_equal([whole.cells["a"], whole.cells["b"]], frame[["a", "b"]].T)
    frame.to_csv("t.csv.gz", index=False, lineterminator="\r\n")
    frame.to_csv("commas.csv", index=False, sep=";", decimal=",")
    frame.to_parquet("t.parquet", row_group_size=700)
    (tmp_path / "many").mkdir()
    (tmp_path / "many/_SUCCESS").touch()
    frame[:50].to_csv("many/a[1].csv", index=False)
    frame[:0].to_csv("many/b.csv", index=False)
    frame[50:90].iloc[:, ::-1].to_parquet("many/c.parquet")
    frame[90:].iloc[:, ::-1].to_csv("many/d.csv", index=False, sep="\t")
    chunks_of(15_000)
    for source in "t.csv", "t.csv.gz", "commas.csv", "t.parquet", "many", frame:
        steps = []
        found = table_of(source, progress=steps.append)
        assert len(steps) > 3
        assert found.values == whole.values
        found.cells["label"] = list(map(str, found.cells["label"]))
        np.testing.assert_equal(found.cells, whole.cells)


@pytest.mark.parametrize("size", [40, 200])
def test_chunks_end_where_rows_do(rng, table_of, chunks_of, tmp_path, size):
    cells = ["x", '"5"""', '""', '"a,"', '"\n"', '"a\n""b"",\n"', '"""\n"', '",\n"']
    lines = (f"{a},{b},{i % 2}\n" for i, (a, b) in enumerate(rng.choice(cells, (60, 2))))
    text = "a,b,y\n" + "".join(lines)
    (tmp_path / "t").write_text(text)
    chunks_of(size)
    found = table_of("t", kinds={"a": "category", "b": "category"}, separator=",")
    _, *rows = csv.reader(io.StringIO(text))
    expected = [tuple(" ".join(cell.split()) for cell in row) for row in rows]
    assert list(zip(*found.cells.values(), strict=True)) == expected


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("12 kg", "Line 2502, column 'x': '12 kg'"),
        ("1_000", "Line 2502, column 'x': '1_000'"),
        ("inf", "Line 2502, column 'x'"),
        ("1,2", "Line 2502 has 3 cells"),
        ('"1', "Line 2502 has a quote"),
    ],
)
def test_a_late_fault_is_named(table_of, chunks_of, cell, message):
    chunks_of(4000)
    write("good.csv", ["1.5"] * 10)
    write("bad.csv", [cell if i == 2500 else f"{i}.5" for i in range(3000)])
    with pytest.raises(ValueError, match=f"^bad.csv: {message}"):
        table_of(["good.csv", "bad.csv"])


def test_late_rows_teach_the_reader(table_of, chunks_of):
    chunks_of(5000)
    late = table_of(write("t", [""] * 2000 + ["red", "blue"] * 50))
    assert late.values["x"] == ("", "blue", "red")
    late = table_of(write("t", ["7"] * 2000 + ["2,5"], "x;y", ";"))
    assert late.cells["x"][-1] == 2.5
    late = table_of(write("t", ["red"] * 2000 + ['"odd', "red"], "x\ty", "\t"))
    assert (late.rows, late.values["x"]) == (2002, ('"odd', "red"))
    with pytest.raises(ValueError, match=r"'02/13/2024' \(Line 387\) has the month first"):
        table_of(write("t", ["13/02/2024"] * 385 + ["02/13/2024"] * 400))


@pytest.mark.parametrize(("separator", "quote"), [(";", ""), (",", '"')])
def test_a_late_point_among_decimal_commas_marks_thousands(table_of, chunks_of, separator, quote):
    chunks_of(5000)
    cells = [f"{quote}{i},5{quote}" for i in range(1000)]
    found = table_of(write("t", [*cells, "1.234"], f"x{separator}y", separator))
    assert found.cells["x"][-2:] == [999.5, 1234]


def test_a_sorted_target_is_judged_on_all_its_rows(table_of, chunks_of):
    chunks_of(8000)
    for y, classes in (np.arange(3000) // 1000 + 5, True), (np.arange(3000) ** 2 // 9000, False):
        found = table_of(pd.DataFrame({"x": y + 0.5, "y": y}), classifies=None)
        assert bool(found.schema.classes) is classes


def test_files_must_share_their_columns(table_of):
    write("a", ["1", "2"])
    with pytest.raises(ValueError, match="b: It lacks columns that the first file has: 'x'"):
        table_of(["a", write("b", ["1", "2"], "z,y")])
    assert "'z'" in table_of(["a", write("b", ["1,3", "2,4"], "z,x,y")]).notes[0]


def test_parts_on_disk_hold_each_row_once_and_keep_its_digits(chunks_of):
    row = np.arange(400)
    table = pd.DataFrame({"row": row / 4, "time": 1.7e9 + row, "third": row % 3})
    table = table.assign(note=[f"w{i} and w{i + 1}" for i in row], y=row // 200)
    chunks_of(4000, on_disk=True)
    request = Request(kinds={"third": "category", "note": "text"}, single_precision=True)
    with read_table(table, ReadOptions(), request) as data:
        parts = list(data.map(lambda rows: rows))
    assert len(parts) >= 20
    assert sorted(np.concatenate([4 * part.numbers[:, 0] for part in parts])) == row.tolist()
    [note] = data.schema.texts
    for part in parts:
        own = (4 * part.numbers[:, 0]).astype(int)
        assert np.ptp(own) > 200
        assert part.numbers[:, 1].tolist() == (1.7e9 + own).tolist()
        assert (part.codes[:, 0].tolist(), part.target.tolist()) == ([*own % 3], [*own // 200])
        words = [{note.values[i] for i in found} for found in part.words[0].tolil().rows]
        assert words == [{f"w{i}", "and", f"w{i + 1}"} for i in own]


@pytest.mark.parametrize("size", [12, 10**6])
def test_new_rows_keep_their_places_under_a_saved_schema(table_of, chunks_of, tmp_path, size):
    schema = table_of(write("t", ["1,red", "2,blue"], "x,colour,y")).schema
    lines = ["colour,x,y", "RED,5,b", *[",,"] * 9, "green,,c", "blue,7,", *[",,"] * 9]
    (tmp_path / "new").write_text("\n".join(lines))
    chunks_of(size)
    parts = read_new_rows("new", ReadOptions(), schema, list, keep=["colour"])
    rows = Rows.joined([part.rows for part in parts])
    np.testing.assert_equal(rows.numbers[:, 0], [5, *[np.nan] * 10, 7])
    assert rows.codes[:, 0].tolist() == [1, *[-1] * 10, 0]
    assert rows.target.tolist() == [1, *[-1] * 11]
    assert sum(part.empty for part in parts) == 9
    assert sum(part.unknown["colour"]["green"] + part.unknown["y"]["c"] for part in parts) == 2
    kept = [cell for part in parts for cell in part.kept["colour"]]
    assert kept == ["RED", *[None] * 9, "green", "blue"]
