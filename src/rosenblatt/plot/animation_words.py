"""The arithmetic of a perceptron's step, written out as on a blackboard."""

from collections.abc import Iterable

import numpy as np

from rosenblatt.arrays import Floats

DIGITS = 5
NOISE = 1e-12  # Of the numbers that were added: what is left of 0.1 + 0.2 − 0.3, and its like.


def number(value: float) -> str:
    """
    >>> number(-0.0), number(-1 / 3), number(123456.7), number(2.5e-9)
    ('0', '−0.33333', '123457', '2.5e−09')
    """
    whole = 10**DIGITS <= abs(value) < 1e8
    return (f"{value:.0f}" if whole else f"{value:z.{DIGITS}g}").replace("-", "−")


def vector(values: Iterable[float]) -> str:
    return "(" + ", ".join(map(number, values)) + ")"


def denoised(values: Floats, size: Floats | float) -> Floats:
    """With zero for what is only the rounding error of numbers of that size."""
    return np.where(np.abs(values) < NOISE * size, 0.0, values)


def score_sum(weights: Floats, point: Floats, score: float) -> str:
    """
    >>> score_sum(np.array([2, -1, -3]), np.array([1, -0.5]), -0.5)
    '2 × 1 − 1 × (−0.5) − 3 = −0.5'
    """
    (w1, w2, b), (x1, x2) = weights, point
    terms = f"{number(w1)} × {_factor(x1)} {_added(w2)} × {_factor(x2)} {_added(b)}"
    return f"{terms} {_equals(*weights, *point, score)} {number(score)}"


def update_sums(before: Floats, step: float, point: Floats, after: Floats) -> tuple[str, str, str]:
    """The sum for w, its result, and the sum for b. `step` is the rate times the label.

    >>> update_sums(np.array([1, 1, 0]), -2, np.array([0, 1]), np.array([1, -1, -2]))
    ('(1, 1) − 2 × (0, 1)', '= (1, −1)', '0 − 2 = −2')
    """
    return (
        f"{vector(before[:2])} {_added(step)} × {vector(point)}",
        f"{_equals(*before[:2], step, *point, *after[:2])} {vector(after[:2])}",
        f"{number(before[2])} {_added(step)} {_equals(before[2], step, after[2])} "
        + number(after[2]),
    )


def _added(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {number(abs(value))}"


def _factor(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def _equals(*values: float) -> str:
    """A sum whose numbers were rounded to be shown holds only roughly."""
    shown = [float(number(value).replace("−", "-")) for value in values]
    return "=" if np.allclose(shown, values, rtol=NOISE, atol=0) else "≈"
