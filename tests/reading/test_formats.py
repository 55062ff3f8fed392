"""A column's format is settled once, and one cell never changes the meaning of another."""

import shlex
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.cli import main
from rosenblatt.reading import Kind, ReadOptions, Rows, read_new_rows


@pytest.fixture
def column(tmp_path):
    def column(cells, name="t"):
        rows = (f'"{cell}",{"ab"[i % 2]}\n' for i, cell in enumerate(cells))
        (tmp_path / name).write_text("x,y\n" + "".join(rows), "utf-8")
        return tmp_path / name

    return column


@pytest.fixture
def asked(column, table_of):
    def asked(trained, cells, **options):
        schema = table_of(column(trained)).schema
        parts = read_new_rows(column(cells), ReadOptions(**options), schema, list)
        return Rows.joined([part.rows for part in parts]).numbers[:, 0].tolist()

    return asked


NUMBERS = {
    "3.2211D+01": 32.211, "(14.00)": -14, "($1,400.50)": -1400.5, "R$ 12.33": 12.33,
    "−1 234,5": -1234.5, "12,34,567.5": 1234567.5, "1'000": 1000, "0,125": 0.125, "12.5 €": 12.5,
    "USD 7": 7, "-$5": -5, "$-5": -5, "1.1%": 0.011, ".5": 0.5, " +2e3 ": 2000, "06:15": 22_500,
    "3:00 PM": 54_000, "12:30 am": 1800, "26:00:01.5": 93_601.5, "1:59.25": 119.25,
    "-1 days +23:00:00": -3600, "423.78-": -423.78, "1,423.78 DR": -1423.78,
}  # fmt: skip


@pytest.mark.parametrize("cell", NUMBERS)
def test_numbers(column, table_of, cell):
    np.testing.assert_equal(
        table_of(column([cell, "..", cell])).cells["x"][:2], [NUMBERS[cell], np.nan]
    )


DATES = [
    "2024-02-13 3:00 PM", "2024-02-13T16:00+0100", "2024-02-13T10:00:00.000-05:00",
    "13Feb2024:15:00:00", "2024/2/13 15:00", "13.02.2024, 15:00", "2/13/24 15:00",
    "Tue, 13 Feb 2024 15:00:00 GMT", "February 13th, 2024 at 3:00pm", "13-FEB-24 15:00",
    "Tue Feb 13 10:00:00 EST 2024", "20240213T150000Z", "13.02.2024 15.00",
    "13. Februar 2024 15:00", "13 de febrero de 2024 15:00", "2024年2月13日 15:00",
]  # fmt: skip


@pytest.mark.parametrize("cell", DATES)
def test_dates(column, table_of, cell):
    days = datetime(2024, 2, 13, 15, tzinfo=UTC).timestamp() / 86_400
    assert (
        table_of(column([cell, cell], "t"), dates="mdy" if "/24" in cell else None).cells["x"]
        == [days] * 2
    )


@pytest.mark.parametrize(
    "layout", ["%d/%m/%Y", "%m-%d-%Y %I:%M:%S %p", "%d %B %Y", "%Y.%m.%d %H:%M"]
)
def test_random_dates_agree_with_pythons(rng, column, table_of, layout):
    moments = (datetime.fromtimestamp(n, UTC) for n in rng.integers(0, 4 * 10**9, 300).tolist())
    cells = [moment.strftime(layout) for moment in moments]
    read = (datetime.strptime(cell, layout).replace(tzinfo=UTC) for cell in cells)
    assert table_of(column(cells)).cells["x"] == [one.timestamp() / 86_400 for one in read]


@pytest.mark.parametrize(
    ("trained", "cells", "message"),
    [
        (["1,234.50", "7"], ["1,234", "2,500", "4,50"], "^Line 4, .*'4,50'.*--decimal"),
        (["1,234.50", "7"], ["1,234.50", "4,50"], "^Line 3, .*'4,50'.*--decimal"),
        (["1", "7"], ["1.125", "4,5"], "^Line 3, .*--decimal"),
        (["13/02/2024"] * 2, ["01/02/2024", "05/13/2024"], "^Line 3, .*--dates"),
        (["2024-02-13"] * 2, ["01/02/2024", "13/05/2024"], "^Line 2, .*--dates"),
        (["45%", "3%"], ["45"], "^Line 2, .*no % sign"),
        (["45", "3"], ["45%"], "^Line 2, .*in %"),
        (["$45", "3"], ["¥45"], "^Line 2, .*in ¥"),
        (["06:15", "7:00"], ["6.25"], "^Line 2, .*a time"),
    ],
)
def test_a_new_cell_that_conflicts_is_refused(asked, trained, cells, message):
    with pytest.raises(ValueError, match=message):
        asked(trained, cells)


def test_new_cells_with_one_reading_are_taken(asked):
    assert asked(["1,234.50", "7"], ["1,234", "2,500"]) == [1234, 2500]
    assert asked(["$1.5", "$7"], ["4,5", "2"]) == [4.5, 2]
    assert asked(["13/01/1970"] * 2, ["02/01/1970", "1970-01-03"]) == [1, 2]
    assert asked(["13/01/1970"] * 2, ["01/02/1970", "01/13/1970"], dates="mdy") == [1, 12]


def test_two_currencies_in_two_files(column, table_of, chunks_of):
    chunks_of(1000)
    with pytest.raises(ValueError, match=r"yen: Line 2, .*in ¥"):
        table_of([column(["$1"] * 500, "dollars"), column(["¥1"] * 500, "yen")])


READINGS = [f"{n / 7:.2f}" for n in range(1, 61)]


@pytest.mark.parametrize(
    ("cells", "advice", "first"),
    [
        (["15/06/40", "15/06/99", "15/06/04"], "--last-year 2030", -10_792),
        (["24-01-15", "24-02-20"], "--dates ymd", 19_737),
        (["24/01/15", "24/02/20"], "--dates ymd", 19_737),
        (["01/02/1970", "01/03/1970"], "--dates mdy", 1),
        (["1,234", "2,345"], "--decimal ,", 1.234),
        ([*READINGS, *["<0.1", "ND"] * 5], "--missing '<0.1' --missing ND", 0.14),
        ([*READINGS, *[f"<0.{n}" for n in range(9)]], "--missing '<0.0' --missing '<0.1'", None),
        ([*READINGS, "12 kg"], "--kind x=category", None),
    ],
)
def test_the_advice_of_a_message_works(column, capsys, tmp_path, cells, advice, first):
    def status(*words):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, words)))
        return stop.value.code

    path, saved = column(cells * 2), tmp_path / "model"
    assert status("fit", path) == 1
    message = capsys.readouterr().err
    assert advice in message
    if "--missing" in advice:
        advice = message[message.index("--missing") : message.index(". If the")]
    assert status("fit", path, "--out", saved, *shlex.split(advice)) == 0
    if first is not None:  # The model remembers the answer.
        [new] = read_new_rows(path, ReadOptions(), rosenblatt.load(saved).schema_, list)
        assert new.rows.numbers[0, 0] == first


def test_times_of_two_and_three_parts(column, table_of):
    with pytest.raises(ValueError, match="'59:30' could be minutes or hours"):
        table_of(column(["59:30", "1:02:03"]))


@pytest.mark.parametrize("code", [-99999, -99, -999.9])
def test_a_negative_run_of_nines_is_missing(rng, chunks_of, code):
    chunks_of(200)
    table = pd.DataFrame({"x": rng.uniform(1, 9, 60)}).assign(y=lambda rows: 2 * rows.x)
    table.loc[[5, 30, 59], "x"] = code
    model = rosenblatt.TableModel(model="linear").fit(table)
    assert model.report_.formula == "2*x"
    assert f"{code} lies far outside" in model.report_.notes[0]
    with pytest.warns(UserWarning, match="In 3 rows, 'x' is missing"):
        assert model.predict(table) == pytest.approx(model.formula_(table))
    assert (
        not rosenblatt.TableModel(model="linear", kinds={"x": "number"})
        .fit(table)
        .schema_.inputs[0]
        .codes
    )


def test_nines_within_reach_are_numbers(column, table_of):
    assert table_of(column([0, 41_310, 99_999, 99_999])).cells["x"][-1] == 99_999
    assert table_of(column([-500, 5, 3, -999])).cells["x"][-1] == -999


def test_a_mark_that_is_a_number_is_found_in_any_spelling(column, table_of):
    frame = pd.DataFrame({"x": [-1.0, 2, 3], "y": [*"aba"]})
    for source in frame, column(["-1.00", 2, 3]):
        np.testing.assert_equal(table_of(source, missing="-1").cells["x"], [np.nan, 2, 3])


def test_na_among_codes_is_a_value(tmp_path, table_of):
    (tmp_path / "t").write_text("x,y\n1,NA\n2,EU\n3,AS\n4,\n")
    assert table_of(tmp_path / "t").schema.classes == ("AS", "EU", "NA")
    assert table_of(tmp_path / "t", missing=["NA"]).schema.classes == ("AS", "EU")


def test_codes_keep_their_zeros(column, table_of):
    found = table_of(column(["1.1", "1.10", "2", "2.0"]), kinds={"x": "category"})
    assert found.values["x"] == ("1.1", "1.10", "2")


def test_a_script_without_spaces_is_read_by_pairs(column):
    letters = np.random.default_rng(0).integers(0x4E00, 0x4E40, (40, 12)).tolist()
    cells = [
        "".join(map(chr, row)) + ["免费", "开会"][i % 2] + "。" for i, row in enumerate(letters)
    ]
    model = rosenblatt.TableModel().fit(column(cells))
    assert model.schema_.inputs[0].kind is Kind.TEXT
    assert {weight.value for weight in model.report_.weights[:2]} == {"免费", "开会"}


def test_another_separator_casts_doubt_on_the_decimal_mark(tmp_path, column, table_of):
    (tmp_path / "german").write_text("x;y\n1,5;a\n7;b\n")
    schema = table_of(tmp_path / "german").schema
    with pytest.raises(ValueError, match=r"^Line 2, .*--decimal"):
        read_new_rows(column(["1.125"]), ReadOptions(), schema, list)
