"""Time rivals fairly: in one run, taking turns, after a first call that is not counted."""

import ctypes
import gc
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

# After a call, a library's threads spin for a while, on the core that the next rival needs. So a
# quick job is repeated within its turn, for so many seconds.
TURN = 0.15
SLOW = 4  # A peer whose first call takes more seconds than this is not called again.


@dataclass
class Race:
    """Ours against the peers. A floor is the least ratio wanted, against the first of them."""

    job: str
    data: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    floor: float | None = None
    quality: Callable[[Any], str] | None = None  # Describes what a call returned.
    calls: int = 1  # How often the job is done in one call.
    read: int | None = None  # Bytes of rows that our call must read.
    seconds: float = 1.0  # The least time for all the turns.
    turns: int = 3  # The fewest.
    once: bool = False  # For a slow job that has no peer, and that an earlier call would not help.


class Finish(NamedTuple):
    seconds: float
    megabytes: float
    result: Any


def run(race):
    """Each entrant's best of its turns, ours first."""
    if race.once:
        return [with_memory(race.ours)]
    race.ours()  # Compiles.
    jobs = [race.ours, *race.peers.values()]
    first = [with_memory(job) for job in jobs]
    again = [place for place, each in enumerate(first) if not place or each.seconds < SLOW]
    best = [math.inf if place in again else each.seconds for place, each in enumerate(first)]
    turns, end = 0, time.perf_counter() + race.seconds
    while turns < race.turns or time.perf_counter() < end:
        for place in again:
            best[place] = min(best[place], *turn(jobs[place]))
        turns += 1
    return [each._replace(seconds=s / race.calls) for each, s in zip(first, best, strict=True)]


def turn(job):
    end = time.perf_counter() + TURN
    while (start := time.perf_counter()) < end:
        job()
        yield time.perf_counter() - start


def with_memory(job):
    """Call a job, and see how far the resident memory rises. A process reports its own peak."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Linux then measures the peak afresh.
    before, start = peak(), time.perf_counter()
    result = job()
    seconds = time.perf_counter() - start
    return Finish(seconds, getattr(result, "megabytes", peak() - before), result)


def peak():
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"
