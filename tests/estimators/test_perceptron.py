import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_digits, load_iris, make_classification

from rosenblatt import Perceptron

PLAIN = {"shuffle": False, "tol": None, "pocket": False}
SQUARE = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])


def table(seed, classes=2, rows=120, columns=5):
    """Overlapping classes, in values with one decimal, so that scores often tie."""
    random = np.random.default_rng(seed)
    X = random.integers(-9, 10, (rows, columns)) / 10
    scores = X @ random.normal(size=(columns, classes)) + random.normal(size=(rows, classes))
    return X, scores.argmax(1)


def classic(X, d, eta, epochs):
    w, trail = np.zeros(X.shape[1] + 1), []
    for _ in range(epochs):
        for x, wanted in zip(np.c_[X, np.ones(len(X))], d, strict=True):
            output = 1 if sum(w * x) > 0 else -1
            if output != wanted:
                w = w + eta * (wanted - output) * x
                trail.append(w)
    return np.array(trail)


def assert_same_weights(a, b):
    assert_array_equal(a.coef_, b.coef_)
    assert_array_equal(a.intercept_, b.intercept_)


@pytest.mark.parametrize("seed", range(5))
def test_classic_rule_update_for_update(seed):
    X, y = table(seed, columns=2)
    model = Perceptron(eta0=2, update_on_tie=False, max_iter=3, record_weights=True, **PLAIN)
    history = model.fit(X, y).history_
    assert_array_equal(history.weights[:, 0], classic(X, 2 * y - 1, 1, 3))
    assert history.mistakes.sum() == len(history.rows) == len(history.weights)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("columns", [1, 3, 8, 9, 33, 70, 131])
@pytest.mark.parametrize("classes", [2, 4])
def test_weights_are_those_of_scikit_learn(dtype, columns, classes):
    X, y = table(columns, classes, columns=columns)
    X, options = X.astype(dtype), {"max_iter": 20, "eta0": 0.5, "fit_intercept": columns != 9}
    ours = Perceptron(**options, **PLAIN).fit(X, y)
    theirs = linear_model.Perceptron(**options, shuffle=False, tol=None).fit(X, y)
    assert_same_weights(ours, theirs)
    assert ours.coef_.dtype == dtype
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("classes", "columns"), [(8, 3), (17, 90), (64, 6), (65, 5), (131, 9)])
def test_many_rules_screened_in_vectors_are_those_of_scikit_learn(dtype, classes, columns):
    X = table(classes, rows=300, columns=columns)[0].astype(dtype)
    y = np.arange(300) % classes
    theirs = linear_model.Perceptron(max_iter=3, shuffle=False, tol=None).fit(X, y)
    assert_same_weights(Perceptron(max_iter=3, **PLAIN).fit(X, y), theirs)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "l2", "alpha": 0.05},
        {"penalty": "l1", "alpha": 0.01},
        {"penalty": "elasticnet", "alpha": 0.01, "l1_ratio": 0.4},
        {"class_weight": "balanced"},
        {"class_weight": {0: 3.0}},
    ],
    ids=str,
)
def test_options_mean_what_they_do_in_scikit_learn(options, classes):
    X, y = make_classification(150, 6, n_informative=4, n_classes=classes, random_state=1)
    rules, random = 1 if classes == 2 else classes, np.random.default_rng(0)
    weight = None if "class_weight" in options else random.integers(0, 4, len(y))

    def fit(model):
        return model.fit(X, y, np.ones((rules, 6)), np.ones(rules), sample_weight=weight)

    ours = fit(Perceptron(max_iter=5, **options, **PLAIN))
    theirs = fit(linear_model.Perceptron(max_iter=5, **options, shuffle=False, tol=None))
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-9)


def test_a_whole_number_of_epochs_without_change_stops_where_scikit_learn_does():
    X, y = table(3)
    options = {"n_iter_no_change": 4, "tol": 0.01, "shuffle": False}
    ours, theirs = Perceptron(pocket=False, **options), linear_model.Perceptron(**options)
    assert ours.fit(X, y).n_iter_ == theirs.fit(X, y).n_iter_
    assert_same_weights(ours, theirs)


@pytest.mark.parametrize("seed", range(5))
def test_updates_stay_within_novikoffs_bound(seed):
    random = np.random.default_rng(seed)
    X, normal = random.normal(size=(300, 4)), np.full(4, 0.5)
    X = X[abs(X @ normal) > 0.1]
    model = Perceptron(fit_intercept=False).fit(X, X @ normal > 0)
    assert model.stop_reason_ == "separated"
    assert model.history_.mistakes[-1] == 0
    assert model.history_.mistakes.sum() <= (X**2).sum(1).max() / 0.1**2


@pytest.mark.parametrize("start", [10, 30, 100])
def test_small_separable_data_is_separated(start):
    X, y = start + np.arange(4)[:, None], [0, 0, 0, 1]
    model = Perceptron().fit(X, y)
    assert (model.stop_reason_, model.score(X, y)) == ("separated", 1)


def test_xor_stops_and_says_so():
    model = Perceptron().fit(SQUARE, [0, 1, 1, 0])
    assert "did not separate" in model.stop_reason_.sentence
    assert model.n_iter_ < 1000


@pytest.mark.parametrize("classes", [2, 3])
def test_the_pocket_holds_the_best_epoch(classes):
    X, y = table(1, classes)

    def scores(pocket):
        models = (Perceptron(max_iter=n, tol=None, pocket=pocket) for n in range(1, 25))
        return [model.fit(X, y).score(X, y) for model in models]

    assert_allclose(scores(True), np.maximum.accumulate(scores(False)))


@pytest.mark.parametrize("seed", range(12))
def test_weights_that_wait_to_be_judged_give_the_naive_pocket(seed, monkeypatch):
    monkeypatch.setattr("rosenblatt.linear.scores._SHARE", 2000)
    monkeypatch.setattr("rosenblatt.linear.perceptron.training._LOGGED", 100 * 4 ** (seed % 3))
    monkeypatch.setattr("rosenblatt.linear.perceptron.training._LEAST_ROOM", 150 * seed)
    X, y = table(seed, 2 + seed % 2, rows=100, columns=10 + 6 * seed)
    weight = np.random.default_rng(seed).integers(1, 4, len(y))
    fits = [
        Perceptron(max_iter=n, tol=None, pocket=False).fit(X, y, sample_weight=weight)
        for n in range(14, 0, -1)
    ]
    best = min(fits, key=lambda model: weight @ (model.predict(X) != y))
    assert_same_weights(Perceptron(max_iter=14, tol=None).fit(X, y, sample_weight=weight), best)


def test_a_stalled_fit_also_tries_each_rules_own_best_epoch():
    mixed_won = 0
    for seed in range(6):
        X, y = make_classification(300, 8, n_informative=6, n_classes=4, random_state=seed)
        model = Perceptron(n_iter_no_change=5).fit(X, y)
        plain = partial(Perceptron, tol=None, pocket=False)
        fits = [plain(max_iter=n + 1).fit(X, y) for n in range(model.n_iter_)]
        wrong = [((fit.decision_function(X) > 0) != np.eye(4)[y]).sum(0) for fit in fits]
        mixed = plain(max_iter=1).fit(X, y)
        for k, n in enumerate(np.argmin(wrong, axis=0)):
            mixed.coef_[k], mixed.intercept_[k] = fits[n].coef_[k], fits[n].intercept_[k]
        best = max([*fits[::-1], mixed], key=lambda fit: fit.score(X, y))
        assert_same_weights(model, best)
        mixed_won += best is mixed
    assert mixed_won >= 3


@pytest.mark.parametrize("pocket", [False, True])
def test_warm_start_continues_where_it_stopped(pocket):
    X, y = table(2, 3)
    model = Perceptron(max_iter=3, tol=None, pocket=pocket, warm_start=True).fit(X, y)
    model.set_params(max_iter=2).fit(X, y)
    assert_same_weights(model, Perceptron(max_iter=5, tol=None, pocket=pocket).fit(X, y))


def test_warm_start_goes_on_from_weights_swapped_by_hand():
    X, y = table(2, 3)
    X, options = np.rint(10 * X), {"tol": None, "shuffle": False}
    model = Perceptron(max_iter=9, warm_start=True, **options).fit(X, y)
    assert model._resume_from
    model.coef_ = model.coef_[::-1].copy()
    fresh = Perceptron(max_iter=1, pocket=False, **options)
    fresh.fit(X, y, model.coef_, model.intercept_)
    assert_same_weights(model.set_params(max_iter=1, pocket=False).fit(X, y), fresh)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("on_tie", [False, True])
def test_fit_batches_and_single_rows_agree(classes, on_tie):
    X, y = table(4, classes)
    y = np.array(list("edcba"))[y]
    whole = Perceptron(max_iter=1, update_on_tie=on_tie, **PLAIN).fit(X, y)
    told, untold, single = (Perceptron(shuffle=False, update_on_tie=on_tie) for _ in range(3))
    for rows in np.split(np.arange(len(y)), [1, 3, 40]):
        told.partial_fit(X[rows], y[rows], classes=np.unique(y))
        untold.partial_fit(X[rows], y[rows])
    for i, (x, label) in enumerate(zip(X.tolist(), y.tolist(), strict=True)):
        single.learn_one(x, label)
        single = pickle.loads(pickle.dumps(single)) if i == 50 else single
    for model in (told, untold, single):
        assert_same_weights(model, whole)
        assert [model.predict_one(x) for x in X] == whole.predict(X).tolist()


@pytest.mark.parametrize("classes", [2, 9])
def test_the_history_follows_single_rows(classes):
    X, y = table(4, classes)
    model, made = Perceptron(), 0
    for i in range(len(y)):
        made += model.partial_fit(X[i : i + 1], y[i : i + 1], np.unique(y)).history_.mistakes
    assert_array_equal(made, Perceptron(max_iter=1, **PLAIN).fit(X, y).history_.mistakes)


def test_a_warm_start_with_weights_too_large_to_wait_names_a_nan(monkeypatch):
    monkeypatch.setattr("rosenblatt.linear.perceptron.training._LEAST_ROOM", 0)
    model = Perceptron(warm_start=True).fit(SQUARE, [0, 0, 0, 1])
    with pytest.raises(ValueError, match="NaN"):
        model.fit(SQUARE * [1, np.nan], [0, 0, 0, 1])


def test_held_out_rows_are_refused_for_their_values_and_not_for_their_sum():
    X, y = np.full((1000, 4), 200, np.float16), np.arange(1000) % 2
    model = Perceptron(early_stopping=True, validation_fraction=0.9, max_iter=1, **PLAIN).fit(X, y)
    X[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, y)


def test_a_stream_goes_on_from_weights_set_by_hand():
    model = Perceptron().partial_fit(SQUARE, [0, 0, 0, 1])
    model.coef_, model.intercept_ = [[1, 1]], [-3]
    model.learn_one([1, 1], 1)
    assert (model.coef_.tolist(), model.intercept_.tolist()) == ([[2, 2]], [-2])


@pytest.mark.parametrize("classes", [2, 3, 11])
def test_sparse_rows_give_the_dense_weights(classes):
    X, y = table(5, classes, rows=400, columns=12)
    X = np.where(abs(X) > 0.5, 10 * X, 0)
    assert_same_weights(Perceptron().fit(sparse.csr_array(X), y), Perceptron().fit(X, y))


def test_threads_change_nothing():
    X, y = load_digits(return_X_y=True)
    X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    one, two = Perceptron().fit(X, y), Perceptron(n_jobs=2).fit(X, y)
    assert_same_weights(one, two)
    assert_array_equal(one.history_.mistakes, two.history_.mistakes)


def test_early_stopping_watches_held_out_rows():
    X, y = load_iris(return_X_y=True)
    model = Perceptron(early_stopping=True, validation_fraction=0.3, max_iter=500).fit(X, y)
    assert (model.stop_reason_, model.n_iter_ < 50) == ("stalled", True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_c_ordered_matrix_is_not_copied(dtype):
    X, y = table(0, rows=5000, columns=200)
    X = X.astype(dtype)
    Perceptron().fit(X, y).predict(X)
    tracemalloc.start()
    Perceptron().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_single_rows_need_no_column_names(recwarn):
    model = Perceptron().fit(pd.DataFrame(SQUARE, columns=["a", "b"]), list("nnny"))
    assert model.learn_one([1, 1], "y").predict_one([1, 1]) == "y"
    assert list(model.feature_names_in_) == ["a", "b"]
    assert not recwarn


@pytest.mark.parametrize(
    "options",
    [{"eta0": 0}, {"max_iter": 0}, {"max_iter": 2.5}, {"tol": -1}, {"penalty": "l3"},
     {"shuffle": "no"}, {"n_jobs": 0}, {"class_weight": {"a": 2}}, {"eta0": np.nan}],
    ids=str,
)  # fmt: skip
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Perceptron(**options).fit(SQUARE, [0, 0, 0, 1])


@pytest.mark.parametrize("names", [(-1, 1), (0, 1), (False, True), (-1.0, 1.0)], ids=str)
@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("on_tie", [True, False])
def test_a_stream_matches_the_rule_by_hand_from_its_first_row(names, first, on_tie):
    model, w = Perceptron(update_on_tie=on_tie), np.zeros(3)
    rows = np.random.default_rng(0).integers(-5, 6, (12, 2))
    for step, (x, own) in enumerate(zip(rows, [first] * 4 + [1, 0] * 4, strict=True)):
        sign, score = 2 * own - 1, w @ [*x, 1]
        if sign * score < 0 or (score == 0 and (on_tie or own)):
            w += sign * np.array([*x, 1])
        model.learn_one(x.tolist(), names[own])
        assert [*model.coef_[0], *model.intercept_] == w.tolist()
        if step < 4:
            assert {*model.predict(rows).tolist(), *map(model.predict_one, rows)} == {names[first]}
