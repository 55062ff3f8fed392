"""Nothing goes on a guess, advice works, and a file's format decides nothing."""

import re
import shlex
import sqlite3
import warnings
from datetime import datetime

import duckdb
import ironcalc
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rosenblatt
from rosenblatt import TableModel, plot
from rosenblatt.reading import ReadOptions, Request, read_new_rows, read_table

TABLES = 40  # For each seed.
UNITS = ["s", "kg", "mV", "°C", "m/s", "mg/L", "counts"]
ADVICE = re.compile(
    r"(?:--missing (?:'[^']*'|\S+?)(?: |(?=\.(?: |$))))+|--kind \w+=\w+|--dates [dmy]{3}"
    r"|--(?:decimal|separator) [.,]|--(?:skip|last-year) \d+|--totals \w+|--(?:no-)?header"
)


def read(source, kinds=None, **options):
    """The schema, and each column's cells by its name."""
    request = Request(kinds=kinds, classifies=False)
    with read_table(source, ReadOptions(**options), request) as data:
        return data.schema, cells_of(data.schema, data.first_part())


def cells_of(schema, rows):
    cells = {one.name: x.tolist() for one, x in zip(schema.numbers, rows.numbers.T, strict=True)}
    for column, codes in zip(schema.categories, rows.codes.T, strict=True):
        cells[column.name] = [column.values[code] for code in codes]
    return cells | {schema.target.name: rows.target.tolist()}


def advice_in(error):
    """Each way out that a message names, as the arguments of `read`."""
    ways = []
    for option, *values in map(shlex.split, ADVICE.findall(str(error))):
        name = option.removeprefix("--").replace("-", "_")
        if name == "missing":
            ways.append({name: values[::2]})
        elif name == "kind":
            ways.append({"kinds": dict([values[0].split("=")])})
        elif name.endswith("header"):
            ways.append({"header": name == "header"})
        else:
            ways.append({name: int(values[0]) if values[0].isdecimal() else values[0]})
    return ways


def readings(path, **options):
    """All that the file can be read as, by following each piece of advice. Each must help."""
    try:
        return [read(path, **options)]
    except ValueError as error:
        ways = advice_in(error)
        assert ways, error
        found = []
        for way in ways:
            more = options | way
            more["kinds"] = options.get("kinds", {}) | way.get("kinds", {})
            more["missing"] = [*options.get("missing", ()), *way.get("missing", ())]
            assert more != options, error
            found += readings(path, **more)
        return found


def column(rng, n):
    """Cells as a file spells them, and what they mean."""

    def among(values, text):
        """The values, with two gaps that are written as the text."""
        is_gap = rng.permutation(n) < 2
        return np.where(is_gap, text, values.astype(str)), np.where(is_gap, np.nan, values)

    def each(values):
        return rng.permutation(np.resize(values, n))

    def plain(values):
        return values.astype(str), values

    def signed(minus, plus):
        values = each([-1, 1]) * rng.uniform(1, 900, n).round(2)
        return [f"{abs(x):.2f}{minus if x < 0 else plus}" for x in values], values

    def dates(layout):
        days = rng.integers(15_000, 20_000, n)
        return pd.to_datetime(days, unit="D").strftime(str(layout)), days

    measured = rng.uniform(1, 20, n).round(2)
    makers = [
        lambda: plain(rng.normal(size=n).round(4)),
        lambda: plain((1 + rng.pareto(0.8, n)).round()),
        lambda: plain(each([9, 19, 49, 99, 999]) * rng.choice([1, -1])),
        lambda: plain(each([0, 10, 500, 9999.99])),
        lambda: plain(each(["Poor", "Average", "Good"])),
        lambda: plain(each(["Partial", "Total"])),
        lambda: among(measured, rng.choice(["-999", "-9999.0", "NA"])),
        lambda: among(measured, rng.choice(["9.9E+37", "-9.9E+37", "32767", "9999", "1e20"])),
        lambda: signed("-", ""),
        lambda: signed(" DR", " CR"),
        lambda: dates(rng.choice(["%Y%m%d", "%Y-%m-%d", "%d/%m/%Y"])),
    ]
    return makers[rng.integers(len(makers))]()


def written(rng):
    """A file's text, and the cells that it holds."""
    n, names = rng.integers(10, 50), [*"abcd"[: rng.integers(1, 5)], "y"]
    y = rng.uniform(1, 9, n).round(2)
    columns = [*(column(rng, n) for _ in names[1:]), (y.astype(str), y)]
    units = [rng.choice(UNITS) if meant.dtype.kind == "f" else "" for _, meant in columns]
    lines = [["Run of the rig"], []] * rng.integers(2)
    lines += [["Readings", *[""] * len(names[1:])]] * rng.integers(2)
    lines += [names, *[units] * rng.integers(3), *zip(*(text for text, _ in columns), strict=True)]
    lines += [[], ["Source: the lab"]] * rng.integers(2)
    separator = str(rng.choice([",", ";", "\t"]))
    text = "".join(separator.join(line) + "\n" for line in lines)
    return text, {name: meant.tolist() for name, (_, meant) in zip(names, columns, strict=True)}


def is_same(cells, meant):
    return pd.DataFrame(cells).astype(object).fillna("").to_dict() == (
        pd.DataFrame(meant).astype(object).fillna("").to_dict()
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def test_a_file_comes_back_as_written_or_after_advice(seed, path):
    rng, asked = np.random.default_rng(seed), 0
    for _ in range(TABLES):
        text, meant = written(rng)
        path.write_text(text, "utf-8")
        found = readings(path)
        asked += len(found) > 1
        schema = next((schema for schema, cells in found if is_same(cells, meant)), None)
        assert schema, text
        [new] = read_new_rows(path, ReadOptions(), schema, list)
        assert is_same(cells_of(schema, new.rows), meant), text
    assert 0 < asked < TABLES * 2 / 3


ROWS = "".join(f"{i}.5,{i % 4}.25\n" for i in range(12))
IN_DOUBT = [
    "x,y\n" + ROWS + "ND,1.5\n<0.1,2.5\n",
    "x,y\n" + ROWS + "9.9E+37,1.5\n",
    "x,y\n" + ROWS + "9.9E+37,1.5\n-9.9E+37,1.5\n9.91E+37,2.5\n",
    "x,y\n" + ROWS + "1.5,-3.4e38\n",
    "x,y\n" + ROWS + "n/d,7.5\n",
    "k,x,y\n" + "".join(f"k{i % 3},{row}\n" for i, row in enumerate(ROWS.split())) + "Total,1,2\n",
    "x,y\n" + "".join(f"{x},{2.5 * x}\n" for x in (1, 2, 3, 4, 5, 15)),
    "Operator,Ann\nx,y\n" + ROWS,
    "5,x,1\n" + "".join(f"{i % 2},{row}\n" for i, row in enumerate(ROWS.split())),
    "300,37, 20,750\n301,25, 21,125\n302,5, 22,375\n",
    "x;y\n1,234;1\n2,345;2\n3,456;4\n",
    "x,y\n01/02/2024,1\n03/04/2024,2\n05/06/2024,4\n",
    "x,y\n15/06/40,1\n15/06/99,2\n15/06/04,4\n",
]


@pytest.mark.parametrize("text", IN_DOUBT, ids=range(len(IN_DOUBT)))
def test_each_piece_of_advice_leads_to_a_table(path, text):
    path.write_text(text)
    assert len(readings(path)) > 1


def test_every_format_gives_the_same_rows_and_kinds(seed, tmp_path):
    rng = np.random.default_rng(seed)
    for _ in range(5):
        n = rng.integers(25, 60)
        days = pd.to_datetime(rng.integers(15_000, 20_000, n), unit="D")
        table = pd.DataFrame(
            {
                "size": np.where(rng.random(n) < 0.1, -999, rng.uniform(1, 9, n).round(4)),
                "count": rng.integers(0, 500, n),
                "rating": rng.choice(["Poor", "Average", "Good", None], n),
                "flag": rng.random(n) < 0.5,
                "packed": days.strftime("%Y%m%d").astype(int),
                "start date": rng.integers(40_000, 46_000, n),
                "moment": days + pd.to_timedelta(rng.integers(0, 4, n) * 250, "ms"),
                "y": rng.normal(size=n).round(6),
            }
        ).iloc[:, [*rng.permutation(7)[:5], 7]]
        table.to_csv(tmp_path / "csv", index=False)
        table.to_parquet(tmp_path / "parquet")
        table.to_excel(tmp_path / "t.xlsx", index=False, engine="xlsxwriter")
        files = [tmp_path / name for name in ("csv", "parquet", "t.xlsx")]
        schema, cells = read(table)
        for source in *files, pl.from_pandas(table), pa.table(table):
            other, own = read(source)
            assert [one.kind for one in other.inputs] == [one.kind for one in schema.inputs]
            if "flag" in own:
                own["flag"] = [cell.lower() for cell in own["flag"]]
            np.testing.assert_equal(own, cells)


def test_declared_codes_are_a_category_in_every_format(tmp_path):
    codes, y = np.arange(20) % 5, np.arange(20.0)
    frame = pd.DataFrame({"code": pd.Categorical(codes), "y": y})
    arrow = pa.table({"code": pa.array(codes).dictionary_encode(), "y": y})
    texts = pl.DataFrame({"code": codes.astype(str), "y": y})
    polars = [texts.cast({"code": kind}) for kind in (pl.Categorical, pl.Enum([*"01234"]))]
    frame.to_parquet(tmp_path / "0")
    pq.write_table(arrow, tmp_path / "1")
    polars[0].write_parquet(tmp_path / "2")
    backed = arrow.to_pandas(types_mapper=pd.ArrowDtype)
    for source in frame, backed, arrow, *polars, *tmp_path.iterdir():
        assert read(source)[1]["code"] == list(map(str, codes))


@pytest.mark.parametrize(("way", "kinds"), [("packed", None), ("serial", {"x": "date"})])
def test_dates_as_numbers_go_through_every_door(way, kinds, tmp_path):
    days = np.arange(18_250, 18_450, 7)
    dates = pd.to_datetime(days, unit="D")
    x = dates.strftime("%Y%m%d").astype(int) if way == "packed" else days + 25_569
    table = pd.DataFrame({"x": x, "y": 3.0 * (days - 18_000)})
    model = TableModel(model="linear", kinds=kinds).fit(table)
    program, expected = {}, pytest.approx(table.y.tolist())
    exec(rosenblatt.export(model, "python"), program)
    assert model.predict(table) == expected
    assert model.predict(table.assign(x=dates)) == expected
    assert [program["predict"]({"x": cell}) for cell in x.tolist()] == expected
    with sqlite3.connect(":memory:") as lite, duckdb.connect() as duck:
        table.to_sql("t", lite)
        duck.register("t", table)
        for dialect, database in ("sqlite", lite), ("duckdb", duck):
            query = rosenblatt.export(model, "sql", table="t", dialect=dialect)
            assert [row[-1] for row in database.execute(query).fetchall()] == expected
    lite.close()
    rosenblatt.export(model, "excel", tmp_path / "t.xlsx")
    book = ironcalc.load_from_xlsx(str(tmp_path / "t.xlsx"), "en", "UTC", "en")
    book.update_cell_with_number(0, 2, 1, int(x[3]))
    for cell in openpyxl.load_workbook(tmp_path / "t.xlsx").active[2][1:]:
        book.update_cell_with_formula(0, 2, cell.column, cell.value)  # Only then with arrays.
    book.evaluate()
    assert book.get_cell_value(0, 2, 2) == pytest.approx(table.y[3])


@pytest.mark.parametrize("first", [20200101, 43831])
def test_dates_as_numbers_in_postgres(first, postgres):
    table = pd.DataFrame({"x": first + np.arange(20), "y": 1.5 * np.arange(20)})
    model = TableModel(model="linear", kinds={"x": "date"}).fit(table)
    postgres.load({"x": "integer"}, table[["x"]].to_csv(index=False).encode())
    answers = postgres.answers(rosenblatt.export(model, "sql", dialect="postgres"))
    assert [row[-1] for row in answers] == pytest.approx(table.y.tolist(), abs=1e-6)


def test_numbers_that_are_not_all_days_stay_numbers():
    table = pd.DataFrame({"x": [20200101, 20200230, 20200301], "date": [3, 4, 45_000]})
    schema, _ = read(table.assign(pay=[43_000, 44_000, 45_000], y=[1.5, 2, 3]))
    assert [column.kind for column in schema.inputs] == ["number"] * 3


def test_units_are_kept_for_pictures_and_checked(path):
    rows = "".join(f"{t},{4.9 * t + t % 2 / 10}\n" for t in range(1, 13))
    path.write_text("time,speed\n[s],(m/s)\nSmp,Avg\n" + rows)
    model = TableModel(model="linear").fit(path)
    rosenblatt.save(model, path.with_name("model"))
    assert rosenblatt.load(path.with_name("model")).schema_.target.measured_in == "m/s"
    ax = plot.curve(model)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("time (s)", "speed (m/s)")
    for text in "time\ns\n2\n", "time\n2\n":
        path.write_text(text)
        assert len(model.predict(path)) == 1
    path.write_text("time\nms\n2\n")
    with pytest.raises(ValueError, match="'time' is in 'ms', where the model has 's'"):
        model.predict(path)


@pytest.mark.parametrize(
    ("top", "unit"),
    [
        ("Logger 7,2\na,b,c,y\nTS,RN,Volts,Deg C\n,,Min,Avg\n", "Deg C"),
        ("a,b,c,y\nNTU,NTU,NTU,NTU\n", "NTU"),
        ("a,b,c,y\n\ns,m,m,kg\n\n", "kg"),
        ("a,b,c,y\ns,1,-,[kN]\n", "kN"),
        ("a,b,c,y\ns,m\n", ""),
        ("In,In,In,Out\na,b,c,y\n,,,mm\n", "mm"),
    ],
)
def test_units_as_instruments_write_them(path, top, unit):
    path.write_text(top + "".join(f"{i},{i}.5,{i % 3},{i}.25\n" for i in range(9)))
    schema, cells = read(path)
    assert (schema.names, schema.target.measured_in) == ((*"abcy",), unit)
    [new] = read_new_rows(path, ReadOptions(), schema, list)
    assert cells["a"] == new.rows.numbers[:, 0].tolist() == list(range(9))


def test_a_new_row_of_failed_readings_is_no_row_of_units(path):
    schema, _ = read(pd.DataFrame({"a": [1, 2, 4], "b": [3, 1, 2], "y": [1.5, 2, 3]}))
    path.write_text("a,b\nERR,OVER\n1,2\n3,4\n")
    with pytest.raises(ValueError, match="units or a row") as stop:
        read_new_rows(path, ReadOptions(), schema, list)
    [options] = advice_in(stop.value)
    [new] = read_new_rows(path, ReadOptions(**options), schema, list)
    assert len(new.rows) == 3


def test_a_band_tells_repeated_names_apart(path):
    rows = "".join(f"{i},{i}.5,{i % 3},{i % 5},{i}.25\n" for i in range(9))
    path.write_text(",Left,,Right,\nt,mean,sd,mean,sd\ns,V,V,V,V\n" + rows)
    schema, cells = read(path)
    assert schema.names == ("t", "Left mean", "Left sd", "Right mean", "Right sd")
    assert (cells["t"], schema.target.measured_in) == (list(range(9)), "V")


def test_each_new_row_gets_one_answer(path):
    table = pd.DataFrame({"grade": ["Poor", "Average", "Good"] * 6, "x": np.arange(18) % 2})
    model = TableModel(model="linear").fit(table.assign(y=table.x + table.grade.str.len() / 2))
    path.write_text("grade,x\nPoor,1\nGood,1\nAverage,1\n")
    with warnings.catch_warnings(action="error"):
        assert model.predict(path) == pytest.approx([3, 3, 4.5])
        path.write_text("grade,x\nPoor,True\nPoor,false\nPoor,1\n")
        assert model.predict(path) == pytest.approx([3, 2, 3])


def test_stubs_after_a_run_are_no_rows(path):
    rows = "".join(f"0:{i:02}:00,37.0,0.{i}1,0.{i}2\n" for i in range(8))
    path.write_text("Time,T,A1,A2\n" + rows + "0:00:00\n" * 30)
    assert read(path)[1]["Time"] == [60 * i for i in range(8)]


def test_commas_inside_numbers_and_between_them(path):
    rows = "300,37, 20,750\n301,25, 21,125\n302,5, 22,375\n"
    for header, options in ("T, R\n", {}), ("", {"decimal": ","}):
        path.write_text(header + rows)
        cells = list(read(path, **options)[1].values())
        assert cells == [[300.37, 301.25, 302.5], [20.75, 21.125, 22.375]]


def test_the_report_says_how_times_of_two_parts_are_read(path):
    path.write_text("t,y\n00:00,1.5\n20:15,2.5\n48:45,4\n")
    with read_table(path, ReadOptions(), Request()) as data:
        assert "hours and minutes" in data.summary.notes[0]


def test_a_far_date_in_an_old_parquet_file(path):
    ends = [datetime(2020, 1, 1), datetime(9999, 12, 31), datetime(1500, 1, 1)]
    table = pa.table({"end": ends, "y": [1.5, 2, 3]})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path)[1]["end"] == [(end - datetime(1970, 1, 1)).days for end in ends]


@pytest.mark.parametrize("units", ["ng/ml,OD", "mM,A450"])
def test_one_plain_unit_of_two_is_enough_for_a_row_of_units(units, tmp_path):
    (path := tmp_path / "t.csv").write_text(f"conc,density\n{units}\n1,2.5\n2,4.5\n3,6.5\n4,8.5\n")
    assert TableModel(model="linear").fit(path).report_.formula == "2*conc + 0.5"
