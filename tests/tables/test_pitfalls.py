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
        assert len(clean.predict(path)) == 20


def test_totals_below_many_chunks(path, chunks_of, examples_of):
    chunks_of(100)
    path.write_text(TABLE + "Total,190,380,10\n")
    assert examples_of(path).rows == 20


@pytest.mark.parametrize("label", ["Subtotal", "{} Total"])
def test_subtotals_are_left_out_if_they_add_up(path, examples_of, label):
    groups = {"north": [3, 5, 9], "east": [4], "south": [7, 2]}
    lines = ["region,sold,cost"]
    for name, sold in groups.items():
        lines += [f"{name},{n},{n}.5" for n in sold]
        lines += [f"{label.format(name)},{sum(sold)},{sum(sold) + len(sold) / 2}", ",,"]
    table = "\n".join([*lines, "Grand Total,30,33\n"])
    path.write_text(table)
    found = examples_of(path, classifies=False)
    assert found.batch.numbers[:, 0].tolist() == [3, 5, 9, 4, 7, 2]
    assert found.notes == ["Left out 4 rows of totals (Line 5; Line 8; Line 12; Line 14)."]
    path.write_text(table.replace(",17,", ",16,"))
    found = examples_of(path, classifies=False)
    assert found.batch.numbers[:, 0].tolist() == [3, 5, 9, 16, 4, 7, 2]


def sales(style="{:.2f}".format, separator=",", size=30):
    """Return 8 groups of rows, with subtotals at two levels, and the first number of each row."""
    values = np.random.default_rng(0).uniform(100, 900, (4, 2, size, 2))
    rows = []
    for region, shops in zip("ABCD", values, strict=True):
        for shop in shops:
            rows += [*((region, row) for row in shop), ("Subtotal", shop.sum(axis=0))]
        rows.append((f"Total for {region}", shops.sum(axis=(0, 1))))
    rows.append(("Grand total", values.sum(axis=(0, 1, 2))))
    lines = [separator.join([label, *map(style, row)]) for label, row in rows]
    return [separator.join(["region", "sold", "cost"]), *lines], values[..., 0].ravel()


@pytest.mark.parametrize(
    ("style", "separator", "chunk"),
    [
        ("{:.2f}".format, ",", 400),
        ('"${:,.2f}"'.format, ",", 10**6),
        (lambda number: f"{number:,.2f}".translate(str.maketrans(",.", ".,")), ";", 1500),
    ],
)
def test_subtotals_in_any_style_and_at_any_size(
    path, examples_of, chunks_of, style, separator, chunk
):
    chunks_of(chunk)
    lines, sold = sales(style, separator)
    path.write_text("\n".join(lines))
    found = examples_of(path, classifies=False)
    assert found.batch.numbers[:, 0] == pytest.approx(sold, abs=0.01)
    [note] = found.notes
    assert note.startswith("Left out 13 rows of totals")


def test_a_real_row_among_subtotals_stays(path, examples_of):
    lines = ["item,sold,cost", "a,1,2", "Total Care,4,3", "b,2,2", "Subtotal,7,7"]
    path.write_text("\n".join([*lines, "c,3,1", "d,1,1", "Subtotal,4,2"]))
    assert examples_of(path, classifies=False).batch.numbers[:, 0].tolist() == [1, 4, 2, 3, 1]


@pytest.mark.parametrize("foot", ["Total,25,3,1", "Average,3,30,1"])
def test_a_last_row_that_does_not_add_up_is_kept_with_a_note(path, examples_of, foot):
    path.write_text(TABLE + foot)
    found = examples_of(path)
    assert found.rows == 21
    assert found.notes[0].startswith("Kept 1 row that may hold totals")


@pytest.mark.parametrize(("label", "chunk"), [("Total", 600), ("Total", 10**6), ("Mean", 10**6)])
def test_small_counts_that_add_up_by_chance_stay(path, examples_of, chunks_of, label, chunk):
    chunks_of(chunk)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.poisson(1, (120, 3)), columns=[*"abc"])
        frame.insert(0, "damage", rng.choice([label, "some", "slight"], len(frame)))
        frame.to_csv(path, index=False)
        assert examples_of(path, target="damage").rows == len(frame)


def test_one_row_of_flags_that_adds_up_by_chance_stays(path, examples_of):
    path.write_text("item,a,b\nx,1,0\ny,0,1\nTotal Care,1,1\nx,1,0\n")
    assert examples_of(path).rows == 4


def test_a_category_may_be_called_total(path):
    path.write_text(TABLE.replace("s1", "Total"))
    model = TableModel().fit(path)
    assert model.report_.rows == 20
    path.write_text(TABLE.replace("s1", "s2") + "Total,5,10,1\n")
    assert len(model.predict(path)) == 21


def test_stray_spellings_are_merged_or_pointed_out(path, examples_of):
    names = ["Adelie"] * 3 + ["Adelie.", "Ａｄｅｌｉｅ", "Adélie", "C", "C++"]
    path.write_text("x,y\n" + "".join(f"{n},{i % 2}\n" for i, n in enumerate(names)), "utf-8")
    examples = examples_of(path)
    assert examples.categories[0][1] == ("Adelie", "Adélie", "C", "C++")
    assert "'Adelie.' as 'Adelie', 'Ａｄｅｌｉｅ' as 'Adelie'" in examples.notes[0]
    assert examples.notes[1].endswith("kept apart: 'Adelie', 'Adélie'.")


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
    assert note.startswith("The table has 99 copies of other rows")
    assert not TableModel(model="linear").fit(frame.round()).report_.notes


def test_a_header_repeated_among_categories(path, examples_of):
    path.write_text(("colour,size,label\n" + "red,1,p\nblue,2,q\n" * 3) * 4)
    assert "header is repeated" in examples_of(path).notes[0]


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


def test_a_bare_number_among_percentages_is_pointed_out(examples_of, tmp_path):
    path = tmp_path / "rates.csv"
    path.write_text("rate,label\n10%,a\n0,b\n25%,a\nNA,b\n")
    assert examples_of(path).batch.numbers[:3, 0].tolist() == [0.1, 0, 0.25]
    path.write_text("rate,label\n10%,a\n30,b\n25%,a\n")
    with pytest.raises(ValueError, match=r"Line 3, column 'rate': '30' has no % sign"):
        examples_of(path)
