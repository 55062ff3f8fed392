"""How sure a formula's numbers are, as fields of its `Law`."""

from dataclasses import replace
from math import isfinite

import numpy as np

from rosenblatt.inference import uncertainty as estimated
from rosenblatt.model.uncertainty import Uncertainty
from rosenblatt.reading import Rows
from rosenblatt.tables.formula_report import FittedNumber, Law, SnappedNumber
from rosenblatt.tables.training.fits import Trial
from rosenblatt.tables.weighing import bars_or_weights
from rosenblatt.wording import quoted

_FEWEST_GROUPS = 10  # With fewer, or under two for each parameter, their spread tells too little.


def uncertainty_of(trial: Trial, rows: Rows) -> Uncertainty | None:
    """Over the encoder's features, in their own units. A formula of many numbers has none."""
    fit = trial.final
    if trial.formula is None or fit.encoder.is_sparse:
        return None
    if hasattr(fit.estimator, "uncertainty_"):
        found = fit.estimator.uncertainty_
    else:
        X, (sigma, weight) = fit.plain_features(rows), bars_or_weights(rows)
        found = estimated.uncertainty_of(trial.formula, X, rows.target, sigma=sigma, weight=weight)
    # A given formula keeps its own names, to which --share and the tests of groups refer.
    target = None if trial.learner.is_given else fit.encoder.schema.target.name
    return found and found.renamed(fit.encoder.names(), target)


def allowing_for_groups(
    uncertainty: Uncertainty, trial: Trial, rows: Rows, column: str
) -> tuple[Uncertainty, str]:
    """Rows of one group tell less than as many separate rows. The note says what was assumed."""
    assert rows.group is not None
    own_groups = -1 - np.arange(len(rows))  # For the rows that have none.
    labels, groups = np.unique(
        np.where(rows.group < 0, own_groups, rows.group), return_inverse=True
    )
    are_enough = len(labels) >= max(_FEWEST_GROUPS, 2 * uncertainty.spread.shape[1])
    if not are_enough or rows.sigma is not None or not np.isfinite(uncertainty.spread).all():
        return uncertainty, (
            "The standard errors take the rows as independent. They are too small if rows with the "
            f"same {quoted(column)} are alike."
        )
    X, (_, weight) = trial.final.plain_features(rows), bars_or_weights(rows)
    note = f"The standard errors allow for rows with the same {quoted(column)} being alike."
    return estimated.clustered(uncertainty, X, rows.target, weight, groups), note


def with_uncertainty(law: Law, uncertainty: Uncertainty, *, has_sigma: bool) -> Law:
    return replace(
        law,
        shape=uncertainty.formula.to_text(law.digits),
        parameters=tuple(
            FittedNumber(
                name, None, float(one.value), *map(_finite, (one.error, one.low, one.high))
            )
            for name, one in uncertainty.parameters.items()
        ),
        inseparable=tuple(map(tuple, uncertainty.inseparable)),
        snapped=tuple(
            SnappedNumber(what, float(simple), float(free.value), _finite(free.error))
            for what, simple, free in uncertainty.snapped
        ),
        spare=uncertainty.degrees_of_freedom,
        chi_squared=_finite(uncertainty.squares) if has_sigma else None,
    )


def _finite(number: float) -> float | None:
    """JSON has no infinity."""
    return float(number) if isfinite(number) else None
