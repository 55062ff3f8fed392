"""Spread the runs of experiments over threads or a cluster, and add up what comes back."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from math import ceil
from typing import Any, NamedTuple

from joblib import effective_n_jobs

from rosenblatt.cluster import awaited, connected
from rosenblatt.study.experiment import Experiment, Tally
from rosenblatt.study.results import Study, Sweep

Progress = Callable[[float], None]

MOST_HOURS = 24  # Of one core's time.
MOST_THREADS = 1024


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a study. `counted` is the `Sweep` of what had been counted, maybe nothing."""

    def __init__(self, counted: Sweep) -> None:
        super().__init__()
        self.counted = counted


def conduct(
    kind: type[Study],
    experiments: Sequence[Experiment],
    n_jobs: int,
    client: Any,
    progress: Progress | None,
) -> Sweep:
    """Count every run into a `kind` of study. `progress` is told the share that is done."""
    work = sum(experiment.runs * experiment.cost for experiment in experiments)
    if (hours := work / 3600e9) > MOST_HOURS:
        raise ValueError(
            f"That would take about {hours:,.0f} hours of one core; the limit is {MOST_HOURS}. "
            "Ask for fewer runs or steps."
        )
    if not isinstance(n_jobs, int) or not 0 < abs(n_jobs) <= MOST_THREADS:
        raise ValueError(f"n_jobs must be −1 or from 1 to {MOST_THREADS} threads, not {n_jobs!r}.")
    tallies: dict[int, Tally] = {}
    done = 0.0

    def results() -> Sweep:
        return Sweep([kind(experiments[place], tally) for place, tally in tallies.items()])

    try:
        for place, tally in _counted(experiments, work, n_jobs, client):
            tallies[place] = tallies[place] + tally if place in tallies else tally
            done += tally.runs * experiments[place].cost
            if progress:
                progress(done / work)
    except KeyboardInterrupt:
        raise Interrupted(results()) from None
    return results()


def _counted(
    experiments: Sequence[Experiment], work: float, n_jobs: int, client: Any
) -> Iterator[tuple[int, Tally]]:
    """Tallies in the order of their runs. Few tasks wait at once, so memory stays level."""
    waiting: deque[tuple[int, Any]] = deque()
    with _workers(n_jobs, client) as (submit, result, threads, longest):
        nanoseconds = min(longest, work / threads / 8)
        try:
            for place, experiment in enumerate(experiments):
                if client is None:
                    experiment.count(0, 0)  # Compile here, where Ctrl-C is heard.
                size = experiment.chunk * ceil(nanoseconds / experiment.cost / experiment.chunk)
                for first in range(0, experiment.runs, size):
                    stop = min(first + size, experiment.runs)
                    waiting.append((place, submit(experiment.count_chunks, first, stop)))
                    while waiting and (len(waiting) > 4 * threads or waiting[0][1].done()):
                        yield waiting[0][0], result(waiting.popleft()[1])
            while waiting:
                yield waiting[0][0], result(waiting.popleft()[1])
        finally:
            for _, task in waiting:
                task.cancel()


class _Workers(NamedTuple):
    submit: Callable[..., Any]
    result: Callable[[Any], Tally]  # Waits for a task that was submitted.
    threads: int
    longest: float  # A task's length, in nanoseconds.


@contextmanager
def _workers(n_jobs: int, client: Any) -> Iterator[_Workers]:
    if client is None:
        with ThreadPoolExecutor(threads := effective_n_jobs(n_jobs)) as pool:
            yield _Workers(pool.submit, Future.result, threads, 3e7)
    else:
        with connected(client) as cluster:
            submit, threads = partial(cluster.submit, pure=False), sum(cluster.nthreads().values())
            yield _Workers(
                submit, lambda task: next(awaited(cluster, [task])), max(threads, 1), 2e8
            )
