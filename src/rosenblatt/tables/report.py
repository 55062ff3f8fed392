"""What a fit read, how well it does on held-out rows, and what it learnt."""

from dataclasses import asdict, dataclass
from typing import Any

from rosenblatt.tables.options import Kind


@dataclass(frozen=True)
class ColumnReport:
    """One column of the table. `left_out` says why it gave no feature, if it gave none."""

    name: str
    kind: Kind | None
    features: int = 0
    values: int | None = None
    missing: int = 0
    fill: float | None = None
    left_out: str | None = None


@dataclass(frozen=True)
class Weight:
    """A weight toward the class `label`, per unit of a column or for holding `value`.

    `effect` is the weight times the feature's standard deviation, so effects can be compared.
    """

    label: str
    column: str
    value: str | None
    weight: float
    effect: float


@dataclass(frozen=True)
class Report:
    """`score` is the `metric` on `held_out` rows, each scored by a model that never saw it.

    `baseline` is the same for always answering with the training rows' commonest class, or their
    mean. `confusion[i][j]` counts the held-out rows of class i that were taken for class j.
    """

    model: str
    target: str
    format: str
    rows: int
    rows_without_target: int
    blank_rows: int
    lines_above: int
    columns: tuple[ColumnReport, ...]
    metric: str
    score: float
    baseline: float
    folds: int
    held_out: int
    classes: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]
    weights: tuple[Weight, ...]
    formula: str | None
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, ready for JSON."""
        return asdict(self)
