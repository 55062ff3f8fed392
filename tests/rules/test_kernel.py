"""The kernel rule and its budget, against plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from rosenblatt.kernel.blocks import Kernel, lower_gram, scores
from rosenblatt.kernel.machine import Machine, Space
from rosenblatt.kernel.passes import Support, Training

KERNELS = pytest.mark.parametrize(
    "kernel", [Kernel(True, 0.3, 0.25, 1), Kernel(False, 0.1, 0.5, 3)], ids=["rbf", "poly"]
)


def gram(kernel, A, B):
    A, B = A.astype(float), B.astype(float)
    if kernel.radial:
        return rbf_kernel(A, B, kernel.gamma) + kernel.coef0
    return polynomial_kernel(A, B, kernel.degree, kernel.gamma, kernel.coef0)


def naive(K, label, rules, eta, order):
    """A after each step."""
    A = np.zeros((rules, len(label)))
    for i in order:
        s, y = A @ K[i], label[i]
        if rules == 1:
            A[0, i] += (2 * y - 1) * eta[i] * ((2 * y - 1) * s[0] < 1)
        else:
            rival = np.where(np.arange(rules) == y, -np.inf, s).argmax()
            if s[y] - s[rival] < 1:
                A[[y, rival], i] += eta[i], -eta[i]
        yield A.copy()


@KERNELS
@pytest.mark.parametrize("seed", range(10))
def test_scores_of_any_shape_are_scikit_learns(kernel, seed):
    random = np.random.default_rng(seed)
    rows, vectors, columns, rules = random.integers(1, [80, 300, 20, 10])
    Z, S = (random.standard_normal((n, columns), np.float32) for n in (rows, vectors))
    A = random.standard_normal((rules, vectors), np.float32)
    assert_allclose(scores(kernel, S, A, Z), gram(kernel, Z, S) @ A.T, rtol=1e-4, atol=1e-4)
    assert_allclose(np.tril(lower_gram(kernel, S)), np.tril(gram(kernel, S, S)), 1e-5, 1e-6)
    assert_array_equal(scores(kernel, S, A, Z[-1:]), scores(kernel, S, A, Z)[-1:])


def test_close_rows_far_from_the_origin_keep_their_distance():
    S, kernel = np.float32([[9, 9], [9, 9.001]]), Kernel(True, 1e6, 0.0, 1)
    assert lower_gram(kernel, S)[1, 0] == pytest.approx(np.exp(-1), rel=2e-3)


@KERNELS
@pytest.mark.parametrize(("rules", "periods"), [(1, 1), (1, 3), (5, 1), (5, 6)])
def test_the_rule_is_the_naive_rule(kernel, rules, periods):
    random, size = np.random.default_rng(rules), 70
    Z, eta = random.standard_normal((size, 3), np.float32), random.uniform(0.2, 1, size)
    label = random.integers(max(rules, 2), size=size, dtype=np.int32)
    support = Support(kernel, label, 3, rules, periods, budget=size)
    orders = np.array([random.permutation(size) for _ in range(3)])
    for rows, clock in zip(orders, np.arange(3 * size).reshape(3, size) / (3 * size), strict=True):
        support.learn(Z[rows], rows, eta[rows], clock)

    steps = np.array(list(naive(gram(kernel, Z, Z), label, rules, eta, orders.ravel())))
    means, kept = steps.reshape(periods, -1, rules, size).mean(1), support.rows[: support.count]
    assert_array_equal(np.sort(kept), np.flatnonzero(means.any((0, 1))))
    assert_allclose(support.weights[1:, :, : support.count], means[:, :, kept], atol=1e-5)


@KERNELS
@pytest.mark.parametrize(("rules", "periods", "budget"), [(1, 1, 90), (1, 3, 28), (5, 6, 90)])
def test_a_short_table_is_learnt_as_a_long_one_is(kernel, rules, periods, budget, monkeypatch):
    random = np.random.default_rng(rules)
    X, eta = random.normal(size=(90, 3)), random.uniform(0.1, 0.5, 90)
    label = np.argmax(X @ random.normal(size=(3, max(rules, 2))), axis=1).astype(np.int32)
    space, rows = (
        Space(np.zeros(3), np.ones(3), "rbf" if kernel.radial else "poly", *kernel[1:]),
        np.arange(7, 90),
    )
    training = Training(space, X, label, eta, rules, periods, budget, 6, None)
    short, short_rows, _ = training.run(rows)
    monkeypatch.setattr("rosenblatt.kernel.passes.SHORT_ROWS", 0)
    long, long_rows, _ = training.run(rows)
    assert_array_equal(np.sort(short_rows), np.sort(long_rows))
    assert_allclose(short.scores(X, rows), long.scores(X, rows), atol=1e-3)


@pytest.mark.parametrize("just_past", [False, True])
def test_a_basis_that_spans_the_kernel_loses_nothing(just_past, monkeypatch):
    monkeypatch.setattr("rosenblatt.kernel.passes._CHEAP_BASIS", 20)
    # Quadratics in two columns have six dimensions.
    random = np.random.default_rng(0)
    X, rows = random.normal(size=(2000, 2)), np.arange(2000)
    label = (X[:, 0] * X[:, 1] + random.normal(0, 0.5, 2000) > 0).astype(np.int32)
    space = Space.of(X, "poly", 0.5, 1.0, 2)
    training = Training(space, X, label, np.full(2000, 0.02), 1, 1, 2000, 1, None)
    whole = training.run(rows)[0]
    budget = len(whole.S) - 10 if just_past else 20
    small = replace(training, budget=budget).run(rows)[0]
    assert len(small.S) == budget and len(whole.S) > 500
    assert_allclose(small.scores(X, rows), whole.scores(X, rows), rtol=0.02, atol=0.02)


def test_each_period_has_one_vote_however_sure_it_is():
    space = Space(np.zeros(1), np.ones(1), "rbf", 1.0, 0.0, 1)

    def votes(M):
        machine = Machine(
            space, np.zeros((1, 1), np.float32), np.float32(M)[:, :, None], np.zeros(1)
        )
        return machine.scores(np.zeros((1, 1)), np.arange(1))[0]

    assert_allclose(votes([[100], [-1], [-1]]), [-1 / 3])
    assert_allclose(votes([[100, 0, 0], [0, 0, 1], [0, 0, 1]]), [1 / 3, 0, 2 / 3])
