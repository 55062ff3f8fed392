"""The reader's three rules, on random tables."""

import csv
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rosenblatt.reading import ReadOptions, Rows, read_new_rows

WORDS = ["red", "dark blue", 'say "hi"', "a, b", "x; y", "two\nlines", "é", "#1", "it's"]


def random_table(rng):
    rows = int(rng.integers(8, 60))
    start = pd.Timestamp("2020-01-01")
    makers = [
        lambda: rng.normal(size=rows).round(rng.integers(1, 9)),
        lambda: rng.uniform(1, 9, rows).round(3),
        lambda: rng.integers(-5000, 5000, rows),
        lambda: rng.choice(WORDS, rows),
        lambda: start + pd.to_timedelta(rng.integers(0, 2000, rows), "D"),
        lambda: start + pd.to_timedelta(rng.integers(0, 10**8, rows), "s"),
    ]
    chosen = rng.integers(len(makers), size=rng.integers(1, 6))
    table = pd.DataFrame({f"col {j}": makers[k]() for j, k in enumerate(chosen)})
    table = table.mask(rng.random(table.shape) < rng.choice([0, 0.1, 0.3]))
    return table.assign(label=np.resize(["yes", "no"], rows))


def random_dialect(rng):
    separator = str(rng.choice([",", ";", "\t", "|"]))
    return {
        "sep": separator,
        "decimal": "," if separator != "," and rng.random() < 0.5 else ".",
        "quoting": int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        "lineterminator": str(rng.choice(["\n", "\r\n"])),
        "na_rep": str(rng.choice(["", "NA", "NULL"])),
        "encoding": str(rng.choice(["utf-8", "utf-8-sig"])),
    }


@pytest.mark.parametrize("seed", range(40))
def test_every_format_gives_the_same_dataset(tmp_path, table_of, chunks_of, seed):
    rng = np.random.default_rng(seed)
    table, dialect = random_table(rng), random_dialect(rng)
    expected = table_of(table).cells
    table.to_csv(tmp_path / "csv", index=False, **dialect)
    table.to_parquet(tmp_path / "parquet")
    table.to_excel(tmp_path / "t.xlsx", index=False, engine="xlsxwriter")
    chunks_of(int(rng.choice([300, 10**6])))
    for source in pl.from_pandas(table), tmp_path / "parquet", tmp_path / "t.xlsx":
        np.testing.assert_equal(table_of(source).cells, expected)
    try:
        found = table_of(tmp_path / "csv")
    except ValueError as error:
        assert "--decimal" in str(error)
        found = table_of(tmp_path / "csv", decimal=dialect["decimal"])
    np.testing.assert_equal(found.cells, expected)


CELLS = {
    "number": ["1,234", "1.234", "4,50", "2.5", "7", "1,234.50", "1.234,50", "$3", "5%", "NA", ""],
    "date": ["01/02/2024", "13/02/2024", "02/13/2024", "2024-03-04", "5 May 2024", "1/2/24", ""],
}


@pytest.mark.parametrize("seed", range(30))
def test_a_row_reads_the_same_in_any_company(tmp_path, table_of, chunks_of, seed):
    rng = np.random.default_rng(seed)
    cells = CELLS[["number", "date"][seed % 2]]

    def written(some):
        rows = "".join(f"{cell}\t{'ab'[i % 2]}\n" for i, cell in enumerate(some))
        (tmp_path / "t").write_text("x\ty\n" + rows)
        return tmp_path / "t"

    trained = ["2.5", "2024-03-04", "4,50", "13/02/2024", "7", "02/13/2024"][seed % 6]
    schema, seen = table_of(written([trained] * 2)).schema, {}
    for _ in range(40):
        chunks_of(int(rng.choice([5, 10**6])))
        some = rng.choice(cells, rng.integers(1, 5)).tolist()
        try:
            parts = read_new_rows(written(some), ReadOptions(), schema, list)
        except ValueError as error:
            assert str(error).startswith("Line ")
            continue
        values = Rows.joined([part.rows for part in parts]).numbers[:, 0]
        for cell, value in zip(some, values, strict=True):
            np.testing.assert_equal(value, seen.setdefault(cell, value))
    assert len(seen) > 2


@pytest.mark.parametrize("seed", range(30))
def test_a_mutated_file_gives_a_result_or_a_message(tmp_path, table_of, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "t.xlsx"
    table = random_table(rng)
    if seed % 6 == 0:
        table.to_parquet(path)
    elif seed % 6 == 1:
        table.to_excel(path, index=False, engine="xlsxwriter")
    else:
        table.to_csv(path, index=False, **random_dialect(rng))
    whole, scraps = path.read_bytes(), [b"", b'"', b"\n", b",", b"#", b"\xff", b" ", b"\n\n", b"9"]
    for _ in range(20):
        content = whole
        for at in rng.integers(len(whole), size=rng.integers(1, 5)):
            content = content[:at] + scraps[rng.integers(9)] + content[at + rng.choice([0, 1, 9]) :]
        path.write_bytes(content)
        try:
            with warnings.catch_warnings(action="error"):
                assert table_of(path, classifies=None).rows > 0
        except ValueError as error:
            assert type(error) is ValueError
            assert "\n" not in str(error)
            assert str(error)[0].isupper()


@pytest.mark.parametrize("filler", [" ", '"', '""', '\\"', ",", "9", "9,", "#", "-", "9 "])
def test_a_long_cell_is_not_searched_from_each_of_its_places(tmp_path, table_of, filler):
    """At a cost that grew with its square, this would take hours."""
    (tmp_path / "t").write_text("x,y\n" + "1.5,a\n2,b\n" * 20 + "1" + filler * 500_000 + "x,a\n3,b")
    with pytest.raises(ValueError, match=r"Line 42|limit"):
        table_of(tmp_path / "t")
