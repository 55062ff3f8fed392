"""Which of the models that a name stands for suit a table."""

from collections.abc import Sequence

from rosenblatt.reading import Dataset
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.weights import score_labels

# On fewer rows a curve is a step or two, and would win a comparison only by luck.
_FEWEST_ROWS_FOR_CURVES = 50
_MOST_CURVES = 1_000  # One for each column and class. More take far longer than the other models.


def suited(
    learners: Sequence[Learner], data: Dataset, named: Sequence[str], *, has_passes: bool
) -> tuple[list[Learner], list[str]]:
    """Those that take part, and a note on each that is too slow. A `named` one always does."""
    entrants, notes = [], []
    for learner in learners:
        if learner.name in named:
            entrants.append(learner)
        elif learner.has_terms and (has_passes or not _suits_curves(data)):
            continue
        elif limit := _limit_passed(learner, data):
            name = learner.name
            notes.append(f"The {name} model was not tried on {limit}. --model {name} asks for it.")
        else:
            entrants.append(learner)
    return entrants, notes


def _suits_curves(data: Dataset) -> bool:
    has_columns = bool(data.schema.numbers or data.schema.categories)
    return has_columns and data.client is None and data.summary.rows >= _FEWEST_ROWS_FOR_CURVES


def _limit_passed(learner: Learner, data: Dataset) -> str | None:
    schema = data.schema
    if len(schema.numbers) > learner.most_numbers:
        return f"over {learner.most_numbers} columns of numbers"
    curves = (len(schema.numbers) + len(schema.categories)) * len(score_labels(schema))
    if learner.has_terms and curves > _MOST_CURVES:
        return f"a table that needs over {_MOST_CURVES:,} curves"
    return None
