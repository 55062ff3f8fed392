"""A table model's reasons for its answers, in the table's own words."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import islice
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Integers
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.expression.reasons import Explainer, Reason, Reasons, check_count
from rosenblatt.model.model import Model
from rosenblatt.reading import Kind, NewRows, ReadOptions, Rows, read_new_rows
from rosenblatt.wording import cell_text, quoted

_UNKNOWN = "\0"  # Stands for a value that the model does not know.
_CELLS_AT_ONCE = 2_000_000
_MOST_REASONS = 1_000  # Each is a column of the answers.
_MINUTES_IN_A_DAY = 1_440
_EPOCH = datetime(1970, 1, 1)
# Databases write 9999-12-31 23:59:59 for "never", and no later minute has a date.
_LAST_MINUTE = (datetime.max - _EPOCH) // timedelta(minutes=1)


class TableExplainer:
    """Gives each row its `most` largest reasons, or with None, all."""

    def __init__(self, name: str, model: Model, most: int | None) -> None:
        check_count(most)
        if most and most > _MOST_REASONS:
            raise ValueError(f"A row can have at most {_MOST_REASONS:,} reasons, not {most:,}.")
        if not model.trees:
            raise ValueError(
                f"The {name} model is not a sum over the columns, so it gives no reasons. The "
                "additive, averaged and linear models do."
            )
        self.model, self.encoder, self.most = model, model.encoder, most
        self.explainer = Explainer(model.trees, model.encoder.average_row(), model.classes)
        self._dates = {one.name for one in model.schema.numbers if one.kind is Kind.DATE}

    def reasons(self, rows: Rows, predicted: Integers) -> Iterator[list[Reason]]:
        width = self.encoder.width if self.encoder.schema.is_libsvm else len(self.explainer.groups)
        step = _CELLS_AT_ONCE // (width + 1) + 1
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            table = _cells_of(rows.take(block), self.encoder)
            yield from self.explainer.reasons(table, predicted[block], self.most, self._shown)

    def texts(self, rows: Rows, predicted: Integers) -> NDArray[Any]:
        """Shaped (rows, most), with "" where a row has no more reasons."""
        texts = np.full((len(rows), self.most or 0), "", object)
        for row, reasons in zip(texts, self.reasons(rows, predicted), strict=True):
            row[: len(reasons)] = [reason.text for reason in reasons]
        return texts

    def of_row(self, row: Any, options: ReadOptions) -> list[Reason]:
        """`row` is a dict, a series, or a table of one row."""

        def explain(table: Iterator[NewRows]) -> list[Reason]:
            parts = list(islice((new for new in table if len(new.rows)), 2))
            if sum(len(new.rows) for new in parts) != 1:
                raise ValueError("explain takes one row. write_predictions gives reasons for many.")
            rows, predicted = parts[0].rows, np.zeros(1, int)
            if self.encoder.schema.classes:
                predicted = self.model.answers(self.model.scores(rows))
            return Reasons(next(self.reasons(rows, predicted)))

        return read_new_rows(as_table(row), options, self.encoder.schema, explain)

    def _shown(self, column: str, cell: Any) -> str:
        if cell == _UNKNOWN:
            return "unknown to the model"
        if isinstance(cell, str):
            return quoted(cell) if cell else "missing"
        if isnan(cell):
            return "missing"
        if column not in self._dates:
            return cell_text(float(cell), as_date=False)
        minutes = min(round(cell * _MINUTES_IN_A_DAY), _LAST_MINUTE)
        moment = _EPOCH + timedelta(minutes=minutes)
        return f"{moment:%A %Y-%m-%d %H:%M}".removesuffix(" 00:00")


def _cells_of(rows: Rows, encoder: Encoder) -> dict[str, Any]:
    """Rows under the encoder's schema, as the columns that its trees read."""
    schema = encoder.schema
    if schema.is_libsvm:
        return dict(zip(encoder.names(), rows.words[0].toarray().T, strict=True))
    table = {column.name: rows.numbers[:, j] for j, column in enumerate(schema.numbers)}
    for column, codes in zip(schema.categories, rows.codes.T, strict=True):
        table[column.name] = np.array([*column.values, _UNKNOWN], object)[codes]
    for column, words in zip(schema.texts, rows.words, strict=True):
        found = np.split(np.array(column.values, object)[words.indices], words.indptr[1:-1])
        table[column.name] = np.array([" ".join(some) for some in found], object)
    return table


def as_table(row: Any) -> Any:
    """A dict or a series as a table of one row. Anything else is a table already."""
    if hasattr(row, "columns") or not (isinstance(row, Mapping) or hasattr(row, "items")):
        return row
    import pyarrow as pa  # Slow to import.

    return pa.table({str(name): pa.array([cell], from_pandas=True) for name, cell in row.items()})
