"""A sheet gives the model that its CSV file does, or a message that names the cause."""

import gzip
import io
import zipfile
from dataclasses import replace
from datetime import date, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from rosenblatt.tables import TableModel

ROWS = [["x", "code", "y"], *([i + 0.125, f"c{i % 3}", "ab"[i % 2]] for i in range(12))]


@pytest.fixture
def book(tmp_path):
    def book(cells=(), *, corner=(0, 0), **sheets):
        with xlsxwriter.Workbook(tmp_path / "book") as file:
            for name, rows in (sheets or {"Data": ROWS}).items():
                sheet = file.add_worksheet(name)
                for i, row in enumerate(rows):
                    sheet.write_row(corner[0] + i, corner[1], row)
            for place, value in dict(cells).items():
                if str(value).startswith("#"):
                    sheet.write_formula(place, "=1/0", None, value)
                else:
                    sheet.write(place, value)
        return tmp_path / "book"

    return book


@pytest.mark.parametrize("target", ["label", "amount"])
def test_every_format_gives_the_same_model(tmp_path, monkeypatch, target):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "tiny": rng.integers(1, 10**6, 60) / 1e13,
            "count": rng.integers(0, 5000, 60),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 999, 60), "h"),
            "colour": rng.choice(["red", "blue", None], 60),
            "amount": np.where(np.arange(60) == 7, np.nan, rng.normal(size=60).round(12)),
            "label": rng.choice(["yes", "no"], 60),
        }
    )
    text = frame.to_csv(index=False).encode()
    (tmp_path / "csv").write_bytes(text)
    (tmp_path / "gz").write_bytes(gzip.compress(text))
    frame.to_parquet(tmp_path / "parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False, engine="xlsxwriter")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    files = [tmp_path / name for name in ("csv", "gz", "parquet", "t.xlsx")]
    model = TableModel(target, "averaged" if target == "label" else "linear")
    sources = [*files, "-", frame, pl.from_pandas(frame)]
    first, *others = (replace(model.fit(source).report_, format="") for source in sources)
    assert others == [first] * 6
    assert model.predict(files[3]).tolist() == model.predict(files[0]).tolist()


def test_a_title_and_margins_are_passed_over(book, table_of):
    found = table_of(book({"B2": "Survey, 2024"}, corner=(3, 1)))
    assert found.schema.names == ("x", "code", "y")
    assert found.cells["x"] == [row[0] for row in ROWS[1:]]
    with pytest.raises(ValueError, match="Row 9, column 'x': '12 kg'"):
        table_of(book({"B9": "12 kg"}, corner=(3, 1)))


def test_numbers_have_no_decimal_mark_to_doubt(book, table_of):
    assert table_of(book(), decimal=",").cells["x"][1] == 1.125


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#VALUE!", "#NUM!"])
def test_a_failed_formula_is_no_gap(book, table_of, error):
    with pytest.raises(ValueError, match=f"Row 7, column 'x': '{error}'"):
        table_of(book({"B7": error}, corner=(2, 1)))


def test_a_failed_formula_among_categories_is_pointed_out(book, table_of):
    assert "read as values: '#REF!'" in table_of(book({"B3": "#REF!"})).notes[0]


def test_not_available_is_a_gap(book, table_of):
    assert np.isnan(table_of(book({"A3": "#N/A"})).cells["x"][1])


def test_the_sheet_is_chosen_only_when_that_is_clear(book, table_of):
    assert table_of(book(Empty=[], Data=ROWS)).rows == 12
    path = book(Old=ROWS[:7], New=ROWS)
    with pytest.raises(ValueError, match=r"'Old', 'New'.*--sheet"):
        table_of(path)
    assert [table_of(path, sheet=sheet).rows for sheet in ("new", 1)] == [12, 6]
    with pytest.raises(ValueError, match="no sheet 'Newer'"):
        table_of(path, sheet="Newer")


def test_limits_and_damage(book, table_of):
    with pytest.raises(ValueError, match="row 1,048,576 and column 16,384"):
        table_of(book({"XFD1048576": 1}))
    with pytest.raises(ValueError, match="empty"):
        table_of(book(Data=[]))
    path = book()
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="damaged"):
        table_of(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("table.csv", "x,y")
    with pytest.raises(ValueError, match="no xlsx workbook"):
        table_of(path)


def test_a_workbook_that_unpacks_to_too_much_is_refused(book, table_of):
    path = book()
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as sheet,
    ):
        for _ in range(501):
            sheet.write(b" " * 1_000_000)
    with pytest.raises(ValueError, match="limit of 500,000,000 bytes"):
        table_of(path)


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_time_of_day_is_no_date(tmp_path, table_of, date_1904):
    with xlsxwriter.Workbook(tmp_path / "book", {"date_1904": date_1904}) as file:
        sheet = file.add_worksheet()
        sheet.write_row(0, 0, ["start", "founded", "y"])
        for i in range(1, 13):
            sheet.write(i, 0, time(9 + i % 2, 30), file.add_format({"num_format": "hh:mm"}))
            sheet.write(i, 1, date(1904 + i, 1, 1), file.add_format({"num_format": "yyyy-mm-dd"}))
            sheet.write(i, 2, "ab"[i % 2])
    found = table_of(tmp_path / "book")
    assert found.cells["start"][:2] == [37_800, 34_200]
    assert found.cells["founded"][0] == (date(1905, 1, 1) - date(1970, 1, 1)).days
