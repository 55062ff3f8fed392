"""Share work among the cores, with the same result on any number of them."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_sharing = ContextVar("sharing", default=False)
_locks: dict[int, Lock] = {}  # One for each process, since a fork may copy a lock that is held.
_limit = ExitStack()
_users = 0


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """Threads start when needed and then stay. A forked process has none, and gets its own."""
    return ThreadPoolExecutor(1024, "rosenblatt")


@cache
def _processors() -> int:
    from joblib import cpu_count  # Slow to import, and a small table is read without threads.

    return int(cpu_count())


@cache
def _pools(kind: str) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=kind)


def cores() -> int:
    """As many as scikit-learn's own loops take, so `OMP_NUM_THREADS` and threadpoolctl set it."""
    if _sharing.get():
        return 1
    if "sklearn" not in sys.modules:  # Nor is its OpenMP loaded, which would read the variable.
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(_processors(), int(limit) or 1) if limit.isdecimal() else _processors()
    return min([_processors(), *(pool.num_threads for pool in _pools("openmp").lib_controllers)])


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> list[Result]:
    """`list(map(function, items))`, on all cores unless told how many.

    The caller works too, so it loses little if the other threads are late. Within `function`,
    `cores()` is 1.
    """
    waiting = deque(enumerate(items))
    threads = min(len(waiting), threads or cores()) if len(waiting) > 1 else 1
    if threads == 1:
        return [function(item) for _, item in waiting]
    results: list[Any] = [None] * len(waiting)

    def work() -> None:
        _sharing.set(True)
        try:
            while job := _take(waiting):
                results[job[0]] = function(job[1])
        finally:  # After an error or Ctrl-C, nothing new starts.
            waiting.clear()

    others = list(_start(work, threads - 1))
    try:
        copy_context().run(work)
    finally:
        wait(started := [each for each in others if not each.cancel()])
    for each in started:
        each.result()
    return results


def _start(work: Callable[[], None], threads: int) -> Iterator[Future[None]]:
    try:
        for _ in range(threads):
            yield _workers(os.getpid()).submit(copy_context().run, work)
    except RuntimeError as error:
        # Once the main thread has ended, pools take no work, so the caller does it all.
        if "shutdown" not in str(error):
            raise


def _take(waiting: deque[Item]) -> Item | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS to one thread, since it rounds differently on each number of them.

    The limit holds for the whole process, so of fits that overlap, the last one lifts it.
    """
    global _users
    lock = _locks.setdefault(os.getpid(), Lock())
    with lock:
        if not _users:
            _limit.callback(_pools("blas").limit(limits=1).restore_original_limits)
            _give_up_control()
        _users += 1
    try:
        yield
    finally:
        with lock:
            _users -= 1
            if not _users:
                _limit.close()
                _give_up_control()


def _give_up_control() -> None:
    """Once a thread has set OpenBLAS's limit, threadpoolctl ignores all other threads.

    That lasts until the thread leaves a `with` block of limits, even an empty one.
    """
    with _pools("none").limit():
        pass
