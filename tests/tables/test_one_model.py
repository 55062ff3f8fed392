"""Every door reads one `Model`, and the command needs nothing else."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LogisticRegression

import rosenblatt
from rosenblatt import TableModel


@pytest.fixture
def table(rng):
    table = pd.DataFrame({"a": rng.uniform(1, 3, 120), "kind": rng.choice(list("pq"), 120)})
    return table.assign(y=table.a**2 - 4 + (table.kind == "p") + rng.normal(0, 0.2, 120))


def doors(model, table, folder):
    rosenblatt.save(model, folder / "m")
    program, rows = {}, table.to_dict("records")
    exec(rosenblatt.export(model, "python"), program)
    return [
        model.predict(table),
        rosenblatt.load(folder / "m").predict(table),
        pickle.loads(pickle.dumps(model)).predict(table),
        [model.predict_one(row) for row in rows],
        [program["predict"](row) for row in rows],
        model.formula_(table),
    ]


def test_new_weights_reach_every_door(table, tmp_path):
    model = TableModel(model="linear").fit(table)
    before = doors(model, table, tmp_path)[0]
    model.estimator_.coef_, model.estimator_.intercept_ = 0 * model.estimator_.coef_, 7.0
    assert before.std() > 1
    np.testing.assert_allclose(doors(model, table, tmp_path), 7)


@pytest.mark.parametrize("copied", [lambda model: model, copy.deepcopy])
def test_an_edit_in_place_is_refused(table, copied):
    linear = copied(TableModel(model="linear").fit(table))
    additive = copied(TableModel(model="additive").fit(table))
    arrays = linear.estimator_.coef_, linear.encoder_.fill, additive.terms_[0].scores
    for array in (*arrays, linear.model_.function.weights):
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 0
    with pytest.raises(AttributeError):
        linear.model_.function = None


@pytest.mark.parametrize("labels", [[" >50K", " <=50K"], ["Yes", "yes"], ["None", "NA"]])
def test_the_labels_of_y_come_back_as_they_were(table, labels, tmp_path):
    X, y = table.drop(columns="y"), np.where(table.y > 0, *labels)
    rosenblatt.save(TableModel().fit(X, y), tmp_path / "m")
    model = rosenblatt.load(tmp_path / "m")
    assert model.classes_.tolist() == sorted(labels)
    assert model.score(X, y) == np.mean(model.predict(X) == y) > 0.9
    assert model.predict_one(X.iloc[0].to_dict()) == model.predict(X)[0]


def test_it_can_be_stacked(table):
    X, y = table.drop(columns="y"), table.y
    members = [(name, TableModel(model=name)) for name in ("perceptron", "averaged")]
    stack = StackingClassifier(members, LogisticRegression(), cv=3).fit(X, y > 0)
    assert stack.stack_method_ == ["predict", "predict_proba"]
    assert stack.score(X, y > 0) > 0.9
    assert (stack.n_features_in_, stack.feature_names_in_.tolist()) == (2, ["a", "kind"])
    assert StackingRegressor([("line", TableModel(model="linear"))]).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    "options",
    [
        *({"model": name} for name in ("linear", "product", "quadratic", "square", "additive")),
        *({"model": name, "target": "kind"} for name in ("averaged", "perceptron", "additive")),
        {"formula": "c*a^p + d", "by": "kind"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore")
def test_the_command_predicts_without_the_heavy_libraries(table, options, tmp_path):
    model = TableModel(**options).fit(table)
    rosenblatt.save(model, tmp_path / "m")
    table.to_csv(tmp_path / "t.csv", index=False)
    program = """
import contextlib, sys
from rosenblatt.cli import main
for words in "predict m t.csv --out p.csv", "export m --to sql", "show m":
    with contextlib.suppress(SystemExit):
        main(words.split())
print(*sys.modules)
"""
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "SELECT" in said and str(model.report_) in said
    assert not {"sklearn", "numba", "pandas", "matplotlib"} & set(said.splitlines()[-1].split())
    answers = pd.read_csv(tmp_path / "p.csv").prediction.tolist()
    assert answers == pytest.approx(model.predict(table).tolist())


def test_a_blank_reading_does_not_make_a_line_beat_the_true_curve(rng):
    t = np.arange(0.0, 12.5, 0.5)
    y = np.append(0.1, (30 * t * np.exp(-0.4 * t) * rng.normal(1, 0.05, len(t)))[1:])
    model = TableModel(formula=["a*t*exp(-k*t)", "a + b*t"], loss="relative", model="linear")
    report = model.fit(pd.DataFrame({"t": t, "y": y})).report_
    curve, line = report.hypotheses[:2]
    assert (curve.number, report.loss) == (1, "relative")
    assert 30 < line.aicc < 300
    assert model.parameters_["k"].value == pytest.approx(0.4, rel=0.03)


@pytest.mark.parametrize("model", [{"model": "linear"}, {"formula": "a*x + b", "model": "linear"}])
@pytest.mark.parametrize("role", ["sigma", "weight"])
def test_intervals_cover_whatever_the_size_of_the_bars_or_weights(model, role, rng):
    def drawn(rows):
        x, noise = rng.uniform(0, 10, rows), rng.choice([0.1, 2.0], rows)
        given = noise / 3 if role == "sigma" else noise**-2
        return pd.DataFrame({"x": x, "given": given, "y": x - 5 + rng.normal(0, noise)}), noise

    (table, _), (new, noise) = drawn(300), drawn(3000)
    low, high = TableModel("y", **model, **{role: "given"}).fit(table).predict_interval(new)
    covered = (low <= new.y) & (new.y <= high)
    assert covered.groupby(noise).mean().tolist() == pytest.approx([0.95, 0.95], abs=0.03)
