"""Reach a Dask cluster whose workers can run this package."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from time import monotonic
from typing import Any

PATIENCE = 10  # Seconds to wait for the scheduler, and then for a worker.
REPLACEMENT_WAIT = 30  # Seconds to wait for a new worker, once the last has left.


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


def awaited(client: Any, futures: Sequence[Any]) -> Iterator[Any]:
    """Yield each future's result in turn. Dask alone would wait for ever without workers."""
    from asyncio import run_coroutine_threadsafe

    for future in futures:
        # To wait for the task would not do: its worker may leave before the result is fetched.
        fetching = client.gather(future, asynchronous=True)
        fetched = run_coroutine_threadsafe(fetching, client.loop.asyncio_loop)
        try:
            _wait_while_there_are_workers(client, fetched)
        finally:
            fetched.cancel()
        yield fetched.result()


def _wait_while_there_are_workers(client: Any, fetched: Future[Any]) -> None:
    last_seen = monotonic()
    while wait([fetched], timeout=1).not_done:
        if client.nthreads():
            last_seen = monotonic()
        elif monotonic() - last_seen > REPLACEMENT_WAIT:
            raise ValueError(
                "The Dask cluster has no workers left, and none joined within "
                f"{REPLACEMENT_WAIT} seconds."
            )
