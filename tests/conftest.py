import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def chunks_of(monkeypatch):
    """Make small files take the ways of large ones. Only this knows the reader's own sizes."""

    def chunks_of(size, *, on_disk=False, sample=None):
        monkeypatch.setattr("rosenblatt.reading.sources.table.CHUNK_BYTES", size)
        if on_disk:
            monkeypatch.setattr("rosenblatt.reading.for_fitting._MOST_IN_MEMORY", size)
            monkeypatch.setattr("rosenblatt.reading.for_fitting._PART", size)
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
