import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from rosenblatt import LeastSquares


@parametrize_with_checks([LeastSquares()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_it_is_ordinary_least_squares_where_rows_are_plenty(form):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 2, 300), rng.normal(5, 1, (300, 3)) * [1e-4, 1, 1e4]])
    y = X @ [2, 1e4, -1, 1e-4] + rng.normal(size=300)
    model = LeastSquares().fit(form(X), y)
    naive = np.linalg.lstsq(np.column_stack([X, np.ones(300)]), y)[0]
    np.testing.assert_allclose([*model.coef_, model.intercept_], naive, rtol=1e-7)
    np.testing.assert_allclose(model.formula_(X), model.predict(form(X)))


def test_constant_repeated_and_idle_columns_are_left_out():
    a, idle = np.random.default_rng(0).uniform(1e6, 1e6 + 1e4, (2, 50))
    X = np.column_stack([a, a, np.full(50, 0.1), idle])
    assert str(LeastSquares().fit(X, 3 * a).formula_) in ("3*x0", "3*x1")


@pytest.mark.parametrize(("rows", "words"), [(200, 180), (1500, 1200)])
def test_many_rare_words_do_not_swamp_the_signal(rows, words):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2 * rows, 1))
    X = sparse.csr_array(np.hstack([x, rng.random((2 * rows, words)) < 0.01]))
    y = 3 * x[:, 0] + rng.normal(size=2 * rows)
    assert LeastSquares().fit(X[:rows], y[:rows]).score(X[rows:], y[rows:]) > 0.8


@pytest.mark.parametrize(("cell", "message"), [(np.nan, "NaN"), (1e200, "Rescale")])
def test_bad_input_leaves_the_model_as_it_was(cell, message):
    table = pd.DataFrame({"a": [1.0, 2, 4, 7], "b": [3.0, 1, 4, 2]})
    model = LeastSquares().fit(table, 2 * table.a)
    with pytest.raises(ValueError, match=message):
        model.fit(pd.DataFrame({"c": [cell, 2, 3, 5]}), table.a)
    assert (str(model.formula_), model.predict(table).tolist()) == ("2*a", [2, 4, 8, 14])
