"""Reach a Dask cluster whose workers can run this package."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

PATIENCE = 10  # Seconds to wait for the scheduler, and then for a worker.


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """Yield a Dask client, given one or a scheduler's address. Only a new one is closed."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "A cluster needs Dask, which is rosenblatt's extra 'dask'. Install it with: "
            'pip install "dask[array,dataframe,distributed]"'
        ) from None
    with ExitStack() as stack:
        if not isinstance(client, Client):
            try:
                client = stack.enter_context(Client(client, timeout=PATIENCE, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise ValueError(f"No Dask scheduler answers at {client}: {error}") from None
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise ValueError("The Dask cluster has no workers.") from None
        wanted = version("rosenblatt")
        for worker, found in client.run(version, "rosenblatt", on_error="return").items():
            if isinstance(found, ImportError | str) and found != wanted:
                raise ValueError(f"The worker at {worker} needs rosenblatt {wanted} installed.")
        yield client
