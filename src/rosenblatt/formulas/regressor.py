"""What the regressors of given and of searched formulas share: all that follows from a fit."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rosenblatt.arrays import Floats
from rosenblatt.estimators import inputs
from rosenblatt.estimators.regression import TableRegressor, read_sigma
from rosenblatt.inference.program import MAX_PARAMETERS
from rosenblatt.inference.verdicts.verdict import Verdict
from rosenblatt.model.expression import Formula
from rosenblatt.model.family import POWERS, SQUARED, Family
from rosenblatt.model.fields import Saved
from rosenblatt.model.functions import OneFormula
from rosenblatt.model.uncertainty import Estimate, Uncertainty

_LOSSES = {"auto": ("squared", "relative"), "squared": ("squared",), "relative": ("relative",)}


@dataclass(eq=False)
class CurveFit:
    """What a fit gives. The parts belong together, so a regressor lets none of them be set."""

    formula: Formula
    uncertainty: Uncertainty | None
    verdict: Verdict
    chi_squared: float | None
    loss: str
    family: Family = SQUARED

    def __post_init__(self) -> None:
        if self.loss != self.family.loss:  # Files before format 3 have only the loss.
            self.family = Family(POWERS[self.loss])


class CurveRegressor(TableRegressor):
    """One whose formula is short, so that each of its numbers has a standard error."""

    loss: str
    _result: Annotated[CurveFit, Saved(flat=True)]

    @property
    def formula_(self) -> Formula:
        return self._result.formula

    @property
    def function_(self) -> OneFormula:
        return OneFormula(self.formula_)

    @property
    def uncertainty_(self) -> Uncertainty | None:
        return self._result.uncertainty

    @property
    def verdict_(self) -> Verdict:
        return self._result.verdict

    @property
    def chi_squared_(self) -> float | None:
        return self._result.chi_squared

    @property
    def family_(self) -> Family:
        return self._result.family

    @property
    def loss_(self) -> str:
        return self._result.loss

    @property
    def parameters_(self) -> dict[str, Estimate]:
        return self._standard_errors(AttributeError).parameters

    @property
    def covariance_(self) -> Floats:
        return self._standard_errors(AttributeError).covariance

    def predict(self, X: Any) -> Floats:
        """The formula's value on each row: infinity or NaN, with a warning, where it has none."""
        matrix = self._read_rows(X)
        return self.formula_(matrix)

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: str = "prediction", sigma: Any = None,
        sample_weight: Any = None,
    ) -> tuple[Floats, Floats]:  # fmt: skip
        """(low, high) for a new measurement on each row or, with kind="confidence", for the curve.

        `sigma` and `sample_weight` are the error bars or the weights of the new measurements, on
        the scale of those given to `fit`. By default they are like the training rows'.
        """
        matrix = np.asarray(self._read_rows(X), float)
        bars = read_sigma(sigma, len(matrix))
        weight = inputs.read_weights(sample_weight, len(matrix))
        return self._standard_errors(ValueError).interval(matrix, level, kind, bars, weight)

    def _losses(self, sigma: Any, sample_weight: Any) -> tuple[str, ...]:
        """Those to choose among. Error bars set each row's weight, and so leave only one."""
        if not (isinstance(self.loss, str) and self.loss in _LOSSES):
            raise ValueError(f'loss must be "auto", "squared" or "relative", not {self.loss!r}.')
        if sigma is not None and (sample_weight is not None or self.loss == "relative"):
            raise ValueError('sigma cannot be given with sample_weight, or with loss="relative".')
        return _LOSSES[self.loss if sigma is None else "squared"]

    def _standard_errors(self, error: type[Exception]) -> Uncertainty:
        check_is_fitted(self)
        if self.uncertainty_ is None:
            raise error(
                f"This model has no standard errors: its formula has over {MAX_PARAMETERS} "
                "numbers, or its file is of format 1."
            )
        return self.uncertainty_

    def _after_loading(self) -> None:
        if len(self.formula_.names) != self.n_features_in_:
            raise ValueError("the formula does not fit the model's columns")

    def _used(self) -> list[int]:
        return self.formula_.used
