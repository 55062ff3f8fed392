"""A model as a workbook: a row for one case, the look-up tables, and a page that explains them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range, xl_rowcol_to_cell

from rosenblatt.exporting.excel_formulas import CASE, Formulas, TableSheet, contributions
from rosenblatt.exporting.programs import is_time, notes, parts, refuse_words
from rosenblatt.model.expression import Bins, Expression, Filled, Variable, evaluate
from rosenblatt.model.links import Threshold
from rosenblatt.model.model import Model
from rosenblatt.model.schema import SERIAL_OF_1970, Column, Kind

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767  # Excel's own limits.
_LARGEST_EXPONENT = 700  # EXP is an error from about 710.
_COLOURS = {"input": "#FFF2CC", "answer": "#D9EAD3", "term": "#DEEAF6", "working": "#EDEDED"}
_HEADING = {"text_wrap": True, "align": "right", "bottom": 1}
_GUIDE = {
    "input": "Inputs. Type over the example, or paste rows with these columns in this order. "
    "Leave a missing value empty. For more rows, fill the other columns down.",
    "answer": "The answer. It is an error if an input cannot be read or the formula is undefined.",
    "term": "Contributions. Their sum is the score or the prediction, before any outer function "
    "such as EXP. The class with the highest score wins, or the second of two if its score is "
    "above 0.",
    "working": "Working: each input as the model reads it, and its row on the sheet Tables.",
}


@dataclass(frozen=True)
class _Cell:
    """One column of the case. Its `value` is what a viewer shows if it does not calculate."""

    heading: str
    role: str
    value: Any
    formula: str = ""
    number_format: str = "General"


def write(model: Model, path: Path) -> None:
    refuse_words(model, "A spreadsheet")
    case = _Case(model)
    tables = case.formulas.tables, case.formulas.spellings
    if len(case.cells) > _MOST_COLUMNS or max(sheet.height for sheet in tables) > _MOST_ROWS:
        raise ValueError(
            f"The model is too large for a sheet, which has {_MOST_COLUMNS:,} columns and "
            f"{_MOST_ROWS:,} rows. Export to python or onnx."
        )
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        _write_case(book, case.cells)
        for sheet in tables:
            _write_tables(book, sheet)
        _write_guide(book, model)
    path.write_bytes(content.getvalue())


class _Case:
    """Its `cells` are the inputs, the answers, each score and its terms, and the working."""

    def __init__(self, model: Model) -> None:
        self.model = model
        order = [column.name for column in model.inputs]
        sums = [contributions(tree, order) for tree in model.plain_trees]
        self.first_score = len(model.inputs)
        if model.classes:
            self.first_score += 1  # The predicted class.
        if model.has_probabilities:
            self.first_score += len(model.classes)
        first_term = self.first_score + len(sums)
        self.formulas = Formulas(model, first_term + sum(len(terms) for _, terms in sums))
        self.example = {column.name: [self.example_of(column)] for column in model.inputs}
        size = 1.0 if model.classes else abs(self.value(model.plain_trees[0]))
        self.term_format = "#,##0.000" if 0.1 <= size < 1e9 else "0.000E+00"

        scores: list[_Cell] = []
        terms: list[_Cell] = []
        labels = model.classes[-len(sums) :] or [None]
        for label, tree, (total, own) in zip(labels, model.plain_trees, sums, strict=True):
            owner = self.formulas.owner = f" for {label}" if len(sums) > 1 else ""
            start = first_term + len(terms)
            for names, part in own.items():
                heading = f"from {' and '.join(names)}" if names else "intercept"
                terms.append(self.computed(heading + owner, "term", part))
            if own:
                added = f"SUM({xl_range(CASE, start, CASE, start + len(own) - 1)})"
                self.formulas.cells[total] = added
            heading = f"score for {label}" if model.classes else "prediction"
            scores.append(self.computed(heading, "term" if model.classes else "answer", tree))
        working = [
            _Cell(step.heading, "working", self.value(step.tree), step.formula)
            for step in self.formulas.working
        ]
        choice = self.choice([cell.value for cell in scores]) if model.classes else []
        self.cells = [*map(self.input, model.inputs), *choice, *scores, *terms, *working]

    def example_of(self, column: Column) -> Any:
        """A value from the middle of the training rows, as far as the model shows them."""
        if column.kind is Kind.CATEGORY:
            return next((value for value in self.formulas.forms[column.name].values if value), "")
        for part in parts(self.model):
            match part:
                case Filled(column.name, middle):
                    return _plain(middle, column)
                case Bins(column.name, edges, _, None) if edges:
                    return _plain(edges[len(edges) // 2], column)
        return 1.0

    def input(self, column: Column) -> _Cell:
        [value] = self.example[column.name]
        if column.kind is Kind.CATEGORY:  # As text, so that a typed 007 or 1-2 stays as it is.
            return _Cell(column.name, "input", value, number_format="@")
        if column.kind is Kind.DATE:
            return _Cell(column.name, "input", value + SERIAL_OF_1970, "", "yyyy-mm-dd hh:mm")
        if is_time(column):
            return _Cell(column.name, "input", value / 86_400, number_format="[h]:mm:ss")
        return _Cell(column.name, "input", value)

    def computed(self, heading: str, role: str, tree: Expression) -> _Cell:
        shown = self.term_format if role == "term" else "General"
        return _Cell(heading, role, self.value(tree), self.formulas.of(tree), shown)

    def value(self, tree: Expression) -> Any:
        if isinstance(tree, Variable) and tree.name in self.formulas.forms:
            return self.example[tree.name][0]
        return evaluate(tree, self.example, 1).item()

    def choice(self, scores: Sequence[float]) -> list[_Cell]:
        """The predicted class, and each class's probability."""
        classes, first = self.model.classes, self.first_score
        cells = [xl_rowcol_to_cell(CASE, first + k) for k in range(len(scores))]
        if len(scores) == 1:
            scores = [0.0, *scores]
            winner = f"IF({cells[0]}>0,2,1)"
            odds = [f"EXP(MIN({sign}{cells[0]},{_LARGEST_EXPONENT}))" for sign in ("", "-")]
            formulas = [f"1/(1+{against})" for against in odds]
        else:
            every = f"{cells[0]}:{cells[-1]}"
            winner = f"MATCH(MAX({every}),{every},0)"
            total = f"SUMPRODUCT(EXP({every}-MAX({every})))"
            formulas = [f"EXP({cell}-MAX({every}))/{total}" for cell in cells]
        labels = self.formulas.tables.add("The classes", ["label"], [[one] for one in classes])
        weights = np.exp(np.subtract(scores, max(scores)))
        chances = weights / weights.sum()
        best = classes[int(np.argmax(scores))]
        if threshold := self.model.threshold:
            best = classes[threshold.answers(chances[None]).item()]
            winner = _by_threshold(threshold, range(first - len(classes), first))
        found = [_Cell("prediction", "answer", best, f"INDEX({labels.cells(0)},{winner})")]
        if self.model.has_probabilities:
            for label, chance, formula in zip(classes, chances.tolist(), formulas, strict=True):
                found.append(_Cell(f"probability_{label}", "answer", chance, formula, "0.0000"))
        return found


def _by_threshold(threshold: Threshold, columns: range) -> str:
    """A formula for the class's place, from 1. The probabilities are in these `columns`."""
    k, cells = threshold.positive, [xl_rowcol_to_cell(CASE, j) for j in columns]
    before, after = f"{cells[0]}:{cells[k - 1]}", f"{cells[(k + 1) % len(cells)]}:{cells[-1]}"
    best_before = f"MATCH(MAX({before}),{before},0)"
    best_after = f"{k + 1}+MATCH(MAX({after}),{after},0)"
    if k == 0:
        other = best_after
    elif k == len(cells) - 1:
        other = best_before
    else:
        other = f"IF(MAX({before})>=MAX({after}),{best_before},{best_after})"
    return f"IF({cells[k]}>={threshold.probability!r},{k + 1},{other})"


def _plain(value: float, column: Column) -> float:
    """Rounded as a person would type it."""
    is_whole = column.kind is Kind.DATE or is_time(column) or abs(value) >= 100
    return float(round(value)) if is_whole else float(f"{value:.3g}")


def _write_case(book: Any, cells: Sequence[_Cell]) -> None:
    sheet = book.add_worksheet("Predict")
    sheet.freeze_panes(CASE, 0)
    sheet.set_row(0, 48)
    for j, cell in enumerate(cells):
        style = book.add_format({"num_format": cell.number_format, "align": "right"})
        longest_word = max(map(len, cell.heading.split()), default=0)
        sheet.set_column(j, j, min(max(16, longest_word + 3), 40), style)
        heading = book.add_format(_HEADING | {"bold": True, "bg_color": _COLOURS[cell.role]})
        _put(sheet, 0, j, cell.heading, heading)
        if cell.formula:
            value = "#NUM!" if isinstance(cell.value, float) and isnan(cell.value) else cell.value
            sheet.write_formula(CASE, j, f"={cell.formula}", style, value)
        else:
            _put(sheet, CASE, j, cell.value, style)


def _write_tables(book: Any, tables: TableSheet) -> None:
    sheet = book.add_worksheet(tables.name)
    title = book.add_format({"bold": True, "align": "left"})
    heading = book.add_format(_HEADING | {"bg_color": _COLOURS["working"]})
    sheet.set_column(0, 0, 44, book.add_format({"align": "right"}))
    sheet.set_column(1, max((len(one.headings) for one in tables.tables), default=1), 12)
    for table in tables.tables:
        _put(sheet, table.top, 0, table.title, title)
        for i, row in enumerate([table.headings, *table.rows]):
            for j, value in enumerate(row):
                _put(sheet, table.top + 1 + i, j, value, None if i else heading)


def _write_guide(book: Any, model: Model) -> None:
    sheet = book.add_worksheet("About")
    sheet.set_column(0, 0, 100)
    title = (
        f"The sheet Predict gives {model.schema.target.name} for one case in each row. Its colours:"
    )
    _put(sheet, 0, 0, title, book.add_format({"bold": True}))
    for i, (role, text) in enumerate(_GUIDE.items(), 1):
        style = book.add_format({"bg_color": _COLOURS[role], "text_wrap": True, "valign": "top"})
        sheet.set_row(i, 48)
        _put(sheet, i, 0, text, style)
    for i, line in enumerate(notes(model), len(_GUIDE) + 2):
        _put(sheet, i, 0, line)


class _Exact(float):
    """XlsxWriter prints 16 digits, and an edge may need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).upper()


def _put(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    """Text stays text, where XlsxWriter's `write` would make a formula or a link of some."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value, style)
    elif isinstance(value, int | float):
        sheet.write_number(row, column, _Exact(value), style)
    elif value is not None:
        text = str(value)
        if len(text) > _LONGEST_TEXT:
            raise ValueError(f"The text {text[:20]!r}… is longer than a spreadsheet's cell.")
        if text.startswith("<r>"):  # `write_string` would take it for its own markup.
            sheet.write_rich_string(row, column, *text[:2], text[2:], *[style] if style else [])
        else:
            sheet.write_string(row, column, text, style)
