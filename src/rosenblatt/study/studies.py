"""The questions that can be asked."""

from collections.abc import Callable
from inspect import signature
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.study.multiplying import Multiplication, MultiplicationStudy
from rosenblatt.study.results import Study, Sweep
from rosenblatt.study.running import Progress, conduct
from rosenblatt.study.separating import Moons, MoonsStudy

MOST_STUDIES = 2500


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
    return conduct(MultiplicationStudy, [Multiplication(*settings)], n_jobs, client, progress)[0]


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
    return conduct(MoonsStudy, [settings], n_jobs, client, progress)[0]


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
    return conduct(kind, [experiment(*values) for values in product(*choices)], *how)


def _choices(name: str, value: Any) -> Any:
    if name.endswith("_init") or (name == "learning_rate" and isinstance(value, tuple)):
        return [value]
    return value if isinstance(value, list | tuple | range | np.ndarray) else [value]
