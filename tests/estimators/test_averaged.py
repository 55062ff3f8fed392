import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rosenblatt import AveragedPerceptron


def table(classes, rows=300, seed=0, **options):
    return datasets.make_classification(
        rows, 8, n_informative=5, n_classes=classes, random_state=seed, **options
    )


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_raw_columns_do_as_well_as_scaled_logistic_regression(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    ours, theirs = (
        cross_validate(model, X, y, scoring=["accuracy", "neg_log_loss"])
        for model in (AveragedPerceptron(), make_pipeline(StandardScaler(), LogisticRegression()))
    )
    assert ours["test_accuracy"].mean() > theirs["test_accuracy"].mean() - 0.015
    assert ours["test_neg_log_loss"].mean() > theirs["test_neg_log_loss"].mean() - 0.04


def test_probabilities_match_frequencies_for_a_rare_class():
    X, y = table(2, rows=40_000, weights=[0.97], class_sep=0.7)
    model = AveragedPerceptron().fit(X[::2], y[::2])
    chance, happened = model.predict_proba(X[1::2])[:, 1], y[1::2]
    for part in np.array_split(np.argsort(chance), 5):
        assert chance[part].mean() == pytest.approx(happened[part].mean(), abs=0.015)
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(1))


def test_units_and_constant_columns_change_nothing():
    X, y = table(3)
    other = np.c_[X * np.logspace(-9, 9, 8), np.full(len(X), 0.1)]
    other[:, 4] += 1e9
    expected = AveragedPerceptron().fit(X, y).predict_proba(X)
    assert_allclose(AveragedPerceptron().fit(other, y).predict_proba(other), expected, atol=1e-4)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("classes", [2, 3])
def test_sparse_rows_give_the_dense_weights(classes, method):
    X, y = table(classes)
    X[np.random.default_rng(0).random(X.shape) < np.linspace(0, 0.95, 8)] = 0
    dense, packed = (getattr(AveragedPerceptron(), method)(M, y) for M in (X, sparse.csr_array(X)))
    assert_allclose(packed.coef_, dense.coef_, atol=1e-9)
    assert_allclose(packed.intercept_, dense.intercept_, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_stream_is_the_same_in_any_batches(classes):
    X, y = table(classes, rows=600)
    whole = AveragedPerceptron().partial_fit(X, y)
    batches, single = (AveragedPerceptron().partial_fit(X[:1], y[:1], range(classes)) for _ in "ab")
    for rows in np.split(np.arange(1, len(y)), [1, 7, 300]):
        batches.partial_fit(X[rows], y[rows])
    for x, label in zip(X[1:], y[1:], strict=True):
        single.learn_one(x, label)
    for model in (batches, single):
        assert_allclose(model.decision_function(X), whole.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_stream_of_raw_rows_ends_near_one_pass_of_fit(classes):
    X, y = table(classes, rows=12_000)
    X = X * np.logspace(-2, 4, 8) + 100
    streamed = AveragedPerceptron()
    for x, label in zip(X[:6000], y[:6000], strict=True):
        streamed.learn_one(x, label)
    fitted = AveragedPerceptron(max_iter=1).fit(X[:6000], y[:6000])
    assert streamed.score(X[6000:], y[6000:]) > fitted.score(X[6000:], y[6000:]) - 0.01


def test_rows_without_weight_are_not_there():
    X, y = table(3)
    weight = np.arange(len(y)) % 3 > 0
    with_them = AveragedPerceptron().fit(X, y, sample_weight=weight)
    assert_allclose(with_them.coef_, AveragedPerceptron().fit(X[weight], y[weight]).coef_)


def test_no_intercept_means_none():
    X, y = table(3)
    model = AveragedPerceptron(fit_intercept=False).fit(X + 1, y)
    assert not model.intercept_.any()
    assert model.score(X + 1, y) > 0.5
