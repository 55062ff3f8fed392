"""How often each verdict is given to right and wrong formulas, in simulation.

A formula's miss is the root mean square of its distance from the truth on the rows, in units of
each row's noise. It is wrong if that is 3 or more, and right if it is the law with fitted numbers.

given     `FormulaRegressor` fits a law. Half of the time the truth is that law plus a shape that
          it lacks, sized for a miss of just 3.
searched  `ProductRegressor` is fitted to laws, and to precise rows of shapes out of its reach.
powers    The same with `functions=()`, which is quicker and leaves more shapes out of reach.
matched   A law is given for its own noiseless rows, as computed or as a file would round them.
exact     A search on noiseless rows, with few values or a narrow range. A formula that is called
          exact must match the law on fresh rows.

It uses only public calls, so it runs on any release. Each case has its own seed.
"""

import argparse
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from rosenblatt import FormulaRegressor, ProductRegressor

ROWS = (10, 12, 15, 20, 30, 40, 100, 1000)
DESIGNS = ("random", "even", "replicates", "zero control")
# "growing" is relative noise that is fitted by least squares all the same.
NOISES = ("constant", "relative", "growing", "heavy tails", "rounded", "patchy", "skewed")
NOISE_SHARES = np.array([4, 4, 2, 1, 1, 1, 1]) / 14
VERDICTS = ("exact", "fits", "approximate", "undecided")
FUNCTIONS = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh")}

# The columns are a to f, from 1 to 5. The parameters are p to v, from 0.5 to 2.
THROUGH_ZERO = [
    "p*a",
    "p*a/(q + a)",
    "p*(1 - exp(-q*a/2))",
    "p*a**2/(4*q + a**2)",
    "p*a*exp(-q*a/2)",
]
CURVES = [
    *THROUGH_ZERO, "p*a + q", "p*a**q", "p*a*a + q*a + r", "p/a + q", "p*exp(-q*a/2)",
    "p*exp(-q*a/2) + r", "p*log(a) + q", "p/(1 + exp(2*q*(3*r**0.3 - a)))", "p*sin(q*a) + 3*r",
]  # fmt: skip
SURFACES = [
    "p*a*b", "p*a + q*b + r", "p*a/b**2", "p*a*b/(a + q*b)", "p*a*exp(-q*b/2)", "p*a*b/c",
    "p*a*b + q*c", "p*a*sqrt(b/c)", "p*a*log(b) + q*c", "p*a*b/(c*d)", "p*a*b + q*c*d",
    "p*a*b + q*c/d + r*e", "p*a*b*c/(d*e*f)", "p*a + q*b + r*c + s*d + t*e + u*f + v",
]  # fmt: skip
# What a formula may miss, along two columns u and v that run from 0 to 1.
SHAPES = {
    "arch": lambda u, v, at: (u - at) ** 2,
    "decay": lambda u, v, at: np.exp(-8 * at * u),
    "sine": lambda u, v, at: np.sin(12 * at * u + 20 * at),
    "quick wave": lambda u, v, at: np.sin(40 * at * u + 20 * at),
    "peak": lambda u, v, at: np.exp(-(((u - at) / 0.2) ** 2)),
    "step": lambda u, v, at: 1.0 * (u > at),
    "kink": lambda u, v, at: np.abs(u - at),
    "plateau": lambda u, v, at: np.minimum(u, at),
    "logarithm": lambda u, v, at: np.log(u + 0.2 * at),
    "sigmoid": lambda u, v, at: np.tanh(8 * (u - at)),
    "interaction": lambda u, v, at: (u - at) * (v - 0.5) ** (1 + (u is v)),
    "ridge": lambda u, v, at: np.sin(3 * (u + v) + 20 * at),
}


def rms(values):
    return np.sqrt(np.mean(values**2))


def evaluated(text, X, values=()):
    return eval(text, FUNCTIONS | {name: X[name].to_numpy() for name in X} | dict(values))


def names_in(text, letters):
    return [name for name in letters if name in compile(text, "", "eval").co_names]


@dataclass
class Case:
    """A law with its true `values`, on the rows X."""

    random: np.random.Generator
    design: str
    noise: str
    law: str
    values: dict
    X: pd.DataFrame

    @classmethod
    def draw(cls, random, rows):
        design, noise = random.choice(DESIGNS), random.choice(NOISES, p=NOISE_SHARES)
        laws = {"even": CURVES, "zero control": THROUGH_ZERO}.get(design, CURVES + 2 * SURFACES)
        law = str(random.choice(laws))
        columns = names_in(law, "abcdef")
        has_replicates = design == "replicates" or (design == "zero control" and rows % 3 == 0)
        distinct = max(rows // 3, 5) if has_replicates else rows
        X = random.uniform(1, 5, (distinct, len(columns)))
        if design in ("even", "zero control"):
            X = np.linspace(design == "even", 5, distinct)[:, None]
        values = {name: random.uniform(0.5, 2) for name in names_in(law, "pqrstuv")}
        X = pd.DataFrame(X[np.arange(rows) % distinct], columns=columns)
        return cls(random, str(design), str(noise), law, values, X)

    @property
    def groups(self):
        """The lines of the table in which it counts."""
        rows, columns = self.X.shape
        width = (
            "1 column" if columns == 1 else "2 or 3 columns" if columns < 4 else "4 to 6 columns"
        )
        return (0, rows, f"{rows:,} rows"), (1, 0, width), (2, 0, self.design), (3, 0, self.noise)

    def curve(self, **changed):
        return evaluated(self.law, self.X, self.values | changed)

    def shape(self):
        """It is added to the law, or multiplies it. A zero control stays at zero."""
        X, law = self.X.to_numpy(), self.curve()
        columns = list((X[:, self.random.permutation(X.shape[1])] - X.min()).T / np.ptp(X))
        form = SHAPES[self.random.choice(list(SHAPES))]
        shape = form(columns[0], columns[-1], self.random.uniform(0.3, 0.7))
        if self.random.random() < 0.5:
            return shape * law / law.mean()
        return shape - shape[0] if self.design == "zero control" else shape

    def sizes(self, truth, share):
        """Of each row's noise. A zero control has none, and the least serves to measure a miss."""
        if self.noise == "patchy":  # Five times as large in a band across two columns.
            band = np.abs(self.X.iloc[:, 0] + self.X.iloc[:, -1] - 7) < 0.7
            return share * truth.std() * np.where(band, 5, 1)
        if self.noise in ("relative", "growing", "skewed"):
            return share * np.maximum(np.abs(truth), np.abs(truth[truth != 0]).min())
        return np.full(len(truth), share * truth.std())

    def measured(self, truth, sizes):
        draws = self.random.standard_normal(len(truth))
        if (
            self.noise == "heavy tails"
        ):  # Student's t with 3 degrees of freedom has a variance of 3.
            draws = self.random.standard_t(3, len(truth)) / np.sqrt(3)
        if self.noise == "skewed":
            draws = self.random.standard_exponential(len(truth)) - 1
        if self.noise == "rounded":  # Rounding is then three quarters of the variance.
            step = 3 * sizes[0]
            return step * np.round((truth + sizes / 2 * draws) / step)
        return np.where(truth == 0, 0, truth + sizes * draws)

    def fit(self, y):
        loss = "relative" if self.noise in ("relative", "skewed") else "squared"
        return FormulaRegressor(self.law, start=self.values, loss=loss).fit(self.X, y)


def given(case):
    """Whether the formula is wrong, and the model. A case that is neither gives nothing."""
    truth = case.curve()
    sizes = case.sizes(truth, case.random.choice([0.003, 0.01, 0.05]))
    yield False, case.fit(case.measured(truth, sizes))

    slopes = [case.curve(**{name: value + 1e-6}) - truth for name, value in case.values.items()]
    slopes, shape = np.transpose(slopes) / sizes[:, None], case.shape() / sizes
    left = shape - slopes @ np.linalg.lstsq(slopes, shape)[0]
    if rms(left) > 1e-4 * rms(shape):  # Otherwise the law can take this shape.
        truth = truth + 3 * sizes * left / rms(left)
        model = case.fit(case.measured(truth, sizes))
        if rms((model.predict(case.X) - truth) / sizes) >= 3:
            yield True, model


def searched(case, **options):
    truth, is_bent = case.curve(), case.random.random() < 0.6
    if is_bent:
        shape = case.shape()
        truth = truth + shape * case.random.choice([0.3, 1]) * truth.std() / (shape.std() or 1)
    sizes = case.sizes(truth, case.random.choice([0.001, 0.005] if is_bent else [0.005, 0.03]))
    model = ProductRegressor(**options).fit(case.X, case.measured(truth, sizes))
    fitted = model.predict(case.X)
    if rms((fitted - truth) / sizes) >= 3:
        yield True, model
    elif not is_bent and rms((case.fit(fitted).predict(case.X) - fitted) / sizes) < 1e-3:
        yield False, model


def powers(case):
    return searched(case, functions=())


def cases(seed, count, rows=ROWS):
    for number in range(count):
        yield Case.draw(np.random.default_rng([seed, number]), rows[number % len(rows)])


def table(title, results):
    """`results` has each case's groups, whether its formula was wrong, and the verdict."""
    counts = defaultdict(Counter)
    for groups, wrong, verdict in results:
        for group in *groups, (4, 0, "All"):
            counts[group].update([wrong, (wrong, str(verdict))])
    print(f"\n| {title} | Right | fits | approximate | Wrong | fits | approximate |")
    print("|---|" + "--:|" * 6)
    for (*_, name), count in sorted(counts.items()):
        cells = [name]
        for wrong in False, True:
            shares = (count[wrong, word] / (count[wrong] or 1) for word in ("fits", "approximate"))
            cells += [f"{count[wrong]:,}", *(f"{share:.1%}" for share in shares)]
        print("|", " | ".join(cells), "|", flush=True)


def tally(title, results):
    """`results` has the name of a line, and a verdict."""
    counts = Counter((line, str(verdict)) for line, verdict in results)
    print(f"\n| {title} | {' | '.join(VERDICTS)} |\n|---|" + "--:|" * len(VERDICTS))
    for line in sorted({line for line, _ in counts}):
        print(f"| {line} |", " | ".join(str(counts[line, word]) for word in VERDICTS), "|")


# Their terms cancel, or cross zero, or a search may leave a number of 0 in them.
DELICATE = [
    "p*a*b/sqrt((b + 4.001)**2 - q*c**2/2)", "p*sin(5*a) + q*cos(3*a)", "p*(exp(q*a/1000) - 1)",
    "p*sin(5*a)*exp(z*a) + q*cos(3*a) + w", "p*a*b/sqrt(b**2 - (b*c/5.0001)**2) + w",
]  # fmt: skip
ROUNDINGS = {
    "As computed": lambda x: x,
    "15 digits": np.vectorize(lambda x: float(f"{x:.15g}")),
    "9 digits": np.vectorize(lambda x: float(f"{x:.9g}")),
    "Single precision": lambda x: np.float32(x).astype(float),
}


def matched(seed, count):
    random, laws = np.random.default_rng(seed), CURVES + SURFACES + 3 * DELICATE
    for _, (name, rounded) in product(range(count), ROUNDINGS.items()):
        law, rows = str(random.choice(laws)), random.choice(ROWS[:-1])
        columns = names_in(law, "abcdef")
        X = pd.DataFrame(random.uniform(1, 5, (rows, len(columns))), columns=columns)
        values = {name: random.uniform(0.5, 2) for name in names_in(law, "pqrstuv")}
        values |= dict.fromkeys(names_in(law, "wz"), 0.0)
        y = rounded(evaluated(law, X, values))
        yield name, FormulaRegressor(law, start=values).fit(X.apply(rounded), y).verdict_


# Laws of a and b. Only the first four can be written with products.
NOISELESS = [
    "3*a**2 + b", "a*b/(a + 2)", "sqrt(a**2 + b**2)", "2.5*a**1.37", "exp(a)", "2**a", "log(a)",
    "exp(a) + b", "b*exp(-a)", "sin(a)", "cos(a - 3) + b", "tanh(a)", "exp(-a*a)", "exp(60*a)",
]  # fmt: skip


def exact(seed, count):
    random = np.random.default_rng(seed)
    for number in range(count):
        law, rows = str(random.choice(NOISELESS)), random.choice(ROWS[:-1])
        whole = np.arange(rows) % random.integers(2, 7) + 1.0
        narrow = 1 + 10 ** random.uniform(-7, 0.6) * random.random(rows)
        X = pd.DataFrame({"a": narrow if number % 3 else whole, "b": random.uniform(1, 5, rows)})
        X = X[names_in(law, "ab")]
        fresh = pd.DataFrame(random.uniform(1, 6, (100, X.shape[1])), columns=X.columns)
        model = ProductRegressor(functions=()).fit(X, evaluated(law, X))
        is_right = np.allclose(model.formula_(fresh), evaluated(law, fresh), rtol=1e-4, atol=0)
        width = "under" if np.ptp(X.a) < 2e-4 else "over"
        yield f"{'Right' if is_right else 'Wrong'}, on a range of {width} 0.02%", model.verdict_


def main():
    counts = {"given": 4000, "searched": 240, "powers": 600, "matched": 200, "exact": 300}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(counts))
    parser.add_argument("--scale", type=float, default=1, help="times the usual number of cases")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in args.parts:
        run, count = globals()[part], round(args.scale * counts[part])
        if run in (matched, exact):
            tally(part, run(args.seed, count))
            continue
        drawn = cases(args.seed, count, ROWS if run is given else ROWS[:-2])
        found = ((one.groups, wrong, model.verdict_) for one in drawn for wrong, model in run(one))
        table(part, found)


if __name__ == "__main__":
    main()
