"""How often each verdict is given to right and wrong formulas, in simulation.

A formula's miss is the root mean square of its distance from the truth on the rows, in units of
each row's noise.

given     A law's coefficients are fitted by least squares. For a wrong formula the truth is that
          law plus a shape that the law lacks, sized so that the miss is exactly 3.
searched  `ProductRegressor` is fitted to laws in and out of its reach. Its formula is right if it
          is the law with fitted numbers, and wrong if its miss is 3 or more.
exact     The same with no noise, on few distinct values, whole numbers and narrow ranges. A formula
          called exact must match the law on fresh rows.
"""

import argparse
import warnings
from collections import Counter, defaultdict
from itertools import product

import numpy as np

from rosenblatt import ProductRegressor
from rosenblatt.inference.verdicts.verdict import judge

ROWS = (8, 10, 12, 15, 20, 30, 100, 1000)
NOISES = ("even", "growing", "heavy tails", "rounded", "replicates", "patchy", "skewed")

# For each number of columns, sums of terms whose coefficients are fitted.
LAWS = {
    1: ["a; 1", "a**1.5", "a*a; a; 1", "1/a; 1", "a/(a + 2)"],
    2: ["a*b", "a; b; 1", "a/b**2", "a*b; a", "a*b/(a + b)"],
    3: ["a*b/c", "a; b; c; 1", "a*b; c", "a*sqrt(b/c)"],
    4: ["a*b/(c*d)", "a*b; c*d", "a; b; 1", "a*b*c/d**2"],
    5: ["a*b*c/(d*e)", "a*b; c/d; e", "a*b/c"],
    6: ["a*b*c/(d*e*f)", "a*b; c*d; e*f", "a*b/c; 1", "a; b; c; d; e; f; 1"],
}
# What a formula may miss, along two columns u and v that run from 0 to 1.
SHAPES = {
    "arch": lambda u, v, at: (u - at) ** 2,
    "decay": lambda u, v, at: np.exp(-8 * at * u),
    "sine": lambda u, v, at: np.sin(12 * at * u + 20 * at),
    "peak": lambda u, v, at: np.exp(-(((u - at) / 0.2) ** 2)),
    "step": lambda u, v, at: 1.0 * (u > at),
    "kink": lambda u, v, at: np.abs(u - at),
    "logarithm": lambda u, v, at: np.log(u + 0.2 * at),
    "sigmoid": lambda u, v, at: np.tanh(8 * (u - at)),
    "interaction": lambda u, v, at: (u - at) * (v - 0.5) ** (1 + (u is v)),
    "ridge": lambda u, v, at: np.sin(3 * (u + v) + 20 * at),
}


def draw_inputs(random, rows, columns, noise):
    """Columns from 1 to 5: at random or, half the time for one column, evenly spaced."""
    distinct = max(rows // 3, 4) if noise == "replicates" else rows
    X = random.uniform(1, 5, (distinct, columns))
    if columns == 1 and random.random() < 0.5:
        X = np.linspace(1, 5, distinct)[:, None]
    return X[np.arange(rows) % distinct]


def draw_terms(random, X):
    """The terms of a law, shaped (rows, terms), and its value."""
    names = dict(zip("abcdef", X.T, strict=False), sqrt=np.sqrt)
    texts = random.choice(LAWS[X.shape[1]]).split(";")
    terms = np.column_stack([eval(text, names) + np.zeros(len(X)) for text in texts])
    return terms, terms @ random.uniform(0.5, 2, len(texts))


def draw_shape(random, X, law):
    """A shape that is added to the law, or that multiplies it."""
    columns = list((X[:, random.permutation(X.shape[1])].T - 1) / 4)
    shape = SHAPES[random.choice(list(SHAPES))](columns[0], columns[-1], random.uniform(0.3, 0.7))
    return shape * (law / law.mean() if random.random() < 0.5 else 1)


def noise_sizes(X, law, share, noise):
    if noise == "patchy":  # Five times as large in a band across the first and last columns.
        return share * law.std() * np.where(np.abs(X[:, 0] + X[:, -1] - 7) < 0.7, 5, 1)
    return share * (np.abs(law) if noise in ("growing", "skewed") else np.full(len(law), law.std()))


def measure(random, truth, sizes, noise):
    if noise == "heavy tails":  # Student's t with 3 degrees of freedom has a variance of 3.
        return truth + sizes * random.standard_t(3, len(truth)) / np.sqrt(3)
    if noise == "skewed":
        return truth + sizes * (random.standard_exponential(len(truth)) - 1)
    if noise == "rounded":  # Rounding is then three quarters of the variance.
        step = 3 * sizes[0]
        return step * np.round((truth + sizes / 2 * random.standard_normal(len(truth))) / step)
    return truth + sizes * random.standard_normal(len(truth))


def rms(values):
    return np.sqrt(np.mean(values**2))


def given_case(random, rows, columns, noise, wrong):
    """X, y, the fitted values and the terms."""
    while True:
        X = draw_inputs(random, rows, columns, noise)
        terms, truth = draw_terms(random, X)
        sizes = noise_sizes(X, truth, random.choice([0.01, 0.05]), noise)
        fit = terms @ np.linalg.pinv(terms / sizes[:, None]) / sizes
        if wrong:
            shape = draw_shape(random, X, truth)
            miss = rms((shape - fit @ shape) / sizes)
            if miss <= 1e-6 * rms(shape / sizes):  # The law can take this shape.
                continue
            truth = truth + 3 * shape / miss
        y = measure(random, truth, sizes, noise)
        return X, y, fit @ y, terms


def given(random, rows, columns, noise):
    for wrong in False, True:
        X, y, fitted, terms = given_case(random, rows, columns, noise, wrong)
        yield wrong, judge(X, y, fitted, terms).verdict


def searched(random, rows, columns, noise):
    for bent in False, True:
        X = draw_inputs(random, rows, columns, noise)
        terms, truth = draw_terms(random, X)
        sizes = noise_sizes(X, truth, random.choice([0.01, 0.05]), noise)
        if bent:
            shape = draw_shape(random, X, truth)
            truth = truth + shape * random.choice([0.3, 1, 3]) * truth.std() / (shape.std() or 1)
        model = ProductRegressor(functions=()).fit(X, measure(random, truth, sizes, noise))
        fitted = model.predict(X)
        refitted = terms @ np.linalg.lstsq(terms, fitted)[0]
        if rms((fitted - truth) / sizes) >= 3:
            yield True, model.verdict_
        elif not bent and np.allclose(refitted, fitted, rtol=1e-9):
            yield False, model.verdict_


def table(cases, repeats, random):
    counts = defaultdict(Counter)
    for rows, columns, noise in product(ROWS, LAWS, NOISES):
        groups = [(0, rows, f"{rows:,} rows"), (4, 0, "All")]
        if rows >= 15:
            groups += [(1, columns, f"{columns} columns"), (2, 0, noise), (3, 0, "From 15 rows")]
        for _ in range(repeats):
            for wrong, verdict in cases(random, rows, columns, noise):
                for group in groups:
                    counts[group][wrong] += 1
                    counts[group][wrong, verdict] += 1
    print(f"\n| {cases.__name__} | Right | fits | approximate | Wrong | fits | approximate |")
    print("|---|" + "--:|" * 6)
    for (*_, name), count in sorted(counts.items()):
        cells = [name]
        for wrong in False, True:
            shares = (count[wrong, word] / (count[wrong] or 1) for word in ("fits", "approximate"))
            cells += [f"{count[wrong]:,}", *(f"{share:.1%}" for share in shares)]
        print("|", " | ".join(cells), "|", flush=True)


# Laws of x and z. Only the first four can be written with products.
NOISELESS = [
    "3*x**2 + z", "x*z/(x + 2)", "sqrt(x**2 + z**2)", "2.5*x**1.37", "exp(x)", "2**x", "log(x)",
    "exp(x) + z", "z*exp(-x)", "sin(x)", "cos(x - 3) + z", "tanh(x)", "exp(-x*x)", "exp(60*x)",
]  # fmt: skip


def exact(repeats, random):
    functions = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh")}
    counts = Counter()
    for text, rows, _ in product(NOISELESS, ROWS[:-1], range(repeats)):
        whole = np.arange(rows) % random.integers(2, 7) + 1.0
        width = 10 ** random.uniform(-5, 0.6)
        for x in whole, 1 + width * random.random(rows):
            X = np.column_stack([x, random.uniform(1, 5, rows)])[:, : 1 + ("z" in text)]
            fresh = random.uniform(1, 6, (100, X.shape[1]))
            y, truth = (
                eval(text, functions | dict(zip("xz", M.T, strict=False))) for M in (X, fresh)
            )
            model = ProductRegressor(functions=()).fit(X, y)
            right = np.allclose(model.predict(fresh), truth, rtol=1e-4, atol=0)
            counts[right, str(model.verdict_)] += 1
            if model.verdict_ == "exact" and not right:
                print(f"Called exact: {model.formula_} for {text} on x from 1 to {x.max():.6g}")
    words = "exact", "fits", "approximate", "undecided"
    print(f"\n| No noise | {' | '.join(words)} |\n|---|" + "--:|" * len(words))
    for right, name in (True, "Right on fresh rows"), (False, "Wrong on fresh rows"):
        print(f"| {name} |", " | ".join(str(counts[right, word]) for word in words), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["given", "searched", "exact"])
    parser.add_argument("--repeats", type=int, default=5, help="a quarter of those of `given`")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    random = np.random.default_rng(args.seed)
    if "given" in args.parts:
        table(given, 4 * args.repeats, random)
    if "searched" in args.parts:
        table(searched, args.repeats, random)
    if "exact" in args.parts:
        exact(args.repeats, random)


if __name__ == "__main__":
    main()
