"""A temporary folder and a DuckDB database, both gone when the work ends in any way."""

import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from rosenblatt.compiled.threads import cores

T = TypeVar("T")

_MOST_THREADS = 4  # Each holds a chunk in memory.


class Scratch:
    def __init__(self, folder: Path, db: duckdb.DuckDBPyConnection) -> None:
        self.folder, self.db = folder, db
        self.threads = min(cores(), _MOST_THREADS)
        self.pool = ThreadPoolExecutor(self.threads)
        self._numbers, self._copies = count(), dict[str, Path]()

    def new_path(self) -> Path:
        return self.folder / str(next(self._numbers))

    def rereadable(self, file: str) -> Path:
        """Return a file's path or, if it can be read only once as a pipe can, that of a copy."""
        if file != "-" and Path(file).is_file():
            return Path(file)
        if file not in self._copies:
            self._copies[file] = self.new_path()
            with (
                nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as pipe,
                self._copies[file].open("wb") as copy,
            ):
                shutil.copyfileobj(pipe, copy)
        return self._copies[file]

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """Work side by side and answer in order, with only a few items in memory."""
        waiting: deque[Future[T]] = deque()
        for item in items:
            waiting.append(self.pool.submit(function, item))
            if len(waiting) > self.threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    """Also turns DuckDB's failures into Python's own."""
    with tempfile.TemporaryDirectory(prefix="rosenblatt-") as folder:
        config: dict[str, Any] = {"temp_directory": folder, "autoinstall_known_extensions": False}
        with duckdb.connect(config=config) as db:
            scratch = Scratch(Path(folder), db)
            try:
                # Chunks run side by side, which costs less than DuckDB's threads within one.
                db.execute("SET GLOBAL TimeZone = 'UTC'; SET threads = 1")
                yield scratch
            except (duckdb.InterruptException, RuntimeError) as error:
                if "interrupted" in str(error).lower():
                    raise KeyboardInterrupt from None
                raise
            except duckdb.OutOfMemoryException:
                raise MemoryError from None
            except duckdb.IOException as error:
                raise OSError(str(error).splitlines()[0]) from None
            finally:
                scratch.pool.shutdown(cancel_futures=True)
