"""The curves that are common in nature. Each is cheap, and is written as its users write it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, count, product
from math import inf
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import TINY, Floats
from rosenblatt.compiled.threads import in_threads
from rosenblatt.formulas.search.functions.laws import Law, Role
from rosenblatt.formulas.search.functions.plausible import checked, with_usual_signs
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.formulas.search.stages import Settings
from rosenblatt.model.expression import (
    Call,
    Expression,
    Variable,
    add,
    columns_of,
    parse,
    substitute,
    terms_of,
)
from rosenblatt.model.expression.centres import far_from_zero, round_number_near
from rosenblatt.model.expression.nodes import centred, parameters_of, walk, with_parameters_renamed

_ROLES = {"k": Role.RATE, "w": Role.RATE, "phi": Role.PHASE, "m": Role.CENTRE, "n": Role.EXPONENT}
# Of `global_minimum`'s. There are many shapes, and all are short.
_EFFORT, _EFFORT_ON_A_SUM = 0.5, 0.3
_HOPELESS = 25.0  # Nats behind the best, from which neither snapping nor another loss will help.
_MOST_PARTS = 3
_PATTERN = 2.0  # Standard errors of the correlation between neighbouring residuals.
_RELATIVE = 1.0  # Nats. Most measured curves have errors of one size.
_NO_PLATEAU = 2.5  # Nats for a rise to a plateau of which the rows show no sign.
_AT_PLATEAU = 3.0  # Time constants, after which a rise is all but over.
_MANY_RANGES = 3  # A target that spans such a ratio may have relative errors.


class Shape(NamedTuple):
    """`cost` is in nats: minus the log of how often a measured curve has this shape."""

    text: str
    cost: float
    needs: str = ""
    """The function that it counts as, where its text has none."""
    may_shift: bool = False
    """Whether a shift of x only changes its numbers, so that a year can be taken about a centre."""


_RISE = Shape("a*(1 - exp(-k*x))", 1.5)
SHAPES = (
    # Lines and powers. They are networks too, but must be no dearer than their mimics.
    Shape("a*x", 1.0),
    Shape("a*x + b", 1.0, may_shift=True),
    Shape("a*x^n", 1.0),
    Shape("a*x^2 + b*x + c", 3.5, may_shift=True),
    Shape("a*x^n + c", 3.5),
    Shape("a*log(x) + b", 2.5),
    Shape("a*log(x) + b*x + c", 3.5),
    Shape("a*(1 + k*x)^n", 3.5, needs="exp"),
    # Saturation.
    Shape("a*x/(K + x)", 1.5),
    Shape("a/(K + x)", 3.0),
    Shape("a*x/(K + x) + c", 4.0),
    Shape("a*x^n/(K^n + x^n)", 2.5),
    Shape("c + a/(1 + (x/K)^n)", 3.0),
    Shape("a/(1 + (x/K)^n)", 3.0),
    Shape("a*tanh(k*x)", 3.5),
    # Growth and decay.
    Shape("a*exp(-k*x)", 0.0, may_shift=True),
    _RISE,
    Shape("c + a*exp(-k*x)", 1.0, may_shift=True),
    Shape("a*exp(-k*x) + b*exp(-k2*x)", 0.5, may_shift=True),
    Shape("a*(exp(-k*x) - exp(-k2*x))", 1.0),
    Shape("a*x*exp(-k*x)", 2.5),
    Shape("a*x^n*exp(-k*x)", 2.5),
    Shape("a*exp(-(x/T)^n)", 3.0),
    Shape("a*(1 - exp(-(x/T)^n))", 3.0),
    Shape("a*exp(-E/x)", 2.5),
    Shape("a*exp(-E/(x + T))", 3.5),
    # S-curves: logistic, Gompertz's and Richards's.
    Shape("a/(1 + exp(-k*(x - m)))", 0.5),
    Shape("c + a/(1 + exp(-k*(x - m)))", 2.0),
    Shape("a*exp(-exp(-k*(x - m)))", 2.0),
    Shape("a/(1 + exp(-k*(x - m)))^n", 3.5),
    # Peaks.
    Shape("a*exp(-(x - m)^2/(2*s^2))", 2.0),
    Shape("a*exp(-(x - m)^2/(2*s^2)) + c", 3.0),
    Shape("a/(1 + ((x - m)/s)^2)", 3.5),
    Shape("a/(1 + ((x - m)/s)^2) + c", 4.0),
    Shape("a/(exp(-k*(x - m)) + exp(k2*(x - m)))", 3.5),
    # Waves.
    Shape("a*sin(w*x + phi)", 1.5, may_shift=True),
    Shape("a*sin(w*x + phi) + c", 1.5, may_shift=True),
    Shape("a*exp(-k*x)*sin(w*x + phi)", 1.5, may_shift=True),
    Shape("a*exp(-k*x)*sin(w*x + phi) + c", 2.0, may_shift=True),
)
# What may be added to a curve that leaves a pattern.
_DECAY_AND_PEAK = (
    Shape("a*exp(-k*x)", 2.0, may_shift=True),
    Shape("a*exp(-(x - m)^2/(2*s^2))", 3.0),
)
_USUAL_PARTS = (Shape("c", 2.0), Shape("b*x", 3.0, may_shift=True), *_DECAY_AND_PEAK)
PARTS = (
    *_USUAL_PARTS,
    Shape("a/(1 + ((x - m)/s)^2)", 4.0),
    Shape("a*sin(w*x + phi)", 2.0, may_shift=True),
)


def fit_shapes(
    samples: list[Sample], names: tuple[str, ...], j: int, settings: Settings,
    check_time: Callable[[], None], error_of_others: float,
) -> list[Law]:  # fmt: skip
    """Each shape in column j, and sums of shapes. `samples` are the same rows under each loss.

    `error_of_others` is the RMS error of a formula that needs other columns, or infinity.
    """
    x, y = samples[0].X[:, j], samples[0].y
    low, high = x.min(keepdims=True), x.max(keepdims=True)
    centre = round_number_near(low[0], high[0]) if far_from_zero(low, high)[0] else 0.0
    may_be_relative = y.min() * y.max() > 0 and np.abs(y).max() > _MANY_RANGES * np.abs(y).min()
    searched = [one for one in samples if one.loss == "squared" or may_be_relative] or samples
    naming = np.log(len(names))

    def extended(law: Law | None, shape: Shape, sample: Sample) -> Law:
        check_time()
        variable = centred(names[j], centre if shape.may_shift else 0.0)
        part, roles = _written(shape, variable, {*names, *(law.values if law else ())})
        if law is None:
            cost = shape.cost + naming + _RELATIVE * (sample.loss == "relative")
            law = checked(Law(part, sample, names, cost, roles).searched(_EFFORT), j)
            if shape is not _RISE:
                return law
            unseen = np.clip(1 - law.values["k"] * x.max() / _AT_PLATEAU, 0, 1)
            return replace(law, cost=law.cost + _NO_PLATEAU * float(unseen))
        tree, inner = add(*terms_of(law.tree), part), {**law.inner, **roles}
        return checked(
            Law(tree, sample, names, law.cost + shape.cost, inner).searched(_EFFORT_ON_A_SUM), j
        )

    def allowed(shapes: tuple[Shape, ...], spare: int) -> Iterator[Shape]:
        for shape in shapes:
            is_short = len(parameters_of(_tree(shape.text))) < spare - 1
            suits_column = names[j] not in settings.dates or _suits_a_date(shape)
            if is_short and suits_column and _functions_in(shape) <= settings.functions:
                yield shape

    def grown(law: Law, parts: tuple[Shape, ...]) -> Iterator[Law]:
        """Add the best part again and again, while that pays and a pattern is left."""
        for _ in range(_MOST_PARTS):
            if not _leaves_a_pattern(law, x):
                return
            sums = in_threads(partial(extended, law, sample=law.sample), allowed(parts, law.spare))
            yield from sums
            if (best := min([law, *sums], key=lambda one: one.score)) is law:
                return
            law = best

    def afresh(start: tuple[Shape, Sample]) -> list[Law]:
        return list(grown(extended(None, *start), _USUAL_PARTS))

    laws = in_threads(lambda job: extended(None, *job), product(allowed(SHAPES, len(y)), searched))
    laws.sort(key=lambda law: law.score)
    if laws and _leaves_a_pattern(laws[0], x):
        laws += grown(laws[0], PARTS)
        # The best curve may only imitate a sum, and under the wrong loss. So start afresh too,
        # unless other columns explain more than any curve so far.
        if error_of_others == inf or any(_rms_error(law) < error_of_others for law in laws):
            starts = product(allowed(_DECAY_AND_PEAK, len(y)), searched)
            laws += chain(*in_threads(afresh, starts))
        laws.sort(key=lambda law: law.score)
    return [with_usual_signs(law) for law in laws if law.score < laws[0].score + _HOPELESS]


@cache
def _tree(text: str) -> Expression:
    return parse(text, ["x"])


def _functions_in(shape: Shape) -> set[str]:
    called = {part.function for part in walk(_tree(shape.text)) if isinstance(part, Call)}
    return called | ({shape.needs} - {""})


def _suits_a_date(shape: Shape) -> bool:
    """Whether it is the same curve wherever x has its zero, as one about a centre m is."""
    tree = _tree(shape.text)
    return shape.may_shift or "m" in parameters_of(tree) or not columns_of(tree)


def _written(
    shape: Shape, variable: Expression, taken: set[str]
) -> tuple[Expression, dict[str, Role]]:
    """In a real column, with names that are new."""
    names, roles = {}, {}
    for name in parameters_of(_tree(shape.text)):
        stem = name.rstrip("2")
        tried = (f"{stem}{n}" if n > 1 else name for n in count(1))
        names[name] = next(new for new in tried if new not in taken and new not in roles)
        roles[names[name]] = _ROLES.get(stem, Role.OTHER)
    tree = with_parameters_renamed(substitute(_tree(shape.text), {"x": Variable("\0")}), names)
    return substitute(tree, {"\0": variable}), roles


def _rms_error(law: Law) -> float:
    misses = law.values_of(law.tree) - law.sample.y
    return float(np.sqrt(np.average(misses**2, weights=law.sample.weight)))


def _leaves_a_pattern(law: Law, x: Floats) -> bool:
    if law.exact or law.score == inf:
        return False
    residuals = law.problem.linearised(law.program.values)[-1][np.argsort(x, kind="stable")]
    correlation = residuals[1:] @ residuals[:-1] / (residuals @ residuals + TINY)
    return bool(correlation * np.sqrt(len(x)) > _PATTERN)
