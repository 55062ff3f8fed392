"""A perceptron's weights: where they start, and how a stream makes room for new classes.

While new labels may come, every class has its rule, and a spare rule at the end learns every row
as "the rest". A new class starts from the spare, so it has the weights that it would have had if
it had been known from the first row.
"""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple
from zlib import crc32

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.linear import zero_weights
from rosenblatt.estimators import inputs
from rosenblatt.estimators.labels import Batch, Classes, score_count
from rosenblatt.model.fields import Saved


class Rules(NamedTuple):
    """W is (rules, columns) and b is (rules,). A stack has one more axis, for its models."""

    W: Annotated[Floats, Saved("weights", ["rules", "columns"], (np.float32, np.float64))]
    b: Annotated[Floats, Saved("intercept", ["rules"])]

    @classmethod
    def joined(cls, parts: Iterable["Rules"]) -> "Rules":
        """Several sets of rules as one, or several stacks as one."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def copy(self) -> "Rules":
        return Rules(self.W.copy("K"), self.b.copy())

    def stacked(self) -> "Rules":
        """As a stack of one model."""
        return Rules(self.W[None], self.b[None])

    def fingerprint(self) -> int:
        """A number that shows whether the user has changed the weights."""
        return crc32(self.b.tobytes(), crc32(self.W.ravel("K").data))


def first_weights(batch: Batch, coef: Any = None, intercept: Any = None) -> Rules:
    """Fresh weights for the batch: zeros, or a copy of those given."""
    rules, sparse = score_count(len(batch.classes)), not isinstance(batch.X, np.ndarray)
    W = zero_weights(sparse, rules, batch.X.shape[1], inputs.float_type(batch.X))
    weights = Rules(W, np.zeros(rules))
    for name, given, part in (("coef", coef, weights.W), ("intercept", intercept, weights.b)):
        if given is not None:
            if np.shape(given) not in (part.shape, part.shape[len(part) == 1 :]):
                raise ValueError(f"{name}_init has shape {np.shape(given)}, not {part.shape}.")
            part[:] = given
            if not np.isfinite(part).all():
                raise ValueError(f"{name}_init contains NaN or infinity.")
    return weights


def zeros_with_spare(batch: Batch) -> Rules:
    """In C order, so that the rules that `coef_` shows lie together and need no copy to be used."""
    rules, columns = len(batch.classes) + 1, batch.X.shape[1]
    return Rules(np.zeros((rules, columns), inputs.float_type(batch.X)), np.zeros(rules))


def with_spare(visible: Rules, classes: Classes, stream: Rules | None) -> Rules:
    """A copy of every rule of a stream, with those that the user sees, and may have changed."""
    if stream:
        W, b = stream.copy()
    else:
        rules = len(classes) + 1
        W, b = np.zeros((rules, visible.W.shape[1]), visible.W.dtype), np.zeros(rules)
        W[0], b[0] = -visible.W[0], -visible.b[0]  # Of two rules, each is the other's opposite.
    if stream or len(classes) > 1:
        W[shown(classes)], b[shown(classes)] = visible
    return Rules(W, b)


def with_classes(rules: Rules, places: Integers, classes: int) -> Rules:
    """The known classes' rules at their new `places`, and copies of the spare at the others."""
    known = len(rules.b) - 1
    if classes == known:
        return rules
    source = np.full(classes + 1, known)
    source[places] = range(known)
    return Rules(rules.W[source], rules.b[source])


def shown(classes: Classes) -> slice:
    """The rules of a stream with a spare that `coef_` shows.

    Of two classes, it shows the second's. So while the only label is 0, −1 or False, it shows the
    spare, which will become the rule of 1 or True.
    """
    if len(classes) == 2 or classes.tolist() in ([0], [-1]):
        return slice(1, 2)
    return slice(0, len(classes))
