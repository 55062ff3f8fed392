import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from rosenblatt import QuadraticRegressor, load, save


def uniform(low, high, rows, columns, seed=0):
    return np.random.default_rng(seed).uniform(low, high, (rows, columns))


def fit(X, y, **options):
    return QuadraticRegressor().fit(X, y, **options)


def of_rank(rank, rows, columns, noise=0.0):
    """Rows to learn from, with noise, and fresh rows without."""
    random = np.random.default_rng(0)
    X, W = random.normal(size=(rows + 1000, columns)), random.normal(size=(columns, rank))
    y = (X @ W) ** 2 @ (-1.0) ** np.arange(rank) + X @ random.normal(size=columns)
    y /= y.std()
    return X[:rows], y[:rows] + noise * random.normal(size=rows), X[rows:], y[rows:]


def error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def peer():
    return make_pipeline(StandardScaler(), PolynomialFeatures(), RidgeCV(np.logspace(-3, 4, 15)))


@parametrize_with_checks(
    [QuadraticRegressor()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_sparse_data": "Version 1.6 ignores our tags."
    },
)
def test_the_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("ends", [(-5, 5), (1, 2), (1000, 5000), (1000, 1001), (1.1, 1.101)])
@pytest.mark.parametrize("shape", [(6, 2), (50, 3), (25, 10), (1500, 30)])
def test_a_noiseless_law_prints_as_itself(ends, shape):
    X = uniform(*ends, *shape)
    assert fit(X, X[:, 0] * X[:, 1] + 3).formula_.to_text(5) == "x0*x1 + 3"


@pytest.mark.parametrize(
    ("X", "law", "text"),
    [
        (np.linspace(-5, 5, 11)[:, None], lambda x: x**2, "x0^2"),
        (uniform(1, 2, 20, 2), lambda a, b: 6e23 * a, "6e23*x0"),
        (uniform(1, 2, 20, 2), lambda a, b: 1e-19 * a * b, "1e-19*x0*x1"),
        (uniform(1e-19, 2e-19, 20, 2), lambda a, b: a * b, "x0*x1"),
        (uniform(1e100, 2e100, 20, 2), lambda a, b: a * b, "x0*x1"),
        (10 ** uniform(-6, 6, 100, 3), lambda a, b, c: a * b + c + 3, "x0*x1 + x2 + 3"),
        (uniform(1, 2, 50, 2) * [1e-6, 1e6], lambda a, b: a * b - 1, "x0*x1 - 1"),
        (uniform(1000, 1001, 30, 2), lambda a, b: (a - 1000) ** 2, "(x0 - 1000)^2"),
        (uniform(0, 1, 60, 2).round(), lambda a, b: a + b - 2 * a * b, "x0 + x1 - 2*x0*x1"),
    ],
)
def test_exact_whatever_the_scale(X, law, text):
    model = fit(X, y := law(*X.T))
    assert str(model.formula_) == text
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-11, atol=1e-14 * np.median(np.abs(y)))


@pytest.mark.parametrize(
    ("rank", "rows", "columns"), [(8, 50, 8), (2, 150, 20), (3, 1000, 50), (25, 1500, 25)]
)
def test_exact_at_any_rank(rank, rows, columns):
    X, y, fresh, truth = of_rank(rank, rows, columns)
    model = fit(X, y)
    assert model.n_units_ == rank
    assert error(model, fresh, truth) < 1e-24


def test_a_product_of_sums_among_100_inputs():
    def law(X):
        return X[:, 10:35].sum(axis=1) * X[:, 23:48].sum(axis=1)

    X, fresh = uniform(1, 2, 4000, 100), uniform(2, 6, 1000, 100)
    model = fit(X, law(X))
    assert error(model, fresh, law(fresh)) < 1e-16
    assert set(model.formula_.used) == set(range(10, 48))
    assert (model.n_units_, model.intercept_, model.coef_.any()) == (2, 0, False)


@pytest.mark.parametrize(("rank", "share"), [(2, 0.5), (25, 1.15)])
def test_as_good_as_every_product_with_a_ridge(rank, share):
    X, y, fresh, truth = of_rank(rank, 3000, 25, noise=0.2)
    model = fit(X, y)
    assert error(model, fresh, truth) < share * error(peer().fit(X, y), fresh, truth)
    assert 0.8 * rank <= model.n_units_ <= rank  # The weakest of many units hide in the noise.


@pytest.mark.parametrize("rows", [12, 30, 100, 300])
def test_no_worse_than_a_line_on_a_small_noisy_table(rows):
    X, y = load_diabetes(return_X_y=True)
    ours, line = fit(X[:rows], y[:rows]), LinearRegression().fit(X[:rows], y[:rows])
    assert error(ours, X[300:], y[300:]) < 1.05 * error(line, X[300:], y[300:])


def test_few_interactions_are_found_among_many():
    X, y = make_friedman1(1150, noise=1, random_state=0)
    model = fit(X[:150], y[:150])
    assert ("x2", "x2") in model.interactions_
    assert len(model.interactions_) <= 5
    assert error(model, X[150:], y[150:]) < error(peer().fit(X[:150], y[:150]), X[150:], y[150:])


def test_a_wide_noisy_table_gives_just_its_one_product():
    X = uniform(-1, 1, 3000, 41)
    model = fit(X[:, :40], X[:, 3] * X[:, 7] + X[:, 0] + 0.2 * X[:, 40])
    assert model.interactions_ == {("x3", "x7"): pytest.approx(1, abs=0.03)}


def test_a_replicated_design_is_exact():
    a, b = np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], 2)
    assert str(fit(np.c_[a, b], 2 * a * b + a - b + 5).formula_) == "2*x0*x1 + x0 - x1 + 5"


def test_a_table_of_few_cases_gets_the_best_quadratic_for_them():
    X = uniform(0, 1, 800, 3).round()
    y = 2 * X.prod(axis=1) + X[:, 0]
    best = make_pipeline(PolynomialFeatures(), LinearRegression()).fit(X, y)
    assert error(fit(X, y), X, y) < 1.01 * error(best, X, y)


@pytest.mark.parametrize("columns", [16, 55])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_true_product_survives_heavy_tails(columns, noise):
    random = np.random.default_rng(0)
    X = random.lognormal(0, 1.2, (4000, columns))
    y = X[:, 0] * X[:, 1]
    model = fit(X[:3000], y[:3000] + noise * y.std() * random.normal(size=3000))
    assert error(model, X[3000:], y[3000:]) < (2 * noise**2 + 1e-24) * y.var()


def test_a_heavy_tailed_line_gets_no_units():
    random = np.random.default_rng(0)
    X = random.lognormal(0, 1.5, (300, 5))
    assert fit(X, X.sum(axis=1) + random.normal(size=300)).n_units_ == 0


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(("rows", "columns"), [(100, 4), (800, 30)])
def test_every_view_of_the_model_agrees(rows, columns, noise, tmp_path):
    X, y, fresh, _ = of_rank(2, rows, columns, noise)
    model, fresh = fit(5 * X + 20, y), 5 * fresh + 20
    expected = model.predict(fresh)
    units = (fresh @ model.hidden_weights_.T) ** 2 @ model.output_weights_
    np.testing.assert_allclose(model.intercept_ + fresh @ model.coef_ + units, expected, atol=1e-9)
    np.testing.assert_allclose(model.formula_(fresh), expected, atol=1e-9)
    assert model.interactions_["x0", "x1"] == pytest.approx(model.formula_.coefficient("x0", "x1"))
    save(model, tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.predict(fresh), expected)


def test_interactions_go_by_name_and_by_effect():
    table = pd.DataFrame(uniform(1, 2, 40, 3) * [1, 1, 1000], columns=["N", "2nd", "speed (m/s)"])
    N, second, speed = table.to_numpy().T
    model = fit(table, 5 * N * second + 0.1 * N * speed)
    assert list(model.interactions_) == [("N", "speed (m/s)"), ("N", "2nd")]
    assert str(model.formula_) == "N*(5*`2nd` + 0.1*`speed (m/s)`)"
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[["2nd", "N", "speed (m/s)"]])


@pytest.mark.parametrize("rows", [1, 2, 30])
@pytest.mark.parametrize("level", [0, 0.1, -7e30])
def test_a_constant_target_gives_the_constant(rows, level):
    model = fit(uniform(1, 2, rows, 3), np.full(rows, level))
    assert (str(model.formula_), model.n_units_) == (f"{level:g}".replace("+", ""), 0)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_constant_and_repeated_columns_are_left_out(noise):
    a, b, jitter = uniform(1, 2, 60, 3).T
    model = fit(np.c_[a, np.full(60, 0.1), a, b, 32 - 1.8 * b], a * b + noise * jitter)
    assert set(model.formula_.used) == {0, 3}


def test_weights_count_by_their_ratios():
    X, y, fresh, _ = of_rank(2, 80, 3, noise=0.3)
    weight = np.arange(80) % 4
    y[weight == 0] = 1e200
    repeated = fit(X.repeat(weight, axis=0), y.repeat(weight)).predict(fresh)
    np.testing.assert_allclose(fit(X, y, sample_weight=1e-9 * weight).predict(fresh), repeated)


def test_the_same_model_on_any_number_of_threads():
    X, y, fresh, _ = of_rank(3, 3000, 60, noise=0.1)
    models = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            before = threadpool_info()
            models.append(fit(X, y))
            assert threadpool_info() == before
    assert np.array_equal(models[0].predict(fresh), models[1].predict(fresh))


ROWS = uniform(1, 2, 9, 2)


@pytest.mark.parametrize(
    ("X", "y", "weight", "message"),
    [
        (ROWS * [1, np.nan], ROWS[:, 0], None, "NaN"),
        (ROWS, np.full(9, np.inf), None, "infinity"),
        (ROWS, ROWS[:5, 0], None, "9 rows, but y has 5"),
        (ROWS, ROWS[:, 0], -np.ones(9), "negative"),
        (ROWS, ROWS[:, 0], np.zeros(9), "zero"),
        (ROWS * 1e-200, ROWS[:, 0] * ROWS[:, 1], None, "overflow"),
        (sparse.csr_array(ROWS), ROWS[:, 0], None, "sparse"),
        (np.zeros((9, 2501)), ROWS[:, 0], None, "limit is 2,500"),
        (pd.DataFrame(ROWS, columns=["a", "a"]), ROWS[:, 0], None, "named 'a'"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(X, y, weight, message):
    model = fit(ROWS[:, :1], ROWS[:, 0] ** 2)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, sample_weight=weight)
    assert model.predict([[3]]) == pytest.approx([9])


def test_an_unused_column_is_still_checked_and_overflow_is_counted():
    model = fit(ROWS, ROWS[:, 0] ** 2)
    with pytest.raises(ValueError, match="NaN"):
        model.predict([[1, np.nan]])
    with pytest.warns(RuntimeWarning, match="1 of 2 rows"):
        model.predict([[1e200, 1], [1, 1]])


def test_a_damaged_model_is_not_saved(tmp_path):
    model = fit(ROWS, ROWS[:, 0] ** 2)
    model.n_features_in_ = 5
    with pytest.raises(ValueError, match="has shape"):
        save(model, tmp_path / "model")
