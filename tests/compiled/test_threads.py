import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import sklearn  # noqa: F401  It brings OpenMP, whose limit the threads follow.
from threadpoolctl import threadpool_info, threadpool_limits

from rosenblatt.compiled.threads import cores, in_threads


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 40])
def test_results_come_in_order(threads, count):
    assert in_threads(lambda n: n * n, range(count), threads) == [n * n for n in range(count)]


def test_items_run_side_by_side_and_start_no_more_threads():
    together = threading.Barrier(3, timeout=30)
    assert in_threads(lambda _: (together.wait(), cores())[1], range(3), 3) == [1, 1, 1]


def test_an_error_in_another_thread_reaches_the_caller_under_its_settings():
    together, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def divide(_):
        together.wait()
        return np.ones(1) / (threading.current_thread() is caller)

    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        in_threads(divide, range(2), 2)


def printed_by(program):
    command = [sys.executable, "-c", f"from rosenblatt.compiled.threads import *\n{program}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout


@pytest.mark.parametrize("first", ["", "import sklearn"])
def test_the_limit_on_threads_holds_with_or_without_scikit_learn(first, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert printed_by(f"{first}\nprint(cores())") == "1\n"


def test_work_is_done_while_python_exits():
    program = "import atexit; atexit.register(lambda: print(in_threads(abs, [-1, -2], 2)))"
    assert printed_by(program) == "[1, 2]\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
def test_a_fork_has_threads_and_a_lock_of_its_own():
    program = """
import os, signal, threading
from rosenblatt.compiled.threads import _locks

def meet():
    together = threading.Barrier(2)
    with one_thread():
        return sorted(in_threads(lambda _: together.wait(), range(2), 2))

meet()
_locks[os.getpid()].acquire()
if os.fork() == 0:
    signal.alarm(30)
    print(meet())
"""
    assert printed_by(program) == "[0, 1]\n"


@pytest.mark.skipif(
    all(pool.get("threading_layer") != "pthreads" for pool in threadpool_info()),
    reason="This BLAS has no limit for the whole process.",
)
def test_the_last_of_two_threads_lifts_the_limit_on_blas():
    program = """
import numpy, threadpoolctl

def show():
    print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})

threadpoolctl.threadpool_limits(2)
other, block = ThreadPoolExecutor(1), one_thread()
with one_thread():
    other.submit(block.__enter__).result()
show()
other.submit(block.__exit__, None, None, None).result()
show()
"""
    assert printed_by(program) == "{1}\n{2}\n"


def test_threadpoolctl_sets_the_limit():
    with threadpool_limits(1):
        assert set(in_threads(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}
        assert cores() == 1
