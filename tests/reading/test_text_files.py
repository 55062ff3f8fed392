"""Each way of saving a table gives the clean file's rows, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rosenblatt.reading import Kind

NAMES = ["size", "count", "colour", "label"]
ROWS = [[f"{i}.25", str(990 + 3 * i), ["red", "blue"][i % 2], "ab"[i % 3 > 0]] for i in range(30)]


def text(separator=",", rows=ROWS, names=NAMES, end="\n"):
    return "".join(separator.join(row) + end for row in ([names] if names else []) + rows)


def changed(j, how):
    return [[*row[:j], how(row[j]), *row[j + 1 :]] for row in ROWS]


def with_cell(i, j, cell):
    return [[cell if (a, b) == (i, j) else c for b, c in enumerate(r)] for a, r in enumerate(ROWS)]


@pytest.fixture
def read(tmp_path, table_of):
    def read(content, **options):
        path = tmp_path / "data[1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        (tmp_path / "data1.csv").write_text("what the name matches as a pattern")
        return table_of(path, **options)

    return read


def assert_clean(found):
    expected = [[float(size), float(count), *rest] for size, count, *rest in ROWS]
    assert [list(row) for row in zip(*found.cells.values(), strict=True)] == expected


SAME = {
    "clean": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "aligned": text("   "),
    "space after comma": text(", "),
    "bom and crlf": "\ufeff" + text(end="\r\n"),
    "mixed line ends": text().replace("\n", "\r\n", 7),
    "blank rows": text(end="\n\n") + "  \n,,,\n",
    "trailing separator": text(end=",\n"),
    "title": 'A "big" survey\nBy us, 2024\n\n' + text(),
    "padded notes": "Survey,,,\nYear,2024,,\n,,,\n" + text(),
    "fenced": "```csv\n" + text() + "```\n",
    "sep line": "sep=;\n" + text(";"),
    "decimal commas": text(";").replace(".", ","),
    "decimal commas, no header": text(";", names=None).replace(".", ","),
    "thousands": text(rows=changed(1, lambda cell: f'"{int(cell):,}"')),
    "thousands with points": text(";", changed(1, lambda cell: f"{int(cell):_}")).translate(
        str.maketrans("._", ",.")
    ),
    "currency": text(rows=changed(0, lambda cell: f"${cell}")),
    "units": text(rows=[["cm", "n", "", ""], *ROWS]),
    "no header": text(names=None),
    "years as names": text(names=["size", "2024", "colour", "label"]),
    "spellings": text(rows=with_cell(4, 2, " RED ")),
    "no target": text() + "1,2,red,\n",
    "gzip": gzip.compress(text().encode()),
}


@pytest.mark.parametrize("way", SAME)
def test_as_the_clean_file(read, way):
    assert_clean(read(SAME[way]))


REFUSED = [
    (text(rows=with_cell(9, 0, "12 kg")), "Line 11, column 'size': '12 kg'"),
    (text(rows=with_cell(9, 0, "#DIV/0!"), end="\n\n"), "Line 21, column 'size'"),
    (text(rows=with_cell(9, 0, "inf")), "Line 11, column 'size'"),
    (text(rows=[["ERR", "ERR", "green", "c"], *ROWS]), "Line 2, column 'size'"),
    (text(rows=[["ND", "ERR", "red", "a"], *ROWS]), "Line 2, column 'size'"),
    ('{"x": 1, "y": "a"}\n{"x": 2, "y": "b"}\n', "JSON lines"),
    (gzip.compress(b'[{"x": 1, "y": "a"}]'), "JSON"),
    ("<html><table><tr><td>1</td></tr></table></html>", "HTML"),
    (b"<stata_dta><header>\0", "Stata"),
    (b"\x72\x02\x01\0\x02\0", "Stata"),
    ("x,y\n4.50 CR,a\n7.25,b\n", "Line 2, .*no cell has DR"),
    (text(rows=[*ROWS, ["1", "2"], *ROWS]), "Line 32 has 2 cells"),
    (text(rows=[*ROWS, [*ROWS[0], "x"], *ROWS]), "Line 32 has 5 cells"),
    (text(rows=[["1", "2"], *ROWS], names=None), "Line 1 has 2 cells"),
    (text(rows=with_cell(3, 2, '"red')), "Line 5 has a quote"),
    (text(rows=with_cell(3, 2, '"red')).replace("1008,red", '1008,red"'), "Line 5 has a quote"),
    ('x,y\n"1,234",a\n"2,345",b\n', "column 'x'.*--decimal"),
    ("x,y\n01/02/2024,a\n03/04/2024,b\n", "column 'x'.*--dates"),
    (text().replace("red", "röd").encode("cp1252"), "--encoding"),
    (gzip.compress(text().encode())[:-20], "damaged"),
    (text(names=["a", "a", "b", "c"]), "More than one column"),
    ("", "empty"),
    ("x,y\n", "no rows"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=range(len(REFUSED)))
def test_refused_with_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_options_settle_what_is_open(read):
    assert_clean(read(text().encode("utf-16"), encoding="utf-16"))
    assert_clean(read("a,b,c,d\n" + text(), skip=1))
    for mark, first in (",", 1.234), (".", 1234):
        assert read('x,y\n"1,234",a\n"2,345",b\n', decimal=mark).cells["x"][0] == first
    assert read(text(), kinds={"count": "category"}).cells["count"][0] == "990"


@pytest.mark.parametrize("day", ["1970-02-13", "13/02/1970", "2/13/70", '"Feb 13, 1970"'])
def test_dates_are_days(read, day):
    assert read(f"x,y\n{day},a\n{day},b\n").cells["x"] == [43, 43]


@pytest.mark.parametrize("mark", ["", "NA", "?", "#N/A"])
def test_missing_marks(read, mark):
    missing = np.isnan(read(text(rows=with_cell(5, 0, mark))).cells["size"])
    assert np.flatnonzero(missing).tolist() == [5]


def test_a_late_decimal_is_exact(read):
    found = read("x,y\n" + "1,a\n" * 100_000 + "2.5,b\n")
    assert found.cells["x"][-1] == 2.5


def test_identifiers_go_and_counts_stay(read):
    found = read(",PassengerId,x,y\n" + "".join(f"{i},{i},{i},{i % 2}\n" for i in range(9)))
    assert [column.name for column in found.schema.inputs] == ["x"]
    assert [kind for _, kind, _ in found.left_out] == [Kind.IDENTIFIER] * 2


def test_short_codes_keep_their_case(read):
    found = read("gene,y\nAA,a\nAa,b\naa,b\n")
    assert found.values["gene"] == ("AA", "Aa", "aa")
    assert "kept apart" in found.notes[0]


def test_sentences_with_stray_quotes(read):
    rows = [
        f"{'ab'[i % 2]}\t{chr(34) * (i % 7 == 0)}here is message {i}, you see" for i in range(40)
    ]
    found = read("\n".join(rows), target=1)
    assert found.rows == 40
    assert found.cells["column 2"][7] == {"here", "is", "message", "7", "you", "see"}


def test_names_are_found_loosely(read):
    assert read(text(names=[*NAMES[:3], "Label "]), target="label").schema.target.name == "Label"
    with pytest.raises(ValueError, match="nearest names are 'label'"):
        read(text(), target="lable")


def test_frames_and_parquet(tmp_path, table_of):
    frame = pd.DataFrame(ROWS, columns=NAMES).astype({"size": float, "count": int})
    frame.to_parquet(tmp_path / "t[1].parquet")
    for source in frame, pl.from_pandas(frame), tmp_path / "t[1].parquet":
        assert_clean(table_of(source))


def test_a_remark_may_follow_numbers_parted_by_spaces(tmp_path, table_of):
    rows = "".join(f"{i}.5 {i % 2} # body {i}\n" for i in range(8))
    (tmp_path / "t").write_text("d label\n" + rows)
    found = table_of(tmp_path / "t")
    assert found.cells["d"] == [i + 0.5 for i in range(8)]
    assert found.cells["label"] == ["0", "1"] * 4


def test_a_nul_byte_is_damage_unless_the_file_is_utf_16(read):
    with pytest.raises(ValueError, match="Line 7 has a NUL byte"):
        read(text(rows=with_cell(5, 2, "r\0ed")))
    for encoding in "utf-16", "utf-16-be", "utf-32-le":
        with pytest.raises(ValueError, match="--encoding"):
            read(text().encode(encoding))


def test_typed_columns_have_the_limit_on_a_cell(table_of, tmp_path):
    frame = pd.DataFrame({"it's": ["a", "b" * 2_000_001], "y": [0, 1]})
    frame.to_parquet(tmp_path / "t")
    for source in frame, pl.from_pandas(frame), tmp_path / "t":
        with pytest.raises(ValueError, match=r"it's. has a cell longer than .* 2,000,000"):
            table_of(source)
