import numpy as np
import pytest

from rosenblatt.repeats import distinct_columns, distinct_rows


@pytest.mark.parametrize("seed", range(5))
def test_copies_become_weight(seed):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(30, 3)), random.integers(3, size=30).astype(float)
    drawn, weight = random.integers(30, size=100), random.integers(4, size=100).astype(float)
    totals = np.bincount(drawn, weight)
    rows, merged = distinct_rows(X[drawn], y[drawn], weight)
    assert sorted(drawn[rows]) == np.flatnonzero(totals).tolist()
    np.testing.assert_allclose(merged, totals[drawn[rows]] / totals[drawn[rows]].mean())


def test_measurements_that_happen_to_agree_all_count():
    random = np.random.default_rng(0)
    X, y = random.integers(2, size=(200, 2)), random.integers(5, size=200).astype(float)
    rows, weight = distinct_rows(X, y, np.ones(200))
    assert (rows.tolist(), set(weight)) == (list(range(200)), {1})


def test_a_multiple_of_an_earlier_column_is_left_out_but_a_near_one_is_not():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    X = np.column_stack([np.zeros(50), a, b, -1e9 * a, a + 1e-9 * b, b + 1, b / 3])
    varies = np.arange(7) > 0
    assert distinct_columns(X, X.T @ X, varies, np.zeros(7)).tolist() == [1, 2, 4, 5]
    assert distinct_columns(X, X.T @ X, varies, np.full(7, 1e-8)).tolist() == [1, 2, 5]
