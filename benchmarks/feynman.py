"""Recover the 100 Feynman equations from 1,000 rows each, beside pyoperon and gplearn.

An equation counts when, on fresh rows, the prediction is the truth times a constant within 5% of 1,
to one part in a million. The peers get the same operations as we have, ten times our time, and only
the equations that those operations can write.
"""

import argparse
import csv
import time
import warnings
from pathlib import Path

import numpy as np

from rosenblatt import ProductRegressor

ROWS = 1000
FUNCTIONS = {"exp": np.exp, "ln": np.log, "sin": np.sin, "cos": np.cos, "tanh": np.tanh}
FUNCTIONS |= {"arcsin": np.arcsin}
ALGEBRA = {"sqrt": np.sqrt, "pi": np.pi}


def equations(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            given = [f"v{n}" for n in range(1, 11) if row[f"v{n}_name"]]
            ranges = {
                row[f"{v}_name"]: (float(row[f"{v}_low"]), float(row[f"{v}_high"])) for v in given
            }
            yield row["Filename"], row["Formula"], ranges


def draw(text, ranges, random):
    columns = {name: random.uniform(*ends, ROWS) for name, ends in ranges.items()}
    return np.column_stack(list(columns.values())), eval(text, FUNCTIONS | ALGEBRA | columns)


def recovered(predicted, truth):
    ratio = np.median(predicted / truth)
    return bool(abs(ratio - 1) < 0.05 and np.allclose(predicted, ratio * truth, 1e-6, 0))


def pyoperon(X, y, seconds):
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrt,constant,variable",
        objectives=["r2", "length"], optimizer_iterations=5, max_length=30, generations=10**6,
        max_evaluations=10**12, max_time=int(np.ceil(seconds)), n_threads=1, random_state=0,
    )  # fmt: skip
    return model.fit(X, y)


def gplearn(X, y, seconds):
    from gplearn.genetic import SymbolicRegressor

    model = SymbolicRegressor(
        function_set=("add", "sub", "mul", "div", "sqrt"), generations=1, warm_start=True,
        low_memory=True, random_state=0,
    )  # fmt: skip
    end = time.perf_counter() + seconds
    while model.fit(X, y).run_details_["best_fitness"][-1] > 1e-12 and time.perf_counter() < end:
        model.generations += 1
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="FeynmanEquations.csv")
    parser.add_argument("--noise", type=float, nargs="+", default=[0, 0.01, 0.1])
    parser.add_argument("--peers", nargs="*", default=[], choices=["pyoperon", "gplearn"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", help="the equations' names")
    parser.add_argument("--verbose", action="store_true", help="print each formula")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    ProductRegressor().fit([[1.0], [2], [3], [5]], [1, 4, 2, 3])  # Compiles.
    print(
        f"| Noise | Recovered | Wrongly called exact | Median | Longest | {' | '.join(args.peers)}"
    )
    for noise in args.noise:
        found, wrong, times, peers = 0, 0, [], dict.fromkeys(args.peers, 0)
        for number, (name, text, ranges) in enumerate(equations(args.file)):
            if args.only and name not in args.only:
                continue
            random = np.random.default_rng([args.seed, number])
            (X, y), (fresh, truth) = (draw(text, ranges, random) for _ in range(2))
            y = y + noise * np.sqrt(np.mean(y**2)) * random.standard_normal(ROWS)
            start = time.perf_counter()
            model = ProductRegressor().fit(X, y)
            times.append(time.perf_counter() - start)
            found += (right := recovered(model.predict(fresh), truth))
            wrong += model.verdict_ == "exact" and not right
            if args.verbose:
                print(
                    right, f"{name} {times[-1]:.2f} s {model.verdict_}: {text} → {model.formula_}"
                )
            for peer in () if any(name in text for name in FUNCTIONS) else peers:
                peers[peer] += recovered(
                    globals()[peer](X, y, 10 * times[-1]).predict(fresh), truth
                )
        cells = f"{noise:.0%}", found, wrong, f"{np.median(times):.3f} s", f"{max(times):.1f} s"
        print("|", " | ".join(map(str, (*cells, *peers.values()))), "|", flush=True)


if __name__ == "__main__":
    main()
