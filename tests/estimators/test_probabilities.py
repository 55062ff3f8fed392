"""Probabilities that rank as logistic regression's do, and claim no more than the rows show."""

import itertools

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import scale

from rosenblatt import AveragedPerceptron, KernelPerceptron, TableModel


def one_hot(value, values):
    return sparse.csr_matrix(
        (np.ones(len(value)), value, np.arange(len(value) + 1)), (len(value), values)
    )


def loans(rows):
    """One row in twenty is bad. The numbers are correlated and skewed, and most say nothing."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, 15)) + random.normal(size=(rows, 1))
    state = random.integers(40, size=rows)
    bad = random.random(rows) < expit(0.7 * numbers[:, 0] - 0.3 * numbers[:, 1] - 3.2)
    numbers[:, 5:] = np.exp(numbers[:, 5:] / 2)
    return np.c_[scale(numbers), one_hot(state, 40).toarray()], bad


@pytest.mark.parametrize("through_a_table", [False, True])
def test_a_rare_class_is_ranked_as_logistic_regression_ranks_it(through_a_table):
    X, y = loans(28_000)
    old, new = slice(8000), slice(8000, None)
    theirs = LogisticRegression().fit(X[old], y[old]).predict_proba(X[new])[:, 1]
    if through_a_table:
        table = pd.DataFrame(X[:, :15]).add_prefix("x").assign(state=X[:, 15:].argmax(1), bad=y)
        model = TableModel(kinds={"state": "category"}).fit(table[old])
        ours = model.predict_proba(table[new])[:, 1]
    else:
        ours = AveragedPerceptron().fit(X[old], y[old]).predict_proba(X[new])[:, 1]
    assert roc_auc_score(y[new], ours) > roc_auc_score(y[new], theirs) - 0.01
    assert log_loss(y[new], ours) < 1.01 * log_loss(y[new], theirs)
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.003)


def test_useless_columns_get_weights_no_larger_than_logistic_regressions():
    X, y = loans(8000)
    ours, theirs = (m.fit(X, y).coef_[0] for m in (AveragedPerceptron(), LogisticRegression()))
    for useless in slice(2, 15), slice(15, None):
        assert ours[useless].std() < 1.15 * theirs[useless].std()


@pytest.mark.parametrize("classes", [2, 3])
def test_many_passes_end_at_logistic_regression_with_the_same_penalty(classes):
    random = np.random.default_rng(classes)
    X = scale(random.normal(size=(80, 6)))
    y = (X[:, :classes] + random.gumbel(size=(80, classes))).argmax(1)
    model = AveragedPerceptron(max_iter=2000, margin=30).fit(X, y)
    theirs = LogisticRegression(C=1 / model._averager.penalty).fit(X, y)
    assert_allclose(model.predict_proba(X), theirs.predict_proba(X), atol=0.02)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_larger_margin_gives_smaller_weights(method):
    X, y = loans(1500)
    sizes = [getattr(AveragedPerceptron(margin=m), method)(X, y).coef_.std() for m in (3, 30, 300)]
    assert sizes[0] > sizes[1] > sizes[2]


def by_class_on_dask(X, y):
    order = y.argsort()
    return AveragedPerceptron().fit(da.from_array(X[order], (3000, -1), asarray=False), y[order])


def codes(spread, rows=12_000, values=3000):
    """A category of thousands of values, whose effects have this spread. Rows, and new rows."""
    random = np.random.default_rng(1)
    value = random.integers(values, size=4 * rows)
    y = random.random(len(value)) < expit(random.normal(-1.2, spread, values)[value])
    constant = log_loss(y[rows:], np.full(3 * rows, y[:rows].mean()))
    return value[:rows], y[:rows], value[rows:], y[rows:], constant


@pytest.mark.parametrize("fit", [AveragedPerceptron().fit, by_class_on_dask])
@pytest.mark.parametrize(("spread", "most"), [(0, 1.002), (0.35, 1), (1, 0.96)])
def test_a_category_of_many_values_is_believed_as_far_as_it_tells(fit, spread, most):
    value, y, new_value, new_y, constant = codes(spread)
    chances = fit(one_hot(value, 3000), y).predict_proba(one_hot(new_value, 3000))
    assert log_loss(new_y, chances) < most * constant


def test_such_a_category_does_no_harm_in_a_table_a_stream_or_a_kernel():
    value, y, new_value, new_y, constant = codes(0.35)
    table = TableModel(kinds={"code": "category"}).fit(pd.DataFrame({"code": value, "y": y}))
    assert log_loss(new_y, table.predict_proba(pd.DataFrame({"code": new_value}))) < constant
    stream = AveragedPerceptron().partial_fit(one_hot(value, 3000), y)
    assert log_loss(new_y, stream.predict_proba(one_hot(new_value, 3000))) < 1.005 * constant
    value, y, new_value, new_y, constant = codes(0, rows=900, values=300)
    kernel = KernelPerceptron().fit(one_hot(value, 300), y)
    assert log_loss(new_y, kernel.predict_proba(one_hot(new_value, 300))) < 1.01 * constant


@pytest.mark.parametrize("low", [0, -1])
def test_every_truth_table_that_a_line_separates_is_learnt(low):
    X = list(itertools.product([low, 1], repeat=2))
    for y in itertools.product([0, 1], repeat=4):
        if y[0] != y[3] or y[1] != y[2]:  # Not a constant, XOR or its opposite.
            for seed in range(3):
                assert AveragedPerceptron(random_state=seed).fit(X, y).score(X, y) == 1


def test_a_streams_first_rows_leave_no_large_weights_behind():
    random = np.random.default_rng(0)
    y = random.random(1400) < 0.5
    # Hundreds of columns, each of which turns up within the first rows.
    X = random.random((1400, 120)) < np.where(y, 0.55, 0.4)[:, None]
    X = np.c_[X, ~X]
    streamed = AveragedPerceptron().partial_fit(X[:400], y[:400])
    assert log_loss(y[400:], streamed.predict_proba(X[400:])) < np.log(2)  # A constant's.
