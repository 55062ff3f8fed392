"""Fit given formulas: NIST's 27 problems with no starting values, other shapes, and the speed.

A NIST problem is solved if its sum of squares is the certified one to six digits, and each standard
error to three. Lanczos1 has no noise but rounding, so there the sum need only be as small.
"""

import argparse
import csv
import re
import time
import timeit
import warnings
from pathlib import Path

import lmfit
import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

from rosenblatt import Formula, FormulaRegressor

UNITS = (1, 1), (1e3, 1e-4), (1e-5, 1e6)
# ENSO's formula holds a period of 12, and Roszman1's a term of no size but its own.
FIXED_UNITS = {"ENSO": (0, 1), "Roszman1": (1, 0)}


def peaks(shape, count):
    return " + ".join(re.sub(r"\b([ams])\b", rf"\g<1>{k}", shape) for k in range(count)) + " + c"


GAUSS, LORENTZ = "a*exp(-(x - m)^2/(2*s^2))", "a/(1 + ((x - m)/s)^2)"
PEAK = {"a": (1, 6), "m": (8, 92), "s": (1, 6), "c": (0, 2)}
WAVE = {"a": (1, 3), "k": (0.005, 0.05), "w": (0.1, 2), "p": (-3, 3), "c": (-1, 1)}
# Each formula, its rows, and the ranges of its parameters by their first letters.
SHAPES = {
    "Damped wave": ("a*exp(-k*x)*sin(w*x + p) + c", 200, WAVE),
    "Two damped waves": ("a*exp(-k*x)*cos(w*x + p) + a2*exp(-k2*x)*cos(w2*x + p2)", 300, WAVE),
    "Three Gaussians": (peaks(GAUSS, 3), 300, PEAK),
    "Five Gaussians": (peaks(GAUSS, 5), 500, PEAK),
    "Four Lorentzians": (peaks(LORENTZ, 4), 500, PEAK),
    "Dose and response": (
        "b + (t - b)/(1 + (x/m)^n)^g", 24,
        {"b": (0, 9), "t": (50, 99), "m": (5, 50), "n": (1, 4), "g": (0.5, 2)},
    ),
    "Two inputs": ("v*x/(k*(1 + z/k2) + x*(1 + z/k3))", 40, {"v": (1, 9), "k": (3, 40)}),
    "A peak on a plane": (
        "a*exp(-((x - m)^2 + (z - m2)^2)/(2*s^2)) + c", 400, PEAK | {"s": (5, 15)},
    ),
}  # fmt: skip


def as_function(text, columns, names):
    """As a user would write it for SciPy. The text comes from this file or from the list."""
    words = {name: getattr(np, name) for name in ("exp", "sin", "cos", "arctan", "pi")}
    return eval(f"lambda {', '.join([*columns, *names])}: {text.replace('^', '**')}", words)


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def nist_problems(folder):
    with (folder / "nist.csv").open() as file:
        for row in csv.DictReader(file):
            cells = np.loadtxt(folder / row["data"], skiprows=60)
            X = pd.DataFrame(cells[:, 1:], columns=["x1", "x2"] if cells.shape[1] > 2 else ["x"])
            y = cells[:, 0] if row["target"] == "y" else np.log(cells[:, 0])
            lines = re.findall(r"b\d+ =.* (\S+)", (folder / row["data"]).read_text())
            yield row["name"], row["model"], X, y, float(row["certified_rss"]), [*map(float, lines)]


def is_least(fitted, y, least):
    return np.sum((fitted - y) ** 2) < least * (1 + 1e-6) + 1e-24 * np.mean(y**2)


def peer_fit(peer, text, X, y, names):
    """From all ones. The global methods need bounds, and get ±1,000."""
    function = as_function(text, X.columns, names)
    columns = [X[name].to_numpy() for name in X]
    if peer == "curve_fit":
        values, _ = curve_fit(lambda _, *b: function(*columns, *b), y, y, np.ones(len(names)))
        return function(*columns, *values)
    start = lmfit.create_params(**{name: {"value": 1, "min": -1e3, "max": 1e3} for name in names})

    def residual(parameters):
        return np.nan_to_num(
            function(*columns, *parameters.valuesdict().values()) - y, nan=1e30
        ).clip(-1e30, 1e30)

    rough = lmfit.minimize(residual, start, method=peer, max_nfev=20_000)
    return y + lmfit.minimize(residual, rough.params).residual


def nist(folder, peers):
    solved, times = {}, {}
    for name, text, X, y, least, errors in nist_problems(folder):
        for units in UNITS:
            along, up = np.power(units, FIXED_UNITS.get(name, 1), dtype=float)
            model, seconds = timed(FormulaRegressor(text).fit, X * along, y * up)
            good = is_least(model.predict(X * along) / up, y, least)
            if units == (1, 1) and name != "Lanczos1":  # Equal terms may have changed places.
                found = sorted(one.error for one in model.parameters_.values())
                good &= np.allclose(found, sorted(errors), rtol=5e-4, atol=0)
            label = f"rosenblatt, x × {units[0]:g} and y × {units[1]:g}"
            solved[label] = solved.get(label, 0) + good
            times.setdefault(label, []).append(seconds)
        for peer in peers:
            try:
                fitted, seconds = timed(peer_fit, peer, text, X, y, [*model.parameters_])
            except (RuntimeError, ValueError):
                continue
            solved[peer] = solved.get(peer, 0) + is_least(fitted, y, least)
            times.setdefault(peer, []).append(seconds)
    print("| NIST | Solved, of 27 | Median | Longest |\n|---|--:|--:|--:|")
    for label, seconds in times.items():
        median, longest = 1e3 * np.median(seconds), 1e3 * max(seconds)
        print(f"| {label} | {solved[label]} | {median:,.1f} ms | {longest:,.0f} ms |")


def shapes(draws):
    """A fit counts if it is as good as SciPy's from the true values, at 2% noise."""
    print(f"\n| Shape | Solved, of {draws} | Median | Longest |\n|---|--:|--:|--:|")
    for label, (text, rows, ranges) in SHAPES.items():
        names = [name for name in Formula.parse(text).names if name not in "xz"]
        function, solved, times = as_function(text, "xz", names), 0, []
        for seed in range(draws):
            random = np.random.default_rng(seed)
            x, z = np.linspace(0, 100, rows), random.uniform(0, 100, rows)
            truth = [random.uniform(*ranges[name[0]]) for name in names]
            y = function(x, z, *truth)
            y += 0.02 * y.std() * random.normal(size=rows)
            best, _ = curve_fit(lambda _, *b: function(x, z, *b), y, y, truth, maxfev=10**5)  # noqa: B023
            X = pd.DataFrame({"x": x, "z": z})
            model, seconds = timed(FormulaRegressor(text).fit, X, y)
            solved += is_least(model.predict(X), y, np.sum((function(x, z, *best) - y) ** 2))
            times.append(1e3 * seconds)
        print(f"| {label} | {solved} | {np.median(times):,.0f} ms | {max(times):,.0f} ms |")


def speed():
    """The second ratio also asks us for the covariance, which `curve_fit` always gives."""
    print("\n| From a start | Rows | Time | Times `curve_fit` | With the covariance |")
    print("|---|--:|--:|--:|--:|")
    cases = {
        "V*x0/(K + x0)": {"V": 200, "K": 1},
        "a*exp(-k*x0)*sin(w*x0 + p) + c": {"a": 3, "k": 0.3, "w": 1, "p": 0.5, "c": 1},
    }
    for text, truth in cases.items():
        function = as_function(text, ["x0"], truth)
        for rows in 20, 1_000, 30_000, 1_000_000:
            x = np.linspace(0.1, 9, rows)
            y = function(x, *truth.values()) * np.random.default_rng(0).normal(1, 0.02, rows)
            start = {name: 1.2 * value for name, value in truth.items()}
            model, X = FormulaRegressor(text, start), x[:, None]
            jobs = (
                lambda: model.fit(X, y),  # noqa: B023
                lambda: model.fit(X, y).covariance_,  # noqa: B023
                lambda: curve_fit(function, x, y, [*start.values()]),  # noqa: B023
            )
            turns = 3 + 10_000 // rows
            own, whole, peer = (min(timeit.repeat(job, number=1, repeat=turns)) for job in jobs)
            ratios = f"{peer / own:.1f} | {peer / whole:.1f}"
            print(f"| `{text}` | {rows:,} | {1e3 * own:,.2f} ms | {ratios} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder with nist.csv")
    parser.add_argument("--peers", nargs="*", default=["curve_fit"], help="also lmfit's methods")
    parser.add_argument("--draws", type=int, default=20)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    FormulaRegressor("a*exp(k*x0)").fit([[1], [2], [3]], [1, 2, 4]).verdict_  # noqa: B018
    nist(arguments.folder, arguments.peers)
    shapes(arguments.draws)
    speed()
