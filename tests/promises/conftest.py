"""Tables drawn from a seed, with awkward categories, dates, long tails, zeros and blanks."""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

# Each column's sort, and its values as a file spells them.
CATEGORIES = {
    "plan": ("truth", ["yes", "no"]),
    "active": ("truth", ["t", "f"]),
    "member": ("truth", ["True", "False"]),
    "bit": ("truth", ["1", "0"]),
    "dose": ("number", ["0.00001", repr(1 / 3), "1e21", "0.1", "-2", "0", "2.50"]),
    "zip": ("number", ["007", "02134", "10001", "12"]),
    "day": ("date", ["2024-01-05", "2024-02-29", "1969-12-31"]),
    "lot": ("date", ["2024-01-05T10:30:00+02:00", "2024-01-05T10:30:00Z", "2024-07-01T00:00:00Z"]),
    "city": ("word", ["İzmir", "Izmir", "Straße", "ΟΔΟΣ", "Köln", "Mala\u0301ga", "New York"]),
    'a "shop";--': ("word", ["it's", 'a "b"', "big\tone", "Le\u00a0Mans", "back\\slash", "a%_*"]),
    "gene": ("code", ["Aa", "aa", "AA", "AaBb", "aabb"]),
    "answer": ("code", ["1", "yes", "no", "f", "maybe", "007", "7", "\x1b[1m"]),
}  # fmt: skip
NUMBERS = ["x", "income", "claims", "flag"]


@dataclass(frozen=True)
class Drawn:
    """`text` has the inputs as a file spells them, with None for a blank."""

    text: pd.DataFrame
    sorts: dict
    signal: np.ndarray
    noise: np.ndarray

    @property
    def kinds(self):
        """For `TableModel`, which would take some of the categories for numbers or dates."""
        return {name: "category" for name in self.text if name in CATEGORIES}

    def target(self, sort):
        """For "numbers" of both signs, "costs" with zeros and a long tail, or so many classes."""
        y = self.signal + 0.3 * self.noise
        if sort == "costs":
            return np.where(self.noise < -0.5, 0, np.exp(self.signal + self.noise).round(2))
        if sort == "numbers":
            return y
        return np.array([">50K", "it's", "τ"])[pd.qcut(y, sort, labels=False)]


def _draw(seed, rows=400, categories=None, blanks=0.06):
    """By default with all the `CATEGORIES`. A float32 holds each measurement exactly."""
    rng = np.random.default_rng(seed)
    x = rng.integers(4, 80, rows) / 4
    income = np.minimum(rng.lognormal(3, 1.5, rows), 8000).round()
    claims = rng.poisson(0.5, rows) * rng.integers(1, 40, rows)
    flag = (rng.random(rows) < 0.2).astype(int)
    when = pd.to_datetime(rng.integers(-9000, 9000, rows), unit="h", utc=True)
    zone = rng.choice(["", "Asia/Kolkata", "America/New_York"])
    moments = when.tz_convert(zone or None).map(pd.Timestamp.isoformat)
    numbers = zip(NUMBERS, (x, income, claims, flag), strict=True)
    text = {name: [f"{one:g}" for one in cells] for name, cells in numbers} | {"when": moments}
    sorts = dict.fromkeys(NUMBERS, "measure") | {"flag": "flag", "when": "moment"}
    signal = x / 5 + np.log1p(income) / 2 + (claims > 0) + flag + np.array(when.day_of_week > 4)
    for name in rng.permutation(list(CATEGORIES)).tolist()[:categories]:
        sorts[name], values = CATEGORIES[name]
        codes = rng.integers(len(values), size=rows)
        text[name] = np.array(values, object)[codes]
        signal = signal + rng.permutation(np.linspace(-1, 1, len(values)))[codes]
    table = pd.DataFrame({name: list(cells) for name, cells in text.items()}, dtype=object)
    # Some columns have no blank, so that a blank there is new to the model.
    is_blank = (rng.random(table.shape) < blanks) & (rng.random(table.shape[1]) < 0.7)
    table[is_blank] = None
    return Drawn(table, sorts, (signal - signal.mean()) / signal.std(), rng.normal(size=rows))


@pytest.fixture(scope="session")
def draw():
    return _draw


def pytest_generate_tests(metafunc):
    """A test that takes a `seed` runs once, or more often in CI. SEEDS=50 hunts for faults."""
    if "seed" in metafunc.fixturenames:
        count = os.environ.get("SEEDS", 3 if os.environ.get("CI") == "true" else 1)
        metafunc.parametrize("seed", range(int(count)))
