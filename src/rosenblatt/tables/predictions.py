"""A model's answers for a table, in memory or as CSV."""

import csv
import re
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_PLAIN_SIGNED = re.compile(r"[-+]+|[-+][\d.,]+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Predictions:
    """One answer for each row. `score` is over the `scored` rows whose target the table holds."""

    values: NDArray[Any]
    classes: NDArray[Any]
    probabilities: NDArray[np.float64] | None
    score: float | None
    scored: int

    def write_csv(self, file: IO[str], *, header: bool = True) -> None:
        """Write the column `prediction`, and any probabilities in a column for each class."""
        names, answers = ["prediction"], self.values.tolist()
        if self.values.dtype.kind == "U":
            safe = {label: _as_text(label) for label in self.classes.tolist()}
            answers = list(map(safe.__getitem__, answers))
        columns = [answers]
        if self.probabilities is not None:
            names += [f"probability_{label}" for label in self.classes]
            columns += self.probabilities.T.tolist()
        writer = csv.writer(file, lineterminator="\n")
        if header:
            writer.writerow(names)
        writer.writerows(zip(*columns, strict=True))


def _as_text(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    runs = label.startswith(("=", "+", "-", "@")) and not _PLAIN_SIGNED.fullmatch(label)
    return "'" + label if runs else label
