"""The scores on each kind of held-out row, and why one of them leads."""

from typing import Any

from rosenblatt.tables.report import Scheme, SplitScore
from rosenblatt.tables.reporting.sentences import figure_of, rows_of
from rosenblatt.tables.training.measures import Measure, NumberMeasure
from rosenblatt.tables.training.validation import Scored, Validation
from rosenblatt.wording import quoted


def split_scores(found: Validation) -> tuple[SplitScore, ...]:
    return tuple(_split_score(one, found.contest.measure) for one in found.scores)


def why_it_leads(found: Validation) -> str | None:
    """For a score that leads because it is clearly worse."""
    if found.flattering is None:
        return None
    lead, column = found.scores[0], quoted(str(found.scores[0].column))
    reason = "the future is harder to predict than rows from among those in training"
    if lead.scheme is Scheme.GROUPS:
        reason = f"rows with the same {column} are alike, which flatters any other"
    why = f"The first score leads, since {reason}."
    if any(one is found.flattering for one in found.scores):
        is_an_input = lead.column in found.contest.winner.final.encoder.places
        if lead.scheme is Scheme.GROUPS and is_an_input:
            why += (
                f" {column} stays among the inputs, though it can help only for those in this "
                f"table. To leave it out, give --group {column}."
            )
        return why
    usual = _split_score(found.flattering, found.contest.measure)
    by_auc = getattr(found.flattering.score, "by_auc", False)
    figure = f"{figure_of(usual, by_auc=by_auc)} on {rows_of(usual, among_others=True)}"
    if lead.scheme is Scheme.LATEST:
        return f"{why} The {found.flattering.model} model gets {figure}, but is worse later."
    return (
        f"{why} A model that recognises each {column} gets {figure}, but is worse on new ones. For "
        f"more rows of the same ones, give --kind {quoted(f'{lead.column}=category')}."
    )


def _split_score(scored: Scored, measure: Measure) -> SplitScore:
    score, figures = scored.score, dict[str, Any]()
    if isinstance(measure, NumberMeasure):
        relative_error = score.relative_error if measure.relative else None
        figures = {"error": score.error, "relative_error": relative_error}
    else:
        figures = {"auc": score.auc, "log_loss": score.log_loss}
    return SplitScore(
        scheme=scored.scheme,
        column=scored.column,
        folds=scored.folds,
        held_out=score.rows,
        score=score.value,
        baseline=scored.held.baseline.value,
        decided=scored.decided,
        **figures,
    )
