"""Choose among models: the smallest of those that do as well as any on held-out rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, log
from typing import TYPE_CHECKING

import numpy as np

from rosenblatt.model.expression import Formula
from rosenblatt.tables.learners import ADDITIVE
from rosenblatt.tables.report import MOST_SHORT_TERMS, Entrant, Standing
from rosenblatt.tables.training.fits import Trial
from rosenblatt.tables.training.held_out import Answerer, HeldOut, Losses
from rosenblatt.tables.training.measures import ClassMeasure, Measure, NumberMeasure

if TYPE_CHECKING:
    from rosenblatt.tables.training.verdicts import Judged

_CONFIDENCE = 0.975
_FALLING_SHORT = 1.25  # Times the folds' error. A formula's own is all but always below that.
# In a shorter table a fold can lack the rows that show a curve's peak or its end, so that the
# folds' errors say more about those rows than about the formula.
_ROWS_FOR_STEADY_FOLDS = 50


@dataclass(frozen=True)
class Contest:
    """The evidence on each model. Only formulas are `judged`."""

    trials: Sequence[Trial]
    measure: Measure
    held: HeldOut
    judged: Mapping[str, "Judged"]
    favourite: str | None = None
    """A model that is chosen whatever the others do, as the best of the user's formulas is."""
    not_tried: Sequence[str] = ()
    """Notes on the models that were left out."""

    @property
    def winner(self) -> Trial:
        return self.trials[[one.standing for one in self.entrants()].index(Standing.CHOSEN)]

    def entrants(self) -> tuple[Entrant, ...]:
        """Give each model its figures and its standing. Exactly one is chosen."""
        sizes = {trial.learner.name: _size(trial) for trial in self.trials}
        everyone = list(sizes)
        defined = [model for model in everyone if not self.held.undefined[model]] or everyone
        good_in_folds = self._near_best([Answerer(model) for model in defined])
        tied = self._tied(defined, sizes)

        finalists = self._simplest_kind(tied, sizes)

        def preference(model: str) -> tuple[float, bool]:
            size = sizes[model]
            return inf if size is None else size, model not in good_in_folds

        standings = dict.fromkeys(everyone, Standing.UNDEFINED)
        standings |= dict.fromkeys(defined, Standing.WORSE)
        standings |= dict.fromkeys(good_in_folds, Standing.RULED_OUT)
        standings |= dict.fromkeys(tied, Standing.TIED)
        standings[min(finalists, key=preference)] = Standing.PASSED_OVER
        standings[self.favourite or min(finalists, key=preference)] = Standing.CHOSEN
        return tuple(self._entrant(model, sizes[model], standings[model]) for model in everyone)

    def fell_short(self, model: str) -> bool:
        """Say whether the formula from all rows does worse on them than the folds' did, unseen."""
        if model not in self.judged or self.favourite:
            return False
        losses = self._complete_losses
        own, in_folds = losses.mean(Answerer(model, final=True)), losses.mean(Answerer(model))
        return own > _FALLING_SHORT**2 * in_folds

    @property
    def may_have_law(self) -> bool:
        """A filled gap would hide a law, so then only the complete rows decide."""
        return not all(one.is_approximate for one in self.judged.values())

    @property
    def _complete_losses(self) -> Losses:
        held = self.held
        return held.complete_losses if held.complete_losses.rows > 1 else held.losses

    def _tied(self, defined: list[str], sizes: Mapping[str, int | None]) -> list[str]:
        """The models that are as good as any, once the verdicts on formulas have had their say."""
        exact = [model for model, one in self.judged.items() if one.is_exact and model in defined]
        if exact:  # It wins, even if the folds had too few rows to find it.
            return exact
        outdone = [model for model, one in self.judged.items() if one.is_outdone]
        if outdone and len(outdone) == len(self.judged):  # A runner-up outdid even the closest.
            outdone.remove(min(outdone, key=lambda model: self.judged[model].squares))
        short_table = self.trials[0].final.statistics.rows < _ROWS_FOR_STEADY_FOLDS
        field = _without(list(sizes), outdone if short_table else [])
        field = _without(field, [model for model in field if model not in defined])
        field = _without(field, [ADDITIVE] if self._has_law(field, sizes) else [])
        # A formula does not borrow the score of luckier folds.
        tied = self._near_best([Answerer(model, self.fell_short(model)) for model in field])
        tied = _without(tied, outdone)
        if ADDITIVE in tied:  # It is never negative where the target is not.
            tied = _without(tied, [m for m, one in self.judged.items() if one.is_impossible])
        # A formula that leaves a pattern loses a tie to a short one that does not.
        plausible = _without(tied, [m for m, one in self.judged.items() if one.is_approximate])
        short = [m for m in plausible if m in self.judged and (sizes[m] or 0) <= MOST_SHORT_TERMS]
        return plausible if short else tied

    def _simplest_kind(self, tied: list[str], sizes: Mapping[str, int | None]) -> list[str]:
        """Curves are harder to read than weights, and easier than a long formula that is no law."""
        if ADDITIVE not in tied:
            return tied
        if any(trial.weights and trial.learner.name in tied for trial in self.trials):
            return _without(tied, [ADDITIVE])
        # Where noise swamps all else, any formula "fits". So a law must also predict no worse.
        losses = self._complete_losses
        no_laws = [
            model
            for model, one in self.judged.items()
            if not one.fits or losses.mean(Answerer(model)) > losses.mean(Answerer(ADDITIVE))
        ]
        return _without(tied, [m for m in no_laws if (sizes[m] or 0) > MOST_SHORT_TERMS])

    def _has_law(self, field: list[str], sizes: Mapping[str, int | None]) -> bool:
        """Whether a short formula leaves only noise, and no more of it than the additive model.

        Curves then do not win because some fold's search was unlucky.
        """
        if ADDITIVE not in field:
            return False
        losses, curves = self._complete_losses, Answerer(ADDITIVE)
        return any(
            losses.mean(Answerer(model, final=True)) * _optimism(one, sizes[model] or 0)
            <= losses.mean(curves)
            for model, one in self.judged.items()
            if one.fits and model in field and (sizes[model] or 0) <= MOST_SHORT_TERMS
        )

    def _near_best(self, field: list[Answerer]) -> list[str]:
        losses = self._complete_losses if self.may_have_law else self.held.losses
        best, squared = min(field, key=losses.mean), isinstance(self.measure, NumberMeasure)
        return [who.model for who in field if ties(losses, who, best, squared=squared)]

    def _entrant(self, model: str, size: int | None, standing: Standing) -> Entrant:
        score, error, relative_error, log_loss = self.held.scores[model], None, None, None
        match self.measure:
            case NumberMeasure(relative=relative):
                error, relative_error = score.error, score.relative_error if relative else None
            case ClassMeasure(by_log_loss=True):
                log_loss = self.held.losses.mean(Answerer(model))
        undefined = self.held.undefined[model]
        auc = score.auc if isinstance(self.measure, ClassMeasure) else None
        return Entrant(
            model, size, score.value, error, relative_error, undefined, standing, log_loss, auc
        )


def ties(losses: Losses, who: Answerer, best: Answerer, *, squared: bool) -> bool:
    """Say whether chance could explain why one model's losses are above the best model's.

    The paired test alone would excuse one huge miss, which widens its standard error as much as
    its mean. So the ratio of two `squared` errors must be within chance too.
    """
    gap = losses.mean(who) - losses.mean(best)
    if gap <= 0:
        return True
    from scipy.special import fdtri, stdtrit  # Slow to import, and a lone model needs no test.

    if gap > stdtrit(losses.rows - 1, _CONFIDENCE) * losses.gap_error(who, best):
        return False
    n = losses.amount.effective_rows
    return not squared or losses.mean(who) <= fdtri(n, n, _CONFIDENCE) * losses.mean(best)


def _optimism(judged: "Judged", numbers: int) -> float:
    """How many times its loss on the training rows a formula may have on new ones.

    This is Foster and George's risk inflation: 2 ln p for each choice that is made among p columns.
    """
    choices = numbers + len(judged.formula.used)
    return 1 + 2 * choices * log(len(judged.formula.names)) / len(judged.rows)


def _without(models: list[str], losers: list[str]) -> list[str]:
    """Leave out the losers, unless nobody would be left."""
    return [model for model in models if model not in losers] or models


def _size(trial: Trial) -> int | None:
    """Count the fitted numbers. A model with no readable form has no size, and loses a tie."""
    encoder = trial.final.encoder
    if trial.learner.is_given:
        return len(trial.final.estimator.parameters_)
    if trial.learner.has_terms:
        estimator = trial.final.estimator
        scores = sum(np.count_nonzero(term.shares) for term in estimator.terms_)
        return int((scores + 1) * np.size(estimator.intercept_))
    if linear := trial.weights:
        numbers = np.count_nonzero(linear.coef) + np.count_nonzero(linear.intercept)
        for column in encoder.schema.categories:  # Its last weight follows from the rest.
            numbers -= linear.coef[:, encoder.places[column.name]].any(axis=1).sum()
        return int(numbers)
    if not trial.trees:
        return None
    from rosenblatt.inference.verdicts.numbers import fitted_numbers  # Slow to import.

    names = encoder.names()
    return sum(fitted_numbers(Formula(names, tree)) for tree in trial.trees)
