"""One answer through every door, however the same value is typed."""

import json
import sqlite3
import unicodedata
import zlib
from contextlib import closing
from importlib.util import find_spec

import duckdb
import ironcalc
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from openpyxl.formula.translate import Translator
from openpyxl.utils.datetime import to_excel
from scipy.special import softmax

import rosenblatt
from rosenblatt import TableModel, export
from rosenblatt.model.expression import evaluate
from rosenblatt.model.expression.plain_data import from_data

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NEW_ROWS = 24
NEW_VALUES = {"number": "5", "date": "2025-03-01T00:00:00Z", "word": "Oslo", "code": "aA"}
EPOCH, DAY = pd.Timestamp(0, tz="UTC"), pd.Timedelta(days=1)


def is_yes(cell):
    return cell[0] in "ytT1"


def moments(cells):
    return pd.to_datetime(cells, utc=True, format="ISO8601")


def typed(cells, sort):
    """As a careful program would hold them."""
    if sort in ("truth", "flag"):
        return cells.map(is_yes, na_action="ignore").astype("boolean")
    if sort in ("date", "moment"):
        return moments(cells).dt.tz_localize(None).astype("datetime64[ns]")
    return cells.astype(float) if sort in ("number", "measure") else cells


def narrow(cells, sort):
    """As a careless one would."""
    if sort in ("truth", "flag"):
        return typed(cells, sort).astype("Int8" if cells.notna().all() else "float32")
    if sort in ("date", "moment"):
        return moments(cells).dt.tz_convert("Asia/Tokyo" if sort == "moment" else "UTC")
    return cells.astype("float32") if sort in ("number", "measure") else cells.astype("category")


def respelt(cells, sort):
    """As a person would."""
    ways = {
        "truth": [lambda cell: str(is_yes(cell)), lambda cell: "ft"[is_yes(cell)], str.upper],
        "number": [lambda cell: repr(float(cell))],
        "code": [lambda cell: f" {cell}\t"],
        "word": [
            str.upper, str.lower, lambda cell: unicodedata.normalize("NFD", cell),
            lambda cell: unicodedata.normalize("NFC", cell),
            lambda cell: "\u00a0" + " \t".join(cell.split()) + " ",
        ],
    }.get(sort, [str])  # fmt: skip
    blank = "N/A" if sort in ("word", "code") else None
    spelt = [blank if cell is None else ways[i % len(ways)](cell) for i, cell in enumerate(cells)]
    return pd.Series(spelt, dtype=object)


def typings(text, sorts):
    """The same rows, typed in each way."""
    return {"text": text} | {
        way.__name__: pd.DataFrame({name: way(text[name], sorts[name]) for name in text})
        for way in (typed, narrow, respelt)
    }


def new_rows(drawn, *, are_known=False):
    """Some of its rows. Unless all `are_known`, the first is blank, and the second is new."""
    text = drawn.text[:NEW_ROWS].copy()
    if not are_known:
        text.loc[0, text.columns[1:]] = None
        for name, sort in drawn.sorts.items():
            text.loc[1, name] = NEW_VALUES.get(sort, text.loc[1, name])
    return typings(text, drawn.sorts)


class Doors:
    """Each method yields a door's name and its answers: a prediction, then any probabilities."""

    def __init__(self, model, tables, sorts, folder, fitted_on="typed"):
        self.fitted_on = fitted_on
        self.model, self.tables, self.sorts, self.folder = model, tables, sorts, folder
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.csv", index=False)
            table.to_parquet(folder / f"{name}.parquet")
        self.classes = list(getattr(model, "classes_", ()))
        self.has_chances = bool(self.classes) and hasattr(
            getattr(model, "estimator_", model), "predict_proba"
        )
        self.expected = self.predicted(model, next(iter(tables.values())))

    def check(self, *doors):
        for name, found in (one for door in doors for one in door):
            found = np.array(found, object).reshape(len(self.expected), -1)
            expected, first = self.expected[:, : found.shape[1]], int(bool(self.classes))
            assert found[:, :first].tolist() == expected[:, :first].tolist(), name
            numbers = found[:, first:].astype(float), expected[:, first:].astype(float)
            np.testing.assert_allclose(*numbers, rtol=1e-7, atol=1e-7, err_msg=name)

    def predicted(self, model, table):
        chances = model.predict_proba(table).T if self.has_chances else ()
        return np.array([model.predict(table), *chances], object).T

    def frames(self):
        rosenblatt.save(self.model, self.folder / "model")
        loaded = rosenblatt.load(self.folder / "model")
        for name, table in self.tables.items():
            yield f"pandas, {name}", self.predicted(self.model, table)
            yield f"loaded, {name}", self.predicted(loaded, table)
            yield f"Polars, {name}", self.model.predict(pl.from_pandas(table))

    def table_model(self):
        for name, table in self.tables.items():
            yield f"Arrow, {name}", self.model.predict(pa.table(table))
            yield f"Parquet, {name}", self.model.predict(self.folder / f"{name}.parquet")
            yield f"predict_one, {name}", [*map(self.model.predict_one, table.to_dict("records"))]
            if name != "typed":  # Its flag is a column of numbers, where "True" is refused.
                yield f"CSV, {name}", self.model.predict(self.folder / f"{name}.csv")
            if hasattr(self.model, "formula_"):
                floor = -np.inf if (self.expected < 0).any() else 0
                yield f"formula_, {name}", np.maximum(self.model.formula_(table), floor)

    def python(self):
        exec(export(self.model, "python"), program := {})
        chances = program.get("predict_proba", lambda row: {})
        for name, table in self.tables.items():
            rows = table.to_dict("records")
            yield f"Python, {name}", [[program["predict"](r), *chances(r).values()] for r in rows]

    def json(self):
        trees = [from_data(one) for one in json.loads(export(self.model, "json"))["scores"]]
        for name, table in self.tables.items():
            scores = np.column_stack([evaluate(tree, table, len(table)) for tree in trees])
            if self.classes:
                scores = np.column_stack([0 * scores, scores]) if len(trees) == 1 else scores
                chances = softmax(scores, axis=1).T if self.has_chances else ()
                scores = np.array([np.take(self.classes, scores.argmax(1)), *chances], object).T
            yield f"JSON, {name}", scores

    def duckdb(self):
        query = export(self.model, "sql")
        with duckdb.connect(config={"threads": 1}) as database:
            for file in sorted(self.folder.glob("*.csv")) + sorted(self.folder.glob("*.parquet")):
                database.execute("SET TimeZone = 'UTC'")
                database.execute(f"CREATE OR REPLACE TABLE data AS FROM '{file}'")
                database.execute("SET TimeZone = 'Pacific/Auckland'")  # No answer depends on it.
                yield f"DuckDB, {file.name}", database.execute(query).fetchall()

    def sqlite(self):
        query = export(self.model, "sql", dialect="sqlite")
        with closing(sqlite3.connect(":memory:")) as database:
            for name, table in self.tables.items():
                # By its affinity, a column of NUMERIC stores as a number any text that can be one.
                numeric = {one: "NUMERIC" for one, sort in self.sorts.items() if sort != "code"}
                for types in None, numeric:
                    table.to_sql("data", database, index=False, if_exists="replace", dtype=types)
                    yield f"SQLite, {name}, {bool(types)}", database.execute(query).fetchall()

    def postgres(self, database):
        query = export(self.model, "sql", dialect="postgres")
        dates = {"date": "timestamptz", "moment": "timestamptz"}
        exact = {"truth": "boolean", "flag": "boolean", "number": "numeric", "measure": "numeric"}
        reals = {"truth": "real", "flag": "real", "number": "real", "measure": "real"}
        for name, types in (
            ("text", {"moment": "timestamptz"}),
            ("text", exact | dates),
            ("respelt", {"moment": "timestamptz"}),
            ("typed", exact | {"number": "float8", "date": "timestamp", "moment": "timestamp"}),
            ("narrow", reals | dates),
        ):
            if name in self.tables:
                kinds = {one: types.get(self.sorts[one], "text") for one in self.tables[name]}
                kinds |= {"day": "date"} if "day" in kinds and "date" in types else {}
                database.load(kinds, (self.folder / f"{name}.csv").read_bytes())
                yield f"PostgreSQL, {name}, {types}", database.answers(query)

    def excel(self, ways):
        """Paste the rows under the example, and fill the formulas down."""
        export(self.model, "excel", path := self.folder / "model.xlsx")
        book = ironcalc.load_from_xlsx(str(path), "en", "UTC", "en")
        headings, case = openpyxl.load_workbook(path).active[1:2]
        names = [cell.value for cell in headings]
        inputs = names.index("prediction")
        formulas = [Translator(cell.value, cell.coordinate) for cell in case[inputs:]]
        ways = [way for way in ways if way in self.tables]
        rows = [row for way in ways for row in self.measured(way).to_dict("records")]
        for i, row in enumerate(rows, 3):
            for j, cell in enumerate(map(row.get, names[:inputs]), 1):
                if isinstance(cell, pd.Timestamp):
                    cell = to_excel(cell.tz_convert(None) if cell.tz else cell)
                if not pd.isna(cell):
                    kind = {str: "text", bool: "bool"}.get(type(cell), "number")
                    getattr(book, f"update_cell_with_{kind}")(0, i, j, cell)
            for j, formula in enumerate(formulas, inputs + 1):
                book.update_cell_with_formula(0, i, j, formula.translate_formula(row_delta=i - 2))
        book.evaluate()
        answers = range(inputs + 1, inputs + 1 + self.expected.shape[1])
        found = [[book.get_cell_value(0, i + 3, j) for j in answers] for i in range(len(rows))]
        for way, some in zip(ways, np.split(np.array(found, object), len(ways)), strict=True):
            yield f"Excel, {way}", some

    def onnx(self):
        if not find_spec("onnxruntime"):  # It has no build for Python 3.15.
            return
        if not json.loads(export(self.model, "json"))["inputs"]:  # A graph needs one.
            return
        import onnxruntime

        export(self.model, "onnx", path := self.folder / "model.onnx")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
        for name in self.tables:
            table, feed = self.measured(name), {}
            for one in session.get_inputs():
                cells = table[one.name]
                if self.sorts[one.name] == "date" and self.fitted_on != "text":
                    cells = moments(cells)  # It knows them in UTC, and as training spelt them.
                if one.type == "tensor(string)":
                    cells = ["" if pd.isna(cell) else str(cell) for cell in cells]
                    feed[one.name] = np.array(cells, object)
                else:
                    cells = (cells - EPOCH) / DAY if self.sorts[one.name] == "moment" else cells
                    feed[one.name] = cells.to_numpy(float, na_value=np.nan)
            prediction, *chances = session.run(None, feed)
            yield f"ONNX, {name}", np.column_stack([prediction.astype(object), *chances])

    def measured(self, name):
        """For the doors that take no numbers or dates as text."""
        table = self.tables[name].copy()
        for one, sort in self.sorts.items():
            if sort == "moment":
                table[one] = moments(table[one])
            elif sort in ("measure", "flag") and table[one].dtype == object:
                table[one] = table[one].astype(float)
        return table

    def exports(self):
        # A workbook knows a number that is text, such as 007, only as training spelt it.
        ways = ["typed", "narrow", *["text", "respelt"] * (self.fitted_on == "text")]
        yield from (*self.python(), *self.json(), *self.duckdb(), *self.sqlite())
        yield from (*self.excel(ways), *self.onnx())


# The options, the target, and how many of the categories the table has.
TABLE_MODELS = {
    "additive numbers": ({"model": "additive", "pairs": 2}, "numbers", None),
    "additive costs": ({"model": "additive"}, "costs", 3),
    "additive classes": ({"model": "additive", "pairs": 1}, 3, 3),
    "linear": ({"model": "linear"}, "numbers", None),
    "linear costs": ({"model": "linear"}, "costs", 3),
    "quadratic": ({"model": "quadratic"}, "numbers", 2),
    "product": ({"model": "product", "max_terms": 3, "functions": ()}, "numbers", 1),
    "square": ({"model": "square"}, "numbers", 1),
    "averaged": ({"model": "averaged"}, 2, 4),
    "perceptron": ({"model": "perceptron"}, 3, 4),
    "kernel": ({"model": "kernel"}, 2, 4),
    "given": ({"model": "linear", "formula": "a*x/(b + x) + c*log(1 + income)"}, "costs", 0),
    "given by group": ({"model": "linear", "formula": "a*sqrt(x) + b", "share": "b"}, "numbers", 1),
}


@pytest.fixture(scope="module")
def fitted():
    """Models by name and seed, so that PostgreSQL's test need not fit them again."""
    return {}


@pytest.fixture(params=TABLE_MODELS)
def doors(request, seed, draw, fitted, tmp_path):
    name = request.param
    options, target, categories = TABLE_MODELS[name]
    drawn = draw([seed, zlib.crc32(name.encode())], categories=categories)
    if (name, seed) not in fitted:
        by = {"by": next(iter(drawn.kinds))} if "share" in options else {}
        way = ["text", "typed", "text", "narrow"][(seed + (categories or 0)) % 4]
        tables = typings(drawn.text, drawn.sorts)
        table = tables[way].assign(y=drawn.target(target))
        for word in (one for one, sort in drawn.sorts.items() if sort == "word" and way != "text"):
            table[word] = tables["respelt"][word]
        table["flag"] = drawn.text["flag"].astype(float)
        fitted[name, seed] = TableModel("y", kinds=drawn.kinds, **options, **by).fit(table), way
    model, way = fitted[name, seed]
    return Doors(model, new_rows(drawn), drawn.sorts, tmp_path, way)


def test_a_table_model_gives_one_answer(doors):
    doors.check(doors.frames(), doors.table_model())
    if doors.model.expressions_:
        doors.check(doors.exports())


def test_postgres_gives_the_same(doors, postgres):
    if doors.model.expressions_:
        doors.check(doors.postgres(postgres))


@pytest.fixture(params=[("AdditiveRegressor", "numbers"), ("AdditiveClassifier", 2)], ids=str)
def additive_doors(request, seed, draw, tmp_path):
    """A bare additive model takes categories and blanks, but reads no numbers from text."""
    name, target = request.param
    drawn = draw([seed, len(name)], categories=6)
    del drawn.text["when"], drawn.sorts["when"]
    drawn.sorts["flag"] = "measure"
    measures = {one: float for one, sort in drawn.sorts.items() if sort == "measure"}
    way = ["text", "typed", "narrow"][(seed + len(name)) % 3]
    table = typings(drawn.text, drawn.sorts)[way].astype(measures)
    model = getattr(rosenblatt, name)(categories=list(drawn.kinds)).fit(table, drawn.target(target))
    tables = {one: rows.astype(measures) for one, rows in new_rows(drawn).items()}
    return Doors(model, tables, drawn.sorts, tmp_path, way)


def test_a_bare_additive_model_gives_one_answer(additive_doors):
    doors = additive_doors
    doors.check(doors.frames(), doors.exports())


def test_postgres_gives_the_same_for_a_bare_additive_model(additive_doors, postgres):
    additive_doors.check(additive_doors.postgres(postgres))


ESTIMATORS = {
    "LeastSquares": ({}, "numbers"),
    "QuadraticRegressor": ({}, "numbers"),
    "ProductRegressor": ({"max_terms": 2, "functions": ()}, "costs"),
    "FormulaRegressor": ({"formula": "a*exp(b*x) + c*claims"}, "numbers"),
    "SquareNetwork": ({}, "numbers"),
    "Perceptron": ({}, 2),
    "AveragedPerceptron": ({}, 3),
    "KernelPerceptron": ({}, 2),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_bare_estimator_gives_one_answer(name, seed, draw, tmp_path):
    options, target = ESTIMATORS[name]
    drawn = draw([seed, len(name)], rows=120, categories=0, blanks=0)
    del drawn.text["when"], drawn.sorts["when"]
    model = getattr(rosenblatt, name)(**options)
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    model.fit(drawn.text.astype(float), drawn.target(target))
    tables = new_rows(drawn, are_known=True)
    doors = Doors(model, {way: tables[way] for way in ("typed", "narrow")}, drawn.sorts, tmp_path)
    doors.check(doors.frames(), () if name == "KernelPerceptron" else doors.exports())
