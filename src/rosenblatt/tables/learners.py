"""The models that can be fitted to a table, by name."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Learner:
    """An estimator, and what it needs. One that predicts numbers has a `formula_`."""

    name: str
    home: str
    classifies: bool = True
    linear: bool = False
    """Whether `coef_` and `intercept_` are the whole model."""
    standardise: bool = False
    """For an estimator with no scaling of its own."""
    most_terms: int | None = None
    """The most 0/1 features that it takes. With a limit, it takes no words."""
    most_numbers: int | None = None
    """With more columns of numbers it is too slow to join a comparison."""
    slow: bool = False
    """Whether a fit takes seconds even on a small table, so that folds are worth saving."""
    streams: bool = False
    """Whether it has `fit_parts`, and so can learn from more rows than memory holds."""
    passes: int | None = None
    """A caller's choice of the passes over the rows."""

    def create(self, seed: int) -> Any:
        estimator = resolve_name(self.home)()
        if self.passes is not None:
            estimator.set_params(max_iter=self.passes)
        seeded = "random_state" in estimator.get_params()
        return estimator.set_params(random_state=seed) if seeded else estimator


LEARNERS = {
    learner.name: learner
    for learner in (
        Learner("averaged", "rosenblatt:AveragedPerceptron", linear=True, streams=True),
        Learner("perceptron", "rosenblatt:Perceptron", linear=True, standardise=True),
        Learner("kernel", "rosenblatt:KernelPerceptron"),
        Learner(
            "linear",
            "rosenblatt.estimators.least_squares:LeastSquares",
            classifies=False,
            linear=True,
        ),
        Learner(
            "product",
            "rosenblatt:ProductRegressor",
            classifies=False,
            most_terms=30,
            most_numbers=200,
            slow=True,
        ),
        Learner(
            "quadratic",
            "rosenblatt:QuadraticRegressor",
            classifies=False,
            most_terms=60,
            most_numbers=200,
        ),
        Learner("square", "rosenblatt:SquareNetwork", classifies=False, most_terms=200),
    )
}
AUTO, COMPARE, CLASSIFIER = "auto", "compare", "averaged"
# Between formulas that are equally good and equally long, the earlier wins.
COMPARED = ("linear", "product", "quadratic")
MODELS = (AUTO, *LEARNERS, COMPARE)


def classifies(model: str) -> bool | None:
    """Say whether a model predicts classes, or None if the target is to decide."""
    if model not in MODELS:
        raise ValueError(f"There is no model {model!r}. The models are {', '.join(MODELS)}.")
    return None if model == AUTO else model != COMPARE and LEARNERS[model].classifies


def entrants(model: str, *, classes: bool, numbers: int) -> tuple[list[Learner], list[Learner]]:
    """Return the learners to try on a table with so many columns of numbers, and those too slow."""
    if model in LEARNERS or classes:
        return [LEARNERS.get(model, LEARNERS[CLASSIFIER])], []
    field = [LEARNERS[name] for name in COMPARED]
    able = [one for one in field if one.most_numbers is None or numbers <= one.most_numbers]
    return able, [one for one in field if one not in able]
