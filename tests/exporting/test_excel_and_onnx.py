"""Workbooks in a formula engine, and graphs in onnxruntime, against `predict`."""

import sys
from functools import cache

import ironcalc
import numpy as np
import onnx
import openpyxl
import pandas as pd
import pytest
from openpyxl.cell.cell import ERROR_CODES
from openpyxl.formula.translate import Translator
from openpyxl.utils.datetime import to_excel

from rosenblatt import Formula, TableModel, export, save
from rosenblatt.cli import main
from rosenblatt.exporting import excel
from rosenblatt.exporting import onnx as onnx_export
from rosenblatt.exporting.models import model_for
from rosenblatt.model.encoder import NoEncoder
from rosenblatt.model.expression import (
    Bins,
    Call,
    Clipped,
    Steps,
    Variable,
    add,
    evaluate,
    multiply,
    parse,
)
from rosenblatt.model.expression.nodes import FUNCTIONS, walk
from rosenblatt.model.functions import OneFormula
from rosenblatt.model.links import Link
from rosenblatt.model.model import Model
from rosenblatt.model.schema import Schema
from rosenblatt.reading import Column, Kind, ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SIZE, KIND = '=1+1"; [x]', "prediction"
VALUES = ["a*", "ab", "Aa", "aa", "Red Wine", "007", "7", "=A1", "~?", "<r>&</r>", "true", None]
OTHER_SPELLINGS = [
    "RED WINE.",
    " red  wine ",
    "AA",
    "a?",
    "Red Wine 2",
    "N/A",
    " ",
    "7.0",
    "07",
    "TRUE",
]
LABELS = ["=1/0", '<r>"</r>', "007"]
EPOCH, DAY = pd.Timestamp("1970-01-01"), pd.Timedelta(days=1)


def table(rows, seed):
    random = np.random.default_rng(seed)
    kinds = random.integers(len(VALUES), size=rows)
    when = pd.to_datetime(random.integers(-20_000, 20_000, rows), unit="h")
    x, size = random.integers(1, 40, rows) * 0.1, random.normal(size=rows)
    y = x**2 / 4 + 3 * x * (kinds % 2) + size + kinds / 3 + random.normal(0, 0.1, rows)
    y += 3 * (when.day_of_week > 4) + 3 * (when.month < 4) + 3 * (when.hour > 12)
    size[random.random(rows) < 0.1] = np.nan
    size[random.random(rows) < 0.1] = -999
    columns = {"x": x, SIZE: size, KIND: [VALUES[k] for k in kinds], "when": when, "y": y}
    return pd.DataFrame(columns)


@cache
def fitted(model, labels):
    rows = table(1_000, seed=0)
    if labels:
        rows["y"] = np.array(labels)[pd.qcut(rows.y, len(labels), labels=False)]
    wishes = {"formula": model} if "x" in model else {"model": model}
    if model == "additive":
        wishes["pairs"] = 2
    return TableModel("y", **wishes).fit(rows, ReadOptions(missing=["-999"]))


def of_one_column(column, tree, link=Link.IDENTITY, classes=()):
    schema = Schema(("x",), (column,), Column("y", Kind.NUMBER), classes)
    return Model(NoEncoder.of(schema, ("x",), None), OneFormula(Formula(("x",), tree)), link)


def new_rows(scorer):
    """Blanks, codes, new values, other spellings and the model's own edges."""
    rows = table(60, seed=1).drop(columns="y")
    rows.loc[: len(OTHER_SPELLINGS) - 1, KIND] = OTHER_SPELLINGS
    rows.loc[10] = None
    steps = [node for tree in scorer.plain_trees for node in walk(tree) if isinstance(node, Steps)]
    axes = [axis for node in steps for axis in node.axes if isinstance(axis, Bins)]
    for axis in (axis for axis in axes if axis.edges and axis.column != "when"):
        rows.loc[30:, axis.column] = np.random.default_rng(2).choice(axis.edges, 30)
    return rows


def in_excel(scorer, rows, folder):
    """Paste the rows under the example, and fill the formulas down."""
    path, inputs = folder / "model.xlsx", len(scorer.inputs)
    excel.write(scorer, path)
    book = ironcalc.load_from_xlsx(str(path), "en", "UTC", "en")
    case = openpyxl.load_workbook(path).active[2]
    formulas = [Translator(cell.value, cell.coordinate) for cell in case[inputs:]]
    for i, row in enumerate(rows[[one.name for one in scorer.inputs]].to_numpy(object), 3):
        for j, value in enumerate(row, 1):
            if isinstance(value, str):
                book.update_cell_with_text(0, i, j, value)
            elif not pd.isna(value):
                number = to_excel(value) if isinstance(value, pd.Timestamp) else value
                book.update_cell_with_number(0, i, j, number)
        for j, formula in enumerate(formulas, inputs + 1):
            book.update_cell_with_formula(0, i, j, formula.translate_formula(row_delta=i - 2))
    book.evaluate()
    prediction, *chances = [
        [book.get_cell_value(0, i + 3, inputs + j + 1) for i in range(len(rows))]
        for j in range(1 + len(scorer.classes) * scorer.has_probabilities)
    ]
    return [np.nan if one in ERROR_CODES else one for one in prediction], np.transpose(chances)


def in_onnx(scorer, rows, folder):
    onnxruntime = pytest.importorskip("onnxruntime", reason="It has no build for Python 3.15.")
    onnx_export.write(scorer, folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    feed = {}
    for column in scorer.inputs:
        cells = rows[column.name]
        if column.kind is Kind.CATEGORY:
            feed[column.name] = cells.fillna("").to_numpy(object)
        else:
            cells = (cells - EPOCH) / DAY if column.kind is Kind.DATE else cells
            feed[column.name] = cells.to_numpy(float)
    prediction, *chances = onnxruntime.InferenceSession(folder / "model.onnx").run(None, feed)
    return prediction.tolist(), chances[0] if chances else None


both = pytest.mark.parametrize("run", [in_excel, in_onnx])


@both
@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("additive", ()),
        ("additive", (False, True)),
        ("additive", tuple(LABELS)),
        ("linear", ()),
        ("quadratic", ()),
        ("a*exp(-x^2/b) + c/x", ()),
        ("averaged", (3, 10)),
        ("averaged", tuple(LABELS)),
        ("perceptron", tuple(LABELS[:2])),
    ],
)
def test_it_gives_the_answers_of_predict(run, name, labels, tmp_path):
    model = fitted(name, labels)
    scorer = model_for(model)
    rows = new_rows(scorer)
    prediction, chances = run(scorer, rows, tmp_path)
    if labels:
        assert prediction == model.predict(rows).tolist()
    else:
        np.testing.assert_allclose(prediction, model.predict(rows), rtol=1e-9, atol=1e-9)
    if scorer.has_probabilities:
        np.testing.assert_allclose(chances, model.predict_proba(rows), rtol=0, atol=1e-9)


def of_x(tree, kind=Kind.NUMBER):
    return of_one_column(Column("x", kind), tree)


@both
@pytest.mark.parametrize("text", [*(f"{name}(x)" for name in FUNCTIONS), "-x^2", "2^-x/(1 - x)"])
def test_a_function_is_right_or_undefined(run, text, tmp_path):
    rows = pd.DataFrame({"x": [-30, -0.9, -1e-5, 0, 0.3, 0.999, 1.5, 200, np.nan]})
    tree = parse(text, ["x"])
    expected = evaluate(tree, rows, len(rows))
    found = np.array(run(of_x(tree), rows, tmp_path)[0], float)
    defined = np.isfinite(expected)
    assert np.array_equal(np.isfinite(found), defined)
    np.testing.assert_allclose(found[defined], expected[defined], rtol=1e-9)


@both
@pytest.mark.parametrize("part", ["weekday", "month", "hour", None])
def test_dates_fall_in_their_bins(run, part, tmp_path):
    moments = ["1900-03-01", "1969-12-31 23:59:59", "2000-02-29 13:00", "2100-03-01", None]
    moments += [f"2024-{month}-01 {month}:00" for month in range(1, 13)]
    rows = pd.DataFrame({"x": pd.to_datetime(moments, format="mixed")})
    edges = range(24) if part else ((rows.x.dropna() - EPOCH) / DAY).sort_values()
    bins = Bins("x", tuple(map(float, edges)), part=part)
    tree = Steps((bins,), tuple(map(float, range(len(bins)))))
    found, _ = run(of_x(tree, Kind.DATE), rows, tmp_path)
    assert found == evaluate(tree, rows, len(rows)).tolist()


@both
def test_a_sum_that_is_below_zero_by_rounding_has_a_root(run, tmp_path):
    rows = pd.DataFrame({"x": [0.1, 0.05, 0.2]})
    found, _ = run(of_x(parse("sqrt(0.3 - 3*x)", ["x"])), rows, tmp_path)
    np.testing.assert_allclose(found, [0, 0.15**0.5, np.nan])


@both
def test_a_formula_may_be_kept_from_going_below_zero(run, tmp_path):
    tree = Clipped(parse("2*sqrt(x) - 3", ["x"]), 0.0, np.inf)
    found, _ = run(of_x(tree), pd.DataFrame({"x": [1.0, 4.0, -1.0]}), tmp_path)
    np.testing.assert_array_equal(found, [0, 1, np.nan])


@both
def test_large_scores_do_not_overflow(run, tmp_path):
    scorer = of_one_column(Column("x", Kind.NUMBER), Variable("x"), Link.LOGISTIC, ("no", "yes"))
    labels, chances = run(scorer, pd.DataFrame({"x": [-1e4, 0.0, 1e4]}), tmp_path)
    assert labels == ["no", "no", "yes"]
    np.testing.assert_allclose(chances[:, 1], [0, 0.5, 1], atol=1e-12)


@pytest.mark.parametrize("write", [excel.write, onnx_export.write])
def test_words_are_refused_with_the_reason(write, tmp_path):
    with pytest.raises(ValueError, match="cannot split the text of 'x' into words"):
        write(of_x(Variable("x"), Kind.TEXT), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_formulas_stay_within_the_limits_of_excel(tmp_path):
    deep = Variable("x")
    for _ in range(80):
        deep = Call("sin", deep)
    tree = add(deep, *(multiply(k / 7, parse(f"x^{1 / k}", ["x"])) for k in range(2, 200)))
    rows = pd.DataFrame({"x": [0.7]})
    assert in_excel(of_x(tree), rows, tmp_path)[0] == pytest.approx(evaluate(tree, rows, 1))
    formulas = [cell.value for cell in openpyxl.load_workbook(tmp_path / "model.xlsx").active[2]]
    assert max(len(one) for one in formulas[1:]) < 8_192
    assert max(one.count("(") for one in formulas[1:]) < 64


def test_text_in_a_cell_of_numbers_is_a_number_a_gap_or_an_error(tmp_path):
    model = fitted("additive", ())
    rows = table(1, seed=0).iloc[[0] * 5].assign(x=[1.5, " 1.5", None, " N/A ", "lots"])
    number, text, blank, mark, unread = in_excel(model_for(model), rows, tmp_path)[0]
    assert number == text != blank == mark
    assert np.isnan(unread)


@pytest.mark.parametrize("labels", [(), (False, True), tuple(LABELS)])
def test_a_viewer_that_does_not_calculate_shows_the_right_values(labels, tmp_path):
    path = tmp_path / "model.xlsx"
    excel.write(model_for(fitted("additive", labels)), path)
    stored = openpyxl.load_workbook(path, data_only=True).active
    engine = ironcalc.load_from_xlsx(str(path), "en", "UTC", "en")
    for cell in openpyxl.load_workbook(path).active[2][4:]:
        engine.update_cell_with_formula(0, 2, cell.column, cell.value)
    engine.evaluate()
    assert [cell.value for cell in stored[1][:3]] == ["x", SIZE, KIND]
    for cell in stored[2][4:]:
        assert cell.value == pytest.approx(engine.get_cell_value(0, 2, cell.column))


def test_an_edge_keeps_all_its_digits(tmp_path):
    edge = 0.1 + 0.2
    excel.write(of_x(Steps((Bins("x", (edge,)),), (1.0, 2.0, 3.0))), tmp_path / "model.xlsx")
    assert openpyxl.load_workbook(tmp_path / "model.xlsx")["Tables"]["C3"].value == edge


def test_a_time_is_typed_as_a_time(tmp_path):
    scorer = of_one_column(Column("x", Kind.NUMBER, unit="a time"), Variable("x"))
    assert in_excel(scorer, pd.DataFrame({"x": [1 / 24]}), tmp_path)[0] == [3_600]


def test_the_command_writes_both(tmp_path):
    save(fitted("linear", ()), tmp_path / "y.model")
    for to, name in ("excel", "y.xlsx"), ("onnx", "y.onnx"):
        with pytest.raises(SystemExit, match="0"):
            main(["export", str(tmp_path / "y.model"), "--to", to, "--out", str(tmp_path / name)])
    assert openpyxl.load_workbook(tmp_path / "y.xlsx").sheetnames[:2] == ["Predict", "Tables"]
    graph = onnx.load(tmp_path / "y.onnx").graph
    assert [one.name for one in graph.input] == ["x", SIZE, KIND, "when"]


def test_without_the_extra_the_message_names_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, onnx_export.__name__)
    with pytest.raises(ValueError, match="pip install onnx"):
        export(fitted("linear", ()), "onnx", tmp_path / "y.onnx")


@both
@pytest.mark.parametrize("labels", [(False, True), tuple(LABELS)])
def test_a_threshold_chooses_as_in_predict(run, labels, tmp_path):
    model = fitted("averaged", labels)
    rows = new_rows(model_for(model))
    for positive, threshold in zip(labels, (0.05, 0.95, 0.05), strict=False):
        found, _ = run(model_for(model).with_threshold(threshold, positive), rows, tmp_path)
        expected = model.predict(rows, threshold=threshold, positive=positive).tolist()
        assert found == expected != model.predict(rows).tolist()
