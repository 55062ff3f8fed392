"""The three regressors, beside `PolynomialFeatures` with a linear model, and beside pyoperon."""

import time
from dataclasses import replace

import data
import numpy as np
from linear import fits, predictions
from pyoperon.sklearn import SymbolicRegressor
from sklearn.linear_model import Ridge, RidgeCV, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from rosenblatt import ProductRegressor, QuadraticRegressor, SquareNetwork

NEW = 20_000
PATIENCE = 10  # Seconds, after which pyoperon counts as it stands.
SMALL_SHAPES = [(100, 2), (100, 20), (200, 5), (300, 15), (1000, 10), (5000, 3), (5000, 12)]
LAWS = {
    "a·b/c²": (3, 1000, 0, lambda a, b, c: a * b / c**2),
    "(a + b)/(1 + a·b/c²), 1% noise": (3, 1000, 0.01, lambda a, b, c: (a + b) / (1 + a * b / c**2)),
    "a·√b + c/d, 1% noise": (8, 50_000, 0.01, lambda a, b, c, d, *_: a * np.sqrt(b) + c / d),
}


def noisy(name, X, y, rows, noise):
    """Noise is a share of the target's spread. The rows to test on have none."""
    table = data.split(name, X, y, rows)
    return table._replace(y=table.y + noise * y.std() * np.random.default_rng(1).normal(size=rows))


def quadratic(rows, columns, rank, noise, linear):
    draw = data.random()
    X, W = draw.standard_normal((rows + NEW, columns)), draw.standard_normal((columns, rank))
    y = (X @ W) ** 2 @ (-1.0) ** np.arange(rank) + linear * X @ draw.standard_normal(columns)
    return noisy(f"Rank {rank}", X, y / y.std(), rows, noise)


def products(model):
    return make_pipeline(PolynomialFeatures(include_bias=False), model)


def operon(table, noise):
    """With our operations and both cores, and the fewest generations that fit to the noise.

    It has no such stop of its own, so that number is found beforehand, by doubling.
    """
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrt,constant,variable", generations=1,
        optimizer_iterations=5, n_threads=2, max_time=PATIENCE, random_state=0,
    )  # fmt: skip
    end, enough = time.perf_counter() + PATIENCE, max(1.05 * noise, 1e-5)
    while model.fit(table.X, table.y).score(table.X, table.y) < 1 - enough**2:
        if time.perf_counter() > end:
            break
        model.generations *= 2
    return model


def fit_and_predict(ours, table, peers, floor=None, predicts=True):
    race = fits(f"`{type(ours).__name__}.fit`", table, ours, peers, floor)
    yield replace(race, quality=table.error)
    if predicts and hasattr(ours, "formula_"):
        for name, X in (f"{NEW:,} rows", table.new), ("One row", table.new[:1]):
            floor = None if "pyoperon" in peers else 1.5 if len(X) > 1 else 5
            yield predictions("Its `predict`", name, X, "predict", ours, peers, floor)


def races():
    for rows, columns in (1000, 2), (50_000, 6):
        peers = {"ridge": products(Ridge()), "SGD": products(SGDRegressor())}
        table = quadratic(rows, columns, 2, noise=0, linear=False)
        yield from fit_and_predict(SquareNetwork(random_state=0), table, peers, None, columns > 2)
    for rows, columns in SMALL_SHAPES:
        table, peers = quadratic(rows, columns, 2, 0.1, True), {"RidgeCV": products(RidgeCV())}
        yield from fit_and_predict(QuadraticRegressor(), table, peers, 2, predicts=False)
    for rows, columns, rank in (5_000, 20, 4), (20_000, 50, 50), (100_000, 100, 4):
        table, peers = quadratic(rows, columns, rank, 0.1, True), {"ridge": products(Ridge())}
        floor = 10 if columns == 100 else None
        yield from fit_and_predict(QuadraticRegressor(), table, peers, floor, columns == 20)
    for name, (columns, rows, noise, law) in LAWS.items():
        X = data.random().uniform(1, 5, (rows + NEW, columns))
        table = noisy(name, X, law(*X.T), rows, noise)
        peers = {"pyoperon": operon(table, noise)}
        yield from fit_and_predict(ProductRegressor(), table, peers, None, columns > 3)
