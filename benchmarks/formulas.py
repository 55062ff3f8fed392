"""The regressors on the arithmetic units' tasks, on NIST's certified fits and on known laws."""

import argparse
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd

from rosenblatt import ProductRegressor, QuadraticRegressor

RANGES = [
    ((-20, -10), [(-40, -20)]),
    ((-2, -1), [(-6, -2)]),
    ((-1.2, -1.1), [(-6.1, -1.2)]),
    ((-0.2, -0.1), [(-2, -0.2)]),
    ((-2, 2), [(-6, -2), (2, 6)]),
    ((0.1, 0.2), [(0.2, 2)]),
    ((1, 2), [(2, 6)]),
    ((1.1, 1.2), [(1.2, 6)]),
    ((10, 20), [(20, 40)]),
]
TASKS = {"a·b": (2, np.multiply), "a/b": (2, np.divide), "xᵢ/xᵢ₊₁ among 10": (10, np.divide)}


def timed(X, y, create=ProductRegressor, **options):
    start = time.perf_counter()
    return create(**options).fit(X, y), time.perf_counter() - start


def arithmetic(seeds):
    print("| Task | Solved | Largest error | Longest fit |\n|---|--:|--:|--:|")
    for name, (width, operation) in TASKS.items():
        errors, times = [], []
        for train, test in RANGES:
            for random in map(np.random.default_rng, range(seeds)):
                X, i = random.uniform(*train, (1000, width)), random.integers(width - 1)
                new = random.uniform(
                    *np.array(test)[random.integers(len(test), size=(width, 1000))].T
                )
                model, seconds = timed(X, operation(X[:, i], X[:, i + 1]))
                errors.append(
                    abs(model.predict(new) / operation(new[:, i], new[:, i + 1]) - 1).max()
                )
                times.append(seconds)
        solved = f"{np.sum(np.less(errors, 1e-5))} of {len(errors)}"
        print(f"| {name} | {solved} | {max(errors):.0e} (relative) | {max(times):.3f} s |")

    sums(seeds, "Product", QuadraticRegressor, np.multiply, 0.16)
    sums(seeds, "Quotient", ProductRegressor, np.divide, 4.955e-12)


def sums(seeds, name, create, operation, enough):
    """Two sums of 25 of 100 inputs that overlap by 12: learnt in [1, 2], and tested in [2, 6]."""
    errors, times = [], []
    for random in map(np.random.default_rng, range(seeds)):
        X, new = random.uniform(1, 2, (4000, 100)), random.uniform(2, 6, (4000, 100))
        at = random.integers(100 - 38 + 1)
        y, truth = (
            operation(x[:, at : at + 25].sum(1), x[:, at + 13 : at + 38].sum(1)) for x in (X, new)
        )
        model, seconds = timed(X, y, create)
        errors.append(np.mean((model.predict(new) - truth) ** 2))
        times.append(seconds)
    solved = f"{np.sum(np.less(errors, enough))} of {seeds}"
    print(f"| {name} of two sums | {solved} | {max(errors):.0e} (MSE) | {max(times):.2f} s |")


def measured(folder):
    print("\n| Data | Formula | Check |\n|---|---|---|")
    certified_fit = {"max_terms": 1, "snap": False, "loss": "squared"}
    fits = [(name, {}) for name in ("Misra1d", "Kirby2", "Hahn1", "Thurber")]
    for name, options in [("DanWood", certified_fit), *fits, ("Thurber", {"loss": "squared"})]:
        path = folder / f"{name}.dat"
        frame = pd.DataFrame(np.loadtxt(path, skiprows=60), columns=["y", "x"])
        model, _ = timed(frame[["x"]], frame["y"], **options)
        certified = float(re.search(r"Residual Sum of Squares:\s+(\S+)", path.read_text())[1])
        check = (
            f"{((model.predict(frame[['x']]) - frame['y']) ** 2).sum() / certified:.3f} × certified"
        )
        check += "".join(
            f", {e.value:.10f} ± {e.error:.12f}" for e in model.exponents_ if not model.snap
        )
        print(f"| {name}, {model.loss_} | `{model.formula_.to_text(4)}` | {check} |")
    kepler = pd.read_csv(folder / "KEPLER_solar_system.dat", sep=r"\s+", comment="#")
    for name, frame, target in [
        ("Solar system", kepler, "p"),
        ("Mammals", pd.read_csv(folder / "mammals.csv", index_col=0), "brain"),
        ("Trees", pd.read_csv(folder / "trees.csv", index_col=0), "Volume"),
    ]:
        model, _ = timed(X := frame.drop(columns=target), frame[target])
        print(
            f"| {name} | `{model.formula_.to_text(4)}` | R² {model.score(X, frame[target]):.4f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the NIST, Kepler and R data files")
    parser.add_argument("--seeds", type=int, default=25)
    args = parser.parse_args()
    timed([[1.0], [2], [3], [5]], [1, 4, 2, 3])  # Compiles.
    arithmetic(args.seeds)
    measured(args.folder)


if __name__ == "__main__":
    main()
