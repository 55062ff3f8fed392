"""What would mislead in silence is mended or pointed out."""

import numpy as np
import pandas as pd
import pytest

from rosenblatt.tables import TableModel

TABLE = "shop,sold,cost,y\n" + "".join(f"s{i % 3},{i},{2 * i},{i % 2}\n" for i in range(20))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    "foot",
    [
        "Total,190,380,10",
        "TOTAL:,,380,\n,,,",
        ",190,380,10",
        "Insgesamt,190,380,10",
        ",Total,380,10",
        "Sum,190,380,10\nAverage,9.5,19,0.5",
    ],
)
def test_totals_are_left_out_and_reported(path, foot):
    path.write_text(TABLE)
    clean = TableModel().fit(path)
    path.write_text(f"{TABLE}{foot}\n")
    report = TableModel().fit(path).report_
    assert (report.rows, report.rows_without_target) == (20, 0)
    assert report.weights == clean.report_.weights
    assert "of totals (Line 22" in report.notes[0]
    with pytest.warns(UserWarning, match="of totals"):
        assert len(clean.predict(path)) == 21 + foot.count("Average")


def test_a_category_may_be_called_total(path):
    path.write_text(TABLE.replace("s1", "Total"))
    model = TableModel().fit(path)
    assert model.report_.rows == 20
    path.write_text(TABLE.replace("s1", "s2") + "Total,5,10,1\n")
    assert len(model.predict(path)) == 21


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_column_that_gives_the_classes_away(chunks_of, on_disk):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(2, size=3000))
    honest = {
        "noisy": y + rng.normal(0, 0.5, len(y)),
        "flag": rng.integers(2, size=len(y)),
        "code": [f"c{i}" for i in rng.integers(2500, size=len(y))],
    }
    leaks = {"refund": y * rng.uniform(5, 9, len(y)), "outcome": np.where(y, "left", "stayed")}
    if on_disk:
        chunks_of(60_000, on_disk=True)
    assert not TableModel().fit(pd.DataFrame(honest | {"y": y})).report_.notes
    note = TableModel().fit(pd.DataFrame(honest | leaks | {"y": y})).report_.notes[0]
    assert note.startswith("Each of 'refund', 'outcome' gives the target away")


def test_the_target_in_other_units():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["x", "celsius"])
    frame["fahrenheit"] = 1.8 * frame.celsius + 32
    [note] = TableModel(model="linear").fit(frame).report_.notes
    assert note.startswith("'celsius' gives the target away")


def test_copied_rows_are_pointed_out_unless_chance_explains_them():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 3)), columns=[*"aby"])
    [note] = TableModel(model="linear").fit(pd.concat([frame, frame[:99]])).report_.notes
    assert note.endswith("held out together. That joins 99 rows to others.")
    assert not TableModel(model="linear").fit(frame.round()).report_.notes


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x;y\n1,5;3\n2,5;5\n3,5;7\n", "id,x\n1,1.234\n"),
        ('x,y\n1.5,3\n"1,002.5",2005\n3.5,7\n', "id;x\n1;1,234\n"),
    ],
)
def test_a_models_decimal_mark_is_not_forced_on_a_file_in_the_other_convention(path, old, new):
    path.write_text(old)
    model = TableModel(model="linear").fit(path)
    path.write_text(new)
    with pytest.raises(ValueError, match="--decimal"):
        model.predict(path)


def test_one_column_to_ignore_may_be_given_by_its_number(path):
    path.write_text(TABLE)
    assert TableModel(ignore=2).fit(path).report_.columns[1].left_out == "ignored"


def test_classes_too_rare_to_score(path):
    path.write_text(TABLE + "s0,3,4,2\n")
    assert "too rare to score: '2'" in TableModel().fit(path).report_.notes[0]
