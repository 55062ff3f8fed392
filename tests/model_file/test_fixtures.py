"""Saved files of every kind of model, which every later version must open.

Run this file to make the fixtures of today's format again. It refuses once that is `RELEASED`.
"""

import io
import json
import re
import shutil
import warnings
import zipfile
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import rosenblatt
from rosenblatt.model_file.archive import VERSION

RELEASED = 2  # The newest format that users have files of.

FOLDER = Path(__file__).parent / "fixtures"
FILES = sorted(FOLDER.glob("*/*.model"))
TODAY = FOLDER / f"version-{VERSION}"
MANUAL = Path(__file__).parents[2] / "docs" / "model-file.md"

STEPS = np.arange(40)
X = pd.DataFrame({"a": 1 + STEPS * 7 % 11 / 4, "b": 1 + STEPS * 5 % 13 / 3})
LABELS = np.array(["low", "middle", "high"])[np.digitize(X.a - X.b, [-1.5, 0])]
NUMBERS = X.a * X.b**1.37 + np.sin(STEPS) / 50
TABLE = X.assign(
    colour=np.array(["red", "green", None])[STEPS % 3],
    day=[f"2024-03-{1 + step % 28:02}" for step in STEPS],
    remark=[f"row {step} was rather {label} today" for step, label in enumerate(LABELS)],
    **{f"wave{k}": np.sin(k * STEPS**2) for k in range(1, 5)},
)


@cache
def models():
    few = {"max_iter": 3, "warm_start": True, "class_weight": {"low": 2}}
    voted = rosenblatt.KernelPerceptron(kernel="poly", voted=True, budget=8)
    classic = {"recipe": "classic", "learning_rate": (1e-4, 2e-4), "record_weights": True}
    seed = np.random.RandomState(0)
    text = "-3*b*sqrt((2*sign(a)*sqrt(abs(a)) + 1)/(0.5/abs(b)^1.37 + 3))"
    compare = rosenblatt.TableModel(model="compare", functions=(), max_terms=4)
    words, plain = TABLE[["a", "colour", "remark"]], TABLE[["a", "b", "colour", "day"]]
    return {
        "perceptron": rosenblatt.Perceptron(**few).fit(X, LABELS),
        "perceptron-stream": streamed(rosenblatt.Perceptron(record_weights=True)),
        "perceptron-sparse": rosenblatt.Perceptron(max_iter=3).fit(X, LABELS).sparsify(),
        "averaged": rosenblatt.AveragedPerceptron().fit(X, LABELS),
        "averaged-stream": streamed(rosenblatt.AveragedPerceptron()),
        "kernel": rosenblatt.KernelPerceptron().fit(X, LABELS),
        "kernel-voted": voted.fit(X.astype(pd.SparseDtype(float, 0)), LABELS == "low"),
        "additive-classes": rosenblatt.AdditiveClassifier().fit(X, LABELS),
        "additive-numbers": rosenblatt.AdditiveRegressor(categories=["a"]).fit(X, NUMBERS),
        "linear": rosenblatt.LeastSquares().fit(X, NUMBERS),
        "square": rosenblatt.SquareNetwork(random_state=0).partial_fit(X, X.a * X.b),
        "square-classic": rosenblatt.SquareNetwork(random_state=seed, **classic).fit(X, X.a * X.b),
        "quadratic": rosenblatt.QuadraticRegressor().fit(X, NUMBERS),
        "product": rosenblatt.ProductRegressor().fit(X, NUMBERS),
        "curve": rosenblatt.FormulaRegressor("c*a*b^p").fit(X, NUMBERS, sigma=0.02),
        "formula": rosenblatt.Formula.parse(text, ("a", "b")),
        "table-classes": rosenblatt.TableModel().fit(words.assign(label=LABELS)),
        "table-compare": compare.fit(plain.assign(y=NUMBERS)),
    }


def streamed(model):
    for row, label in zip(X.to_dict("records"), LABELS.tolist(), strict=True):
        model.learn_one(row, label)
    return model


def answers(model):
    rows = TABLE if isinstance(model, rosenblatt.TableModel) else X
    return getattr(model, "decision_function", getattr(model, "predict", model))(rows)


def learn_more(model):
    if getattr(model, "warm_start", False):
        model.fit(X, LABELS)
    if hasattr(model, "partial_fit"):
        model.partial_fit(X, LABELS if hasattr(model, "classes_") else X.a * X.b)
    if hasattr(model, "learn_one"):
        model.learn_one({"a": 1, "b": 2}, "low").predict_one({"a": 1, "b": 2})
    return model


def record_in(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("header.json"))["model"]


def keys_of(node, above=()):
    """The path to each field. An expression and a value with a "type" count as one."""
    if isinstance(node, list):
        return {above}.union(*(keys_of(item, above) for item in node))
    if not isinstance(node, dict) or "type" in node or {"expression", "parameters"} & set(above):
        return {above}
    return {path for key, item in node.items() for path in keys_of(item, (*above, key))}


def public_attributes(model):
    return {name for name in vars(model) if name.endswith("_")} - {"points_"}


def test_every_public_model_has_a_fixture():
    saved = {record_in(path)["name"] for path in TODAY.glob("*.model")}
    assert saved == {name for name in rosenblatt.__all__ if name[0].isupper()}


def test_a_new_file_has_the_keys_of_the_fixtures(tmp_path):
    """If this fails, the format has changed. docs/model-file.md says what to do then."""
    for name, model in models().items():
        rosenblatt.save(model, tmp_path / name)
        assert keys_of(record_in(tmp_path / name)) == keys_of(record_in(TODAY / f"{name}.model"))


def test_the_manual_lists_every_key():
    documented = set(re.findall(r"`(\w+)`", MANUAL.read_text(encoding="utf-8")))
    for path in TODAY.glob("*.model"):
        for keys in keys_of(record_in(path)):
            own = keys[: keys.index("report") + 1] if "report" in keys else keys
            assert set(own) <= documented, path.name


def test_a_loaded_model_is_the_same_and_learns_on_as_if_never_saved(tmp_path):
    for name, model in deepcopy(models()).items():
        rosenblatt.save(model, tmp_path / name)
        loaded = rosenblatt.load(tmp_path / name)
        assert public_attributes(loaded) == public_attributes(model)
        assert getattr(loaded, "report_", None) == getattr(model, "report_", None)
        assert answers(loaded).tobytes() == answers(model).tobytes()
        assert answers(learn_more(loaded)).tobytes() == answers(learn_more(model)).tobytes()
        rosenblatt.save(model, tmp_path / "kept")
        rosenblatt.save(loaded, tmp_path / "loaded")
        assert (tmp_path / "loaded").read_bytes() == (tmp_path / "kept").read_bytes(), name


def test_an_unfitted_model_keeps_its_parameters(tmp_path):
    for model in models().values():
        if hasattr(model, "get_params"):
            rosenblatt.save(clone(model), tmp_path / "model")
            loaded = rosenblatt.load(tmp_path / "model")
            assert not public_attributes(loaded)
            assert repr(loaded).partition(" at ")[0] == repr(model).partition(" at ")[0]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_opens_answers_as_it_did_and_learns_on(path, tmp_path):
    model, expected = rosenblatt.load(path), json.loads(path.with_suffix(".json").read_text())
    found = answers(model)
    assert found.tolist() == (
        expected if found.dtype.kind != "f" else pytest.approx(np.array(expected), 1e-4, 1e-4)
    )
    twin = next(one for one in models().values() if type(one) is type(model))
    assert public_attributes(model) == public_attributes(twin)
    rosenblatt.save(model, tmp_path / "again")
    again = rosenblatt.load(tmp_path / "again")
    assert answers(learn_more(again)).tobytes() == answers(learn_more(model)).tobytes()


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_array_of_another_shape_is_refused_or_harmless(path, tmp_path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name in (name for name in members if name.endswith(".npy")):
        array = np.atleast_1d(np.load(io.BytesIO(members[name])))
        for changed in array[:-1], array[..., :-1], np.concatenate([array, array]), array[None]:
            np.save(edited := io.BytesIO(), changed)
            with zipfile.ZipFile(tmp_path / "edited", "w") as archive:
                for member, data in (members | {name: edited.getvalue()}).items():
                    archive.writestr(member, data)
            try:
                model = rosenblatt.load(tmp_path / "edited")
            except ValueError as error:
                assert "damaged" in str(error)
                continue
            with warnings.catch_warnings(action="error"):
                assert len(answers(model)) == len(X)
                learn_more(model)


if __name__ == "__main__":
    if VERSION <= RELEASED:
        raise SystemExit(f"Format {VERSION} is released, so its fixtures must stay as they are.")
    shutil.rmtree(TODAY, ignore_errors=True)
    TODAY.mkdir()
    for name, model in models().items():
        rosenblatt.save(model, TODAY / f"{name}.model")
        found = answers(model).tolist()
        rounded = json.loads(json.dumps(found), parse_float=lambda text: round(float(text), 6))
        (TODAY / f"{name}.json").write_text(json.dumps(rounded) + "\n")
