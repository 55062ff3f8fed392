"""`history_.records()` tells each step as it happened."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rosenblatt
from rosenblatt import Perceptron, SquareNetwork
from rosenblatt.datasets import make_arithmetic


def rows(classes=2):
    random = np.random.default_rng(0)
    return random.integers(-3, 4, (30, 3)) / 10, random.choice(list("abc"[:classes]), 30)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "settings", [{}, {"shuffle": False, "update_on_tie": False}, {"early_stopping": True}]
)
def test_each_record_is_one_step_of_the_rule(classes, settings):
    X, y = rows(classes)
    model = Perceptron(max_iter=3, eta0=0.1, pocket=False, record_weights=True, **settings)
    records = model.fit(X, y).history_.records()
    weights = {}
    for step in records:
        rule, x = step.get("rule", "b"), X[step["row"]]
        w, b = weights.get(rule, (np.zeros(3), 0.0))
        target = 1 if y[step["row"]] == rule else -1
        assert (step["inputs"], step["label"], step["target"]) == (list(x), y[step["row"]], target)
        assert_allclose([*step["weights_before"], step["bias_before"]], [*w, b], atol=1e-12)
        assert step["score"] == pytest.approx(w @ x + b, abs=1e-12)
        change = 0.1 * target * step["updated"]
        weights[rule] = w, b = w + change * x, b + change
        assert_allclose([*step["weights_after"], step["bias_after"]], [*w, b], atol=1e-12)
    assert_allclose([w for w, _ in weights.values()], model.coef_, atol=1e-12)
    assert_array_equal(pd.DataFrame(records).groupby("pass").updated.sum(), model.history_.mistakes)


def test_the_records_follow_a_penalty_weights_and_a_start_on_sparse_rows():
    X, y = rows()
    model = Perceptron(penalty="elasticnet", alpha=0.02, max_iter=2, pocket=False)
    model.set_params(record_weights=True)
    model.fit(sparse.csr_matrix(X), y, [1, 2, 3], [4], sample_weight=np.arange(30) % 3)
    records = model.history_.records()
    assert (records[0]["weights_before"], records[0]["bias_before"]) == ([1, 2, 3], 4)
    assert [step["row"] for step in records if step["updated"]] == list(model.history_.rows)
    assert_allclose(records[-1]["weights_after"], model.coef_[0])


def test_the_records_of_a_stream_are_those_of_its_last_batch():
    X, y = rows()
    model = Perceptron(record_weights=True).partial_fit(X[:20], y[:20])
    before = model.coef_[0].tolist()
    records = model.partial_fit(X[20:], y[20:]).history_.records()
    assert len(records) == 10
    assert records[0]["weights_before"] == before
    assert records[-1]["weights_after"] == model.coef_[0].tolist()


def test_a_square_networks_records_are_steps_down_the_gradient():
    X, y = make_arithmetic(20, random_state=0)
    network = SquareNetwork(2, 0.1, "classic", 3, random_state=0, record_weights=True).fit(X, y)
    records = network.history_.records()
    assert [step["pass"] for step in records] == [1] * 20 + [2] * 20 + [3] * 20
    for step in records:
        W, v, x = (np.array(step[key]) for key in ("hidden_before", "output_before", "inputs"))
        z, error = W @ x, step["score"] - y[step["row"]]
        assert step["score"] == pytest.approx(v @ z**2)
        assert_allclose(step["hidden_after"], W - 0.1 * np.outer(2 * error * v * z, x))
        assert_allclose(step["output_after"], v - 0.1 * error * z**2)
    assert records[-1]["hidden_after"] == network.hidden_weights_.tolist()


@pytest.mark.parametrize("model", [Perceptron(max_iter=2), SquareNetwork(2, 0.1, "classic")])
def test_records_need_recording_and_no_file_holds_the_rows(model, tmp_path):
    X, y = rows()[0], np.arange(30) % 2
    with pytest.raises(ValueError, match="record_weights=True"):
        model.fit(X, y).history_.records()
    records = model.set_params(record_weights=True).fit(X, y).history_.records()
    X[:] = 9
    assert model.history_.records(first=5) == records[:5]
    rosenblatt.save(model, tmp_path / "a.model")
    with pytest.raises(ValueError, match="no training rows"):
        rosenblatt.load(tmp_path / "a.model").history_.records()
