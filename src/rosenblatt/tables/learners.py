"""The models that can be fitted to a table, by name."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Learner:
    """An estimator, and what it needs. `standardise` is for one with no scaling of its own."""

    home: str
    classifies: bool = True
    standardise: bool = False

    def create(self, seed: int) -> Any:
        return resolve_name(self.home)(random_state=seed)


DEFAULT = "averaged"
LEARNERS = {
    "averaged": Learner("rosenblatt:AveragedPerceptron"),
    "perceptron": Learner("rosenblatt:Perceptron", standardise=True),
    "square": Learner("rosenblatt:SquareNetwork", classifies=False),
}


def learner_named(name: str) -> Learner:
    if name not in LEARNERS:
        raise ValueError(f"There is no model {name!r}. The models are {', '.join(LEARNERS)}.")
    return LEARNERS[name]
