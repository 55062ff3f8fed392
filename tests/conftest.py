import gc
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

# Imports and compiling make many objects and little garbage. Searching them takes an eighth of
# the time under Python's own threshold.
gc.set_threshold(1_000_000)


@pytest.fixture(autouse=True)
def pictures_are_closed():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def nothing_is_left_behind(tmp_path, monkeypatch):
    """Work in an empty folder, and fail if the reader's scratch files outlive the test."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / ".scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.glob("rosenblatt-*"))


@pytest.fixture
def frame():
    """Three classes, from numbers with gaps and a category that a CSV file must quote."""
    rng, n = np.random.default_rng(0), 4000
    table = pd.DataFrame({"a": rng.normal(size=n).round(4), "b": rng.normal(50, 9, n).round(2)})
    table["colour"] = rng.choice(["red", "blue", 'deep\n"sea", green'], n)
    lead = table.a + (table.b - 50) / 9 + (table.colour == "red") + rng.normal(0, 0.3, n)
    table.loc[rng.random(n) < 0.02, "b"] = np.nan
    return table.assign(label=np.digitize(lead, [-0.5, 1]))


@pytest.fixture
def chunks_of(monkeypatch):
    """Make small files take the ways of large ones. Only this knows the reader's own sizes."""

    def chunks_of(size, *, on_disk=False, sample=None):
        monkeypatch.setattr("rosenblatt.reading.sources.table.CHUNK_BYTES", size)
        if on_disk:
            monkeypatch.setattr("rosenblatt.reading.training_rows._MOST_IN_MEMORY", size)
            monkeypatch.setattr("rosenblatt.reading.training_rows._PART", size)
        if sample:
            monkeypatch.setattr("rosenblatt.reading.dataset._SAMPLE_BYTES", sample)

    return chunks_of


@pytest.fixture
def cluster():
    """A real cluster of two worker processes."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def _program(name, *folders):
    """Its path. Without it the test is skipped, unless .ci/run has promised that it is there."""
    path = shutil.which(name, path=os.pathsep.join([*map(str, folders), *os.get_exec_path()]))
    if path is None:
        (pytest.fail if os.environ.get("NEEDS_PROGRAMS") else pytest.skip)(f"needs {name}")
    return Path(path)


@pytest.fixture(scope="session")
def pdflatex():
    return _program("pdflatex")


@pytest.fixture(scope="session")
def pdftotext():
    return _program("pdftotext")


class Postgres:
    def __init__(self, connection):
        self.connection = connection

    def load(self, types, csv):
        """Make the table `data`, and let the server read and type the cells of a CSV file."""
        names = ('"' + name.replace('"', '""') + f'" {kind}' for name, kind in types.items())
        self.connection.execute("SET TimeZone = 'UTC'; DROP TABLE IF EXISTS data")
        self.connection.execute(f"CREATE TABLE data ({', '.join(names)})")
        with self.connection.cursor().copy("COPY data FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(csv)
        self.connection.execute("SET TimeZone = 'Pacific/Auckland'")  # No answer depends on it.

    def answers(self, query):
        return self.connection.execute(query).fetchall()


@pytest.fixture(scope="session")
def postgres():
    """A server of our own, in a temporary folder, which listens only on a Unix socket there."""
    programs = _program("initdb", *Path("/usr/lib/postgresql").glob("*/bin")).resolve().parent
    import psycopg

    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if user:
            shutil.chown(folder, user)

        def run(program, *words):
            command = [programs / program, "--pgdata", "data", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust", "-Utests")
        run("pg_ctl", "start", "--log=log", f"--options=-h '' -k {folder} -p 5432 -F")
        try:
            address = {"host": folder, "port": 5432, "user": "tests", "dbname": "postgres"}
            with psycopg.connect(**address, autocommit=True, prepare_threshold=None) as connection:
                yield Postgres(connection)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
