"""The data of the classic programs."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rosenblatt.arrays import Floats

OPERATIONS = {"multiply": np.multiply, "divide": np.divide}


def make_double_moon(
    n_samples: int | tuple[int, int] = 2000,
    *,
    upper_centre: tuple[float, float] = (0.0, 0.0),
    lower_centre: tuple[float, float] = (7.0, -2.0),
    radii: ArrayLike = (4.0, 6.0),
    noise: float = 0.0,
    shuffle: bool = False,
    random_state: Any = None,
) -> tuple[Floats, NDArray[np.int64]]:
    """Two half rings: the upper moon with label +1, then the lower with label −1.

    A point takes r uniform in `radii`, an offset u uniform in (−r, r) and the height √(r² − u²).
    `n_samples` is the total or (upper, lower); `radii` is (inner, outer) or such a pair for each
    moon; `noise` is the deviation of Gaussian noise. Returns X (rows, 2) and y (rows,).

    >>> X, y = make_double_moon((2, 3), random_state=0)
    >>> X.shape, y.tolist()
    ((5, 2), [1, 1, -1, -1, -1])
    """
    given: Any = n_samples
    if not np.iterable(given):
        given = (_count("n_samples", given, 2) - given // 2, given // 2)
    sizes = [_count("n_samples", size, 1) for size in given]
    if len(sizes) != 2:
        raise ValueError(f"n_samples must be a total or (upper, lower), not {n_samples!r}.")
    centres = [_finite("upper_centre", upper_centre, (2,))]
    centres += [_finite("lower_centre", lower_centre, (2,))]
    rings = np.broadcast_to(_finite("radii", radii, (2,), (2, 2)), (2, 2))
    if not all(0 <= inner <= outer for inner, outer in rings):
        raise ValueError(f"radii must be (inner, outer) with 0 ≤ inner ≤ outer, not {radii!r}.")

    random = np.random.default_rng(random_state)
    moons = []
    for size, centre, ring, side in zip(sizes, centres, rings, (1, -1), strict=True):
        r = random.uniform(ring[0], ring[1], size)
        u = random.uniform(-r, r)
        moons.append(centre + np.column_stack([u, side * np.sqrt(r * r - u * u)]))
    X, y = _noisy(np.vstack(moons), noise, random), np.repeat([1, -1], sizes)
    order = random.permutation(len(y)) if shuffle else slice(None)
    return X[order], y[order]


def make_arithmetic(
    n_samples: int = 500,
    operation: str = "multiply",
    *,
    n_features: int = 2,
    low: float = -1.0,
    high: float = 1.0,
    noise: float = 0.0,
    random_state: Any = None,
) -> tuple[Floats, Floats]:
    """Inputs uniform in [low, high), and the product or quotient of the first two.

    `operation` is "multiply" or "divide". Further columns play no part. `noise` is the deviation
    of Gaussian noise on y. Returns X (n_samples, n_features) and y (n_samples,).

    >>> X, y = make_arithmetic(3, "divide", low=1, high=2, random_state=0)
    >>> np.allclose(y * X[:, 1], X[:, 0])
    True
    """
    if operation not in OPERATIONS:
        raise ValueError(f'operation must be "multiply" or "divide", not {operation!r}.')
    if not _finite("low", low, ()) < _finite("high", high, ()):
        raise ValueError(f"low must be below high, but they are {low} and {high}.")
    shape = _count("n_samples", n_samples, 1), _count("n_features", n_features, 2)
    random = np.random.default_rng(random_state)
    X = random.uniform(low, high, shape)
    return X, _noisy(OPERATIONS[operation](X[:, 0], X[:, 1]), noise, random)


def _noisy(values: Floats, noise: float, random: np.random.Generator) -> Floats:
    if _finite("noise", noise, ()) < 0:
        raise ValueError(f"noise must be 0 or more, not {noise}.")
    return values + random.normal(0.0, noise, values.shape) if noise else values


def _count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


def _finite(name: str, value: Any, *shapes: tuple[int, ...]) -> Floats:
    array = np.asarray(value, dtype=float)
    if array.shape not in shapes or not np.isfinite(array).all():
        kind = "a pair of finite numbers" if shapes[0] else "a finite number"
        raise ValueError(f"{name} must be {kind}, not {value!r}.")
    return array
