"""How often 95% intervals hold the truth, for a given formula and for one that is searched for."""

import argparse
import warnings

import numpy as np

from rosenblatt import Formula, FormulaRegressor, ProductRegressor

# Each law, its parameters, and the range of its columns.
LAWS = (
    ("a*x0/(b + x0)", {"a": 200, "b": 0.7}, (0.1, 5)),
    ("a*exp(-b*x0) + c", {"a": 5, "b": 0.8, "c": 1}, (0, 5)),
    ("a*x0^b", {"a": 2, "b": 1.37}, (1, 9)),
    ("a/(1 + exp(-b*(x0 - c)))", {"a": 30, "b": 1.1, "c": 4}, (0, 9)),
    ("a*x0*x1/(b + x1)", {"a": 3, "b": 2.3}, (1, 5)),
)
NOISE = 0.05  # Of the target's standard deviation.


def covered(model, text, truth, ends, rows, random):
    """The share of new measurements, of points on the curve, and of parameters."""
    width = 1 + ("x1" in text)
    X = np.column_stack([random.permutation(np.linspace(*ends, rows)) for _ in range(width)])
    fresh = random.uniform(*ends, (100, width))
    law = Formula.parse(text)
    y, curve = (law({f"x{j}": x for j, x in enumerate(one.T)} | truth) for one in (X, fresh))
    noise = NOISE * y.std()
    model.fit(X, y + noise * random.normal(size=rows))
    shares = []
    for kind, values in (
        ("prediction", curve + noise * random.normal(size=100)),
        ("confidence", curve),
    ):
        low, high = model.predict_interval(fresh, kind=kind)
        shares.append(np.mean((low <= values) & (values <= high)))
    found = model.parameters_ if isinstance(model, FormulaRegressor) else {}
    held = [one.low <= truth[name] <= one.high for name, one in found.items()]
    return *shares, np.mean(held) if held else np.nan


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--given", type=int, default=400, help="draws of each law")
    parser.add_argument("--searched", type=int, default=30)
    parser.add_argument("--rows", type=int, nargs="+", default=[12, 50, 1000])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Formula | Rows | New measurement | Curve | Parameters |\n|---|--:|--:|--:|--:|")
    for label, draws in ("Given", args.given), ("Searched", args.searched):
        for rows in args.rows if draws else ():
            random, found = np.random.default_rng(rows), []
            for text, truth, ends in LAWS:
                model = FormulaRegressor(text, truth) if label == "Given" else ProductRegressor()
                found += [covered(model, text, truth, ends, rows, random) for _ in range(draws)]
            cells = (f"{share:.1%}".replace("nan%", "") for share in np.mean(found, axis=0))
            print(f"| {label} | {rows:,} | {' | '.join(cells)} |", flush=True)
