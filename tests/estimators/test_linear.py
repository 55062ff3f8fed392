"""What both linear classifiers promise about their input."""

import copy
import pickle
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import recall_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from rosenblatt import AveragedPerceptron, Perceptron, load, save

RANDOM = np.random.default_rng(0)
X = (RANDOM.integers(1, 5, (60, 4)) * RANDOM.integers(0, 2, (60, 4))).astype(float)
y = (X @ [1, -1, 2, -2] > 0).astype(int)


@pytest.fixture(params=[Perceptron, AveragedPerceptron])
def cls(request):
    return request.param


def expected_failures(_):
    reason = "An online rule takes one long step for a weight of 2, and two steps for two copies."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [Perceptron(), AveragedPerceptron()], expected_failed_checks=expected_failures
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def wide_indices(X):
    packed = sparse.csr_array(X)
    packed.indices, packed.indptr = packed.indices.astype(np.int64), packed.indptr.astype(np.int64)
    return packed


def unsorted_and_repeated(X):
    columns = np.tile([3, 2, 1, 0, 0, 1, 2, 3], len(X))
    halves = np.c_[X[:, ::-1], X].ravel() / 2
    return sparse.csr_array((halves, columns, np.arange(0, 2 * X.size + 1, 8)), X.shape)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.ndarray.tolist, read_only, pd.DataFrame, pl.DataFrame, wide_indices,
     unsorted_and_repeated, sparse.csr_matrix, sparse.csc_array, sparse.coo_array,
     lambda X: X.astype(np.uint8), lambda X: X.astype(">f8"), lambda X: X.repeat(2, 1)[:, ::2]],
)  # fmt: skip
def test_every_form_of_a_matrix_gives_the_same_model(cls, form):
    expected, model = cls().fit(X, y), cls().fit(form(X), y)
    assert_allclose(model.coef_, expected.coef_)
    assert_allclose(model.decision_function(form(X)), expected.decision_function(X))


@pytest.mark.parametrize(
    "names",
    [["no", "yes"], [False, True], [-1, 1], [-7.0, 3.0], [5, 10**18], [b"a", b"b"],
     np.array(["no", "yes"], object), np.array([1, 2], object), np.array([-100, 100], np.int8),
     np.array(["2020-01-01", "2021-01-01"], "datetime64[s]")],
    ids=str,
)  # fmt: skip
@pytest.mark.parametrize(
    "holder", [np.asarray, pd.Series, lambda y: pd.Series(y, dtype="category")]
)
def test_labels_come_back_as_they_were_given(names, holder):
    labels = np.asarray(names)[y]
    assert_array_equal(Perceptron().fit(X, holder(labels)).predict(X), labels)


def test_a_label_on_a_single_row_of_many_is_found():
    labels = np.array(["a", "c"] * 3000)
    labels[4321] = "b"
    model = Perceptron(max_iter=1).fit(np.ones((6000, 1)), labels)
    assert model.classes_.tolist() == ["a", "b", "c"]


def spoilt(value):
    bad = X.copy()
    bad[-1, 2] = value
    return bad


def malformed(part, value):
    packed = sparse.csr_array(X)
    getattr(packed, part)[3] = value
    return packed


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.fit(spoilt(np.nan), y), "NaN"),
        (lambda m: m.fit(spoilt(np.inf), y), "infinity"),
        (lambda m: m.fit(X * 1e200, y), "too large"),
        (lambda m: m.fit(X[:, :2], 0 * y), "one class"),
        (lambda m: m.fit(X, y, sample_weight=-y), "negative"),
        (lambda m: m.fit(X, y[1:]), "59 labels"),
        (lambda m: m.fit(X, y + 0.5), "continuous"),
        (lambda m: m.fit(X, pd.Series(["a", "b", None] * 20)), "missing"),
        (lambda m: m.fit(X[:0], y[:0]), "0 sample"),
        (lambda m: m.fit(malformed("indices", 4), y), "malformed"),
        (lambda m: m.fit(malformed("indices", -1), y), "malformed"),
        (lambda m: m.predict(malformed("indptr", 10**6)), "malformed"),
        (lambda m: m.partial_fit(spoilt(np.nan), 2 * y), "NaN"),
        (lambda m: m.partial_fit(sparse.csr_array(spoilt(np.inf)), y), "infinity"),
        (lambda m: m.partial_fit(X[:, 1:], y), "3 features"),
        (lambda m: m.partial_fit(X, y, classes=[0, 1, 2]), "differ"),
        (lambda m: m.learn_one([1, 2, 3], 0), "3 features"),
        (lambda m: m.learn_one([1, 2, 3, np.nan], 0), "NaN"),
        (lambda m: m.learn_one(X[:2], 0), "one row"),
        (lambda m: m.learn_one(X[0], "a"), "another kind"),
        (lambda m: m.learn_one(X[0], b"a"), "another kind"),
        (lambda m: m.learn_one(X[0], np.datetime64("2020-01-01")), "another kind"),
        (lambda m: m.learn_one(X[0], {1}), "unhashable"),
        (lambda m: m.partial_fit(X[:1], [{1}]), "unhashable"),
        (lambda m: m.predict_one([1, 2, 3, 4, 5]), "5 features"),
        (lambda m: m.predict_one([1, 2, 3, np.inf]), "infinity"),
        (lambda m: m.predict(spoilt(np.nan)), "NaN"),
        (lambda m: m.predict_one(np.ma.masked_equal([1, 2, 3, 4], 2)), "masked"),
        (lambda m: m.learn_one(np.ma.masked_equal([1, 2, 3, 4], 2), 0), "masked"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(cls, call, cause):
    model = cls().partial_fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        call(model)
    assert pickle.dumps(model) == before


def test_weights_of_the_wrong_shape_never_reach_compiled_code(cls):
    model = cls().fit(X, y)
    model.coef_ = model.coef_[:, :2]
    for call in (lambda: model.predict(X), lambda: model.predict_one(X[0])):
        with pytest.raises(ValueError, match="shapes"):
            call()


def test_a_new_label_becomes_a_class_unless_classes_were_given(cls):
    corners = {"c": [5, 0], "a": [0, 5], "b": [-5, -5]}
    model = cls()
    assert model.predict_one([0, 0]) is None
    assert model.learn_one([5, 0], "c").predict_one([0, 5]) == "c"
    for label in "ca" * 10 + "abc" * 30:
        model.learn_one(corners[label], label)
    assert model.predict(list(corners.values())).tolist() == list(corners)
    with pytest.raises(ValueError, match="'b' is not among"):
        cls().partial_fit([[5, 0]], ["c"], classes=["a", "c"]).learn_one([0, 0], "b")


def test_balanced_classes_work_in_a_stream(cls):
    random = np.random.default_rng(1)
    rare = random.random(6000) < 0.05
    rows = random.normal(size=(6000, 2)) + rare[:, None]

    def recall(class_weight):
        model, found = cls(class_weight=class_weight).partial_fit(rows[:50], rare[:50]), []
        for part in np.split(np.arange(50, 6000), 119):
            found.extend(model.predict(rows[part]))
            model.partial_fit(rows[part], rare[part])
        return recall_score(rare[50:], found)

    assert recall("balanced") > recall(None) + 0.2


def test_dicts_with_names_that_come_and_go_are_rows_with_zeros(cls, tmp_path):
    rows = [{name: x for name, x in zip("dcba", row[::-1], strict=True) if x} for row in X]
    first = next(i for i, row in enumerate(rows) if len(row) == 1)
    named, plain = cls(), cls()
    for i in [first, *range(len(y))]:
        named.learn_one(rows[i], y[i])
        plain.learn_one(X[i], y[i])
    save(named, tmp_path / "model")
    named = pickle.loads(pickle.dumps(load(tmp_path / "model")))
    assert_allclose(named.coef_[:, np.argsort(named.feature_names_in_)], plain.coef_)
    assert [named.predict_one(row | {"unseen": 9}) for row in rows] == plain.predict(X).tolist()

    before = pickle.dumps(named)
    for bad, cause in [({"new": np.nan}, "NaN"), ({"new": "3"}, "not a number")]:
        with pytest.raises(ValueError, match=cause):
            named.learn_one(bad, 0)
    assert pickle.dumps(named) == before


@pytest.mark.parametrize(("names", "dtype"), [("a", float), ("abcd", float), ("abcd", np.float32)])
def test_whole_dicts_are_learnt_as_arrays_are(cls, names, dtype):
    rows = X[:, : len(names)].astype(dtype)
    named = cls().partial_fit(pd.DataFrame(rows, columns=list(names)), y)
    plain = cls().partial_fit(rows, y)
    for row, label in zip(rows, 1 - y, strict=True):
        x = dict(zip(names[::-1], row[::-1].tolist(), strict=True))
        assert named.predict_one(x) == plain.predict_one(row)
        assert_allclose(named.learn_one(x, label).coef_, plain.learn_one(row, label).coef_, 1e-4)
    for value, cause in (np.nan, "NaN"), ("3", "not a number"), (10**400, "not a number"):
        for call in named.predict_one, lambda x: named.learn_one(x, 0):
            with pytest.raises(ValueError, match=cause):
                call(x | {"a": value})


@pytest.mark.parametrize("keep", [save, joblib.dump])
def test_a_stream_goes_on_from_a_file_as_it_would_have(cls, keep, tmp_path):
    model, path = cls().partial_fit(X, y), tmp_path / "model"
    keep(model, path)
    loaded = load(path) if keep is save else joblib.load(path, mmap_mode="r")
    for each in model, loaded:
        each.learn_one(X[0], y[0]).partial_fit(X, 1 - y)
    # A read-only model takes its first row as a batch, which may round differently.
    assert_allclose(loaded.coef_, model.coef_, rtol=0 if keep is save else 1e-13)


def test_a_sparse_row_and_a_label_in_an_array_are_learnt_like_plain_ones(cls):
    plain, odd = cls(), cls()
    for row, label in zip(X, y, strict=True):
        plain.learn_one(row, label)
        odd.learn_one(sparse.csr_array(row[None]), np.array(label))
        assert odd.predict_one(sparse.csr_array(row[None])) == plain.predict_one(row)
    assert_allclose(odd.coef_, plain.coef_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3, 10])
@pytest.mark.parametrize("told", [False, True])
def test_single_rows_after_any_batch_take_the_shortcut(cls, form, classes, told, monkeypatch):
    model = cls().partial_fit(form(X), np.arange(60) % classes, range(classes) if told else None)
    monkeypatch.delattr("rosenblatt.estimators.inputs.read_matrix")
    assert model.learn_one(X[0], 1).predict_one(X[0]) in range(classes)


def test_a_shortcut_stays_in_bounds_when_a_shallow_copy_learns_ahead():
    model = AveragedPerceptron().partial_fit(X, y).learn_one(X[0], y[0])
    copy.copy(model).partial_fit(X, y)
    assert model.learn_one(X[0], y[0]).score(X, y) > 0.9


def test_a_part_may_be_a_single_row():
    rows = np.random.default_rng(0).normal(size=(6000, 2))
    parts = [lambda some=some: (some, some[:, 0] > 0) for some in (rows, rows[:1], rows[1:2])]
    assert AveragedPerceptron(max_iter=1).fit_parts(parts).score(rows, rows[:, 0] > 0) > 0.99


def test_wide_rows_of_bytes_are_converted_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr("rosenblatt.linear.scores._ROOM", 2**16)
    monkeypatch.setattr("rosenblatt.linear.scores._SHARE", 2**16)
    rows = np.random.default_rng(0).integers(0, 3, (256, 5000), np.int8)
    model = Perceptron(max_iter=1).fit(rows[:60], y)
    with threadpool_limits(1):
        model.predict(rows)
        tracemalloc.start()
        model.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes


def test_a_tables_columns_are_all_needed_and_go_by_name(cls):
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = cls().fit(frame, y)
    backwards = [row[::-1] for _, row in frame.iterrows()]
    for rows in backwards, map(dict, backwards):
        assert [model.predict_one(row) for row in rows] == model.predict(frame).tolist()
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model.predict_one({"a": 1, "B": 2, "c": 3, "d": 4})
    with pytest.raises(ValueError, match="no column 'e'"):
        model.learn_one(dict.fromkeys("abcde", 1), 0)
    with pytest.raises(ValueError, match="without names"):
        model.fit(X, y).predict_one(dict.fromkeys("abcd", 1))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: X.astype(np.int8)])
def test_shares_of_the_rows_make_up_the_whole(form, monkeypatch):
    model = Perceptron().fit(X, np.arange(60) % 3)
    whole = model.decision_function(X), model.predict(X)
    monkeypatch.setattr("rosenblatt.linear.scores._SHARE", 250)
    assert_array_equal(model.decision_function(form(X)), whole[0])
    assert_array_equal(model.predict(form(X)), whole[1])


@pytest.mark.parametrize("shape", [(40, 7), (300, 3), (257, 5)])
def test_columns_turned_into_rows_block_by_block_are_the_same(shape, monkeypatch):
    rows, labels = np.random.default_rng(0).integers(-9, 9, shape), np.arange(shape[0]) % 2
    whole = Perceptron(max_iter=2).fit(rows.astype(float), labels)
    monkeypatch.setattr("rosenblatt.estimators.inputs._BLOCK", 16)
    assert_array_equal(
        Perceptron(max_iter=2).fit(np.asfortranarray(rows), labels).coef_, whole.coef_
    )


@pytest.mark.parametrize("classes", [2, 30])
def test_the_number_of_cores_changes_no_score(classes):
    rows = np.asfortranarray(np.random.default_rng(0).normal(size=(20_000, 150)))
    model = Perceptron(max_iter=1).fit(rows[:99], np.arange(99) % classes)
    with threadpool_limits(1):
        alone = model.decision_function(rows)
    assert_array_equal(model.decision_function(rows), alone)


def test_single_rows_follow_changes_made_by_hand(cls):
    model = cls().partial_fit(X, y).learn_one(X[0], y[0])
    first = model.predict_one(X[1])
    model.coef_ *= -1
    model.intercept_ = -model.intercept_
    assert model.predict_one(X[1]) == model.sparsify().predict_one(X[1]) == 1 - first
    with pytest.raises(ValueError, match="shuffle"):
        model.densify().set_params(shuffle="yes").learn_one(X[0], y[0])


@pytest.mark.parametrize("classes", [2, 3, 9, 40])
def test_many_rows_in_either_order_get_the_plain_product(classes):
    rows = np.random.default_rng(classes).integers(-3, 4, (4000, 30)).astype(float)
    model = Perceptron(max_iter=1).fit(rows, np.arange(4000) % classes)
    scores = rows @ model.coef_.T + model.intercept_
    for form in rows, np.asfortranarray(rows), np.asfortranarray(np.r_[rows, rows])[:4000]:
        assert_array_equal(model.decision_function(form), scores.squeeze())
        assert_array_equal(
            model.predict(form), scores.argmax(1) + (scores[:, 0] > 0) * (classes == 2)
        )
    form[7, 3], model.coef_[:, 3] = np.nan, 0
    with pytest.raises(ValueError, match="NaN"):
        model.predict(form)
