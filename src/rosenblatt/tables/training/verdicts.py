"""What the training rows say of each formula: its verdict, and the others that a search kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.inference.verdicts.numbers import fitted_numbers, searched_numbers
from rosenblatt.inference.verdicts.verdict import Reason, Rival, Verdict, judge_formula
from rosenblatt.model.expression import Formula
from rosenblatt.model.family import SQUARED
from rosenblatt.reading import Rows
from rosenblatt.tables.training.fits import Trial
from rosenblatt.tables.weighing import bars_or_weights


class Candidate(NamedTuple):
    """One of a search's formulas, with its values on the training rows."""

    formula: Formula
    fitted: Floats


@dataclass(frozen=True)
class Judged:
    """A formula, its values on the training `rows`, and the reason for its verdict."""

    formula: Formula
    rows: Rows
    fitted: Floats
    candidates: tuple[Candidate, ...]
    reason: Reason

    @property
    def squares(self) -> float:
        return float(np.average((self.fitted - self.rows.target) ** 2, weights=self.rows.weight))

    @property
    def is_exact(self) -> bool:
        return self.reason.verdict is Verdict.EXACT

    @property
    def is_approximate(self) -> bool:
        return self.reason.verdict is Verdict.APPROXIMATE

    @property
    def fits(self) -> bool:
        return self.reason.verdict is Verdict.FITS

    @property
    def is_impossible(self) -> bool:
        """Whether it is no law, and gives negative values for a target that has none."""
        return self.is_approximate and bool(self.fitted.min() < 0 <= self.rows.target.min())

    @property
    def is_outdone(self) -> bool:
        return self.reason is Reason.OUTDONE


def judge_trials(trials: Sequence[Trial], rows: Rows) -> dict[str, Judged]:
    """Judge each formula against all the others, on the rows that they were fitted to."""
    found, rivals = [], []
    # Beside a given formula the report shows only a search's winner, so only that may outdo it.
    shows_runners_up = not any(trial.learner.is_given for trial in trials)
    for trial in trials:
        if (formula := trial.formula) is not None:
            fitted, candidates = trial.final.predict(rows), _candidates(trial, rows)
            found.append((trial, formula, fitted, candidates))
            searched = [Rival(one.fitted, searched_numbers(one.formula)) for one in candidates]
            if searched and not shows_runners_up:
                searched = [Rival(fitted, searched_numbers(formula))]
            given = trial.learner.is_given
            size = len(trial.final.estimator.parameters_) if given else fitted_numbers(formula)
            rivals += searched or [Rival(fitted, size)]
    judged = {}
    sigma, weight = bars_or_weights(rows)
    for trial, formula, fitted, candidates in found:
        # With its parameters named, the numbers that the user fixed do not count as fitted.
        named = trial.final.estimator.uncertainty_.formula if trial.learner.is_given else formula
        reason = judge_formula(
            named,
            trial.final.plain_features(rows),
            rows.target,
            fitted,
            family=getattr(trial.final.estimator, "family_", SQUARED),
            sigma=sigma,
            weight=weight,
            rivals=rivals,
            categories=list(rows.codes.T),
        )
        judged[trial.learner.name] = Judged(formula, rows, fitted, candidates, reason)
    return judged


def _candidates(trial: Trial, rows: Rows) -> tuple[Candidate, ...]:
    if not trial.learner.searches:
        return ()
    X, names = trial.final.features(rows), trial.final.encoder.names()
    formulas = [one.formula.renamed(names) for one in trial.final.estimator.candidates_]
    return tuple(Candidate(formula, formula.evaluate(X)) for formula in formulas)
