"""`QuadraticRegressor` against `PolynomialFeatures` with a ridge: time, peak memory and error.

The rival needs about 8 GB at 100,000 × 100, so that shape runs only with --full.
"""

import argparse
import time
import tracemalloc
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from timing import duration, race

from rosenblatt import QuadraticRegressor

NOISE = 0.1  # As a share of the target's standard deviation.
# rows, columns, rank
SHAPES = [(100, 4, 2), (500, 10, 2), (5_000, 20, 4), (20_000, 50, 4), (20_000, 50, 50)]
FULL = [(100_000, 100, 4)]
ALONE = [(100_000, 100, 100), (1_000_000, 20, 4), (1_000_000, 100, 4), (30_000, 1_000, 4)]


def problem(rows, columns, rank, seed=0):
    """Noisy rows to learn from, then 2,000 fresh rows without noise."""
    random = np.random.default_rng(seed)
    X, W = random.standard_normal((rows + 2000, columns)), random.standard_normal((columns, rank))
    y = (X @ W) ** 2 @ (-1.0) ** np.arange(rank) + X @ random.standard_normal(columns)
    y /= y.std()
    return X[:rows], y[:rows] + NOISE * random.standard_normal(rows), X[rows:], y[rows:]


def measure(model, X, y, fresh, truth):
    """The cells of one model. A slow fit runs once, for its time and its memory together."""
    tracemalloc.start()
    start = time.perf_counter()
    model.fit(X, y)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if seconds < 3:
        (seconds,) = race(partial(model.fit, X, y), seconds=0.3)
    error = np.sqrt(np.mean((model.predict(fresh) - truth) ** 2))
    (one,) = race(partial(model.predict, fresh[:1]), seconds=0.05)
    (many,) = race(partial(model.predict, fresh), seconds=0.05)
    return [duration(seconds), f"{peak / 1e6:,.1f} MB", f"{error:.4f}", *map(duration, (one, many))]


def compare(shapes, alone):
    print("| Table | Model | Fit | Peak memory | RMS error | Predict 1 row | 2,000 rows |")
    print("|---" * 7 + "|")
    for rows, columns, rank in shapes + alone:
        models = {"QuadraticRegressor": QuadraticRegressor()}
        if (rows, columns, rank) in shapes:
            ridges = [Ridge(), RidgeCV(np.logspace(-3, 4, 15))][: 2 if rows <= 5_000 else 1]
            for ridge in ridges:
                name = f"Products + {type(ridge).__name__}"
                models[name] = make_pipeline(PolynomialFeatures(include_bias=False), ridge)
        data = problem(rows, columns, rank)
        for name, model in models.items():
            cells = [f"{rows:,} × {columns:,}, rank {rank}", name, *measure(model, *data)]
            print("|", " | ".join(cells), "|", flush=True)


def product_of_sums(seed):
    """Two sums of 25 of 100 inputs that overlap by 12: learnt in [1, 2], and tested in [2, 6]."""
    random = np.random.default_rng(seed)
    first = random.integers(100 - 38 + 1)
    X, fresh = random.uniform(1, 2, (4000, 100)), random.uniform(2, 6, (10_000, 100))

    def law(X):
        return X[:, first : first + 25].sum(axis=1) * X[:, first + 13 : first + 38].sum(axis=1)

    start = time.perf_counter()
    model = QuadraticRegressor(random_state=seed).fit(X, law(X))
    seconds = time.perf_counter() - start
    used = {factor.column for term in model.formula_.numerator for factor in term.factors}
    error = np.mean((model.predict(fresh) - law(fresh)) ** 2)
    return error, seconds, len(used - set(range(first, first + 38)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="add the large tables")
    parser.add_argument("--seeds", type=int, default=25, help="for the product of sums")
    options = parser.parse_args()
    compare(SHAPES + FULL * options.full, ALONE * options.full)
    error, seconds, strays = np.max([product_of_sums(s) for s in range(options.seeds)], axis=0)
    print("\n| Product of sums | Worst MSE | Slowest fit | Most stray inputs |\n|---|---|---|---|")
    print(f"| {options.seeds} seeds | {error:.2g} | {duration(seconds)} | {strays:.0f} |")


if __name__ == "__main__":
    main()
