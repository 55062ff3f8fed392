"""The search on short noisy curves, beside a fit of the formula that made them.

Each curve has 8 to 30 rows, in random units, with noise of 1% to 10% of its range or of its value.
Errors are from the truth, within the rows' range and up to 15% beyond it.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

from rosenblatt import Formula, FormulaRegressor, ProductRegressor

# For x from about 0 to 1. Each number is drawn from its range.
CURVES = (
    ("a*x + b", {"b": (-1, 1)}),
    ("a*x^n", {"n": (0.3, 3)}),
    ("a*x^2 + b*x + c", {"b": (-2, -0.5), "c": (0.2, 1)}),
    ("a*log(x) + b", {"b": (1, 5)}),
    ("a*x/(K + x)", {"K": (0.05, 0.5)}),
    ("a*x^n/(K^n + x^n)", {"K": (0.2, 0.5), "n": (1.5, 4)}),
    ("c + a/(1 + (x/K)^n)", {"K": (0.2, 0.5), "n": (1.5, 4), "c": (0.2, 1)}),
    ("a*exp(-k*x)", {"k": (1.5, 5)}),
    ("a*exp(k*x)", {"k": (1.5, 4)}),
    ("c + a*exp(-k*x)", {"k": (2, 6), "c": (0.2, 2)}),
    ("a*(1 - exp(-k*x))", {"k": (2, 6)}),
    ("a*exp(-k*x) + b*exp(-q*x)", {"k": (10, 20), "q": (1, 2), "b": (0.3, 1)}),
    ("a*(exp(-k*x) - exp(-q*x))", {"k": (1, 3), "q": (8, 16)}),
    ("a/(1 + exp(-k*(x - m)))", {"k": (7, 18), "m": (0.35, 0.65)}),
    ("a*exp(-exp(-k*(x - m)))", {"k": (5, 10), "m": (0.25, 0.5)}),
    ("a*exp(-(x - m)^2/(2*s^2)) + c", {"m": (0.35, 0.65), "s": (0.08, 0.2), "c": (0.1, 1)}),
    ("a/(1 + ((x - m)/s)^2)", {"m": (0.35, 0.65), "s": (0.08, 0.2)}),
    ("a*sin(w*x + p) + c", {"w": (6, 14), "p": (0, 6), "c": (0, 3)}),
    ("a*exp(-k*x)*sin(w*x + p)", {"k": (1, 3), "w": (9, 16), "p": (0, 6)}),
    ("a*exp(-(x - m)^2/(2*s^2)) + b*x", {"m": (0.35, 0.65), "s": (0.08, 0.15), "b": (0.3, 1)}),
)


def one_curve(text, ranges, random):
    """Whether the search gave the true formula's curve, and the ratios of their errors."""
    values = {name: random.uniform(*ends) for name, ends in ranges.items()} | {"a": 1.0}
    shape, rows = Formula.parse(text), random.integers(8, 31)
    by_x, by_y = 10 ** random.uniform(-2, 3, 2)

    def truth(x):
        return by_y * shape(
            {name: np.full(len(x), value) for name, value in values.items()} | {"x": x}
        )

    def frame(x):
        return pd.DataFrame({"x": by_x * x})

    x = np.linspace(0.03, 1, rows) if random.random() < 0.7 else np.geomspace(0.03, 1, rows)
    y, share = truth(x), 10 ** random.uniform(-2, -1)
    loss = "relative" if y.min() > 0 and random.random() < 0.25 else "squared"
    y = y + share * (y if loss == "relative" else np.ptp(y) / 2) * random.standard_normal(rows)
    start = time.perf_counter()
    found = ProductRegressor().fit(frame(x), y)
    seconds, given = time.perf_counter() - start, FormulaRegressor(text, loss=loss).fit(frame(x), y)

    def ratio(x):
        errors = [np.mean((one.predict(frame(x)) - truth(x)) ** 2) for one in (found, given)]
        return min(np.nan_to_num(np.sqrt(errors[0] / errors[1]), nan=np.inf), 100)

    again = FormulaRegressor(text, loss=found.loss_).fit(frame(x), y).predict(frame(x))
    is_same = np.allclose(found.predict(frame(x)), again, 0, 1e-3 * share * np.ptp(y))
    within, beyond = ratio(np.linspace(0.03, 1, 200)), ratio(np.linspace(1, 1.15, 30))
    return text, is_same, within, beyond, len(found.parameters_), seconds, str(found.formula_)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", type=int, default=8, help="curves of each shape")
    parser.add_argument("--show", action="store_true", help="each shape, and the worst curves")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    results = pd.DataFrame(
        [
            one_curve(*curve, np.random.default_rng([args.seed, place, n]))
            for place, curve in enumerate(CURVES)
            for n in range(args.each)
        ],
        columns=["shape", "same", "within", "beyond", "numbers", "seconds", "found"],
    )
    if args.show:
        print(results.groupby("shape", sort=False).mean(numeric_only=True).round(2).to_string())
        print(results.nlargest(15, "within").round(2).to_string())
    within, beyond = np.exp(np.log(results[["within", "beyond"]]).mean())
    print(
        f"The true shape: {results.same.mean():.0%}. Error over that of its fit: {within:.2f} "
        f"within the rows, {beyond:.2f} beyond. Numbers: {results.numbers.mean():.2f}. "
        f"Median time: {results.seconds.median():.2f} s."
    )


if __name__ == "__main__":
    main()
