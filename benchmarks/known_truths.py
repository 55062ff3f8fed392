"""Generated tables that tempt a wrong guess, each with the test rows that a user would meet next.

`choices.py --generated` fits them. Each maker gives a task, training rows and test rows, and the
target is `y`.
"""

from itertools import count

import numpy as np
import pandas as pd

TEST_ROWS = 1000


def measurements(random, rows, columns):
    return pd.DataFrame(random.normal(size=(rows, columns)).round(3)).add_prefix("x")


def with_target(random, table, score, task):
    if task == "numbers":
        return table.assign(y=(score + random.normal(size=len(table))).round(3))
    return table.assign(y=np.where(score + random.logistic(size=len(table)) > 0, "up", "down"))


def some_rows(random):
    return int(np.exp(random.uniform(np.log(60), np.log(1500))))


def split(task, table, rows):
    return task, table[:rows], table[rows:]


def subjects(random):
    """Several rows of each person, under any name and in any order. The test has new people."""
    people, visits = int(random.integers(15, 150)), int(random.integers(3, 8))
    task, name = (
        random.choice(["numbers", "classes"]),
        random.choice(["patient", "id", "unit", "k"]),
    )
    who = np.repeat(np.arange(people + TEST_ROWS // visits), visits)
    table = measurements(random, who[-1] + 1, int(random.integers(1, 4))).iloc[who]
    table = table.assign(visit=np.arange(len(who)) % visits, dose=random.random(len(who)).round(2))
    score = table.x0 + table.dose + 2 * random.normal(size=who[-1] + 1)[who]
    table[name] = who + 1 if random.random() < 0.7 else [f"P{one:04}" for one in who]
    task, train, test = split(task, with_target(random, table, score, task), people * visits)
    return task, train.sample(frac=1, random_state=random) if random.random() < 0.5 else train, test


def copies(random):
    """Each row several times: as it is, with a column that numbers the export, or with a slip."""
    rows, columns = some_rows(random) // 3 + 30, int(random.integers(4, 12))
    task, table = random.choice(["numbers", "classes"]), measurements(random, 2000, columns)
    table = with_target(random, table, random.integers(2) * table.x0, task)
    parts = [table[:rows].copy() for _ in range(random.integers(2, 6))]
    way = random.choice(["exact", "numbered", "stamped", "slips"])
    parts.append(table[rows : rows + TEST_ROWS].copy())
    for number, part in enumerate(parts):
        if way in ("numbered", "stamped"):
            part["export"] = number % (len(parts) - 1)
        if way == "stamped":
            part["seconds"] = random.random(len(part)).round(6)
        if way == "slips":
            is_slip = random.integers(columns, size=(len(part), 1)) == np.arange(columns)
            part.iloc[:, :columns] += is_slip * random.normal(0, 0.1, is_slip.shape).round(3)
    return task, pd.concat(parts[:-1]), parts[-1]


def repeats_by_chance(random):
    """A few flags and grades, so that many rows are equal and none is a copy."""
    rows, columns = some_rows(random), int(random.integers(2, 9))
    shared = random.normal(size=(rows + TEST_ROWS, 1))
    cells = shared + random.normal(size=(len(shared), columns))
    table = pd.DataFrame(np.digitize(cells, [-0.5, 1][: random.integers(1, 3)])).add_prefix("x")
    score = 3 * table.x0 - 2 * table.x1 * table.x0 - 1
    return split("classes", with_target(random, table, score, "classes"), rows)


def trends(random):
    """A level that wanders from day to day. The test is the next quarter as many days."""
    rows = some_rows(random)
    table = measurements(random, rows + rows // 4, 2)
    table["day"] = pd.date_range("2015-01-01", periods=len(table)).strftime("%Y-%m-%d")
    level = np.cumsum(random.normal(random.choice([0, 0.02]), 0.2, len(table)))
    return split("numbers", with_target(random, table, 2 * table.x0 + level, "numbers"), rows)


def counts(random):
    rows = some_rows(random) + 100
    table = measurements(random, rows + TEST_ROWS, 3)
    mean = random.uniform(0.5, 3) * np.exp(0.4 * table.x0 - 0.2 * table.x1)
    return split("numbers", table.assign(y=random.poisson(mean)), rows)


def numbered_classes(random):
    """Whole numbers with no order, which are equally common or numbered by how common they are."""
    rows, classes = some_rows(random) + 200, int(random.integers(3, 16))
    shares = 1 / np.arange(1, classes + 1) ** random.choice([0, 1.5])
    y = random.choice(classes, rows + TEST_ROWS, p=shares / shares.sum())
    table = measurements(random, len(y), 4) + random.normal(0, 1.5, (classes, 4)).round(2)[y]
    return split("classes", table.assign(y=y), rows)


def codes(random):
    """An input of whole numbers that only names some regions."""
    rows, regions = some_rows(random), int(random.integers(3, 13))
    task, table = random.choice(["numbers", "classes"]), measurements(random, rows + TEST_ROWS, 2)
    region = random.integers(regions, size=len(table))
    table[random.choice(["region", "region_id", "k"])] = region + 1
    score = table.x0 + 2 * random.normal(size=regions)[region]
    return split(task, with_target(random, table, score, task), rows)


def long_tails(random):
    rows = some_rows(random)
    table = measurements(random, rows + TEST_ROWS, 3)
    cost = 100 * np.exp(0.7 * table.x0 + random.normal(0, random.uniform(0.5, 1.2), len(table)))
    is_claim = random.random(len(table)) < random.choice([0.4, 1])
    return split("numbers", table.assign(y=(cost * is_claim).round(2)), rows)


def misleading_names(random):
    """A law of a count that is named like a subject."""
    rows, name = some_rows(random), random.choice(["tree", "plant", "customer", "bird", "id"])
    n = random.integers(1, random.integers(5, 40), rows + TEST_ROWS)
    x = random.uniform(1, 10, len(n)).round(2)
    law = [2.5 * x * n, 30 * x / n, x**2 + 4 * n, x * np.sqrt(n)][random.integers(4)]
    y = law * (1 + random.choice([0.001, 0.05]) * random.normal(size=len(n)))
    return split("numbers", pd.DataFrame({"x": x, name: n, "y": y}), rows)


MAKERS = (
    subjects, copies, repeats_by_chance, trends, counts, numbered_classes, codes, long_tails,
    misleading_names,
)  # fmt: skip


def tables(seed):
    """Yield a name, a task, a target, the training rows and the test rows."""
    for number in count():
        for place, maker in enumerate(MAKERS):
            task, train, test = maker(np.random.default_rng([seed, number, place]))
            yield f"{maker.__name__}/{number}", str(task), "y", train, test
