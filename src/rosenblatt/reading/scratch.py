"""A temporary folder and some threads, all gone when the work ends in any way."""

import errno
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from itertools import chain, count, islice
from pathlib import Path
from typing import TypeVar

from rosenblatt.compiled.threads import cores

T = TypeVar("T")

_MOST_THREADS = 4  # Each holds a chunk in memory.


class Scratch(ExitStack):
    """What is opened later is closed sooner, since Windows cannot remove a file that is open."""

    def __init__(self) -> None:
        super().__init__()
        self._folder: Path | None = None
        self._numbers, self._copies = count(), dict[str, Path]()

    def new_path(self) -> Path:
        if self._folder is None:
            self._folder = Path(
                self.enter_context(tempfile.TemporaryDirectory(prefix="rosenblatt-"))
            )
        return self._folder / str(next(self._numbers))

    def closing(self, reader: Generator[T]) -> Generator[T]:
        return self.enter_context(closing(reader))

    def rereadable(self, file: str) -> Path:
        """Return a file's path or, if it can be read only once as a pipe can, that of a copy."""
        if file != "-" and Path(file).is_file():
            return Path(file)
        if file not in self._copies:
            self._copies[file] = self.new_path()
            with (
                nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as pipe,
                naming_a_full_disk(),
                self._copies[file].open("wb") as copy,
            ):
                shutil.copyfileobj(pipe, copy)
        return self._copies[file]

    def run(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Work side by side and answer in order, with only a few jobs in memory."""
        jobs = iter(jobs)
        first = list(islice(jobs, 2))
        if len(first) == 1:  # Starting a thread would take longer than reading a few rows.
            yield first[0]()
            return
        threads = min(cores(), _MOST_THREADS)
        pool, waiting = ThreadPoolExecutor(threads), deque[Future[T]]()
        self.callback(pool.shutdown, cancel_futures=True)
        for job in chain(first, jobs):
            waiting.append(pool.submit(job))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
        pool.shutdown()


@contextmanager
def naming_a_full_disk() -> Iterator[None]:
    """For writing temporary files, whose folder the user did not choose."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            f"There is no room for temporary files in {tempfile.gettempdir()}. "
            "Set TMPDIR to a folder with more space."
        ) from None
