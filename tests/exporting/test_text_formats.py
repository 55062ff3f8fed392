"""SQL, Python and JSON give `predict`'s answers when they are run; LaTeX gives the formula."""

import json
import pickle
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import cache, partial
from math import prod

import duckdb
import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import Formula, TableModel, export
from rosenblatt.cli import main
from rosenblatt.model.expression import Bins, Clipped, Levels, Lookup, Steps, add, evaluate, parse
from rosenblatt.model.expression.nodes import FUNCTIONS, walk
from rosenblatt.model.expression.plain_data import from_data

pytestmark = pytest.mark.filterwarnings("ignore")

SIZE, SHOP = 'size "cm"; --', "shop's {x} \\ coding: rot13"
SHOPS = ["North", "it's", 'a "b"', "\\", "Köln", "x'); DROP TABLE data; --", "Aa", "aa", "New York"]
OTHER_SPELLINGS = [" north ", "NORTH", "north.", "KÖLN", "new   york", "AA", "new", "", "N/A", None]
LABELS = np.array(["it's", 'say "no"\n--', "{__import__('os')}\\"])


def in_duckdb(model, table, **options):
    with duckdb.connect() as database:
        database.register("data", table)
        return database.execute(export(model, "sql", **options)).df()


def in_sqlite(model, table, **options):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("my rows", database, index=False)
        return pd.read_sql(
            export(model, "sql", table="my rows", dialect="sqlite", **options), database
        )


def in_python(model, table, **options):
    exec(export(model, "python", **options), program := {})
    rows = table.to_dict("records")
    answers = pd.DataFrame({"prediction": [program["predict"](row) for row in rows]})
    if "predict_proba" in program:
        chances = pd.DataFrame([program["predict_proba"](row) for row in rows])
        return answers.join(chances.add_prefix("probability_"))
    return answers


def in_postgres(database, model, table, **options):
    types = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp"}
    kinds = {name: types.get(cells.dtype.kind, "text") for name, cells in table.items()}
    database.load(kinds, table.to_csv(index=False))
    found = database.connection.execute(export(model, "sql", dialect="postgres", **options))
    return pd.DataFrame(found.fetchall(), columns=[column.name for column in found.description])


@pytest.fixture(params=[in_duckdb, in_sqlite, in_postgres, in_python])
def run(request):
    if request.param is in_postgres:
        return partial(in_postgres, request.getfixturevalue("postgres"))
    return request.param


# PostgreSQL takes no date as text.
on_text = pytest.mark.parametrize("run", [in_duckdb, in_sqlite, in_python])


def inputs(rng, n):
    table = pd.DataFrame({
        SIZE: rng.normal(50, 9, n).round(1),
        "select": rng.integers(1, 9, n),
        SHOP: rng.choice(SHOPS, n),
        "grade": rng.choice([1.0, 2.5, 10.0], n),
        "member": rng.random(n) < 0.5,
        "when": pd.Timestamp("1969-01-01") + pd.to_timedelta(rng.integers(0, 20_000, n), "h"),
    })  # fmt: skip
    table.loc[rng.random(n) < 0.05, SIZE] = -999
    for name in SIZE, SHOP, "grade", "when":
        table.loc[rng.random(n) < 0.05, name] = None
    return table


@cache
def fitted(model, classes):
    rng = np.random.default_rng(0)
    table = inputs(rng, 900)
    when = table["when"].dt
    y = table[SIZE].clip(20).fillna(70) / 9 + table["select"] / 3 * table["member"]
    y += table[SHOP].map({shop: i / 3 for i, shop in enumerate(SHOPS)}).fillna(-1)
    y += sum([table["grade"] == 2.5, when.weekday > 4, when.month > 8, when.hour > 12])
    y += rng.normal(0, 0.1, len(y))
    if classes:
        y = LABELS[pd.qcut(y, classes, labels=False)]
    pairs = {"pairs": 2} if model == "additive" else {}
    return TableModel("y", model, kinds={"grade": "category"}, **pairs).fit(table.assign(y=y))


def new_rows(model):
    """With blanks, codes, other spellings, new values, and a number on each edge of a bin."""
    rng = np.random.default_rng(1)
    table = inputs(rng, 200)
    table.loc[: len(OTHER_SPELLINGS) - 1, SHOP] = OTHER_SPELLINGS
    table.loc[20:22, "grade"] = 7.0
    nodes = (node for tree in model.expressions_.values() for node in walk(tree))
    axes = [axis for node in nodes if isinstance(node, Steps) for axis in node.axes]
    if edges := [edge for axis in axes if axis.column == SIZE for edge in axis.edges]:
        table.loc[100:, SIZE] = rng.choice(edges, 100)
    return table


def assert_agrees(found, model, table):
    expected = model.predict(table)
    if not len(getattr(model, "classes_", ())):
        np.testing.assert_allclose(found["prediction"].astype(float), expected, 1e-9, 1e-12)
        return
    assert found["prediction"].tolist() == expected.tolist()
    if hasattr(getattr(model, "estimator_", model), "predict_proba"):
        chances = found[[f"probability_{label}" for label in model.classes_]]
        np.testing.assert_allclose(chances, model.predict_proba(table), 0, 1e-9)
    else:
        assert list(found) == ["prediction"]


MODELS = [
    ("additive", 0), ("additive", 2), ("additive", 3), ("linear", 0), ("quadratic", 0),
    ("averaged", 2), ("averaged", 3), ("perceptron", 3),
]  # fmt: skip


@pytest.mark.parametrize(("name", "classes"), MODELS)
def test_an_export_answers_as_predict_does(run, name, classes):
    model = fitted(name, classes)
    table = new_rows(model)
    assert_agrees(run(model, table), model, table)


@pytest.mark.parametrize(("classes", "positive"), [(2, None), (2, LABELS[0]), (3, LABELS[2])])
def test_an_export_keeps_a_threshold(run, classes, positive):
    model = fitted("averaged", classes)
    table = new_rows(model)
    for threshold in 0.1, 0.9:
        expected = model.predict(table, threshold=threshold, positive=positive).tolist()
        found = run(model, table, threshold=threshold, positive=positive)
        assert found["prediction"].tolist() == expected != model.predict(table).tolist()


def test_the_command_exports_a_threshold_only_for_probabilities(tmp_path, capsys):
    for name, status in ("averaged", 0), ("perceptron", 1):
        rosenblatt.save(fitted(name, 3), path := tmp_path / name)
        with pytest.raises(SystemExit, match=str(status)):
            main(["export", str(path), "--to", "json", "--threshold", "0.2"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["threshold"] == 0.2
    assert "this model gives none" in printed.err


def test_the_tested_model_has_each_kind_of_table():
    steps = [one for one in walk(fitted("additive", 0).expressions_["y"]) if isinstance(one, Steps)]
    axes = [axis for one in steps for axis in one.axes]
    assert {a.part for a in axes if isinstance(a, Bins)} == {None, "weekday", "month", "hour"}
    assert any(isinstance(axis, Levels) for axis in axes)
    assert any(getattr(axis, "codes", ()) for axis in axes)
    assert any(len(one.axes) == 2 for one in steps)


FORMULAS = [
    *(f"{function}(a)" for function in FUNCTIONS),
    "a/b", "a^b", "1/(1 + (2/a)^2.5)", "1/(1 + exp(a))", "exp(-1/abs(a))", "a - -b*(a - b)^3",
    "sqrt(a^2 + b^2 - 2*a*b)", "a/(b*a^2)/sqrt(b)", "-a^2 - (b - a)", "sin(1/a)", "3",
]  # fmt: skip


def test_a_formula_has_its_value_or_none_and_never_fails(run):
    values = [0, 1, -1, 2, -3, 0.3, 0.1 + 0.2, -0.5, 800, -800, 1e-5]
    table = pd.DataFrame([(a, b) for a in values for b in values], columns=["a", "b"])
    for text in FORMULAS:
        expected = Formula.parse(text)(table)
        found = run(Formula.parse(text), table)["prediction"].astype(float)
        if run is not in_python:
            expected[~np.isfinite(expected)] = np.nan
        # The root of what is left when terms cancel has only half its digits.
        tiny = 1e-149 * isinstance(run, partial)  # PostgreSQL fails on underflow, so gets 0.
        slack = 1e-8 if "sqrt(a" in text else tiny
        np.testing.assert_allclose(found, expected, 1e-9, slack, err_msg=text)


def test_a_formula_may_be_kept_from_going_below_zero(run):
    formula = Formula(("a",), Clipped(parse("2*sqrt(a) - 3"), 0.0, np.inf))
    found = run(formula, pd.DataFrame({"a": [1.0, 4.0, -1.0]}))["prediction"].astype(float)
    np.testing.assert_array_equal(found, [0, 1, np.nan])


def test_whole_numbers_are_not_divided_as_such(run):
    found = run(Formula.parse("a/b"), pd.DataFrame({"a": [1, 7], "b": [2, 2]}))
    assert found["prediction"].tolist() == [0.5, 3.5]


def test_a_sum_may_be_longer_than_an_expression_may_be_deep(run):
    terms = [Formula.parse(f"{i}*a").expression for i in range(2, 1502)]
    found = run(Formula(("a",), add(*terms)), pd.DataFrame({"a": [2.0]}))
    assert found["prediction"].tolist() == [2.0 * sum(range(2, 1502))]


def test_estimators_are_exported_too(run, rng):
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["lambda", "row"])
    y = X["lambda"] * X["row"] + X["row"]
    for model in (
        rosenblatt.LeastSquares().fit(X, y),
        rosenblatt.Perceptron().fit(X, (y > 0).astype(int)),
        rosenblatt.AdditiveRegressor().fit(X := X.assign(row=X["row"].round(1)), np.exp(y)),
    ):
        assert_agrees(run(model, X), model, X)


def test_words_are_scored_where_text_can_be_cut(rng):
    words = ["good", "Bad", "it's", "€5", "ΟΔΟΣ", "İyi", "fine,", *(f"w{i}" for i in range(30))]
    texts = [" ".join(rng.choice(words, 6)) for _ in range(300)]
    table = pd.DataFrame({"note": texts, "y": [("good" in t) != ("Bad" in t) for t in texts]})
    model = TableModel("y", "averaged", kinds={"note": "text"}).fit(table)
    new = pd.DataFrame({"note": [*texts[:40], None, "", "NA", "GOOD good!", "unknown"]})
    for run in in_duckdb, in_python:
        assert_agrees(run(model, new), model, new)
    with pytest.raises(ValueError, match="SQLite cannot split the text of 'note' into words"):
        export(model, "sql", dialect="sqlite")


def test_the_python_file_runs_in_a_bare_interpreter(tmp_path):
    model = fitted("additive", 3)
    table = new_rows(model)
    export(model, "python", tmp_path / "model.py")
    call = "import json, runpy, sys; predict = runpy.run_path(sys.argv[1])['predict']\n"
    call += "print(json.dumps([predict(row) for row in json.load(sys.stdin)]))"
    rows = table.to_json(orient="records", date_format="iso", double_precision=15)
    command = [sys.executable, "-I", "-S", "-c", call, tmp_path / "model.py"]
    answers = json.loads(subprocess.check_output(command, input=rows, text=True))
    assert answers == model.predict(pd.DataFrame(json.loads(rows))).tolist()


def test_json_holds_the_whole_model():
    model = fitted("additive", 0)
    table, plain = inputs(np.random.default_rng(2), 50), json.loads(export(model, "json"))
    assert (plain["target"], plain["link"], plain["classes"]) == ("y", "identity", [])
    assert [column["name"] for column in plain["inputs"]] == list(table)
    found = evaluate(from_data(plain["scores"][0]), table, len(table))
    np.testing.assert_allclose(found, model.predict(table), 1e-9)


def test_latex_gives_the_formula_with_its_errors():
    table = pd.DataFrame({"x": [1, 2, 3, 4], "y_%": [2.1, 3.9, 6.2, 7.8]})
    lines = export(TableModel(formula="k*x").fit(table), "latex").splitlines()
    assert lines == [
        r"\begin{aligned}",
        r"{}[\text{y\_\%}] &= 1.99 \cdot x \\",
        r" &= k \cdot x \\",
        r"k &= 1.990 \pm 0.033",
        r"\end{aligned}",
    ]
    text = export(fitted("averaged", 2), "latex")
    assert r"\cdot [\text{member=true}]" in text
    assert r"&= \frac{1}{1 + e^{-s}}" in text


def test_latex_gives_the_shape_of_groups_once_with_a_table():
    y = [2.1, 3.9, 6.2, 7.8, 3.1, 5.9, 9.2, 11.8]
    table = pd.DataFrame({"x": [1, 2, 3, 4] * 2, "dose": ["0%"] * 4 + ["5%"] * 4, "y": y})
    model = TableModel(model="linear", formula="k*x + c", by="dose", share=["c"]).fit(table)
    assert export(model, "latex").splitlines()[1:-1] == [
        r"y &= k \cdot x + c \\",
        r"c &= 0.15 \pm 0.16 \\",
        r"&\begin{array}{lc}",
        r"\text{dose} & k \\ \hline",
        r"\text{0\%} & 1.94 \pm 0.06 \\",
        r"\text{5\%} & 2.94 \pm 0.06",
        r"\end{array}",
    ]


def test_pdflatex_prints_names_and_numbers_as_they_are(pdflatex, pdftotext, tmp_path, rng):
    names = [
        "τ",
        "Δt (µs)",
        "λ_max",
        "CO₂ m⁻²",
        "a|b--c",
        "x ≤ 5 °C",
        "Mala\u0301ga & Köln #1",
        "ΟΔΟΣ",
    ]
    table = pd.DataFrame(rng.normal(size=(80, len(names))), columns=names)
    classes = table.assign(income=np.where(table["τ"] > 0, ">50K", "<=50K"))
    amounts = table.assign(Ω=26_800 + 1_000 * table["τ"] + rng.normal(0, 2_000, 80))
    models = TableModel(model="averaged").fit(classes), TableModel(model="linear").fit(amounts)
    body = "".join(f"\\[{export(model, 'latex')}\\]\n" for model in models)
    start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "a.tex").write_text(rf"{start}{body}\end{{document}}", encoding="utf-8")
    command = [pdflatex, "-interaction=batchmode", "-halt-on-error", "a.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)
    page = subprocess.check_output([pdftotext, "-layout", tmp_path / "a.pdf", "-"]).decode()
    assert not set("¿¡—–") & set(page)
    assert all(text in page for text in (">50K", "<=50K", "τ", "λ", "a|b--c", "≤"))
    assert re.search(r"2\d,\d\d0 ±", page)


def test_what_cannot_be_exported_is_refused_with_the_reason(tmp_path):
    area = Formula.parse("a*b")
    alike = area.renamed(["a" * 63 + "1", "a" * 63 + "2"])
    wide = Formula.parse(" + ".join(f"x{i}" for i in range(1700)))
    for call, reason in (
        (partial(export, fitted("kernel", 2), "sql"), "kernel model cannot be exported"),
        (partial(export, fitted("additive", 0), "latex"), "has no formula"),
        (partial(export, area, "java"), "no format 'java'"),
        (partial(export, area, "sql", dialect="oracle"), "no dialect 'oracle'"),
        (partial(export, area, "python", table="t"), "is for sql"),
        (partial(export, area, "sql", keep="prediction"), "an answer has that name"),
        (partial(export, area.renamed(["a\0", "b"]), "sql"), "NUL"),
        (partial(export, Formula.parse("m*M"), "sql"), "DuckDB takes 'm' and 'M' for the same"),
        (partial(export, area, "sql", dialect="sqlite", keep="A"), "'a' and 'A' for the same"),
        (partial(export, alike, "sql", dialect="postgres"), "for the same column"),
        (partial(export, wide, "sql", dialect="postgres"), "PostgreSQL allows 1,600"),
        (partial(export, TableModel(), "sql"), "not fitted"),
    ):
        with pytest.raises(ValueError, match=reason):
            call(path=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_sqlite_does_not_take_an_absent_column_for_text():
    with pytest.raises(Exception, match="no such column"):
        in_sqlite(Formula.parse("a*b"), pd.DataFrame({"a": [1.0]}))


@on_text
def test_dates_may_be_iso_text(run):
    model = fitted("additive", 0)
    dates = ["1970-02-13", "1970-02-13 23:00:00", "1970-02-13T23:30:00-02:00", None]
    table = new_rows(model)[50:54].assign(when=dates)
    assert_agrees(run(model, table), model, table)


@on_text
@pytest.mark.parametrize("cells", [{SIZE: "1,234"}, {"when": "13/02/1970"}])
def test_other_text_is_not_misread(run, cells):
    model = fitted("linear", 0)
    with pytest.raises(Exception, match=next(iter(cells.values()))):
        run(model, new_rows(model)[:2].assign(**cells))


@pytest.mark.parametrize("zone", ["EST", "Europe/Paris", "PM"])
def test_duckdb_does_not_pass_over_the_name_of_a_zone(zone):
    model = fitted("linear", 0)
    table = new_rows(model)[50:51].assign(when="1970-02-13 10:00:00 UTC")
    assert_agrees(in_duckdb(model, table), model, table)
    with pytest.raises(duckdb.Error, match=f"Not an ISO date: .*{zone}"):
        in_duckdb(model, table.assign(when=f"1970-02-13 10:00:00 {zone}"))


def test_postgres_gets_no_branch_for_each_bin_or_value():
    """It compiles each WHEN of a costly query, and took minutes over some thousands."""

    def branches(count):
        bins = Bins("x", tuple(map(float, range(count))))
        levels = Levels("k", tuple(f"{i}.5" for i in range(count)), tuple(range(count)))
        lookup = Lookup("k", levels.values, bins.edges)
        steps = [
            Steps(axes, tuple(map(float, range(prod(map(len, axes))))))
            for axes in ((bins,), (levels,), (bins, levels))
        ]
        formula = Formula(("x", "k"), add(lookup, *steps))
        return export(formula, "sql", dialect="postgres").count("WHEN")

    assert branches(3) == branches(60)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
def test_sql_merges_equal_steps_and_spells_out_control_characters(dialect):
    steps = Steps((Bins("x", (1.25, 2.25, 3.25)),), (7.0, 7.0, 8.0, 8.0, 9.0))
    formula = Formula(("x", "k"), add(steps, Lookup("k", ("\x1b[2J\x9b",), (1.0,))))
    query = export(formula, "sql", dialect=dialect)
    assert [edge in query for edge in ("1.25", "2.25", "3.25")] == [False, True, False]
    assert query.replace("\n", "").isprintable()


def test_a_name_keeps_its_spacing_through_a_model_file(run, rng, tmp_path):
    table = pd.DataFrame({" two\n lines": rng.normal(size=40), "a  b": rng.choice(["p", "q"], 40)})
    y = table[" two\n lines"] + (table["a  b"] == "p")
    rosenblatt.save(TableModel(model="linear").fit(table.assign(y=y)), tmp_path / "m.model")
    model = rosenblatt.load(tmp_path / "m.model")
    assert_agrees(run(model, table), model, table)


def test_the_command_prints_or_writes_and_spares_the_model(tmp_path, capsys):
    model, path = fitted("linear", 0), tmp_path / "m.model"
    rosenblatt.save(model, path)
    saved = path.read_bytes()

    def status(*words):
        with pytest.raises(SystemExit) as stop:
            main(["export", str(path), *map(str, words)])
        return stop.value.code

    assert status("--to", "sql", "--table", "main.data", "--keep", "id") == 0
    data = new_rows(model).assign(id=range(200))
    with duckdb.connect() as database:
        database.from_df(data).create("data")
        found = database.execute(capsys.readouterr().out).df()
    assert found["id"].tolist() == list(range(200))
    assert_agrees(found, model, data)
    assert status("--to", "python", "--out", tmp_path / "m.py") == 0
    assert (tmp_path / "m.py").read_text(encoding="utf-8") == export(model, "python")
    assert status("--to", "json", "--out", path) == 1
    assert "would replace an input" in capsys.readouterr().err
    assert path.read_bytes() == saved


@pytest.mark.parametrize(("name", "classes"), [("additive", 3), ("linear", 0), ("kernel", 2)])
def test_predict_one_answers_as_predict_does(name, classes):
    model = fitted(name, classes)
    table = new_rows(model)[:25]
    found = pd.DataFrame({"prediction": map(model.predict_one, table.to_dict("records"))})
    if classes:
        assert found["prediction"].tolist() == model.predict(table).tolist()
    else:
        assert_agrees(found, model, table)


@pytest.mark.parametrize(
    "cells",
    [
        {SIZE: "1,234.5"}, {SIZE: " 45.5 "}, {SIZE: "n/a"}, {SIZE: "-999"}, {SIZE: pd.NA},
        {SIZE: np.float32(45.1)}, {"when": "13 Feb 1970"}, {"when": "1970-02-13T10:00+02:00"},
        {"when": np.datetime64("1970-02-13", "ns")}, {"grade": "2.50"}, {"grade": 10},
        {"member": "TRUE"}, {"member": np.True_}, {SHOP: "Ｎorth"},
    ],
)  # fmt: skip
def test_predict_one_reads_any_cell_that_predict_reads(cells):
    model = fitted("linear", 0)
    row = new_rows(model).iloc[50].to_dict() | cells
    assert model.predict_one(row) == pytest.approx(model.predict(pd.DataFrame([row]))[0], 1e-9)


def test_predict_one_refuses_what_predict_refuses_and_follows_a_new_fit():
    table = pd.DataFrame({"x": ["10%", "20%", "30%", "50%"], "y": [1.0, 2.0, 3.0, 5.0]})
    model = TableModel(model="linear").fit(table)
    assert model.predict_one({"x": "40%"}) == pytest.approx(4)
    assert pickle.loads(pickle.dumps(model)).predict_one({"x": 0.4}) == pytest.approx(4)
    for row, reason in ({"x": "40"}, "no % sign"), ({"z": 1}, "lacks"), ({"x": np.inf}, "large"):
        with pytest.raises(ValueError, match=reason):
            model.predict_one(row)
    assert model.fit(table.assign(y=-table.y)).predict_one({"x": 0.4}) == pytest.approx(-4)
