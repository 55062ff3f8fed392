"""The questions that can be asked, and the spreading of their runs over threads or a cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from inspect import signature
from itertools import product
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from rosenblatt.cluster import awaited, connected
from rosenblatt.study.double_moon import Moons, MoonsStudy
from rosenblatt.study.experiment import Experiment, Tally
from rosenblatt.study.results import Study, Sweep
from rosenblatt.study.square_network import Multiplication, MultiplicationStudy

Progress = Callable[[float], None]

MOST_STUDIES = 2500
MOST_HOURS = 24  # Of one core's time.
MOST_THREADS = 1024


def multiplication(
    runs: int = 100_000,
    steps: int = 500,
    learning_rate: float | tuple[float, float] = 1.0,
    n_units: int = 2,
    recipe: str = "classic",
    seed: int = 0,
    *,
    hidden_init: ArrayLike | None = None,
    output_init: ArrayLike | None = None,
    n_jobs: int = -1,
    client: Any = None,
    progress: Progress | None = None,
) -> MultiplicationStudy:
    """Teach a·b to `runs` square networks, each with its own start and its own inputs.

    Parameters
    ----------
    learning_rate : float or (hidden, output)
    recipe : "classic", "safe", or parts of the safe recipe joined by +
        The parts are "opposite-signs", "small-start" and "normalised-step".
    hidden_init : (n_units, 2), optional
    output_init : (n_units,), optional
        Start every run from these weights.
    n_jobs : int
        Threads; −1 takes every core. Neither this nor `client` changes the result.
    client : a Dask client or a scheduler's address, optional
    progress : function, optional
        Is told the share of the work that is done.

    Examples
    --------
    >>> result = multiplication(10_000)
    >>> round(result.shares["converged"].value, 1)
    0.5
    >>> print(result.replay(result.examples["trapped"]).outcome)
    trapped
    """
    settings = runs, steps, learning_rate, n_units, recipe, seed, hidden_init, output_init
    return _run(MultiplicationStudy, [Multiplication(*settings)], n_jobs, client, progress)[0]


def moons(
    runs: int = 10_000,
    steps: int = 2000,
    order: str = "class",
    epochs: int = 1,
    gap: float = 2.0,
    learning_rate: float = 1.0,
    seed: int = 0,
    *,
    n_jobs: int = -1,
    client: Any = None,
    progress: Progress | None = None,
) -> MoonsStudy:
    """Train `runs` classic perceptrons, each on a double moon of `steps` points.

    Parameters
    ----------
    order : "class" or "shuffled"
        The upper moon and then the lower, or a fresh order in each pass.
    epochs : int
        The most passes over the points.
    gap : float
        From the upper moon's base down to the lower moon's. Below zero they interlock.
    learning_rate : float
        From zero weights it only scales them, and so changes no outcome.
    n_jobs, client, progress
        As in `multiplication`.

    Examples
    --------
    >>> result = moons(1000, epochs=50)
    >>> result.counts
    {'separated': 1000, 'not_separated': 0}
    >>> result.updates.quantile(1) < result.novikoff_bound
    True
    """
    settings = Moons(runs, steps, order, epochs, gap, learning_rate, seed)
    return _run(MoonsStudy, [settings], n_jobs, client, progress)[0]


def sweep(study: Callable[..., Study], **options: Any) -> Sweep:
    """Run `multiplication` or `moons` at every combination of the options that are given as lists.

    A range or an array counts as a list. A fixed start and a tuple of two rates are one value.

    >>> grid = sweep(multiplication, runs=1000, recipe=["classic", "safe"], n_units=[2, 4])
    >>> grid.varied, len(grid), grid[-1].counts["converged"]
    (['n_units', 'recipe'], 4, 1000)
    """
    kinds: dict[Any, Any] = {
        multiplication: (Multiplication, MultiplicationStudy),
        moons: (Moons, MoonsStudy),
    }
    if study not in kinds:
        raise ValueError(f"A sweep is over study.multiplication or study.moons, not {study!r}.")
    call = signature(study).bind(**options)
    call.apply_defaults()
    settings = call.arguments
    how = [settings.pop(name) for name in ("n_jobs", "client", "progress")]
    choices = [_choices(name, value) for name, value in settings.items()]
    if not 0 < (size := prod(map(len, choices))) <= MOST_STUDIES:
        raise ValueError(f"A sweep takes from 1 to {MOST_STUDIES:,} combinations, not {size:,}.")
    experiment, kind = kinds[study]
    return _run(kind, [experiment(*values) for values in product(*choices)], *how)


def _choices(name: str, value: Any) -> Any:
    if name.endswith("_init") or (name == "learning_rate" and isinstance(value, tuple)):
        return [value]
    return value if isinstance(value, list | tuple | range | np.ndarray) else [value]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a study. `counted` is the `Sweep` of what had been counted, maybe nothing."""

    def __init__(self, counted: Sweep) -> None:
        super().__init__()
        self.counted = counted


def _run(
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
        for place, tally in _tallies(experiments, work, n_jobs, client):
            tallies[place] = tallies[place] + tally if place in tallies else tally
            done += tally.runs * experiments[place].cost
            if progress:
                progress(done / work)
    except KeyboardInterrupt:
        raise Interrupted(results()) from None
    return results()


def _tallies(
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
