"""A typed value stays typed: in frames, Parquet files and workbooks."""

import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from rosenblatt import TableModel

Y = ["a", "b", "a", "b"]


def workbook(path, rows, formats=(), merged=()):
    with xlsxwriter.Workbook(path) as file:
        sheet = file.add_worksheet()
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                shown = dict(formats).get(j)
                sheet.write(i, j, cell, shown and file.add_format({"num_format": shown}))
        for place, value in dict(merged).items():
            sheet.merge_range(place, value)
    return path


@pytest.mark.parametrize(("odd", "value"), [("1,5", 1.5), ("-", np.nan)])
def test_a_text_cell_leaves_a_sheets_numbers_alone(tmp_path, table_of, odd, value):
    path = workbook(tmp_path / "t", [("x", "y"), *zip([1.125, 2.375, odd, 1e-12], Y, strict=True)])
    np.testing.assert_equal(table_of(path).cells["x"], [1.125, 2.375, value, 1e-12])


def test_typed_files_beside_text_files(tmp_path, table_of):
    pd.DataFrame({"x": [1.125, 2.375], "y": Y[:2]}).to_parquet(tmp_path / "a")
    pd.DataFrame({"x": [7], "y": Y[:1]}).to_parquet(tmp_path / "b")
    (tmp_path / "c").write_text("x;y\n1,5;a\n2.500;b\n")
    assert table_of(tmp_path).cells["x"] == [1.125, 2.375, 7, 1.5, 2500]


def test_each_object_keeps_its_own_type(table_of):
    cells = [*range(3000), 2.6, Decimal("1.125"), "7", None, 10**30, np.float32(0.5)]
    frame = pd.DataFrame({"x": pd.Series(cells, dtype=object), "y": ["a", "b"] * 1503})
    found = table_of(frame, kinds={"x": "number"})
    np.testing.assert_equal(found.cells["x"][-7:], [2999, 2.6, 1.125, 7, np.nan, 1e30, 0.5])
    days = pd.Series([date(1970, 1, 2), datetime(1970, 1, 2, 12), "1970-01-03", pd.NaT])
    np.testing.assert_equal(
        table_of(pd.DataFrame({"x": days, "y": Y})).cells["x"], [1, 1.5, 2, np.nan]
    )


def test_the_exact_name_wins(tmp_path, rng):
    table = pd.DataFrame(rng.uniform(1, 2, (30, 3)), columns=["M", "r", "m"])
    table.assign(F=3 * table.m).to_parquet(tmp_path / "t")
    model = TableModel(model="linear", ignore=["M", "r"]).fit(tmp_path / "t")
    assert model.predict(table) == pytest.approx(3 * table.m)
    with pytest.raises(ValueError, match="needs: 'm'"):
        model.predict(table[["M", "r"]])


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_and_times_are_seconds(tmp_path, table_of, unit):
    seconds = [90, 3600, 86_400, 200_000]
    frame = pd.DataFrame({"x": pd.to_timedelta(seconds, "s").as_unit(unit), "y": Y})
    frame.insert(0, "clock", [time(6, 15)] * 4)
    frame.to_parquet(tmp_path / "parquet")
    frame.to_csv(tmp_path / "csv", index=False)
    rows = [(time(6, 15), timedelta(0, n), y) for n, y in zip(seconds, Y, strict=True)]
    sheet = workbook(tmp_path / "sheet", [frame.columns, *rows], {0: "hh:mm", 1: "[h]:mm:ss"})
    for source in frame, pl.from_pandas(frame), tmp_path / "parquet", tmp_path / "csv", sheet:
        cells = table_of(source).cells
        assert (cells["x"], cells["clock"]) == (seconds, [22_500] * 4)


@pytest.mark.parametrize("classifies", [True, False])
def test_nan_is_no_target(tmp_path, table_of, classifies):
    (tmp_path / "t").write_text("x,y\n1,1\n2,-nan\n3,0\n4,1\n")
    for source in tmp_path / "t", pa.table({"x": [1, 2, 3, 4], "y": [1, -np.nan, 0, 1]}):
        assert table_of(source, classifies=classifies).rows_without_target == 1


def test_an_index_is_no_column_and_a_partition_is_one(tmp_path, table_of):
    frame = pd.DataFrame({"site": ["n", "s/w"] * 3, "x": range(6), "y": [*"ababab"]})
    frame[frame.x != 2].to_parquet(tmp_path / "masked")
    assert table_of(tmp_path / "masked").schema.names == ("site", "x", "y")
    frame.to_parquet(tmp_path / "parts", partition_cols=["site"])
    found = table_of(tmp_path / "parts")
    assert (found.schema.target.name, found.cells["site"]) == ("y", ["n"] * 3 + ["s/w"] * 3)
    (tmp_path / "parts" / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta Lake"):
        table_of(tmp_path / "parts")


def test_columns_that_are_not_needed_are_not_read(tmp_path):
    frame = pd.DataFrame({"tags": [[1], [2], [], [3]], "raw": [b"a"] * 4, "x": range(4), "y": Y})
    frame.to_parquet(tmp_path / "t")
    for source in frame, tmp_path / "t":
        with pytest.raises(ValueError, match=r"'tags' holds .*--ignore 1"):
            TableModel().fit(source)
        assert len(TableModel(ignore=[1, "raw"]).fit(source).predict(source)) == 4


def test_intervals_and_factors_are_categories(table_of):
    frame = pd.DataFrame({"age": pd.cut([1, 7, 2, 9], [0, 5, 10]), "gear": [3, 4, 4, 5], "y": Y})
    found = table_of(frame.astype({"gear": "category"}))
    assert found.values == {"age": ("(0, 5]", "(5, 10]"), "gear": ("3", "4", "5")}


def test_a_merged_label_is_in_each_of_its_rows(tmp_path, table_of):
    rows = [("site", "x", "y"), *((None, i, y) for i, y in enumerate(Y))]
    path = workbook(tmp_path / "t", rows, merged={"A2:A4": "north"})
    assert table_of(path).cells["site"] == ["north"] * 3 + [""]


def rewritten(path, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(path.with_name("new"), "w") as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return path.with_name("new")


def test_a_workbooks_parts_may_stand_anywhere(tmp_path, table_of):
    path = workbook(tmp_path / "t", [("x", "y"), *enumerate(Y)])
    moved = rewritten(
        path, lambda name, part: (name.removeprefix("xl/"), part.replace(b"xl/", b""))
    )
    assert table_of(moved).cells == table_of(path).cells


def test_a_failure_that_fastexcel_does_not_know_is_named(tmp_path, table_of):
    with xlsxwriter.Workbook(tmp_path / "t") as file:
        file.add_worksheet().write_formula("A1", "=1/0", None, "#REF!")
    path = rewritten(tmp_path / "t", lambda name, part: (name, part.replace(b"#REF", b"#SPILL")))
    with pytest.raises(ValueError, match="failed with #SPILL!"):
        table_of(path)


def test_repeated_text_is_unpacked_a_piece_at_a_time(tmp_path):
    codes = np.arange(200_000, dtype=np.int32) % 2
    text = pa.DictionaryArray.from_arrays(codes, ["a" * 1000, "b" * 1000])
    pq.write_table(pa.table({"x": text, "y": codes}), tmp_path / "t", store_schema=False)
    held = []
    before = pa.total_allocated_bytes()
    TableModel().fit(tmp_path / "t", progress=lambda _: held.append(pa.total_allocated_bytes()))
    assert max(held) - before < 60_000_000


def test_a_damaged_parquet_footer(tmp_path, table_of):
    pd.DataFrame({"x": range(4), "y": Y}).to_parquet(tmp_path / "t")
    whole = (tmp_path / "t").read_bytes()
    for damaged in whole[:-20], whole[:-300] + bytes(292) + whole[-8:]:
        (tmp_path / "t").write_bytes(damaged)
        with pytest.raises(ValueError, match="Parquet file is damaged"):
            table_of(tmp_path / "t")
