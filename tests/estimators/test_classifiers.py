"""What all three classifiers promise."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

from rosenblatt import AveragedPerceptron, KernelPerceptron, Perceptron
from rosenblatt.model.expression import evaluate


@pytest.mark.parametrize("cls", [Perceptron, AveragedPerceptron, KernelPerceptron])
@pytest.mark.parametrize("names", [[0, 1], [False, True], [2.0, 7.0], ["no", "yes"]], ids=str)
def test_labels_held_as_objects_are_scored(cls, names):
    random = np.random.default_rng(0)
    X, weight = random.normal(size=(60, 2)), random.random(60)
    plain = np.array(names)[(X[:, 0] + random.normal(size=60) > 0).astype(int)]
    objects = pd.Series(plain.tolist(), dtype=object)
    expected = accuracy_score(plain, cls().fit(X, plain).predict(X), sample_weight=weight)
    for learnt in plain, objects:
        for given in plain, objects:
            assert cls().fit(X, learnt).score(X, given, weight) == pytest.approx(expected)


@pytest.mark.parametrize("cls", [Perceptron, AveragedPerceptron])
@pytest.mark.parametrize("classes", [2, 4])
def test_the_expressions_give_the_scores(cls, classes, rng):
    X, names = rng.normal(size=(60, 3)), ["a", "b", "c"]
    model = cls().fit(X, np.arange(60) % classes)
    table = dict(zip(names, X.T, strict=True))
    found = [evaluate(score, table, 60) for score in model.expressions(names)]
    np.testing.assert_allclose(np.squeeze(found).T, model.decision_function(X), atol=1e-12)
    assert model.sparsify().expressions(names) == model.densify().expressions(names)
    with pytest.raises(ValueError, match="2 names for 3 columns"):
        model.expressions(names[:2])


def test_a_kernel_has_no_expressions():
    assert KernelPerceptron().fit([[0], [1]], [0, 1]).expressions(["a"]) == ()


def test_a_score_refuses_labels_of_another_kind_and_counts_new_ones_wrong():
    model = Perceptron().fit([[0], [1]], [0, 1])
    assert model.score([[0], [1]], [0, 5]) == 0.5
    with pytest.raises(ValueError, match="another kind"):
        model.score([[0], [1]], ["0", "1"])


@pytest.mark.parametrize(
    "model",
    [
        Perceptron(max_iter=2),
        AveragedPerceptron(max_iter=2),
        KernelPerceptron(max_iter=1, budget=60),
    ],
    ids=lambda model: type(model).__name__,
)
def test_many_classes_need_no_array_of_classes_by_rows(model):
    rows, classes = 20_000, 1000
    X, y = np.random.default_rng(0).normal(size=(rows, 8)), np.arange(rows) % classes
    model.fit(X[:100], y[:100] % 20).predict(X[:100])  # Compiling is not counted.
    tracemalloc.start()
    model.fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * rows * classes
