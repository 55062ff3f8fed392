"""Compiled code checks no bounds, so every way into it must. Input gets an answer or a cause."""

import copy
import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier

import rosenblatt

MODELS = [
    rosenblatt.Perceptron(max_iter=3),
    rosenblatt.Perceptron(max_iter=3, penalty="elasticnet", class_weight="balanced"),
    rosenblatt.AveragedPerceptron(max_iter=2),
    rosenblatt.KernelPerceptron(),
    rosenblatt.SquareNetwork(max_iter=2, random_state=0),
    rosenblatt.QuadraticRegressor(),
    rosenblatt.ProductRegressor(max_terms=2),
]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    room = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    room[:] = X
    return room


SAME = [
    np.asfortranarray,
    read_only,
    unaligned,
    lambda X: X.repeat(2, -1)[..., ::2],
    lambda X: X[::-1].copy()[::-1],
    lambda X: X.astype(">f8"),
    lambda X: X.astype(np.longdouble),
    lambda X: X.astype(object),
]


def table(model, random, rows=24, columns=3):
    X = random.integers(1, 9, (rows, columns)) / 2
    return X, np.arange(rows) % 3 if is_classifier(model) else X[:, 0] * X[:, -1]


def answers_or_names_the_cause(call, *args):
    with warnings.catch_warnings(action="ignore"):
        try:
            return call(*args)
        except (ValueError, TypeError) as error:
            assert type(error).__module__.startswith(("builtins", "sklearn"))
            return None


@pytest.fixture(params=MODELS, ids=str)
def model(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_any_layout_in_memory_gives_the_same_answers(model):
    X, y = table(model, np.random.default_rng(0))
    expected = model.fit(X, y).predict(X)
    for form in SAME:
        np.testing.assert_allclose(model.predict(form(X)), expected, rtol=1e-9)
        np.testing.assert_allclose(
            clone(model).fit(form(X), form(y).astype(y.dtype)).predict(X), expected, rtol=1e-6
        )
        if hasattr(model, "predict_one"):
            assert model.predict_one(form(X[5])) == expected[5]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_wrong_shapes_are_refused(model):
    X, y = table(model, np.random.default_rng(0))
    model.fit(X, y)
    for bad in X[:, :2], np.c_[X, X], X[:0], X[:, :0], X[None], X[0, 0]:
        for call in model.predict, lambda X: getattr(model, "partial_fit", model.score)(X, y):
            with pytest.raises(ValueError):
                call(bad)


def test_odd_sizes_and_values_give_an_answer_or_a_cause(model):
    random, fitted = np.random.default_rng(1), 0
    for _ in range(40):
        X, y = table(model, random, random.choice([1, 2, 3, 9, 33]), random.choice([1, 2, 8, 17]))
        X[random.random(X.shape) < random.choice([0, 0.1, 1])] = random.choice(
            [0, -1, 1e-300, 1e300]
        )
        if answers_or_names_the_cause(clone(model).fit, X, y) is not None:
            fitted += 1
            answer = answers_or_names_the_cause(lambda X, y: model.fit(X, y).predict(X), X, y)
            assert answer is None or (answer.shape == y.shape and np.isfinite(answer).all())
    assert fitted > 10


@pytest.mark.parametrize("model", MODELS[:4], ids=str)
def test_malformed_sparse_rows_are_refused_or_sound(model):
    random, model = np.random.default_rng(2), clone(model)
    X, y = table(model, random)
    model.fit(X, y)
    refused = 0
    for _ in range(60):
        packed = random.choice([sparse.csr_array, sparse.csc_array, sparse.coo_array])(X)
        part = getattr(
            packed,
            random.choice(["row", "col"] if packed.format == "coo" else ["indices", "indptr"]),
        )
        part[random.integers(len(part))] = random.choice([-(2**31), -1, 0, 2, 30, 2**31 - 1])
        answer = answers_or_names_the_cause(model.predict, packed)
        refused += answer is None
        assert (answers_or_names_the_cause(clone(model).fit, packed, y) is None) == (answer is None)
    assert refused > 30


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_arrays_set_by_hand_never_lead_out_of_bounds(model):
    X, y = table(model, np.random.default_rng(3))
    model.fit(X, y)
    arrays = [name for name, value in vars(model).items() if isinstance(value, np.ndarray)]
    changes = (
        lambda a: a[:-1],
        lambda a: a[..., :1],
        lambda a: np.concatenate([a, a]),
        np.ravel,
        read_only,
    )
    calls = {
        "predict": (X,),
        "predict_one": (X[0],),
        "partial_fit": (X, y),
        "learn_one": (X[0], y[2]),
    }
    for name in (name for name in arrays if not name.startswith("_")):
        for change in changes:
            for method, args in calls.items():
                edited = copy.deepcopy(model)
                setattr(edited, name, change(getattr(edited, name)))
                if hasattr(edited, method):
                    answers_or_names_the_cause(getattr(edited, method), *args)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_column_of_words_is_named(library):
    table = pytest.importorskip(library).DataFrame({"width": [1.0, 2.0], "sex": ["M", "F"]})
    with pytest.raises(ValueError, match=r"column 'sex' must hold numbers.*'M'"):
        rosenblatt.Perceptron().fit(table, [0, 1])
