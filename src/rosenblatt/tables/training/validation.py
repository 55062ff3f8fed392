"""Score the winner in each way that new rows could differ, and let the honest score lead."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import log, sqrt
from typing import Any, Self, TypeAlias

from rosenblatt.compiled.threads import in_threads
from rosenblatt.reading import Dataset
from rosenblatt.tables import narrowing
from rosenblatt.tables.class_scores import ClassScore
from rosenblatt.tables.report import Scheme
from rosenblatt.tables.scores import NumberScore
from rosenblatt.tables.training.comparing import Contest
from rosenblatt.tables.training.fits import Fit, Trial, fit_on, for_folds, keeps_shape, threads_for
from rosenblatt.tables.training.held_out import Answerer, HeldOut, score_trials
from rosenblatt.tables.training.split import Split

Compete: TypeAlias = Callable[[Dataset, Split], Contest]
Score: TypeAlias = ClassScore | NumberScore

# A score is clearly worse if it is lower by a point, its shortfall from 1 is 15% larger, and
# chance, at 95%, does not explain that.
_A_POINT, _LARGER, _STANDARD_ERRORS = 0.01, 1.15, 1.645
_WORTH_A_CHANGE = 0.97  # Of the loss. Otherwise the model that also suits known groups is kept.
_ONLY_NAMES_GROUPS = "new ones are predicted better without it"


@dataclass(frozen=True)
class Scored:
    """How a model did on the rows that one split holds out, which may have `decided` for it."""

    model: str
    held: HeldOut
    scheme: Scheme
    column: str | None = None
    folds: int = 1
    decided: bool = False

    @property
    def score(self) -> Any:
        return self.held.scores[self.model]

    @property
    def loss(self) -> float:
        return self.held.losses.mean(Answerer(self.model))


@dataclass(frozen=True)
class Validation:
    """A contest, and its winner's `scores`, of which the first leads."""

    data: Dataset
    contest: Contest
    scores: Sequence[Scored]
    flattering: Scored | None = None
    """The score that would have led, had another not been clearly worse."""

    @classmethod
    def of(cls, data: Dataset, contest: Contest, split: Split) -> Self:
        model = contest.winner.learner.name
        scored = Scored(model, contest.held, split.scheme, split.column, split.folds, decided=True)
        return cls(data, contest, [scored])

    def checked_on(self, splits: Sequence[Split], known: Mapping[Split, HeldOut]) -> Self:
        """The winner is refitted for each split, unless its score there is `known`."""
        scores, winner = list(self.scores), self.contest.winner
        for split in splits:
            held = known.get(split) or _rescored(self.contest, [winner], self.data, split).held
            scores.append(
                Scored(winner.learner.name, held, split.scheme, split.column, split.folds)
            )
        return replace(self, scores=scores)


def validate(compete: Compete, data: Dataset, splits: Sequence[Split]) -> Validation:
    """Compare on the first split. If another is clearly harder, compare again on that."""
    found = Validation.of(data, compete(data, splits[0]), splits[0]).checked_on(splits[1:], {})
    usual = found.scores[0]
    worse = [one for one in found.scores[1:] if _is_harder(one, usual)]
    if not worse:
        return found
    lead = max(worse, key=lambda one: one.score.shortfall)
    [hardest] = [split for split in splits if split.scheme is lead.scheme]

    if lead.scheme is Scheme.LATEST:
        contest = _rescored(found.contest, found.contest.trials, data, hardest)
        known = {splits[0]: found.contest.held}
    else:
        data = narrowing.without_inputs(data, {str(lead.column): _ONLY_NAMES_GROUPS})
        contest, known = compete(data, hardest), {}
    rival = Validation.of(data, contest, hardest)
    if rival.scores[0].loss < _WORTH_A_CHANGE * lead.loss:
        others = [split for split in splits if split is not hardest]
        return replace(rival.checked_on(others, known), flattering=usual)
    scores = [lead, *(one for one in found.scores if one is not lead)]
    return replace(found, scores=scores, flattering=usual)


def _rescored(contest: Contest, trials: Sequence[Trial], data: Dataset, split: Split) -> Contest:
    trials = [_refolded(trial, data, split) for trial in trials]
    return replace(contest, trials=trials, held=score_trials(trials, data, split, contest.measure))


def with_folds(trials: Sequence[Trial], data: Dataset, split: Split) -> list[Trial]:
    """Give folds to those that `fit_trials` left without, since they keep their shape."""
    return [trial if trial.folds else _refolded(trial, data, split) for trial in trials]


def _refolded(trial: Trial, data: Dataset, split: Split) -> Trial:
    """The same final fit, with the folds of this split."""
    learner, final = trial.learner, trial.final
    if learner.searches and keeps_shape(learner, final):
        from rosenblatt.tables.training.shapes import with_refitted_folds  # Slow to import.

        shape = final.estimator.uncertainty_.renamed(final.encoder.names()).formula.expression
        return with_refitted_folds(trial, shape, data, split)
    learner = for_folds(learner, final if learner.searches else None)

    def fit_fold(fold: int) -> Fit:
        return fit_on(learner, split.training(data, fold), split.seed)

    folds = in_threads(fit_fold, range(split.folds), threads_for(data))
    return Trial(trial.learner, final, tuple(folds))


def _is_harder(check: Scored, usual: Scored) -> bool:
    """R² also falls where the target varies less, as the end of a trend does. Errors must grow."""
    if not is_clearly_worse(check.score, usual.score):
        return False
    if isinstance(check.score, ClassScore):
        return True
    return _is_clear_growth(check.loss / usual.loss, check.score, usual.score)


def is_clearly_worse(score: Score, usual: Score) -> bool:
    if score.shortfall < usual.shortfall + _A_POINT:
        return False
    return usual.shortfall <= 0 or _is_clear_growth(score.shortfall / usual.shortfall, score, usual)


def _is_clear_growth(ratio: float, score: Score, usual: Score) -> bool:
    """For a ratio of the errors behind two scores."""
    error = sqrt(score.shortfall_variance + usual.shortfall_variance)
    return log(ratio) > max(log(_LARGER), _STANDARD_ERRORS * error)
