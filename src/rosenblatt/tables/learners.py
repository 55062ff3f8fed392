"""The models that can be fitted to a table, by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from pkgutil import resolve_name
from typing import Any, Self

from rosenblatt.wording import listed


@dataclass(frozen=True)
class Learner:
    """An estimator with `fit`, `predict` and `expressions`, and the features that it takes."""

    name: str
    home: str
    """Where its class is. It is imported only when it is used."""
    classifies: bool
    standardise: bool = False
    """For an estimator with no scaling of its own."""
    most_values: int | None = None
    """The most values of categories that it takes. With a limit, it takes no words."""
    most_numbers: float = inf
    """With more columns of numbers it is too slow to join a comparison."""
    searches: bool = False
    """Whether it searches among formulas, and so has `candidates_`, `exponents_` and `loss_`.

    That takes seconds even on a small table, so folds are worth saving.
    """
    streams: bool = False
    """Whether it has `fit_parts`, and so can learn from more rows than memory holds."""
    has_terms: bool = False
    """Whether it has `terms_`. It then takes gaps, a category as codes, and no words."""
    monotone: Mapping[str, int] = field(default_factory=dict)
    """For such a model, 1 or −1 for each column that its score never falls or never rises with."""
    columns: frozenset[str] | None = None
    """The only columns that it takes, if it is a given formula or is compared with one."""
    is_given: bool = False
    """Whether its shape was settled beforehand. It then takes its columns, whatever they hold."""
    params: Mapping[str, Any] = field(default_factory=dict)

    def with_params(self, **params: Any) -> Self:
        return replace(self, params={**self.params, **params})

    def create(self, seed: int) -> Any:
        estimator = resolve_name(self.home)().set_params(**self.params)
        seeded = "random_state" in estimator.get_params()
        return estimator.set_params(random_state=seed) if seeded else estimator


AUTO, COMPARE, CLASSIFIER, ADDITIVE = "auto", "compare", "averaged", "additive"
LEARNERS = {
    learner.name: learner
    for learner in (
        Learner("averaged", "rosenblatt:AveragedPerceptron", classifies=True, streams=True),
        Learner("perceptron", "rosenblatt:Perceptron", classifies=True, standardise=True),
        Learner("kernel", "rosenblatt:KernelPerceptron", classifies=True),
        Learner("linear", "rosenblatt:LeastSquares", classifies=False),
        Learner(
            "product",
            "rosenblatt:ProductRegressor",
            classifies=False,
            most_values=30,
            most_numbers=200,
            searches=True,
        ),
        Learner(
            "quadratic",
            "rosenblatt:QuadraticRegressor",
            classifies=False,
            most_values=60,
            most_numbers=200,
        ),
        Learner("square", "rosenblatt:SquareNetwork", classifies=False, most_values=200),
    )
}
# One name stands for both, and the target decides.
_ADDITIVE_LEARNERS = (
    Learner(ADDITIVE, "rosenblatt:AdditiveClassifier", classifies=True, has_terms=True),
    Learner(ADDITIVE, "rosenblatt:AdditiveRegressor", classifies=False, has_terms=True),
)
# Names for several models. Between two that are equally good and equally large, the earlier wins.
FIELDS = {
    AUTO: (CLASSIFIER, "linear", "product", "quadratic", ADDITIVE),
    COMPARE: ("linear", "product", "quadratic"),
}
MODELS = (AUTO, ADDITIVE, *LEARNERS, COMPARE)


def learners_named(names: Sequence[str]) -> list[Learner]:
    """Only `auto` and `additive` stand for classifiers and regressors. The target then decides."""
    if not names:
        raise ValueError("Name at least one model.")
    for name in names:
        if name not in (ADDITIVE, *LEARNERS, *FIELDS):
            raise ValueError(f"There is no model {name!r}. The models are {', '.join(MODELS)}.")
    members = dict.fromkeys(member for name in names for member in FIELDS.get(name, [name]))
    learners = [LEARNERS[member] for member in members if member != ADDITIVE]
    if AUTO not in names and learners and classifies(learners) is None:
        raise ValueError(
            f"Models for classes cannot be compared with models for numbers: {listed(names)}."
        )
    if ADDITIVE in members:
        task = classifies(learners)
        learners += [one for one in _ADDITIVE_LEARNERS if task in (None, one.classifies)]
    return learners


def classifies(learners: Sequence[Learner]) -> bool | None:
    """Say whether the models predict classes, or None if only some of them do."""
    answers = {learner.classifies for learner in learners}
    return answers.pop() if len(answers) == 1 else None
