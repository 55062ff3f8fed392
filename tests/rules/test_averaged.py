import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax

from rosenblatt.compiled.elementary import rough_exp
from rosenblatt.compiled.linear import zero_weights
from rosenblatt.compiled.random import GOLDEN, bits, scrambled
from rosenblatt.compiled.rows import UNWEIGHTED
from rosenblatt.estimators.inputs import as_rows
from rosenblatt.linear.averaged.passes import epoch
from rosenblatt.linear.averaged.rule import MEAN_SHARE, SMALL
from rosenblatt.linear.averaged.shrinkage import Evidence, tally_classes


def naive_mean(Z, y, weight, eta):
    classes = y.max() + 1
    V = np.zeros((1 if classes == 2 else classes, Z.shape[1]))
    seen = []
    for t, (z, own) in enumerate(zip(Z, y, strict=True)):
        scores = (MEAN_SHARE * np.mean(seen or [V], 0) + (1 - MEAN_SHARE) * V) @ z
        p = softmax([0, *scores] if classes == 2 else scores)
        error = weight[t] * (np.eye(classes)[own] - p)[-len(V) :]
        cut = SMALL * abs(scrambled(GOLDEN, np.uint64(bits(0, t))))
        rounded = SMALL * np.sign(error) * (abs(error) > cut)
        V = V + np.outer(np.where(abs(error) < SMALL, rounded, error), eta * z)
        seen.append(V)
    return np.mean(seen, 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3, 11])
def test_a_pass_is_the_naive_rule(classes, form):
    random = np.random.default_rng(classes)
    X = random.normal(size=(200, 10)) * (random.random((200, 10)) < 0.7)
    y = (X @ random.normal(size=(10, classes))).argmax(1).astype(np.int32)
    weight, eta = random.uniform(0.5, 2, 200), random.uniform(0.1, 0.5, 11)
    rules = 1 if classes == 2 else classes
    V, U = (zero_weights(form is not np.asarray, rules, 11, float) for _ in "VU")
    epoch(
        as_rows(form(X), np.float64), y, weight, (V, U, eta, np.zeros(10), np.ones(10)), 0, 1.0, -1
    )
    assert_allclose(V - U / 200, naive_mean(np.c_[X, np.ones(200)], y, weight, eta), atol=1e-5)


def test_rough_exp_has_seven_digits():
    x = np.linspace(-199, 199, 2001)
    assert_allclose([rough_exp(one) for one in x], np.exp(x), rtol=1e-7)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("variance", [0.0, 0.1])
def test_the_variance_of_rare_effects_is_found(classes, variance):
    random, rows, values = np.random.default_rng(0), 100_000, 10_000
    value = random.integers(values, size=rows)
    # Two classes have one effect, the difference of theirs.
    effects = random.normal(0, np.sqrt(variance / (2 if classes == 2 else 1)), (values, classes))
    scores = effects[value] - np.arange(classes) / 2
    y = (scores + random.gumbel(size=scores.shape)).argmax(1).astype(np.int32)
    X = sparse.csr_array((np.ones(rows), value, np.arange(rows + 1)))
    tallies = np.zeros((4, values)), np.zeros((classes, values)), np.zeros((4, classes))
    tally_classes(as_rows(X, np.float64), y, UNWEIGHTED, *tallies)
    evidence = Evidence.of(rows, *tallies, centred=True)
    assert np.median(evidence.variance * evidence.gain**2) == pytest.approx(variance, abs=0.02)
