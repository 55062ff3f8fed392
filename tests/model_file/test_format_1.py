"""What a file of format 1 lacks is worked out truly, or said to be unknown.

The files in format_1_cases/ were saved by the first release, from the rows below.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rosenblatt import Perceptron, load, save
from rosenblatt.inference.verdicts.verdict import Verdict
from rosenblatt.linear.perceptron.history import StopReason
from rosenblatt.model_file.format_1.estimators import ObjectReader
from rosenblatt.networks.square.estimator import SquareStop
from rosenblatt.reading import Kind
from rosenblatt.report.facts import Standing

FIXTURES = Path(__file__).parent / "fixtures" / "version-1"
CASES = Path(__file__).parent / "format_1_cases"

STEPS = np.arange(60)
TREES = pd.DataFrame(
    {
        "soil": np.array(["clay"] * 7 + ["peat", "sand", "sand"])[STEPS % 10],  # One is most.
        "age": 5.0 + STEPS * 7 % 23,
        "shade": np.where(STEPS % 4, "open", "under"),  # Two values.
        "plot": [f"plot {name}" for name in "abcdefg" * 8 + "wxyz"],  # Some in a single row.
    }
)
HEIGHT = (
    0.4 * TREES.age + 9 * (TREES.soil == "peat") - 3 * (TREES.shade == "under") + STEPS % 7
) + np.sin(STEPS)
IS_TALL = HEIGHT.median() < HEIGHT
# Each of 60 words is in three rows, and speaks for their class.
WORDS, SPAM = np.eye(60)[np.arange(180) % 60], np.arange(180) % 2


def parts_of(model, column):
    return next(entry.parts for entry in model.report_.ranking if entry.column == column)


def scores(model, rows):
    """The estimator's first score, on features made as the first release made them."""
    features = model.encoder_.features()
    X = np.column_stack([rows[c.name] if v is None else rows[c.name] == v for c, v in features])
    return X @ np.atleast_2d(model.estimator_.coef_)[0] + model.estimator_.intercept_


@pytest.mark.parametrize("name", ["linear", "averaged"])
def test_a_columns_effect_is_the_deviation_of_its_part_in_the_score(name):
    model = load(CASES / f"table-{name}.model")
    effects = {entry.column: entry.effect for entry in model.report_.ranking}
    for column in TREES:
        alone = TREES.iloc[[0] * len(TREES)].assign(**{column: TREES[column].to_numpy()})
        assert effects[column] == pytest.approx(scores(model, alone).std())
    assert list(effects.values()) == sorted(effects.values(), reverse=True)


@pytest.mark.parametrize("name", ["linear", "averaged"])
def test_a_categorys_weights_are_measured_from_its_average(name):
    parts = parts_of(load(CASES / f"table-{name}.model"), "soil")
    shares = {part.value: part.share for part in parts}
    assert shares == pytest.approx({"clay": 0.7, "peat": 0.1, "sand": 0.2})
    assert sum(part.share * part.weights[0][1] for part in parts) == pytest.approx(0)


def test_the_commoner_of_two_values_is_named_only_where_the_file_shows_it():
    averaged, linear = load(CASES / "table-averaged.model"), load(CASES / "table-linear.model")
    assert {part.value: part.share for part in parts_of(averaged, "shade")}["open"] == 0.75
    assert [part.share for part in parts_of(linear, "shade")] == [None, None]
    assert "commoner in 'shade'" in linear.report_.notes[-1]


def test_an_unknown_value_is_still_a_row_of_zeros_and_the_warning_says_so(tmp_path):
    rows = TREES.head(2).assign(soil=["chalk", None])
    save(load(CASES / "table-linear.model"), tmp_path / "again")
    for model in load(CASES / "table-linear.model"), load(tmp_path / "again"):
        with pytest.warns(UserWarning, match="'soil' .* arbitrary weight"):
            assert model.predict(rows) == pytest.approx(scores(model, rows))
        assert model.formula_(rows) == pytest.approx(scores(model, rows))


def test_a_warm_start_goes_on_from_the_last_weights_and_not_from_the_pockets():
    X, settings = TREES[["age"]].assign(step=STEPS % 7), {"max_iter": 4, "warm_start": True}
    loaded, kept = load(CASES / "perceptron.model"), Perceptron(**settings).fit(X, IS_TALL)
    loaded.pocket = kept.pocket = False
    assert loaded.fit(X, IS_TALL).coef_.tolist() == kept.fit(X, IS_TALL).coef_.tolist()


def test_rare_columns_keep_their_weights_when_learning_goes_on():
    model = load(CASES / "averaged.model")
    before = model.coef_[0, 20:].copy()
    seen_again = np.arange(180) % 60 < 20
    for _ in range(2):  # Enough rows for the rule to be tuned again.
        model.partial_fit(WORDS[seen_again], SPAM[seen_again])
    assert (model.coef_[0, 20:] / before).min() > 0.7


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("product", "1.00157*a*b^1.36878"),
        ("square", "a*b"),
        ("table-compare", "1.00157*a*b^1.36878"),
    ],
)
def test_a_formula_reads_as_it_did(name, text):
    assert str(load(FIXTURES / f"{name}.model").formula_) == text


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("table-*.model")), ids=lambda path: path.stem)
def test_a_report_keeps_its_figures_and_can_be_shown(path, capsys):
    with np.load(path) as file:
        old = json.loads(file["header.json"])["model"]["state"]["report_"]["state"]
    model = load(path)
    print(json.dumps(model.to_dict()))
    shown = json.loads(capsys.readouterr().out)
    plain = {name: value for name, value in old.items() if isinstance(value, int | float | str)}
    assert plain == {name: shown[name] for name in plain}
    print(model.report_)
    assert f"{old['rows']} rows" in capsys.readouterr().out


def test_the_largest_terms_of_a_long_formula_are_kept():
    assert "24*b*wave4 (59.2)" in load(FIXTURES / "table-long.model").report_.notes[-1]


def test_every_enum_member_of_format_1_is_still_known():
    enums = {"SquareStop": SquareStop, "StopReason": StopReason, "Verdict": Verdict}
    enums |= {"TableKind": Kind, "TableStanding": Standing}
    for node in json.loads((FIXTURES / "members.json").read_text()):
        if node["class"] != "Sign":  # A formula's signs are now calls of abs and sign.
            assert enums[node["class"]](ObjectReader([]).read(node)).name == node["member"]
