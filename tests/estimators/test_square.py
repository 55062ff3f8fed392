import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from rosenblatt import SquareNetwork, load, save
from rosenblatt.datasets import make_arithmetic

RANGES = [(-0.01, 0.01), (-100, 100), (1, 2), (10, 20)]


def random_form(inputs, low, high, rows):
    """Columns of mixed scales, each of which matters."""
    random = np.random.default_rng(0)
    X, form = random.uniform(low, high, (rows, inputs)), random.normal(size=(inputs, inputs))
    return X * np.logspace(-3, 3, inputs), np.sum(X @ form * X, axis=1)


@parametrize_with_checks([SquareNetwork()])
def test_the_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("W", "v", "c", "tolerance"),
    [
        (
            [[-0.06001642, -0.80560397], [-0.85252436, 0.14216594]],
            [-0.01316071, 0.03798114],
            [0.0275572039, -0.0077736286, -0.0104792494],
            1e-8,
        ),
        (
            [[-0.65548785, -0.62435684], [-0.66341526, 0.63186139]],
            [0.61080948, -0.59638741],
            [-3.88711177e-5, -3.21915003e-7, 0.9999528147],
            3e-8,
        ),
        (
            [[0.37373305, 0.53163593], [-0.38455151, -0.54773647]],
            [0.34178043, 0.33940928],
            [0.09793, 0.19843, 0.27880],
            1e-5,
        ),
    ],
)
def test_published_read_outs(W, v, c, tolerance):
    network = SquareNetwork(recipe="classic").fit([[0, 0]], [0], hidden_init=W, output_init=v)
    assert list(network.formula_.coefficients.values()) == pytest.approx(c, abs=tolerance)


def test_classic_is_the_original_step_for_step():
    X, y = make_arithmetic(random_state=0)
    network = SquareNetwork(2, (0.3, 0.2), "classic", shuffle=False, random_state=0)
    run = network.set_params(record_weights=True).fit(X, y).trajectory_
    W, v = run.hidden[0], run.output[0]
    for t, x in enumerate(X):
        z = W @ x
        e = v @ z**2 - y[t]
        W, v = W - 0.3 * np.outer(2 * e * v * z, x), v - 0.2 * e * z**2
        np.testing.assert_allclose(run.hidden[t + 1], W, atol=1e-12)
        np.testing.assert_allclose(run.output[t + 1], v, atol=1e-12)


@pytest.mark.parametrize(("low", "high"), RANGES)
@pytest.mark.parametrize("inputs", [1, 2, 12])
def test_safe_learns_any_form_at_any_scale(inputs, low, high):
    X, y = random_form(inputs, low, high, 600)
    network = SquareNetwork(random_state=0).fit(X[:500], y[:500])
    assert network.stop_reason_ == "exact"
    for predicted in network.predict(X), network.formula_(X):
        np.testing.assert_allclose(predicted, y, atol=1e-8 * y.std())


@pytest.mark.parametrize(("low", "high"), RANGES)
@pytest.mark.parametrize("inputs", [2, 12])
def test_a_stream_that_starts_row_by_row(inputs, low, high):
    X, y = random_form(inputs, low, high, 6000)
    network = SquareNetwork(random_state=0)
    for rows in np.split(np.arange(len(y)), [*range(1, 20), *range(100, len(y), 500)]):
        network.partial_fit(X[rows], y[rows])
    np.testing.assert_allclose(network.predict(X), y, atol=1e-4 * y.std())


def test_an_outlying_row_does_not_undo_a_stream():
    X, y = make_arithmetic(random_state=0)
    network = SquareNetwork(random_state=0).fit(X, y).partial_fit([[1e3, 1.0]], [1e3])
    np.testing.assert_allclose(network.predict(X), y, atol=1e-6)


def test_noise_ends_near_least_squares():
    X, y = make_arithmetic(2000, noise=0.2, random_state=0)
    network = SquareNetwork(random_state=0).fit(X, y)
    best = np.linalg.lstsq(np.column_stack([X**2, X.prod(axis=1)]), y)[1][0]
    assert network.stop_reason_ == "settled"
    assert np.sum((network.predict(X) - y) ** 2) < 1.01 * best


def test_names_reach_the_formula_and_an_empty_column_does_not():
    X, _ = make_arithmetic(random_state=0)
    frame = pd.DataFrame({"a": X[:, 0], "b (m)": X[:, 1], "nothing": 0.0})
    network = SquareNetwork(random_state=0).fit(frame, np.sum(X**2, axis=1))
    assert str(network.formula_) == "a^2 + `b (m)`^2"


def test_the_safe_trajectory_runs_from_the_start_given_to_the_weights():
    X, y = make_arithmetic(low=10, high=20, random_state=0)
    W = [[0.3, 0.1], [0.2, -0.4]]
    network = SquareNetwork(record_weights=True, random_state=0).fit(X, y, hidden_init=W)
    np.testing.assert_allclose(network.trajectory_.hidden[[0, -1]], [W, network.hidden_weights_])


def test_a_diverged_run_says_so():
    X, y = make_arithmetic(low=-100, high=100, random_state=0)
    network = SquareNetwork(recipe="classic", record_weights=True, random_state=0)
    with pytest.warns(ConvergenceWarning, match="diverged"):
        network.fit(X, y)
    assert network.stop_reason_ == "diverged"
    assert np.abs(network.trajectory_.hidden[-1]).max() > 1e6
    with pytest.raises(ValueError, match="diverged"):
        network.predict(X)


@pytest.mark.parametrize(
    "bad",
    [{"n_units": 0}, {"learning_rate": -1}, {"learning_rate": (1, 2, 3)}, {"recipe": "quick"}],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        SquareNetwork(**bad).fit(*make_arithmetic())


def test_a_failed_fit_leaves_the_model():
    X, y = make_arithmetic(random_state=0)
    network = SquareNetwork(random_state=0).fit(X, y)
    before = network.predict(X)
    with pytest.raises(ValueError, match="hidden_init"):
        network.fit(*make_arithmetic(n_features=3), hidden_init=np.ones((2, 2)))
    np.testing.assert_array_equal(network.predict(X), before)


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_narrow_numbers_are_learnt_and_predicted_as_doubles(dtype):
    X = np.random.default_rng(0).integers(-30_000, 30_000, (20_000, 2))
    network = SquareNetwork(random_state=0).fit(X.astype(dtype), X.prod(axis=1))
    np.testing.assert_allclose(network.predict(X.astype(dtype)), X.prod(axis=1), atol=1e-2)


def test_a_saved_network_goes_on_learning(tmp_path):
    X, y = make_arithmetic(40, random_state=0)
    network = SquareNetwork(random_state=0, record_weights=True).partial_fit(X, y)
    save(network, tmp_path / "model")
    loaded = load(tmp_path / "model").partial_fit(X, y)
    np.testing.assert_array_equal(loaded.predict(X), network.partial_fit(X, y).predict(X))


def test_the_printed_formula_keeps_the_digits_that_cancel():
    random = np.random.default_rng(0)
    X = random.uniform(1000, 1001, (200, 2))
    y = (X[:, 0] - X[:, 1]) ** 2 + random.normal(0, 0.01, 200)
    network = SquareNetwork(random_state=0).fit(X, y)
    printed = sympy.lambdify(sympy.symbols("x:2"), sympy.sympify(str(network.formula_)))
    np.testing.assert_allclose(printed(*X.T), network.predict(X), atol=1e-4)


def test_a_target_of_zero_gives_the_formula_zero():
    X, y = make_arithmetic(random_state=0)
    assert str(SquareNetwork(random_state=0).fit(X, 0 * y).formula_) == "0"
