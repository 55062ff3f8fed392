"""The command on large CSV files, from start to end, beside Vowpal Wabbit and a pandas script.

    python benchmarks/large_files.py stream --rows 12000000    (pip install vowpalwabbit)
    python benchmarks/large_files.py script

Each job is a process of its own. The files are written to a temporary folder, and are in the
page cache for every job alike.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "rosenblatt"]
TEST_ROWS = 200_000

# Normal columns of different scales, and a label from a noisy linear rule. VW gets the same digits
# in its own format, with numbers for names, which it need not hash.
WRITE = """
import sys, duckdb, numpy as np
name, rows, columns, seed, formats = sys.argv[1], *map(int, sys.argv[2:5]), sys.argv[5:]
law, random = np.random.default_rng(0), np.random.default_rng(seed)
weights, scales = law.normal(size=columns), law.uniform(1, 5, columns)
names = [f"x{j}" for j in range(columns)]
pairs = " || ".join(f"' {j}:' || x{j}" for j in range(columns))
queries = {"csv": "*", "vw": f"(2 * label - 1) || ' |' || {pairs}"}
for start in range(0, rows, 500_000):
    Z = random.normal(size=(columns, min(500_000, rows - start)))
    block = dict(zip(names, (Z * scales[:, None]).round(4)))
    block["label"] = (weights @ Z + random.logistic(size=Z.shape[1]) > 0).astype(int)
    for kind in formats:
        duckdb.sql(f"SELECT {queries[kind]} FROM block").write_csv(
            "piece", header=kind == "csv" and not start)
        with open(f"{name}.{kind}", "ab") as whole, open("piece", "rb") as piece:
            whole.write(piece.read())
"""
VW = """
import sys, vowpalwabbit
workspace = vowpalwabbit.Workspace(arg_list=[*sys.argv[1:], "--quiet"])
workspace.run_parser() if not workspace.parser_ran else None
workspace.finish()
"""
SCRIPT = """
import pickle, pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = pd.read_csv("train.csv")
y = X.pop("label")
X, X_held, y, y_held = train_test_split(X, y, test_size=0.2, random_state=0)
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
print(model.score(X_held, y_held))
pickle.dump(model, open("script.model", "wb"))
"""


def python(code, *arguments):
    return [sys.executable, "-c", code, *map(str, arguments)]


def run(command):
    """Return a process's seconds, its CPU seconds and its peak resident megabytes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(errors.read().decode())
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def show(job, measured, accuracy=None):
    figure = "" if accuracy is None else f"{accuracy:9.2%}"
    print("{:34}{:7.2f} s{:7.2f} s CPU{:7.0f} MB".format(job, *measured) + figure, flush=True)


def accuracy(answers, header):
    truth = [line.rstrip().endswith(",1") for line in Path("test.csv").read_text().splitlines()[1:]]
    said = [float(line) > 0 for line in Path(answers).read_text().splitlines()[header:]]
    return sum(a == b for a, b in zip(truth, said, strict=True)) / len(truth)


def our_accuracy():
    run([*COMMAND, "predict", "our.model", "test.csv", "--out", "our.answers"])
    return accuracy("our.answers", header=1)


def stream(rows, passes):
    run(python(WRITE, "train", rows, 20, 1, "csv", "vw"))
    run(python(WRITE, "test", TEST_ROWS, 20, 2, "csv", "vw"))
    run([*COMMAND, "fit", *["test.csv"] * 3])  # Compiles what the timed runs need.
    print(f"{rows:,} rows × 20 columns, {Path('train.csv').stat().st_size / 1e9:.2f} GB of CSV")
    for n in passes:
        ours = run([*COMMAND, "fit", "train.csv", "--passes", str(n), "--out", "our.model"])
        show(f"rosenblatt fit, {n} pass(es)", ours, our_accuracy())
        again = ["--passes", n, "-c", "-k", "--holdout_off"] if n > 1 else []
        theirs = run(python(VW, "-d", "train.vw", "--loss_function=logistic", "-f", "vw", *again))
        run(python(VW, "-d", "test.vw", "-t", "-i", "vw", "-p", "vw.answers"))
        show(f"Vowpal Wabbit, {n} pass(es)", theirs, accuracy("vw.answers", header=0))
        print(f"  {theirs[0] / ours[0]:.2f} times as fast")
    show("rosenblatt predict", run([*COMMAND, "predict", "our.model", "train.csv", "--out", "p"]))


def script(rows, turns=3):
    run(python(WRITE, "train", rows, 24, 1, "csv"))
    jobs = [*COMMAND, "fit", "train.csv", "--out", "our.model"], python(SCRIPT)
    ours, theirs = map(min, zip(*[list(map(run, jobs)) for _ in range(turns)], strict=True))
    show("rosenblatt fit", ours)
    show("pandas and scikit-learn", theirs)
    print(f"  {theirs[0] / ours[0]:.2f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=["stream", "script"])
    parser.add_argument("--rows", type=int, help="by default 2,000,000 or 600,000")
    parser.add_argument("--passes", type=int, nargs="+", default=[1, 3])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if given.job == "stream":
            stream(given.rows or 2_000_000, given.passes)
        else:
            script(given.rows or 600_000)
