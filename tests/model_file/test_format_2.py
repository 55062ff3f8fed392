"""A table's model of format 2 opens whole, and answers as it did.

The files in format_2_cases/ were saved by the release that wrote that format, from `OPTIONS` and
the rows below. Beside each stand the answers and the report that it gave then.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rosenblatt

CASES = Path(__file__).parent / "format_2_cases"

STEPS = np.arange(90)
TABLE = pd.DataFrame({
    "dose": 1.0 + STEPS * 7 % 23,
    "line": np.array(["wild", "wild", "mutant"])[STEPS % 3],
    "bar": 1 + STEPS % 4 / 2,
    "day": [f"2024-{1 + step % 12:02}-{1 + step % 27:02}" for step in STEPS],
})  # fmt: skip
TABLE["y"] = TABLE.dose**2 * np.where(TABLE.line == "wild", 1, 3) * (1 + np.sin(STEPS**2) / 5)
TABLE["high"] = np.where(TABLE.y > 300, "yes", "no")
NEW = TABLE[:12].assign(dose=[*range(-2, 9), None], line=["wild", "mutant", "new", None] * 3)

NUMBERS, CLASSES = {"target": "y", "ignore": ["high"]}, {"ignore": ["y"]}
OPTIONS = {
    "additive": {"model": "additive", **NUMBERS},
    "additive-classes": {"model": "additive", **CLASSES},
    "groups": {"formula": ["a*dose^p", "a*dose"], "by": "line", "sigma": "bar", **NUMBERS},
    "kernel": {"model": "kernel", **CLASSES},
    "linear": {"model": "linear", "weight": "bar", **NUMBERS},
    "perceptron": {"model": "perceptron", **CLASSES},
    "quadratic": {"model": "quadratic", **NUMBERS},
    "relative": {"formula": "a*dose^2 + b", "loss": "relative", **NUMBERS},
    "square": {"model": "square", "target": "y", "ignore": ["high", "day"]},
}


def answers(model):
    found = {"predict": model.predict(NEW).tolist()}
    if model.report_.log_loss is not None:
        found["probability"] = model.predict_proba(NEW)[:, 1].tolist()
    if model.uncertainty_:
        found["low"], found["high"] = (end.tolist() for end in model.predict_interval(NEW))
    return found


def holds(new, old):
    """Whether plain data has all that the old had."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OPTIONS)
def test_it_answers_and_reports_as_it_did(name, tmp_path):
    expected = json.loads((CASES / f"{name}.json").read_text())
    model = rosenblatt.load(CASES / f"{name}.model")
    rosenblatt.save(model, tmp_path / "again")
    for one in model, rosenblatt.load(tmp_path / "again"):
        assert holds(json.loads(json.dumps(one.report_.to_dict())), expected["report"])
        assert one.report_.target in str(one.report_)
        for what, values in answers(one).items():
            if not isinstance(values[0], str):
                values = pytest.approx(values, rel=1e-5, nan_ok=True)
            assert expected[what] == values, what
