"""The two rules that the lesson prints are the library's."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rosenblatt import classics
from rosenblatt.datasets import make_arithmetic

LESSON = (Path(__file__).parents[1] / "docs" / "classics.md").read_text(encoding="utf-8")


def printed_rule(name):
    blocks = re.findall(r"^```python\n(.*?)^```", LESSON, re.MULTILINE | re.DOTALL)
    (program,) = (block for block in blocks if f"def {name}(" in block)
    assert len([line for line in program.splitlines() if line]) <= 10
    exec(program, names := {})
    return names[name]


def weights_of(model):
    return np.append(model.coef_, model.intercept_)


@pytest.mark.parametrize("gap", [2, 0.1, -4])
def test_the_perceptron_on_the_moons(gap):
    run = classics.moons(seed=1, rate=0.3, steps=200, gap=gap, epochs=5)
    assert_allclose(printed_rule("perceptron")(run.X, run.y, 0.3, 5), weights_of(run.separator))


def test_the_perceptron_where_scores_tie():
    run, rule = classics.xor(steps=4), printed_rule("perceptron")
    for model, y in (run.and_perceptron, run.y_and), (run.xor_perceptron, run.y_xor):
        assert_allclose(rule(run.X, 2 * y - 1, passes=model.n_iter_), weights_of(model))


@pytest.mark.parametrize(("seed", "rates"), [(0, (1, 1)), (1, (0.5, 0.2)), (2, (0.1, 0.6))])
def test_the_square_network(seed, rates):
    path = classics.multiply(seed=seed, rate=rates, steps=100).trajectory
    X, y = make_arithmetic(100, random_state=seed)
    W, v = printed_rule("square_network")(X, y, path.hidden[0], path.output[0], rates)
    assert_allclose(W, path.hidden[-1])
    assert_allclose(v, path.output[-1])
