"""Random laws in the style of science, which a search cannot be tuned to one by one.

A law is one or two terms. Each is a product of powers of some columns, times up to two of the
`SHAPES`, whose arguments bend within the rows. Columns may be useless, signed, narrow or wide.
"""

import numpy as np

# u is a product of positive columns, and v may have either sign.
SHAPES = (
    "exp(-{u})", "exp({v})", "(1 - exp(-{u}))", "1/(exp({u}) - 1)", "1/(1 + exp({v}))",
    "exp(-({v})**2)", "1/(1 + {u})", "1/(1 + ({v})**2)", "sqrt(1 + ({v})**2)", "(1 + {u})**{p}",
    "log({u})", "log(1 + {u})", "tanh({v})", "sin({v})", "cos({v})", "cos({v} + {p})",
    "(1 + 0.5*cos({v}))", "({v} - {u})", "({v} - {u})**2",
)  # fmt: skip
POWERS = 1, 1, 1, 1, -1, -1, 2, -2, 0.5, 3, 1.5


def column(random, name, may_be_negative):
    size = 10.0 ** random.integers(-2, 3) if random.random() < 0.3 else 1.0
    if may_be_negative and random.random() < 0.25:
        return {"name": name, "low": -3 * size, "high": 3 * size}
    ratio = random.choice([1.5, 5, 5, 100])
    sampling = "log" if ratio > 10 else "uniform"
    return {"name": name, "low": size, "high": size * ratio, "sampling": sampling}


def product(random, columns, most, powers):
    """Its text, and its value where each column is at its typical size."""
    factors, size = [], 1.0
    for one in random.choice(columns, min(random.integers(1, most + 1), len(columns)), False):
        power = random.choice(powers) if one["low"] > 0 else 1
        factors.append(one["name"] if power == 1 else f"{one['name']}**({power:g})")
        size *= np.sqrt(abs(one["low"]) * one["high"]) ** power
    return "*".join(factors), size


def argument(random, columns):
    """With a rate of 1 where that gives a typical size near 1."""
    text, size = product(random, columns, 3, POWERS[:6])
    is_natural = 0.3 < size < 3 and random.random() < 0.7
    return text if is_natural else f"{random.uniform(0.5, 2) / size:.2g}*{text}"


def term(random, columns, shapes):
    text, size = product(random, columns, 3, POWERS)
    positive = [one for one in columns if one["low"] > 0]
    for shape in random.choice(SHAPES, shapes):
        u, v = argument(random, positive), argument(random, columns)
        text += "*" + shape.format(u=u, v=v, p=f"({random.uniform(-2, 2):.1f})")
    return text, size


def laws(seed, count=100):
    """Yield each law's name, its text and its columns."""
    for number in range(count):
        random = np.random.default_rng([seed, number])
        columns = [column(random, f"x{j}", j > 0) for j in range(random.integers(1, 7))]
        has_two_terms = random.random() < 0.4
        text, size = term(random, columns, random.integers(1, 3 - has_two_terms))
        if has_two_terms:
            other, other_size = term(random, columns, random.integers(2))
            ratio = random.choice([-1, 1]) * random.uniform(0.3, 3) * size / other_size
            text += f" + {ratio:.2g}*{other}"
        yield f"random-{number}", f"{random.uniform(0.5, 9):.2g}*({text})", columns
