"""An edit of a fitted attribute reaches every way of predicting, or is refused."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

import rosenblatt
from rosenblatt.arrays import read_only
from rosenblatt.model.expression import evaluate
from rosenblatt.model.fields import from_fields
from rosenblatt.model_file import read_record

X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "c"])
LABELS, NUMBERS = np.digitize(X.a - X.b, [-0.5, 0.5]), X.a * X.b + X.c**2
LINEAR = [rosenblatt.Perceptron, rosenblatt.AveragedPerceptron]


def streamed(model, labels=LABELS):
    for row, label in zip(X.to_dict("records"), labels.tolist(), strict=True):
        model.learn_one(row, label)
    return model


MODELS = {
    "perceptron": lambda: rosenblatt.Perceptron(max_iter=5).fit(X, LABELS),
    "perceptron-stream": lambda: streamed(rosenblatt.Perceptron()),
    "averaged": lambda: rosenblatt.AveragedPerceptron().fit(X, LABELS),
    "averaged-stream": lambda: streamed(rosenblatt.AveragedPerceptron()),
    "kernel": lambda: rosenblatt.KernelPerceptron().fit(X, LABELS),
    "linear": lambda: rosenblatt.LeastSquares().fit(X, X.a + NUMBERS),
    "quadratic": lambda: rosenblatt.QuadraticRegressor().fit(X, X.a + NUMBERS),
    "square": lambda: rosenblatt.SquareNetwork(random_state=0).fit(X, NUMBERS),
}
# These say how training went. Every other attribute is a part of the model.
NOTES = {"n_iter_", "t_", "support_"}


def reloaded(model, path):
    rosenblatt.save(model, path)
    return rosenblatt.load(path)


def answers(model, path):
    """The scores and predictions, once it is shown that all ways to them agree."""
    rows = X.set_axis(model.feature_names_in_, axis=1)
    loaded, predicted = reloaded(model, path), model.predict(rows)
    scores = model.decision_function(rows) if is_classifier(model) else predicted[:, None]
    assert_array_equal(loaded.predict(rows), predicted)
    if is_classifier(model):
        assert_array_equal(loaded.decision_function(rows), scores)
        for given in rows.to_numpy(), rows.to_dict("records"):
            assert [model.predict_one(row) for row in given] == predicted.tolist()
    else:
        assert_allclose(model.formula_(rows), predicted, atol=1e-9)
    if hasattr(model, "function_"):
        read = from_fields(type(model.function_), read_record(path)["fitted"])
        trees = model.expressions(list(rows))
        assert read.expressions(list(rows)) == trees
        assert_allclose(read(rows.to_numpy()), scores, atol=1e-9)
        assert_allclose(model.function_(rows.to_numpy()), scores, atol=1e-9)
        assert_allclose(np.transpose([evaluate(e, rows, 40) for e in trees]), scores, atol=1e-9)
    return scores.tolist(), predicted.tolist(), list(rows)


def fitted_values(model):
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    values = {name: getattr(model, name, None) for name in names}
    return {name: v for name, v in values.items() if isinstance(v, np.ndarray | float | int)}


def changed(value, random):
    if np.asarray(value).dtype.kind == "f":
        return value + random.normal(size=np.shape(value))
    return np.roll(value, 1) if np.ndim(value) else value + 1


def assign(model, name, value):
    setattr(model, name, value)


def write_into(model, name, value):
    getattr(model, name)[...] = value


@pytest.mark.parametrize("kind", MODELS)
def test_an_edit_reaches_every_door_or_is_refused(kind, tmp_path):
    random, path, fitted = np.random.default_rng(1), tmp_path / "model", MODELS[kind]
    copies = (
        fitted,
        lambda: deepcopy(fitted()),
        lambda: pickle.loads(pickle.dumps(fitted())),
        lambda: reloaded(fitted(), path),
    )
    for name, value in fitted_values(fitted()).items():
        for copy in copies:
            for edit in [assign, write_into][: 1 + bool(np.ndim(value))]:
                model = copy()
                before = answers(model, path)  # Whatever is kept for speed is now in place.
                try:
                    edit(model, name, changed(value, random))
                except (AttributeError, ValueError):
                    assert name not in ("coef_", "intercept_") or kind == "quadratic"
                    assert answers(model, path) == before
                    continue
                if name == "n_features_in_":
                    with pytest.raises(ValueError):
                        model.predict(X)
                    with pytest.raises(ValueError):
                        rosenblatt.save(model, path)
                else:
                    assert (answers(model, path) == before) == (name in NOTES), name


@pytest.mark.parametrize("kind", ["quadratic", "square"])
def test_a_function_is_read_only(kind):
    function = MODELS[kind]().function_
    for one in function, deepcopy(function), pickle.loads(pickle.dumps(function)):
        arrays = [value for value in vars(one).values() if isinstance(value, np.ndarray)]
        assert arrays
        assert not any(array.flags.writeable for array in arrays)


@pytest.mark.parametrize("edit", [assign, write_into])
@pytest.mark.parametrize("labels", [np.ones(40, int), LABELS > 0, LABELS], ids=["1", "2", "3"])
def test_a_perceptron_learns_on_from_edited_weights(edit, labels):
    model = streamed(rosenblatt.Perceptron(), labels)
    weights = np.full(model.coef_.shape, 7.0)
    edit(model, "coef_", weights.copy())
    assert_array_equal(model.learn_one(np.zeros(3), labels[0]).coef_, weights)


def test_least_squares_takes_weights_of_any_type(tmp_path):
    model = MODELS["linear"]()
    model.coef_, model.intercept_ = [1, 0, 2], 3
    assert_allclose(answers(model, tmp_path / "model")[1], X.a + 2 * X.c + 3)


def freeze(holder):
    """Make every array within it read-only."""
    if isinstance(holder, np.ndarray):
        read_only(holder)
    for part in holder if isinstance(holder, tuple) else getattr(holder, "__dict__", {}).values():
        if not isinstance(part, type):
            freeze(part)


@pytest.mark.parametrize("cls", LINEAR)
@pytest.mark.parametrize("learn", [streamed, lambda model: model.partial_fit(X, LABELS)])
def test_learning_copies_read_only_arrays(cls, learn):
    model = deepcopy(streamed(cls()))
    expected = learn(deepcopy(model)).coef_
    freeze(model)
    frozen, before = model.coef_, model.coef_.copy()
    assert_array_equal(learn(model).coef_, expected)
    assert_array_equal(frozen, before)
