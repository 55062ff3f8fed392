"""Rows of totals, repeated headers and stray spellings are mended or pointed out."""

import numpy as np
import pandas as pd
import pytest

TABLE = "shop,sold,cost,y\n" + "".join(f"s{i % 3},{i},{2 * i},{i % 2}\n" for i in range(20))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.csv"


def test_totals_below_many_chunks(path, chunks_of, table_of):
    chunks_of(100)
    path.write_text(TABLE + "Total,190,380,10\n")
    assert table_of(path).rows == 20


@pytest.mark.parametrize("label", ["Subtotal", "{} Total"])
def test_subtotals_are_left_out_if_they_add_up(path, table_of, label):
    groups = {"north": [3, 5, 9], "east": [4], "south": [7, 2]}
    lines = ["region,sold,cost"]
    for name, sold in groups.items():
        lines += [f"{name},{n},{n}.5" for n in sold]
        lines += [f"{label.format(name)},{sum(sold)},{sum(sold) + len(sold) / 2}", ",,"]
    table = "\n".join([*lines, "Grand Total,30,33\n"])
    path.write_text(table)
    found = table_of(path, classifies=False)
    assert found.cells["sold"] == [3, 5, 9, 4, 7, 2]
    assert found.notes == ("Left out 4 rows of totals (Line 5; Line 8; Line 12; Line 14).",)
    path.write_text(table.replace(",17,18.5", ",16,18"))
    with pytest.raises(ValueError, match="Line 5 is labelled as a total"):
        table_of(path, classifies=False)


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
def test_subtotals_in_any_style_and_at_any_size(path, table_of, chunks_of, style, separator, chunk):
    chunks_of(chunk)
    lines, sold = sales(style, separator)
    path.write_text("\n".join(lines))
    found = table_of(path, classifies=False)
    assert found.cells["sold"] == pytest.approx(sold, abs=0.01)
    [note] = found.notes
    assert note.startswith("Left out 13 rows of totals")


@pytest.mark.parametrize("foot", ["Total,25,3,1", "Median,3,30,1"])
def test_a_last_row_that_does_not_add_up_is_asked_about(path, table_of, foot):
    path.write_text(TABLE + foot)
    with pytest.raises(ValueError, match=r"Line 22 .*--totals drop.*--totals keep"):
        table_of(path)
    assert [table_of(path, totals=what).rows for what in ("drop", "keep")] == [20, 21]


@pytest.mark.parametrize("foot", ["Average,9.5,19,0.5", ",190,380,10", "All,190,380,10"])
def test_means_and_sums_with_any_label(path, table_of, foot):
    path.write_text(TABLE + foot)
    assert table_of(path).notes == ("Left out 1 row of totals (Line 22).",)


def test_a_label_may_stand_among_numbers(path, table_of):
    path.write_text("year,sold\n2021,3\n2022,4.5\n2023,8\nTotal,15.5\n")
    assert table_of(path, classifies=False).cells["year"] == [2021, 2022, 2023]


@pytest.mark.parametrize(("label", "chunk"), [("Total", 600), ("Total", 10**6), ("Mean", 10**6)])
def test_small_counts_that_add_up_by_chance_stay(path, table_of, chunks_of, label, chunk):
    chunks_of(chunk)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.poisson(1, (120, 3)), columns=[*"abc"])
        frame.insert(0, "damage", rng.choice([label, "some", "slight"], len(frame)))
        frame.to_csv(path, index=False)
        assert table_of(path, target="damage").rows == len(frame)


def test_one_row_of_flags_that_adds_up_by_chance_stays(path, table_of):
    path.write_text("item,a,b\nx,1,0\ny,0,1\nTotal Care,1,1\nx,1,0\n")
    assert table_of(path).rows == 4


def test_stray_spellings_are_merged_or_pointed_out(path, table_of):
    names = ["Adelie"] * 3 + ["Adelie.", "Ａｄｅｌｉｅ", "Adélie", "C", "C++"]
    path.write_text("x,y\n" + "".join(f"{n},{i % 2}\n" for i, n in enumerate(names)), "utf-8")
    found = table_of(path)
    assert found.values["x"] == ("Adelie", "Adélie", "C", "C++")
    assert "'Adelie.' as 'Adelie', 'Ａｄｅｌｉｅ' as 'Adelie'" in found.notes[0]
    assert found.notes[1].endswith("kept apart: 'Adelie', 'Adélie'.")


def test_a_header_repeated_among_categories(path, table_of):
    path.write_text(("colour,size,label\n" + "red,1,p\nblue,2,q\n" * 3) * 4)
    assert "header is repeated" in table_of(path).notes[0]


def test_a_bare_number_among_percentages_is_pointed_out(table_of, tmp_path):
    path = tmp_path / "rates.csv"
    path.write_text("rate,label\n10%,a\n0,b\n25%,a\nNA,b\n")
    assert table_of(path).cells["rate"][:3] == [0.1, 0, 0.25]
    path.write_text("rate,label\n10%,a\n30,b\n25%,a\n")
    with pytest.raises(ValueError, match=r"Line 3, column 'rate': '30' has no % sign"):
        table_of(path)
