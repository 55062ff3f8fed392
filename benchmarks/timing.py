"""Time rivals fairly: in one run, taking turns, after a first call that is not counted."""

import math
import time


def race(*jobs, seconds=1.5):
    """The fastest time of each job, over at least three turns."""
    for job in jobs:
        job()
    best, turns, end = [math.inf] * len(jobs), 0, time.perf_counter() + seconds
    while turns < 3 or time.perf_counter() < end:
        for place, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[place] = min(best[place], time.perf_counter() - start)
        turns += 1
    return best


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"
