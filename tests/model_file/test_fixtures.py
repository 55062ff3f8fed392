"""Saved files of every kind of model, which every later version must open.

Never replace one that was released, as version 1 is. Run this file to add those that today's
version lacks. Until that version is released, its files may be deleted and made again.
"""

import io
import json
import warnings
import zipfile
from enum import Enum
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.model_file.archive import VERSION
from rosenblatt.model_file.classes import HOMES, class_named
from rosenblatt.model_file.state import Decoder, Encoder

FOLDER = Path(__file__).parent / "fixtures"
FILES = sorted(FOLDER.glob("*/*.model"))

STEPS = np.arange(40)
X = pd.DataFrame({"a": 1 + STEPS * 7 % 11 / 4, "b": 1 + STEPS * 5 % 13 / 3})
LABELS = np.array(["low", "middle", "high"])[np.digitize(X.a - X.b, [-1.5, 0])]
NUMBERS = X.a * X.b**1.37 + np.sin(STEPS) / 50
TABLE = X.assign(
    colour=np.array(["red", "green", None])[STEPS % 3],
    day=[f"2024-03-{1 + step % 28:02}" for step in STEPS],
    remark=[f"row {step} was rather {label} today" for step, label in enumerate(LABELS)],
)
WIDE = X.assign(**{f"wave{k}": np.sin(k * STEPS**2) for k in range(1, 5)})


def models():
    yield "perceptron", rosenblatt.Perceptron(max_iter=3, record_weights=True).fit(X, LABELS)
    yield "averaged", rosenblatt.AveragedPerceptron().fit(X, LABELS)
    yield "kernel", rosenblatt.KernelPerceptron().fit(X, LABELS)
    for name, model in (
        ("perceptron", rosenblatt.Perceptron()),
        ("averaged", rosenblatt.AveragedPerceptron()),
    ):
        for row, label in zip(X.to_dict("records"), LABELS.tolist(), strict=True):
            model.learn_one(row, label)
        yield f"{name}-stream", model
    yield "square", rosenblatt.SquareNetwork(random_state=0).fit(X, X.a * X.b)
    yield "quadratic", rosenblatt.QuadraticRegressor().fit(X, NUMBERS)
    yield "product", rosenblatt.ProductRegressor().fit(X, NUMBERS)
    yield "table-classes", rosenblatt.TableModel().fit(TABLE.assign(label=LABELS))
    for name in "compare", "linear":
        table = TABLE.drop(columns="remark").assign(y=NUMBERS)
        yield f"table-{name}", rosenblatt.TableModel(model=name).fit(table)
    table = WIDE.assign(y=(WIDE @ np.arange(1, 7)) ** 2)
    yield "table-long", rosenblatt.TableModel(model="quadratic").fit(table)
    yield "table-kernel", rosenblatt.TableModel(model="kernel").fit(X.assign(label=LABELS))
    yield "perceptron-sparse", rosenblatt.Perceptron(max_iter=3).fit(X, LABELS).sparsify()
    voted = rosenblatt.KernelPerceptron(kernel="poly", voted=True, budget=8)
    yield "kernel-voted", voted.fit(X.astype(pd.SparseDtype(float, 0)), LABELS == "low")
    seed = np.random.RandomState(0)
    classic = rosenblatt.SquareNetwork(2, (1e-4, 2e-4), "classic", None, True, seed, True)
    yield "square-classic", classic.fit(X, X.a * X.b)
    text = "-3*b*sqrt((2*sign(a)*sqrt(abs(a)) + 1)/(0.5/abs(b)^1.37 + 3))"
    yield "formula", rosenblatt.Formula.parse(text, ("a", "b"))


def answers(model):
    rows = TABLE.assign(**WIDE) if isinstance(model, rosenblatt.TableModel) else X
    return getattr(model, "decision_function", getattr(model, "predict", model))(rows)


def learn_more(model):
    if hasattr(model, "partial_fit"):
        model.partial_fit(X, LABELS if hasattr(model, "classes_") else X.a * X.b)
    if hasattr(model, "learn_one"):
        model.learn_one({"a": 1, "b": 2}, "low").predict_one({"a": 1, "b": 2})


def attributes(model):
    """The names that a file would hold for each class in a model."""
    found = {}

    def note(node):
        if "class" in node:
            found.setdefault(node["class"], set()).update(node.get("state", ()))
        return node

    json.loads(json.dumps(Encoder().encode(model, "model")), object_hook=note)
    return found


def members():
    """Every member of every enum, as saved. The models hold only a few of them."""
    enums = [cls for cls in map(class_named, sorted(HOMES)) if issubclass(cls, Enum)]
    nodes = Encoder().encode([member for cls in enums for member in cls], "members")
    return "[\n" + ",\n".join(map(json.dumps, nodes)) + "\n]\n"


def test_a_model_from_any_version_has_the_attributes_of_a_new_one():
    """If this fails, a saved name has changed, and older files need an upgrade."""
    for name, model in models():
        assert (FOLDER / f"version-{VERSION}" / f"{name}.model").exists()
        new = attributes(model)
        for path in FOLDER.glob(f"*/{name}.model"):
            old = attributes(rosenblatt.load(path))
            for shared in old.keys() & new.keys():
                assert old[shared] == new[shared], f"{shared} in {path}"


def test_every_enum_member_that_a_version_could_save_still_opens():
    assert (FOLDER / f"version-{VERSION}" / "members.json").exists()
    for path in FOLDER.glob("*/members.json"):
        version = int(path.parent.name.removeprefix("version-"))
        for node in json.loads(path.read_text()):
            assert isinstance(Decoder([], version).decode(node), class_named(node["class"]))


def test_every_saved_class_is_in_a_fixture():
    saved = {name for path in FILES for name in attributes(rosenblatt.load(path))}
    assert {name for name in HOMES if class_named(name)} - saved == set()


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_opens_answers_as_it_did_and_learns_on(path):
    model, expected = rosenblatt.load(path), json.loads(path.with_suffix(".json").read_text())
    found = answers(model)
    assert found.tolist() == (
        expected if found.dtype.kind != "f" else pytest.approx(np.array(expected), 1e-4, 1e-4)
    )
    learn_more(model)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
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
    folder = FOLDER / f"version-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    if not (path := folder / "members.json").exists():
        path.write_text(members())
    for name, model in models():
        if not (path := folder / f"{name}.model").exists():
            rosenblatt.save(model, path)
            path.with_suffix(".json").write_text(json.dumps(answers(model).tolist()) + "\n")
