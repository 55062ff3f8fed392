"""The command from start to end, beside pandas scripts and Vowpal Wabbit.

Each job is a process of its own. The files are in the page cache for every job alike.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import data
import duckdb
import numpy as np
import pandas as pd
from race import Race

FIT = """
import pickle, sys, pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = pd.read_csv(sys.argv[1])
y = X.pop("label")
X = pd.get_dummies(X)
X = X.fillna(X.mean()) if X.isna().any(axis=None) else X
X, X_held, y, y_held = train_test_split(X, y, test_size=0.2, random_state=0)
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
print(model.score(X_held, y_held))
pickle.dump(model, open("script.model", "wb"))
"""
PREDICT = """
import pickle, sys, pandas as pd
model = pickle.load(open("script.model", "rb"))
X = pd.get_dummies(pd.read_csv(sys.argv[1]).drop(columns="label"))
X = X.fillna(X.mean()) if X.isna().any(axis=None) else X
pd.DataFrame({"prediction": model.predict(X)}).to_csv("answers", index=False)
"""
# It cross-validates as we do, and then fits on all rows.
BOOST = """
import sys, lightgbm, numpy as np, pandas as pd
X = pd.read_csv(sys.argv[1])
X = X.astype({name: "category" for name in X.select_dtypes(exclude="number")})
y = X.pop(X.columns[-1])
objective = "regression" if y.dtype == float else "binary"
y = y if y.dtype == float else y.cat.codes
train = lambda X, y: lightgbm.train({"objective": objective, "verbose": -1}, lightgbm.Dataset(X, y))
share = np.random.default_rng(0).permutation(len(X)) % 5
for fold in range(5 if len(X) < 10_000 else 1):
    held = share == fold
    print(np.mean((train(X[~held], y[~held]).predict(X[held]) - y[held]) ** 2))
train(X, y).save_model("script.model")
"""
VW = """
import sys, vowpalwabbit
workspace = vowpalwabbit.Workspace(arg_list=[*sys.argv[1:], "--quiet"])
workspace.run_parser() if not workspace.parser_ran else None
workspace.finish()
"""
# A child's peak memory starts at its parent's size, so a small process stands between.
LAUNCH = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(usage.ru_maxrss)
sys.exit(bool(status))
"""


class Process(NamedTuple):
    megabytes: float
    arguments: tuple


def python(*arguments, **environment):
    command = [sys.executable, "-S", "-c", LAUNCH, sys.executable, *map(str, arguments)]
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # An installed package has its bytecode.
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.stderr)
    return Process(int(done.stdout) / 1000, arguments)


rosenblatt, script = partial(python, "-m", "rosenblatt"), partial(python, "-c")


def write(rows, columns, mixed=False, vw=False):
    """Normal columns of different scales, and a label from a noisy linear rule.

    A `mixed` table has four columns of categories, gaps, and words for labels. Vowpal Wabbit gets
    the same digits in its own format, with numbers for names, which it need not hash.
    """
    draw, every = data.random(), rows + 20_000
    Z = draw.normal(size=(columns, every))
    label = (draw.normal(size=columns) @ Z + draw.logistic(size=every) > 0).astype(int)
    table = pd.DataFrame((Z.T * draw.uniform(1, 5, columns)).round(4)).add_prefix("x")
    if mixed:
        for j in range(4):
            table[f"x{j}"] = pd.qcut(Z[j], 5, ["least", "low", "middle", "high", "most"])
            table.loc[draw.random(every) < 0.02, f"x{j + 4}"] = np.nan
    table["label"] = np.array(["no", "yes"])[label] if mixed else label
    duckdb.execute("SET enable_progress_bar = false")
    pairs = " || ".join(f"' {j}:' || x{j}" for j in range(columns))
    for name, part in ("train", table[:rows]), ("test", table[rows:]):
        duckdb.from_df(part).write_csv(f"{name}.csv")
        if vw:
            lines = duckdb.from_df(part).select(f"(2 * label - 1) || ' |' || {pairs}")
            lines.write_csv(f"{name}.vw", header=False)
    return f"{'Mixed' if mixed else 'Numbers'}, {rows:,} × {columns}"


def write_survey(name, rows, classes=False):
    """Related columns, categories, bends and a pair, under much noise. It holds no law."""
    draw = data.random()
    Z = draw.normal(size=(12, rows)) + 0.6 * draw.normal(size=rows)
    table = pd.DataFrame(Z.T.round(3)).add_prefix("x")
    for j in range(3):
        table[f"x{j}"] = pd.qcut(Z[j], 5, ["least", "low", "middle", "high", "most"])
    y = Z[0] - Z[1] + 2 * (Z[3] > 0.5) + np.abs(Z[4]) + np.tanh(2 * Z[5]) + (Z[6] > 0) * Z[7]
    y += 0.3 * Z[8] + draw.logistic(size=rows)
    table["y"] = np.where(y > np.median(y), "yes", "no") if classes else y.round(3)
    table.to_csv(name, index=False)
    return f"{'Classes' if classes else 'Numbers'}, {rows:,} × 12"


def write_laws():
    """A short curve, and a law of three columns. Both have a little noise."""
    draw, t = data.random(), np.linspace(0, 10, 30)
    curve = pd.DataFrame({"t": t, "y": 5 * np.exp(-0.4 * t) + draw.normal(1, 0.03, len(t))})
    curve.round(4).to_csv("curve.csv", index=False)
    law = pd.DataFrame(draw.uniform(1, 5, (1000, 3)), columns=["a", "b", "c"])
    law["y"] = law.a * law.b / law.c**2 * draw.normal(1, 0.01, len(law))
    law.round(5).to_csv("law.csv", index=False)


def accuracy(process):
    """Of the model that a process has saved, on new rows."""
    truth = pd.read_csv("test.csv")["label"]
    if VW in process.arguments:
        script(VW, "-d", "test.vw", "-t", "-i", "vw.model", "-p", "answers")
        return f"{np.mean((np.loadtxt('answers') > 0) == truth):.1%}"
    if FIT in process.arguments:
        script(PREDICT, "test.csv")
    else:
        rosenblatt("predict", "our.model", "test.csv", "--out", "answers")
    return f"{np.mean(pd.read_csv('answers')['prediction'] == truth):.1%}"


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def races():
    race = partial(Race, turns=2)  # Each takes seconds.
    fit = partial(rosenblatt, "fit", "train.csv", "--model", "averaged", "--out", "our.model")
    predict = partial(rosenblatt, "predict", "our.model", "train.csv", "--out", "answers")
    with scratch():
        peers = {"importing `sklearn.base`": partial(script, "import sklearn.base")}
        yield race("`rosenblatt --help`", "", partial(rosenblatt, "--help"), peers, 2)
        for rows, columns, mixed in (1000, 12, True), (600_000, 24, False), (600_000, 24, True):
            name, floor = write(rows, columns, mixed), 1.5 if rows > 1000 else None
            peers = {"a script": partial(script, FIT, "train.csv")}
            yield race("`rosenblatt fit --model averaged`", name, fit, peers, floor, accuracy)
            if Path("script.model").exists():
                peers = {"a script": partial(script, PREDICT, "train.csv")}
                yield race("`rosenblatt predict`", name, predict, peers)
                Path("script.model").unlink()
        for rows, classes in product((5000, 50_000), (True, False)):
            name = write_survey("survey.csv", rows, classes)
            ours = partial(rosenblatt, "fit", "survey.csv", "--out", "our.model")
            peers = {"a LightGBM script": partial(script, BOOST, "survey.csv")}
            yield race("`rosenblatt fit`", name, ours, peers, 2)
        name = write(2_000_000, 20, vw=True)
        duckdb.read_csv("train.csv").write_parquet("train.parquet")
        for passes, form, floor in (1, "CSV", 1), (1, "Parquet", 2), (3, "CSV", 2):
            again = ["--passes", passes, "-c", "-k", "--holdout_off"] if passes > 1 else []
            options = "-d", "train.vw", "--loss_function=logistic", "-f", "vw.model", *again
            peers = {"Vowpal Wabbit": partial(script, VW, *options)}
            job = f"`rosenblatt fit --passes {passes}`"
            words = "fit", f"train.{form.lower()}", "--passes", passes, "--out", "our.model"
            yield race(job, f"{name}, {form}", partial(rosenblatt, *words), peers, floor, accuracy)


def first_runs():
    """Each verb with nothing compiled."""

    def first(*arguments):
        with tempfile.TemporaryDirectory() as cache:
            return rosenblatt(*arguments, NUMBA_CACHE_DIR=cache)

    with scratch():
        write(1000, 12, mixed=True)
        write_survey("survey.csv", 1000)
        write_laws()
        rosenblatt("fit", "train.csv", "--out", "our.model")
        for command in [
            "fit train.csv",
            "fit train.csv --model perceptron",
            "fit train.csv --model kernel",
            "fit survey.csv",
            "fit curve.csv",
            "fit law.csv",
            "predict our.model train.csv",
            "show our.model",
            "export our.model --to sql",
            "study multiply",
            "study moons",
            "demo",
            "demo xor",
            "demo divide",
        ]:
            yield Race("First run", f"`{command}`", partial(first, *command.split()), {}, once=True)
