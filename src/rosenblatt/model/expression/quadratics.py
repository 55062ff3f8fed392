"""A quadratic as a tree, with a few nodes for each column and not one for each product."""

from collections.abc import Sequence

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.model.expression.nodes import (
    ONE,
    Centred,
    Expression,
    WeightedSum,
    add,
    centred,
    multiply,
    power,
)


def quadratic(
    form: Floats, slope: Floats, level: float, names: Sequence[str], centres: Floats
) -> Expression:
    """uᵀ·form·u + slope·u + level, where u = x − centres: squares first, and then products."""
    u = [centred(name, centre) for name, centre in zip(names, centres.tolist(), strict=True)]

    def times_columns(factor: Expression, weights: Floats, first: int) -> list[Expression]:
        """The factor times each weighted column from the `first` on."""
        places = first + np.flatnonzero(weights[first:])
        # A `WeightedSum` holds only plain columns, and prints term by term only beside a plain one.
        is_plain = (centres[places] == 0) & (not isinstance(factor, Centred))
        terms = [multiply(weights[j], factor, u[j]) for j in places[~is_plain]]
        if is_plain.any():
            plain = places[is_plain].tolist()
            columns = tuple(names[j] for j in plain)
            terms.append(multiply(factor, WeightedSum(columns, tuple(weights[plain].tolist()))))
        return terms

    terms = [multiply(form[i, i], power(u[i], 2)) for i in range(len(u))]
    for i, weights in enumerate(form + form.T):
        terms += times_columns(u[i], weights, i + 1)
    return add(*terms, *times_columns(ONE, slope, 0), level)
