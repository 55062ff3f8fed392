"""BLAS rounds differently on each number of threads, so a repeatable fit keeps it to one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)
_lock, _limit = Lock(), ExitStack()
_users = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit holds for the whole process, so of fits that overlap, the last one lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
