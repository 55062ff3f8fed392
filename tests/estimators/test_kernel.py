"""What `KernelPerceptron` promises."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import rosenblatt
from rosenblatt import KernelPerceptron
from rosenblatt.datasets import make_double_moon

X, y = datasets.make_moons(300, noise=0.2, random_state=0)
VARIANTS = pytest.mark.parametrize("options", [{}, {"voted": True}, {"kernel": "poly"}], ids=str)


def expected_failures(_):
    reason = "An online rule takes one long step for a weight of 2, and two steps for two copies."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [KernelPerceptron(), KernelPerceptron(kernel="poly", voted=True, budget=30, max_iter=10)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@VARIANTS
@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]),
        ([[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "no", "no", "yes"]),
        ([[10], [11], [12], [13]], [0, 0, 0, 1]),
    ],
)
def test_tiny_tables_are_learnt(options, rows, labels):
    assert KernelPerceptron(**options).fit(rows, labels).predict(rows).tolist() == labels


@pytest.mark.parametrize("bits", [3, 4, 5, 6])
def test_parity_is_learnt(bits):
    rows = np.arange(2**bits)[:, None] >> np.arange(bits) & 1
    assert KernelPerceptron().fit(rows, rows.sum(1) % 2).score(rows, rows.sum(1) % 2) == 1


@pytest.mark.parametrize("centre", [(5, 3), (5, 2), (7, -2)])
def test_interlocked_moons_sorted_by_label(centre):
    train, test = (make_double_moon(lower_centre=centre, random_state=seed) for seed in (0, 1))
    assert KernelPerceptron().fit(*train).score(*test) >= 0.999


@VARIANTS
@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer])
def test_raw_columns_of_mixed_units(options, load):
    assert cross_val_score(KernelPerceptron(**options), *load(return_X_y=True)).mean() > 0.96


def test_pixels_of_many_classes():
    rows, labels = datasets.load_digits(return_X_y=True)
    assert KernelPerceptron().fit(rows[::2], labels[::2]).score(rows[1::2], labels[1::2]) > 0.975


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e10), (1e-60, 0), ([1e60, 1e-9], [0, 1])])
def test_units_and_offsets_make_no_difference(scale, offset):
    moved = X * scale + offset
    expected = KernelPerceptron().fit(X, y).decision_function(X)
    assert_allclose(KernelPerceptron().fit(moved, y).decision_function(moved), expected, atol=0.05)


@pytest.mark.parametrize(
    "form", [np.asfortranarray, np.float32, pd.DataFrame, sparse.csr_matrix, sparse.coo_array]
)
def test_every_form_of_a_matrix_gives_the_same_model(form):
    rows = np.round(np.c_[4 * X, X > 1])
    expected = KernelPerceptron().fit(rows, y).decision_function(rows)
    assert_array_equal(
        KernelPerceptron().fit(form(rows), y).decision_function(form(rows)), expected
    )


def test_gamma_has_scikit_learns_meaning():
    rows = np.c_[X, np.ones(len(X))]
    assert KernelPerceptron(gamma="scale").fit(rows, y).gamma_ == pytest.approx(1 / 2)
    assert KernelPerceptron(gamma="auto").fit(rows, y).gamma_ == pytest.approx(1 / 3)


@VARIANTS
def test_a_budget_bounds_the_model_and_keeps_its_accuracy(options):
    rows, labels = datasets.make_moons(12_000, noise=0.35, random_state=0)
    small, whole = (
        KernelPerceptron(budget=budget, **options).fit(rows[:6000], labels[:6000])
        for budget in (60, 6000)
    )
    assert len(small.support_) == 60 < 1000 < len(whole.support_)
    assert_array_equal(small.support_vectors_, rows[small.support_])
    assert small.score(rows[6000:], labels[6000:]) > whole.score(rows[6000:], labels[6000:]) - 0.005


def test_memory_stays_small_on_pure_noise():
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(100_000, 2)), random.integers(2, size=100_000)
    KernelPerceptron(budget=5).fit(X, y)  # Compiling takes memory too.
    tracemalloc.start()
    KernelPerceptron().fit(rows, labels).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("signal", [0, 1])
def test_a_rare_class_far_from_the_rest_gets_into_the_budget(signal):
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000, 2))
    labels = (signal * rows[:, 0] + random.normal(size=20_000) > 0).astype(int)
    rows[:10], labels[:10] = random.normal(7, 0.2, (10, 2)), 2
    assert (KernelPerceptron(budget=50).fit(rows, labels).predict(rows[:10]) == 2).all()


@pytest.mark.parametrize("size", [500, 6000])
def test_probabilities_hold_on_new_rows(size):
    rows, labels = datasets.make_classification(
        size + 3000, 30, n_informative=15, flip_y=0.2, random_state=0
    )
    model = KernelPerceptron().fit(rows[:size], labels[:size])
    sureness = model.predict_proba(rows[size:]).max(1).mean()
    assert sureness == pytest.approx(model.score(rows[size:], labels[size:]), abs=0.07)


def test_weights_favour_their_rows_and_zero_leaves_one_out():
    random = np.random.default_rng(1)
    rare = random.random(2000) < 0.05
    rows = random.normal(size=(2000, 2)) + rare[:, None]
    plain, balanced = (KernelPerceptron(class_weight=w).fit(rows, rare) for w in (None, "balanced"))
    assert (
        recall_score(rare, balanced.predict(rows)) > recall_score(rare, plain.predict(rows)) + 0.4
    )

    weighted = KernelPerceptron().fit(X, y, sample_weight=8.0 * (np.arange(300) >= 100))
    without = KernelPerceptron().fit(X[100:], y[100:])
    assert_array_equal(weighted.support_, without.support_ + 100)
    assert_array_equal(weighted.decision_function(X), without.decision_function(X))


def test_one_row_by_position_or_by_name():
    assert KernelPerceptron().predict_one(X[0]) is None
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = KernelPerceptron().fit(frame, np.array(["up", "down"])[y])
    assert [model.predict_one(row) for row in X] == model.predict(frame).tolist()
    assert [model.predict_one({"b": b, "a": a}) for a, b in X] == model.predict(frame).tolist()


def test_the_number_of_threads_changes_nothing():
    rows, labels = datasets.make_classification(3000, 100, n_informative=20, random_state=0)
    with threadpool_limits(1):
        alone = KernelPerceptron(budget=800).fit(rows, labels).decision_function(rows)
    shared = KernelPerceptron(budget=800).fit(rows, labels).decision_function(rows)
    assert_array_equal(alone, shared)


def test_a_search_in_parallel_is_repeatable():
    pipeline = make_pipeline(StandardScaler(), KernelPerceptron())
    grid = {"kernelperceptron__gamma": [1e-3, 1.0]}
    one, two = (GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    assert two.best_params_ == {"kernelperceptron__gamma": 1.0}
    assert one.best_score_ == two.best_score_


@VARIANTS
def test_a_saved_model_is_the_same(options, tmp_path):
    model = KernelPerceptron(**options).fit(X, y)
    rosenblatt.save(model, tmp_path / "model")
    assert_array_equal(rosenblatt.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
    model.n_features_in_ = 3
    with pytest.raises(ValueError, match="do not fit"):
        model.predict(np.ones((1, 3)))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.fit(np.where(X > 2, np.nan, X), y), "NaN"),
        (lambda m: m.fit(X * 1e200, y), "too large"),
        (lambda m: m.fit(X, 0 * y), "one class"),
        (lambda m: m.fit(X, y, sample_weight=-y), "negative"),
        (lambda m: m.fit(X, y, sample_weight=0), "zero"),
        (lambda m: m.fit(sparse.eye_array(300, 10**6), y), "past the limit"),
        (lambda m: m.predict([[np.inf, 0]]), "infinity"),
        (lambda m: m.predict_one([np.nan, 0]), "NaN"),
        (lambda m: m.predict_one([1, 2, 3]), "3 features"),
        (lambda m: m.predict_one(np.ma.masked_equal([1, 2], 2)), "masked"),
        (lambda m: m.predict_one({"a": 1}), "without names"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, cause):
    model = KernelPerceptron().fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        call(model)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    "options",
    [{"kernel": "sigmoid"}, {"gamma": 0}, {"gamma": "wide"}, {"degree": 2.5}, {"coef0": -1},
     {"budget": 0}, {"budget": 10**6}, {"margin": 0}, {"max_iter": 0}, {"voted": "yes"},
     {"gamma": 1e9, "kernel": "poly", "degree": 9}],
    ids=str,
)  # fmt: skip
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        KernelPerceptron(**options).fit(X, y)
